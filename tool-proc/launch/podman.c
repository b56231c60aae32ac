/* The flags that only Podman takes, rootful or rootless. */
#include <sys/resource.h>

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tool-proc/launch/engine.h"
#include "tool-proc/launch/path.h"

#define FILES_MAX 1048576
#define PID_MAX_DEFAULT 32768

static const struct {
	enum conf_limit limit;
	const char *controller;
} controllers[] = {
	{ LIMIT_MEMORY, "memory" },
	{ LIMIT_PROCESSES, "pids" },
	{ LIMIT_CPUS, "cpu" },
};

static void
choose_runtime(struct attempt *attempt)
{
	const struct conf *conf = attempt->layout->conf;
	struct words *prefix = &attempt->prefix;
	char *runc;

	if (conf->runtime != NULL) {
		words_printf(prefix, "--runtime=%s", conf->runtime);
		if (!str_ends(str_from(conf->runtime), "runsc"))
			return;
		if (conf->network != NETWORK_BRIDGE)
			words_add(prefix, "--runtime-flag=network=none", NULL);
		if (getuid() != 0)
			words_add(
			    prefix, "--runtime-flag=ignore-cgroups", NULL);
	} else if (access("/sys/fs/cgroup/unified", F_OK) == 0 &&
	    (runc = launch_find(attempt->layout, "runc")) != NULL) {
		/* crun, the usual default, refuses hybrid cgroups. */
		words_add(prefix, "--runtime=runc", NULL);
		free(runc);
	}
}

/* Without root, only what systemd delegates works; the rest would fail. */
static void
add_limits(struct attempt *attempt)
{
	char *service =
	    xasprintf("/sys/fs/cgroup/user.slice/user-%u.slice/user@%u.service",
		getuid(), getuid());
	struct buf delegated = { 0 };

	path_read(service, "cgroup.controllers", KIB, &delegated);
	for (size_t i = 0; i < NITEMS(controllers); i++) {
		struct str rest = str_trim(buf_str(&delegated)), name;
		bool usable = getuid() == 0;

		while (!usable && str_split(&rest, ' ', &name))
			usable = str_is(name, controllers[i].controller);
		if (usable)
			container_limit(attempt, controllers[i].limit);
	}
	buf_free(&delegated);
	free(service);
}

/* Podman's defaults fail where they are above the caller's hard limits. */
static void
add_ulimit(struct words *argv, const char *name, int resource, uint64_t value)
{
	struct rlimit limit;

	if (getrlimit(resource, &limit) == 0 && limit.rlim_max < value)
		value = limit.rlim_max;
	words_printf(
	    argv, "--ulimit=%s=%" PRIu64 ":%" PRIu64, name, value, value);
}

/* Podman lowers its own hard limit on processes to this. */
static uint64_t
pid_max(void)
{
	struct buf text = { 0 };
	uint64_t value;

	if (!path_read("/proc/sys/kernel", "pid_max", KIB, &text) ||
	    !str_number(str_trim(buf_str(&text)), &value))
		value = PID_MAX_DEFAULT;
	buf_free(&text);
	return value;
}

bool
podman_prepare(struct attempt *attempt)
{
	const struct layout *layout = attempt->layout;
	struct words *argv = &attempt->invocation.client;

	if (layout_variable(layout, "CONTAINER_HOST") != NULL ||
	    layout_variable(layout, "CONTAINER_CONNECTION") != NULL) {
		attempt->bad_settings = true;
		return attempt_fail(attempt,
		    "remote engines are refused; unset CONTAINER_HOST and "
		    "CONTAINER_CONNECTION");
	}
	words_add(&attempt->prefix, "--remote=false", NULL);
	choose_runtime(attempt);
	container_begin(attempt);
	/* Each overrules a default, or what containers.conf may say. */
	words_add(argv, "--detach-keys=", "--http-proxy=false",
	    "--env-host=false", "--read-only-tmpfs=false",
	    "--image-volume=ignore", "--systemd=false", "--pid=private",
	    "--uts=private",
	    getuid() == 0 ? "--userns=host" : "--userns=keep-id", NULL);
	if (layout->conf->network == NETWORK_BRIDGE)
		words_add(argv, "--network=private", NULL);
	else if (layout->conf->image == NULL)
		words_add(argv, "--no-hosts", NULL);
	add_ulimit(argv, "nofile", RLIMIT_NOFILE, FILES_MAX);
	add_ulimit(argv, "nproc", RLIMIT_NPROC, pid_max());
	add_limits(attempt);
	return container_finish(attempt);
}
