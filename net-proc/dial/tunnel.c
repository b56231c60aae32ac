/*
 * The CONNECT handshake.  The answer is read a byte at a time, so that nothing
 * which the origin sends is seen here, and only its status is kept.
 */
#include <errno.h>
#include <sodium.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lib/base/events.h"
#include "net-proc/dial/tunnel.h"

struct tunnel {
	int fd;
	struct buf head;
	struct event *readable;
	struct event *deadline;
	tunnel_done *done;
	void *context;
};

unsigned
tunnel_status(struct str head)
{
	struct str after = str_slice(head, 12, 13);
	uint64_t status;

	if ((!str_starts(head, "HTTP/1.1 ") &&
		!str_starts(head, "HTTP/1.0 ")) ||
	    !str_number(str_slice(head, 9, 12), &status) || after.len == 0 ||
	    str_trim(after).len != 0)
		return 0;
	return (unsigned)status;
}

void
tunnel_login(struct buf *out, struct str login)
{
	struct buf plain = { 0 };
	size_t size;

	for (size_t i = 0; i < login.len; i++) {
		unsigned char byte = (unsigned char)login.ptr[i], decoded;

		if (byte == '%' && i + 2 < login.len &&
		    sodium_hex2bin(&decoded, 1, login.ptr + i + 1, 2, NULL,
			NULL, NULL) == 0) {
			byte = decoded;
			i += 2;
		}
		buf_add_byte(&plain, byte);
	}
	if (!str_has_byte(login, ':'))
		buf_add_byte(&plain, ':');
	size = sodium_base64_encoded_len(
	    plain.len, sodium_base64_VARIANT_ORIGINAL);
	buf_add_text(out, "Proxy-Authorization: Basic ");
	sodium_bin2base64(buf_reserve(out, size), size,
	    (const unsigned char *)plain.ptr, plain.len,
	    sodium_base64_VARIANT_ORIGINAL);
	buf_commit(out, size - 1);
	buf_add_text(out, "\r\n");
	buf_free(&plain);
}

static void
finish(struct tunnel *tunnel, unsigned status, int error)
{
	event_free(tunnel->readable);
	event_free(tunnel->deadline);
	if (status / 100 != 2) {
		close(tunnel->fd);
		tunnel->fd = -1;
	}
	tunnel->done(tunnel->context, tunnel->fd, status, error);
	buf_free(&tunnel->head);
	free(tunnel);
}

static void
on_readable(evutil_socket_t fd, short what UNUSED, void *argument)
{
	struct tunnel *tunnel = argument;
	struct str head;
	ssize_t count;
	char byte;

	while ((count = read(fd, &byte, 1)) == 1 &&
	    tunnel->head.len < TUNNEL_HEAD_MAX) {
		buf_add_byte(&tunnel->head, byte);
		head = buf_str(&tunnel->head);
		if (str_ends(head, "\n\r\n") || str_ends(head, "\n\n")) {
			finish(tunnel, tunnel_status(head), EPROTO);
			return;
		}
	}
	if (count >= 0)
		finish(tunnel, 0, count == 0 ? ECONNRESET : EPROTO);
	else if (errno != EAGAIN && errno != EINTR)
		finish(tunnel, 0, errno);
}

static void
on_deadline(evutil_socket_t fd UNUSED, short what UNUSED, void *tunnel)
{
	finish(tunnel, 0, ETIMEDOUT);
}

void
tunnel_start(struct event_base *base, int fd, const struct authority *to,
    struct str login, tunnel_done *done, void *context)
{
	struct tunnel *tunnel = xcalloc(1, sizeof(*tunnel));
	struct buf request = { 0 };

	tunnel->fd = fd;
	tunnel->done = done;
	tunnel->context = context;
	tunnel->readable =
	    events_socket(base, fd, EV_READ, on_readable, tunnel);
	tunnel->deadline =
	    events_timer(base, TUNNEL_SECONDS * 1000, on_deadline, tunnel);

	buf_add_text(&request, "CONNECT ");
	authority_format(&request, to);
	buf_add_text(&request, " HTTP/1.1\r\nHost: ");
	authority_format(&request, to);
	buf_printf(&request, "\r\n%.*s\r\n", STR_ARG(login));
	/* A new socket has room for so little, unless it has been reset. */
	if (send(fd, request.ptr, request.len, MSG_NOSIGNAL) !=
	    (ssize_t)request.len)
		finish(tunnel, 0, ECONNRESET);
	buf_free(&request);
}
