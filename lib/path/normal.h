/* Paths by their spelling alone.  Nothing here looks at a file system. */
#ifndef LIB_PATH_NORMAL_H
#define LIB_PATH_NORMAL_H

#include "lib/base/buf.h"

/*
 * Set *normal to path with no empty, "." or ".." part.  Within the project it
 * is relative, or "."; elsewhere it is absolute, and the result is false.
 */
bool path_normalise(struct buf *normal, struct str project, struct str path);
/* Relative and not empty, with no NUL and no empty, "." or ".." part. */
bool path_is_normal(struct str path);
/* Whether a normal path is the folder, or lies below it. */
bool path_is_within(struct str path, struct str folder);
/* The same for absolute paths as C strings.  The folder may be the root. */
bool path_within(const char *path, const char *folder);

#endif
