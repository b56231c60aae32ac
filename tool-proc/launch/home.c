/*
 * The sandbox's home folder.  Each session locks the first free one of its
 * project's, so no other sandbox can change it while the engine mounts into it.
 */
#include <sys/file.h>
#include <sys/stat.h>

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/text/utf8.h"
#include "tool-proc/launch/home.h"
#include "tool-proc/launch/path.h"

#define SPARE_HOME "/home/sandbox"

/* The user's own path, unless passwd(5) or --tmpfs could not spell it. */
const char *
home_path(const struct setup *setup)
{
	struct str home = str_from(setup->home);

	if (!str_starts(home, "/") || !utf8_valid(home) ||
	    !path_is_normal(str_slice(home, 1, home.len)) ||
	    strpbrk(setup->home, ":,\r\n") != NULL ||
	    path_within(setup->home, setup->project) ||
	    path_within(setup->home, "/dev"))
		return SPARE_HOME;
	return setup->home;
}

/* The descriptor holds the lock, and stays open.  -1 with errno. */
static int
lock_first_free(const char *homes, char **path)
{
	for (unsigned number = 1; number <= HOME_KEPT_MAX; number++) {
		int folder;

		free(*path);
		*path = xasprintf("%s/%u", homes, number);
		if ((mkdir(*path, 0700) == -1 && errno != EEXIST) ||
		    (folder = path_open_folder(AT_FDCWD, *path)) == -1)
			return -1;
		if (flock(folder, LOCK_EX | LOCK_NB) == 0)
			return folder;
		close(folder);
	}
	errno = EBUSY;
	return -1;
}

void
home_mount(struct layout *layout)
{
	const char *homes = layout->setup->private_home;
	char *path = NULL;

	mounts_add(&layout->mounts, MOUNT_PRIVATE, NULL, layout->home);
	if (layout->conf->home_kind != HOME_PROJECT || homes[0] == '\0')
		return;
	if (lock_first_free(homes, &path) != -1)
		mounts_add(&layout->mounts, MOUNT_WRITABLE, path, layout->home)
		    ->origin = ORIGIN_STATE;
	else
		child_notice(layout->hub, NOTICE_WARNING,
		    "the sandbox's home will not be kept: %s: %m", path);
	free(path);
}
