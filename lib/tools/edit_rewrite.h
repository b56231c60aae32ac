/*
 * The model changes "before" into "after", but the file's actual bytes may
 * differ from "before" in line endings and look-alikes (lib/text/fold.h).  A
 * rewrite makes the same change to those bytes, and keeps the rest of them.
 */
#ifndef LIB_TOOLS_EDIT_REWRITE_H
#define LIB_TOOLS_EDIT_REWRITE_H

#include "lib/base/buf.h"

/* Text cut at each LF, so there is always one more line than there are LFs. */
struct rewrite_lines {
	struct str *line;
	size_t count;
};

struct rewrite {
	struct rewrite_lines before, after;
	size_t *origin; /* for each line of after, the nearest one of before */
};

/* The strings are borrowed. */
void rewrite_init(struct rewrite *, struct str before, struct str after);
/*
 * Append what actual becomes.  It has as many lines as before, and its last
 * line has this ending.  Returns the ending for the new last line.
 */
struct str rewrite_apply(
    const struct rewrite *, struct buf *, struct str actual, struct str ending);
void rewrite_free(struct rewrite *);

#endif
