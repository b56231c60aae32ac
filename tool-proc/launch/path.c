/* Looking at the host's paths, and making some, before the sandbox starts. */
#include <sys/syscall.h>

#include <linux/openat2.h>

#include <errno.h>
#include <fcntl.h>
#include <sodium.h>
#include <stdio.h>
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

int
path_open_folder(int parent, const char *name)
{
	struct stat status;

	if (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
	    S_ISDIR(status.st_mode) && (status.st_mode & S_IRWXU) != S_IRWXU &&
	    fchmodat(parent, name, (status.st_mode & ALLPERMS) | S_IRWXU, 0) !=
		0)
		return -1;
	return openat(
	    parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

/* A folder that is not empty is only moved aside. */
static bool
clear_entry(int parent, const char *name, bool is_folder)
{
	char aside[32];

	snprintf(aside, sizeof(aside), "moved-%08x", randombytes_random());
	return unlinkat(parent, name, is_folder ? AT_REMOVEDIR : 0) == 0 ||
	    renameat(parent, name, parent, aside) == 0;
}

/* agentd-tree may be making the same entry of the workspace. */
static bool
make_entry(int parent, const char *name, mode_t type)
{
	struct stat status;

	if (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) == 0) {
		if ((status.st_mode & S_IFMT) == type)
			return true;
		if (!clear_entry(parent, name, S_ISDIR(status.st_mode)))
			return false;
	}
	return (type == S_IFDIR ? mkdirat(parent, name, 0755) :
				  mknodat(parent, name, type | 0644, 0)) == 0 ||
	    errno == EEXIST;
}

bool
path_make(int folder, const char *path, bool is_folder)
{
	size_t length = strcspn(path, "/");
	char *name = str_dup((struct str){ path, length });
	bool is_last = path[length] == '\0';
	bool made =
	    make_entry(folder, name, is_last && !is_folder ? S_IFREG : S_IFDIR);

	if (made && !is_last) {
		int inner = path_open_folder(folder, name);

		made = inner != -1 &&
		    path_make(inner, path + length + 1, is_folder);
		if (inner != -1)
			close(inner);
	}
	free(name);
	return made;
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
