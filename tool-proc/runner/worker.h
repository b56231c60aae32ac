/* Running a slow file tool in a process of its own, which cancel kills. */
#ifndef TOOL_RUNNER_WORKER_H
#define TOOL_RUNNER_WORKER_H

#include <sys/types.h>

#include "tool-proc/runner/files.h"
#include "tool-proc/runner/loop.h"

#define WORKER_SECONDS_MAX 60

/* Its owner sets the first three. */
struct worker {
	struct loop *loop;
	reply_handler *answer;
	void *context;
	pid_t pid; /* 0 once it is reaped */
	bool running;
	struct watch pipe;
	struct buf frame;
};

void worker_start(struct worker *, file_tool *, const struct request *);
void worker_cancel(struct worker *); /* does nothing if it is not running */
void worker_reaped(struct worker *, pid_t);

#endif
