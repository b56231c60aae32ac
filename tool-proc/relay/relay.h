/* Passing calls to the runner, and its answers back.  It is not trusted. */
#ifndef TOOL_RELAY_RELAY_H
#define TOOL_RELAY_RELAY_H

#include "tool-proc/launch/start.h"

struct event;

struct relay {
	struct hub *hub;
	const struct started *started;
	bool running;
	bool lingering; /* as the latest result said */
	uint64_t id;
	uint64_t tail_ms;      /* when a line of output was last shown */
	size_t complaint_size; /* of the sandbox's standard error so far */
	struct event *cancel_timer;
	struct event *stall_timer;
	struct event *complaints;
	struct event *reaper_gone;
};

void relay_init(struct relay *, struct hub *, const struct started *);
void relay_run(struct relay *, const struct imsg *);
void relay_cancel(struct relay *);
void relay_result(struct relay *, const struct imsg *);
void relay_tail(struct relay *, const struct imsg *);
/* The runner's stream has closed. */
_Noreturn void relay_lost(struct relay *);

#endif
