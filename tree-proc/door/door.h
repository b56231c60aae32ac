/*
 * agentd-door: runs the system's git for agentd-tree, confined anew each time.
 */
#ifndef TREE_DOOR_DOOR_H
#define TREE_DOOR_DOOR_H

#include "imsg/imsg.h"
#include "sandbox/confine.h"

struct door {
	char *program; /* git; NULL until door_open */
	char *loader;  /* the dynamic linker, which the kernel runs with it */
};

struct door_result {
	int status; /* as a shell reports it */
	struct buf output, error;
};

/* run.c */
void door_run(const struct door *, const struct imsg *, struct door_result *);
/* The paths that every git needs.  Returns their number. */
#define DOOR_SYSTEM_PATHS 16
size_t door_system_paths(struct confine_path *);

/* locate.c */
struct location {
	char *folder;          /* the worktree's git folder, or NULL */
	char *common;          /* the one that has its objects and refs */
	const char *objection; /* why they must not be used, or NULL */
};

void door_locate(const struct door *, const struct imsg *, struct location *);

#endif
