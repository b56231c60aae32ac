/* Changes as a patch that git apply accepts. */
#ifndef TREE_PATCH_H
#define TREE_PATCH_H

#include "tree-proc/tree.h"

/* Zero it, and set the first group. */
struct patch {
	struct tree *tree;
	bool brief; /* for a person: only name the binary files */
	void (*emit)(void *context, struct str); /* at most PATCH_PIECE bytes */
	/* Called for each change that a patch cannot express. */
	void (*omit)(void *context, struct str path, const char *what);
	void *context;

	uint64_t ignored; /* changes in ignored folders, which it leaves out */
	struct buf out;
};

#define PATCH_PIECE (64 * KIB)

bool patch_write(struct patch *, const struct changes *);

#endif
