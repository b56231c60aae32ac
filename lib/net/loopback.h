/* TCP on loopback.  The sockets do not block, and send without delay. */
#ifndef LIB_NET_LOOPBACK_H
#define LIB_NET_LOOPBACK_H

#include <stdbool.h>
#include <stddef.h>

#define LOOPBACK_FAMILIES 2

/* localhost, 127.0.0.1 or ::1, which people use for one another. */
bool loopback_is_usual(const char *host);
/*
 * Listen on 127.0.0.1.  Port 0 is any.  Returns -1 with errno set on failure.
 */
int loopback_listen(unsigned port);
/*
 * Listen on ::1 too where there is one, since "localhost" may mean either.
 * Returns the number of sockets, or 0 with errno set.
 */
size_t loopback_listen_all(int fds[static LOOPBACK_FAMILIES], unsigned port);
/*
 * Connect to a loopback address, or for a name to whichever family listens.
 * Returns -1 if nothing does.  A busy server may not have accepted yet.
 */
int loopback_connect(const char *host, unsigned port);

#endif
