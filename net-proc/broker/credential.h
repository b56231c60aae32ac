/* A credential, and keeping its secret out of what the sandbox is sent. */
#ifndef NET_BROKER_CREDENTIAL_H
#define NET_BROKER_CREDENTIAL_H

#include "lib/conf/conf.h"
#include "lib/net/url.h"

#define CREDENTIAL_FORMS 6
#define CREDENTIAL_PASSWORD 5 /* the form that is inside a Basic secret */

struct credential {
	const struct conf_credential *conf;
	struct url url;
	struct str secret;
	/* The spellings in which a server may quote it; some are empty. */
	struct buf forms[CREDENTIAL_FORMS];
};

/* Pure.  The secret must outlast it.  False if the URL is not good https. */
bool credential_init(
    struct credential *, const struct conf_credential *, struct str secret);
void credential_free(struct credential *);

/* A reply's bytes that may be the start of a secret wait here for the next. */
struct scrubber {
	struct buf held[CREDENTIAL_FORMS];
};

/* Append what is now known to be clean.  last releases all that is held. */
void credential_scrub_part(struct buf *, const struct credential *,
    struct scrubber *, struct str, bool last);
void credential_scrub(struct buf *, const struct credential *, struct str);
void credential_scrubber_free(struct scrubber *);

/* Append what base64 text stands for.  False if it is not base64. */
bool credential_decode_base64(struct buf *, struct str);

#endif
