/* Asking the workstation's own HTTP proxy for a tunnel. */
#ifndef NET_DIAL_TUNNEL_H
#define NET_DIAL_TUNNEL_H

#include "lib/net/url.h"

#define TUNNEL_SECONDS 20
#define TUNNEL_HEAD_MAX (16 * KIB)

struct event_base;

/* The socket; or -1 with the proxy's status, or with 0 and an errno. */
typedef void tunnel_done(void *context, int fd, unsigned status, int error);

/* Takes over fd.  done is called once, perhaps before this returns. */
void tunnel_start(struct event_base *, int fd, const struct authority *,
    struct str login, tunnel_done *, void *context);
/* Append the header line that logs in as a percent-encoded USER:PASSWORD. */
void tunnel_login(struct buf *, struct str login);
/* The status of an answer to CONNECT, or 0 if it is not HTTP. */
unsigned tunnel_status(struct str head);

#endif
