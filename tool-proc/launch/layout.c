/* What the sandbox is to hold: its mounts and its user. */
#include <sys/statvfs.h>

#include <fcntl.h>
#include <inttypes.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "imsg/runner.h"
#include "tool-proc/launch/etc.h"
#include "tool-proc/launch/home.h"
#include "tool-proc/launch/image.h"
#include "tool-proc/launch/layout.h"
#include "tool-proc/launch/objects.h"
#include "tool-proc/launch/path.h"
#include "tool-proc/launch/toolchains.h"
#include "tool-proc/relay/streams.h"

const char *
layout_variable(const struct layout *layout, const char *name)
{
	return str_variable(layout->setup->environment, name);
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
	const char *project = layout->setup->project;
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
	/* Under its real name, the workspace covers the project within it. */
	if (!path_within(source, project))
		mounts_add(&layout->mounts,
		    mount->writable ? MOUNT_WRITABLE : MOUNT_READ_ONLY, source,
		    path_within(project, source) ? source : mount->path)
		    ->origin = ORIGIN_DECLARED;
	else if (!mount->skills)
		child_notice(layout->hub, NOTICE_WARNING,
		    "mount %s has no effect, since commands have a copy of the project; \"deny write\" keeps changes from crossing",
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
		.home = home_path(setup),
		.user = user_name(),
		.access = ACCESS_WRITABLE };
	layout->empty = own_file(layout, "empty");
	runner = own_file(layout, "agentd-runner");
	mounts_add(mounts, MOUNT_READ_ONLY, runner, RUNNER_PATH);
	mounts_add(mounts, MOUNT_READ_ONLY, runner, RUNNER_JOB_PATH);
	free(runner);
	mounts_add(mounts, MOUNT_PRIVATE, NULL, "/tmp");
	home_mount(layout);
	for (size_t i = 0; i < conf->mount_count; i++)
		add_declared(layout, &conf->mounts[i]);
	if (conf->ca_file != NULL)
		add_ca_file(layout);
	if (conf->image == NULL) {
		image_add_mounts(mounts);
		etc_mount(layout);
		toolchains_mount(layout);
	}
}

static void
show_read_only(struct layout *layout, struct str name)
{
	char *path =
	    xasprintf("%s/%.*s", layout->setup->project, STR_ARG(name));
	struct stat status;

	if (!path_stat_direct(path, &status))
		fatal("cannot show %s: %m; start again", path);
	if (!S_ISDIR(status.st_mode) && !S_ISREG(status.st_mode))
		fatal("cannot show %s: it is not a folder or a regular file",
		    path);
	mounts_add(&layout->mounts, MOUNT_READ_ONLY, path, path)->origin =
	    ORIGIN_SHOWN;
	free(path);
}

void
layout_add_mount(struct layout *layout, const struct imsg *message)
{
	struct str path = message->workspace_mount.path;
	uint64_t kind = message->workspace_mount.kind;

	if (kind == WORKSPACE_OBJECTS) {
		if (++layout->objects_count > LAYOUT_OBJECTS_MAX ||
		    str_has_byte(path, '\0'))
			channel_violation(message, "too many, or a NUL");
		if (layout->access != ACCESS_NONE)
			objects_mount(layout, path.ptr);
		return;
	}
	if (kind != WORKSPACE_SHOWN || !path_is_normal(path))
		channel_violation(message, "not a path within the project");
	if (++layout->shown_count > LAYOUT_SHOWN_MAX)
		channel_violation(message, "too many");
	if (layout->access != ACCESS_NONE)
		show_read_only(layout, path);
}

/*
 * The declared mount through which commands could write a real path, or NULL.
 */
static const struct mount *
declared_writable(const struct layout *layout, const char *path)
{
	for (size_t i = 0; i < layout->mounts.count; i++) {
		const struct mount *mount = &layout->mounts.list[i];

		if (mount->origin == ORIGIN_DECLARED &&
		    mount->kind == MOUNT_WRITABLE &&
		    path_within(path, mount->source))
			return mount;
	}
	return NULL;
}

/*
 * A mount point cannot be renamed, so the folders above one are made mount
 * points too.  Otherwise a command could move one aside, and put its own in
 * its place on the host.
 */
static void
pin_parents(struct layout *layout, const char *path, const char *seen_at)
{
	char *source = xstrdup(path), *target = xstrdup(seen_at);

	for (;;) {
		const struct mount *mount;

		*strrchr(source, '/') = '\0';
		*strrchr(target, '/') = '\0';
		if (declared_writable(layout, source) == NULL ||
		    !mounts_show(&layout->mounts, target))
			break;
		mount = mounts_covering(&layout->mounts, target);
		if (mount->kind == MOUNT_WRITABLE)
			mounts_add(
			    &layout->mounts, MOUNT_WRITABLE, source, target);
	}
	free(source);
	free(target);
}

void
layout_protect(struct layout *layout, const char *path)
{
	const struct mount *mount = declared_writable(layout, path);
	char *target;

	if (mount == NULL || path_within(path, layout->setup->project))
		return;
	target = xasprintf("%s%s", mount->target, path + strlen(mount->source));
	pin_parents(layout, path, target);
	mounts_add(&layout->mounts, MOUNT_READ_ONLY, path, target);
	free(target);
}

static void
protect_executable(struct layout *layout, const char *name)
{
	char *path = path_real(layout->setup->libexec, name);

	if (path != NULL)
		layout_protect(layout, path);
	free(path);
}

/* The real path of a folder that agentd-tree has made, or NULL. */
static char *
workspace_folder(const struct setup *setup, uint64_t number, const char *name)
{
	char *all = realpath(setup->workspaces, NULL), *path = NULL;
	struct stat status;

	if (all != NULL)
		path = xasprintf("%s/%" PRIu64 "/%s", all, number, name);
	if (path != NULL &&
	    (!path_stat_direct(path, &status) || !S_ISDIR(status.st_mode))) {
		free(path);
		path = NULL;
	}
	free(all);
	return path;
}

static void
add_git_settings(struct layout *layout, uint64_t number)
{
	char *folder = workspace_folder(layout->setup, number, "settings");

	if (folder != NULL)
		mounts_add(&layout->mounts, MOUNT_READ_ONLY, folder,
		    LAYOUT_GIT_SETTINGS)
		    ->origin = ORIGIN_STATE;
	free(folder);
}

/*
 * The folders above a shown part become mount points, so that no command can
 * swap one for a link while an MCP server's engine mounts beneath it.
 */
static void
pin_shown(struct layout *layout, enum mount_kind kind)
{
	struct mounts *mounts = &layout->mounts;
	const char *project = layout->setup->project;

	for (size_t i = 0, count = mounts->count; i < count; i++) {
		char *target;

		if (mounts->list[i].origin != ORIGIN_SHOWN)
			continue;
		target = xstrdup(mounts->list[i].target);
		for (*strrchr(target, '/') = '\0';
		     strlen(target) > strlen(project);
		     *strrchr(target, '/') = '\0') {
			char *source = xasprintf("%s%s", layout->workspace,
			    target + strlen(project));

			mounts_add(mounts, kind, source, target)->origin =
			    ORIGIN_STATE;
			free(source);
		}
		free(target);
	}
}

static void
add_workspace(struct layout *layout, uint64_t number)
{
	const struct setup *setup = layout->setup;
	enum mount_kind kind = layout->access == ACCESS_WRITABLE ?
	    MOUNT_WRITABLE :
	    MOUNT_READ_ONLY;
	struct statvfs system;

	if (layout->workspace == NULL) {
		layout->workspace = workspace_folder(setup, number, "tree");
		add_git_settings(layout, number);
	}
	if (layout->workspace == NULL)
		fatal("%s/%" PRIu64 "/tree is not a folder; start again",
		    setup->workspaces, number);
	mounts_add(&layout->mounts, kind, layout->workspace, setup->project)
	    ->origin = ORIGIN_STATE;
	pin_shown(layout, kind);
	if (statvfs(layout->workspace, &system) == 0 &&
	    (system.f_flag & ST_NOEXEC) != 0)
		child_notice(layout->hub, NOTICE_WARNING,
		    "the project's programs will not run, since %s is mounted noexec; set XDG_STATE_HOME to a folder that is not",
		    setup->state);
}

/*
 * Engines follow links to make a mount point, and an earlier session's commands
 * may have left any in our folders.  The list is settled, so the nearest mount
 * before this one that holds it is the one beneath it.
 */
static void
make_mount_point(const struct mounts *mounts, const struct mount *mount)
{
	const struct mount *outer = mount;
	struct stat status = { .st_mode = S_IFDIR };
	int folder;

	do {
		if (outer-- == mounts->list)
			return;
	} while (!path_within(mount->target, outer->target));
	if (outer->origin != ORIGIN_STATE)
		return;
	folder = path_open_folder(AT_FDCWD, outer->source);
	if (folder == -1 ||
	    (mount->source != NULL && mount->origin != ORIGIN_STATE &&
		stat(mount->source, &status) == -1) ||
	    !path_make(folder, mount->target + strlen(outer->target) + 1,
		S_ISDIR(status.st_mode)))
		fatal("cannot make a place for %s in %s: %m", mount->target,
		    outer->source);
	close(folder);
}

void
layout_finish(struct layout *layout, uint64_t workspace)
{
	const char *project = layout->setup->project;
	struct mounts *mounts = &layout->mounts;

	pin_parents(layout, project, project);
	if (layout->access != ACCESS_NONE)
		add_workspace(layout, workspace);
	else if (mounts_show(mounts, project))
		mounts_add(mounts, MOUNT_MASK_FOLDER, NULL, project);
	protect_executable(layout, ".");
	protect_executable(layout, "../../bin/agentd");
	protect_executable(layout, "../../bin/agentctl");
	if (layout->conf->image == NULL)
		image_add_var_tmp(mounts);
	mounts_settle(mounts);
	for (size_t i = 0; i < mounts->count; i++)
		make_mount_point(mounts, &mounts->list[i]);
}
