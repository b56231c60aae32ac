/* The file tools. */
#ifndef TOOL_RUNNER_FILES_H
#define TOOL_RUNNER_FILES_H

#include "tool-proc/runner/capture.h"

struct request {
	int project; /* its descriptor, fixed at start */
	struct str project_path;
	uint64_t tool; /* its row in the tool table */
	/* The argument: relative to the project, or absolute outside it. */
	struct str path; /* empty for the project itself */
	struct str arguments;
	struct str read_filter;
	struct str targets; /* as in the run message */
};

typedef void file_tool(struct reply *, const struct request *);

file_tool files_read, files_write, files_grep, files_glob;

/* Could files_read() take long enough to need cancelling? */
bool files_read_is_slow(const struct request *);

#endif
