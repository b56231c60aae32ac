/*
 * Telling which command a process came from.
 *
 * Sessions, groups and parents can all be shed, and there may be no cgroup.  So
 * each command is marked with a hard resource limit that the kernel does not
 * use.  It is inherited and can only be lowered, and each command's mark is
 * lower than the last: nothing that the latest command starts can pass for
 * something older.
 */
#ifndef TOOL_RUNNER_FAMILY_H
#define TOOL_RUNNER_FAMILY_H

#include <sys/types.h>

#include <stdbool.h>
#include <stdint.h>

struct families {
	int resource;
	uint64_t next_mark;
};

void family_init(struct families *);
/* In a new process: take a mark. */
bool family_join(const struct families *, uint64_t mark);
/* 0 if the process is gone. */
uint64_t family_mark(const struct families *, pid_t);

/* Is the runner the only process in the sandbox, dead ones counted? */
bool family_is_empty(void);
/* Call visit for every process in the sandbox but the runner. */
void family_each(void (*visit)(void *context, pid_t), void *context);
/*
 * Kill each process for which doomed is true, and all that they fork meanwhile.
 * Wait a moment for them to die, and reap all but the shell.
 */
void family_kill(
    bool (*doomed)(void *context, pid_t), void *context, pid_t shell);

#endif
