/* Refuse a project or a mount that would show the sandbox private files. */
#include <stdlib.h>

#include "agentd/exposure.h"
#include "lib/path/private.h"

/* What the sandbox would get. */
struct root {
	const char *kind;
	const char *path;
	const char *fix;
};

/* Both spellings count: a link inside the root could be turned elsewhere. */
static void
refuse(void *context, const char *path, const char *what)
{
	const struct root *root = context;
	char *resolved;

	if (path == NULL)
		return;
	resolved = path_resolve(path);
	if (path_within(path, root->path) ||
	    path_within(resolved, root->path) ||
	    path_within(root->path, resolved))
		fatal_status(STATUS_USAGE, "%s %s would expose %s (%s); %s",
		    root->kind, root->path, path, what, root->fix);
	free(resolved);
}

static void
refuse_secrets(
    struct root *root, const struct places *places, const struct conf *conf)
{
	refuse(root, places->state, PRIVATE_STATE);
	refuse(root, conf->key_file, "the API key");
	for (size_t i = 0; i < conf->credential_count; i++)
		refuse(root, conf->credentials[i].file, PRIVATE_CREDENTIALS);
}

static const char *
variable(void *context UNUSED, const char *name)
{
	return getenv(name);
}

static void
check_root(struct root *root, const struct places *places,
    const struct settings *settings, const struct conf *conf)
{
	char *usual = xasprintf("%s/agentd.conf", places->config);
	const char *files[] = { SYSTEM_CONF, places->config, usual,
		settings->file };

	private_each(
	    &(struct private_visitor){ places->home, variable, refuse, root });
	refuse_secrets(root, places, conf);
	for (size_t i = 0; i < NITEMS(files); i++)
		refuse(root, files[i], PRIVATE_CONFIGURATION);
	free(usual);
}

static void
check_mount(const struct conf_mount *mount, const struct places *places,
    const struct settings *settings, const struct conf *conf)
{
	char *path = path_resolve(mount->path);

	check_root(&(struct root){ "mount", path, "mount a narrower folder" },
	    places, settings, conf);
	free(path);
}

/* A server sees the project only as the workspace, and only if it is told to.
 */
static void
check_server_mount(const struct conf_server *server,
    const struct conf_mount *mount, const struct places *places)
{
	char *path = path_resolve(mount->path);

	if (path_within(path, places->project) ||
	    path_within(places->project, path))
		fatal_status(STATUS_USAGE,
		    "mcp %s mount %s would expose the project's own files; use: mcp %s project read-only",
		    server->name, mount->path, server->name);
	free(path);
}

void
exposure_check_mounts(const struct places *places,
    const struct settings *settings, const struct conf *conf)
{
	for (size_t i = 0; i < conf->mount_count; i++)
		check_mount(&conf->mounts[i], places, settings, conf);
	for (size_t i = 0; i < conf->server_count; i++) {
		const struct conf_server *server = &conf->servers[i];

		for (size_t j = 0; j < server->mount_count; j++) {
			check_mount(&server->mounts[j], places, settings, conf);
			check_server_mount(server, &server->mounts[j], places);
		}
	}
	if (conf->image == NULL)
		refuse_secrets(&(struct root){ "image host: its", "/usr",
				   "move that out" },
		    places, conf);
}

void
exposure_check(const struct places *places, const struct settings *settings,
    const struct conf *conf)
{
	check_root(&(struct root){ "the project", places->project,
		       "work in a narrower folder, or move that out" },
	    places, settings, conf);
	exposure_check_mounts(places, settings, conf);
}
