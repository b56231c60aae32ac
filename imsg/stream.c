/* Frames and descriptors over a stream socket that does not block. */
#include <sys/socket.h>

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "imsg/stream.h"

#define READ_SIZE (16 * KIB)
#define KEPT_SIZE (256 * KIB) /* a larger buffer is freed once it is empty */

union control {
	struct cmsghdr header;
	char space[CMSG_SPACE(sizeof(int))];
};

_Noreturn static void
broken(const struct imsg_stream *stream, const char *what)
{
	fatal("protocol violation: %s sent %s", proc_name(stream->peer), what);
}

static void
keep_descriptor(struct imsg_stream *stream, struct msghdr *header)
{
	struct cmsghdr *control = CMSG_FIRSTHDR(header);

	if (control == NULL && (header->msg_flags & MSG_CTRUNC) == 0)
		return;
	if ((header->msg_flags & MSG_CTRUNC) != 0 ||
	    control->cmsg_level != SOL_SOCKET ||
	    control->cmsg_type != SCM_RIGHTS ||
	    control->cmsg_len != CMSG_LEN(sizeof(int)) ||
	    stream->fds_in_count == STREAM_FDS_IN)
		broken(stream, "a stray descriptor");
	memcpy(&stream->fds_in[stream->fds_in_count++], CMSG_DATA(control),
	    sizeof(int));
}

void
imsg_stream_trim(struct imsg_stream *stream)
{
	buf_consume(&stream->in, stream->taken);
	stream->taken = 0;
	if (stream->in.len == 0 && stream->in.cap > KEPT_SIZE)
		buf_free(&stream->in);
}

bool
imsg_stream_read(struct imsg_stream *stream)
{
	union control control;
	struct iovec data;
	struct msghdr header = { .msg_iov = &data,
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = sizeof(control) };
	ssize_t n;

	if (stream->ended)
		return false;
	imsg_stream_trim(stream);
	data.iov_base = buf_reserve(&stream->in, READ_SIZE);
	data.iov_len = stream->in.cap - stream->in.len - 1;
	n = recvmsg(stream->fd, &header, MSG_CMSG_CLOEXEC);
	if (n <= 0) {
		stream->ended = n == 0 || (errno != EAGAIN && errno != EINTR);
		return false;
	}
	buf_commit(&stream->in, (size_t)n);
	keep_descriptor(stream, &header);
	return true;
}

bool
imsg_stream_take(struct imsg_stream *stream, struct imsg *message)
{
	struct str rest =
	    str_slice(buf_str(&stream->in), stream->taken, SIZE_MAX);
	const char *error;

	switch (
	    imsg_decode(&rest, stream->peer, stream->self, message, &error)) {
	case IMSG_BAD:
		broken(stream, error);
	case IMSG_PARTIAL:
		return false;
	case IMSG_COMPLETE:
		break;
	}
	stream->taken = stream->in.len - rest.len;
	if (imsg_has_fd(message->type)) {
		if (stream->fds_in_count == 0)
			broken(stream, "a message without its descriptor");
		message->fd = stream->fds_in[0];
		stream->fds_in[0] = stream->fds_in[1];
		stream->fds_in_count--;
	}
	/*
	 * A descriptor comes with its frame's first byte, so none can be left.
	 */
	if (rest.len == 0 && stream->fds_in_count > 0)
		broken(stream, "a stray descriptor");
	return true;
}

void
imsg_stream_put(struct imsg_stream *stream, const struct imsg *message, int fd)
{
	if (imsg_has_fd(message->type) != (fd >= 0))
		fatal(
		    "%s: wrong use of a descriptor", imsg_name(message->type));
	if (fd >= 0) {
		if (stream->fds_out_count == STREAM_FDS_OUT)
			fatal(
			    "%s has stopped reading", proc_name(stream->peer));
		stream->fds_out = xreallocarray(stream->fds_out,
		    stream->fds_out_count + 1, sizeof(*stream->fds_out));
		stream->fds_out[stream->fds_out_count++] =
		    (struct imsg_passing){ stream->out.len, fd };
	}
	imsg_encode(&stream->out, stream->self, stream->peer, message);
}

static ssize_t
write_with_descriptor(int socket, char *bytes, size_t len, int fd)
{
	union control control = { .space = { 0 } };
	struct iovec data = { bytes, len };
	struct msghdr header = { .msg_iov = &data,
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = sizeof(control) };

	control.header.cmsg_level = SOL_SOCKET;
	control.header.cmsg_type = SCM_RIGHTS;
	control.header.cmsg_len = CMSG_LEN(sizeof(int));
	memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
	return sendmsg(socket, &header, 0);
}

static void
drop_first_descriptor(struct imsg_stream *stream)
{
	close(stream->fds_out[0].fd);
	memmove(stream->fds_out, stream->fds_out + 1,
	    --stream->fds_out_count * sizeof(*stream->fds_out));
}

/* Write up to the next frame that has a descriptor. */
static ssize_t
write_some(struct imsg_stream *stream)
{
	bool passing = stream->fds_out_count > 0 &&
	    stream->fds_out[0].offset == stream->sent;
	size_t next = passing ? 1 : 0;
	size_t end = next < stream->fds_out_count ?
	    stream->fds_out[next].offset :
	    stream->out.len;
	char *bytes = stream->out.ptr + stream->sent;
	ssize_t n;

	if (!passing)
		return write(stream->fd, bytes, end - stream->sent);
	n = write_with_descriptor(
	    stream->fd, bytes, end - stream->sent, stream->fds_out[0].fd);
	if (n > 0)
		drop_first_descriptor(stream);
	return n;
}

static void
drop_output(struct imsg_stream *stream)
{
	while (stream->fds_out_count > 0)
		drop_first_descriptor(stream);
	stream->sent = stream->out.len;
}

void
imsg_stream_write(struct imsg_stream *stream)
{
	while (stream->sent < stream->out.len) {
		ssize_t n = write_some(stream);

		if (n >= 0)
			stream->sent += (size_t)n;
		else if (errno == EPIPE || errno == ECONNRESET)
			drop_output(stream);
		else if (errno == EAGAIN)
			break;
		else if (errno != EINTR)
			fatal(
			    "cannot write to %s: %m", proc_name(stream->peer));
	}
	/* Moving the rest only once half is sent keeps the cost linear. */
	if (stream->sent < stream->out.len - stream->sent)
		return;
	for (size_t i = 0; i < stream->fds_out_count; i++)
		stream->fds_out[i].offset -= stream->sent;
	buf_consume(&stream->out, stream->sent);
	stream->sent = 0;
	if (stream->out.len == 0 && stream->out.cap > KEPT_SIZE)
		buf_free(&stream->out);
}

void
imsg_stream_close(struct imsg_stream *stream)
{
	drop_output(stream);
	while (stream->fds_in_count > 0)
		close(stream->fds_in[--stream->fds_in_count]);
	close(stream->fd);
	stream->fd = -1;
	stream->taken = stream->in.len;
	stream->ended = true;
}
