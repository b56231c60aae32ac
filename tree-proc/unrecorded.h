/*
 * When a command renames a folder, its .git and its ignored folders go along.
 * No snapshot holds those, so a restore moves them instead.
 */
#ifndef TREE_UNRECORDED_H
#define TREE_UNRECORDED_H

#include "tree-proc/listing.h"

struct unrecorded_path;

/* Zero it before use. */
struct unrecorded {
	struct unrecorded_path *each;
	size_t count;
};

bool unrecorded_find(struct unrecorded *, struct store *,
    const struct hash *from, const struct hash *to);
/* Whether node is a folder that one of the two snapshots does not cover. */
bool unrecorded_include(const struct unrecorded *, const struct node *);
/* Move each, once the folder that is to hold it is there. */
void unrecorded_return(const struct unrecorded *, int project);
void unrecorded_free(struct unrecorded *);

#endif
