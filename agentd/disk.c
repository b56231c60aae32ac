/* List, measure and empty folders of the state. */
#include <sys/stat.h>

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "agentd/disk.h"
#include "lib/base/io.h"

#define DEPTH_MAX 128
#define BLOCK 512
#define FOLDER (O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)

void
disk_names(int at, const char *path, struct buf *names)
{
	int fd = openat(at, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *folder = fd < 0 ? NULL : fdopendir(fd);
	const struct dirent *entry;

	if (folder == NULL)
		return;
	while ((entry = readdir(folder)) != NULL)
		if (strcmp(entry->d_name, ".") != 0 &&
		    strcmp(entry->d_name, "..") != 0)
			buf_add(
			    names, entry->d_name, strlen(entry->d_name) + 1);
	closedir(folder);
}

static uint64_t
measure(int at, const char *name, unsigned depth)
{
	struct buf names = { 0 };
	struct stat status;
	struct str rest, child;
	uint64_t total;
	int fd;

	if (fstatat(at, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
		return 0;
	total = (uint64_t)status.st_blocks * BLOCK;
	if (!S_ISDIR(status.st_mode))
		return status.st_nlink > 1 ? total / status.st_nlink : total;
	if (depth == DEPTH_MAX || (fd = openat(at, name, FOLDER)) < 0)
		return total;
	disk_names(fd, ".", &names);
	for (rest = buf_str(&names); str_split(&rest, '\0', &child);)
		total += measure(fd, child.ptr, depth + 1);
	buf_free(&names);
	close(fd);
	return total;
}

uint64_t
disk_measure(int at, const char *name)
{
	return measure(at, name, 0);
}

uint64_t
disk_read_number(int at, const char *path)
{
	int fd = openat(at, path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
	struct buf text = { 0 };
	uint64_t number;

	if (fd < 0)
		return 0;
	if (!io_read_all(fd, &text, KIB) ||
	    !str_number(str_trim(buf_str(&text)), &number))
		number = 0;
	buf_free(&text);
	close(fd);
	return number;
}

static bool remove_all(int top, int folder, unsigned depth);

/* What lies too deep is moved to the top, for the next round. */
static bool
remove_one(int top, int at, const char *name, unsigned depth)
{
	struct stat status;
	char moved[32];
	bool emptied;
	int fd;

	if (unlinkat(at, name, 0) == 0)
		return true;
	/* Go's module cache, for one, is made of read-only folders. */
	if (errno != EISDIR ||
	    fstatat(at, name, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
	    ((status.st_mode & S_IRWXU) != S_IRWXU &&
		fchmodat(at, name, S_IRWXU, 0) < 0))
		return false;
	if (depth == DEPTH_MAX) {
		snprintf(moved, sizeof(moved), "deep-%" PRIu64,
		    (uint64_t)status.st_ino);
		return renameat(at, name, top, moved) == 0;
	}
	if ((fd = openat(at, name, FOLDER)) < 0)
		return false;
	emptied = remove_all(top, fd, depth + 1);
	close(fd);
	return emptied && unlinkat(at, name, AT_REMOVEDIR) == 0;
}

static bool
remove_all(int top, int folder, unsigned depth)
{
	struct buf names = { 0 };
	struct str rest, name;
	bool ok = true;

	do {
		buf_truncate(&names, 0);
		disk_names(folder, ".", &names);
		for (rest = buf_str(&names);
		     ok && str_split(&rest, '\0', &name);)
			ok = remove_one(top, folder, name.ptr, depth);
	} while (ok && depth == 0 && names.len > 0);
	buf_free(&names);
	return ok;
}

bool
disk_empty(int folder)
{
	return remove_all(folder, folder, 0);
}

void
disk_format(struct buf *out, uint64_t bytes)
{
	static const char *const units[] = { "KiB", "MiB", "GiB", "TiB" };
	double size = (double)bytes / 1024;
	size_t unit = 0;

	for (; size >= 1024 && unit + 1 < NITEMS(units); unit++)
		size /= 1024;
	buf_printf(out, "%.*f %s", unit > 0 && size < 10, size, units[unit]);
}
