/* Which files must wait because of what git is doing, on either side. */
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "tree-proc/git/private.h"

#define PATHS_MAX 1000000
#define LOCK_WAIT_MS 1000
#define LOCK_POLL_MS 10
#define LOCK_STALE (60 * FOLDER_SECOND)

/* What git keeps in its folder while an operation waits.  The first counts. */
static const struct {
	const char *name, *operation;
} operations[] = {
	{ "rebase-apply/applying", "A git am" },
	{ "rebase-apply", "A rebase" },
	{ "rebase-merge", "A rebase" },
	{ "MERGE_HEAD", "A merge" },
	{ "CHERRY_PICK_HEAD", "A cherry-pick" },
	{ "REVERT_HEAD", "A revert" },
	{ "sequencer", "A cherry-pick or revert" },
	{ "BISECT_LOG", "A bisection" },
};

const char *
look_operation(int folder)
{
	struct file_status status;

	for (size_t i = 0; i < NITEMS(operations); i++)
		if (folder_status(folder, operations[i].name, &status))
			return operations[i].operation;
	return NULL;
}

/*
 * An editor's "git status" takes the lock for a moment, and a crash for ever.
 */
static bool
is_locked(int folder)
{
	struct file_status lock;

	for (unsigned waited = 0; folder_status(folder, "index.lock", &lock);
	     waited += LOCK_POLL_MS) {
		uint64_t age = folder_clock() - lock.changed;

		if (waited >= LOCK_WAIT_MS ||
		    (int64_t)age > (int64_t)(5 * FOLDER_SECOND))
			return (int64_t)age < (int64_t)LOCK_STALE;
		poll(NULL, 0, LOCK_POLL_MS);
	}
	return false;
}

bool
look_is_busy(const struct repo *repo, enum git_side side)
{
	int folder = side == ON_USER ? repo_open_user(repo, false) :
				       repo_open_agent(repo);
	bool busy = folder >= 0 &&
	    (is_locked(folder) || look_operation(folder) != NULL);

	folder_release(folder);
	return busy;
}

bool
look_for_differences(
    struct repo *repo, enum git_side side, struct str lines, struct state *out)
{
	struct str rest, path;

	if (!RUN(repo, ON(side, .input = lines), "diff-tree", "--stdin", "-r",
		"-z", "--root", "--no-commit-id", "--no-renames",
		"--name-only"))
		return false;
	for (rest = repo->git->output; str_split(&rest, '\0', &path);)
		if (is_tree_path(path) && out->count < PATHS_MAX)
			state_set(out, path, STR("1"));
	return true;
}

/* Whether all that HEAD gained is new, rather than on some other branch. */
static bool
gained_only_new(struct repo *repo, enum git_side side, const struct state *base,
    const char *to)
{
	struct buf ids = { 0 }, count = { 0 };
	bool same;

	buf_printf(&ids, "%s\n^%s\n", to, state_commit(base));
	same = RUN(repo, ON(side, .input = buf_str(&ids)), "rev-list",
	    "--count", "--stdin");
	buf_set(&count, repo->git->output);
	state_add_ids(&ids, base, "^");
	same = same &&
	    RUN(repo, ON(side, .input = buf_str(&ids)), "rev-list", "--count",
		"--ignore-missing", "--stdin") &&
	    str_equal(buf_str(&count), repo->git->output);
	buf_free(&ids);
	buf_free(&count);
	return same;
}

bool
look_for_switch(struct repo *repo, enum git_side side, const struct state *base,
    const struct state *agent, struct state *touched)
{
	const char *from = state_commit(base), *to = state_commit(agent);
	const char *head = STATE(agent, "HEAD");
	char *line;
	bool found;

	state_free(touched);
	if (from[0] == '\0' || to[0] == '\0' || strcmp(from, to) == 0)
		return false;
	if (RUN(repo, ON(side), "merge-base", "--is-ancestor", from, to) &&
	    (strcmp(head, STATE(base, "HEAD")) == 0 ||
		gained_only_new(repo, side, base, to)))
		return false;
	line = xasprintf("%s %s\n", to, from);
	found = look_for_differences(repo, side, str_from(line), touched);
	free(line);
	return found;
}

static void
look_at_user(struct repo *repo)
{
	repo->user_busy = look_is_busy(repo, ON_USER);
	repo->switched = repo->turn_head != NULL && repo->has_user &&
	    repo_read_user(repo) &&
	    strcmp(repo->turn_head, STATE(&repo->user, "HEAD")) != 0;
}

static void
add_folders(struct state *paths)
{
	struct paths folders = { 0 };

	for (size_t i = 0; i < paths->count; i++) {
		struct str path = str_from(paths->pairs[i].name);

		while ((path = path_parent(path)).len > 0 &&
		    paths_add(&folders, path))
			continue;
	}
	for (size_t i = 0; i < folders.count; i++)
		state_set(paths, str_from(folders.each[i]), STR("1"));
	paths_free(&folders);
}

/* A git folder that cannot be read holds no file. */
void
look_at(struct repo *repo)
{
	look_at_user(repo);
	repo->agent_busy = look_is_busy(repo, ON_AGENT);
	if (!repo_read_agent(repo) || !repo->has_user ||
	    !repo_load_base(repo)) {
		repo->agent_busy &= repo->agent_is_read;
		repo->look_stamp = 0;
		state_free(&repo->whole);
		state_free(&repo->stashed);
		state_free(&repo->parked);
	} else if (repo->look_stamp != repo->agent_stamp) {
		repo->look_stamp = repo->agent_stamp;
		look_for_switch(
		    repo, ON_AGENT, &repo->base, &repo->agent, &repo->whole);
		add_folders(&repo->whole);
		stash_look(repo);
	}
}

void
git_look(struct tree *tree)
{
	struct git *git = tree->git;

	repos_update(git);
	for (size_t i = 0; git->program != NULL && i < git->count; i++)
		look_at(git->repos[i]);
	if (git->program != NULL && git->above != NULL)
		look_at_user(git->above);
}

enum git_hold
git_holds(struct tree *tree, struct str path)
{
	struct str within = path;
	struct repo *repo = repos_holding(tree->git, &within);

	if (repo == NULL && (repo = tree->git->above) == NULL)
		return GIT_FREE;
	if (repo->user_busy || repo->agent_busy)
		return GIT_BUSY;
	if (repo->switched)
		return GIT_SWITCHED;
	if (repo->prefix == NULL && stash_holds(repo, path, within))
		return GIT_STASHED;
	return state_get(&repo->whole, within)[0] != '\0' ? GIT_WHOLE :
							    GIT_FREE;
}

void
look_note_head(struct repo *repo)
{
	free(repo->turn_head);
	repo->turn_head = repo->has_user && repo_read_user(repo) ?
	    xstrdup(STATE(&repo->user, "HEAD")) :
	    NULL;
	repo->switched = false;
}

static void
begin_turn(struct repo *repo)
{
	if (!repo->has_user)
		return;
	config_update(repo);
	look_note_head(repo);
	if (repo->tracked_stamp != repo_index_stamp(repo, ON_USER))
		repo->tracked_stamp = 0;
}

void
git_begin_turn(struct tree *tree)
{
	struct git *git = tree->git;

	git->in_turn = true;
	repos_update(git);
	for (size_t i = 0; i < git->count; i++)
		begin_turn(git->repos[i]);
	if (git->above != NULL)
		begin_turn(git->above);
}
