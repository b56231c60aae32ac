/* What the sandbox is to hold: its mounts, its user and its environment. */
#include <inttypes.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "imsg/runner.h"
#include "lib/text/utf8.h"
#include "tool-proc/launch/gitdir.h"
#include "tool-proc/launch/image.h"
#include "tool-proc/launch/layout.h"
#include "tool-proc/launch/path.h"
#include "tool-proc/relay/streams.h"

#define SPARE_HOME "/home/sandbox"
#define SYSTEM_PATH \
	"/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

/* Nobody is there to answer a prompt or to quit a pager. */
static const char *const fixed_variables[] = { "LANG=C.UTF-8", "TERM=dumb",
	"PAGER=cat", "GIT_PAGER=cat", "GIT_EDITOR=true",
	"GIT_TERMINAL_PROMPT=0" };

const char *
layout_variable(const struct layout *layout, const char *name)
{
	struct str rest = layout->setup->environment, variable;
	size_t length = strlen(name);

	while (str_split(&rest, '\0', &variable))
		if (str_starts(variable, name) && variable.len > length + 1 &&
		    variable.ptr[length] == '=')
			return variable.ptr + length + 1;
	return NULL;
}

uint64_t
layout_limit(const struct layout *layout, enum conf_limit limit)
{
	uint64_t value = conf_limit(layout->conf, limit);

	return value == CONF_UNLIMITED ? 0 : value;
}

/*
 * The pages of a tmpfs count as memory, and killing a command does not free
 * them, so all of them together must stay well under the limit.
 */
uint64_t
layout_tmpfs_size(const struct layout *layout, const char *target)
{
	uint64_t memory = layout_limit(layout, LIMIT_MEMORY);

	if (strcmp(target, "/tmp") == 0 || strcmp(target, layout->home) == 0)
		return memory / 4;
	return memory / 8;
}

/* Not getpwuid(3), which may leave a socket to a name service open. */
static char *
user_name(void)
{
	FILE *file = fopen("/etc/passwd", "re");
	const struct passwd *entry;
	char *name = NULL;

	if (file != NULL) {
		while (name == NULL && (entry = fgetpwent(file)) != NULL)
			if (entry->pw_uid == getuid())
				name = xstrdup(entry->pw_name);
		fclose(file);
	}
	return name != NULL ? name : xstrdup("user");
}

/* The user's own path, unless passwd(5) or --tmpfs could not spell it. */
static const char *
private_home(const struct setup *setup)
{
	struct str home = str_from(setup->home);

	if (!str_starts(home, "/") || !utf8_valid(home) ||
	    !path_is_normal(str_slice(home, 1, home.len)) ||
	    strpbrk(setup->home, ":,\r\n") != NULL ||
	    path_within(setup->home, setup->project) ||
	    path_within(setup->home, "/dev"))
		return SPARE_HOME;
	return setup->home;
}

/* The home folder may be reached through a link; nothing beneath it may. */
static char *
declared_source(const struct layout *layout, const char *path)
{
	const char *home = layout->setup->home;
	char *real_home, *source;

	if (strlen(home) < 2 || !path_within(path, home) ||
	    (real_home = realpath(home, NULL)) == NULL)
		return xstrdup(path);
	source = xasprintf("%s%s", real_home, path + strlen(home));
	free(real_home);
	return source;
}

static void
add_declared(struct layout *layout, const struct conf_mount *mount)
{
	char *source = declared_source(layout, mount->path);
	char *real = realpath(source, NULL);
	struct stat status;

	if (real == NULL || stat(real, &status) == -1)
		fatal_status(STATUS_USAGE,
		    "mount %s: %m; create it, or remove the statement",
		    mount->path);
	if (strcmp(real, source) != 0)
		fatal_status(STATUS_USAGE,
		    "mount %s: a link is never mounted; if you mean its "
		    "target, say \"mount %s\"",
		    mount->path, real);
	if (!S_ISDIR(status.st_mode) && !S_ISREG(status.st_mode))
		fatal_status(STATUS_USAGE,
		    "mount %s: only a folder or a regular file can be mounted",
		    mount->path);
	/* Under its real name, the project's protections apply to it. */
	mounts_add(&layout->mounts,
	    mount->writable ? MOUNT_WRITABLE : MOUNT_READ_ONLY, source,
	    path_within(source, layout->setup->project) ||
		    path_within(layout->setup->project, source) ?
		source :
		mount->path);
	free(real);
	free(source);
}

static char *
own_file(const struct layout *layout, const char *name)
{
	char *path = path_real(layout->setup->libexec, name);

	if (path == NULL)
		fatal("%s/%s: %m; build or install agentd again",
		    layout->setup->libexec, name);
	return path;
}

static void
add_ca_file(struct layout *layout)
{
	char *real = realpath(layout->conf->ca_file, NULL);

	if (real == NULL)
		fatal_status(
		    STATUS_USAGE, "ca-file %s: %m", layout->conf->ca_file);
	if (strcmp(real, layout->conf->ca_file) != 0 &&
	    (path_within(layout->conf->ca_file, layout->setup->project) ||
		mounts_writable(&layout->mounts, layout->conf->ca_file)))
		fatal_status(STATUS_USAGE,
		    "ca-file %s: commands could redirect this link; name the "
		    "file itself",
		    layout->conf->ca_file);
	mounts_add(&layout->mounts, MOUNT_READ_ONLY, real, STREAMS_CA_FILE);
	free(real);
}

void
layout_init(struct layout *layout, struct hub *hub, const struct conf *conf,
    const struct setup *setup)
{
	struct mounts *mounts = &layout->mounts;
	char *runner;

	*layout = (struct layout){ .hub = hub,
		.conf = conf,
		.setup = setup,
		.home = private_home(setup),
		.user = user_name() };
	layout->empty = own_file(layout, "empty");
	runner = own_file(layout, "agentd-runner");
	mounts_add(mounts, MOUNT_READ_ONLY, runner, RUNNER_PATH);
	mounts_add(mounts, MOUNT_READ_ONLY, runner, RUNNER_JOB_PATH);
	free(runner);
	mounts_add(mounts, MOUNT_PRIVATE, NULL, "/tmp");
	mounts_add(mounts, MOUNT_PRIVATE, NULL, layout->home);
	for (size_t i = 0; i < conf->mount_count; i++)
		add_declared(layout, &conf->mounts[i]);
	if (conf->ca_file != NULL)
		add_ca_file(layout);
	if (conf->image == NULL)
		image_add_mounts(mounts);
}

static void
show_read_only(struct layout *layout, const char *path)
{
	struct stat status;

	if (!path_stat_direct(path, &status))
		fatal("cannot show %s: %m; start again", path);
	mounts_add(&layout->mounts, MOUNT_READ_ONLY, path, path);
}

void
layout_add_mount(struct layout *layout, const struct imsg *message)
{
	struct str name = message->workspace_mount.path;
	uint64_t kind = message->workspace_mount.kind;
	char *path;

	if (++layout->mount_count > LAYOUT_MOUNTS_MAX ||
	    str_has_byte(name, '\0'))
		channel_violation(message, "too many, or a NUL");
	if (kind == WORKSPACE_OBJECTS) {
		gitdir_mount(layout, name.ptr);
		return;
	}
	if (kind != WORKSPACE_SHOWN || !path_is_normal(name))
		channel_violation(message, "not a path within the project");
	path = xasprintf("%s/%s", layout->setup->project, name.ptr);
	show_read_only(layout, path);
	free(path);
}

static bool
seen_writable(const struct layout *layout, const char *path)
{
	const struct mount *mount = mounts_covering(&layout->mounts, path);

	return mount != NULL && mount->kind == MOUNT_WRITABLE &&
	    !path_within(path, layout->setup->project);
}

/*
 * A mount point cannot be renamed, so the folders above are made mount points
 * too.  Otherwise a command could move one aside and put its own in place.
 */
static void
protect_executable(struct layout *layout, const char *name)
{
	char *path = path_real(layout->setup->libexec, name), *slash;

	if (path != NULL && seen_writable(layout, path)) {
		mounts_add(&layout->mounts, MOUNT_READ_ONLY, path, path);
		while ((slash = strrchr(path, '/')) != path) {
			*slash = '\0';
			if (seen_writable(layout, path))
				mounts_add(&layout->mounts, MOUNT_WRITABLE,
				    path, path);
		}
	}
	free(path);
}

void
layout_finish(struct layout *layout, uint64_t workspace)
{
	const struct setup *setup = layout->setup;

	layout->workspace = workspace == 0 ?
	    xstrdup(setup->project) :
	    xasprintf("%s/%" PRIu64 "/tree", setup->workspaces, workspace);
	mounts_add(
	    &layout->mounts, MOUNT_WRITABLE, layout->workspace, setup->project);
	protect_executable(layout, ".");
	protect_executable(layout, "../../bin/agentd");
	protect_executable(layout, "../../bin/agentctl");
	mounts_settle(&layout->mounts);
}

/* PATH has the mounted folders of the host's PATH, then the system's. */
static void
add_search_path(const struct layout *layout, struct buf *out)
{
	struct str rest = str_from(layout_variable(layout, "PATH")), entry;

	buf_add_text(out, "PATH=");
	while (str_split(&rest, ':', &entry)) {
		char *folder = str_dup(entry);
		char *listed = xasprintf(":%s:", folder);
		const struct mount *mount =
		    mounts_covering(&layout->mounts, folder);

		if (mount != NULL && mount->source != NULL &&
		    strstr(":" SYSTEM_PATH ":", listed) == NULL)
			buf_printf(out, "%s:", folder);
		free(listed);
		free(folder);
	}
	buf_add(out, SYSTEM_PATH, sizeof(SYSTEM_PATH));
}

static void
add_variable(struct buf *out, const char *name, const char *value)
{
	buf_printf(out, "%s=%s", name, value);
	buf_add_byte(out, '\0');
}

void
layout_runner_setup(const struct layout *layout, const struct streams *streams,
    struct buf *frame)
{
	const struct conf *conf = layout->conf;
	struct buf environment = { 0 }, proxy = { 0 }, *out = &environment;

	/* A named image has a PATH of its own. */
	if (conf->image == NULL)
		add_search_path(layout, out);
	add_variable(out, "HOME", layout->home);
	add_variable(out, "USER", layout->user);
	add_variable(out, "LOGNAME", layout->user);
	for (size_t i = 0; i < NITEMS(fixed_variables); i++)
		buf_add(
		    out, fixed_variables[i], strlen(fixed_variables[i]) + 1);
	streams_setup(streams, &proxy, out);
	for (size_t i = 0; i < conf->env_count; i++)
		add_variable(out, conf->env[i].name, conf->env[i].value);
	add_variable(out, "AGENTD_SESSION_TOKEN", layout->setup->token);
	imsg_encode(frame, PROC_TOOL, PROC_RUNNER,
	    IMSG(runner_setup, .version = RUNNER_VERSION,
		.memory = layout_limit(layout, LIMIT_MEMORY),
		.processes = layout_limit(layout, LIMIT_PROCESSES),
		.project = str_from(layout->setup->project),
		.environment = buf_str(out), .proxy = buf_str(&proxy)));
	buf_free(&environment);
	buf_free(&proxy);
}
