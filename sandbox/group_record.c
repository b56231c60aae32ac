/* System calls for the log. */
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
