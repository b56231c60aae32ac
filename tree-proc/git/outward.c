/* The way back: what crosses by itself, what waits, and the user's answer. */
#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#include "lib/path/normal.h"
#include "lib/text/utf8.h"
#include "tree-proc/git/private.h"

#define LINES_MAX 12 /* in an account */

/* On whose word items cross. */
struct consent {
	enum {
		BY_RULE,
		BY_COMMAND,
		BY_ANSWER
	} kind;
	struct str paths; /* BY_COMMAND: those that the user named */
};

/* With no path, or one at or above the repository. */
static bool
covers_repo(struct str paths, const struct repo *repo)
{
	struct str each;
	bool found = paths.len == 0;

	while (!found && str_split(&paths, '\0', &each))
		found = str_is(each, ".") ||
		    path_is_within(str_from(repo->path), each);
	return found;
}

static bool
names_repo(struct str paths, const struct repo *repo)
{
	struct buf own = { 0 };
	bool found;

	repo_add_path(&own, repo, STR(".git"));
	found = list_has(paths, buf_str(&own));
	buf_free(&own);
	return found;
}

/*
 * Naming a held file approves the version that the user now has, and no other.
 */
static bool
names_all_held(
    const struct repo *repo, struct str paths, const struct item *item)
{
	struct str rest = buf_str(&item->versions);
	struct buf id = { 0 };
	struct update change;
	bool all = rest.len > 0 && !item->needs_naming;

	while (all && update_next(&rest, &change)) {
		buf_truncate(&id, 0);
		files_add_blob_id(&id, repo->git->tree->project, change.name);
		all = list_has(paths, change.name) &&
		    strcmp(id.ptr,
			change.new.len > 0 ?
			    change.new.ptr + strlen("100644 ") :
			    BLOB_ABSENT) == 0;
	}
	buf_free(&id);
	return all;
}

static bool
stays(const struct repo *repo, const struct item *item)
{
	return repo->git->tree->conf.git == GIT_READ_ONLY && !item->by_itself;
}

static bool
is_approved(const struct repo *repo, const struct item *item,
    const struct consent *consent)
{
	return (consent->kind == BY_ANSWER && !item->is_cut) ||
	    (consent->kind == BY_COMMAND &&
		(names_repo(consent->paths, repo) ||
		    names_all_held(repo, consent->paths, item)));
}

static bool
may_cross(const struct repo *repo, const struct item *item,
    const struct consent *consent)
{
	const struct conf *conf = &repo->git->tree->conf;

	if (stays(repo, item))
		return false;
	if (is_approved(repo, item, consent))
		return true;
	if (item->reason.len > 0)
		return false;
	if (consent->kind == BY_COMMAND)
		return covers_repo(consent->paths, repo);
	return item->by_itself ? conf->apply == APPLY_ALL :
				 conf->git == GIT_WRITABLE;
}

/* Under "apply source", an ignored folder's repository stays with its files. */
static bool
waits(const struct repo *repo, const struct item *item)
{
	return !item->crossed && !stays(repo, item) &&
	    !(item->by_itself && repo->git->tree->conf.apply == APPLY_SOURCE);
}

static bool
repo_waits(const struct repo *repo)
{
	for (size_t i = 0; i < repo->item_count; i++)
		if (waits(repo, &repo->items[i]))
			return true;
	return false;
}

/* A commit must not name a submodule's commit that the user lacks. */
static bool
submodules_are_home(struct git *git, const struct item *item)
{
	for (size_t i = 0; i < git->count; i++)
		if (repo_waits(git->repos[i]) &&
		    list_has(
			buf_str(&item->links), str_from(git->repos[i]->path)))
			return git_fail(git, "it needs the commits of %s",
			    git->repos[i]->path);
	return true;
}

static void
add_title(struct buf *out, const struct repo *repo, const struct item *item)
{
	buf_printf(out, "git%s%.200s: %s", repo->path[0] != '\0' ? " in " : "",
	    repo->path, buf_text(&item->summary));
}

static void
agree(struct state *base, const struct item *item)
{
	struct str rest = buf_str(&item->refs);
	struct update ref;

	state_set(base, STR(STATE_NEW), STR(""));
	/* The agent's own name for it is the user's to keep. */
	while (!item->is_aside && update_next(&rest, &ref)) {
		state_set(base, ref.name, ref.new);
		if (str_is(ref.name, "HEAD"))
			state_set(base, STR(STATE_CONTESTED), STR(""));
	}
}

static bool
has_head(const struct item *item)
{
	return list_has(buf_str(&item->refs), STR("HEAD"));
}

static void
note_crossed(struct repo *repo, struct item *item)
{
	struct git *git = repo->git;
	bool has_workspace = git->tree->workspace.root >= 0;

	item->crossed = true;
	add_title(&git->crossed, repo, item);
	buf_add_byte(&git->crossed, '\0');
	if (item->kind == ITEM_REMOVAL) {
		state_free(&repo->kept_base);
		state_free(&repo->kept);
		if (has_workspace)
			inward_remove(repo);
		return;
	}
	agree(&repo->kept_base, item);
	if (has_workspace) {
		agree(&repo->base, item);
		repo_save_base(repo);
	}
	repo_read_user(repo);
	if (!has_head(item))
		return;
	/* A background job may have staged more since. */
	if (has_workspace &&
	    repo->agent_index_stamp == repo_index_stamp(repo, ON_AGENT))
		inward_take_index(repo);
	else if (has_workspace)
		inward_take_base_index(repo);
	buf_truncate(&repo->kept_staged, 0);
	state_free(&repo->whole);
	look_note_head(repo);
}

static void
refuse(struct tree *tree, const struct item *item)
{
	tree->status = STATUS_FAILED;
	if (tree->error.len == 0)
		buf_printf(&tree->error, "git's work is not applied: %s",
		    buf_text(&item->obstacle));
}

/* True if more files can now cross. */
static bool
cross_repo(struct repo *repo, const struct consent *consent)
{
	bool any = false, frees = false;

	for (size_t i = 0; i < repo->item_count; i++) {
		struct item *item = &repo->items[i];

		if (item->crossed)
			continue;
		buf_truncate(&item->obstacle, 0);
		if (repo->agent_busy)
			buf_set(&item->obstacle,
			    STR("the sandbox's git is in the middle of an operation"));
		if (repo->agent_busy || !may_cross(repo, item, consent))
			continue;
		if (!submodules_are_home(repo->git, item) ||
		    !cross_item(repo, item)) {
			buf_set(&item->obstacle, buf_str(&repo->git->error));
			if (consent->kind != BY_RULE)
				refuse(repo->git->tree, item);
			buf_set(&item->staged,
			    has_head(item) ? buf_str(&repo->kept_staged) :
					     STR(""));
			continue;
		}
		note_crossed(repo, item);
		frees |= item->kind == ITEM_REMOVAL || repo->parked.count > 0;
		any = true;
	}
	if (any && !keep_save(repo))
		git_warn(repo, "the record of what waits is out of date");
	if (any)
		plan_renew(repo);
	return frees;
}

static void
plan_all(struct git *git, bool anew)
{
	keep_load(git);
	for (size_t i = 0; i < git->count; i++) {
		struct repo *repo = git->repos[i];

		if (!repo->is_kept)
			continue;
		repo_locate(repo);
		if (anew)
			plan_free(repo);
		if (!plan_make(repo))
			git_warn(repo, "git's work cannot cross");
	}
}

/* Backwards, so that a submodule goes before the repository around it. */
static bool
cross_all(struct git *git, const struct consent *consent)
{
	bool frees = false;

	for (size_t i = git->count; i-- > 0;)
		frees |= cross_repo(git->repos[i], consent);
	return frees;
}

static void
keep(struct repo *repo)
{
	bool is_new =
	    !repo_load_base(repo) || STATE(&repo->base, STATE_NEW)[0] != '\0';

	repo->is_unstored = false;
	if (!repo->has_user && (!is_new || repo->agent_folder == NULL)) {
		keep_drop(repo);
		return;
	}
	if (!repo->has_user && !repo->has_base) {
		state_set(&repo->base, STR(STATE_NEW), STR("1"));
		repo_save_base(repo);
	}
	if (!repo->has_base || (repo->has_user && repo->common == NULL))
		return;
	config_update(repo);
	repo->agent_busy = look_is_busy(repo, ON_AGENT);
	if (!repo->agent_is_read)
		repo->agent_stamp = 0;
	if (keep_store(repo))
		return;
	repo->is_unstored = git_lacked_means(repo->git);
	git_warn(repo, "nothing can cross from the sandbox's git folder");
}

bool
git_is_stored(const struct tree *tree)
{
	for (size_t i = 0; i < tree->git->count; i++)
		if (tree->git->repos[i]->is_unstored)
			return false;
	return true;
}

bool
git_settle(struct tree *tree, bool cross)
{
	struct git *git = tree->git;

	git->in_turn = false;
	if (git->program == NULL)
		return false;
	repos_update(git);
	keep_load(git);
	for (size_t i = 0; i < git->count; i++)
		keep(git->repos[i]);
	plan_all(git, false);
	return cross && cross_all(git, &(struct consent){ BY_RULE, { 0 } });
}

bool
git_waits(struct tree *tree)
{
	struct git *git = tree->git;

	plan_all(git, false);
	for (size_t i = 0; i < git->count; i++)
		if (repo_waits(git->repos[i]))
			return true;
	return false;
}

static void
describe_item(struct account *account, struct repo *repo, struct item *item)
{
	const struct buf *why =
	    item->obstacle.len > 0 ? &item->obstacle : &item->reason;
	struct buf text = { 0 }, words = { 0 };

	add_title(&text, repo, item);
	if (stays(repo, item) && !item->mentioned) {
		item->mentioned = true;
		account_add(account, false, NULL, "",
		    "%s: not carried over, under \"git read-only\"", text.ptr);
	} else if (waits(repo, item)) {
		if (item->reason.len > 0 || item->obstacle.len > 0) {
			buf_add_byte(&words, ' ');
			repo_add_path(&words, repo, STR(".git"));
		}
		if (words.len > 0 &&
		    !account_is_plain_word(
			str_slice(buf_str(&words), 1, words.len)))
			buf_set(&words, STR(" PATH/.git"));
		account_add(account, true, "apply", buf_text(&words),
		    "%s%s%s%s", text.ptr, why->len > 0 ? "; " : "",
		    buf_text(why),
		    item->is_cut ? "; too much to show in a question" : "");
	}
	buf_free(&text);
	buf_free(&words);
}

void
git_describe(struct tree *tree, struct account *account)
{
	struct git *git = tree->git;
	struct str rest = buf_str(&git->crossed), line;
	size_t count = 0;

	while (str_split(&rest, '\0', &line))
		if (++count <= LINES_MAX)
			account_add(account, false, NULL, "", "%s", line.ptr);
	if (count > LINES_MAX)
		account_add(account, false, NULL, "", "git: %zu more changes",
		    count - LINES_MAX);
	buf_free(&git->crossed);
	git_waits(tree);
	count = 0;
	for (size_t i = 0; i < git->count; i++)
		for (size_t j = 0; j < git->repos[i]->item_count; j++)
			if (!git->repos[i]->items[j].crossed &&
			    ++count <= LINES_MAX)
				describe_item(account, git->repos[i],
				    &git->repos[i]->items[j]);
	if (count > LINES_MAX)
		account_add(account, git_waits(tree), "apply", "",
		    "git: %zu more changes", count - LINES_MAX);
}

/* The token is a hash of all that an approval would let through. */
static void
make_offer(
    struct git *git, struct buf *token, struct buf *body, struct buf *reason)
{
	unsigned char hash[crypto_generichash_BYTES];
	struct buf all = { 0 };

	for (size_t i = 0; i < git->count; i++)
		for (size_t j = 0; j < git->repos[i]->item_count; j++) {
			const struct item *item = &git->repos[i]->items[j];

			if (!waits(git->repos[i], item) || item->is_cut ||
			    git->repos[i]->agent_busy)
				continue;
			add_title(body, git->repos[i], item);
			buf_printf(body, "%s%s\n",
			    item->reason.len > 0 ? "; " : "",
			    buf_text(&item->reason));
			buf_add_str(body, buf_str(&item->details));
			if (reason->len == 0)
				buf_set(reason, buf_str(&item->reason));
			buf_add_counted(&all, buf_str(&item->refs));
			buf_add_counted(&all, buf_str(&item->staged));
		}
	buf_add_str(&all, buf_str(body));
	crypto_generichash(hash, sizeof(hash),
	    (const unsigned char *)buf_text(&all), all.len, NULL, 0);
	buf_add_hex(token, hash, sizeof(hash));
	buf_free(&all);
}

void
git_offer(struct tree *tree, bool again)
{
	struct buf token = { 0 }, body = { 0 }, reason = { 0 };

	git_waits(tree);
	make_offer(tree->git, &token, &body, &reason);
	if (body.len > 0 &&
	    (again || str_hash(1, buf_str(&token)) != tree->git->offered))
		offer_git(tree, buf_str(&token),
		    "Carry this over to your repository?", buf_str(&body),
		    reason.len > 0 ? reason.ptr :
				     "commits and branches need your approval");
	tree->git->offered = str_hash(1, buf_str(&token));
	buf_free(&token);
	buf_free(&body);
	buf_free(&reason);
}

void
git_accept(struct tree *tree, struct str approved)
{
	struct buf token = { 0 }, body = { 0 }, reason = { 0 };

	plan_all(tree->git, true);
	make_offer(tree->git, &token, &body, &reason);
	if (str_equal(buf_str(&token), approved))
		cross_all(tree->git, &(struct consent){ BY_ANSWER, { 0 } });
	else
		worker_notice(&tree->worker, NOTICE_WARNING,
		    "git's work or your repository has changed since you were asked, so nothing crossed");
	buf_free(&token);
	buf_free(&body);
	buf_free(&reason);
}

void
git_apply(struct tree *tree, struct str paths)
{
	plan_all(tree->git, true);
	cross_all(tree->git, &(struct consent){ BY_COMMAND, paths });
}

static void
discard(struct repo *repo)
{
	keep_drop(repo);
	if (repo->git->tree->workspace.root < 0)
		return;
	if (repo->common == NULL)
		inward_remove(repo);
	else if (!inward_make(repo))
		git_warn(repo, "git will not work in the sandbox");
}

void
git_discard(struct tree *tree, struct str paths)
{
	struct git *git = tree->git;

	keep_load(git);
	for (size_t i = 0; i < git->count; i++) {
		struct repo *repo = git->repos[i];

		if ((repo->is_kept || repo->agent_busy) &&
		    (covers_repo(paths, repo) || names_repo(paths, repo)))
			discard(repo);
	}
}

void
git_rewind(struct tree *tree, uint64_t turn)
{
	struct git *git = tree->git;

	keep_load(git);
	for (size_t i = 0; i < git->count; i++)
		if (git->repos[i]->is_kept && git->repos[i]->kept_turn >= turn)
			discard(git->repos[i]);
}
