/* Opening paths without following any link. */
#include <sys/syscall.h>

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tool-proc/runner/beneath.h"
#include "tool-proc/runner/twin.h"

#define ALWAYS (O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY)

void
beneath_explain(struct reply *reply, struct str path)
{
	int error = errno;

	if (error == EROFS || error == EBUSY)
		reply_fail_at(reply, path,
		    "read-only in the sandbox; ask the user to change it");
	else if (error == ENOENT)
		reply_fail_at(reply, path, "%s; %s", strerror(error),
		    str_has_byte(path, '*') ?
			"a path is taken literally, not as a pattern" :
			"glob_files finds a file by its name");
	else
		reply_fail_at(reply, path, "%s", strerror(error));
	errno = error;
}

/* Explain why a part of the path did not open in its folder. */
static void
beneath_diagnose(int folder, const char *name, struct str path, size_t start,
    struct reply *reply)
{
	char target[PATH_MAX];
	int error = errno;
	ssize_t length = readlinkat(folder, name, target, sizeof(target));
	size_t end = start + strlen(name);
	struct str so_far = str_slice(path, 0, end);

	if (length > 0) {
		buf_set(&reply->link,
		    str_slice(path, 0, target[0] == '/' ? 0 : start));
		buf_add(&reply->link, target, (size_t)length);
		buf_add_str(&reply->link, str_slice(path, end, path.len));
		reply_fail_at(reply, so_far, "a symbolic link to %.*s",
		    (int)length, target);
		error = ELOOP;
	} else if (error == ENXIO) {
		reply_fail_at(reply, so_far, "a socket, not a regular file");
	} else {
		errno = error;
		beneath_explain(reply, so_far);
	}
	errno = error;
}

/* Open the part of the path that lies in the folder. */
static int
beneath_step(int folder, struct str path, struct str part, int flags, bool make,
    struct reply *reply)
{
	char *name = str_dup(part);
	int fd = -1;

	if (part.len == 0 || str_is(part, "..") || str_has_byte(part, '\0')) {
		reply_fail_at(reply, path, "not a path in normal form");
		errno = EXDEV;
	} else {
		fd = openat(folder, name, flags | ALWAYS);
		if (fd == -1 && errno == ENOENT &&
		    twin_explain(folder, part, path, reply)) {
			free(name);
			return -1;
		}
		if (fd == -1 && errno == ENOENT && make &&
		    (mkdirat(folder, name, 0777) == 0 || errno == EEXIST))
			fd = openat(folder, name, flags | ALWAYS);
		if (fd == -1)
			beneath_diagnose(folder, name, path,
			    (size_t)(part.ptr - path.ptr), reply);
	}
	free(name);
	return fd;
}

static int
beneath_descend(
    int project, struct str path, int flags, bool make, struct reply *reply)
{
	struct str rest, part;
	int folder = project, next, error;

	rest = path = path.len > 0 ? path : STR(".");
	if (str_starts(path, "/")) {
		rest = str_slice(path, 1, path.len);
		folder = open("/",
		    (rest.len > 0 ? O_PATH | O_DIRECTORY : flags) | ALWAYS);
		if (folder == -1)
			beneath_explain(reply, path);
	}
	while (folder != -1 && str_split(&rest, '/', &part)) {
		next = beneath_step(folder, path, part,
		    rest.len > 0 ? O_PATH | O_DIRECTORY : flags, make, reply);
		error = errno;
		if (folder != project)
			close(folder);
		errno = error;
		folder = next;
	}
	return folder;
}

int
beneath_walk(int project, struct str path, int flags, struct reply *reply)
{
	return beneath_descend(project, path, flags, false, reply);
}

int
beneath_make_folder(int project, struct str path, struct reply *reply)
{
	return beneath_descend(
	    project, path, O_PATH | O_DIRECTORY, true, reply);
}

/* If openat2 fails or is missing, the walk finds the cause or the file. */
int
beneath_open(int project, struct str path, int flags, struct reply *reply)
{
	struct open_how how = {
		.flags = (unsigned)(flags | ALWAYS),
		.resolve = RESOLVE_NO_SYMLINKS |
		    (str_starts(path, "/") ? 0 : RESOLVE_BENEATH),
	};
	char *name = str_dup(path);
	int fd = -1;

	if (!str_has_byte(path, '\0'))
		fd =
		    (int)syscall(SYS_openat2, project, name, &how, sizeof(how));
	free(name);
	return fd != -1 ? fd : beneath_walk(project, path, flags, reply);
}

int
beneath_open_file(
    int project, struct str path, struct stat *status, struct reply *reply)
{
	int fd = beneath_open(project, path, O_RDONLY, reply);

	if (fd == -1)
		return -1;
	if (fstat(fd, status) == -1)
		beneath_explain(reply, path);
	else if (S_ISDIR(status->st_mode))
		reply_fail_at(reply, path,
		    "a folder, not a file; glob_files lists what is in it");
	else if (!S_ISREG(status->st_mode))
		reply_fail_at(reply, path, "a %s, not a regular file",
		    S_ISFIFO(status->st_mode) ? "FIFO" : "device");
	else
		return fd;
	close(fd);
	errno = EINVAL;
	return -1;
}
