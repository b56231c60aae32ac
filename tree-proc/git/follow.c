/* Bring the user's refs, HEAD and index into a workspace that is in use. */
#include <stdlib.h>
#include <string.h>

#include "tree-proc/git/private.h"

void
follow_aside(
    struct buf *out, const struct repo *repo, struct str name, struct str value)
{
	bool is_tag = str_starts(name, "refs/tags/");
	struct str part;

	if (!str_is(name, "HEAD")) {
		str_split(&name, '/', &part);
		str_split(&name, '/', &part);
	} else {
		name = STR("detached");
	}
	for (unsigned number = 1;; number++) {
		const char *users, *agents;

		buf_truncate(out, 0);
		buf_printf(out, "refs/%s/agentd/%.*s",
		    is_tag ? "tags" : "heads", STR_ARG(name));
		if (number > 1)
			buf_printf(out, "-%u", number);
		users = state_get(&repo->user, buf_str(out));
		agents = state_get(&repo->kept, buf_str(out));
		if ((users[0] == '\0' || str_is(value, users)) &&
		    (agents[0] == '\0' || str_is(value, agents)))
			return;
	}
}

struct following {
	struct repo *repo;
	struct buf changes;
	struct buf head;  /* what the agent's is to be */
	bool head_moved;  /* the user's */
	bool is_switched; /* the agent's, and its files wait with it */
};

static void
set_aside(struct following *state, struct str name, struct str value)
{
	struct buf aside = { 0 };

	follow_aside(&aside, state->repo, name, value);
	update_add(&state->changes, buf_str(&aside), STR(""), value);
	if (state->is_switched && str_equal(buf_str(&state->head), name))
		buf_set(&state->head, buf_str(&aside));
	buf_free(&aside);
}

/*
 * The user's value wins.  It also does on the branch that the user is now on.
 */
static void
follow_ref(struct following *state, struct str name)
{
	const struct repo *repo = state->repo;
	struct str base = str_from(state_get(&repo->base, name));
	struct str user = str_from(state_get(&repo->user, name));
	struct str agent = str_from(state_get(&repo->agent, name));

	if (!str_starts(name, "refs/") ||
	    (str_equal(user, base) &&
		!(state->head_moved && !state->is_switched &&
		    str_is(name, STATE(&repo->user, "HEAD")))))
		return;
	if (is_id(agent) && !str_equal(agent, base) && !str_equal(agent, user))
		set_aside(state, name, agent);
	update_add(&state->changes, name, STR(""), user);
}

static void
follow_refs(struct following *state)
{
	const struct repo *repo = state->repo;

	for (size_t i = 0; i < repo->user.count; i++)
		follow_ref(state, str_from(repo->user.pairs[i].name));
	for (size_t i = 0; i < repo->base.count; i++)
		if (STATE(&repo->user, repo->base.pairs[i].name)[0] == '\0')
			follow_ref(state, str_from(repo->base.pairs[i].name));
}

static bool
same_head(const struct state *a, const struct state *b)
{
	return strcmp(STATE(a, "HEAD"), STATE(b, "HEAD")) == 0 &&
	    strcmp(state_commit(a), state_commit(b)) == 0;
}

/* False if the user's git has pruned something that the agent's refs need. */
static bool
is_connected(struct repo *repo)
{
	struct buf ids = { 0 };
	bool ok;

	state_add_ids(&ids, &repo->agent, "");
	state_add_ids(&ids, &repo->user, "^");
	ok = RUN(repo, ON(ON_AGENT, .input = buf_str(&ids), .slow = true),
	    "rev-list", "--quiet", "--objects", "--stdin");
	buf_free(&ids);
	return ok;
}

static bool
follow_index(struct repo *repo, const struct following *state)
{
	if (state->head_moved)
		return state->is_switched ? inward_take_base_index(repo) :
					    inward_take_index(repo);
	if (repo->base_index_stamp == repo_index_stamp(repo, ON_USER) ||
	    !same_head(&repo->agent, &repo->user))
		return true;
	return index_read_staged(repo) &&
	    (repo->staged.len > 0 || inward_take_index(repo));
}

static bool
follow_head_and_refs(struct repo *repo, struct following *state)
{
	struct str head = str_from(STATE(&repo->agent, "HEAD"));
	bool contested = STATE(&repo->base, STATE_CONTESTED)[0] != '\0';
	int folder = repo_open_agent(repo);
	bool ok =
	    inward_configure(repo, folder) && inward_add_objects(repo, folder);

	folder_release(folder);
	state->head_moved = !same_head(&repo->user, &repo->base);
	state->is_switched =
	    repo->whole.count > 0 && !same_head(&repo->agent, &repo->user);
	buf_set(&state->head, head);
	follow_refs(state);
	if (state->head_moved && !state->is_switched) {
		if (is_id(head) && !same_head(&repo->agent, &repo->base))
			set_aside(state, STR("HEAD"), head);
		buf_set(&state->head, str_from(STATE(&repo->user, "HEAD")));
	}
	if (!str_equal(buf_str(&state->head), head))
		update_add(
		    &state->changes, STR("HEAD"), head, buf_str(&state->head));
	if (!ok || !inward_set(repo, buf_str(&state->changes)) ||
	    !repo_read_agent(repo) || !is_connected(repo))
		return false;
	state_copy(&repo->base, &repo->user);
	if (state->is_switched && (state->head_moved || contested))
		state_set(&repo->base, STR(STATE_CONTESTED), STR("1"));
	repo->base_stamp = repo->user_stamp;
	return repo_save_base(repo);
}

static bool
follow_user(struct repo *repo)
{
	struct following state = { .repo = repo };
	bool ok = true;

	look_at(repo);
	if (!repo->agent_is_read)
		return false;
	/* Its operation would go wrong if refs moved beneath it. */
	if (repo->agent_busy)
		return true;
	if (repo->base_stamp != repo->user_stamp) {
		ok = follow_head_and_refs(repo, &state);
	} else if (repo->configured != repo->config.stamp) {
		int folder = repo_open_agent(repo);

		ok = inward_configure(repo, folder);
		folder_release(folder);
	}
	ok = ok && follow_index(repo, &state);
	buf_free(&state.changes);
	buf_free(&state.head);
	return ok;
}

/* The refs that the agent changed, HEAD, and the branches that it named. */
static void
restore_names(struct repo *repo, struct buf *changes)
{
	const char *heads[] = { "HEAD", STATE(&repo->kept, "HEAD"),
		STATE(&repo->kept_base, "HEAD") };
	struct buf differences = { 0 };
	struct state names = { 0 };
	struct update change;
	struct str rest;

	state_compare(&differences, &repo->kept_base, &repo->kept);
	for (rest = buf_str(&differences); update_next(&rest, &change);)
		state_set(&names, change.name, STR("1"));
	for (size_t i = 0; i < NITEMS(heads); i++)
		if (heads[i][0] != '\0' && !is_id(str_from(heads[i])))
			state_set(&names, str_from(heads[i]), STR("1"));
	for (size_t i = 0; i < names.count; i++) {
		struct str name = str_from(names.pairs[i].name);

		update_add(changes, name, STR(""),
		    str_from(state_get(&repo->kept, name)));
		state_set(&repo->base, name,
		    str_from(state_get(&repo->kept_base, name)));
	}
	state_free(&names);
	buf_free(&differences);
}

static bool
restore_objects(struct repo *repo)
{
	int from = keep_open(repo->git, repo->key, false);
	int to = repo_open_agent(repo);
	bool ok = (files_fill(from, to, "objects", 1, COPY_DATED) &&
		      files_fill(from, to, "lfs/objects", 2, COPY_DATED)) ||
	    git_fail(repo->git, "cannot copy its objects: %m");

	files_copy(from, to, "shallow", COPY_DATED);
	folder_release(from);
	folder_release(to);
	return ok;
}

static bool
restore_stashes(struct repo *repo)
{
	struct str rest = str_from(STATE(&repo->kept, STATE_STASH)), id;
	bool ok = true;

	while (ok && str_split(&rest, ',', &id)) {
		char *text = str_dup(id);

		ok = RUN(repo, ON(ON_AGENT_WRITE), "update-ref", "-m",
		    "restored by agentd", "--create-reflog", "refs/stash",
		    text);
		free(text);
	}
	return ok;
}

/*
 * Into a new git folder: go back to where the agent was, and follow from there.
 */
static bool
follow_kept(struct repo *repo)
{
	struct buf changes = { 0 }, staged = { 0 };
	bool ok;

	if (STATE(&repo->kept, STATE_REMOVED)[0] != '\0')
		return true;
	restore_names(repo, &changes);
	state_set(&repo->base, STR(STATE_CONTESTED),
	    str_from(STATE(&repo->kept_base, STATE_CONTESTED)));
	repo->base_stamp = 0;
	buf_set(&staged, buf_str(&repo->kept_staged));
	ok = restore_objects(repo) && inward_set(repo, buf_str(&changes)) &&
	    restore_stashes(repo) &&
	    index_filter(repo, ON_AGENT, &staged, false) &&
	    index_change(repo, ON_AGENT_WRITE, buf_str(&staged), false) &&
	    repo_save_base(repo) && (!repo->has_user || follow_user(repo));
	buf_free(&changes);
	buf_free(&staged);
	return ok;
}

static void
warn_unusable(struct repo *repo)
{
	const struct git *git = repo->git;

	if (git->program == NULL)
		git_fail(repo->git,
		    "git is not installed, so the workspace has no .git");
	else if (repo->path[0] == '\0' && git->top_objection != NULL)
		git_fail(repo->git,
		    ".git names a folder that %s; try \"git worktree repair\"",
		    git->top_objection);
	else
		git_fail(repo->git,
		    "its .git is damaged, or names a folder outside the project");
	git_warn(repo, "git will not work in the sandbox");
}

static void
restore(struct repo *repo)
{
	if (!inward_make(repo)) {
		git_warn(repo, "git will not work in the sandbox");
		inward_remove(repo);
	} else if (repo->is_kept && !follow_kept(repo)) {
		git_warn(repo, "the commits that wait cannot be restored");
		/* Without a git folder there is no newer work to take their
		 * place. */
		if (git_lacked_means(repo->git)) {
			inward_remove(repo);
			return;
		}
		keep_drop(repo);
		inward_make(repo);
	}
}

static void
mend(struct repo *repo)
{
	if (git_lacked_means(repo->git) || repo->is_unstored) {
		git_warn(
		    repo, "git's state cannot be brought into the sandbox");
		return;
	}
	git_warn(repo, "the sandbox's git folder is made anew");
	/* It may have commits that are newer than those in the store. */
	if (repo->agent_is_read && !repo->git->tree->planned)
		keep_store(repo);
	restore(repo);
}

static bool
has_place(const struct repo *repo)
{
	int place =
	    files_open(repo->git->tree->workspace.root, repo->path, false);

	folder_release(place);
	return place >= 0;
}

static void
bring_in(struct repo *repo, enum git_entry entry)
{
	const struct tree *tree = repo->git->tree;
	bool is_new =
	    !repo_load_base(repo) || STATE(&repo->base, STATE_NEW)[0] != '\0';

	if (!repo->has_user) {
		if (!is_new ||
		    (entry == GIT_RESET &&
			!(repo->ignored && tree->conf.apply == APPLY_SOURCE)))
			inward_remove(repo);
	} else if (repo_is_hidden(repo)) {
		if (entry == GIT_RESET)
			inward_remove(repo);
	} else if (repo->common == NULL || repo->git->program == NULL) {
		warn_unusable(repo);
		if (entry == GIT_RESET)
			inward_remove(repo);
	} else if (!has_place(repo)) {
		return;
	} else if (!repo_read_user(repo)) {
		git_warn(
		    repo, "git's state cannot be brought into the sandbox");
		if (entry == GIT_RESET)
			inward_remove(repo);
	} else if (entry == GIT_RESET) {
		if (inward_make(repo))
			return;
		git_warn(repo, "git will not work in the sandbox");
		inward_remove(repo);
	} else if (!repo->has_base) {
		restore(repo);
	} else if (!follow_user(repo)) {
		mend(repo);
	} else if (!repo->git->in_turn) {
		/* A background job now sees the branch that the user is on. */
		look_note_head(repo);
	}
}

void
git_bring_in(struct tree *tree, enum git_entry entry)
{
	struct git *git = tree->git;

	repos_update(git);
	keep_load(git);
	inward_configure_all(git);
	if (entry == GIT_RESET) {
		folder_remove(tree->workspace.folder, "git");
		for (size_t i = 0; i < git->count; i++)
			git->repos[i]->has_base = false;
	}
	for (size_t i = 0; i < git->count; i++)
		bring_in(git->repos[i], entry);
}

void
git_resume(struct tree *tree)
{
	struct git *git = tree->git;

	keep_load(git);
	for (size_t i = 0; i < git->count; i++)
		if (git->repos[i]->is_kept &&
		    STATE(&git->repos[i]->kept, STATE_REMOVED)[0] == '\0')
			restore(git->repos[i]);
}
