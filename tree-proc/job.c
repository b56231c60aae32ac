/* What the user asks for between turns, or through agentctl. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "tree-proc/collect.h"
#include "tree-proc/gate/gate.h"

static void
prune(struct tree *tree)
{
	char *logs = xasprintf("%s/../../sessions", tree->setup.store);
	uint64_t freed = 0;

	if (!collect_sessions(&tree->store, logs) ||
	    !collect_garbage(&tree->store, &freed))
		explain_failure(
		    tree, "cannot prune", str_from(tree->setup.store));
	if (freed > 0)
		explain_say(tree,
		    "freed %" PRIu64 " KiB of checkpoints in %s\n",
		    (freed + KIB - 1) / KIB, tree->setup.store);
	workspace_prune(tree, tree->request.argument);
	free(logs);
}

/* Under agentctl, once: finish what the session could not, if it crashed. */
static bool
take_over(struct tree *tree)
{
	legacy_recover(tree);
	workspace_recover(tree);
	if (!legacy_end_step(tree, &tree->journal) || !waiting_load(tree))
		return false;
	turn_recall(tree);
	return true;
}

/* agentctl diff keeps no lock, and may be asked about a running session. */
static void
diff_elsewhere(struct tree *tree)
{
	int root = tree->store.root;

	if (journal_open(&tree->journal, root, tree->session, JOURNAL_TRY))
		take_over(tree);
	explain_warn(tree);
	journal_close(&tree->journal);
	if (!journal_open(&tree->journal, root, tree->session, JOURNAL_READ) &&
	    errno != ENOENT)
		explain_failure(tree, "cannot read the journal", STR(""));
	else if (waiting_load(tree))
		undo_diff(tree);
	legacy_mention_set_aside(tree);
	journal_close(&tree->journal);
}

static void
apply(struct tree *tree)
{
	struct str paths = buf_str(&tree->request.paths);

	if (tree->workspace.root < 0 && !pass_survey(tree))
		return;
	if (tree->workspace.root < 0)
		git_begin_turn(tree);
	holds_learn(tree);
	if (!waiting_choose(tree, paths, false) || !waiting_apply(tree))
		return;
	git_apply(tree, paths);
	if (paths.len == 0 && !tree->is_finished)
		offer_waiting(tree, true);
}

static void
discard(struct tree *tree)
{
	struct str paths = buf_str(&tree->request.paths);

	if (waiting_choose(tree, paths, true) && waiting_discard(tree))
		git_discard(tree, paths);
}

/* The work of those turns that never crossed goes too. */
static void
rewind_turns(struct tree *tree)
{
	for (size_t i = 0; i < tree->waiting.count; i++)
		tree->waiting.each[i].chosen =
		    tree->waiting.each[i].turn >= tree->request.argument;
	if (waiting_discard(tree)) {
		git_rewind(tree, tree->request.argument);
		undo_or_redo(tree);
	}
}

static void
settle(struct tree *tree, enum tree_job job)
{
	if (job == TREE_ACCEPT || job == TREE_SPLIT) {
		offer_answer(tree, tree->request.argument, job == TREE_SPLIT);
	} else if (tree->waiting.count == 0 && !git_waits(tree)) {
		explain_say(tree, "nothing waits\n");
		return;
	} else if (job == TREE_APPLY) {
		apply(tree);
	} else {
		discard(tree);
	}
	if (job != TREE_SPLIT)
		account_send(tree, job != TREE_ACCEPT);
}

void
job_task(void *context)
{
	struct tree *tree = context;
	enum tree_job job = tree->request.job;
	bool in_session = tree->setup.job == JOB_SESSION;
	bool is_first = !in_session && tree->journal.fd < 0;

	if (job == TREE_PRUNE) {
		prune(tree);
		return;
	}
	if (job == TREE_DIFF && !in_session) {
		diff_elsewhere(tree);
		return;
	}
	if (!turn_open_journal(tree) || (is_first && !take_over(tree)))
		return;
	if (job == TREE_DIFF) {
		undo_diff(tree);
		return;
	}
	if (job == TREE_UNDO || job == TREE_REDO)
		undo_or_redo(tree);
	else if (job == TREE_REWIND)
		rewind_turns(tree);
	else
		settle(tree, job);
	waiting_announce(tree);
}
