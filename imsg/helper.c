/* Both ends of the channel between a helper and its client. */
#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "imsg/helper.h"
#include "lib/base/io.h"
#include "sandbox/confine.h"

#define READ_SIZE (64 * KIB)
#define KEPT_MAX (256 * KIB) /* a larger buffer is given back */

static enum proc_id serving; /* in a helper: which one it is */

void
helper_open(struct helper *helper, enum proc_id id, int fd)
{
	*helper = (struct helper){ .id = id,
		.fd = fd,
		.fault = fd < 0 ? "was not started" : NULL,
		.wait_ms = HELPER_WAIT_MS };
	if (fd >= 0)
		io_nonblock(fd);
}

bool
helper_drop(struct helper *helper, const char *fault)
{
	if (helper->fd >= 0) {
		close(helper->fd);
		helper->fd = -1;
		helper->fault = fault;
	}
	return false;
}

static void
empty(struct buf *frame)
{
	if (frame->cap > KEPT_MAX)
		buf_free(frame);
	buf_truncate(frame, 0);
}

static bool
wait_for(struct helper *helper, short events, uint64_t deadline)
{
	struct pollfd watched = { .fd = helper->fd, .events = events };
	uint64_t now;

	/* One look at least, since the client itself may have been stopped. */
	do {
		now = io_now_ms();
		if (poll(&watched, 1,
			now < deadline ? (int)(deadline - now) : 0) > 0)
			return true;
	} while (now < deadline);
	return helper_drop(helper, "did not answer in time");
}

static bool
send_frame(struct helper *helper, uint64_t deadline)
{
	struct str rest = buf_str(&helper->frame);

	while (rest.len > 0) {
		ssize_t count = write(helper->fd, rest.ptr, rest.len);

		if (count >= 0)
			rest = str_slice(rest, (size_t)count, rest.len);
		else if (errno != EAGAIN && errno != EINTR)
			return helper_drop(helper, "has died");
		else if (!wait_for(helper, POLLOUT, deadline))
			return false;
	}
	return true;
}

/* read(2) takes no descriptor, so a helper cannot pass one. */
static bool
read_more(int fd, struct buf *frame)
{
	ssize_t count = read(fd, buf_reserve(frame, READ_SIZE), READ_SIZE);

	buf_commit(frame, count > 0 ? (size_t)count : 0);
	return count > 0 || (count < 0 && (errno == EAGAIN || errno == EINTR));
}

bool
helper_ask(struct helper *helper, const struct imsg *request,
    enum imsg_type type, struct imsg *answer)
{
	enum proc_id client = proc_client(helper->id);
	uint64_t deadline = io_now_ms() + helper->wait_ms;
	enum imsg_result result = IMSG_PARTIAL;
	struct str rest = { 0 };
	const char *error;

	if (helper->fd < 0)
		return false;
	empty(&helper->frame);
	imsg_encode(&helper->frame, client, helper->id, request);
	if (!send_frame(helper, deadline))
		return false;
	empty(&helper->frame);
	while (result == IMSG_PARTIAL) {
		if (!wait_for(helper, POLLIN, deadline))
			return false;
		if (!read_more(helper->fd, &helper->frame))
			return helper_drop(helper, "has died");
		rest = buf_str(&helper->frame);
		result = imsg_decode(&rest, helper->id, client, answer, &error);
	}
	if (result == IMSG_BAD || answer->type != type || rest.len > 0)
		return helper_drop(helper, "broke the protocol");
	return true;
}

void
helper_answer(const struct imsg *request, const struct imsg *answer)
{
	struct buf frame = { 0 };

	imsg_encode(&frame, serving, request->from, answer);
	/* If the client has gone, the next read ends the loop. */
	io_write_all(STDIN_FILENO, buf_str(&frame));
	buf_free(&frame);
}

int
helper_serve(enum proc_id self, helper_handler *handler)
{
	struct buf frame = { 0 };

	serving = self;
	confine(self == PROC_HTML || self == PROC_SCHEMA ? CONFINE_HTML :
							   CONFINE_HELPER);
	while (read_more(STDIN_FILENO, &frame)) {
		struct str rest = buf_str(&frame);
		struct imsg request;
		const char *error;
		enum imsg_result result = imsg_decode(
		    &rest, proc_client(self), self, &request, &error);

		if (result == IMSG_BAD)
			fatal("only agentd starts this program: it got %s",
			    error);
		if (result == IMSG_COMPLETE) {
			handler(&request);
			empty(&frame);
		}
	}
	buf_free(&frame);
	return STATUS_OK;
}
