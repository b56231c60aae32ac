/* Choose the few host variables that a container engine's client gets. */
#include <stdlib.h>
#include <unistd.h>

#include "agentd/spawn.h"

#define ENVIRONMENT_MAX (128 * KIB)
#define DEFAULT_PATH "/usr/local/bin:/usr/bin:/bin"

static const char *const prefixes[] = { "HOME=", "XDG_",
	"DBUS_SESSION_BUS_ADDRESS=", "DOCKER_", "CONTAINER_", "CONTAINERS_",
	"PODMAN_", "STORAGE_DRIVER=", "STORAGE_OPTS=", "REGISTRY_AUTH_FILE=" };

static bool
tools_can_write(const char *path, const struct launch *launch)
{
	const struct conf *conf = launch->conf;
	bool writable = path_is_within(path, launch->places->project);

	for (size_t i = 0; conf != NULL && i < conf->mount_count && !writable;
	     i++)
		if (conf->mounts[i].writable) {
			char *mount = path_resolve(conf->mounts[i].path);

			writable = path_is_within(path, mount);
			free(mount);
		}
	return writable;
}

/* Otherwise a tool could leave a "podman" for the next session to run. */
static void
add_search_path(struct buf *out, const struct launch *launch)
{
	const char *path = getenv("PATH"), *separator = "";
	struct str rest = str_from(path != NULL ? path : DEFAULT_PATH), piece;

	buf_add_text(out, "PATH=");
	while (str_split(&rest, ':', &piece)) {
		char *folder = str_dup(piece), *resolved = path_resolve(folder);

		if (folder[0] == '/' && !tools_can_write(folder, launch) &&
		    !tools_can_write(resolved, launch)) {
			buf_printf(out, "%s%s", separator, folder);
			separator = ":";
		}
		free(folder);
		free(resolved);
	}
	if (separator[0] == '\0')
		buf_add_text(out, DEFAULT_PATH);
	buf_add_byte(out, '\0');
}

void
environment_for_engine(struct buf *out, const struct launch *launch)
{
	add_search_path(out, launch);
	for (char **entry = environ; *entry != NULL; entry++)
		for (size_t i = 0; i < NITEMS(prefixes); i++)
			if (str_starts(str_from(*entry), prefixes[i])) {
				buf_add_text(out, *entry);
				buf_add_byte(out, '\0');
			}
	if (out->len > ENVIRONMENT_MAX)
		fatal_status(STATUS_USAGE,
		    "PATH and the engine's variables take more than %zu KiB",
		    ENVIRONMENT_MAX / KIB);
}
