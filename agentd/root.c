/* Choose between the current folder and its repository, as the project. */
#include <sys/stat.h>

#include <err.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agentd/exposure.h"
#include "agentd/root.h"
#include "lib/base/io.h"

#define ANSWER_MAX (8 * KIB)

static bool
find_git(const char *folder, struct stat *status)
{
	char *path = xasprintf("%s/.git", folder);
	bool found = lstat(path, status) == 0;

	free(path);
	return found;
}

char *
root_find_above(const char *folder)
{
	char *path = xstrdup(folder), *slash;
	struct stat status;

	while ((slash = strrchr(path, '/')) != NULL && slash != path) {
		*slash = '\0';
		if (find_git(path, &status))
			return path;
	}
	free(path);
	return NULL;
}

static char *
answer_path(const struct places *places)
{
	return xasprintf("%s/roots/%s", places->state, places->project_id);
}

/* An answer names its top, so that it does not pass to a larger repository. */
static enum conf_root
remembered(const struct places *places, const char *top)
{
	char *path = answer_path(places);
	char *whole = xasprintf("repository %s\n", top);
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
	enum conf_root root = ROOT_ASK;
	struct buf text = { 0 };

	if (fd >= 0) {
		io_read_all(fd, &text, ANSWER_MAX);
		close(fd);
	}
	if (str_is(buf_str(&text), "here\n"))
		root = ROOT_HERE;
	else if (str_is(buf_str(&text), whole))
		root = ROOT_REPOSITORY;
	buf_free(&text);
	free(whole);
	free(path);
	return root;
}

void
root_remember(const struct places *places, enum conf_root root)
{
	char *path = answer_path(places), *folder = xstrdup(path);
	char *text = root == ROOT_REPOSITORY ?
	    xasprintf("repository %s\n", places->repository) :
	    xstrdup("here\n");
	int fd;

	places_make_private(places, dirname(folder));
	fd = open(
	    path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, 0600);
	if (fd < 0 || !io_write_all(fd, str_from(text)))
		fatal("%s: %m", path);
	close(fd);
	free(text);
	free(folder);
	free(path);
}

/* As git does, pass over a repository that someone else has put above us. */
static bool
is_usable(const char *top, const struct places *places,
    const struct settings *settings, const struct conf *conf)
{
	struct buf error = { 0 };
	struct stat git;
	bool usable;

	if (!find_git(top, &git) || git.st_uid != geteuid())
		buf_printf(&error, "%s/.git belongs to another user", top);
	usable = error.len == 0 &&
	    exposure_allows_project(top, places, settings, conf, &error);
	if (!usable && conf->root == ROOT_REPOSITORY)
		warnx("ignoring \"root repository\": %s", error.ptr);
	buf_free(&error);
	return usable;
}

bool
root_settle(struct places *places, const struct settings *settings,
    const struct conf *conf, bool may_ask)
{
	const char *top = conf->repository;
	enum conf_root root = conf->root;
	struct stat git;

	if (top[0] == '\0' || root == ROOT_HERE ||
	    (root == ROOT_ASK && conf_is_locked(conf, CONF_ROOT)) ||
	    find_git(places->project, &git) ||
	    !is_usable(top, places, settings, conf))
		return false;
	if (root == ROOT_ASK)
		root = remembered(places, top);
	if (root == ROOT_ASK && may_ask)
		places->repository = xstrdup(top);
	if (root != ROOT_REPOSITORY)
		return false;
	places->folder = xstrdup(places->project + strlen(top) + 1);
	places_set_project(places, top);
	return true;
}
