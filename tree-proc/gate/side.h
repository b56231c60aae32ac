/*
 * Looking at one side of the gate: the user's tree or the workspace.  Either
 * may be changing meanwhile.  No link is followed, and nothing is written.
 */
#ifndef TREE_GATE_SIDE_H
#define TREE_GATE_SIDE_H

#include <stdatomic.h>

#include "tree-proc/folder.h"
#include "tree-proc/paths.h"

/* The name under which a file is written, before it is renamed into place. */
#define SIDE_DRAFT ".agentd-restore"
/* It is no file's stamp, so whatever is there counts as changed. */
#define STAMP_STALE 1

struct side {
	int root;
	bool is_agent;   /* rights that a command took away are taken back */
	bool by_content; /* tmpfs, where a write through mmap sets no time */
};

/* A file, link or folder.  All is zero if there is none. */
struct entry {
	const char *path;
	/* It differs after any change; for a folder, only after one of mode. */
	uint64_t stamp;
	uint64_t size;
	uint64_t modified;
	uint32_t mode;
	uint32_t kib; /* on disk */
};

/* A side's entries in path_order().  Zero it before use. */
struct inventory {
	struct entry *each;
	size_t count, room;
	struct buf text;
	struct paths gits; /* the folders that have a .git; it is not listed */
	struct paths omitted; /* hidden names, sockets and devices */
	/* Folders that are listed, but were not entered. */
	struct paths unknown;
};

struct scan {
	const struct side *side;
	/* Only this path, the folders above it, and all that is in it. */
	const char *scope;
	/* These are asked about each entry; either may be NULL. */
	bool (*hides)(const void *context, struct str path, bool is_folder);
	bool (*skips)(const void *context, struct str path);
	const void *context;
	const struct paths *unentered; /* or NULL */
	const atomic_bool *stop;

	struct inventory inventory;
	int error; /* ECANCELED, or why the inventory cannot be relied on */
};

void side_init(struct side *, int root, bool is_agent);
/* It takes a struct scan, and can be a thread's function. */
void *side_scan(void *);
/* Drop the entries that are in these folders, or are these files. */
void inventory_drop(struct inventory *, const struct paths *);
void inventory_free(struct inventory *);

/* The folder that holds a path, kept open for the next.  Set only side. */
struct position {
	const struct side *side;
	bool is_open;
	struct buf path;
	struct folder folder;
	const char *name; /* the last part of the path that was sought */
};

/* ENOENT if something on the way is missing, or is not a folder. */
bool side_seek(struct position *, const char *path);
/* What is at a path now.  A socket or device has a mode, and STAMP_STALE. */
bool side_look(struct position *, const char *path, struct entry *);
/*
 * Open a file to read.  Whatever is written to it after this returns, it will
 * no longer have the stamp that is in the entry.
 */
int side_open(struct position *, const char *path, struct entry *);
void side_leave(struct position *);

#endif
