/*
 * Going through a folder's files, for grep and glob_files: in each folder
 * its files by name, then its folders by name.  No link is followed, and .git
 * and what git ignores are left out.
 */
#ifndef TOOL_RUNNER_WALK_H
#define TOOL_RUNNER_WALK_H

#include <stdatomic.h>

#include "lib/path/ignore.h"
#include "tool-proc/runner/capture.h"

#define WALK_DEPTH_MAX 200

struct walk_entry {
	const char *name;
	unsigned char type; /* DT_DIR, DT_REG or another */
};

/* It does not change once a batch from it is out, so threads may share it. */
struct walk_folder {
	atomic_size_t holds;
	int fd;
	/* From the project or from "/", with a slash at its end; or empty. */
	struct buf path;
	struct ignore *ignore;
	struct buf names;
	struct walk_entry *entries; /* files first */
	size_t count, files;
};

/* Some files of one folder, not yet filtered by folder->ignore. */
struct walk_batch {
	struct walk_folder *folder;
	size_t first, end;
};

struct walk {
	struct {
		struct walk_folder *folder;
		size_t next;
	} stack[WALK_DEPTH_MAX];
	size_t depth;
	size_t base; /* the length of the starting folder's path */
	size_t ignored, unreadable; /* folders passed over */
};

/* path is a folder or one file, and is taken even if git ignores it. */
bool walk_open(struct walk *, int project, struct str path, struct reply *);
/* One thread at a time.  Each batch's folder must be released. */
bool walk_next(struct walk *, struct walk_batch *);
void walk_release(struct walk_folder *);
void walk_close(struct walk *);

#endif
