/* Opening paths without following any link. */
#ifndef TOOL_RUNNER_BENEATH_H
#define TOOL_RUNNER_BENEATH_H

#include <sys/stat.h>

#include "tool-proc/runner/capture.h"

/*
 * Each returns a descriptor, or else -1 with errno set and the reply failed.
 * Opening never blocks.  A path is absolute, or relative to the project; the
 * empty path is the project.  If a link is in the way, errno is ELOOP and the
 * reply's link is the path through it, for agentd-policy to decide afresh.
 */
int beneath_open(int project, struct str path, int flags, struct reply *);
/* The same without openat2(2), one name at a time. */
int beneath_walk(int project, struct str path, int flags, struct reply *);
/* A folder, made along with its parents if it is missing. */
int beneath_make_folder(int project, struct str path, struct reply *);
/* A regular file, for reading. */
int beneath_open_file(
    int project, struct str path, struct stat *, struct reply *);

/* Fail the reply with what errno means in the sandbox. */
void beneath_explain(struct reply *, struct str path);

#endif
