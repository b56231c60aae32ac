/* Marking the processes of a command, and killing them all. */
#include <sys/resource.h>
#include <sys/wait.h>

#include <dirent.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/io.h"
#include "tool-proc/runner/family.h"

#define FIRST_MARK (UINT64_C(1) << 50)
#define PID_LIMIT (4 * MIB) /* the kernel's */
#define GENTLE_PASSES 4
#define BURIAL_MS 500

struct hunt {
	bool (*doomed)(void *context, pid_t);
	void *context;
	pid_t shell;
	unsigned char *killed; /* a bit for each pid */
	bool found;
};

bool
family_join(const struct families *families, uint64_t mark)
{
	return setrlimit(families->resource, &(struct rlimit){ mark, mark }) ==
	    0;
}

/* gVisor does not let RLIMIT_LOCKS be set. */
void
family_init(struct families *families)
{
	static const int unused[] = { RLIMIT_LOCKS, RLIMIT_RSS };
	struct rlimit limit;

	for (size_t i = 0; i < NITEMS(unused); i++) {
		families->resource = unused[i];
		if (getrlimit(unused[i], &limit) == 0 &&
		    limit.rlim_max >= FIRST_MARK &&
		    family_join(families, FIRST_MARK)) {
			families->next_mark = FIRST_MARK - 1;
			return;
		}
	}
	fatal(
	    "cannot mark commands; lift the hard limit of ulimit -x or ulimit -m");
}

uint64_t
family_mark(const struct families *families, pid_t pid)
{
	struct rlimit limit;

	if (prlimit(pid, (unsigned)families->resource, NULL, &limit) == -1)
		return 0;
	return limit.rlim_max > 0 ? limit.rlim_max : 1;
}

/* Every process descends from PID 1, or has been adopted by it. */
bool
family_is_empty(void)
{
	siginfo_t child;

	return waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT | __WALL) ==
	    -1 &&
	    errno == ECHILD;
}

void
family_each(void (*visit)(void *context, pid_t), void *context)
{
	DIR *proc = opendir("/proc");
	struct dirent *entry;
	uint64_t pid;

	if (proc == NULL)
		fatal("cannot list the sandbox's processes: %m");
	while ((entry = readdir(proc)) != NULL) {
		if (str_number(str_from(entry->d_name), &pid) && pid > 1 &&
		    pid < PID_LIMIT)
			visit(context, (pid_t)pid);
	}
	closedir(proc);
}

static void
family_strike(void *context, pid_t pid)
{
	struct hunt *hunt = context;
	unsigned char bit = (unsigned char)(1U << pid % 8);

	if (!hunt->doomed(hunt->context, pid))
		return;
	kill(pid, SIGKILL);
	hunt->found |= (hunt->killed[pid / 8] & bit) == 0;
	hunt->killed[pid / 8] |= bit;
}

static void
family_bury(void *context, pid_t pid)
{
	struct hunt *hunt = context;
	int keep = pid == hunt->shell ? WNOWAIT : 0;
	siginfo_t child = { 0 };

	if ((hunt->killed[pid / 8] & 1U << pid % 8) == 0 ||
	    !hunt->doomed(hunt->context, pid))
		return;
	waitid(P_PID, (id_t)pid, &child, WEXITED | WNOHANG | __WALL | keep);
	hunt->found |= child.si_pid == 0;
}

/*
 * A killed process cannot fork, and one that left a child and exited stays in
 * sight, since the runner reaps nothing meanwhile.  So a pass that finds nobody
 * new is the last.  If they outrun us, the whole sandbox stands still.
 */
void
family_kill(bool (*doomed)(void *context, pid_t), void *context, pid_t shell)
{
	struct hunt hunt = { doomed, context, shell, xcalloc(PID_LIMIT / 8, 1),
		true };
	uint64_t deadline;
	unsigned passes;

	for (passes = 0; hunt.found; passes++) {
		if (passes >= GENTLE_PASSES)
			kill(-1, SIGSTOP);
		hunt.found = false;
		family_each(family_strike, &hunt);
	}
	if (passes > GENTLE_PASSES)
		kill(-1, SIGCONT);
	deadline = io_now_ms() + BURIAL_MS;
	do {
		hunt.found = false;
		family_each(family_bury, &hunt);
	} while (hunt.found && io_now_ms() < deadline && poll(NULL, 0, 1) == 0);
	free(hunt.killed);
}
