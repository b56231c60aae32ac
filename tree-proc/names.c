/* Complete a path that the user is typing.  Hidden names are never offered. */
#include <sys/stat.h>

#include <string.h>

#include "lib/path/normal.h"
#include "tree-proc/folder.h"
#include "tree-proc/names.h"

#define PATHS_MAX (240 * KIB)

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
		/* So that a cut list seems to share no more than the whole
		 * does. */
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
	folder_list_free(&list);
	buf_free(&probe);
}
