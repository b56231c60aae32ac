/* Find the repository that the project is a subfolder of.  Nothing is read. */
#include <stdlib.h>

#include "tree-proc/tree.h"

static const char *const names[] = { ".gitignore", "AGENTS.md", "CLAUDE.md" };

/* The path of what is there, to be freed; or NULL.  type may be 0, for any. */
static char *
find(struct str folder, const char *name, unsigned type)
{
	char *path = xasprintf("%.*s/%s", STR_ARG(folder), name);
	struct file_status status;

	if (folder_status(AT_FDCWD, path, &status) &&
	    (type == 0 || (status.mode & S_IFMT) == type))
		return path;
	free(path);
	return NULL;
}

size_t
above_find(struct tree *tree, struct confine_path paths[3 * ABOVE_MAX])
{
	struct str folders[ABOVE_MAX + 1] = { str_from(tree->setup.project) };
	size_t depth = 0, count = 0;
	char *git;

	while ((git = find(folders[depth], ".git", 0)) == NULL) {
		if (depth == ABOVE_MAX || path_parent(folders[depth]).len == 0)
			return 0;
		folders[depth + 1] = path_parent(folders[depth]);
		depth++;
	}
	free(git);
	for (; depth > 0; depth--) {
		tree->above[tree->above_count++] = str_dup(folders[depth]);
		for (size_t i = 0; i < NITEMS(names); i++) {
			char *path = find(folders[depth], names[i], S_IFREG);

			if (path != NULL)
				paths[count++] =
				    (struct confine_path){ .path = path };
		}
	}
	return count;
}
