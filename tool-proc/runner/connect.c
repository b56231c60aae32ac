/*
 * Join standard input and output to a host, through the proxy that https_proxy
 * names.  It is one more client of the proxy, with no right of its own.
 */
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lib/base/io.h"
#include "lib/net/address.h"
#include "lib/net/loopback.h"
#include "lib/net/request.h"
#include "lib/net/url.h"
#include "tool-proc/runner/connect.h"

#define CHUNK (64 * KIB)
#define STATUS_LINE "HTTP/1.1 200 "

static int
open_proxy(void)
{
	struct url proxy;
	int fd = -1;

	if (url_parse(&proxy, str_from(getenv("https_proxy"))) == NULL &&
	    address_host_is_loopback(proxy.at.host))
		fd = loopback_connect(proxy.at.host, proxy.at.port);
	if (fd == -1)
		fatal("https_proxy does not name the sandbox's proxy");
	return fd;
}

/* Waits for at least a byte.  Empty at the end. */
static struct str
read_some(int fd, char space[static CHUNK], size_t size)
{
	ssize_t count;

	poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, -1);
	count = read(fd, space, size);
	return (struct str){ space, count > 0 ? (size_t)count : 0 };
}

/* The head is read a byte at a time, since the host's own bytes follow it. */
static void
open_tunnel(int fd, const struct authority *to, char space[static CHUNK])
{
	struct buf text = { 0 };
	struct str bytes, rest, line = { 0 };

	buf_add_text(&text, "CONNECT ");
	authority_format(&text, to);
	buf_add_text(&text, " HTTP/1.1\r\n\r\n");
	io_write_all(fd, buf_str(&text));
	buf_truncate(&text, 0);
	while (!str_ends(buf_str(&text), "\r\n\r\n") &&
	    text.len < REQUEST_HEAD_MAX &&
	    (bytes = read_some(fd, space, 1)).len > 0)
		buf_add_str(&text, bytes);
	rest = buf_str(&text);
	str_split(&rest, '\r', &line);
	if (!str_starts(line, STATUS_LINE))
		fatal("the proxy answered: %.*s", STR_ARG(line));
	buf_free(&text);
}

static void
copy(int from, int to, char space[static CHUNK])
{
	struct str bytes;

	while ((bytes = read_some(from, space, CHUNK)).len > 0 &&
	    io_write_all(to, bytes))
		continue;
}

/* Each direction has a process, so that neither can hold the other up. */
int
connect_main(const char *host, const char *port)
{
	static char space[CHUNK];
	struct authority to;
	uint64_t number = 0;
	const char *error;
	pid_t sender;
	int fd;

	str_number(str_from(port), &number);
	if ((error = authority_set(&to, str_from(host), number)) != NULL)
		fatal_status(
		    STATUS_USAGE, "cannot connect to %s: %s", host, error);
	fd = open_proxy();
	open_tunnel(fd, &to, space);
	if ((sender = fork()) == -1)
		fatal("fork: %m");
	if (sender == 0) {
		close(STDOUT_FILENO);
		copy(STDIN_FILENO, fd, space);
		shutdown(fd, SHUT_WR);
		_exit(STATUS_OK);
	}
	copy(fd, STDOUT_FILENO, space);
	kill(sender, SIGKILL);
	return STATUS_OK;
}
