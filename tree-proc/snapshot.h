/* Put the project, as it is now, into the store. */
#ifndef TREE_SNAPSHOT_H
#define TREE_SNAPSHOT_H

#include "tree-proc/exclude.h"
#include "tree-proc/listing.h"

#define SNAPSHOT_LISTED_MAX 100

/* Zero it, and set the first group. */
struct snapshot {
	struct store *store; /* locked for writing */
	struct exclude *exclude;
	const struct hash
	    *earlier; /* or NULL; spares reading what is unchanged */
	bool lenient; /* what does not fit is listed as unsaved */
	/* Optional, and called from any thread: may this new file be kept? */
	bool (*admits)(
	    const void *context, struct str path, const struct node *);
	const void *context;

	struct hash root;
	uint64_t files;
	uint64_t uncovered;
	struct buf
	    listed; /* the first of those: objects with path and reason */
	struct buf failed_path;
};

/*
 * False with errno set.  After ECANCELED, root is sound but incomplete, and
 * good only as a later snapshot's earlier.
 */
bool snapshot_take(struct snapshot *, int project);
void snapshot_free(struct snapshot *);

#endif
