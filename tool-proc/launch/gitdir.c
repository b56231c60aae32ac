/*
 * The git folder of a worktree or submodule.  The project's .git file can name
 * any folder, so it is believed only if that folder, which commands cannot have
 * written, names the project in return.
 */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "tool-proc/launch/gitdir.h"
#include "tool-proc/launch/path.h"

#define CONFIG_MAX MIB

/* Folders of credentials, or of agentd's configuration and state. */
static const char *const private_folders[] = { ".aws", ".azure", ".config",
	".docker", ".gnupg", ".kube", ".local/share/containers",
	".local/share/keyrings", ".local/state", ".password-store", ".ssh" };
static const char *const private_variables[] = { "XDG_CONFIG_HOME",
	"XDG_RUNTIME_DIR", "XDG_STATE_HOME" };

static void
unquote(struct str text, struct buf *value)
{
	bool quoted = false;
	size_t end = 0;

	buf_truncate(value, 0);
	for (size_t i = 0; i < text.len; i++) {
		char byte = text.ptr[i];

		if (!quoted && (byte == '#' || byte == ';'))
			break;
		if (byte == '"') {
			quoted = !quoted;
			continue;
		}
		if (quoted || (byte != ' ' && byte != '\t'))
			end = value->len + 1;
		if (byte == '\\' && ++i < text.len) {
			byte = text.ptr[i];
			byte = byte == 'n' ? '\n' : byte == 't' ? '\t' : byte;
		}
		buf_add_byte(value, byte);
	}
	buf_truncate(value, end);
}

bool
gitdir_core_worktree(struct str config, struct buf *value)
{
	struct str line;
	bool in_core = false, found = false;

	while (str_split(&config, '\n', &line)) {
		size_t equals;

		line = str_trim(line);
		equals = str_find(line, STR("="));
		if (str_starts(line, "[")) {
			in_core = str_is_nocase(line, "[core]");
		} else if (in_core && equals != STR_NONE &&
		    str_is_nocase(
			str_trim(str_slice(line, 0, equals)), "worktree")) {
			unquote(str_trim(str_slice(line, equals + 1, line.len)),
			    value);
			found = true;
		}
	}
	return found;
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

static bool
is_submodule_of(const char *folder, const char *project)
{
	struct buf config = { 0 }, value = { 0 };
	bool same = path_read(folder, "config", CONFIG_MAX, &config) &&
	    gitdir_core_worktree(buf_str(&config), &value) &&
	    leads_to(folder, buf_text(&value), project);

	buf_free(&config);
	buf_free(&value);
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
overlaps(const char *folder, const char *base, const char *name)
{
	char *other = name != NULL ? path_real(base, name) : NULL;
	bool either = other != NULL &&
	    (path_within(folder, other) || path_within(other, folder));

	free(other);
	return either;
}

static bool
is_private(const struct layout *layout, const char *folder)
{
	const char *home = layout->setup->home;
	char *real_home = path_real("/", home);
	bool found = real_home != NULL && path_within(real_home, folder);

	free(real_home);
	for (size_t i = 0; i < NITEMS(private_folders); i++)
		found = found || overlaps(folder, home, private_folders[i]);
	for (size_t i = 0; i < NITEMS(private_variables); i++)
		found = found ||
		    overlaps(folder, home,
			layout_variable(layout, private_variables[i]));
	return found;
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
gitdir_mount(struct layout *layout)
{
	const char *project = layout->setup->project, *why = "does not exist";
	enum mount_kind kind =
	    layout->conf->git_writable ? MOUNT_WRITABLE : MOUNT_READ_ONLY;
	char *folder = path_real(project, layout->git_claim), *common = NULL;
	const struct mount *seen =
	    folder != NULL ? mounts_covering(&layout->mounts, folder) : NULL;

	if (seen != NULL && seen->source != NULL) {
		/* Nothing more is shown, but its hooks need protecting. */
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
		    layout->git_claim, why);
	free(common);
	free(folder);
}
