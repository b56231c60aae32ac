/* agentd-tree: files beneath the folders that Landlock leaves it. */
#include <sys/ioctl.h>

#include <asm/termbits.h>
#include <fcntl.h>
#include <linux/fs.h>

#include "sandbox/groups.h"

/* Older headers lack it.  Every architecture has the same number. */
#undef __SNR_fchmodat2
#define __SNR_fchmodat2 452 /* NOLINT */

const struct syscall_rule group_files[] = {
	ALLOW(openat),
	ALLOW(fstat),
	ALLOW(newfstatat),
	ALLOW(statx),
	ALLOW(fstatfs),
	ALLOW(getdents64),
	ALLOW(readlinkat),
	ALLOW(pread64),
	ALLOW(pwrite64),
	ALLOW(lseek),
	ALLOW(copy_file_range),
	ALLOW_IF(ioctl, 1, FICLONE),
	ALLOW(ftruncate),
	ALLOW(fsync),
	ALLOW(fdatasync),
	ALLOW(sync_file_range),
	ALLOW(flock),
	ALLOW_IF(fcntl, 1, F_DUPFD_CLOEXEC),
	/* A lease tells whether another process has a file open. */
	ALLOW_IF(fcntl, 1, F_SETLEASE),
	ALLOW_IF(fcntl, 1, F_GETLEASE),
	ALLOW_IF(fcntl, 1, F_SETSIG),
	/* In place of "notty", which would answer FICLONE too. */
	ANSWER_IF(ioctl, 1, TCGETS, ENOTTY),
	ANSWER_IF(ioctl, 1, TCGETS2, ENOTTY),
	ANSWER_IF(ioctl, 1, FIONREAD, ENOTTY),

	ALLOW(mkdirat),
	ALLOW(symlinkat),
	ALLOW(unlinkat),
	ALLOW(renameat),
	ALLOW(renameat2),
	ALLOW(utimensat),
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
