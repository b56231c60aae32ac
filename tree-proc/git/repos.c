/* The repositories in the project: where each side's is, and if it changed. */
#include <errno.h>
#include <fcntl.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#include "lib/path/normal.h"
#include "tree-proc/git/private.h"

#define REPOS_MAX 1024
#define ALTERNATES_MAX (16 * KIB)
#define REF_DEPTH_MAX 32

static struct repo *
make_repo(struct git *git, struct str path, char *worktree)
{
	struct repo *repo = xcalloc(1, sizeof(*repo));
	unsigned char hash[GIT_KEY_SIZE / 2];

	*repo = (struct repo){
		.git = git, .path = str_dup(path), .worktree = worktree
	};
	crypto_generichash(hash, sizeof(hash),
	    (const unsigned char *)repo->path, path.len, NULL, 0);
	sodium_bin2hex(repo->key, sizeof(repo->key), hash, sizeof(hash));
	repo_locate(repo);
	return repo;
}

struct repo *
repos_get(struct git *git, struct str path)
{
	char *name = str_dup(path);
	size_t at = 0;

	while (at < git->count && strcmp(git->repos[at]->path, name) < 0)
		at++;
	if (at == git->count || strcmp(git->repos[at]->path, name) != 0) {
		git->repos = xreallocarray(
		    git->repos, git->count + 1, sizeof(struct repo *));
		memmove(&git->repos[at + 1], &git->repos[at],
		    (git->count++ - at) * sizeof(struct repo *));
		git->repos[at] = make_repo(git, path,
		    xasprintf("%s%s%s", git->tree->setup.project,
			path.len > 0 ? "/" : "", name));
	}
	free(name);
	return git->repos[at];
}

/* Where a path leads from a folder, by its spelling alone. */
static char *
follow(const char *folder, struct str path)
{
	struct buf whole = { 0 }, normal = { 0 };
	char *found;

	buf_printf(&whole, "%s/%.*s", str_starts(path, "/") ? "" : folder,
	    STR_ARG(path));
	path_normalise(&normal, STR("/"), buf_str(&whole));
	found = xasprintf("/%s", normal.ptr);
	buf_free(&whole);
	buf_free(&normal);
	return found;
}

/* The same for the path that a file holds, after these words; or NULL. */
static char *
follow_file(int at, const char *name, const char *folder, const char *words)
{
	struct buf text = { 0 };
	char *found = NULL;

	if (folder_read_file(at, name, &text, FOLDER_PATH_MAX) &&
	    str_starts(buf_str(&text), words))
		found = follow(folder,
		    str_trim(
			str_slice(buf_str(&text), strlen(words), text.len)));
	buf_free(&text);
	return found;
}

static bool
is_in_reach(const struct git *git, const char *folder)
{
	return folder != NULL &&
	    (path_within(folder, git->tree->setup.project) ||
		(git->top != NULL && git->top_common != NULL &&
		    git->top_objection == NULL &&
		    strcmp(git->top, git->tree->setup.project) == 0 &&
		    path_within(folder, git->top_common)));
}

static void
find_objects(struct repo *repo)
{
	struct buf text = { 0 };

	buf_printf(&repo->objects, "%s/objects%c", repo->common, '\0');
	for (size_t at = 0; at < repo->objects.len && at < ALTERNATES_MAX;
	     at += strlen(buf_text(&repo->objects) + at) + 1) {
		char *folder = xstrdup(buf_text(&repo->objects) + at);
		char *file = xasprintf("%s/info/alternates", folder);
		struct str rest, line;

		buf_truncate(&text, 0);
		if (files_exist(folder, "info/alternates") &&
		    !folder_read_file(AT_FDCWD, file, &text, ALTERNATES_MAX) &&
		    git_read_file(repo->git, file))
			buf_set(&text, repo->git->output);
		for (rest = buf_str(&text); str_split(&rest, '\n', &line);) {
			char *other = follow(folder, line);

			if (str_ends(str_from(other), "/objects") &&
			    !list_has(buf_str(&repo->objects), str_from(other)))
				list_add(&repo->objects, str_from(other));
			free(other);
		}
		free(folder);
		free(file);
	}
	buf_free(&text);
}

/* A repository that is reached through a link would escape its own rules. */
static bool
has_place(const struct repo *repo)
{
	int place = files_open(repo->git->tree->project, repo->path, false);

	folder_release(place);
	return place >= 0;
}

static char *
follow_link(const char *link, const char *folder)
{
	struct buf target = { 0 };
	char *found = folder_read_link(AT_FDCWD, link, &target) ?
	    follow(folder, buf_str(&target)) :
	    NULL;

	buf_free(&target);
	return found;
}

static void
locate_user(struct repo *repo)
{
	const struct git *git = repo->git;
	char *own = xasprintf("%s/.git", repo->worktree), *file;
	bool is_top = git->top != NULL && strcmp(repo->worktree, git->top) == 0;
	struct file_status status;

	free(repo->folder);
	free(repo->common);
	repo->folder = repo->common = NULL;
	buf_truncate(&repo->objects, 0);
	repo->has_user =
	    has_place(repo) && folder_status(AT_FDCWD, own, &status);
	if (repo->has_user && S_ISDIR(status.mode))
		repo->folder = xstrdup(own);
	else if (repo->has_user && is_top && git->top_folder != NULL)
		repo->folder = xstrdup(git->top_folder);
	else if (repo->has_user && S_ISLNK(status.mode))
		repo->folder = follow_link(own, repo->worktree);
	else if (repo->has_user)
		repo->folder =
		    follow_file(AT_FDCWD, own, repo->worktree, "gitdir: ");
	free(own);
	if (repo->folder == NULL)
		return;
	file = xasprintf("%s/commondir", repo->folder);
	if ((repo->common = follow_file(AT_FDCWD, file, repo->folder, "")) ==
	    NULL)
		repo->common = xstrdup(repo->folder);
	free(file);
	if (is_in_reach(git, repo->folder) && is_in_reach(git, repo->common) &&
	    files_exist(repo->folder, "HEAD") &&
	    files_exist(repo->common, "objects")) {
		find_objects(repo);
	} else {
		free(repo->common);
		repo->common = NULL;
	}
}

/*
 * A worktree that the agent added is no repository: it shares another's refs.
 */
static void
locate_agent(struct repo *repo)
{
	const struct tree *tree = repo->git->tree;
	int place = files_open(tree->workspace.root, repo->path, false), folder;
	char *found = follow_file(place, ".git", repo->worktree, "gitdir: ");
	struct file_status status;

	if (found == NULL)
		found = xasprintf("%s/.git", repo->worktree);
	free(repo->agent_folder);
	repo->agent_folder = NULL;
	if (path_within(found, tree->setup.project) &&
	    strlen(found) > strlen(tree->setup.project))
		repo->agent_folder =
		    xstrdup(found + strlen(tree->setup.project) + 1);
	if ((folder = repo_open_agent(repo)) < 0 ||
	    !folder_status(folder, "HEAD", &status) || !S_ISREG(status.mode) ||
	    folder_status(folder, "commondir", &status)) {
		free(repo->agent_folder);
		repo->agent_folder = NULL;
	}
	folder_release(folder);
	folder_release(place);
	free(found);
}

void
repo_locate(struct repo *repo)
{
	locate_user(repo);
	locate_agent(repo);
}

void
repos_update(struct git *git)
{
	const struct tree *tree = git->tree;

	if (git->above == NULL && git->top != NULL &&
	    strcmp(git->top, tree->setup.project) != 0) {
		git->above = make_repo(git, STR(""), xstrdup(git->top));
		git->above->prefix =
		    xstrdup(tree->setup.project + strlen(git->top) + 1);
	}
	for (size_t i = 0; i < git->count; i++) {
		git->repos[i]->removed = false;
		repo_locate(git->repos[i]);
	}
	repos_get(git, STR(""));
	for (size_t i = 0; i < tree->place_count; i++) {
		const struct git_place *place = &tree->places[i];
		struct repo *repo;

		if (git->count >= REPOS_MAX && !place->user) {
			git_fail(
			    git, "the project has more than %d", REPOS_MAX);
			git_warn(
			    git->repos[0], "a new repository cannot cross");
			continue;
		}
		repo = repos_get(git, str_from(place->path));
		repo->ignored = place->ignored;
		repo->removed = place->removed;
	}
}

struct repo *
repos_holding(struct git *git, struct str *path)
{
	for (size_t i = git->count; i-- > 0;) {
		struct repo *repo = git->repos[i];
		size_t len = strlen(repo->path);

		if (!repo->has_user && repo->agent_folder == NULL)
			continue;
		if (len == 0)
			return repo;
		if (path->len > len &&
		    path_is_within(*path, str_from(repo->path))) {
			*path = str_slice(*path, len + 1, path->len);
			return repo;
		}
	}
	return NULL;
}

void
repo_add_path(struct buf *out, const struct repo *repo, struct str path)
{
	buf_printf(out, "%s%s%.*s", repo->path,
	    repo->path[0] != '\0' ? "/" : "", STR_ARG(path));
}

bool
repo_is_hidden(const struct repo *repo)
{
	struct buf path = { 0 };
	bool hidden;

	repo_add_path(&path, repo, STR(".git"));
	hidden = tree_hides(repo->git->tree, buf_str(&path), true);
	buf_free(&path);
	return hidden;
}

int
repo_open_user(const struct repo *repo, bool common)
{
	const char *path = common ? repo->common : repo->folder;

	errno = ENOENT;
	return path != NULL ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) :
			      -1;
}

int
repo_open_agent(const struct repo *repo)
{
	errno = ENOENT;
	return repo->agent_folder == NULL ?
	    -1 :
	    files_open(
		repo->git->tree->workspace.root, repo->agent_folder, false);
}

static uint64_t
stamp_refs(int folder, int common)
{
	uint64_t stamp = files_stamp(1, folder, "HEAD", 0);

	stamp = files_stamp(stamp, folder, "reftable", 1);
	stamp = files_stamp(stamp, common, "reftable", 1);
	stamp = files_stamp(stamp, common, "packed-refs", 0);
	stamp = files_stamp(stamp, common, "shallow", 0);
	return files_stamp(stamp, common, "refs", REF_DEPTH_MAX);
}

uint64_t
repo_index_stamp(const struct repo *repo, enum git_side side)
{
	int folder = side == ON_USER ? repo_open_user(repo, false) :
				       repo_open_agent(repo);
	uint64_t stamp = files_stamp(1, folder, "index", 0);

	folder_release(folder);
	return stamp;
}

bool
repo_read_user(struct repo *repo)
{
	int folder, common;
	uint64_t stamp;

	if (!repo->has_user) {
		state_free(&repo->user);
		repo->user_stamp = 0;
		return true;
	}
	folder = repo_open_user(repo, false);
	common = repo_open_user(repo, true);
	/* After git gc, the workspace may need an object that has gone. */
	stamp =
	    files_stamp(stamp_refs(folder, common), common, "objects/pack", 0);
	folder_release(folder);
	folder_release(common);
	if (stamp != repo->user_stamp &&
	    !state_read(repo, ON_USER, &repo->user))
		return false;
	repo->user_stamp = stamp;
	return true;
}

static uint64_t
stamp_agent(const struct repo *repo)
{
	int folder = repo_open_agent(repo);
	uint64_t stamp = files_stamp(
	    stamp_refs(folder, folder), folder, "logs/refs/stash", 0);

	/* Damage to these breaks it. */
	stamp = files_stamp(stamp, folder, "config", 0);
	stamp = files_stamp(stamp, folder, "objects/info/alternates", 0);

	folder_release(folder);
	return stamp;
}

void
repo_assume_agent(struct repo *repo)
{
	state_free(&repo->agent);
	for (size_t i = 0; i < repo->user.count; i++) {
		struct str name = str_from(repo->user.pairs[i].name);
		struct str value = str_from(repo->user.pairs[i].value);

		if (str_is(name, "HEAD") ||
		    (is_shared_ref(name) && is_id(value)))
			state_set(&repo->agent, name, value);
	}
	repo->agent_stamp = repo->has_user ? stamp_agent(repo) : 0;
	repo->agent_is_read = repo->has_user;
}

bool
repo_read_agent(struct repo *repo)
{
	uint64_t stamp = stamp_agent(repo);

	if (repo->agent_folder == NULL) {
		repo->agent_stamp = 0;
		repo->agent_is_read = false;
		return git_fail(repo->git, "it has gone");
	}
	if (stamp != repo->agent_stamp)
		repo->agent_is_read = state_read(repo, ON_AGENT, &repo->agent);
	else if (!repo->agent_is_read)
		git_fail(repo->git, "it cannot be read");
	repo->agent_stamp = stamp;
	return repo->agent_is_read;
}

int
repo_open_base(const struct repo *repo, bool make)
{
	char *path = xasprintf("git/%s", repo->key);
	int folder = files_open(repo->git->tree->workspace.folder, path, make);

	free(path);
	return folder;
}

char *
repo_base_path(const struct repo *repo, const char *name)
{
	const struct tree *tree = repo->git->tree;

	return xasprintf("%s/%llu/git/%s/%s", tree->setup.workspaces,
	    (unsigned long long)tree->workspace.number, repo->key, name);
}

bool
repo_load_base(struct repo *repo)
{
	struct buf text = { 0 };
	int folder;

	if (repo->has_base || (folder = repo_open_base(repo, false)) < 0)
		return repo->has_base;
	if ((repo->has_base = files_read(folder, "base", &text)))
		state_decode(&repo->base, buf_str(&text));
	buf_free(&text);
	folder_release(folder);
	return repo->has_base;
}

/* If the session crashes, another finds out from this what the agent did. */
bool
repo_save_base(struct repo *repo)
{
	struct buf text = { 0 };
	int folder = repo_open_base(repo, true);
	bool ok;

	repo->has_base = true;
	repo->look_stamp = 0;
	state_free(&repo->origins);
	state_encode(&text, &repo->base);
	ok = (folder >= 0 && files_write(folder, "base", buf_str(&text))) ||
	    git_fail(repo->git, "%m");
	buf_free(&text);
	folder_release(folder);
	return ok;
}

static void
free_repo(struct repo *repo)
{
	struct state *states[] = { &repo->user, &repo->base, &repo->agent,
		&repo->whole, &repo->stashed, &repo->parked, &repo->origins,
		&repo->kept_base, &repo->kept };
	void *blocks[] = { repo->path, repo->worktree, repo->folder,
		repo->common, repo->turn_head, repo->tracked_paths,
		repo->agent_folder, repo->objects.ptr, repo->tracked.ptr,
		repo->staged.ptr, repo->kept_staged.ptr };

	plan_free(repo);
	config_free(&repo->config);
	for (size_t i = 0; i < NITEMS(states); i++)
		state_free(states[i]);
	for (size_t i = 0; i < NITEMS(blocks); i++)
		free(blocks[i]);
	free(repo);
}

void
git_forget(struct tree *tree)
{
	struct git *git = tree->git;

	while (git->count > 0)
		free_repo(git->repos[--git->count]);
	git->kept_is_loaded = false;
	buf_free(&git->crossed);
}
