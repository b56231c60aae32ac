/* Going through a folder's files in a fixed order. */
#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/io.h"
#include "tool-proc/runner/beneath.h"
#include "tool-proc/runner/walk.h"

#define BATCH_FILES 32
#define NAMES_MAX (64 * MIB) /* of one folder */
#define FOLDER_FLAGS (O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)

/* Takes over fd. */
static struct walk_folder *
folder_new(int fd, struct str path, struct ignore *outer)
{
	struct walk_folder *folder = xcalloc(1, sizeof(*folder));

	atomic_init(&folder->holds, 1);
	folder->fd = fd;
	buf_add_str(&folder->path, path);
	if (path.len > 0)
		buf_add_byte(&folder->path, '/');
	folder->ignore = ignore_hold(outer);
	return folder;
}

void
walk_release(struct walk_folder *folder)
{
	if (atomic_fetch_sub(&folder->holds, 1) > 1)
		return;
	close(folder->fd);
	ignore_release(folder->ignore);
	buf_free(&folder->path);
	buf_free(&folder->names);
	free(folder->entries);
	free(folder);
}

static void
folder_read_ignore_file(struct walk_folder *folder, const char *name)
{
	struct str path = buf_str(&folder->path);
	struct ignore *outer = folder->ignore;
	struct reply unused = { 0 };
	struct buf text = { 0 };
	struct stat status;
	int fd =
	    beneath_open_file(folder->fd, str_from(name), &status, &unused);

	if (fd != -1) {
		/* Of a file that is too long, the start counts. */
		(void)io_read_all(fd, &text, IGNORE_FILE_MAX);
		close(fd);
		folder->ignore = ignore_push(outer,
		    str_slice(path, 0, path.len - (path.len > 0)),
		    buf_str(&text));
		ignore_release(outer);
	}
	reply_clear(&unused);
	buf_free(&text);
}

/* A nested repository is not ruled by the ignore files around it. */
static void
folder_read_ignores(struct walk_folder *folder, bool has_git, bool has_ignore)
{
	if (has_git) {
		ignore_release(folder->ignore);
		folder->ignore = NULL;
		folder_read_ignore_file(folder, ".git/info/exclude");
	}
	if (has_ignore)
		folder_read_ignore_file(folder, ".gitignore");
}

/* names holds each entry's type, its name and a NUL. */
static void
folder_add(struct walk_folder *folder, const char *name, unsigned char type)
{
	struct stat status;

	if (type == DT_UNKNOWN &&
	    fstatat(folder->fd, name, &status, AT_SYMLINK_NOFOLLOW) == 0)
		type = IFTODT(status.st_mode);
	buf_add_byte(&folder->names, type);
	buf_add(&folder->names, name, strlen(name) + 1);
	folder->count++;
	folder->files += type != DT_DIR;
}

static int
folder_compare(const void *left, const void *right)
{
	const struct walk_entry *a = left, *b = right;
	int kinds = (a->type == DT_DIR) - (b->type == DT_DIR);

	return kinds != 0 ? kinds : strcmp(a->name, b->name);
}

static void
folder_sort(struct walk_folder *folder)
{
	const char *at = folder->names.ptr;

	folder->entries = xcalloc(folder->count + 1, sizeof(*folder->entries));
	for (size_t i = 0; i < folder->count; i++) {
		folder->entries[i] =
		    (struct walk_entry){ at + 1, (unsigned char)*at };
		at += strlen(at + 1) + 2;
	}
	qsort(folder->entries, folder->count, sizeof(*folder->entries),
	    folder_compare);
}

/* False if some of it could not be listed. */
static bool
folder_list(struct walk_folder *folder)
{
	_Alignas(struct dirent64) char block[32 * KIB];
	bool has_git = false, has_ignore = false;
	const struct dirent64 *entry;
	ssize_t n;

	while ((n = getdents64(folder->fd, block, sizeof(block))) > 0 &&
	    folder->names.len < NAMES_MAX) {
		for (ssize_t at = 0; at < n; at += entry->d_reclen) {
			entry = (const void *)(block + at);
			has_ignore |= strcmp(entry->d_name, ".gitignore") == 0;
			if (strcmp(entry->d_name, ".git") == 0)
				has_git = true;
			else if (strcmp(entry->d_name, ".") != 0 &&
			    strcmp(entry->d_name, "..") != 0)
				folder_add(
				    folder, entry->d_name, entry->d_type);
		}
	}
	folder_sort(folder);
	folder_read_ignores(folder, has_git, has_ignore);
	return n == 0;
}

static void
walk_push(struct walk *walk, struct walk_folder *folder)
{
	walk->stack[walk->depth].folder = folder;
	walk->stack[walk->depth++].next = 0;
}

static void
walk_enter(
    struct walk *walk, const struct walk_folder *parent, const char *name)
{
	struct walk_folder *folder;
	struct buf path = { 0 };
	int fd;

	buf_add_str(&path, buf_str(&parent->path));
	buf_add_text(&path, name);
	if (ignore_entry(parent->ignore, buf_str(&path), true)) {
		walk->ignored++;
	} else if (walk->depth == WALK_DEPTH_MAX ||
	    (fd = openat(parent->fd, name, FOLDER_FLAGS)) == -1) {
		walk->unreadable++;
	} else {
		folder = folder_new(fd, buf_str(&path), parent->ignore);
		walk->unreadable += !folder_list(folder);
		walk_push(walk, folder);
	}
	buf_free(&path);
}

bool
walk_next(struct walk *walk, struct walk_batch *batch)
{
	while (walk->depth > 0) {
		struct walk_folder *folder =
		    walk->stack[walk->depth - 1].folder;
		size_t *next = &walk->stack[walk->depth - 1].next;

		if (*next < folder->files) {
			*batch = (struct walk_batch){ folder, *next,
				*next + BATCH_FILES };
			if (batch->end > folder->files)
				batch->end = folder->files;
			*next = batch->end;
			atomic_fetch_add(&folder->holds, 1);
			return true;
		}
		if (*next < folder->count)
			walk_enter(
			    walk, folder, folder->entries[(*next)++].name);
		else
			walk_release(walk->stack[--walk->depth].folder);
	}
	return false;
}

/* The folder that holds path, under the ignore files from the top down. */
static struct walk_folder *
walk_parent(int top, struct str path, struct reply *reply)
{
	struct walk_folder *folder = NULL, *outer;
	int fd;

	for (size_t end = 0; end < path.len; end++) {
		if (end > 0 && path.ptr[end] != '/')
			continue;
		outer = folder;
		folder = NULL;
		fd = beneath_open(
		    top, str_slice(path, 0, end), O_PATH | O_DIRECTORY, reply);
		if (fd != -1)
			folder = folder_new(fd, str_slice(path, 0, end),
			    outer != NULL ? outer->ignore : NULL);
		if (outer != NULL)
			walk_release(outer);
		if (folder == NULL)
			break;
		folder_read_ignores(
		    folder, faccessat(fd, ".git", F_OK, 0) == 0, true);
	}
	return folder;
}

bool
walk_open(struct walk *walk, int project, struct str path, struct reply *reply)
{
	int fd = beneath_open(project, path, O_RDONLY, reply), root;
	struct walk_folder *parent, *start;
	struct stat status;
	char *name;

	*walk = (struct walk){ 0 };
	if (fd == -1)
		return false;
	if (!str_starts(path, "/")) {
		parent = walk_parent(project, path, reply);
	} else {
		path = str_slice(path, 1, path.len);
		root = open("/", O_PATH | O_CLOEXEC);
		parent = walk_parent(root, path, reply);
		close(root);
	}
	if (fstat(fd, &status) == -1)
		beneath_explain(reply, path);
	if (reply->outcome == OUTCOME_DONE && S_ISDIR(status.st_mode)) {
		start = folder_new(
		    fd, path, parent != NULL ? parent->ignore : NULL);
		walk->unreadable += !folder_list(start);
		walk_push(walk, start);
	} else {
		close(fd);
	}
	if (reply->outcome == OUTCOME_DONE && walk->depth == 0 &&
	    parent != NULL) {
		name = str_dup(str_slice(path, parent->path.len, path.len));
		folder_add(parent, name, IFTODT(status.st_mode));
		free(name);
		folder_sort(parent);
		ignore_release(parent->ignore);
		parent->ignore = NULL;
		walk_push(walk, parent);
	} else if (parent != NULL) {
		walk_release(parent);
	}
	if (walk->depth > 0)
		walk->base = walk->stack[0].folder->path.len;
	return walk->depth > 0;
}

void
walk_close(struct walk *walk)
{
	while (walk->depth > 0)
		walk_release(walk->stack[--walk->depth].folder);
}
