/* Paths in the project, and where its links lead.  No link is ever opened. */
#ifndef TREE_LINKS_H
#define TREE_LINKS_H

#include "tree-proc/folder.h"

/* Relative and not empty, with no NUL and no part that is empty, "." or "..".
 */
bool links_is_normal(struct str path);
/*
 * Set out to the normal form of a path that is absolute or relative to the
 * project, by its spelling alone.  False unless that lies beneath the project.
 */
bool links_normalise(struct buf *out, const char *project, struct str path);
/*
 * If a part of a normal path is a link, set out to the path with the first such
 * part replaced by its target.  That may be absolute, and need not be normal.
 */
bool links_through(struct buf *out, int project, const char *path);

#endif
