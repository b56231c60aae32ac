/* The limits on memory and processes, where no cgroup holds them. */
#ifndef TOOL_RUNNER_QUOTA_H
#define TOOL_RUNNER_QUOTA_H

#include <sys/types.h>

#include "imsg/runner.h"
#include "lib/base/buf.h"
#include "tool-proc/runner/family.h"

#define QUOTA_PERIOD_MS 100

struct quota {
	uint64_t memory, processes; /* 0 for no limit */
	enum enforcer memory_by, processes_by, cpus_by;
};

/* Find out what holds each limit. */
void quota_init(struct quota *, uint64_t memory, uint64_t processes);
/* Is quota_check() needed, every period, while any process lives? */
bool quota_is_watched(const struct quota *);

enum quota_state {
	QUOTA_KEPT,
	QUOTA_MEMORY,   /* *culprit is the largest process */
	QUOTA_PROCESSES /* *culprit is of the family with the most */
};

/* Is a limit that the runner holds broken? */
enum quota_state quota_check(
    const struct quota *, const struct families *, pid_t *culprit);
/* Whoever holds the limit on processes: is there hardly room for a command? */
bool quota_is_crowded(
    const struct quota *, const struct families *, pid_t *culprit);

#endif
