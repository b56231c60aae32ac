/* What libcurl and its TLS library need on a socket that they were handed. */
#include <sys/socket.h>

#include <netinet/in.h>

#include "sandbox/groups.h"

const struct syscall_rule group_curl[] = {
	ALLOW(getsockname),
	ALLOW(getpeername),
	ALLOW_IF(getsockopt, 2, SO_ERROR),
	/* The dialer has already set the options that matter. */
	ANSWER(setsockopt, 0),
	/* Version 7.88 connects even a socket that is said to be connected. */
	ANSWER(connect, 0),

	/*
	 * It probes for IPv6, and tries to make a resolver thread and a
	 * descriptor to wake itself with.  It works without them.
	 */
	ANSWER(socket, EACCES),
	ANSWER(socketpair, EACCES),
	ANSWER(pipe, EACCES),
	ANSWER(pipe2, EACCES),
	ANSWER(eventfd2, EACCES),
	ANSWER(clone, EAGAIN),
	ANSWER(clone3, ENOSYS),

	/* OpenSSL checks that the program is not setuid. */
	ALLOW(getuid),
	ALLOW(geteuid),
	ALLOW(getgid),
	ALLOW(getegid),
	END,
};
