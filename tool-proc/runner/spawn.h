/* Starting a shell, or a server's program. */
#ifndef TOOL_RUNNER_SPAWN_H
#define TOOL_RUNNER_SPAWN_H

#include <sys/resource.h>

#include "tool-proc/runner/family.h"
#include "tool-proc/runner/quota.h"

struct spawner {
	const char *shell;  /* or NULL */
	char **environment; /* with room for one more */
	char *folder;       /* where commands start, if it exists; or NULL */
	const char *project;
	struct buf mounts;   /* which a read-only command may not read */
	struct rlimit files; /* as it was before the runner raised its own */
	struct families families;
	struct quota quota;
	int oom_fd; /* the runner's oom_score_adj, or -1 */
	struct buf oom_score;
};

/* Call it before confinement, after which oom_score_adj cannot be opened. */
void spawn_init(struct spawner *, uint64_t memory, uint64_t processes);
/*
 * Each NAME=VALUE ends in NUL, and the last of a name wins.  folder is added to
 * the end of PATH.
 */
void spawn_environment(struct spawner *, struct str, struct str folder);

/* What to start. */
struct spawn {
	const char *command; /* a line for the shell; or NULL, and then: */
	char **words; /* a program on the commands' PATH, and its arguments */
	int fds[3];   /* standard input, output and error */
	uint64_t mark;
	bool read_only;
};

/* Returns a pid, or -1 and errno. */
pid_t spawn_start(struct spawner *, const struct spawn *);
/* What waitpid() gave, as a shell would report it. */
int spawn_status(int wait_status);

#endif
