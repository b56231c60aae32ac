/* From a client's request to the one that the upstream may be sent.  Pure. */
#ifndef NET_BROKER_USE_H
#define NET_BROKER_USE_H

#include "net-proc/broker/body.h"
#include "net-proc/broker/credential.h"

struct vault {
	struct credential *credentials;
	size_t count;
	struct str token; /* the placeholder */
};

struct use {
	const struct credential *credential;
	struct buf method;
	struct buf path;    /* normal, and beneath the credential's URL */
	struct buf url;     /* made of that very path */
	struct buf headers; /* for lib/net/http.h, as yet without the secret */
	struct body body;
	int64_t length; /* of the body; -1 if it comes in chunks */
	bool has_body;
	bool expects_continue;
	bool old_version;
};

/* Returns 0, or the status to refuse it with, having appended why. */
unsigned use_parse(
    struct use *, const struct vault *, struct str head, struct buf *why);
void use_free(struct use *);

/* Append a header of the upstream's reply, scrubbed, unless it is dropped. */
void use_reply_header(
    struct buf *, const struct use *, struct str name, struct str value);

#endif
