/*
 * The git folder of a worktree or submodule.  The project's .git file can name
 * any folder, so it is believed only if that folder, which commands cannot have
 * written, names the project in return.  This runs before confinement, so it
 * reads nothing in the project, and only compares what it reads outside.
 */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "lib/path/private.h"
#include "tool-proc/launch/gitdir.h"
#include "tool-proc/launch/path.h"

#define CONFIG_MAX MIB

struct overlap {
	const struct layout *layout;
	const char *folder;
	bool found;
};

static bool
leads_to(const char *folder, const char *path, const char *target)
{
	char *resolved = path_real(folder, path);
	bool same = resolved != NULL && strcmp(resolved, target) == 0;

	free(resolved);
	return same;
}

/* Whether a file of one line holds a path to the target. */
static bool
points_to(const char *folder, const char *name, const char *target)
{
	struct buf text = { 0 };
	bool same = path_read(folder, name, PATH_MAX, &text);

	if (str_ends(buf_str(&text), "\n"))
		buf_truncate(&text, text.len - 1);
	same = same && leads_to(folder, buf_text(&text), target);
	buf_free(&text);
	return same;
}

/* The way from one absolute, normal folder to another. */
static void
add_relative(struct buf *out, const char *from, const char *to)
{
	char *above = xstrdup(from);
	const char *rest;

	while (!path_within(to, above)) {
		*strrchr(above, '/') = '\0';
		buf_add_text(out, out->len > 0 ? "/.." : "..");
	}
	rest = to + strlen(above);
	buf_add_text(out, rest + (out->len == 0 && rest[0] == '/'));
	free(above);
}

/* Whether [core] has the very line that git writes for this worktree. */
static bool
has_worktree_line(struct str config, const char *path)
{
	const char *quote =
	    strpbrk(path, "#;") != NULL || str_ends(str_from(path), " ") ?
	    "\"" :
	    "";
	struct buf wanted = { 0 };
	struct str line;
	bool in_core = false, found = false;

	buf_printf(&wanted, "worktree = %s", quote);
	for (; *path != '\0'; path++) {
		if (strchr("\n\t\"\\", *path) != NULL)
			buf_add_byte(&wanted, '\\');
		buf_add_byte(&wanted,
		    *path == '\n'     ? 'n' :
			*path == '\t' ? 't' :
					*path);
	}
	buf_add_text(&wanted, quote);
	while (!found && str_split(&config, '\n', &line)) {
		line = str_trim(line);
		if (str_starts(line, "["))
			in_core = str_is(line, "[core]");
		found = in_core && str_equal(line, buf_str(&wanted));
	}
	buf_free(&wanted);
	return found;
}

/* "git submodule" writes a relative path, and "git init" an absolute one. */
static bool
is_submodule_of(const char *folder, const char *project)
{
	struct buf config = { 0 }, relative = { 0 };
	bool same;

	add_relative(&relative, folder, project);
	same = path_read(folder, "config", CONFIG_MAX, &config) &&
	    (has_worktree_line(buf_str(&config), buf_text(&relative)) ||
		has_worktree_line(buf_str(&config), project));
	buf_free(&config);
	buf_free(&relative);
	return same;
}

/* A worktree's folder is COMMON/worktrees/NAME, so COMMON holds them both. */
static char *
common_folder(const char *folder, const char *project)
{
	char *common = path_real(folder, "../..");
	char *dot_git = xasprintf("%s/.git", project);
	char *parent = path_real(folder, "..");

	if (common == NULL || parent == NULL ||
	    !str_ends(str_from(parent), "/worktrees") ||
	    !points_to(folder, "gitdir", dot_git) ||
	    !points_to(folder, "commondir", common)) {
		free(common);
		common =
		    is_submodule_of(folder, project) ? xstrdup(folder) : NULL;
	}
	free(parent);
	free(dot_git);
	return common;
}

static bool
has_entry(const char *folder, const char *name, mode_t type)
{
	char *path = xasprintf("%s/%s", folder, name);
	struct stat status;
	bool found =
	    stat(path, &status) == 0 && (status.st_mode & S_IFMT) == type;

	free(path);
	return found;
}

static const char *
variable(void *overlap, const char *name)
{
	return layout_variable(((struct overlap *)overlap)->layout, name);
}

static void
note_overlap(void *context, const char *path, const char *what UNUSED)
{
	struct overlap *overlap = context;
	char *real = path_real("/", path);

	overlap->found |= real != NULL &&
	    (path_within(overlap->folder, real) ||
		path_within(real, overlap->folder));
	free(real);
}

static bool
is_private(const struct layout *layout, const char *folder)
{
	const char *home = layout->setup->home;
	char *real_home = path_real("/", home);
	struct overlap overlap = { layout, folder,
		real_home != NULL && path_within(real_home, folder) };

	free(real_home);
	private_each(&(struct private_visitor){
	    home, variable, note_overlap, &overlap });
	return overlap.found;
}

/* Why the folder must not be mounted, or NULL. */
static const char *
objection(const struct layout *layout, const char *common)
{
	if (common == NULL)
		return "does not name this project as its worktree";
	if (!has_entry(common, "HEAD", S_IFREG) ||
	    !has_entry(common, "objects", S_IFDIR))
		return "is not part of a repository";
	/* An archive can dress up the folder that it is unpacked in. */
	if (path_within(layout->setup->project, common) &&
	    !str_ends(str_from(common), ".git"))
		return "belongs to a folder that holds the project";
	if (is_private(layout, common))
		return "lies with credentials or with agentd's own files";
	return NULL;
}

void
gitdir_mount(struct layout *layout, const char *claim)
{
	const char *project = layout->setup->project, *why = "does not exist";
	enum mount_kind kind = layout->conf->git == GIT_WRITABLE ?
	    MOUNT_WRITABLE :
	    MOUNT_READ_ONLY;
	char *folder = path_real(project, claim), *common = NULL;
	const struct mount *seen =
	    folder != NULL ? mounts_covering(&layout->mounts, folder) : NULL;

	if (seen != NULL && seen->source != NULL) {
		/* It is already in a mount; if writable, protect its hooks. */
		if (seen->kind == MOUNT_WRITABLE &&
		    !path_within(project, folder))
			mounts_add(&layout->mounts, kind, folder, folder);
		why = NULL;
	} else if (folder != NULL) {
		common = common_folder(folder, project);
		if ((why = objection(layout, common)) == NULL)
			mounts_add(&layout->mounts, kind, common, common);
	}
	if (why != NULL)
		child_notice(layout->hub, NOTICE_WARNING,
		    "git will not work in the sandbox: .git names %s, which "
		    "%s; try \"git worktree repair\", or a mount statement",
		    claim, why);
	free(common);
	free(folder);
}
