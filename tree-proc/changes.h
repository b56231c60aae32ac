/* What differs between two snapshots. */
#ifndef TREE_CHANGES_H
#define TREE_CHANGES_H

#include "tree-proc/listing.h"

/*
 * One of the nodes may be NULL.  A folder comes before what it holds, and is
 * passed only if it came, went or changed its mode.  The project's path is ".".
 */
typedef void changes_visitor(void *context, struct str path,
    const struct node *old, const struct node *new);

bool changes_walk(struct store *, const struct hash *before,
    const struct hash *after, changes_visitor *, void *context);

/* Whether a change is listed: a folder with files in it is not, as they are. */
bool changes_is_notable(const struct node *old, const struct node *new);

#endif
