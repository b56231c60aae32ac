/*
 * Choose what a program that runs on the host gets of the user's environment.
 */
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agentd/environment.h"
#include "agentd/spawn.h"

#define ENVIRONMENT_MAX (128 * KIB)
#define LINKS_MAX 40 /* as in the kernel */
#define DEFAULT_PATH "/usr/local/bin:/usr/bin:/bin"
#define FIXED_PATH "/usr/bin:/usr/sbin:/bin:/sbin"

/* Even a fixed engine needs the first few, to run rootless. */
#define NEEDED 3
static const char *const prefixes[] = { "HOME=", "XDG_RUNTIME_DIR=",
	"DBUS_SESSION_BUS_ADDRESS=", "XDG_", "DOCKER_", "CONTAINER_",
	"CONTAINERS_", "PODMAN_",
	"STORAGE_DRIVER=", "STORAGE_OPTS=", "REGISTRY_AUTH_FILE=" };

static bool
is_in_writable(const char *path, const struct conf_mount *mounts, size_t count)
{
	bool writable = false;

	for (size_t i = 0; i < count && !writable; i++)
		if (mounts[i].writable) {
			char *mount = path_resolve(mounts[i].path);

			writable = path_within(path, mount);
			free(mount);
		}
	return writable;
}

static bool
is_in_reach(const char *path, const char *project, const struct conf *conf)
{
	if (path_within(path, project))
		return true;
	for (size_t i = 0; conf != NULL && i < conf->server_count; i++)
		if (is_in_writable(path, conf->servers[i].mounts,
			conf->servers[i].mount_count))
			return true;
	return conf != NULL &&
	    is_in_writable(path, conf->mounts, conf->mount_count);
}

/* Whether any step of the way is in reach, through links of links too. */
static bool
leads_through_reach(
    struct str path, const char *project, const struct conf *conf, int *links)
{
	char *folder = xstrdup(""), target[PATH_MAX];
	bool found = false;
	struct str part;

	while (!found && str_split(&path, '/', &part)) {
		char *step = xasprintf("%s/%.*s",
		    strcmp(folder, "/") == 0 ? "" : folder, STR_ARG(part));
		ssize_t length = readlink(step, target, sizeof(target));

		found = is_in_reach(step, project, conf);
		if (!found && length > 0) {
			char *next =
			    xasprintf("%s/%.*s", target[0] == '/' ? "" : folder,
				(int)length, target);

			found = ++*links > LINKS_MAX ||
			    leads_through_reach(
				str_from(next), project, conf, links);
			free(next);
		}
		free(folder);
		folder = length > 0 || str_starts(part, ".") ?
		    path_resolve(step) :
		    xstrdup(step);
		free(step);
	}
	free(folder);
	return found;
}

bool
environment_tools_can_write(
    const char *path, const char *project, const struct conf *conf)
{
	char *resolved = path_resolve(path);
	int links = 0;
	bool writable = is_in_reach(resolved, project, conf) ||
	    leads_through_reach(str_from(path), project, conf, &links);

	free(resolved);
	return writable;
}

/* Otherwise a tool could leave a "podman" for the next session to run. */
void
environment_search_path(
    struct buf *out, const char *project, const struct conf *conf)
{
	const char *path = getenv("PATH"), *separator = "";
	struct str rest = str_from(path != NULL ? path : DEFAULT_PATH), piece;

	while (str_split(&rest, ':', &piece)) {
		char *folder = str_dup(piece);

		if (folder[0] == '/' &&
		    !environment_tools_can_write(folder, project, conf)) {
			buf_printf(out, "%s%s", separator, folder);
			separator = ":";
		}
		free(folder);
	}
	if (separator[0] == '\0')
		buf_add_text(out, DEFAULT_PATH);
}

static void
refuse_engine(const char *path, const struct launch *launch)
{
	if (access(path, X_OK) == 0 &&
	    environment_tools_can_write(
		path, launch->places->project, launch->conf))
		fatal_status(STATUS_USAGE,
		    "%s leads to where a sandbox can write, so it cannot be the engine; move it, or mount a narrower folder",
		    path);
}

/*
 * A launcher passes over an engine that its own sandbox could replace, but does
 * not know the mounts of the other sandboxes.
 */
static void
check_engines(struct str search_path, const struct launch *launch)
{
	const struct conf *conf = launch->conf;
	struct str folder;

	if (conf == NULL || conf->server_count == 0)
		return;
	if (conf->engine_path != NULL) {
		refuse_engine(conf->engine_path, launch);
		return;
	}
	while (str_split(&search_path, ':', &folder))
		for (enum conf_engine i = ENGINE_PODMAN; i <= ENGINE_BWRAP;
		     i++) {
			char *path = xasprintf("%.*s/%s", STR_ARG(folder),
			    conf_choice_name(CONF_ENGINE, i));

			if (conf->engine == ENGINE_AUTO || conf->engine == i)
				refuse_engine(path, launch);
			free(path);
		}
}

void
environment_for_engine(struct buf *out, const struct launch *launch)
{
	bool fixed = launch->conf != NULL && conf_engine_is_fixed(launch->conf);

	buf_add_text(out, "PATH=");
	if (fixed)
		buf_add_text(out, FIXED_PATH);
	else
		environment_search_path(
		    out, launch->places->project, launch->conf);
	check_engines(
	    str_slice(buf_str(out), strlen("PATH="), out->len), launch);
	buf_add_byte(out, '\0');
	for (char **entry = environ; *entry != NULL; entry++)
		for (size_t i = 0; i < (fixed ? NEEDED : NITEMS(prefixes)); i++)
			if (str_starts(str_from(*entry), prefixes[i])) {
				buf_add_text(out, *entry);
				buf_add_byte(out, '\0');
				break;
			}
	if (out->len > ENVIRONMENT_MAX)
		fatal_status(STATUS_USAGE,
		    "PATH and the engine's variables take more than %zu KiB",
		    ENVIRONMENT_MAX / KIB);
}
