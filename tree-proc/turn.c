/* What the gate does as a session starts, around each turn, and at the end. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/fields.h"
#include "lib/base/io.h"
#include "tree-proc/gate/gate.h"

bool
turn_open_journal(struct tree *tree)
{
	return tree->journal.fd >= 0 ||
	    journal_open(&tree->journal, tree->store.root, tree->session,
		JOURNAL_WRITE) ||
	    explain_failure(tree, "cannot open the journal", STR(""));
}

void
turn_recall(struct tree *tree)
{
	tree->turn = git_kept_turn(tree);
	for (size_t i = 0; i < tree->journal.count; i++)
		if (tree->journal.steps[i].turn > tree->turn)
			tree->turn = tree->journal.steps[i].turn;
	for (size_t i = 0; i < tree->waiting.count; i++)
		if (tree->waiting.each[i].turn > tree->turn)
			tree->turn = tree->waiting.each[i].turn;
}

/* Make the workspace the user's tree, with the session's work that waits. */
static bool
reset(struct tree *tree)
{
	struct workspace *workspace = &tree->workspace;
	bool ok = pass_in(&(struct pass){ .tree = tree, .resets = true });

	mention_free(&tree->brought);
	if (!ok)
		return false;
	workspace->is_new = false;
	git_bring_in(tree, GIT_RESET);
	if (tree->journal.fd >= 0) {
		ok = waiting_resume(tree);
		git_resume(tree);
	}
	workspace->is_stale = !ok;
	return ok;
}

bool
turn_bring_in(struct tree *tree)
{
	bool ok;

	if (tree->workspace.is_stale)
		return reset(tree);
	if ((ok = pass_in(&(struct pass){ .tree = tree })))
		git_bring_in(tree, GIT_FOLLOW);
	return ok;
}

void
turn_resume_task(void *context)
{
	struct tree *tree = context;

	if (turn_open_journal(tree) && waiting_load(tree))
		undo_tell_model(tree);
	else
		fatal("%s", buf_text(&tree->error));
	legacy_mention_set_aside(tree);
	tree->accounted = tree->journal.count;
}

void
turn_start_task(void *context)
{
	struct tree *tree = context;

	if (tree->is_held)
		child_hold_back();
	legacy_recover(tree);
	workspace_recover(tree);
	if ((tree->setup.flags & FLAG_RESUME) != 0)
		turn_recall(tree);
	if (workspace_open(tree))
		turn_bring_in(tree);
	if (!tree->workspace.is_mounted && !tree->cancel)
		fatal("%s", buf_text(&tree->error));
	if (tree->error.len == 0 && (tree->setup.flags & FLAG_RESUME) != 0)
		account_send(tree, true);
	explain_warn(tree);
}

static bool
log_checkpoint(struct tree *tree, const char *when)
{
	const struct workspace *workspace = &tree->workspace;
	const struct paths *absent[] = { &workspace->shown, &workspace->caches,
		&workspace->left_out };
	const struct journal *journal = &tree->journal;
	struct buf fields = { 0 }, id = { 0 }, paths = { 0 };
	int64_t uncovered = 0, changed = 0;

	buf_add_hex(&id, journal->open.after.bytes, HASH_BYTES);
	for (size_t i = 0; i < NITEMS(absent); i++) {
		for (size_t j = 0; j < absent[i]->count && uncovered++ < 100;
		     j++) {
			struct buf item = { 0 };

			fields_add_text(&item, "path", absent[i]->each[j]);
			fields_add_text(&item, "reason", "too large to copy");
			fields_add_object(&paths, "", buf_str(&item));
			buf_free(&item);
		}
	}
	changes_merge(&tree->crossed);
	for (size_t i = 0; i < tree->crossed.count; i++)
		changed += changes_is_notable(&tree->crossed, i);
	fields_add_integer(&fields, "turn", (int64_t)tree->turn);
	fields_add_text(&fields, "when", when);
	fields_add_string(&fields, "id", buf_str(&id));
	fields_add_integer(&fields, "entries", (int64_t)tree->agreed.count);
	if (strcmp(when, "before") != 0)
		fields_add_integer(&fields, "changed", changed);
	fields_add_integer(&fields, "uncovered", uncovered);
	fields_add_array(&fields, "uncovered_paths", buf_str(&paths));
	fields_add_integer(
	    &fields, "ms", (int64_t)(io_now_ms() - tree->started_ms));
	buf_free(&id);
	buf_free(&paths);
	errno = EPIPE;
	return worker_log(&tree->worker, "checkpoint", &fields) ||
	    explain_failure(tree, "cannot begin the turn", STR(""));
}

static void
tell_of_users_changes(struct tree *tree)
{
	char *text = xasprintf(
	    "The user has changed these since you last looked: %s. Read a file again before you rely on it.",
	    mention_end(&tree->brought));

	if (tree->brought.count > 0 && tree->has_begun)
		explain_to_model(tree, str_from(text));
	mention_free(&tree->brought);
	free(text);
	pthread_mutex_lock(&tree->mutex);
	paths_free(&tree->news);
	pthread_mutex_unlock(&tree->mutex);
}

/*
 * What planning writes is dropped, so earlier work is stored before it starts.
 */
static void
latch_plan(struct tree *tree)
{
	bool planning = tree->planning;

	if (planning && !tree->planned && tree->has_begun)
		turn_settle(tree, false);
	if (!planning && tree->planned)
		tree->workspace.is_stale = true;
	tree->planned = planning;
	explain_warn(tree);
}

/* A note of an undo reaches the model only with the next turn. */
static void
confirm_told(struct tree *tree)
{
	if (tree->told_in_turn == 0 || tree->request.turn < tree->told_in_turn)
		return;
	journal_add(
	    &tree->journal, &(struct journal_record){ .kind = JOURNAL_TOLD });
	tree->told_in_turn = 0;
}

void
turn_begin_task(void *context)
{
	struct tree *tree = context;
	/* With -p, the workspace has only just been brought up to date. */
	bool is_current = !tree->has_begun && !tree->workspace.is_stale &&
	    (tree->setup.flags & FLAG_INTERACTIVE) == 0;

	latch_plan(tree);
	offer_withdraw(tree);
	tree->turn = tree->request.turn;
	tree->quiet_is_known = false;
	if (!turn_open_journal(tree))
		return;
	confirm_told(tree);
	git_begin_turn(tree);
	if (!is_current && !(room_check(tree) && turn_bring_in(tree)))
		return;
	tell_of_users_changes(tree);
	/* After a crash, the agent's work is what differs from the saved
	 * listing. */
	if ((tree->has_begun || workspace_save(tree)) &&
	    workspace_own(tree, true) && log_checkpoint(tree, "before"))
		tree->has_begun = true;
}

void
turn_refresh_task(void *context)
{
	struct tree *tree = context;

	if (!tree->workspace.is_stale)
		pass_in(&(struct pass){
		    .tree = tree, .scope = tree->request.paths.ptr });
}

void
turn_follow_task(void *context)
{
	struct tree *tree = context;
	uint64_t count = tree->brought.count;

	if (!tree->workspace.is_stale &&
	    pass_in(&(struct pass){
		.tree = tree, .skips_ignored = true, .yields = true }) &&
	    tree->brought.count > count)
		git_bring_in(tree, GIT_FOLLOW);
}

/* Whether what differs in the workspace is work that is to be kept. */
static bool
has_work(const struct tree *tree)
{
	return tree->has_begun && !tree->planned && !tree->workspace.is_stale;
}

static bool
may_cross(const struct tree *tree)
{
	return has_work(tree) && !tree->planning &&
	    (tree->conf.apply == APPLY_ALL || tree->conf.apply == APPLY_SOURCE);
}

/* A failure is reported once, when the turn ends. */
void
turn_carry_task(void *context)
{
	struct tree *tree = context;
	struct str rest = buf_str(&tree->request.paths), path;

	while (may_cross(tree) && str_split(&rest, '\0', &path))
		pass_out(&(struct pass){
		    .tree = tree, .scope = path.ptr, .crosses = true });
}

void
turn_sweep_task(void *tree)
{
	if (may_cross(tree))
		pass_out(&(struct pass){
		    .tree = tree, .crosses = true, .yields = true });
}

void
turn_settle(struct tree *tree, bool crosses)
{
	struct pass pass = {
		.tree = tree, .crosses = crosses, .settles = true
	};
	struct pass again = pass;

	pass_out(&pass);
	if (git_settle(tree, crosses))
		pass_out(&again);
	waiting_announce(tree);
}

static void
log_waiting(struct tree *tree)
{
	if (tree->waiting.count > 0 || git_waits(tree))
		account_log(tree, "waiting", &tree->waiting, false);
}

void
turn_end_task(void *context)
{
	struct tree *tree = context;

	if (!has_work(tree))
		return;
	turn_settle(tree, may_cross(tree));
	explain_warn(tree);
	log_checkpoint(tree, "after");
	log_waiting(tree);
	account_send(tree, true);
	if ((tree->setup.flags & FLAG_INTERACTIVE) != 0 &&
	    tree->conf.apply != APPLY_NEVER)
		offer_waiting(tree, false);
	tree->quiet_is_known = false;
}

void
turn_save_task(void *context)
{
	struct tree *tree = context;

	if (!tree->workspace.is_new)
		workspace_save(tree);
}

/* Whatever policy has said, the workspace is looked at once more. */
void
turn_finish_task(void *context)
{
	struct tree *tree = context;
	struct hash was = tree->journal.waiting;
	bool is_news, is_safe;

	if (tree->is_finished)
		return;
	tree->is_finished = true;
	confirm_told(tree);
	if (has_work(tree))
		turn_settle(tree, may_cross(tree));
	is_safe = tree->error.len == 0 && waiting_is_stored(tree) &&
	    git_is_stored(tree);
	explain_warn(tree);
	is_news = !hash_equal(&was, &tree->journal.waiting);
	if (is_news)
		log_waiting(tree);
	if (tree->has_begun)
		account_send(tree,
		    is_news || (tree->setup.flags & FLAG_INTERACTIVE) != 0);
	turn_save_task(tree);
	if (tree->has_begun && is_safe)
		workspace_own(tree, false);
	else if (tree->has_begun)
		worker_notice(&tree->worker, NOTICE_WARNING,
		    "what could not be stored is still in %s/%llu/tree, and \"agentd -r %s\" takes it up again",
		    tree->setup.workspaces,
		    (unsigned long long)tree->workspace.number, tree->session);
	explain_warn(tree);
}
