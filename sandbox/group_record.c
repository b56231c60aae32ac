/* System calls for the log. */
#include <fcntl.h>
#include <unistd.h>

#include "sandbox/groups.h"

/*
 * Lock, read and sync a log that is already open for appending.  With no
 * F_SETFL, shared mapping or truncation, what it holds cannot be changed.
 */
const struct syscall_rule group_append[] = {
	ALLOW(flock),
	ALLOW(pread64),
	ALLOW_IF(lseek, 2, SEEK_END),
	ALLOW(fdatasync),
	END,
};

/* Take a session's lock, so that it is not pruned while it runs. */
const struct syscall_rule group_lock[] = {
	ALLOW_IF(fcntl, 1, F_SETLK),
	END,
};
