/* Searching one file at a time. */
#ifndef TOOL_RUNNER_GREP_H
#define TOOL_RUNNER_GREP_H

#include "tool-proc/runner/matcher.h"

/* A search stops once it has found this much. */
#define GREP_OUTPUT_MAX (4 * MIB)

/* One thread's tools. */
struct grep {
	struct matching *matching;
	struct buf window;
};

enum grep_result {
	GREP_SEARCHED,
	GREP_BINARY,
	GREP_UNREADABLE,
	GREP_TOO_SLOW
};

/* Append "path:line: text" for each match in the file of that name. */
enum grep_result grep_file(struct grep *, int folder, const char *name,
    struct str path, struct buf *out);

#endif
