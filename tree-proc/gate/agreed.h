/*
 * What the two sides last agreed on: for each path, the stamp that it had on
 * each when they were the same.  No content is kept.  Pure.
 */
#ifndef TREE_GATE_AGREED_H
#define TREE_GATE_AGREED_H

#include "tree-proc/paths.h"

struct agreement {
	char *path;
	uint64_t user, agent; /* both 0: there is nothing at the path */
};

/* In path_order().  Zero it before use. */
struct agreed {
	struct agreement *each;
	size_t count, room;
	bool is_dirty; /* since it was last saved */
};

/* Append to a list of updates, in order. */
void agreed_add(
    struct agreed *, const char *path, uint64_t user, uint64_t agent);
/* Take over the updates, which are left empty. */
void agreed_update(struct agreed *, struct agreed *updates);
void agreed_free(struct agreed *);

void agreed_encode(struct buf *, const struct agreed *);
/* False, and empty, if the bytes are damaged or of another version. */
bool agreed_decode(struct agreed *, struct str);

#endif
