/*
 * Folders that commands have written, and may have left in any state: closed to
 * their owner, full of links, or very deep.  No link is ever followed.  Nothing
 * else may be changing them meanwhile.
 */
#ifndef LIB_PATH_SUBTREE_H
#define LIB_PATH_SUBTREE_H

#include "lib/base/buf.h"

#define SUBTREE_DEPTH_MAX 200

/* Open a folder, first giving its owner every right to it.  -1 with errno. */
int subtree_open(int parent, const char *name);
/* The disk in use.  UINT64_MAX if it is deeper than SUBTREE_DEPTH_MAX. */
uint64_t subtree_size(int folder);
/* Delete all that it holds.  False with errno set. */
bool subtree_empty(int folder);
/* Delete a file or a whole folder, if it is there.  Likewise. */
bool subtree_remove(int parent, const char *name);
/*
 * See that a normal, relative path is a folder, or else a regular file, with
 * only folders above it.  Whatever is in the way is deleted.  Likewise.
 */
bool subtree_make(int folder, const char *path, bool is_folder);

#endif
