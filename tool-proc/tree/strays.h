/*
 * When a command renames a folder, its .git and its ignored folders go along.
 * No snapshot holds those, so a restore moves them instead.
 */
#ifndef TREE_STRAYS_H
#define TREE_STRAYS_H

#include "tool-proc/tree/listing.h"

struct stray;

/* Zero it before use. */
struct strays {
	struct stray *each;
	size_t count;
};

bool strays_find(struct strays *, struct store *, const struct hash *from,
    const struct hash *to);
/* Whether node is a folder that one of the two snapshots does not cover. */
bool strays_include(const struct strays *, const struct node *);
/* Move each, once the folder that is to hold it is there. */
void strays_return(const struct strays *, int project);
void strays_free(struct strays *);

#endif
