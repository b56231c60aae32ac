/* List a side, and tell whether a file on it has changed. */
#include <sys/vfs.h>

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tree-proc/gate/side.h"

#define BY_CONTENT_MAX (64 * MIB)

void
side_init(struct side *side, int root, bool is_agent)
{
	struct statfs system;

	*side = (struct side){ root, is_agent,
		fstatfs(root, &system) == 0 && system.f_type == TMPFS_MAGIC };
}

static uint64_t
hash_content(uint64_t hash, int at, const char *name)
{
	int fd = openat(at, name, O_RDONLY | FOLDER_SAFELY);
	char chunk[16 * KIB];
	ssize_t got;

	for (size_t done = 0; done < BY_CONTENT_MAX &&
	     (got = read(fd, chunk, sizeof(chunk))) > 0;
	     done += (size_t)got)
		hash = str_hash(hash, (struct str){ chunk, (size_t)got });
	folder_release(fd);
	return hash;
}

static struct entry
describe(const struct side *side, int at, const char *name,
    const struct file_status *status)
{
	uint64_t facts[] = { status->mode, status->size, status->inode,
		status->changed, status->modified };
	struct entry entry = { .mode = status->mode, .stamp = status->mode };

	/*
	 * Reading such a file changes its mode for a moment, and so its ctime.
	 */
	if ((status->mode & S_IRUSR) == 0)
		facts[3] = 0;
	/* A command cannot shut the user out of the user's own tree. */
	if (side->is_agent)
		entry.mode |=
		    S_ISDIR(status->mode) ? S_IRUSR | S_IXUSR : S_IRUSR;
	if (S_ISDIR(status->mode))
		return entry;
	entry.size = status->size;
	entry.modified = status->modified;
	entry.kib = status->allocated / KIB < UINT32_MAX ?
	    (uint32_t)(status->allocated / KIB) :
	    UINT32_MAX;
	entry.stamp = str_hash(0, (struct str){ (char *)facts, sizeof(facts) });
	if (S_ISREG(status->mode) && side->by_content)
		entry.stamp = hash_content(entry.stamp, at, name);
	if (!S_ISREG(status->mode) && !S_ISLNK(status->mode))
		entry.stamp = STAMP_STALE;
	return entry;
}

static bool
open_folder(
    const struct side *side, struct folder *folder, int at, const char *name)
{
	if (side->is_agent)
		return folder_open(folder, at, name);
	*folder = (struct folder){
		.fd = openat(at, name, O_RDONLY | O_DIRECTORY | FOLDER_SAFELY),
	};
	return folder->fd >= 0;
}

static void walk_folder(struct scan *, struct buf *, int, const char *, int);

static void
walk_entry(
    struct scan *scan, struct buf *path, int at, const char *name, int depth)
{
	struct inventory *inventory = &scan->inventory;
	size_t count = inventory->count, text = inventory->text.len;
	struct file_status status;
	struct entry entry;
	bool hidden;

	if (scan->skips != NULL && scan->skips(scan->context, buf_str(path)))
		return;
	if (!folder_status(at, name, &status)) {
		if (errno != ENOENT)
			paths_add(&inventory->unknown, buf_str(path));
		return;
	}
	hidden = scan->hides != NULL &&
	    scan->hides(scan->context, buf_str(path), S_ISDIR(status.mode));
	entry = describe(scan->side, at, name, &status);
	if (hidden || entry.stamp == STAMP_STALE) {
		paths_add(&inventory->omitted, buf_str(path));
		if (!S_ISDIR(status.mode))
			return;
	}
	PATH_APPEND(inventory, entry);
	buf_add(&inventory->text, path->ptr, path->len + 1);
	if (S_ISDIR(status.mode))
		walk_folder(scan, path, at, name, depth + 1);
	/* A later rule may permit something in a hidden folder. */
	if (hidden && inventory->count == count + 1) {
		inventory->count = count;
		buf_truncate(&inventory->text, text);
	}
}

/* On the way down to the scope, there is only one name to look at. */
static bool
list_folder(const struct scan *scan, const struct buf *path, int fd,
    struct folder_list *list)
{
	struct str rest = str_from(scan->scope), name;
	struct buf names = { 0 };
	char *copy;

	if (path->len >= rest.len)
		return folder_list(fd, list);
	rest = str_slice(rest, path->len + (path->len > 0), rest.len);
	str_split(&rest, '/', &name);
	copy = str_dup(name);
	folder_list_encode(&names, &(struct folder_entry){ copy, name.len, 0 });
	folder_list_decode(list, buf_str(&names));
	buf_free(&names);
	free(copy);
	return true;
}

static void
walk_folder(
    struct scan *scan, struct buf *path, int at, const char *name, int depth)
{
	struct inventory *inventory = &scan->inventory;
	struct folder folder = { .fd = -1 };
	struct folder_list list = { 0 };

	/* What cannot be listed is not taken to be empty. */
	if (depth == FOLDER_DEPTH_MAX ||
	    path->len + NAME_MAX >= FOLDER_PATH_MAX ||
	    (scan->unentered != NULL &&
		paths_has(scan->unentered, buf_str(path))) ||
	    !open_folder(scan->side, &folder, at, name) ||
	    !list_folder(scan, path, folder.fd, &list)) {
		if (depth == 0)
			scan->error = errno;
		paths_add(&inventory->unknown, buf_str(path));
	}
	for (size_t i = 0; i < list.count && scan->error == 0; i++) {
		const char *next = list.entries[i].name;
		size_t len;

		if (*scan->stop)
			scan->error = ECANCELED;
		if (strcmp(next, ".git") == 0)
			paths_add(&inventory->gits, buf_str(path));
		/* A folder that is changing can list a name twice. */
		if (strcmp(next, ".git") == 0 ||
		    strcmp(next, SIDE_DRAFT) == 0 ||
		    (i > 0 && strcmp(next, list.entries[i - 1].name) == 0))
			continue;
		len = folder_join(path, next);
		walk_entry(scan, path, folder.fd, next, depth);
		buf_truncate(path, len);
	}
	folder_list_free(&list);
	folder_close(&folder);
}

void *
side_scan(void *context)
{
	struct scan *scan = context;
	struct inventory *inventory = &scan->inventory;
	struct buf path = { 0 };
	const char *text;

	walk_folder(scan, &path, scan->side->root, ".", 0);
	buf_free(&path);
	text = inventory->text.ptr;
	for (size_t i = 0; i < inventory->count; i++) {
		inventory->each[i].path = text;
		text += strlen(text) + 1;
	}
	return NULL;
}

void
inventory_drop(struct inventory *inventory, const struct paths *paths)
{
	size_t kept = 0;

	if (paths->count == 0)
		return;
	for (size_t i = 0; i < inventory->count; i++)
		if (!paths_cover(paths, str_from(inventory->each[i].path)))
			inventory->each[kept++] = inventory->each[i];
	inventory->count = kept;
}

void
inventory_free(struct inventory *inventory)
{
	free(inventory->each);
	buf_free(&inventory->text);
	paths_free(&inventory->gits);
	paths_free(&inventory->omitted);
	paths_free(&inventory->unknown);
	*inventory = (struct inventory){ 0 };
}

bool
side_seek(struct position *position, const char *path)
{
	struct str rest = path_parent(str_from(path)), part;
	bool ok;

	position->name = path_name(str_from(path)).ptr;
	if (position->is_open && str_equal(rest, buf_str(&position->path)))
		return true;
	side_leave(position);
	buf_set(&position->path, rest);
	ok = open_folder(
	    position->side, &position->folder, position->side->root, ".");
	while (ok && str_split(&rest, '/', &part)) {
		struct folder outer = position->folder;
		char *name = str_dup(part);

		ok = open_folder(
		    position->side, &position->folder, outer.fd, name);
		folder_close(&outer);
		free(name);
	}
	if (!ok && (errno == ENOTDIR || errno == ELOOP))
		errno = ENOENT;
	return position->is_open = ok;
}

bool
side_look(struct position *position, const char *path, struct entry *entry)
{
	struct file_status status;

	*entry = (struct entry){ 0 };
	if (!side_seek(position, path) ||
	    !folder_status(position->folder.fd, position->name, &status))
		return errno == ENOENT;
	*entry = describe(
	    position->side, position->folder.fd, position->name, &status);
	entry->path = path;
	return true;
}

int
side_open(struct position *position, const char *path, struct entry *entry)
{
	struct file_status status;
	int fd;

	if (!side_seek(position, path) ||
	    (fd = folder_open_file(
		 position->folder.fd, position->name, &status)) < 0)
		return -1;
	folder_await_tick(status.changed);
	*entry = describe(
	    position->side, position->folder.fd, position->name, &status);
	entry->path = path;
	return fd;
}

void
side_leave(struct position *position)
{
	int error = errno;

	if (position->is_open)
		folder_close(&position->folder);
	position->is_open = false;
	buf_free(&position->path);
	errno = error;
}
