/* Unified diffs of lines.  Pure, and bounded in time whatever the input. */
#ifndef LIB_TEXT_DIFF_H
#define LIB_TEXT_DIFF_H

#include "lib/base/buf.h"

struct diff_counts {
	size_t added;
	size_t removed;
};

/*
 * Append the hunks that turn old into new, with three lines of context.  They
 * are always exact.  They are also as short as can be, unless the texts differ
 * in very many places.
 */
struct diff_counts diff_hunks(struct buf *, struct str old, struct str new);

/* Append prefix and path as git spells them, in quotes if they need it. */
void diff_name(struct buf *, const char *prefix, struct str path);
/* Append the "---" and "+++" lines. */
void diff_header(struct buf *, struct str path, bool has_old, bool has_new);

#endif
