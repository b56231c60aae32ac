/* Paths in the project, and where its links lead.  No link is ever opened. */
#ifndef TREE_LINKS_H
#define TREE_LINKS_H

#include "lib/path/normal.h"
#include "tree-proc/folder.h"

/*
 * If a part of a normal path is a link, set out to the path with the first such
 * part replaced by its target.  That may be absolute, and need not be normal.
 */
bool links_through(struct buf *out, int project, const char *path);

#endif
