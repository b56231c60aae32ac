/* git's effective configuration on the user's side, and what it points at. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "lib/path/normal.h"
#include "tree-proc/git/private.h"

#define INCLUDES_MAX 32

/* From githooks(5).  A folder outside the project cannot be listed. */
static const char *const hook_names[] = { "applypatch-msg", "commit-msg",
	"fsmonitor-watchman", "p4-changelist", "p4-post-changelist",
	"p4-pre-submit", "p4-prepare-changelist", "post-applypatch",
	"post-checkout", "post-commit", "post-index-change", "post-merge",
	"post-receive", "post-rewrite", "post-update", "pre-applypatch",
	"pre-auto-gc", "pre-commit", "pre-merge-commit", "pre-push",
	"pre-rebase", "pre-receive", "prepare-commit-msg", "proc-receive",
	"push-to-checkout", "reference-transaction", "sendemail-validate",
	"update" };

struct setting {
	struct str scope, key, value;
	char *file; /* absolute; or NULL */
};

static struct str
variable(const struct repo *repo, const char *name)
{
	return str_from(str_variable(repo->git->tree->setup.environment, name));
}

/* ".." stays, since the gate follows each step of the way. */
static void
add_absolute(struct buf *list, const struct repo *repo, struct str folder,
    struct str path)
{
	if (str_starts(path, "~/")) {
		folder = str_from(repo->git->tree->setup.home);
		path = str_slice(path, 2, path.len);
	}
	if (!str_starts(path, "/"))
		buf_printf(list, "%.*s/", STR_ARG(folder));
	list_add(list, path);
}

static void
add_in_xdg(struct buf *list, const struct repo *repo, const char *name)
{
	struct str folder = variable(repo, "XDG_CONFIG_HOME");

	if (folder.len > 0)
		buf_printf(list, "%.*s/git/%s%c", STR_ARG(folder), name, '\0');
	else
		buf_printf(list, "%s/.config/git/%s%c",
		    repo->git->tree->setup.home, name, '\0');
}

/* The files that git reads if they exist. */
static void
add_usual_files(struct buf *list, const struct repo *repo)
{
	static const char *const names[] = { "GIT_CONFIG_GLOBAL",
		"GIT_CONFIG_SYSTEM" };

	list_add(list, STR("/etc/gitconfig"));
	add_absolute(list, repo, STR(""), STR("~/.gitconfig"));
	add_in_xdg(list, repo, "config");
	for (size_t i = 0; i < NITEMS(names); i++)
		if (variable(repo, names[i]).len > 0)
			add_absolute(list, repo, str_from(repo->worktree),
			    variable(repo, names[i]));
	if (repo->folder != NULL)
		buf_printf(list, "%s/config%c%s/config.worktree%c",
		    repo->common != NULL ? repo->common : repo->folder, '\0',
		    repo->folder, '\0');
}

static bool
has_type(const char *path, unsigned type)
{
	struct stat status;

	return stat(path, &status) == 0 && (status.st_mode & S_IFMT) == type;
}

/*
 * A word counts unless it is a folder, or is absent and looks like no file's
 * name.  One that follows a variable is taken to be in the worktree.
 */
static void
add_command(struct repo *repo, struct str command)
{
	struct buf words = { 0 }, path = { 0 };
	struct str rest, word, skipped;

	settings_add_words(&words, command);
	for (rest = buf_str(&words); str_split(&rest, '\0', &word);) {
		if (str_starts(word, "ext::"))
			word = str_slice(word, strlen("ext::"), word.len);
		if (str_starts(word, "/"))
			list_add(&repo->config.paths, word);
		if (str_starts(word, "$HOME/"))
			add_absolute(&repo->config.paths, repo,
			    str_from(repo->git->tree->setup.home),
			    str_slice(word, strlen("$HOME/"), word.len));
		if (str_starts(word, "/") || str_starts(word, "$"))
			str_split(&word, '/', &skipped);
		buf_truncate(&path, 0);
		add_absolute(&path, repo, str_from(repo->worktree), word);
		if (has_type(path.ptr, S_IFREG) ||
		    (!has_type(path.ptr, S_IFDIR) &&
			(str_has_byte(word, '/') || str_has_byte(word, '.'))))
			buf_add_str(&repo->config.paths, buf_str(&path));
	}
	buf_free(&words);
	buf_free(&path);
}

static void
add_include(struct repo *repo, const struct setting *setting, struct buf *later)
{
	const char *file = setting->file != NULL ? setting->file : "/";
	struct str folder = { file, (size_t)(strrchr(file, '/') - file) };

	add_absolute(&repo->config.files, repo, folder, setting->value);
	/* It takes effect when the user switches branch. */
	if (str_starts(setting->key, "includeif.onbranch:"))
		add_absolute(later, repo, folder, setting->value);
}

static void
note_what_runs(
    struct repo *repo, const struct setting *setting, struct buf *later)
{
	struct git_config *config = &repo->config;
	struct str key = setting->key, value = setting->value;

	if (setting->file != NULL &&
	    !list_has(buf_str(&config->files), str_from(setting->file)))
		list_add(&config->files, str_from(setting->file));
	if (value.len == 0)
		return;
	if (str_is(key, "include.path") ||
	    (str_starts(key, "includeif.") && str_ends(key, ".path")))
		add_include(repo, setting, later);
	else if (str_is(key, "core.hookspath"))
		add_absolute(
		    &config->hooks, repo, str_from(repo->worktree), value);
	else if (str_is(key, "init.templatedir"))
		add_absolute(
		    &config->paths, repo, str_from(repo->worktree), value);
	else if (settings_is_command(key, value))
		add_command(repo, value);
}

static bool
is_personal(const struct setting *setting)
{
	return str_is(setting->scope, "global") ||
	    str_is(setting->scope, "system");
}

/*
 * The model will see this file, so a repository may name only one of its own.
 */
static void
note_excludes(struct repo *repo, const struct setting *setting)
{
	struct buf *path = &repo->config.excludes;

	if (!is_personal(setting) &&
	    !(is_tree_path(setting->value) && !str_starts(setting->value, "~")))
		return;
	buf_truncate(path, 0);
	add_absolute(path, repo, str_from(repo->worktree), setting->value);
}

static void
note_the_rest(struct repo *repo, const struct setting *setting)
{
	struct git_config *config = &repo->config;
	struct str key = setting->key;

	settings_add_harmless(&config->harmless, key, setting->value);
	if (is_personal(setting))
		settings_add_harmless(&config->personal, key, setting->value);
	if (str_is(key, "core.excludesfile"))
		note_excludes(repo, setting);
	else if (str_is(key, "extensions.objectformat"))
		config->is_sha256 = str_is(setting->value, "sha256");
	else if (str_is(key, "core.sparsecheckout"))
		config->is_sparse = str_is(setting->value, "true");
	else if (str_starts(key, "filter.lfs."))
		config->has_lfs = true;
	else if (str_starts(key, "filter.") && str_ends(key, ".clean"))
		list_add(&config->filters,
		    str_slice(
			key, strlen("filter."), key.len - strlen(".clean")));
	else if (str_starts(key, "filter.") && str_ends(key, ".process"))
		list_add(&config->filters,
		    str_slice(
			key, strlen("filter."), key.len - strlen(".process")));
}

/* With a file, read that one, which is not in effect now. */
static bool
read_settings(struct repo *repo, const char *file, struct buf *later)
{
	struct buf origin = { 0 };
	struct setting setting;
	struct str rest, place;

	if (!RUN(repo, ON(ON_USER, .plain = true), "config", "-z", "--list",
		"--includes", "--show-scope", "--show-origin",
		file != NULL ? "--file" : NULL, file))
		return false;
	for (rest = repo->git->output; str_split(&rest, '\0', &setting.scope) &&
	     str_split(&rest, '\0', &place) &&
	     str_split(&rest, '\0', &setting.value);) {
		if (!str_has_byte(setting.value, '\n')) {
			setting.key = setting.value;
			setting.value = STR("true");
		} else {
			str_split(&setting.value, '\n', &setting.key);
		}
		buf_truncate(&origin, 0);
		if (str_starts(place, "file:"))
			add_absolute(&origin, repo, str_from(repo->worktree),
			    str_slice(place, strlen("file:"), place.len));
		setting.file = origin.len > 0 ? origin.ptr : NULL;
		note_what_runs(repo, &setting, later);
		if (file == NULL)
			note_the_rest(repo, &setting);
	}
	buf_free(&origin);
	return true;
}

/* A file that is a link changes with its target. */
static uint64_t
stamp_files(const struct repo *repo)
{
	struct str rest = buf_str(&repo->config.files), file;
	uint64_t stamp = str_hash(1, str_from(repo->folder));

	while (str_split(&rest, '\0', &file)) {
		struct stat status = { 0 };

		stat(file.ptr, &status);
		stamp = str_hash(stamp,
		    (struct str){ (const char *)(uint64_t[]){ status.st_ino,
				      (uint64_t)status.st_size,
				      (uint64_t)status.st_ctim.tv_sec,
				      (uint64_t)status.st_ctim.tv_nsec },
			4 * sizeof(uint64_t) });
	}
	return stamp;
}

void
config_free(struct git_config *config)
{
	buf_free(&config->files);
	buf_free(&config->paths);
	buf_free(&config->hooks);
	buf_free(&config->harmless);
	buf_free(&config->personal);
	buf_free(&config->filters);
	buf_free(&config->excludes);
	*config = (struct git_config){ 0 };
}

void
config_update(struct repo *repo)
{
	struct git_config *config = &repo->config;
	struct buf later = { 0 };
	unsigned count = 0;

	if (config->known && config->stamp == stamp_files(repo))
		return;
	config_free(config);
	add_usual_files(&config->files, repo);
	add_in_xdg(&config->excludes, repo, "ignore");
	config->known =
	    repo->git->program == NULL || read_settings(repo, NULL, &later);
	for (size_t at = 0; config->known && at < later.len;
	     at += strlen(later.ptr + at) + 1) {
		char *file = xstrdup(later.ptr + at);

		if (++count > INCLUDES_MAX)
			config->known =
			    git_fail(repo->git, "it includes too many files");
		else if (has_type(file, S_IFREG))
			config->known = read_settings(repo, file, &later);
		free(file);
	}
	config->stamp = stamp_files(repo);
	if (!config->known)
		git_warn(repo,
		    "every change will wait for you, since git's configuration cannot be read");
	buf_free(&later);
}

static void
add_hooks(struct buf *out, const struct repo *repo, const char *folder)
{
	struct folder_list list = { 0 };
	struct buf normal = { 0 };
	int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	/* With hooks at the top, the other files there are not hooks. */
	path_normalise(&normal, str_from(repo->worktree), str_from(folder));
	if (!str_is(buf_str(&normal), "."))
		list_add(out, str_from(folder));
	for (size_t i = 0; i < NITEMS(hook_names); i++)
		if (str_is(buf_str(&normal), ".") ||
		    (fd < 0 && files_exist(folder, hook_names[i])))
			buf_printf(out, "%s/%s%c", folder, hook_names[i], '\0');
	if (fd >= 0)
		folder_list(fd, &list);
	for (size_t i = 0; i < list.count; i++)
		if (S_ISLNK(list.entries[i].type))
			buf_printf(
			    out, "%s/%s%c", folder, list.entries[i].name, '\0');
	folder_list_free(&list);
	folder_release(fd);
	buf_free(&normal);
}

static bool
add_run_paths(struct buf *out, struct repo *repo)
{
	struct str rest, folder;

	config_update(repo);
	buf_add_str(out, buf_str(&repo->config.files));
	buf_add_str(out, buf_str(&repo->config.paths));
	for (rest = buf_str(&repo->config.hooks);
	     str_split(&rest, '\0', &folder);)
		add_hooks(out, repo, folder.ptr);
	if (repo->folder != NULL) {
		const char *common =
		    repo->common != NULL ? repo->common : repo->folder;
		char *hooks = xasprintf("%s/hooks", common);

		/* A .git file can name a folder that is called otherwise. */
		if (!path_within(repo->worktree, common))
			list_add(out, str_from(common));
		add_hooks(out, repo, hooks);
		free(hooks);
	}
	return repo->config.known;
}

bool
git_run_paths(struct tree *tree, struct buf *out)
{
	struct git *git = tree->git;
	bool known = true;

	repos_update(git);
	for (size_t i = 0; i < git->count; i++)
		if (i == 0 || git->repos[i]->has_user ||
		    git->repos[i]->is_kept ||
		    git->repos[i]->agent_folder != NULL)
			known &= add_run_paths(out, git->repos[i]);
	return (git->above == NULL || add_run_paths(out, git->above)) && known;
}

static void
add_file(struct buf *out, struct repo *repo, const char *path)
{
	const struct tree *tree = repo->git->tree;
	struct buf inside = { 0 };

	if (!path_normalise(
		&inside, str_from(tree->setup.project), str_from(path))) {
		if (has_type(path, S_IFREG) && git_read_file(repo->git, path))
			buf_add_str(out, repo->git->output);
	} else if (!is_tree_path(buf_str(&inside)) ||
	    tree_may_read(tree, buf_str(&inside)) == VERDICT_PERMIT) {
		files_read(tree->project, inside.ptr, out);
	}
	if (out->len > 0 && out->ptr[out->len - 1] != '\n')
		buf_add_byte(out, '\n');
	buf_free(&inside);
}

void
git_excludes(struct tree *tree, struct str place, struct buf *out)
{
	struct repo *repo = repos_get(tree->git, place);
	int folder;

	if (place.len == 0 && !repo->has_user) {
		repos_update(tree->git);
		repo = tree->git->above != NULL ? tree->git->above : repo;
	}
	if (!repo->has_user)
		return;
	config_update(repo);
	add_file(out, repo, repo->config.excludes.ptr);
	folder = repo->common != NULL ?
	    repo_open_user(repo, true) :
	    repo->prefix != NULL && tree->git->top_common != NULL ?
	    open(tree->git->top_common, O_RDONLY | O_DIRECTORY | O_CLOEXEC) :
	    -1;
	files_read(folder, "info/exclude", out);
	folder_release(folder);
}
