/*
 * The user's git objects.  agentd-tree names the folders, but it reads hostile
 * bytes, so nothing is mounted on its word that is not a folder of objects.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "lib/path/private.h"
#include "tool-proc/launch/objects.h"
#include "tool-proc/launch/path.h"

/* The GIT of a path GIT/objects or GIT/lfs/objects, or NULL. */
static char *
git_folder(const char *path)
{
	static const char *const endings[] = { "/objects", "/lfs/objects" };
	struct str whole = str_from(path);

	for (size_t i = 0; i < NITEMS(endings); i++) {
		struct str folder =
		    str_slice(whole, 0, whole.len - strlen(endings[i]));
		char *head = xasprintf("%.*s/HEAD", STR_ARG(folder));
		struct stat status;
		bool found = str_ends(whole, endings[i]) &&
		    stat(head, &status) == 0 && S_ISREG(status.st_mode);

		free(head);
		if (found)
			return str_dup(folder);
	}
	return NULL;
}

void
objects_mount(struct layout *layout, const char *path)
{
	char *git = git_folder(path), *target;
	const char *why = NULL;
	struct stat status;

	if (path[0] != '/' || !path_is_normal(str_from(path + 1)))
		why = "is not a plain, absolute path";
	else if (!path_stat_direct(path, &status))
		why = errno == ELOOP ? "is reached through a link" :
				       "cannot be reached";
	else if (!S_ISDIR(status.st_mode) || git == NULL)
		why = "is not a repository's folder of objects";
	else if (private_overlaps(path, layout->setup->home,
		     layout->setup->environment, layout->setup->state))
		why = "lies with credentials or with agentd's own files";
	if (why != NULL) {
		child_notice(layout->hub, NOTICE_WARNING,
		    "git's history will be missing in the sandbox: %s %s", path,
		    why);
	} else {
		target = xasprintf(OBJECTS_PREFIX "%s", path);
		mounts_add(&layout->mounts, MOUNT_READ_ONLY, path, target);
		layout_protect(layout, git);
		free(target);
	}
	free(git);
}
