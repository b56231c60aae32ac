/* The file tools. */
#ifndef TOOL_RUNNER_FILES_H
#define TOOL_RUNNER_FILES_H

#include <sys/stat.h>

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
	/* The path is hidden from the workspace, and this is its content. */
	bool has_given;
	struct str given;
};

/* Open the path's file for reading, as beneath_open_file() does. */
int request_open(const struct request *, struct stat *, struct reply *);

typedef void file_tool(struct reply *, const struct request *);

file_tool files_read_lines, files_change, files_grep, files_glob;

/* Could files_read_lines() take long enough to need cancelling? */
bool files_read_is_slow(const struct request *);

#endif
