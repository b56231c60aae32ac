/* Complete a path that the user is typing.  Hidden names are never offered. */
#include <sys/stat.h>

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "lib/path/normal.h"
#include "tree-proc/folder.h"
#include "tree-proc/names.h"

#define PATHS_MAX (224 * KIB)

/* As in shells, a name that starts with a dot is offered only after one. */
static bool
continues(const struct folder_entry *entry, const char *start)
{
	return strncmp(entry->name, start, strlen(start)) == 0 &&
	    (entry->name[0] != '.' || start[0] == '.') &&
	    strcmp(entry->name, ".git") != 0;
}

static void
add_matches(struct buf *paths, const struct folder_list *list,
    const struct tree *tree, struct str folder, const char *start)
{
	struct buf path = { 0 };

	for (size_t i = 0; i < list->count; i++) {
		const struct folder_entry *entry = &list->entries[i];
		bool is_folder = S_ISDIR(entry->type);

		if (!continues(entry, start))
			continue;
		buf_set(&path, folder);
		buf_add_text(&path, entry->name);
		if (tree_hides(tree, buf_str(&path), is_folder))
			continue;
		/* A cut list must share no more than the whole does. */
		if (paths->len > PATHS_MAX) {
			buf_printf(
			    paths, "%.*s%s%c", STR_ARG(folder), start, '\0');
			break;
		}
		buf_printf(
		    paths, "%s%s%c", path.ptr, is_folder ? "/" : "", '\0');
	}
	buf_free(&path);
}

static bool
is_listed(struct str paths, struct str path)
{
	struct str item;

	while (str_split(&paths, '\0', &item))
		if (str_equal(item, path))
			return true;
	return false;
}

/*
 * What waits may not be in the project yet.  Its list is replaced in one step.
 */
static void
add_waiting(struct buf *paths, const struct tree *tree, struct str start)
{
	char *file = xasprintf(
	    "%s/sessions/%s/waiting", tree->setup.store, tree->setup.session);
	struct buf list = { 0 };
	struct str rest = { 0 }, path;

	if (folder_read_file(AT_FDCWD, file, &list, MIB))
		rest = buf_str(&list);
	while (paths->len <= PATHS_MAX && str_split(&rest, '\n', &path)) {
		size_t slash =
		    str_find(str_slice(path, start.len, path.len), STR("/"));

		if (!str_equal(str_slice(path, 0, start.len), start) ||
		    !path_is_normal(path) || tree_hides(tree, path, false))
			continue;
		if (slash != STR_NONE)
			path.len = start.len + slash + 1;
		if (!is_listed(buf_str(paths), path))
			buf_printf(paths, "%.*s%c", STR_ARG(path), '\0');
	}
	buf_free(&list);
	free(file);
}

void
names_complete(struct buf *paths, const struct tree *tree, struct str start)
{
	struct folder_list list = { 0 };
	struct buf probe = { 0 };
	struct folder folder;
	const char *name;

	/* Only the folder must be normal: the name may be empty, or a dot. */
	buf_printf(&probe, "%.*sx", STR_ARG(start));
	if (path_is_normal(buf_str(&probe)) &&
	    folder_open_parent(&folder, tree->project, probe.ptr, &name)) {
		buf_truncate(&probe, probe.len - 1);
		if (folder_list(folder.fd, &list))
			add_matches(paths, &list, tree,
			    str_slice(
				buf_str(&probe), 0, (size_t)(name - probe.ptr)),
			    name);
		folder_close(&folder);
	}
	add_waiting(paths, tree, start);
	folder_list_free(&list);
	buf_free(&probe);
}
