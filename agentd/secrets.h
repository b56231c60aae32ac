/* Handing each secret to its one holder, without keeping it. */
#ifndef AGENTD_SECRETS_H
#define AGENTD_SECRETS_H

#include "imsg/channel.h"
#include "lib/conf/conf.h"

struct secrets {
	int key; /* descriptors to read them from; -1 for no key */
	int proxy_logins[SCHEME_COUNT]; /* likewise */
	int credentials[CONF_CREDENTIALS_MAX];
	size_t credential_count;
};

/* Before any child starts.  Keys' variables are wiped, wanted or not. */
void secrets_open(struct secrets *, const struct conf *, bool want_key);
void secrets_send(const struct secrets *, const struct conf *, struct hub *);
/* How many of the host's variables look like secrets.  None is passed on. */
size_t secrets_withheld(void);

#endif
