/* Searching one file at a time. */
#ifndef TOOL_RUNNER_GREP_H
#define TOOL_RUNNER_GREP_H

#include "tool-proc/runner/matcher.h"

/* A search stops counting once it has found more than this. */
#define GREP_COUNT_MAX 100000
/* It comes before each group of lines, when there is context. */
#define GREP_SEPARATOR "--\n"

struct grep_options {
	size_t context; /* lines on each side of a match */
	size_t limit;   /* the most entries to keep */
	bool files_only;
};

/* One thread's state. */
struct grep {
	struct grep_options options;
	struct matching *matching;
	struct buf window;
};

/*
 * What has been found in some files.  An entry is a NUL and then a file's name,
 * or a matching line with its context.  Once there are more than a result could
 * show, matches are only counted.
 */
struct grep_found {
	struct buf entries;
	size_t count; /* of entries, kept or not */
	size_t files;
};

enum grep_result {
	GREP_SEARCHED,
	GREP_BINARY,
	GREP_UNREADABLE,
	GREP_TOO_SLOW
};

/* Count a file, and keep its path as an entry. */
void grep_add_name(struct grep_found *, struct str path);
/* Search an open file.  A match is shown as "path:line: text". */
enum grep_result grep_descriptor(
    struct grep *, int fd, struct str path, struct grep_found *);
/* Likewise the file of that name. */
enum grep_result grep_file(struct grep *, int folder, const char *name,
    struct str path, struct grep_found *);

#endif
