/*
 * The only code that writes the user's files, for the gate and for undo.  It
 * takes a tree from one snapshot to another.  A path is touched only if
 * the two differ there and it still is as the first has it, so whatever is
 * replaced is in the store.  Doing it twice is harmless.
 */
#ifndef TREE_RESTORE_H
#define TREE_RESTORE_H

#include "tree-proc/gate/side.h"
#include "tree-proc/listing.h"

enum restore_outcome {
	RESTORE_DONE,
	RESTORE_CONFLICT,  /* it has changed since, and is left alone */
	RESTORE_OPEN,      /* a process has it open for writing; likewise */
	RESTORE_UNCOVERED, /* no checkpoint holds it */
	RESTORE_FAILED,
	RESTORE_OUTCOMES
};

struct restore {
	struct store *store;
	bool resuming;   /* an earlier try may have stopped halfway */
	bool overwrites; /* for the workspace: replace whatever is there */
	/* Where to find what is not in the store, or NULL.  Its hash is
	 * checked. */
	struct position *source;
	/* A file's time is this, plus its node's place in order. */
	uint64_t present;
	/* detail may be empty.  A path may be reported more than once. */
	void (*report)(void *context, enum restore_outcome, struct str path,
	    const char *detail);
	void *context;
};

/* False, with errno set, if anything failed; the rest is still restored. */
bool restore_snapshot(const struct restore *, int project,
    const struct hash *from, const struct hash *to);

#endif
