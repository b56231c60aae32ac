/*
 * Files in a tree that may be changing.  Every call takes an open folder and
 * one name, and follows no link.  Failure is false or -1, with errno set.
 */
#ifndef TREE_FOLDER_H
#define TREE_FOLDER_H

#include <sys/stat.h>

#include <fcntl.h>

#include "lib/base/buf.h"

#define FOLDER_DEPTH_MAX 128
#define FOLDER_PATH_MAX 4095
#define FOLDER_MODE_BITS 07777
#define FOLDER_SECOND 1000000000ULL
#define FOLDER_SAFELY (O_NOFOLLOW | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)

/* Times are in nanoseconds.  born is 0 where the file system lacks it. */
struct file_status {
	unsigned mode;
	uint64_t size;
	uint64_t allocated; /* bytes on disk */
	uint64_t inode;
	uint64_t born;
	uint64_t changed;
	uint64_t modified;
};

struct folder {
	int fd;
	/* Its owner was given rights, which folder_close() takes away again. */
	bool widened;
	unsigned mode;
};

struct folder_entry {
	const char *name;
	size_t len;
	unsigned type; /* S_IFREG and so on */
};

/* Zero it before use.  The entries are sorted as by strcmp(). */
struct folder_list {
	struct folder_entry *entries;
	size_t count;
	struct buf names;
};

/* The time that a file written now would get, or a little less. */
uint64_t folder_clock(void);
/* Wait until any write is sure to give a file another ctime than this. */
void folder_await_tick(uint64_t changed);
bool folder_set_time(int fd, uint64_t modified);
/* The empty name means the descriptor itself. */
bool folder_status(int at, const char *name, struct file_status *);

/*
 * A command can take away the user's own right to a file, to hide it or to
 * spoil an undo.  These take the right back for as long as they need it.
 */
bool folder_open(struct folder *, int at, const char *name);
void folder_make_writable(struct folder *);
void folder_close(struct folder *);
/* Open a regular file to read.  ELOOP: a link; EISDIR; ENXIO: anything else. */
int folder_open_file(int at, const char *name, struct file_status *);

/* Open the folder that holds a normal, relative path, and find its name. */
bool folder_open_parent(
    struct folder *, int root, const char *path, const char **name);

bool folder_list(int fd, struct folder_list *);
/* A list in one piece, as its names field has it; and back again. */
void folder_list_encode(struct buf *, const struct folder_entry *);
void folder_list_decode(struct folder_list *, struct str);
const struct folder_entry *folder_find(
    const struct folder_list *, const char *name);
void folder_list_free(struct folder_list *);
/*
 * Append "/name", or the name alone to an empty path.  Returns the old length.
 */
size_t folder_join(struct buf *path, const char *name);

/* These append.  Past max bytes, errno is EFBIG and the first max are kept. */
bool folder_read_file(int at, const char *name, struct buf *, size_t max);
bool folder_read_beneath(int root, const char *path, struct buf *, size_t max);
bool folder_read_link(int at, const char *name, struct buf *);

/* For our own files: open a private folder, made if need be. */
int folder_ensure(int at, const char *name);
/* Replace one of our own files, in one step, and on disk if durable. */
bool folder_replace(int at, const char *name, struct str, bool durable);
bool folder_write_at(int fd, struct str, uint64_t offset);
/* Rename without replacing anything. */
bool folder_move(int from, const char *name, int to, const char *new_name);
/* Close, if it is open, and keep errno. */
void folder_release(int fd);

/* Remove a file, or a folder with all that it holds. */
bool folder_remove(int at, const char *name);

/*
 * The length of a path without -wal, -shm or -journal.  A database and those
 * files make sense only together.
 */
size_t folder_database(struct str path);
/* Whether any process has this file, or one of that group, open for writing. */
bool folder_is_open(int at, const char *name);

#endif
