/* Changes as a patch that git apply accepts. */
#ifndef TREE_PATCH_H
#define TREE_PATCH_H

#include "tree-proc/helpers.h"
#include "tree-proc/listing.h"

struct patch_change;

/* Zero it, and set the first group. */
struct patch {
	struct store *store;
	bool brief; /* for a person: only name the binary files */
	void (*emit)(void *context, struct str); /* at most PATCH_PIECE bytes */
	/* Called for each change that a patch cannot express. */
	void (*omit)(void *context, struct str path, const char *what);
	/* agentd-diff, or NULL if it must not see this file. */
	struct shared_helper *(*helper_for)(void *context, struct str path);
	void *context;

	struct patch_change *changes;
	size_t count;
	size_t room;
	struct buf out;
};

#define PATCH_PIECE (64 * KIB)

/* Add steps, oldest first.  A path goes from its first state to its last. */
bool patch_add(
    struct patch *, const struct hash *before, const struct hash *after);
bool patch_write(struct patch *);
void patch_free(struct patch *);

#endif
