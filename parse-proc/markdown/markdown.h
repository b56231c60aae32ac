/* Find a reply's headings, lists, fences, `code` and **bold** as it streams. */
#ifndef PARSE_PROC_MARKDOWN_MARKDOWN_H
#define PARSE_PROC_MARKDOWN_MARKDOWN_H

#include "imsg/spans.h"
#include "lib/base/buf.h"

/* Zeroed, but for keep_marks, at the start of a reply. */
struct markdown {
	bool keep_marks;     /* find only fences and indentation */
	struct buf held;     /* text whose meaning depends on what follows */
	bool midline;        /* this line's kind has been decided */
	enum span_kind kind; /* of this line's text */
	bool fenced;
};

/* Append the spans of as much as is now certain; if last, of everything. */
void markdown_feed(
    struct markdown *, struct str text, bool last, struct buf *spans);

#endif
