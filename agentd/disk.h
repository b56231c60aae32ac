/*
 * Listing, measuring and emptying folders of the state.  A sandbox may have
 * written them, so no link is followed, and any depth or mode will do.
 */
#ifndef AGENTD_DISK_H
#define AGENTD_DISK_H

#include "lib/base/buf.h"

/* Append the names in a folder, each with a NUL.  A missing one has none. */
void disk_names(int at, const char *path, struct buf *);
/* The bytes on disk of all that a folder holds. */
uint64_t disk_measure(int at, const char *name);
/* The number that a file holds, or 0. */
uint64_t disk_read_number(int at, const char *path);
/* Remove all that an open folder holds.  False with errno set. */
bool disk_empty(int folder);
/* Append a size for people to read: "1.5 GiB". */
void disk_format(struct buf *, uint64_t bytes);

#endif
