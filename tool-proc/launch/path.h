/* Looking at the host's paths, and making some, before the sandbox starts. */
#ifndef TOOL_LAUNCH_PATH_H
#define TOOL_LAUNCH_PATH_H

#include <sys/stat.h>

#include "lib/path/normal.h"

/* realpath(3) of path, taken from folder if it is relative; or NULL. */
char *path_real(const char *folder, const char *path);
/* stat(2), but failing with ELOOP if any part of the path is a link. */
bool path_stat_direct(const char *path, struct stat *);
/*
 * Whether path has held no link, and named the same file, ever since a time of
 * CLOCK_REALTIME_COARSE.  Only its parts beneath folder are looked at.
 */
bool path_is_steady(
    const char *path, const char *folder, struct timespec since);
/*
 * Open a folder that is not a link, first giving its owner every right to it.
 */
int path_open_folder(int parent, const char *name);
/*
 * See that a normal, relative path is a folder, or else a regular file, with
 * only folders above it.  Whatever is in the way goes.  False with errno set.
 */
bool path_make(int folder, const char *path, bool is_folder);
/* Append a regular file of at most max bytes. */
bool path_read(const char *folder, const char *name, size_t max, struct buf *);

#endif
