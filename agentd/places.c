/* Find the home, the configuration, the state and the project. */
#include <sys/stat.h>

#include <errno.h>
#include <pwd.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agentd/places.h"
#include "lib/base/buf.h"

char *
path_resolve(const char *path)
{
	char *resolved, *head, *parent;
	const char *slash = strrchr(path, '/');

	/*
	 * Many are missing, which realpath() learns with a call for each part.
	 */
	if ((access(path, F_OK) == 0 || errno != ENOENT) &&
	    (resolved = realpath(path, NULL)) != NULL)
		return resolved;
	if (slash == NULL || slash == path)
		return xstrdup(path);
	head = str_dup((struct str){ path, (size_t)(slash - path) });
	parent = path_resolve(head);
	resolved =
	    xasprintf("%s%s", strcmp(parent, "/") == 0 ? "" : parent, slash);
	free(head);
	free(parent);
	return resolved;
}

static char *
find_home(void)
{
	const char *home = getenv("HOME");

	if (home == NULL || home[0] != '/') {
		const struct passwd *user = getpwuid(getuid());

		if (user == NULL)
			fatal_status(STATUS_USAGE, "no home folder; set HOME");
		home = user->pw_dir;
	}
	return xstrdup(home);
}

/* The XDG specification has a relative value ignored. */
static char *
find_xdg(const char *variable, const char *home, const char *otherwise)
{
	const char *base = getenv(variable);

	if (base != NULL && base[0] == '/')
		return xasprintf("%s/agentd", base);
	return xasprintf("%s/%s/agentd", home, otherwise);
}

static char *
find_libexec(void)
{
	char *self = realpath("/proc/self/exe", NULL), *slash, *libexec;

	if (self == NULL)
		fatal("cannot find this executable; is /proc mounted?");
	for (int i = 0; i < 2; i++)
		if ((slash = strrchr(self, '/')) != NULL)
			*slash = '\0';
	libexec = xasprintf("%s/libexec/agentd", self);
	free(self);
	return libexec;
}

void
places_set_store(struct places *places, const char *project_id)
{
	free(places->project_id);
	free(places->store);
	free(places->workspaces);
	places->project_id = xstrdup(project_id);
	places->store = xasprintf("%s/stores/%s", places->state, project_id);
	places->workspaces =
	    xasprintf("%s/workspaces/%s", places->state, project_id);
}

void
places_set_project(struct places *places, const char *project)
{
	unsigned char hash[crypto_hash_sha256_BYTES];
	char *copy = xstrdup(project);
	struct buf id = { 0 };

	free(places->project);
	free(places->homes);
	free(places->rules);
	crypto_hash_sha256(hash, (unsigned char *)copy, strlen(copy));
	buf_add_hex(&id, hash, PROJECT_ID_DIGITS / 2);
	places->project = copy;
	places->homes = xasprintf("%s/homes/%s", places->state, id.ptr);
	places->rules = xasprintf("%s/rules/%s", places->state, id.ptr);
	places_set_store(places, id.ptr);
	buf_free(&id);
}

void
places_init(struct places *places, const char *project)
{
	const char *folder = project != NULL ? project : ".";
	char *resolved = realpath(folder, NULL);
	struct stat status;

	if (resolved == NULL || stat(resolved, &status) < 0)
		fatal_status(STATUS_USAGE, "project %s: %m", folder);
	if (!S_ISDIR(status.st_mode))
		fatal_status(STATUS_USAGE, "project %s: not a folder", folder);
	*places =
	    (struct places){ .home = find_home(), .libexec = find_libexec() };
	places->config = find_xdg("XDG_CONFIG_HOME", places->home, ".config");
	places->state =
	    find_xdg("XDG_STATE_HOME", places->home, ".local/state");
	places->sessions = xasprintf("%s/sessions", places->state);
	places_set_project(places, resolved);
	free(resolved);
}

bool
path_make_folders(const char *path)
{
	const char *slash = strrchr(path, '/');
	char *parent;
	bool made;

	if (mkdir(path, 0700) == 0 || errno == EEXIST)
		return true;
	if (errno != ENOENT || slash == NULL || slash == path)
		return false;
	parent = str_dup((struct str){ path, (size_t)(slash - path) });
	made = path_make_folders(parent) &&
	    (mkdir(path, 0700) == 0 || errno == EEXIST);
	free(parent);
	return made;
}

void
places_make_private(const struct places *places, const char *folder)
{
	struct stat status;

	if (!path_make_folders(folder))
		fatal(
		    "cannot make %s: %m; XDG_STATE_HOME chooses another place",
		    folder);
	if (stat(places->state, &status) < 0)
		fatal("%s: %m", places->state);
	if (status.st_uid != geteuid())
		fatal_status(STATUS_USAGE,
		    "%s belongs to another user; XDG_STATE_HOME chooses another place",
		    places->state);
	if ((status.st_mode & 077) != 0 && chmod(places->state, 0700) < 0)
		fatal("cannot make %s private: %m", places->state);
}
