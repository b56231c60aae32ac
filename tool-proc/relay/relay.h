/* Passing calls to the runner, and its answers back.  It is not trusted. */
#ifndef TOOL_RELAY_RELAY_H
#define TOOL_RELAY_RELAY_H

#include "lib/tools/tools.h"
#include "tool-proc/launch/start.h"

struct event;

/* A run that the runner has not answered yet. */
struct relay_run {
	const struct tool_spec *tool; /* NULL if the slot is free */
	uint64_t id;
	struct event *cancel_timer;
};

struct relay {
	struct hub *hub;
	const struct started *started;
	struct relay_run runs[CALLS_AHEAD_MAX];
	bool lingering;        /* as the latest result said */
	uint64_t tail_ms;      /* when a line of output was last shown */
	size_t complaint_size; /* of the sandbox's standard error so far */
	struct event *stall_timer;
	struct event *complaints;
	struct event *reaper_gone;
};

void relay_init(struct relay *, struct hub *, const struct started *);
/* The tool of one of the runs in flight, or NULL if there is none. */
const struct tool_spec *relay_running(const struct relay *);
void relay_run(struct relay *, const struct tool_spec *, const struct imsg *);
/* The run with this id, if it is in flight; or with 0, all. */
void relay_cancel(struct relay *, uint64_t id);
void relay_result(struct relay *, const struct imsg *);
void relay_tail(struct relay *, const struct imsg *);
/* The runner's stream has closed. */
_Noreturn void relay_lost(struct relay *);

#endif
