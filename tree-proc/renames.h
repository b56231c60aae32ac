/*
 * When a command renames a folder, its .git and its ignored folders go along.
 * No snapshot holds those, so a restore moves them instead.
 */
#ifndef TREE_RENAMES_H
#define TREE_RENAMES_H

#include "tree-proc/listing.h"

struct renamed_folder;

/* Zero it before use. */
struct renames {
	struct renamed_folder *each;
	size_t count;
};

/* Find those that have one path in "from" and another in "to". */
bool renames_find(struct renames *, struct store *, const struct hash *from,
    const struct hash *to);
/* Whether node is one of those folders, or what it became. */
bool renames_cover(const struct renames *, const struct node *);
/* Move each to its path in "to", if the folder that is to hold it exists. */
void renames_apply(const struct renames *, int project);
void renames_free(struct renames *);

#endif
