/* Finding the lines that match a PCRE pattern.  No I/O. */
#ifndef TOOL_RUNNER_MATCHER_H
#define TOOL_RUNNER_MATCHER_H

#include "lib/base/buf.h"

/* A compiled pattern, which threads may share. */
struct matcher;
/* One thread's use of it. */
struct matching;

/* NULL, with a message appended to error, if the pattern is wrong. */
struct matcher *matcher_compile(struct str pattern, struct buf *error);
void matcher_free(struct matcher *);

struct matching *matching_new(const struct matcher *);
void matching_free(struct matching *);

enum matching_result {
	MATCHING_LINE,
	MATCHING_END,
	MATCHING_TOO_SLOW /* the pattern took too many steps on one line */
};

/* text is whole lines, and lasts until the next start. */
void matching_start(struct matching *, struct str text);
/* *line has no LF or CRLF, and *column is where in it the match starts. */
enum matching_result matching_next(
    struct matching *, struct str *line, size_t *column);

#endif
