/* Unified diffs of lines.  Pure: agentd-diff's part is in helpers.h. */
#ifndef TREE_DIFF_H
#define TREE_DIFF_H

#include "lib/base/buf.h"

struct diff {
	struct str old, new;
	/* Without the lines that both begin with, and that both end with. */
	struct str old_middle, new_middle;
	size_t head_lines;
	struct buf ranges; /* within the middles; see imsg/tree_helpers.h */
};

struct diff_counts {
	size_t added;
	size_t removed;
};

/* Begin with one range, in which the whole middle is replaced. */
void diff_init(struct diff *, struct str old, struct str new);
/* Take these ranges, if they are in bounds and all outside them is equal. */
bool diff_narrow(struct diff *, struct str ranges);
/* Append the hunks, with three lines of context. */
struct diff_counts diff_hunks(struct buf *, const struct diff *);
void diff_free(struct diff *);

/* Append prefix and path as git spells them, in quotes if they need it. */
void diff_name(struct buf *, const char *prefix, struct str path);
/* Append the "---" and "+++" lines.  An empty path stands for no file. */
void diff_header(struct buf *, struct str old_path, struct str new_path);

#endif
