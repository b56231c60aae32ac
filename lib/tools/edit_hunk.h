/* Applying a patch's hunks to one file, from its start to its end. */
#ifndef LIB_TOOLS_EDIT_HUNK_H
#define LIB_TOOLS_EDIT_HUNK_H

#include "lib/tools/edit.h"

/* How loosely lines are compared, in the order in which these are tried. */
enum hunk_match {
	MATCH_EXACT,
	MATCH_TRIM_END,
	MATCH_TRIM,
	MATCH_FOLDED,
	MATCH_COUNT
};

/* A place at the start of a line.  It only moves forward. */
struct hunk_place {
	size_t line; /* from 0 */
	size_t offset;
};

/* The file's lines as one kind of match compares them, made when needed. */
struct hunk_view {
	struct buf text; /* an LF, and then each line with an LF */
	struct hunk_place place;
};

struct hunk_file {
	struct edit *edit;
	/* Without a byte order mark, and its last line ended. */
	struct buf text;
	bool was_unended;       /* then the new last line is left unended too */
	struct hunk_place done; /* what is before this is in edit->content */
	struct str ending; /* of the last line done, or else of the first */
	size_t anchor;     /* the line after the hunk's "@@ text", or 0 */
	struct hunk_view views[MATCH_COUNT];
	size_t searched; /* bytes */
};

void hunk_begin(struct hunk_file *, struct edit *, struct str old);
/* Go to the line that "@@ text" names.  These two fail by setting error. */
void hunk_seek(struct hunk_file *, struct str text);
/* lines start with " ", "-" or "+", and each ends in LF. */
void hunk_apply(struct hunk_file *, struct str lines, bool at_end);
/* Copy the rest, and free the file. */
void hunk_end(struct hunk_file *);

#endif
