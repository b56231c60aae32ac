/* Commands, in the foreground and the background. */
#ifndef TOOL_RUNNER_JOBS_H
#define TOOL_RUNNER_JOBS_H

#include <sys/queue.h>

#include "tool-proc/runner/capture.h"
#include "tool-proc/runner/loop.h"
#include "tool-proc/runner/spawn.h"

#define JOBS_RUNNING_MAX 16 /* in the background */
/* Past this many background jobs, the oldest that has ended is forgotten. */
#define JOBS_KEPT_MAX 32

enum job_kind {
	JOB_FOREGROUND,
	JOB_BACKGROUND,
	JOB_BRIEF, /* in the foreground, and nothing of it outlives its call */
	JOB_READ_ONLY /* likewise */
};

/* A command: its shell, all that the shell starts, and their output. */
struct task {
	TAILQ_ENTRY(task) entry;
	struct jobs *jobs;
	uint64_t number; /* 0 in the foreground */
	char *command;   /* its start, for the list */
	uint64_t mark;   /* what its processes inherit; see family.h */
	pid_t shell;     /* 0 once it has ended */
	int status;
	bool stopped;
	bool is_brief;
	struct watch output; /* fd is -1 after end of file */
	struct capture capture;
};

/* Its owner sets the first four, then calls jobs_init(). */
struct jobs {
	struct loop *loop;
	reply_handler *answer;
	void *context;
	struct spawner spawner;
	/* Oldest first.  A foreground one stays while its pipe is open. */
	TAILQ_HEAD(, task) all;
	struct task *awaited; /* the one that the call is waiting for */
	uint64_t last_number;
	bool lingering;     /* a process of some command may be alive */
	struct watch timer; /* awaited's next show_tail, or its early answer */
	struct watch quota_timer; /* the next quota_check() */
};

void jobs_init(struct jobs *);
void jobs_start(struct jobs *, struct str command, enum job_kind);
/* A process has been started: enforce the limits that no cgroup does. */
void jobs_watch_quota(struct jobs *);
void jobs_cancel(struct jobs *); /* does nothing if no call is waiting */
void jobs_reaped(struct jobs *, pid_t, int wait_status);
/*
 * If what earlier commands left running leaves no room for a new process, not
 * even agentd-job, kill the command with the most processes and fail the reply.
 */
bool jobs_fail_if_crowded(struct jobs *, struct reply *);
/* No process is left in the sandbox. */
void jobs_idle(struct jobs *);

/* Kill all that a background job started, even after its shell has ended. */
void jobs_stop(struct task *);
/* Append its output so far. */
void jobs_output(const struct task *, struct reply *);

#endif
