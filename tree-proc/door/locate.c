/*
 * Find the git folder of a worktree or submodule.  A .git file can name any
 * folder, so it is believed only if that folder names the worktree in return.
 * This runs before the door is confined.  So a confined child reads the .git
 * file, and what is read outside the project is only compared.
 */
#include <sys/stat.h>

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/io.h"
#include "lib/path/normal.h"
#include "lib/path/private.h"
#include "tree-proc/door/door.h"

#define CONFIG_MAX MIB
#define READ_SECONDS 10

static char *
path_real(const char *folder, const char *path)
{
	char *whole = xasprintf("%s/%s", path[0] == '/' ? "" : folder, path);
	char *real = realpath(whole, NULL);

	free(whole);
	return real;
}

static bool
path_read(const char *folder, const char *name, size_t max, struct buf *out)
{
	char *path = xasprintf("%s/%s", folder, name);
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
	bool ok = fd >= 0 && io_read_all(fd, out, max);

	if (fd >= 0)
		close(fd);
	free(path);
	return ok;
}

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

static bool
is_private(const struct imsg *request, const char *folder)
{
	const char *home = request->door_open.home.ptr;
	char *real_home = path_real("/", home);
	bool holds_home = real_home != NULL && path_within(real_home, folder);

	free(real_home);
	return holds_home ||
	    private_overlaps(folder, home, request->door_open.environment,
		request->door_open.store.ptr);
}

static const char *
objection(const struct imsg *request, const char *common)
{
	if (common == NULL)
		return "does not name this project as its worktree";
	if (!has_entry(common, "HEAD", S_IFREG) ||
	    !has_entry(common, "objects", S_IFDIR))
		return "is not part of a repository";
	/* An archive can dress up the folder that it is unpacked in. */
	if (path_within(request->door_open.project.ptr, common) &&
	    !str_ends(str_from(common), ".git"))
		return "belongs to a folder that holds the project";
	if (is_private(request, common))
		return "lies with credentials or with agentd's own files";
	return NULL;
}

static char *
claimed_folder(const struct door *door, const char *top)
{
	char *file = xasprintf("%s/.git", top), *folder = NULL;
	struct door_result result = { 0 };
	struct str text;

	door_run(door,
	    IMSG(door_run, .seconds = READ_SECONDS,
		.readable = { file, strlen(file) + 1 },
		.input_file = str_from(file)),
	    &result);
	text = str_trim(buf_str(&result.output));
	if (result.status == 0 && str_starts(text, "gitdir: ") &&
	    text.len < PATH_MAX) {
		char *claim =
		    str_dup(str_slice(text, strlen("gitdir: "), text.len));

		folder = path_real(top, claim);
		free(claim);
	}
	buf_free(&result.output);
	buf_free(&result.error);
	free(file);
	return folder;
}

void
door_locate(
    const struct door *door, const struct imsg *request, struct location *found)
{
	const char *top = request->door_open.top.ptr;
	char *own = xasprintf("%s/.git", top);

	found->folder = has_entry(top, ".git", S_IFDIR) ?
	    path_real(top, ".git") :
	    claimed_folder(door, top);
	if (found->folder == NULL) {
		found->objection = "does not exist";
	} else if (strcmp(found->folder, own) == 0 ||
	    path_within(found->folder, request->door_open.project.ptr)) {
		found->common = xstrdup(found->folder);
	} else {
		found->common = common_folder(found->folder, top);
		found->objection = objection(request, found->common);
	}
	free(own);
}
