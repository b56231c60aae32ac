/* The system's git, and agentd-door, which starts it. */
#include <sys/prctl.h>

#include <fcntl.h>
#include <sched.h>
#include <signal.h>

#include "sandbox/groups.h"

/* Older headers lack it.  Every architecture has the same number. */
#undef __SNR_fchmodat2
#define __SNR_fchmodat2 452 /* NOLINT */

#define THREAD_FLAGS (CLONE_VM | CLONE_SIGHAND | CLONE_THREAD)
#define FORK_FLAGS (CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID | SIGCHLD)

/*
 * Files and threads, but no new process, socket or signal to another.  Landlock
 * chooses the files, and lets execve start git alone.
 */
const struct syscall_rule group_git[] = {
	ALLOW(execve),
	ALLOW(exit),
	ALLOW(exit_group),
	ALLOW_MASKED(clone, 0, THREAD_FLAGS, THREAD_FLAGS),
	ALLOW(arch_prctl),
	ALLOW(set_tid_address),
	ALLOW(set_robust_list),
	ALLOW(rseq),
	ALLOW(futex),
	ALLOW(sched_getaffinity),
	ALLOW(restart_syscall),
	ALLOW(rt_sigaction),
	ALLOW(rt_sigprocmask),
	ALLOW(rt_sigreturn),

	ALLOW(brk),
	ALLOW(mmap),
	ALLOW(mprotect),
	ALLOW(mremap),
	ALLOW(munmap),
	ALLOW(madvise),

	ALLOW(getpid),
	ALLOW(gettid),
	ALLOW(getuid),
	ALLOW(geteuid),
	ALLOW(getgid),
	ALLOW(getegid),
	ALLOW_IF(prlimit64, 0, 0),
	ALLOW(getrandom),
	ALLOW(uname),
	ALLOW(sysinfo),
	ALLOW(clock_gettime),
	ALLOW(gettimeofday),
	ALLOW(time),
	ALLOW(poll),
	ALLOW(ppoll),

	ALLOW(open),
	ALLOW(openat),
	ALLOW(close),
	ALLOW(dup),
	ALLOW(dup2),
	ALLOW(dup3),
	ALLOW_WITHOUT(fcntl, 1, ~7U), /* not F_SETOWN, which sends signals */
	ALLOW(read),
	ALLOW(readv),
	ALLOW(pread64),
	ALLOW(write),
	ALLOW(writev),
	ALLOW(lseek),
	ALLOW(ftruncate),
	ALLOW(fsync),
	ALLOW(fdatasync),
	ALLOW(sync_file_range),
	ALLOW(getdents64),
	ALLOW(getcwd),
	ALLOW(chdir),
	ALLOW(umask),

	ALLOW(stat),
	ALLOW(lstat),
	ALLOW(fstat),
	ALLOW(newfstatat),
	ALLOW(statx),
	ALLOW(access),
	ALLOW(faccessat),
	ALLOW(faccessat2),
	ALLOW(readlink),
	ALLOW(readlinkat),

	ALLOW(mkdir),
	ALLOW(mkdirat),
	ALLOW(rmdir),
	ALLOW(link),
	ALLOW(linkat),
	ALLOW(unlink),
	ALLOW(unlinkat),
	ALLOW(rename),
	ALLOW(renameat),
	ALLOW(renameat2),
	END,
};

/* Landlock does not bound these, so only git on the user's side gets them. */
const struct syscall_rule group_chmod[] = {
	ALLOW(chmod),
	ALLOW(fchmod),
	ALLOW(fchmodat),
	ALLOW(fchmodat2),
	END,
};

/*
 * Fork a child that confines itself further, and end it if it takes too long.
 */
const struct syscall_rule group_door[] = {
	ALLOW_IF(clone, 0, FORK_FLAGS),
	ALLOW(memfd_create),
	ALLOW_IF(fcntl, 1, F_ADD_SEALS),
	ALLOW(pidfd_open),
	ALLOW(pidfd_send_signal),
	ALLOW(wait4),
	ALLOW_IF(prctl, 0, PR_SET_PDEATHSIG),
	ALLOW(landlock_create_ruleset),
	ALLOW(landlock_add_rule),
	ALLOW(landlock_restrict_self),
	ALLOW(seccomp),
	END,
};
