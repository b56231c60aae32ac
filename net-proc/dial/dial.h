/* From a permitted host and port to a connected socket, past the guard. */
#ifndef NET_DIAL_DIAL_H
#define NET_DIAL_DIAL_H

#include "lib/conf/conf.h"
#include "net-proc/dial/resolve.h"

/* The workstation's own HTTP proxy. */
struct dial_proxy {
	struct authority at; /* the port is 0 if there is no proxy */
	struct buf login;    /* from tunnel_login(), or empty */
};

struct dialer {
	struct event_base *base;
	struct resolver *resolver;
	struct dial_proxy proxies[SCHEME_COUNT];
	const char *exceptions; /* hosts that are dialed directly, or NULL */
};

/* Which of a name's addresses may be dialed. */
struct dial_guard {
	bool allow_private;
	struct str forbidden; /* canonical hosts, each ending in NUL */
};

struct dial_result {
	int fd;           /* or -1 */
	int error_number; /* EACCES if the guard or the proxy refused */
	bool not_public;  /* or forbidden: the guard refused */
	char address[ADDRESS_TEXT]; /* dialed or refused; empty if unknown */
	const char *error;
};

typedef void dial_done(void *context, const struct dial_result *);

/* done is called once, perhaps before this returns. */
void dial_start(const struct dialer *, const struct authority *,
    enum conf_scheme, struct dial_guard, dial_done *, void *context);

#endif
