/* Questions about the host's paths, asked before the sandbox starts. */
#include <sys/syscall.h>

#include <linux/openat2.h>

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "lib/base/io.h"
#include "tool-proc/launch/path.h"

char *
path_real(const char *folder, const char *path)
{
	char *joined = xasprintf("%s/%s", path[0] == '/' ? "" : folder, path);
	char *resolved = realpath(joined, NULL);

	free(joined);
	return resolved;
}

bool
path_stat_direct(const char *path, struct stat *status)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC,
		.resolve = RESOLVE_NO_SYMLINKS };
	int fd = (int)syscall(SYS_openat2, AT_FDCWD, path, &how, sizeof(how));
	bool found;

	if (fd == -1)
		return false;
	found = fstat(fd, status) == 0;
	close(fd);
	return found;
}

static bool
is_before(struct timespec a, struct timespec b)
{
	return a.tv_sec != b.tv_sec ? a.tv_sec < b.tv_sec :
				      a.tv_nsec < b.tv_nsec;
}

/* A time in the future is left from a clock that has been set back. */
static bool
has_changed(const struct stat *status, struct timespec since)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return !is_before(status->st_ctim, since) &&
	    !is_before(now, status->st_ctim);
}

/*
 * Putting a file in a place, even back in its own, changes the ctime of both it
 * and its folder.  Folders are looked at after what they hold, so that none can
 * be swapped unseen in the meantime.
 */
bool
path_is_steady(const char *path, const char *folder, struct timespec since)
{
	char *part = xstrdup(path);
	bool steady, inner_changed = false;
	struct stat status;

	while ((steady = path_stat_direct(part, &status))) {
		bool changed = has_changed(&status, since);

		steady = !(changed && inner_changed);
		if (!steady || strlen(part) <= strlen(folder))
			break;
		inner_changed = changed;
		*strrchr(part, '/') = '\0';
	}
	free(part);
	return steady;
}

bool
path_read(const char *folder, const char *name, size_t max, struct buf *out)
{
	char *path = xasprintf("%s/%s", folder, name);
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	struct stat status;
	bool whole;

	free(path);
	if (fd == -1)
		return false;
	whole = fstat(fd, &status) == 0 && S_ISREG(status.st_mode) &&
	    io_read_all(fd, out, max);
	close(fd);
	return whole;
}
