/* Copy or remove a file, or a folder with all that it holds. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "lib/base/io.h"
#include "tree-proc/folder.h"

#define WHOLE_DEPTH_MAX (4 * FOLDER_DEPTH_MAX)
#define CHUNK (64 * KIB)
#define ENTRY_COST (4 * KIB)

struct copy {
	uint64_t *budget;
	unsigned depth;
};

static bool copy_entry(struct copy, int, const char *, int, const char *);

static bool
spend(uint64_t *budget, uint64_t bytes)
{
	if (bytes > *budget) {
		errno = E2BIG;
		return false;
	}
	*budget -= bytes;
	return true;
}

static bool
copy_file(
    uint64_t *budget, int from, const char *name, int to, const char *new_name)
{
	struct file_status status;
	struct buf chunk = { 0 };
	char *bytes = buf_reserve(&chunk, CHUNK);
	int in = folder_open_file(from, name, &status), out = -1;
	bool ok = in >= 0 && spend(budget, status.size) &&
	    (out = openat(to, new_name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
		 0600)) >= 0;

	for (uint64_t left = ok ? status.size : 0; ok && left > 0;) {
		ssize_t got = read(in, bytes, left < CHUNK ? left : CHUNK);

		ok = got >= 0 &&
		    io_write_all(out, (struct str){ bytes, (size_t)got });
		left = got > 0 ? left - (uint64_t)got : 0;
	}
	ok = ok && fchmod(out, status.mode & ACCESSPERMS) == 0 &&
	    fdatasync(out) == 0;
	folder_release(in);
	folder_release(out);
	buf_free(&chunk);
	return ok;
}

static bool
copy_folder(
    struct copy copy, int from, const char *name, int to, const char *new_name)
{
	struct folder source, target = { .fd = -1 };
	struct folder_list list = { 0 };
	bool ok = folder_open(&source, from, name) &&
	    folder_list(source.fd, &list) && mkdirat(to, new_name, 0700) == 0 &&
	    folder_open(&target, to, new_name);

	for (size_t i = 0; ok && i < list.count; i++)
		ok = copy_entry(copy, source.fd, list.entries[i].name,
		    target.fd, list.entries[i].name);
	ok = ok &&
	    fchmod(target.fd, (source.mode & ACCESSPERMS) | S_IRWXU) == 0 &&
	    fsync(target.fd) == 0;
	folder_list_free(&list);
	folder_close(&source);
	folder_close(&target);
	return ok;
}

static bool
copy_entry(
    struct copy copy, int from, const char *name, int to, const char *new_name)
{
	struct file_status status;
	struct buf target = { 0 };
	bool ok;

	if (++copy.depth > WHOLE_DEPTH_MAX) {
		errno = ENAMETOOLONG;
		return false;
	}
	if (!folder_status(from, name, &status))
		return errno == ENOENT && copy.depth > 1;
	if (!spend(copy.budget, ENTRY_COST))
		return false;
	if (S_ISDIR(status.mode))
		return copy_folder(copy, from, name, to, new_name);
	if (S_ISREG(status.mode))
		return copy_file(copy.budget, from, name, to, new_name);
	if (!S_ISLNK(status.mode)) {
		errno = ENXIO;
		return copy.depth > 1;
	}
	ok = folder_read_link(from, name, &target) &&
	    symlinkat(buf_text(&target), to, new_name) == 0;
	buf_free(&target);
	return ok;
}

bool
folder_copy(
    int from, const char *name, int to, const char *new_name, uint64_t *budget)
{
	return copy_entry(
	    (struct copy){ .budget = budget }, from, name, to, new_name);
}

static bool
remove_entry(int at, const char *name, unsigned depth)
{
	struct folder folder;
	struct folder_list list = { 0 };

	if (unlinkat(at, name, 0) == 0 || errno == ENOENT)
		return true;
	if (errno != EISDIR || depth > WHOLE_DEPTH_MAX ||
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
