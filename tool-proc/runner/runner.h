/* The runner's state, and the calls that it is working on. */
#ifndef TOOL_RUNNER_RUNNER_H
#define TOOL_RUNNER_RUNNER_H

#include "lib/tools/tools.h"
#include "tool-proc/runner/jobs.h"
#include "tool-proc/runner/listening.h"
#include "tool-proc/runner/server.h"
#include "tool-proc/runner/worker.h"

/* A run that has not been answered yet. */
struct call {
	struct runner *runner;
	const struct tool_spec *tool; /* NULL if the slot is free */
	uint64_t id;
	struct worker worker;
};

struct runner {
	struct loop *loop;
	const char *program; /* argv[0] */
	int project;         /* -1 until set-up */
	struct buf project_path;
	struct proxy *proxy;
	struct listening listening;
	struct server *server; /* in an MCP server's sandbox, while it runs */
	struct watch children;
	struct jobs jobs;
	/* Only reads run together, so a command is always the first. */
	struct call calls[CALLS_AHEAD_MAX];
};

/* Tie the calls and the jobs to the loop. */
void calls_init(struct runner *);
/* The tool of one of the calls under way, or NULL if there is none. */
const struct tool_spec *calls_running(const struct runner *);
void calls_start(struct runner *, const struct imsg *run);
/* The call with this id, if it is under way; or with 0, all. */
void calls_cancel(struct runner *, uint64_t id);

#endif
