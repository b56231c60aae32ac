/* Questions about the host's paths, asked before the sandbox starts. */
#include <sys/syscall.h>

#include <linux/openat2.h>

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/io.h"
#include "tool-proc/path.h"

bool
path_within(const char *path, const char *folder)
{
	size_t length = strlen(folder);

	if (strcmp(folder, "/") == 0)
		return true;
	return strncmp(path, folder, length) == 0 &&
	    (path[length] == '\0' || path[length] == '/');
}

bool
path_is_plain(struct str relative)
{
	struct str part;

	if (relative.len == 0 || str_has_byte(relative, '\0') ||
	    str_ends(relative, "/"))
		return false;
	while (str_split(&relative, '/', &part))
		if (part.len == 0 || str_is(part, ".") || str_is(part, ".."))
			return false;
	return true;
}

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
