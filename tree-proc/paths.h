/*
 * Paths within the project, in the order of a walk: a folder, all that is in
 * it, and then its next sibling.  The project itself is the empty path.  Pure.
 */
#ifndef TREE_PATHS_H
#define TREE_PATHS_H

#include "lib/base/buf.h"

int path_order(const char *, struct str);
/* Whether a path is the folder, or lies below it. */
bool path_under(const char *path, struct str folder);
/* All but its last part; and that part. */
struct str path_parent(struct str);
struct str path_name(struct str);

/*
 * For a list with the fields each and count, whose items are in order and begin
 * with their path: the index at which a path is or would be; and its item.
 */
size_t path_search(const void *, size_t count, size_t size, struct str);
void *path_find(const void *, size_t count, size_t size, struct str);
#define PATH_SEARCH(list, path) \
	path_search((list)->each, (list)->count, sizeof(*(list)->each), path)
#define PATH_FIND(list, path) \
	path_find((list)->each, (list)->count, sizeof(*(list)->each), path)

/* Make room for one more item in such a list, which also has the field room. */
void *path_grow(void *each, size_t count, size_t *room, size_t size);
#define PATH_APPEND(list, ...)                                        \
	do {                                                          \
		(list)->each = path_grow((list)->each, (list)->count, \
		    &(list)->room, sizeof(*(list)->each));            \
		(list)->each[(list)->count++] = (__VA_ARGS__);        \
	} while (0)

/* A set.  Zero it before use. */
struct paths {
	char **each;
	size_t count, room;
};

/* False if it was there already. */
bool paths_add(struct paths *, struct str);
/* False if it was not there. */
bool paths_remove(struct paths *, struct str);
/* Add each of a list in which each ends in NUL.  "." is the project. */
void paths_add_list(struct paths *, struct str);
bool paths_has(const struct paths *, struct str);
/* Whether it has the path, or a folder above it. */
bool paths_cover(const struct paths *, struct str);
/* Whether it has the folder, or anything below it. */
bool paths_under(const struct paths *, struct str folder);
void paths_free(struct paths *);

#endif
