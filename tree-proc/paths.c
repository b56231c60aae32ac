/* Order, search and collect paths. */
#include <stdlib.h>
#include <string.h>

#include "tree-proc/paths.h"

/* The end sorts first, and then the slash. */
static int
rank(char byte)
{
	return byte == '\0' ? 0 : byte == '/' ? 1 : (unsigned char)byte + 1;
}

int
path_order(const char *a, struct str b)
{
	size_t i = 0;

	while (i < b.len && a[i] == b.ptr[i] && a[i] != '\0')
		i++;
	return rank(a[i]) - (i < b.len ? rank(b.ptr[i]) : 0);
}

bool
path_under(const char *path, struct str folder)
{
	return folder.len == 0 ||
	    (strncmp(path, folder.ptr, folder.len) == 0 &&
		(path[folder.len] == '\0' || path[folder.len] == '/'));
}

struct str
path_name(struct str path)
{
	size_t start = path.len;

	while (start > 0 && path.ptr[start - 1] != '/')
		start--;
	return str_slice(path, start, path.len);
}

struct str
path_parent(struct str path)
{
	size_t len = path.len - path_name(path).len;

	return str_slice(path, 0, len > 0 ? len - 1 : 0);
}

static const char *
path_at(const void *each, size_t index, size_t size)
{
	return *(char *const *)((const char *)each + index * size);
}

size_t
path_search(const void *each, size_t count, size_t size, struct str path)
{
	size_t low = 0, high = count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (path_order(path_at(each, middle, size), path) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

void *
path_find(const void *each, size_t count, size_t size, struct str path)
{
	size_t at = path_search(each, count, size, path);

	if (at == count || path_order(path_at(each, at, size), path) != 0)
		return NULL;
	return (char *)each + at * size;
}

void *
path_grow(void *each, size_t count, size_t *room, size_t size)
{
	if (count < *room)
		return each;
	*room = 2 * count + 16;
	return xreallocarray(each, *room, size);
}

bool
paths_add(struct paths *paths, struct str path)
{
	size_t at = PATH_SEARCH(paths, path);

	if (at < paths->count && path_order(paths->each[at], path) == 0)
		return false;
	PATH_APPEND(paths, NULL);
	memmove(&paths->each[at + 1], &paths->each[at],
	    (paths->count - 1 - at) * sizeof(*paths->each));
	paths->each[at] = str_dup(path);
	return true;
}

bool
paths_remove(struct paths *paths, struct str path)
{
	char **found = PATH_FIND(paths, path);

	if (found == NULL)
		return false;
	free(*found);
	memmove(found, found + 1,
	    (size_t)(paths->each + --paths->count - found) * sizeof(*found));
	return true;
}

void
paths_add_list(struct paths *paths, struct str list)
{
	struct str path;

	while (str_split(&list, '\0', &path))
		paths_add(paths, str_is(path, ".") ? STR("") : path);
}

bool
paths_has(const struct paths *paths, struct str path)
{
	return PATH_FIND(paths, path) != NULL;
}

bool
paths_cover(const struct paths *paths, struct str path)
{
	for (; paths->count > 0; path = path_parent(path)) {
		if (paths_has(paths, path))
			return true;
		if (path.len == 0)
			break;
	}
	return false;
}

bool
paths_under(const struct paths *paths, struct str folder)
{
	size_t at = PATH_SEARCH(paths, folder);

	return at < paths->count && path_under(paths->each[at], folder);
}

void
paths_free(struct paths *paths)
{
	for (size_t i = 0; i < paths->count; i++)
		free(paths->each[i]);
	free(paths->each);
	*paths = (struct paths){ 0 };
}
