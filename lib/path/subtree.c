/* Measure, empty and prepare folders that commands have written. */
#include <sys/stat.h>

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/path/subtree.h"

#define OPEN_FOLDER (O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)

int
subtree_open(int parent, const char *name)
{
	struct stat status;

	if (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) == -1)
		return -1;
	if (S_ISDIR(status.st_mode) && (status.st_mode & S_IRWXU) != S_IRWXU &&
	    fchmodat(parent, name, (status.st_mode & ALLPERMS) | S_IRWXU, 0) ==
		-1)
		return -1;
	return openat(parent, name, OPEN_FOLDER);
}

/* It takes the descriptor, which may be -1. */
static DIR *
begin_listing(int fd)
{
	DIR *listing = fd != -1 ? fdopendir(fd) : NULL;

	if (listing == NULL && fd != -1)
		close(fd);
	return listing;
}

static const char *
next_name(DIR *listing)
{
	const struct dirent *entry;

	while ((entry = readdir(listing)) != NULL)
		if (strcmp(entry->d_name, ".") != 0 &&
		    strcmp(entry->d_name, "..") != 0)
			return entry->d_name;
	return NULL;
}

/* False if it is too deep.  A file's links share its size between them. */
static bool
add_size(int fd, unsigned depth, uint64_t *size)
{
	DIR *listing = begin_listing(fd);
	bool whole = depth <= SUBTREE_DEPTH_MAX;
	struct stat status;
	const char *name;

	if (listing == NULL)
		return whole;
	while (whole && (name = next_name(listing)) != NULL) {
		if (fstatat(fd, name, &status, AT_SYMLINK_NOFOLLOW) == -1)
			continue;
		*size += (uint64_t)status.st_blocks * S_BLKSIZE /
		    (S_ISREG(status.st_mode) && status.st_nlink > 1 ?
			    status.st_nlink :
			    1);
		if (S_ISDIR(status.st_mode))
			whole = add_size((status.st_mode & 0500) == 0500 ?
				openat(fd, name, OPEN_FOLDER) :
				subtree_open(fd, name),
			    depth + 1, size);
	}
	closedir(listing);
	return whole;
}

uint64_t
subtree_size(int folder)
{
	uint64_t size = 0;

	return add_size(openat(folder, ".", OPEN_FOLDER), 0, &size) ?
	    size :
	    UINT64_MAX;
}

struct removal {
	int top;
	unsigned lifted; /* folders that were too deep, and now lie in top */
};

static bool remove_contents(struct removal *, int fd, unsigned depth);

static bool
lift(struct removal *removal, int parent, const char *name)
{
	char spare[32];

	do {
		snprintf(spare, sizeof(spare), "deep-%u", removal->lifted++);
	} while (
	    faccessat(removal->top, spare, F_OK, AT_SYMLINK_NOFOLLOW) == 0);
	return renameat(parent, name, removal->top, spare) == 0;
}

static bool
remove_entry(
    struct removal *removal, int parent, const char *name, unsigned depth)
{
	int fd;

	if (unlinkat(parent, name, 0) == 0 || errno == ENOENT)
		return true;
	if (errno != EISDIR || (fd = subtree_open(parent, name)) == -1)
		return false;
	if (depth == SUBTREE_DEPTH_MAX) {
		close(fd);
		return lift(removal, parent, name);
	}
	return remove_contents(removal, fd, depth + 1) &&
	    unlinkat(parent, name, AT_REMOVEDIR) == 0;
}

static bool
remove_contents(struct removal *removal, int fd, unsigned depth)
{
	DIR *listing = begin_listing(fd);
	bool removed = true;
	const char *name;

	if (listing == NULL)
		return false;
	while (removed && (name = next_name(listing)) != NULL)
		removed = remove_entry(removal, fd, name, depth);
	closedir(listing);
	return removed;
}

bool
subtree_empty(int folder)
{
	struct removal removal = { .top = folder };
	unsigned lifted;

	do {
		lifted = removal.lifted;
		if (!remove_contents(
			&removal, openat(folder, ".", OPEN_FOLDER), 0))
			return false;
	} while (lifted != removal.lifted);
	return true;
}

bool
subtree_remove(int parent, const char *name)
{
	bool emptied;
	int fd;

	if (unlinkat(parent, name, 0) == 0 || errno == ENOENT)
		return true;
	if (errno != EISDIR || (fd = subtree_open(parent, name)) == -1)
		return false;
	emptied = subtree_empty(fd);
	close(fd);
	return emptied && unlinkat(parent, name, AT_REMOVEDIR) == 0;
}

static bool
make_entry(int parent, const char *name, mode_t type)
{
	struct stat status;

	if (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) == 0) {
		if ((status.st_mode & S_IFMT) == type)
			return true;
		if (!subtree_remove(parent, name))
			return false;
	}
	if (type == S_IFDIR)
		return mkdirat(parent, name, 0755) == 0 || errno == EEXIST;
	return mknodat(parent, name, S_IFREG | 0644, 0) == 0 || errno == EEXIST;
}

bool
subtree_make(int folder, const char *path, bool is_folder)
{
	size_t length = strcspn(path, "/");
	char *name = str_dup((struct str){ path, length });
	bool is_last = path[length] == '\0';
	bool made =
	    make_entry(folder, name, is_last && !is_folder ? S_IFREG : S_IFDIR);

	if (made && !is_last) {
		int inner = subtree_open(folder, name);

		made = inner != -1 &&
		    subtree_make(inner, path + length + 1, is_folder);
		if (inner != -1)
			close(inner);
	}
	free(name);
	return made;
}
