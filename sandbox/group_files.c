/* agentd-tree: files beneath the folders that Landlock leaves it, and threads.
 */
#include <fcntl.h>
#include <sched.h>

#include "sandbox/groups.h"

#define THREAD_FLAGS (CLONE_VM | CLONE_SIGHAND | CLONE_THREAD)
#define NAMESPACE_FLAGS                                                \
	(CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS | CLONE_NEWIPC | \
	    CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNET)

const struct syscall_rule group_files[] = {
	ALLOW(openat),
	ALLOW(fstat),
	ALLOW(newfstatat),
	ALLOW(statx),
	ALLOW(getdents64),
	ALLOW(readlinkat),
	ALLOW(pread64),
	ALLOW(pwrite64),
	ALLOW(ftruncate),
	ALLOW(fsync),
	ALLOW(fdatasync),
	ALLOW(sync_file_range),
	ALLOW(flock),
	ALLOW_IF(fcntl, 1, F_DUPFD_CLOEXEC),

	ALLOW(mkdirat),
	ALLOW(symlinkat),
	ALLOW(unlinkat),
	ALLOW(renameat),
	ALLOW(renameat2),
	ALLOW(fchmod),
	/*
	 * For what a command has made unreadable.  Landlock does not bound it,
	 * so it may give no right to anyone but the owner.
	 */
	ALLOW_WITHOUT(fchmodat, 2, 07077),

	/* Threads, but no process.  libc falls back from clone3 to clone. */
	ALLOW_MASKED(clone, 0, THREAD_FLAGS | NAMESPACE_FLAGS, THREAD_FLAGS),
	ANSWER(clone3, ENOSYS),
	ALLOW(set_robust_list),
	ALLOW(rseq),
	ALLOW(sched_getaffinity),
	ANSWER(madvise, EINVAL),
	END,
};
