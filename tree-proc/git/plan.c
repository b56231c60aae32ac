/*
 * Compare what is kept with the user's repository, and list what could cross.
 */
#include <stdlib.h>
#include <string.h>

#include "tree-proc/git/private.h"

#define ITEMS_MAX 16 /* further refs go together */

void
plan_free(struct repo *repo)
{
	for (size_t i = 0; i < repo->item_count; i++) {
		struct item *item = &repo->items[i];
		struct buf *texts[] = { &item->refs, &item->staged,
			&item->touched, &item->held, &item->versions,
			&item->reason, &item->obstacle, &item->links,
			&item->summary, &item->details };

		for (size_t j = 0; j < NITEMS(texts); j++)
			buf_free(texts[j]);
	}
	free(repo->items);
	repo->items = NULL;
	repo->item_count = 0;
	repo->plan_stamp = 0;
}

/* A worktree in a rebase or bisection is detached, but keeps its branch. */
static void
add_left_branches(struct buf *out, int folder)
{
	static const char *const names[] = { "rebase-merge/head-name",
		"rebase-apply/head-name", "BISECT_START" };
	struct buf text = { 0 };

	for (size_t i = 0; i < NITEMS(names); i++) {
		buf_truncate(&text, 0);
		if (!files_read(folder, names[i], &text))
			continue;
		if (!str_starts(buf_str(&text), "refs/"))
			buf_add_text(out, "refs/heads/");
		list_add(out, str_trim(buf_str(&text)));
	}
	buf_free(&text);
}

bool
plan_checked_out(struct repo *repo, struct buf *out)
{
	struct folder_list list = { 0 };
	struct str rest, line;
	int common, others;

	if (!RUN(repo, ON(ON_USER), "worktree", "list", "--porcelain"))
		return false;
	for (rest = repo->git->output; str_split(&rest, '\n', &line);)
		if (str_starts(line, "branch "))
			list_add(
			    out, str_slice(line, strlen("branch "), line.len));
	list_add(out, str_from(STATE(&repo->user, "HEAD")));
	common = repo_open_user(repo, true);
	add_left_branches(out, common);
	if ((others = files_open(common, "worktrees", false)) >= 0)
		folder_list(others, &list);
	for (size_t i = 0; i < list.count; i++) {
		int folder = files_open(others, list.entries[i].name, false);

		add_left_branches(out, folder);
		folder_release(folder);
	}
	folder_list_free(&list);
	folder_release(others);
	folder_release(common);
	return true;
}

static struct item *
add_item(struct repo *repo)
{
	if (repo->item_count == ITEMS_MAX)
		return &repo->items[ITEMS_MAX - 1];
	if (repo->items == NULL)
		repo->items = xcalloc(ITEMS_MAX, sizeof(*repo->items));
	return &repo->items[repo->item_count++];
}

static bool
is_unmoved(const struct repo *repo, struct str name)
{
	return strcmp(state_get(&repo->user, name),
		   state_get(&repo->kept_base, name)) == 0;
}

/* Whether the agent's HEAD and index can still take the place of the user's. */
static bool
head_can_cross(const struct repo *repo, struct str checked_out)
{
	struct str from = str_from(STATE(&repo->kept_base, "HEAD"));
	struct str to = str_from(STATE(&repo->kept, "HEAD"));

	return is_unmoved(repo, STR("HEAD")) && is_unmoved(repo, from) &&
	    is_unmoved(repo, to) &&
	    (str_equal(from, to) || !list_has(checked_out, to));
}

static bool
goes_with_head(const struct repo *repo, struct str name)
{
	return str_is(name, STATE(&repo->kept_base, "HEAD")) ||
	    str_is(name, STATE(&repo->kept, "HEAD"));
}

static void
add_head_item(struct repo *repo, struct str changes)
{
	struct str from = str_from(STATE(&repo->kept_base, "HEAD"));
	struct str to = str_from(STATE(&repo->kept, "HEAD"));
	struct item *item = add_item(repo);
	struct state touched = { 0 };
	struct update change;

	while (update_next(&changes, &change))
		if (goes_with_head(repo, change.name))
			update_add(
			    &item->refs, change.name, change.old, change.new);
	if (item->refs.len + repo->kept_staged.len == 0 &&
	    str_equal(from, to)) {
		repo->item_count--;
		return;
	}
	update_add(&item->refs, STR("HEAD"), from, to);
	buf_set(&item->staged, buf_str(&repo->kept_staged));
	item->whole = look_for_switch(
	    repo, ON_KEPT, &repo->kept_base, &repo->kept, &touched);
	for (size_t i = 0; i < touched.count; i++) {
		repo_add_path(
		    &item->touched, repo, str_from(touched.pairs[i].name));
		buf_add_byte(&item->touched, '\0');
	}
	if (STATE(&repo->kept_base, STATE_CONTESTED)[0] != '\0')
		inspect_object(item, "you have moved HEAD too");
	state_free(&touched);
}

static void
add_aside(struct repo *repo, struct str name, struct str value)
{
	struct buf aside = { 0 };
	struct item *item;

	follow_aside(&aside, repo, name, value);
	if (state_get(&repo->user, buf_str(&aside))[0] == '\0' &&
	    state_get(&repo->kept, buf_str(&aside))[0] == '\0') {
		item = add_item(repo);
		update_add(&item->refs, buf_str(&aside), STR(""), value);
		item->is_aside = true;
	}
	buf_free(&aside);
}

/* New tags come in numbers, and go together. */
static struct item *
item_for(struct repo *repo, const struct update *change)
{
	struct item *last =
	    repo->item_count > 0 ? &repo->items[repo->item_count - 1] : NULL;

	if (last != NULL && !last->is_aside && change->old.len == 0 &&
	    str_starts(change->name, "refs/tags/")) {
		struct str refs = buf_str(&last->refs);
		struct update first;

		if (update_next(&refs, &first) && first.old.len == 0 &&
		    str_starts(first.name, "refs/tags/"))
			return last;
	}
	return add_item(repo);
}

/* A ref moves only from the base's value, and never beneath a worktree. */
static void
add_ref_item(struct repo *repo, const struct update *change, struct str in_use)
{
	if (str_is(change->new, state_get(&repo->user, change->name)))
		return;
	if (is_unmoved(repo, change->name) && !list_has(in_use, change->name))
		update_add(&item_for(repo, change)->refs, change->name,
		    change->old, change->new);
	else if (change->new.len > 0)
		add_aside(repo, change->name, change->new);
}

static bool
plan_refs(struct repo *repo)
{
	struct str head = str_from(STATE(&repo->kept, "HEAD")), rest;
	struct buf changes = { 0 }, in_use = { 0 };
	struct update change;
	bool with_head;

	if (!plan_checked_out(repo, &in_use))
		return false;
	state_compare(&changes, &repo->kept_base, &repo->kept);
	if ((with_head = head_can_cross(repo, buf_str(&in_use))))
		add_head_item(repo, buf_str(&changes));
	else if (is_id(head) && !str_is(head, state_commit(&repo->kept_base)))
		add_aside(repo, STR("HEAD"), head);
	for (rest = buf_str(&changes); update_next(&rest, &change);)
		if (!with_head || !goes_with_head(repo, change.name))
			add_ref_item(repo, &change, buf_str(&in_use));
	buf_free(&changes);
	buf_free(&in_use);
	return true;
}

static void
plan_new(struct repo *repo)
{
	struct item *item = add_item(repo);

	item->kind = ITEM_NEW;
	state_compare(&item->refs, &repo->user, &repo->kept);
	update_add(&item->refs, STR("HEAD"), STR(""),
	    str_from(STATE(&repo->kept, "HEAD")));
	buf_set(&item->staged, buf_str(&repo->kept_staged));
}

static bool
plan_items(struct repo *repo)
{
	if (STATE(&repo->kept, STATE_REMOVED)[0] != '\0') {
		if (repo->has_user)
			add_item(repo)->kind = ITEM_REMOVAL;
	} else if (repo->common != NULL) {
		return plan_refs(repo);
	} else if (!repo->has_user &&
	    STATE(&repo->kept_base, STATE_NEW)[0] != '\0') {
		plan_new(repo);
	} else {
		return git_fail(repo->git, "your repository has gone");
	}
	return true;
}

static uint64_t
stamp_of(const struct repo *repo)
{
	return (repo->kept_hash ^ repo->user_stamp ^ repo->config.stamp) | 1;
}

void
plan_renew(struct repo *repo)
{
	repo->plan_stamp = repo->is_kept ? stamp_of(repo) : 0;
}

bool
plan_make(struct repo *repo)
{
	if (!repo->is_kept)
		return true;
	config_update(repo);
	if (!repo_read_user(repo)) {
		plan_free(repo);
		return false;
	}
	if (stamp_of(repo) == repo->plan_stamp)
		return true;
	plan_free(repo);
	if (!plan_items(repo))
		return false;
	for (size_t i = 0; i < repo->item_count; i++) {
		struct item *item = &repo->items[i];

		item->by_itself =
		    STATE(&repo->kept, STATE_IGNORED)[0] != '\0' &&
		    (item->kind != ITEM_REFS || inspect_is_as_made(repo));
		inspect_item(repo, item);
		summary_make(repo, item);
	}
	plan_renew(repo);
	return true;
}
