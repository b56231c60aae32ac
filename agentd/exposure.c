/* Refuse a project or a mount that would show the sandbox private files. */
#include <stdlib.h>
#include <string.h>

#include "agentd/exposure.h"
#include "lib/path/ignore.h"
#include "lib/path/private.h"

/* What the sandbox would get. */
struct root {
	const char *kind;
	const char *path;
	const char *fix;
	struct buf *error; /* gets the first reason to refuse it */
};

/* The one part of the configuration's folder that is meant for the model. */
static bool
is_skills_of(const char *path, const char *folder, const char *what)
{
	return strcmp(what, PRIVATE_CONFIGURATION) == 0 &&
	    strcmp(path + strlen(folder), "/skills") == 0;
}

/* Both spellings count: a link inside the root could be turned elsewhere. */
static void
refuse(void *context, const char *path, const char *what)
{
	const struct root *root = context;
	char *resolved;

	if (path == NULL || root->error->len > 0)
		return;
	resolved = path_resolve(path);
	if (path_within(path, root->path) ||
	    path_within(resolved, root->path) ||
	    (path_within(root->path, resolved) &&
		!is_skills_of(root->path, resolved, what)))
		buf_printf(root->error, "%s %s would expose %s (%s); %s",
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

const struct conf_rule *
exposure_system_hides(const struct conf *conf, const char *path)
{
	for (size_t i = conf->rule_count; i-- > 0;) {
		const struct conf_rule *rule = &conf->rules[i];

		if (rule->layer == LAYER_SYSTEM && rule->class == CLASS_READ &&
		    rule->named == NAMED_NONE && !rule->when_tainted &&
		    !rule->derived &&
		    ignore_pattern_covers(
			str_from(rule->pattern), str_from(path + 1), true))
			return rule->verdict != VERDICT_PERMIT ? rule : NULL;
	}
	return NULL;
}

bool
exposure_allows_mount(const struct conf_mount *mount,
    const struct places *places, const struct settings *settings,
    const struct conf *conf, struct buf *error)
{
	char *path = path_resolve(mount->path);
	struct root root = { "mount", path, "mount a narrower folder", error };
	const struct conf_rule *rule;

	check_root(&root, places, settings, conf);
	if (mount->layer != LAYER_SYSTEM && error->len == 0 &&
	    (rule = exposure_system_hides(conf, path)) != NULL)
		buf_printf(error,
		    "mount %s is against \"%s\" at %s:%u; remove it, or ask the administrator",
		    path, rule->text, rule->file, rule->line);
	free(path);
	return error->len == 0;
}

bool
exposure_allows_project(const char *path, const struct places *places,
    const struct settings *settings, const struct conf *conf, struct buf *error)
{
	check_root(&(struct root){ "the project", path,
		       "work in a narrower folder, or move that out", error },
	    places, settings, conf);
	return error->len == 0;
}

static void
check_mount(const struct conf_mount *mount, const struct places *places,
    const struct settings *settings, const struct conf *conf)
{
	struct buf error = { 0 };

	if (!exposure_allows_mount(mount, places, settings, conf, &error))
		fatal_status(STATUS_USAGE, "%s", error.ptr);
}

/*
 * A server sees the project only as the workspace, and only if it is told to.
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
	struct buf error = { 0 };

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
				   "move that out", &error },
		    places, conf);
	if (error.len > 0)
		fatal_status(STATUS_USAGE, "%s", error.ptr);
}

void
exposure_check(const struct places *places, const struct settings *settings,
    const struct conf *conf)
{
	struct buf error = { 0 };

	if (!exposure_allows_project(
		places->project, places, settings, conf, &error))
		fatal_status(STATUS_USAGE, "%s", error.ptr);
	exposure_check_mounts(places, settings, conf);
}

static void
weaken_by_mounts(struct buf *out, const char *server,
    const struct conf_mount *mounts, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (!mounts[i].writable)
			continue;
		if (server != NULL)
			buf_printf(out, "mcp %s ", server);
		buf_printf(out,
		    "mount %s writable weakens contained and reversible: undo does not cover it\n",
		    mounts[i].path);
	}
}

static void
weaken_by_rule(struct buf *out, const struct conf_rule *rule)
{
	if (rule->class == CLASS_READ && rule->named == NAMED_SECRET_FILES)
		buf_printf(out,
		    "%s weakens secrets: files such as .env reach the sandbox and the model\n",
		    rule->text);
	if (rule->class == CLASS_WRITE && rule->named == NAMED_HOST_RUN)
		buf_printf(out,
		    "%s weakens gated: hooks and other files that the host runs cross unapproved\n",
		    rule->text);
}

/* A published port is announced by the process that opens it. */
void
exposure_weakenings(const struct conf *conf,
    void (*say)(void *context, const char *text), void *context)
{
	struct buf text = { 0 };
	struct str rest, line;

	if (conf->mode == MODE_SKIP_PERMISSIONS)
		buf_add_text(&text,
		    "dangerouslySkipPermissions weakens no-egress: the model may send the project to any public host\n");
	if (conf->network == NETWORK_BRIDGE)
		buf_add_text(&text,
		    "network bridge weakens no-egress: commands reach the network directly, unchecked\n");
	weaken_by_mounts(&text, NULL, conf->mounts, conf->mount_count);
	for (size_t i = 0; i < conf->server_count; i++)
		weaken_by_mounts(&text, conf->servers[i].name,
		    conf->servers[i].mounts, conf->servers[i].mount_count);
	for (size_t i = 0; i < conf->rule_count; i++)
		if (conf->rules[i].verdict == VERDICT_PERMIT)
			weaken_by_rule(&text, &conf->rules[i]);
	for (rest = buf_str(&text); str_split(&rest, '\n', &line);) {
		char *one = str_dup(line);

		say(context, one);
		free(one);
	}
	buf_free(&text);
}
