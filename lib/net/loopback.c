/* TCP on loopback.  These are the only sockets that agentd binds to a port. */
#include <errno.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lib/net/address.h"
#include "lib/net/loopback.h"

#define BACKLOG 1024
#define REFUSAL_MS 10 /* a closed port says so within this */

bool
loopback_is_usual(const char *host)
{
	return strcmp(host, "localhost") == 0 ||
	    strcmp(host, "127.0.0.1") == 0 || strcmp(host, "::1") == 0;
}

static int
make_socket(
    union address_socket *at, socklen_t *size, const char *host, unsigned port)
{
	struct address address;
	int fd, on = 1;

	address_parse(&address, host);
	*size = address_to_socket(at, &address, port);
	fd = socket(
	    at->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (fd >= 0)
		setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
	return fd;
}

static int
fail(int fd)
{
	int error = errno;

	close(fd);
	errno = error;
	return -1;
}

static int
listen_at(const char *host, unsigned port)
{
	union address_socket at;
	socklen_t size;
	int fd = make_socket(&at, &size, host, port), on = 1;

	if (fd < 0)
		return -1;
	/* The closed connections of an earlier session still hold the port. */
	setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
	if (bind(fd, &at.any, size) != 0 || listen(fd, BACKLOG) != 0)
		return fail(fd);
	return fd;
}

int
loopback_listen(unsigned port)
{
	return listen_at("127.0.0.1", port);
}

size_t
loopback_listen_all(int fds[static LOOPBACK_FAMILIES], unsigned port)
{
	if ((fds[0] = loopback_listen(port)) < 0)
		return 0;
	if ((fds[1] = listen_at("::1", port)) >= 0)
		return 2;
	if (errno != EADDRINUSE)
		return 1;
	fail(fds[0]);
	return 0;
}

static int
connect_to(const char *host, unsigned port)
{
	union address_socket to;
	socklen_t size;
	struct pollfd wait = { make_socket(&to, &size, host, port), POLLOUT,
		0 };

	if (wait.fd < 0)
		return -1;
	if ((connect(wait.fd, &to.any, size) != 0 && errno != EINPROGRESS) ||
	    poll(&wait, 1, REFUSAL_MS) < 0 || (wait.revents & ~POLLOUT) != 0)
		return fail(wait.fd);
	return wait.fd;
}

int
loopback_connect(const char *host, unsigned port)
{
	struct address address;
	int fd;

	if (address_parse(&address, host))
		return connect_to(host, port);
	fd = connect_to("127.0.0.1", port);
	return fd >= 0 ? fd : connect_to("::1", port);
}
