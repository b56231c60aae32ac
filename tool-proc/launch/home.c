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

#include "lib/path/normal.h"
#include "lib/path/subtree.h"
#include "lib/text/utf8.h"
#include "tool-proc/launch/home.h"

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

static bool
make_folders(char *path)
{
	char *slash = strrchr(path, '/');
	bool made;

	if (mkdir(path, 0700) == 0 || errno == EEXIST)
		return true;
	if (errno != ENOENT || slash == NULL || slash == path)
		return false;
	*slash = '\0';
	made = make_folders(path);
	*slash = '/';
	return made && (mkdir(path, 0700) == 0 || errno == EEXIST);
}

/* The descriptor holds the lock, and stays open.  -1 with errno. */
static int
lock_first_free(const char *homes, char **path)
{
	for (unsigned number = 1; number <= HOME_KEPT_MAX; number++) {
		int folder;

		free(*path);
		*path = xasprintf("%s/%u", homes, number);
		if (!make_folders(*path) ||
		    (folder = subtree_open(AT_FDCWD, *path)) == -1)
			return -1;
		if (flock(folder, LOCK_EX | LOCK_NB) == 0)
			return folder;
		close(folder);
	}
	errno = EBUSY;
	return -1;
}

static bool
enforce_limit(const struct layout *layout, int folder)
{
	uint64_t limit = layout_limit(layout, LIMIT_HOME);
	struct buf spelled = { 0 };

	if (limit == 0 || subtree_size(folder) <= limit)
		return true;
	conf_limit_format(&spelled, LIMIT_HOME, limit);
	child_notice(layout->hub, NOTICE_INFO,
	    "the sandbox's home has passed \"limit home %s\", so it starts empty",
	    buf_text(&spelled));
	buf_free(&spelled);
	return subtree_empty(folder);
}

void
home_mount(struct layout *layout)
{
	const char *homes = layout->setup->private_home;
	char *path = NULL;
	int folder;

	mounts_add(&layout->mounts, MOUNT_PRIVATE, NULL, layout->home);
	if (layout->conf->home_kind != HOME_PROJECT || homes[0] == '\0')
		return;
	folder = lock_first_free(homes, &path);
	if (folder != -1 && enforce_limit(layout, folder))
		mounts_add(&layout->mounts, MOUNT_WRITABLE, path, layout->home)
		    ->origin = ORIGIN_STATE;
	else
		child_notice(layout->hub, NOTICE_WARNING,
		    "the sandbox's home will not be kept: %s: %m", path);
	free(path);
}
