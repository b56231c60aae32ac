/* Refuse a project or a mount that would show the sandbox what it must not see.
 */
#include <stdlib.h>
#include <string.h>

#include "agentd/exposure.h"

#define CREDENTIALS "credentials"
#define ENGINE "a container engine's control"

static const struct {
	const char *base; /* a variable, "~", or NULL for the root */
	const char *path;
	const char *what;
} fixed[] = {
	{ "~", ".ssh", CREDENTIALS },
	{ "~", ".gnupg", CREDENTIALS },
	{ "~", ".aws", CREDENTIALS },
	{ "~", ".azure", CREDENTIALS },
	{ "~", ".kube", CREDENTIALS },
	{ "~", ".docker", CREDENTIALS },
	{ "~", ".netrc", CREDENTIALS },
	{ "~", ".git-credentials", CREDENTIALS },
	{ "~", ".config/gcloud", CREDENTIALS },
	{ "~", ".config/gh", CREDENTIALS },
	{ "~", ".config/containers", ENGINE },
	{ "~", ".local/share/containers", ENGINE },
	{ "~", ".local/share/keyrings", CREDENTIALS },
	{ "~", ".password-store", CREDENTIALS },
	{ "XDG_CONFIG_HOME", "containers", ENGINE },
	{ "XDG_DATA_HOME", "containers", ENGINE },
	{ "XDG_RUNTIME_DIR", "docker.sock", ENGINE },
	{ "XDG_RUNTIME_DIR", "podman", ENGINE },
	{ "XDG_RUNTIME_DIR", "containers", ENGINE },
	{ "XDG_RUNTIME_DIR", "bus", "the session bus" },
	{ "XDG_RUNTIME_DIR", "gnupg", CREDENTIALS },
	{ NULL, "run/docker.sock", ENGINE },
	{ NULL, "run/podman", ENGINE },
	{ NULL, "run/containerd", ENGINE },
	{ NULL, "run/dbus", "the system bus" },
	{ NULL, "run/systemd/private", "the service manager's control" },
	{ NULL, "etc/shadow", CREDENTIALS },
	{ NULL, "proc", "the host's processes" },
	{ NULL, "sys", "the kernel's settings" },
	{ NULL, "dev/mem", "the host's devices" },
};

/* Each names a socket, credentials, or settings that the engine obeys. */
static const char *const path_variables[] = { "DOCKER_HOST", "DOCKER_CONFIG",
	"DOCKER_CERT_PATH", "CONTAINER_HOST", "CONTAINERS_CONF",
	"CONTAINERS_CONF_OVERRIDE", "CONTAINERS_STORAGE_CONF",
	"CONTAINERS_REGISTRIES_CONF", "REGISTRY_AUTH_FILE", "SSH_AUTH_SOCK",
	"GNUPGHOME" };

/* What the sandbox would get. */
struct root {
	const char *kind;
	const char *path;
	const char *fix;
};

/* Both spellings count: a link inside the root could be turned elsewhere. */
static void
refuse(const struct root *root, const char *path, const char *what)
{
	char *resolved;

	if (path == NULL)
		return;
	resolved = path_resolve(path);
	if (path_is_within(path, root->path) ||
	    path_is_within(resolved, root->path) ||
	    path_is_within(root->path, resolved))
		fatal_status(STATUS_USAGE, "%s %s would expose %s (%s); %s",
		    root->kind, root->path, path, what, root->fix);
	free(resolved);
}

static void
refuse_secrets(const struct root *root, const struct places *places,
    const struct conf *conf)
{
	refuse(root, places->state, "agentd's logs and checkpoints");
	refuse(root, conf->key_file, "the API key");
	for (size_t i = 0; i < conf->credential_count; i++)
		refuse(root, conf->credentials[i].file, CREDENTIALS);
}

static void
refuse_fixed(const struct root *root, const struct places *places)
{
	for (size_t i = 0; i < NITEMS(fixed); i++) {
		const char *base = fixed[i].base;
		char *path;

		if (base == NULL)
			base = "";
		else if ((base = strcmp(base, "~") == 0 ? places->home :
							  getenv(base)) == NULL)
			continue;
		path = xasprintf("%s/%s", base, fixed[i].path);
		refuse(root, path, fixed[i].what);
		free(path);
	}
	for (size_t i = 0; i < NITEMS(path_variables); i++) {
		const char *value = getenv(path_variables[i]);

		if (str_starts(str_from(value), "unix://"))
			value += strlen("unix://");
		if (value != NULL && value[0] == '/')
			refuse(root, value, path_variables[i]);
	}
}

static void
check_root(const struct root *root, const struct places *places,
    const struct settings *settings, const struct conf *conf)
{
	char *usual = xasprintf("%s/agentd.conf", places->config);
	const char *files[] = { SYSTEM_CONF, places->config, usual,
		settings->file };

	refuse_fixed(root, places);
	refuse_secrets(root, places, conf);
	for (size_t i = 0; i < NITEMS(files); i++)
		refuse(root, files[i], "agentd's configuration");
	free(usual);
}

void
exposure_check_mounts(const struct places *places,
    const struct settings *settings, const struct conf *conf)
{
	for (size_t i = 0; i < conf->mount_count; i++) {
		char *path = path_resolve(conf->mounts[i].path);

		check_root(
		    &(struct root){ "mount", path, "mount a narrower folder" },
		    places, settings, conf);
		free(path);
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
