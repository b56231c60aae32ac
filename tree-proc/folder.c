/* Open, list, read and write files without following a link. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "lib/base/io.h"
#include "tree-proc/folder.h"

#define MILLISECOND (FOLDER_SECOND / 1000)
#define REMOVE_DEPTH_MAX (4 * FOLDER_DEPTH_MAX)

static const char *const database_endings[] = { "-wal", "-shm", "-journal",
	"" };

uint64_t
folder_clock(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME_COARSE, &now);
	return (uint64_t)now.tv_sec * FOLDER_SECOND + (uint64_t)now.tv_nsec;
}

/* A round time gives away a file system with coarse ones, as FAT has. */
void
folder_await_tick(uint64_t changed)
{
	uint64_t tick = changed % FOLDER_SECOND == 0 ? 2 * FOLDER_SECOND :
	    changed % (10 * MILLISECOND) == 0        ? 10 * MILLISECOND :
						       1;
	uint64_t now;

	while ((now = folder_clock()) < changed + tick &&
	    changed < now + 20 * MILLISECOND)
		poll(NULL, 0, 1);
}

bool
folder_set_time(int fd, uint64_t modified)
{
	struct timespec times[] = { { .tv_nsec = UTIME_OMIT },
		{ (time_t)(modified / FOLDER_SECOND),
		    (long)(modified % FOLDER_SECOND) } };

	return futimens(fd, times) == 0;
}

static uint64_t
nanoseconds(struct statx_timestamp time)
{
	return (uint64_t)time.tv_sec * FOLDER_SECOND + time.tv_nsec;
}

bool
folder_status(int at, const char *name, struct file_status *status)
{
	struct statx got;

	if (statx(at, name,
		AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT |
		    (name[0] == '\0' ? AT_EMPTY_PATH : 0),
		STATX_BASIC_STATS | STATX_BTIME, &got) < 0)
		return false;
	*status = (struct file_status){
		.mode = got.stx_mode,
		.size = got.stx_size,
		.allocated = got.stx_blocks * 512,
		.inode = got.stx_ino,
		.born =
		    got.stx_mask & STATX_BTIME ? nanoseconds(got.stx_btime) : 0,
		.changed = nanoseconds(got.stx_ctime),
		.modified = nanoseconds(got.stx_mtime),
	};
	return true;
}

void
folder_release(int fd)
{
	int error = errno;

	if (fd >= 0)
		close(fd);
	errno = error;
}

/*
 * Add rights to a file of this type, and open it.  It is pinned first, so
 * that the change cannot be led elsewhere.  *mode is what it had.
 */
static int
open_widened(
    int at, const char *name, unsigned type, unsigned rights, unsigned *mode)
{
	int pin = openat(at, name, O_PATH | O_NOFOLLOW | O_CLOEXEC), fd = -1;
	char *self = xasprintf("/proc/self/fd/%d", pin);
	struct file_status status;

	if (pin >= 0 && folder_status(pin, "", &status) &&
	    (status.mode & S_IFMT) == type) {
		*mode = status.mode & FOLDER_MODE_BITS;
		if (fchmodat(AT_FDCWD, self, rights, 0) == 0 &&
		    (fd = open(self, O_RDONLY | O_CLOEXEC)) < 0 &&
		    fchmodat(AT_FDCWD, self, *mode & S_IRWXU, 0) < 0)
			*mode = rights;
		if (fd >= 0)
			fchmod(fd, *mode | rights);
	}
	folder_release(pin);
	free(self);
	errno = EACCES;
	return fd;
}

/* Without the right to search it, even "." cannot be looked up in a folder. */
static int
reopen_widened(int fd, unsigned *mode)
{
	struct file_status status;

	if (!folder_status(fd, "", &status))
		return -1;
	*mode = status.mode & FOLDER_MODE_BITS;
	if (fchmod(fd, *mode | S_IRUSR | S_IXUSR) < 0)
		return -1;
	return openat(fd, ".", O_RDONLY | O_DIRECTORY | FOLDER_SAFELY);
}

static void
widen(struct folder *folder, unsigned rights)
{
	if ((folder->mode & rights) != rights &&
	    fchmod(folder->fd, folder->mode | S_IRUSR | S_IXUSR | rights) == 0)
		folder->widened = true;
}

bool
folder_open(struct folder *folder, int at, const char *name)
{
	struct file_status status;

	*folder = (struct folder){
		.fd = openat(at, name, O_RDONLY | O_DIRECTORY | FOLDER_SAFELY),
	};
	if (folder->fd < 0 && errno == EACCES) {
		folder->fd = strcmp(name, ".") == 0 ?
		    reopen_widened(at, &folder->mode) :
		    open_widened(
			at, name, S_IFDIR, S_IRUSR | S_IXUSR, &folder->mode);
		return folder->widened = folder->fd >= 0;
	}
	if (folder->fd < 0 || !folder_status(folder->fd, "", &status)) {
		folder_close(folder);
		return false;
	}
	folder->mode = status.mode & FOLDER_MODE_BITS;
	widen(folder, S_IXUSR);
	return true;
}

void
folder_make_writable(struct folder *folder)
{
	widen(folder, S_IWUSR);
}

void
folder_close(struct folder *folder)
{
	int error = errno;

	if (folder->widened)
		fchmod(folder->fd, folder->mode);
	folder_release(folder->fd);
	*folder = (struct folder){ .fd = -1 };
	errno = error;
}

int
folder_open_file(int at, const char *name, struct file_status *status)
{
	int fd = openat(at, name, O_RDONLY | FOLDER_SAFELY);
	unsigned mode;

	if (fd < 0 && errno == EACCES &&
	    (fd = open_widened(at, name, S_IFREG, S_IRUSR, &mode)) >= 0)
		fchmod(fd, mode);
	if (fd >= 0 && folder_status(fd, "", status)) {
		if (S_ISREG(status->mode))
			return fd;
		errno = S_ISDIR(status->mode) ? EISDIR : ENXIO;
	}
	folder_release(fd);
	return -1;
}

bool
folder_open_parent(
    struct folder *folder, int root, const char *path, const char **name)
{
	const char *slash;
	bool ok = folder_open(folder, root, ".");

	for (*name = path; ok && (slash = strchr(*name, '/')) != NULL;) {
		char *part =
		    str_dup((struct str){ *name, (size_t)(slash - *name) });
		struct folder outer = *folder;
		struct file_status status;

		ok = strcmp(part, "..") != 0 &&
		    folder_open(folder, outer.fd, part);
		if (!ok && errno == ENOTDIR &&
		    folder_status(outer.fd, part, &status) &&
		    S_ISLNK(status.mode))
			errno = ELOOP;
		folder_close(&outer);
		free(part);
		if (ok)
			*name = slash + 1;
	}
	if (!ok)
		*folder = (struct folder){ .fd = -1 };
	return ok;
}

static int
compare_entries(const void *a, const void *b)
{
	return strcmp(((const struct folder_entry *)a)->name,
	    ((const struct folder_entry *)b)->name);
}

/* A byte for the type, then the name with its NUL. */
void
folder_list_encode(struct buf *out, const struct folder_entry *entry)
{
	buf_add_byte(out, (int)IFTODT(entry->type));
	buf_add(out, entry->name, entry->len + 1);
}

static void
make_entries(struct folder_list *list)
{
	size_t room = 0;

	for (size_t at = 0; at < list->names.len;) {
		const char *next = list->names.ptr + at;
		struct folder_entry entry = { next + 1, strlen(next + 1),
			DTTOIF((unsigned)next[0]) };

		if (list->count == room)
			list->entries = xreallocarray(
			    list->entries, room = 2 * room + 32, sizeof(entry));
		list->entries[list->count++] = entry;
		at += entry.len + 2;
	}
	if (list->count > 0)
		qsort(list->entries, list->count, sizeof(*list->entries),
		    compare_entries);
}

void
folder_list_decode(struct folder_list *list, struct str names)
{
	buf_set(&list->names, names);
	make_entries(list);
}

static void
add_name(int fd, struct folder_list *list, const struct dirent64 *entry)
{
	const char *name = entry->d_name;
	struct file_status status = { .mode = DTTOIF(entry->d_type) };

	if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
		return;
	if (entry->d_type == DT_UNKNOWN)
		folder_status(fd, name, &status);
	folder_list_encode(&list->names,
	    &(struct folder_entry){ name, strlen(name), status.mode });
}

bool
folder_list(int fd, struct folder_list *list)
{
	_Alignas(struct dirent64) char block[32 * KIB];
	ssize_t got;

	while ((got = getdents64(fd, block, sizeof(block))) > 0) {
		const struct dirent64 *entry;

		for (ssize_t at = 0; at < got; at += entry->d_reclen) {
			entry = (const void *)(block + at);
			add_name(fd, list, entry);
		}
	}
	/* A folder that was removed meanwhile is empty. */
	if (got < 0 && errno != ENOENT)
		return false;
	make_entries(list);
	return true;
}

const struct folder_entry *
folder_find(const struct folder_list *list, const char *name)
{
	struct folder_entry key = { .name = name };

	if (list->count == 0)
		return NULL;
	return bsearch(&key, list->entries, list->count, sizeof(*list->entries),
	    compare_entries);
}

void
folder_list_free(struct folder_list *list)
{
	free(list->entries);
	buf_free(&list->names);
	*list = (struct folder_list){ 0 };
}

size_t
folder_join(struct buf *path, const char *name)
{
	size_t len = path->len;

	if (len > 0)
		buf_add_byte(path, '/');
	buf_add_text(path, name);
	return len;
}

bool
folder_read_file(int at, const char *name, struct buf *out, size_t max)
{
	struct file_status status;
	int fd = folder_open_file(at, name, &status);
	size_t end = out->len + max;
	ssize_t got = -1;

	while (fd >= 0 && out->len <= end &&
	    (got = read(fd, buf_reserve(out, 32 * KIB), 32 * KIB)) > 0)
		buf_commit(out, (size_t)got);
	folder_release(fd);
	if (out->len > end) {
		buf_truncate(out, end);
		errno = EFBIG;
	}
	return got == 0;
}

bool
folder_read_beneath(int root, const char *path, struct buf *out, size_t max)
{
	struct folder folder;
	const char *name;
	bool ok = folder_open_parent(&folder, root, path, &name) &&
	    folder_read_file(folder.fd, name, out, max);

	folder_close(&folder);
	return ok;
}

bool
folder_read_link(int at, const char *name, struct buf *out)
{
	char target[FOLDER_PATH_MAX + 1];
	ssize_t got = readlinkat(at, name, target, sizeof(target));

	if (got > 0)
		buf_add(out, target, (size_t)got);
	return got > 0;
}

int
folder_ensure(int at, const char *name)
{
	int fd = openat(at, name, O_RDONLY | O_DIRECTORY | FOLDER_SAFELY);

	if (fd >= 0 || errno != ENOENT)
		return fd;
	if ((mkdirat(at, name, 0700) < 0 && errno != EEXIST) || fsync(at) < 0)
		return -1;
	return openat(at, name, O_RDONLY | O_DIRECTORY | FOLDER_SAFELY);
}

bool
folder_write_at(int fd, struct str bytes, uint64_t offset)
{
	while (bytes.len > 0) {
		ssize_t wrote = pwrite(fd, bytes.ptr, bytes.len, (off_t)offset);

		if (wrote < 0)
			return false;
		offset += (uint64_t)wrote;
		bytes = str_slice(bytes, (size_t)wrote, bytes.len);
	}
	return true;
}

bool
folder_replace(int at, const char *name, struct str bytes, bool durable)
{
	char *draft = xasprintf("%s.new", name);
	int fd = openat(
	    at, draft, O_WRONLY | O_CREAT | O_TRUNC | FOLDER_SAFELY, 0600);
	bool ok = fd >= 0 && io_write_all(fd, bytes) &&
	    (!durable || fdatasync(fd) == 0) &&
	    renameat(at, draft, at, name) == 0 && (!durable || fsync(at) == 0);
	int error = errno;

	if (!ok)
		unlinkat(at, draft, 0);
	folder_release(fd);
	free(draft);
	errno = error;
	return ok;
}

bool
folder_move(int from, const char *name, int to, const char *new_name)
{
	struct file_status status;

	if (renameat2(from, name, to, new_name, RENAME_NOREPLACE) == 0)
		return true;
	if (errno != EINVAL)
		return false;
	/* Network file systems lack the flag. */
	if (folder_status(to, new_name, &status)) {
		errno = EEXIST;
		return false;
	}
	return renameat(from, name, to, new_name) == 0;
}

static bool
remove_entry(int at, const char *name, unsigned depth)
{
	struct folder folder;
	struct folder_list list = { 0 };

	if (unlinkat(at, name, 0) == 0 || errno == ENOENT)
		return true;
	if (errno != EISDIR || depth > REMOVE_DEPTH_MAX ||
	    !folder_open(&folder, at, name))
		return false;
	folder_make_writable(&folder);
	folder_list(folder.fd, &list);
	for (size_t i = 0; i < list.count; i++)
		remove_entry(folder.fd, list.entries[i].name, depth + 1);
	folder_list_free(&list);
	folder_close(&folder);
	return unlinkat(at, name, AT_REMOVEDIR) == 0;
}

bool
folder_remove(int at, const char *name)
{
	return remove_entry(at, name, 0);
}

size_t
folder_database(struct str path)
{
	size_t i = 0;

	while (!str_ends(path, database_endings[i]))
		i++;
	return path.len - strlen(database_endings[i]);
}

/* The kernel grants no read lease on a file that has a writer. */
bool
folder_is_open(int at, const char *name)
{
	int len = (int)folder_database(str_from(name));
	bool found = false;

	for (size_t i = 0; !found && i < NITEMS(database_endings); i++) {
		char *member =
		    xasprintf("%.*s%s", len, name, database_endings[i]);
		struct file_status status;
		int fd = -1;

		if (folder_status(at, member, &status) && S_ISREG(status.mode))
			fd = openat(at, member, O_RDONLY | FOLDER_SAFELY);
		found = fd >= 0 && fcntl(fd, F_SETLEASE, F_RDLCK) < 0 &&
		    errno == EAGAIN;
		folder_release(fd);
		free(member);
	}
	return found;
}
