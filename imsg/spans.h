/*
 * What agentd-markdown says of a reply: how to show the text, never the text.
 *
 * Each span is one byte of kind and four of length.  The spans cover the text
 * that has been sent, in order, from where the last answer stopped.
 */
#ifndef IMSG_SPANS_H
#define IMSG_SPANS_H

/* An answer may leave this much of the last line for later, unless it ends. */
#define SPANS_HELD_MAX 200

enum span_kind {
	SPAN_PLAIN,
	SPAN_BOLD,
	SPAN_CODE,
	SPAN_FENCE,   /* a line that opens or closes a block of code */
	SPAN_BLOCK,   /* a line within one */
	SPAN_MARK,    /* "`" or "**", which is not shown */
	SPAN_HEADING, /* blanks, "#"s and a blank that begin a line; likewise */
	SPAN_BULLET,  /* blanks, and "- " or "* ", that begin a line */
	SPAN_HANG     /* covers no text: length indents this line if it wraps */
};

#endif
