/* Making threads, and making processes. */
#include <sys/prctl.h>

#include <sched.h>
#include <signal.h>

#include "sandbox/groups.h"

#define THREAD_FLAGS (CLONE_VM | CLONE_SIGHAND | CLONE_THREAD)
#define NAMESPACE_FLAGS                                                \
	(CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS | CLONE_NEWIPC | \
	    CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNET)
#define FORK_FLAGS (CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID | SIGCHLD)
/* MADV_GUARD_INSTALL, which older headers lack. */
#define GUARD_INSTALL 102

/* Threads, but no processes. */
const struct syscall_rule group_threads[] = {
	ALLOW_MASKED(clone, 0, THREAD_FLAGS | NAMESPACE_FLAGS, THREAD_FLAGS),
	/* A filter cannot read clone3's flags.  glibc falls back to clone. */
	ANSWER(clone3, ENOSYS),
	/* glibc 2.42 tries this on a new stack, and falls back to mprotect. */
	ANSWER_IF(madvise, 2, GUARD_INSTALL, EINVAL),
	ALLOW(set_robust_list),
	ALLOW(rseq),
	ALLOW(sched_getaffinity),
	ALLOW(exit),
	END,
};

/*
 * Fork a child, read its output and collect it.  The child sets a time limit on
 * itself and loads a further filter, which can only take calls away.
 */
const struct syscall_rule group_fork[] = {
	ALLOW_IF(clone, 0, FORK_FLAGS),
	ALLOW(set_robust_list),
	ALLOW(pipe2),
	ALLOW(wait4),
	ALLOW(timer_create),
	ALLOW(timer_settime),
	ALLOW_IF(prctl, 0, PR_SET_PDEATHSIG),
	ALLOW(seccomp),
	END,
};
