/* Running an engine's client, always as the child of an agentd-reaper. */
#ifndef TOOL_LAUNCH_LAUNCH_H
#define TOOL_LAUNCH_LAUNCH_H

#include <sys/types.h>

#include "tool-proc/launch/layout.h"

#define LAUNCH_OUTPUT_MAX (64 * KIB)

/* An argv or an environment.  A zeroed one is empty. */
struct words {
	char **list; /* ends in NULL */
	size_t count;
};

void words_add(struct words *, ...) __attribute__((sentinel));
void words_printf(struct words *, const char *, ...) PRINTF(2, 3);
void words_append(struct words *, const struct words *);
void words_free(struct words *);

struct invocation {
	struct words reaper; /* its options */
	struct words client;
	bool guard_devices; /* make the host's device files unchangeable */
};

void invocation_free(struct invocation *);

struct launch {
	pid_t reaper;
	int lifeline; /* a pipe to the reaper, never written */
	int stream;   /* the client's standard input and output */
	int errors;
	struct buf output;
	struct buf complaint; /* the end of its standard error */
};

enum launch_event {
	LAUNCH_OUTPUT,
	LAUNCH_ENDED,
	LAUNCH_LATE
};

/* Whether it is a program that commands cannot have written. */
bool launch_can_run(const struct layout *, const char *program);
/* The first such on the host's PATH, or NULL. */
char *launch_find(const struct layout *, const char *name);
void launch_start(
    struct launch *, const struct layout *, const struct invocation *);
/*
 * Send what is left of *input, and wait for more output or the client's end.
 * If the supervisor closes meanwhile, this process exits.
 */
enum launch_event launch_wait(
    struct launch *, struct str *input, uint64_t deadline_ms);
/* Have the reaper clean up, and wait for it.  Returns the client's status. */
int launch_stop(struct launch *);
void launch_free(struct launch *);

/* All of the above.  Sets answer to the output, or on failure the complaint. */
bool launch_run(const struct layout *, const struct words *client,
    struct str input, unsigned seconds, struct buf *answer);

#endif
