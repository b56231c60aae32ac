/* Complete a path that the user is typing. */
#ifndef TREE_NAMES_H
#define TREE_NAMES_H

#include "tree-proc/tree.h"

/*
 * Append the project's paths that begin so, each with a NUL, and a folder's
 * with a slash before that.  Without read rules there are none.
 */
void names_complete(struct buf *paths, const struct tree *, struct str start);

#endif
