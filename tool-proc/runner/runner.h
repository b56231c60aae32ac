/* The runner's state, and the one call that it is working on. */
#ifndef TOOL_RUNNER_RUNNER_H
#define TOOL_RUNNER_RUNNER_H

#include "tool-proc/runner/jobs.h"
#include "tool-proc/runner/worker.h"

struct runner {
	struct loop *loop;
	const char *program; /* argv[0] */
	int project;         /* -1 until set-up */
	struct proxy *proxy;
	struct watch children;
	struct jobs jobs;
	struct worker worker;
	bool busy;
	uint64_t call_id;
};

void call_start(struct runner *, const struct imsg *run);
void call_cancel(struct runner *);
/* Send the result, and free it.  context is the runner. */
void call_answer(void *context, struct reply *);

#endif
