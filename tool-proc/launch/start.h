/* Choosing an engine, and starting the sandbox up to the runner's hello. */
#ifndef TOOL_LAUNCH_START_H
#define TOOL_LAUNCH_START_H

#include "imsg/runner.h"
#include "tool-proc/launch/launch.h"

/* A limit that the sandbox applies. */
struct started_limit {
	enum conf_limit limit;
	enum enforcer by;
};

struct started {
	const char *engine;
	char *container; /* NULL under bubblewrap */
	struct launch launch;
	struct started_limit limits[3];
	bool has_shell;
	bool can_read_only;
	struct buf passed_over; /* why "engine auto" took none of the earlier */
	uint64_t milliseconds;
};

/*
 * greeting is the first frame that the runner is sent.  If no engine starts,
 * the process ends with each one's cause and fix.
 */
void start_sandbox(
    struct started *, const struct layout *, struct str greeting);
/* Log the sandbox, and tell the user of whatever falls short. */
void start_report(const struct started *, const struct layout *);

#endif
