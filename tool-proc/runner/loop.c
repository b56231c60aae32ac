/* The runner's poll loop, and its stream of frames. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "lib/base/io.h"
#include "tool-proc/runner/loop.h"

#define READ_SIZE (64 * KIB)
#define IDLE_BUFFER_MAX (256 * KIB)

struct loop {
	struct watch input, output;
	struct buf received, queued;
	void (*handle)(void *context, const struct imsg *);
	void *context;
	/* Parallel arrays.  A removed watch is NULL until the next poll. */
	struct watch **watches;
	struct pollfd *polled;
	size_t count, room;
};

void
loop_watch(struct loop *loop, struct watch *watch)
{
	if (loop->count == loop->room) {
		loop->room = loop->room * 2 + 16;
		loop->watches = xreallocarray(
		    loop->watches, loop->room, sizeof(struct watch *));
		loop->polled = xreallocarray(
		    loop->polled, loop->room, sizeof(*loop->polled));
	}
	loop->polled[loop->count] = (struct pollfd){ .fd = -1 };
	loop->watches[loop->count++] = watch;
}

void
loop_unwatch(struct loop *loop, struct watch *watch)
{
	for (size_t i = 0; i < loop->count; i++) {
		if (loop->watches[i] == watch)
			loop->watches[i] = NULL;
	}
}

/* When PID 1 exits, the kernel kills everything else in the sandbox. */
static _Noreturn void
loop_closed(void)
{
	_exit(STATUS_OK);
}

static void
loop_write(void *context, short revents UNUSED)
{
	struct loop *loop = context;
	ssize_t n = write(loop->output.fd, loop->queued.ptr, loop->queued.len);

	if (n > 0)
		buf_consume(&loop->queued, (size_t)n);
	else if (n == -1 && errno != EAGAIN && errno != EINTR)
		loop_closed();
	loop->output.events = loop->queued.len > 0 ? POLLOUT : 0;
}

void
loop_send(struct loop *loop, const struct imsg *message)
{
	imsg_encode(&loop->queued, PROC_RUNNER, PROC_TOOL, message);
	if (loop->output.events == 0)
		loop_write(loop, POLLOUT);
}

bool
loop_congested(const struct loop *loop)
{
	return loop->queued.len > LOOP_HIGH_WATER;
}

static void
loop_read(void *context, short revents UNUSED)
{
	struct loop *loop = context;
	struct buf *received = &loop->received;
	enum imsg_result result;
	struct imsg message;
	const char *error;
	struct str rest;
	ssize_t n;

	n = read(loop->input.fd, buf_reserve(received, READ_SIZE), READ_SIZE);
	if (n == -1 && (errno == EAGAIN || errno == EINTR))
		return;
	if (n <= 0)
		loop_closed();
	buf_commit(received, (size_t)n);
	rest = buf_str(received);
	while ((result = imsg_decode(&rest, PROC_TOOL, PROC_RUNNER, &message,
		    &error)) == IMSG_COMPLETE)
		loop->handle(loop->context, &message);
	if (result == IMSG_BAD)
		fatal("bad frame from agentd-tool: %s", error);
	if (rest.len < received->len)
		buf_consume(received, received->len - rest.len);
	if (received->len == 0 && received->cap > IDLE_BUFFER_MAX)
		buf_free(received);
}

static void
loop_adopt(struct loop *loop, struct watch *watch, int standard, int null)
{
	watch->fd = fcntl(standard, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	if (watch->fd == -1 || dup2(null, standard) == -1)
		fatal("cannot take over the stream: %m");
	io_nonblock(watch->fd);
	watch->context = loop;
	loop_watch(loop, watch);
}

struct loop *
loop_open(void (*handle)(void *context, const struct imsg *), void *context)
{
	struct loop *loop = xcalloc(1, sizeof(*loop));
	int null = open("/dev/null", O_RDWR | O_CLOEXEC);

	if (null == -1)
		fatal("cannot open /dev/null in the sandbox: %m");
	loop->handle = handle;
	loop->context = context;
	loop->input = (struct watch){ .events = POLLIN, .ready = loop_read };
	loop->output = (struct watch){ .ready = loop_write };
	loop_adopt(loop, &loop->input, STDIN_FILENO, null);
	loop_adopt(loop, &loop->output, STDOUT_FILENO, null);
	close(null);
	return loop;
}

/* Fill in what to poll, and return the first deadline or 0. */
static uint64_t
loop_prepare(struct loop *loop)
{
	uint64_t first = 0;
	size_t kept = 0;

	for (size_t i = 0; i < loop->count; i++) {
		struct watch *watch = loop->watches[i];
		short events;

		if (watch == NULL)
			continue;
		events = watch->events;
		if (watch->feeds_stream && loop_congested(loop))
			events &= ~POLLIN;
		if (watch->deadline != 0 &&
		    (first == 0 || watch->deadline < first))
			first = watch->deadline;
		loop->polled[kept] =
		    (struct pollfd){ events != 0 ? watch->fd : -1, events, 0 };
		loop->watches[kept++] = watch;
	}
	loop->count = kept;
	return first;
}

static void
loop_dispatch(struct loop *loop)
{
	uint64_t now = io_now_ms();
	struct watch *watch;

	for (size_t i = 0; i < loop->count; i++) {
		watch = loop->watches[i];
		if (watch != NULL && loop->polled[i].revents != 0 &&
		    loop->polled[i].fd == watch->fd && watch->events != 0)
			watch->ready(watch->context, loop->polled[i].revents);
		watch = loop->watches[i];
		if (watch != NULL && watch->deadline != 0 &&
		    watch->deadline <= now) {
			watch->deadline = 0;
			watch->ready(watch->context, 0);
		}
	}
}

void
loop_run(struct loop *loop)
{
	for (;;) {
		uint64_t deadline = loop_prepare(loop), now = io_now_ms();
		int timeout = deadline > now ? (int)(deadline - now) : 0;

		if (poll(loop->polled, loop->count,
			deadline != 0 ? timeout : -1) == -1 &&
		    errno != EINTR)
			fatal("poll: %m");
		loop_dispatch(loop);
	}
}
