/* What can be told of a PCRE pattern by looking at it.  No I/O. */
#ifndef TOOL_RUNNER_NEEDLES_H
#define TOOL_RUNNER_NEEDLES_H

#include "lib/base/buf.h"

#define NEEDLES_MAX 6

struct needles {
	/* Every match holds one of these texts.  None: nothing is known. */
	struct buf texts[NEEDLES_MAX];
	size_t count;
	/* Or else: this many characters in a row that this class matches. */
	size_t row_length;
	struct str row_class; /* part of the pattern, such as [0-9a-f] */
	bool caseless;
	/* What matches in a line alone also matches it among other lines. */
	bool context_free;
};

/* The pattern must be one that compiles.  When in doubt, this finds nothing. */
void needles_find(struct needles *, struct str pattern);
void needles_free(struct needles *);

#endif
