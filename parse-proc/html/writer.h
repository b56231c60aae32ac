/*
 * Laying out text.  Breaks, spaces and opening marks wait until some text
 * follows, so empty elements leave nothing behind.
 */
#ifndef PARSE_HTML_WRITER_H
#define PARSE_HTML_WRITER_H

#include "lib/base/buf.h"

struct writer {
	struct buf *out;
	struct buf indent;  /* starts each line */
	struct buf bullet;  /* if set, starts the next line instead */
	struct buf opening; /* goes right before the next text */
	unsigned breaks;    /* 1 ends the line, and 2 the paragraph */
	bool space;
	bool started; /* some text has been written */
	bool joined;  /* breaks are ignored until the next text */
};

void writer_break(struct writer *, unsigned breaks);
/* Words, with each run of white space as one space. */
void writer_words(struct writer *, struct str);
/* Lines, exactly as they are but for the indent. */
void writer_verbatim(struct writer *, struct str);

/* Put marks around whatever is written in between, if anything is. */
size_t writer_open(struct writer *, const char *mark);
void writer_close(struct writer *, size_t opened, const char *mark);

/* Indent what is written in between; first starts the first line. */
size_t writer_indent(struct writer *, const char *first, const char *others);
void writer_outdent(struct writer *, size_t indented);

void writer_free(struct writer *);

#endif
