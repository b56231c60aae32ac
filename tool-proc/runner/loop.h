/* The runner's poll loop, and its stream of frames to and from agentd-tool. */
#ifndef TOOL_RUNNER_LOOP_H
#define TOOL_RUNNER_LOOP_H

#include <poll.h>

#include "imsg/imsg.h"

/* The stream is congested while more than this waits to be written. */
#define LOOP_HIGH_WATER (64 * KIB)

struct loop;

/*
 * Its owner keeps it in place from loop_watch() to loop_unwatch(), and may
 * change any field at any time.  A watch with no events is not polled, even for
 * hang-up.  Descriptors must be close-on-exec and must not block.
 */
struct watch {
	int fd;
	short events;      /* POLLIN, POLLOUT, both or 0 */
	bool feeds_stream; /* not read while the stream is congested */
	uint64_t deadline; /* by io_now_ms(), or 0; cleared when it comes */
	/* revents is 0 at the deadline.  It may unwatch and free any watch. */
	void (*ready)(void *context, short revents);
	void *context;
};

void loop_watch(struct loop *, struct watch *);
void loop_unwatch(struct loop *, struct watch *); /* does not close fd */

/* Queue a frame for agentd-tool.  It never blocks. */
void loop_send(struct loop *, const struct imsg *);
bool loop_congested(const struct loop *);

/* Move the stream off standard input and output, which become /dev/null. */
struct loop *loop_open(
    void (*handle)(void *context, const struct imsg *), void *context);
/* Run until the stream closes, then exit. */
_Noreturn void loop_run(struct loop *);

#endif
