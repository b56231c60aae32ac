/* Finding Docker's daemon, and the flags that only Docker takes. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tool-proc/launch/engine.h"
#include "tool-proc/launch/path.h"

#define LOCAL_SCHEME "unix://"
#define DEFAULT_HOST LOCAL_SCHEME "/var/run/docker.sock"
#define CONTEXT_SECONDS 30

/* The client fills these in from its config.json, passwords and all. */
static const char *const proxy_variables[] = { "HTTP_PROXY", "http_proxy",
	"HTTPS_PROXY", "https_proxy", "FTP_PROXY", "ftp_proxy", "ALL_PROXY",
	"all_proxy" };

/* Asking the client is slow, so first see whether there is any context. */
static bool
has_contexts(const struct layout *layout)
{
	const char *folder = layout_variable(layout, "DOCKER_CONFIG");
	char *contexts = folder != NULL ?
	    path_real(folder, "contexts") :
	    path_real(layout->setup->home, ".docker/contexts");
	bool found = contexts != NULL;

	free(contexts);
	return found || layout_variable(layout, "DOCKER_CONTEXT") != NULL;
}

static bool
find_host(struct attempt *attempt, struct buf *host)
{
	const char *given = layout_variable(attempt->layout, "DOCKER_HOST");
	struct words argv = { 0 };
	bool found;

	if (given != NULL || !has_contexts(attempt->layout)) {
		buf_add_text(host, given != NULL ? given : DEFAULT_HOST);
		return true;
	}
	words_append(&argv, &attempt->prefix);
	words_add(&argv, "context", "inspect",
	    "--format={{.Endpoints.docker.Host}}", NULL);
	found =
	    launch_run(attempt->layout, &argv, STR(""), CONTEXT_SECONDS, host);
	words_free(&argv);
	return found ||
	    attempt_fail(
		attempt, "%s; see \"docker context ls\"", buf_text(host));
}

static bool
check_host(struct attempt *attempt, const char *host)
{
	const char *socket;
	struct stat status;

	if (!str_starts(str_from(host), LOCAL_SCHEME "/")) {
		attempt->bad_settings = true;
		return attempt_fail(attempt,
		    "remote engines are refused, and %s is not a local socket; "
		    "unset DOCKER_HOST, or run \"docker context use default\"",
		    host);
	}
	socket = host + strlen(LOCAL_SCHEME);
	if (stat(socket, &status) == -1)
		return attempt_fail(attempt,
		    "%s: %m; start the Docker daemon, or set DOCKER_HOST",
		    socket);
	if (access(socket, W_OK) == -1)
		return attempt_fail(attempt,
		    "%s: %m; join the group that owns it, or use Podman",
		    socket);
	/* The root of a rootless daemon's containers is the user. */
	if (status.st_uid == getuid() && getuid() != 0)
		attempt->uid = attempt->gid = 0;
	/* An explicit --host overrides any context. */
	words_add(&attempt->prefix, "--host", host, NULL);
	return true;
}

bool
docker_prepare(struct attempt *attempt)
{
	struct words *argv = &attempt->invocation.client;
	const char *runtime = attempt->layout->conf->runtime;
	struct buf host = { 0 };
	bool local =
	    find_host(attempt, &host) && check_host(attempt, buf_text(&host));

	buf_free(&host);
	if (!local)
		return false;
	container_begin(attempt);
	/* Under userns-remap, new files would not belong to the user. */
	words_add(argv, "--userns=host", NULL);
	if (attempt->layout->conf->network != NETWORK_BRIDGE)
		words_add(
		    argv, "--add-host=" LAYOUT_HOSTNAME ":127.0.0.1", NULL);
	if (runtime != NULL)
		words_printf(argv, "--runtime=%s", runtime);
	for (size_t i = 0; i < NITEMS(proxy_variables); i++)
		words_printf(argv, "--env=%s=", proxy_variables[i]);
	container_limit(attempt, LIMIT_MEMORY);
	container_limit(attempt, LIMIT_PROCESSES);
	container_limit(attempt, LIMIT_CPUS);
	return container_finish(attempt);
}
