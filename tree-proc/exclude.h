/*
 * Which folders git ignores.  A session's first checkpoint learns the rules
 * from the project, and all its later ones keep to them: so nothing that a
 * command does to a .gitignore can hide a change.
 */
#ifndef TREE_EXCLUDE_H
#define TREE_EXCLUDE_H

#include <pthread.h>

#include "lib/path/ignore.h"
#include "tree-proc/folder.h"
#include "tree-proc/helpers.h"

#define EXCLUDE_MAX (64 * MIB)

struct exclude_rule;

struct exclude {
	bool learning;
	struct shared_helper *git;
	pthread_mutex_t mutex;
	struct buf bytes; /* the rules, as they are stored */
	struct exclude_rule *rules;
	size_t count;
};

/* The rules in force in one folder.  Its parent's must outlive it. */
struct exclude_scope {
	struct ignore *ignore;
	struct exclude_scope *repository; /* the nearest one, or NULL */
	/* A repository's own. */
	int fd;
	size_t prefix; /* the length of its path, with the slash */
	bool index_read;
	bool index_known;   /* if not, every folder counts as tracked */
	struct buf tracked; /* a NUL, and then as for GIT_INDEX */
};

/* With NULL, start learning.  False if the bytes are malformed. */
bool exclude_init(
    struct exclude *, const struct str *stored, struct shared_helper *git);
void exclude_free(struct exclude *);

void exclude_enter(struct exclude *, struct exclude_scope *,
    const struct exclude_scope *outer, struct str path, int fd,
    const struct folder_list *);
bool exclude_folder(struct exclude *, struct exclude_scope *, struct str path);
void exclude_leave(struct exclude_scope *);

#endif
