/* What agentd-tool and agentd-runner agree on, besides their messages. */
#ifndef IMSG_RUNNER_H
#define IMSG_RUNNER_H

#define RUNNER_VERSION 1

/*
 * The runner's executable is mounted read-only under both names.  It runs as
 * PID 1 with no arguments, and adds its own folder to the end of PATH.
 */
#define RUNNER_PATH "/run/agentd/agentd-runner"
#define RUNNER_JOB_PATH "/run/agentd/agentd-job"

/* What holds a limit, as seen from inside the sandbox. */
enum enforcer {
	ENFORCER_NONE,
	ENFORCER_CGROUP,
	ENFORCER_RLIMIT, /* processes only */
	ENFORCER_RUNNER  /* it looks ten times a second, so a burst can pass */
};

#endif
