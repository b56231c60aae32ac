/* Free the space of objects that no session needs. */
#ifndef TREE_COLLECT_H
#define TREE_COLLECT_H

#include "tree-proc/store.h"

/*
 * Both take the store's lock themselves, and fail as in store.h.  The first
 * drops each session whose log is no longer in the folder of logs.
 */
bool collect_sessions(struct store *, const char *logs);
bool collect_garbage(struct store *, uint64_t *freed);

/*
 * Give up the turns of the session that ended longest ago, but not its waiting
 * work, and never those of version 1.  Returns its id, to be freed; or NULL.
 */
char *collect_evict(struct store *);

#endif
