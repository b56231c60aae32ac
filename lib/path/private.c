/* Where credentials, engines' sockets and agentd's own files usually lie. */
#include <stdlib.h>
#include <string.h>

#include "lib/path/normal.h"
#include "lib/path/private.h"

#define CREDENTIALS PRIVATE_CREDENTIALS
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
	{ "~", ".config/agentd", PRIVATE_CONFIGURATION },
	{ "~", ".local/state/agentd", PRIVATE_STATE },
	{ "XDG_CONFIG_HOME", "agentd", PRIVATE_CONFIGURATION },
	{ "XDG_STATE_HOME", "agentd", PRIVATE_STATE },
};

/* Each names a socket, credentials, or settings that the engine obeys. */
static const char *const path_variables[] = { "DOCKER_HOST", "DOCKER_CONFIG",
	"DOCKER_CERT_PATH", "CONTAINER_HOST", "CONTAINERS_CONF",
	"CONTAINERS_CONF_OVERRIDE", "CONTAINERS_STORAGE_CONF",
	"CONTAINERS_REGISTRIES_CONF", "REGISTRY_AUTH_FILE", "SSH_AUTH_SOCK",
	"GNUPGHOME" };

void
private_each(const struct private_visitor *visitor)
{
	for (size_t i = 0; i < NITEMS(fixed); i++) {
		const char *base = fixed[i].base;
		char *path;

		if (base == NULL)
			base = "";
		else if (strcmp(base, "~") == 0)
			base = visitor->home;
		else
			base = visitor->variable(visitor->context, base);
		if (base == NULL)
			continue;
		path = xasprintf("%s/%s", base, fixed[i].path);
		visitor->visit(visitor->context, path, fixed[i].what);
		free(path);
	}
	for (size_t i = 0; i < NITEMS(path_variables); i++) {
		const char *value =
		    visitor->variable(visitor->context, path_variables[i]);

		if (str_starts(str_from(value), "unix://"))
			value += strlen("unix://");
		if (value != NULL && value[0] == '/')
			visitor->visit(
			    visitor->context, value, path_variables[i]);
	}
}

struct overlap {
	struct str environment;
	const char *folder;
	bool found;
};

static const char *
variable(void *overlap, const char *name)
{
	return str_variable(((struct overlap *)overlap)->environment, name);
}

static void
note_overlap(void *context, const char *path, const char *what UNUSED)
{
	struct overlap *overlap = context;
	char *real = realpath(path, NULL);

	overlap->found |= real != NULL &&
	    (path_within(overlap->folder, real) ||
		path_within(real, overlap->folder));
	free(real);
}

bool
private_overlaps(const char *folder, const char *home, struct str environment,
    const char *own)
{
	struct overlap overlap = { environment, folder, false };

	note_overlap(&overlap, own, PRIVATE_STATE);
	private_each(&(struct private_visitor){
	    home, variable, note_overlap, &overlap });
	return overlap.found;
}
