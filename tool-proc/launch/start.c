/* Choosing an engine, and starting the sandbox up to the runner's hello. */
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "lib/base/fields.h"
#include "lib/base/io.h"
#include "tool-proc/launch/engine.h"
#include "tool-proc/launch/path.h"
#include "tool-proc/launch/start.h"

/* Rootless Podman copies a large image on its first use. */
#define START_SECONDS 180
#define START_TRIES 4

/* In the order that "engine auto" tries them. */
static const struct engine {
	enum conf_engine id;
	const char *program;
	const char *package;
	bool (*prepare)(struct attempt *);
} engines[] = {
	{ ENGINE_PODMAN, "podman", "podman", podman_prepare },
	{ ENGINE_DOCKER, "docker", "docker.io", docker_prepare },
	{ ENGINE_BWRAP, "bwrap", "bubblewrap", bwrap_prepare },
};

#define FIX_NAMESPACES                                                         \
	"allow user namespaces: see the sysctls user.max_user_namespaces and " \
	"kernel.unprivileged_userns_clone; a chroot or a container may forbid them too"
/* AppArmor lets the namespace be made, but allows no capability in it. */
#define FIX_APPARMOR                                                              \
	"if AppArmor restricts user namespaces, as on Ubuntu 24.04, install the " \
	"package apparmor-profiles, link "                                        \
	"/usr/share/apparmor/extra-profiles/bwrap-userns-restrict into "          \
	"/etc/apparmor.d and run \"systemctl reload apparmor\"; otherwise " FIX_NAMESPACES
#define FIX_SUBUID \
	"install uidmap, and list the user in /etc/subuid and /etc/subgid"

/* What an engine says, and what to do about it.  The first match counts. */
static const struct {
	const char *complaint;
	const char *fix;
} fixes[] = {
	{ "bwrap: Unknown option", "install bubblewrap 0.8 or later" },
	{ "newuidmap", FIX_SUBUID },
	{ "subuid", FIX_SUBUID },
	{ "new namespace", FIX_NAMESPACES },
	{ "namespace failed", FIX_NAMESPACES },
	{ "uid map", FIX_APPARMOR },
	{ "RTM_NEW", FIX_APPARMOR },
	{ "cannot clone", FIX_NAMESPACES },
	{ "device files",
	    "run agentd as an ordinary user, or with CAP_SYS_ADMIN" },
	{ "Cannot connect to the Docker daemon", "start the Docker daemon" },
	{ "unknown runtime", "add the runtime to Docker's daemon.json" },
	{ "invalid runtime", "add the runtime to Docker's daemon.json" },
	{ "default OCI runtime", "install the runtime, or remove \"runtime\"" },
	{ "root network namespace",
	    "give runsc the argument --network=none in Docker's daemon.json" },
	{ "slirp4netns", "install slirp4netns, and check /dev/net/tun" },
	{ "source path does not exist",
	    "the daemon must see this machine's files; try another engine" },
	{ "exec format error", "use an engine of this machine's architecture" },
	{ "Minimum memory limit", "raise \"limit memory\"" },
	{ "", "mend that, or choose another with \"engine\"" },
};

static const char *const enforcer_names[] = {
	[ENFORCER_NONE] = "none",
	[ENFORCER_CGROUP] = "cgroup",
	[ENFORCER_RLIMIT] = "rlimit",
	[ENFORCER_RUNNER] = "runner",
};

bool
attempt_fail(struct attempt *attempt, const char *format, ...)
{
	va_list rest;

	buf_truncate(&attempt->error, 0);
	va_start(rest, format);
	buf_vprintf(&attempt->error, format, rest);
	va_end(rest);
	return false;
}

static void
attempt_free(struct attempt *attempt)
{
	invocation_free(&attempt->invocation);
	words_free(&attempt->prefix);
	buf_free(&attempt->archive);
	buf_free(&attempt->error);
	free(attempt->container);
	free(attempt->image);
}

static void
explain(struct attempt *attempt, const struct launch *launch, int status)
{
	struct str complaint = str_trim(buf_str(&launch->complaint));
	size_t i = 0;

	while (strcasestr(buf_text(&launch->complaint), fixes[i].complaint) ==
	    NULL)
		i++;
	if (complaint.len == 0)
		attempt_fail(attempt, "it exited with status %d; %s", status,
		    fixes[i].fix);
	else
		attempt_fail(
		    attempt, "%.*s; %s", STR_ARG(complaint), fixes[i].fix);
}

static bool
falls_short(const struct layout *layout, struct started_limit limit)
{
	return limit.by == ENFORCER_NONE &&
	    layout_limit(layout, limit.limit) != 0;
}

/* No command has run yet, so the runner can still be believed. */
static bool
take_hello(
    struct started *started, struct attempt *attempt, const struct imsg *hello)
{
	const struct conf *conf = attempt->layout->conf;
	const enum conf_limit limits[] = { LIMIT_MEMORY, LIMIT_PROCESSES,
		LIMIT_CPUS };
	const uint64_t by[] = { hello->runner_hello.memory_by,
		hello->runner_hello.processes_by, hello->runner_hello.cpus_by };

	if (hello->runner_hello.version != RUNNER_VERSION)
		return attempt_fail(attempt,
		    "agentd-runner is of another version; install agentd again");
	if (hello->runner_hello.uid != attempt->uid)
		return attempt_fail(attempt,
		    "it runs commands as another user; choose another engine");
	started->has_shell = hello->runner_hello.shell.len > 0;
	started->can_read_only = hello->runner_hello.can_read_only != 0;
	for (size_t i = 0; i < NITEMS(limits); i++) {
		started->limits[i] = (struct started_limit){ limits[i],
			by[i] < NITEMS(enforcer_names) ? by[i] :
							 ENFORCER_NONE };
		if (conf->engine == ENGINE_AUTO &&
		    conf_limit_is_set(conf, limits[i]) &&
		    falls_short(attempt->layout, started->limits[i]))
			return attempt_fail(attempt,
			    "it cannot enforce \"limit %s\" here; remove that, "
			    "or name this engine to run without it",
			    conf_limit_name(limits[i]));
	}
	return true;
}

/*
 * Engines mount by name, and follow links.  Another session's gate could bring
 * one into the project for just long enough, so no call runs until that is
 * ruled out.
 */
static bool
check_steady(struct attempt *attempt, struct timespec since)
{
	const struct layout *layout = attempt->layout;
	const char *project = layout->setup->project;

	for (size_t i = 0; i < layout->mounts.count; i++) {
		const char *source = layout->mounts.list[i].source;

		if (source != NULL && path_within(source, project) &&
		    !path_is_steady(source, project, since)) {
			attempt->unsteady = true;
			return attempt_fail(attempt,
			    "%s keeps being replaced while it is mounted; stop whatever does that",
			    source);
		}
	}
	return true;
}

static bool
run_engine(struct started *started, struct attempt *attempt)
{
	uint64_t deadline = io_now_ms() + START_SECONDS * 1000;
	struct launch *launch = &started->launch;
	enum imsg_result result = IMSG_PARTIAL;
	enum launch_event event;
	struct str input = attempt->greeting, rest = { 0 };
	struct timespec since;
	struct imsg hello;
	const char *why;
	int status;

	attempt->unsteady = false;
	clock_gettime(CLOCK_REALTIME_COARSE, &since);
	launch_start(launch, attempt->layout, &attempt->invocation);
	while (result == IMSG_PARTIAL &&
	    (event = launch_wait(launch, &input, deadline)) == LAUNCH_OUTPUT) {
		rest = buf_str(&launch->output);
		result =
		    imsg_decode(&rest, PROC_RUNNER, PROC_TOOL, &hello, &why);
	}
	if (event == LAUNCH_LATE)
		attempt_fail(attempt,
		    "no answer in %d seconds; see whether it can run anything",
		    START_SECONDS);
	else if (event == LAUNCH_OUTPUT &&
	    (result == IMSG_BAD || hello.type != MSG_runner_hello ||
		rest.len > 0 || input.len > 0))
		attempt_fail(attempt,
		    "what answered is not agentd-runner's hello; a wrapper of "
		    "the engine must not write to standard output");
	else if (event == LAUNCH_OUTPUT &&
	    take_hello(started, attempt, &hello) &&
	    check_steady(attempt, since))
		return true;
	status = launch_stop(launch);
	if (event == LAUNCH_ENDED)
		explain(attempt, launch, status);
	launch_free(launch);
	return false;
}

static bool
try_engine(struct started *started, struct attempt *attempt,
    const struct engine *engine)
{
	const char *fixed = attempt->layout->conf->engine_path;
	char *program;

	if (fixed != NULL && !launch_can_run(attempt->layout, fixed)) {
		attempt->bad_settings = true;
		return attempt_fail(attempt,
		    "%s is not a program, or commands could change it; correct the engine statement",
		    fixed);
	}
	program = fixed != NULL ? xstrdup(fixed) :
				  launch_find(attempt->layout, engine->program);
	if (program == NULL)
		return attempt_fail(attempt,
		    "it is not in PATH; install the package %s",
		    engine->package);
	words_add(&attempt->prefix, program, NULL);
	free(program);
	if (!engine->prepare(attempt))
		return false;
	for (int i = 0; i < START_TRIES; i++) {
		if (run_engine(started, attempt))
			return true;
		/* The image is usually there, so look only after a failure. */
		if (!attempt->unsteady &&
		    (i > 0 || !container_fetch_image(attempt)))
			break;
	}
	return false;
}

void
start_sandbox(
    struct started *started, const struct layout *layout, struct str greeting)
{
	enum conf_engine wanted = layout->conf->engine;
	enum status status = STATUS_FAILED;
	uint64_t began = io_now_ms();
	struct buf errors = { 0 };

	*started = (struct started){ 0 };
	for (size_t i = 0; i < NITEMS(engines) && started->engine == NULL;
	     i++) {
		struct attempt attempt = { .layout = layout,
			.greeting = greeting,
			.engine = engines[i].id,
			.uid = getuid(),
			.gid = getgid() };

		if (wanted != ENGINE_AUTO && wanted != engines[i].id)
			continue;
		if (try_engine(started, &attempt, &engines[i])) {
			started->engine = engines[i].program;
			started->container = attempt.container;
			attempt.container = NULL;
		} else {
			buf_printf(&errors, "%s%s: %s",
			    wanted == ENGINE_AUTO ? "\n  " : " ",
			    engines[i].program, buf_text(&attempt.error));
			if (wanted != ENGINE_AUTO && attempt.bad_settings)
				status = STATUS_USAGE;
		}
		attempt_free(&attempt);
	}
	if (started->engine == NULL)
		fatal_status(
		    status, "cannot start the sandbox:%s", buf_text(&errors));
	started->passed_over = errors;
	started->milliseconds = io_now_ms() - began;
}

static void
add_mounts(struct buf *fields, const struct layout *layout)
{
	struct buf list = { 0 }, item = { 0 };
	int64_t read_only = 0, masked = 0;

	for (size_t i = 0; i < layout->conf->mount_count; i++) {
		const struct conf_mount *mount = &layout->conf->mounts[i];

		buf_truncate(&item, 0);
		fields_add_text(&item, "path", mount->path);
		fields_add_bool(&item, "writable", mount->writable);
		fields_add_object(&list, "", buf_str(&item));
	}
	fields_add_array(fields, "mounts", buf_str(&list));
	for (size_t i = 0; i < layout->mounts.count; i++) {
		const struct mount *mount = &layout->mounts.list[i];

		masked += mount->kind >= MOUNT_MASK_FILE;
		read_only += mount->kind == MOUNT_READ_ONLY &&
		    path_within(mount->target, layout->setup->project);
	}
	fields_add_string(fields, "toolchains",
	    fields_string(layout->setup->toolchains, "names"));
	fields_add_integer(fields, "read_only", read_only);
	fields_add_integer(fields, "masked", masked);
	buf_free(&item);
	buf_free(&list);
}

static void
log_sandbox(const struct started *started, const struct layout *layout)
{
	const struct conf *conf = layout->conf;
	struct buf fields = { 0 }, limits = { 0 };

	fields_add_text(&fields, "engine", started->engine);
	fields_add_text(
	    &fields, "image", conf->image != NULL ? conf->image : "host");
	if (conf->runtime != NULL)
		fields_add_text(&fields, "runtime", conf->runtime);
	fields_add_text(
	    &fields, "network", conf_choice_name(CONF_NETWORK, conf->network));
	fields_add_text(&fields, "git", conf_choice_name(CONF_GIT, conf->git));
	if (started->container != NULL)
		fields_add_text(&fields, "container", started->container);
	add_mounts(&fields, layout);
	for (size_t i = 0; i < NITEMS(started->limits); i++)
		fields_add_text(&limits,
		    conf_limit_name(started->limits[i].limit),
		    enforcer_names[started->limits[i].by]);
	fields_add_object(&fields, "limits", buf_str(&limits));
	if (started->passed_over.len > 0)
		fields_add_string(&fields, "passed_over",
		    str_trim(buf_str(&started->passed_over)));
	fields_add_integer(&fields, "start_ms", (int64_t)started->milliseconds);
	buf_free(&limits);
	child_log(layout->hub, "sandbox", &fields);
}

/* A default limit gets a notice only if nothing at all enforces it. */
static void
report_limit(
    const struct layout *layout, const char *engine, struct started_limit limit)
{
	const char *name = conf_limit_name(limit.limit);

	if (falls_short(layout, limit))
		child_notice(layout->hub, NOTICE_WARNING,
		    "\"limit %s\" is not enforced: %s has no cgroup for it here",
		    name, engine);
	else if (limit.by == ENFORCER_RUNNER &&
	    conf_limit_is_set(layout->conf, limit.limit))
		child_notice(layout->hub, NOTICE_WARNING,
		    "\"limit %s\" is only polled, so a burst can pass it: %s has no cgroup for it here",
		    name, engine);
}

void
start_report(const struct started *started, const struct layout *layout)
{
	log_sandbox(started, layout);
	for (size_t i = 0; i < NITEMS(started->limits); i++)
		report_limit(layout, started->engine, started->limits[i]);
	if (!started->has_shell)
		child_notice(layout->hub, NOTICE_WARNING,
		    "the image has no shell, so only the file tools will work");
}
