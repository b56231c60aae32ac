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

/* The project's most recent snapshot, by any session.  Only ever a hint. */
bool collect_latest(const struct store *, struct hash *);
void collect_set_latest(const struct store *, const struct hash *);

#endif
