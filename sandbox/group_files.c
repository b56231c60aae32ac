/* agentd-tree: files beneath the folders that Landlock leaves it. */
#include <fcntl.h>

#include "sandbox/groups.h"

/* Older headers lack it.  Every architecture has the same number. */
#undef __SNR_fchmodat2
#define __SNR_fchmodat2 452 /* NOLINT */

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
	/* A glibc that is built for Linux 6.6 or later uses this instead. */
	ALLOW_WITHOUT(fchmodat2, 2, 07077),
	END,
};
