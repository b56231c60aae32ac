/* What the user asks for between turns, or through agentctl. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/fields.h"
#include "lib/text/escape.h"
#include "lib/text/utf8.h"
#include "tree-proc/changes.h"
#include "tree-proc/collect.h"
#include "tree-proc/patch.h"
#include "tree-proc/restore.h"
#include "tree-proc/tree.h"

#define NOTE_MAX (12 * KIB)

/* Which steps a command is about. */
struct choice {
	bool redo;
	uint64_t turn; /* or TURN_ALL */
	uint64_t undo; /* for a redo: the command to take back */
};

struct tally {
	struct tree *tree;
	struct mention paths;
	uint64_t counts[RESTORE_OUTCOMES];
};

static void
emit(void *context, struct str bytes)
{
	struct tally *tally = context;

	worker_send(&tally->tree->worker, PROC_AGENTD,
	    IMSG(output, .bytes = str_slice(bytes, 0, PATCH_PIECE)));
}

static void PRINTF(2, 3) say(struct tree *tree, const char *format, ...)
{
	struct buf line = { 0 };
	va_list arguments;

	va_start(arguments, format);
	buf_vprintf(&line, format, arguments);
	va_end(arguments);
	emit(&(struct tally){ .tree = tree }, buf_str(&line));
	buf_free(&line);
}

/*
 * A gap is what changed between turns while a command ran on.  It may hold the
 * user's own work, so only "all" includes it.
 */
static bool
is_chosen(const struct choice *choice, const struct step *step)
{
	if (choice->redo)
		return step->state != STEP_APPLIED &&
		    step->undo == choice->undo;
	if (choice->turn == TURN_ALL)
		return step->state != STEP_UNDONE;
	return step->turn == choice->turn && !step->is_gap;
}

/* False if there is nothing to do. */
static bool
choose(struct choice *choice, const struct journal *journal,
    const struct request *request)
{
	*choice = (struct choice){ .redo = request->job == TREE_REDO,
		.turn = request->argument };
	for (size_t i = 0; i < journal->count; i++) {
		const struct step *step = &journal->steps[i];

		if (request->argument == TURN_LAST && !step->is_gap &&
		    step->state != STEP_UNDONE)
			choice->turn = step->turn;
		if (step->state != STEP_APPLIED && step->undo > choice->undo)
			choice->undo = step->undo;
	}
	for (size_t i = 0; i < journal->count; i++)
		if (is_chosen(choice, &journal->steps[i]))
			return true;
	return false;
}

static void
refuse(struct tree *tree, const char *verb)
{
	uint64_t turn = tree->request.argument;

	tree->status = STATUS_FAILED;
	if (turn == TURN_LAST || turn == TURN_ALL)
		buf_printf(&tree->error, "there is nothing to %s", verb);
	else
		buf_printf(&tree->error,
		    "turn %" PRIu64
		    " changed nothing, so there is nothing to %s",
		    turn, verb);
}

static void
omit(void *context, struct str path, const char *what)
{
	mention_add(&((struct tally *)context)->paths, path, what);
}

static struct shared_helper *
helper_for(void *context, struct str path)
{
	struct tree *tree = ((struct tally *)context)->tree;

	return scan_may_read(tree, path) == VERDICT_PERMIT ? &tree->diff : NULL;
}

static void
diff(struct tree *tree, const struct journal *journal)
{
	struct tally tally = { .tree = tree };
	struct patch patch = { .store = &tree->store,
		.brief = tree->setup.job == JOB_SESSION,
		.emit = emit,
		.omit = omit,
		.helper_for = helper_for,
		.context = &tally };
	struct choice choice;
	bool ok;

	if (journal->is_open && !journal->open.is_gap)
		worker_notice(&tree->worker, NOTICE_INFO,
		    "turn %" PRIu64 " has not ended, and is left out",
		    journal->open.turn);
	if (!choose(&choice, journal, &tree->request)) {
		worker_notice(&tree->worker, NOTICE_INFO, "no changes");
		return;
	}
	ok = store_lock(&tree->store, STORE_READ);
	for (size_t i = 0; ok && i < journal->count; i++)
		if (is_chosen(&choice, &journal->steps[i]))
			ok = patch_add(&patch, &journal->steps[i].before,
			    &journal->steps[i].after);
	if (!ok || !patch_write(&patch))
		explain_failure(tree, "cannot make the diff", STR(""));
	store_unlock(&tree->store);
	if (tally.paths.count > 0)
		worker_notice(&tree->worker, NOTICE_INFO,
		    "not in the patch: %s", mention_end(&tally.paths));
	mention_free(&tally.paths);
	patch_free(&patch);
}

static void
report(void *context, enum restore_outcome outcome, struct str path,
    const char *detail)
{
	static const char *const leads[RESTORE_OUTCOMES] = {
		[RESTORE_CONFLICT] = "left alone, as it has changed since",
		[RESTORE_UNCOVERED] = "not covered",
		[RESTORE_FAILED] = "cannot restore",
	};
	struct tally *tally = context;
	struct buf name = { 0 };

	tally->counts[outcome]++;
	if (outcome == RESTORE_DONE) {
		mention_add(&tally->paths, path, "");
		return;
	}
	escape_line(&name, utf8_head(path, FOLDER_PATH_MAX));
	if (detail[0] != '\0')
		buf_printf(&name, " (%s)", detail);
	say(tally->tree, "%s: %s\n", leads[outcome], buf_text(&name));
	buf_free(&name);
}

static void
summarise(struct tally *tally, const struct step *step, bool redo)
{
	struct buf fields = { 0 };
	const uint64_t *counts = tally->counts;

	say(tally->tree, "%s %sturn %" PRIu64 ": %s\n",
	    redo ? "redid" : "undid",
	    step->is_gap ? "what changed while a command ran on after " : "",
	    step->turn,
	    counts[RESTORE_DONE] > 0 ? mention_end(&tally->paths) :
				       "no file needed it or could be changed");
	fields_add_text(&fields, "action", redo ? "redo" : "undo");
	fields_add_integer(&fields, "turn", (int64_t)step->turn);
	fields_add_integer(&fields, "restored", (int64_t)counts[RESTORE_DONE]);
	fields_add_integer(
	    &fields, "left_alone", (int64_t)counts[RESTORE_CONFLICT]);
	fields_add_integer(
	    &fields, "uncovered", (int64_t)counts[RESTORE_UNCOVERED]);
	fields_add_integer(&fields, "failed", (int64_t)counts[RESTORE_FAILED]);
	worker_log(&tally->tree->worker, "restore", &fields);
}

/* The journal says first that it has begun, so either command can finish it. */
static bool
restore_step(struct tree *tree, size_t number, bool redo, uint64_t command)
{
	struct step step = tree->journal.steps[number];
	struct tally tally = { .tree = tree };
	struct restore restore = { .store = &tree->store,
		.resuming = step.state == STEP_PARTIAL,
		.report = report,
		.context = &tally };
	struct journal_record record = {
		.kind = redo ? JOURNAL_REDOING : JOURNAL_UNDOING,
		.number = number,
		.value = command,
	};
	bool ok = journal_add(&tree->journal, &record);
	int error;

	if (!ok)
		return false;
	ok = restore_snapshot(&restore, tree->project,
	    redo ? &step.before : &step.after,
	    redo ? &step.after : &step.before);
	record.kind = redo ? JOURNAL_REDONE : JOURNAL_UNDONE;
	ok = ok && journal_add(&tree->journal, &record);
	error = errno;
	summarise(&tally, &step, redo);
	mention_free(&tally.paths);
	errno = error;
	return ok;
}

static void
restore_chosen(struct tree *tree, const struct choice *choice)
{
	const struct journal *journal = &tree->journal;
	uint64_t command = journal->undos + 1;
	bool ok = store_lock(&tree->store, STORE_READ);

	/* An undo that was interrupted is finished as the same command. */
	for (size_t i = 0; i < journal->count; i++)
		if (is_chosen(choice, &journal->steps[i]) &&
		    journal->steps[i].state == STEP_PARTIAL &&
		    journal->steps[i].undo == journal->undos)
			command = journal->undos;
	for (size_t i = 0; ok && i < journal->count; i++) {
		size_t number = choice->redo ? i : journal->count - 1 - i;

		if (is_chosen(choice, &journal->steps[number]))
			ok = restore_step(tree, number, choice->redo, command);
	}
	if (!ok)
		explain_failure(tree,
		    choice->redo ? "the redo is not complete" :
				   "the undo is not complete",
		    STR(""));
	store_unlock(&tree->store);
}

/* After a job that writes, a running command gets a fresh step. */
static void
reopen(struct tree *tree)
{
	struct step gap = { .turn = tree->request.turn, .is_gap = true };

	turn_checkpoint(tree, &tree->journal, tree->lingering ? &gap : NULL);
}

static void
undo_or_redo(struct tree *tree)
{
	const struct journal *journal = &tree->journal;
	struct choice choice;

	/* Left open, the step would take in the restore itself. */
	if (!turn_checkpoint(tree, &tree->journal, NULL))
		return;
	if (choose(&choice, journal, &tree->request))
		restore_chosen(tree, &choice);
	else
		refuse(tree, choice.redo ? "redo" : "undo");
	if (tree->setup.job == JOB_SESSION)
		job_tell_model(tree);
	reopen(tree);
}

static void
note_change(void *paths, struct str path, const struct node *old,
    const struct node *new)
{
	if (changes_is_notable(old, new))
		mention_add(paths, path, "");
}

void
job_tell_model(struct tree *tree)
{
	static const char *const verbs[] = {
		[STEP_APPLIED] = "redid",
		[STEP_PARTIAL] = "partly undid",
		[STEP_UNDONE] = "undid",
	};
	struct buf text = { 0 };

	for (size_t i = 0; i < tree->journal.count && text.len < NOTE_MAX;
	     i++) {
		struct step *step = &tree->journal.steps[i];
		struct mention paths = { 0 };

		if (!step->untold)
			continue;
		step->untold = false;
		if (store_lock(&tree->store, STORE_READ))
			changes_walk(&tree->store, &step->before, &step->after,
			    note_change, &paths);
		store_unlock(&tree->store);
		buf_printf(&text,
		    "The user %s the changes of turn %" PRIu64 ": %s.\n",
		    verbs[step->state], step->turn, mention_end(&paths));
		mention_free(&paths);
	}
	if (text.len > 0) {
		buf_truncate(&text, utf8_head(buf_str(&text), NOTE_MAX).len);
		buf_add_text(&text, "Read a file again before you rely on it.");
		tree->told = worker_send(&tree->worker, PROC_POLICY,
		    IMSG(note, .text = buf_str(&text)));
	}
	buf_free(&text);
}

/* It counts as part of the latest turn, so that undo takes it away again. */
static void
put_back(struct tree *tree)
{
	uint64_t id = tree->request.argument, turn = tree->request.turn;

	if (id == 0 || id > tree->aside_count) {
		tree->status = STATUS_FAILED;
		buf_add_text(&tree->error, "no such file was set aside");
		return;
	}
	if (turn != 0 &&
	    !turn_checkpoint(
		tree, &tree->journal, &(struct step){ .turn = turn }))
		return;
	aside_put_back(tree, id);
	reopen(tree);
}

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
		say(tree, "freed %" PRIu64 " KiB of checkpoints in %s\n",
		    (freed + KIB - 1) / KIB, tree->setup.store);
	free(logs);
}

/* agentctl diff keeps no lock, and may be asked about a running session. */
static void
diff_elsewhere(struct tree *tree)
{
	struct journal journal;
	int root = tree->store.root;

	if (journal_open(
		&tree->journal, root, tree->setup.session, JOURNAL_TRY))
		recover_sessions(tree);
	if (tree->journal.is_open)
		turn_checkpoint(tree, &tree->journal, NULL);
	journal_close(&tree->journal);
	if (journal_open(&journal, root, tree->setup.session, JOURNAL_READ) ||
	    errno == ENOENT)
		diff(tree, &journal);
	else
		explain_failure(tree, "cannot read the journal", STR(""));
	journal_close(&journal);
}

void
job_task(void *context)
{
	struct tree *tree = context;
	enum tree_job job = tree->request.job;
	bool in_session = tree->setup.job == JOB_SESSION;

	if (job == TREE_PRUNE) {
		prune(tree);
	} else if (job == TREE_DIFF && !in_session) {
		diff_elsewhere(tree);
	} else if (!turn_open_journal(tree)) {
		explain_failure(tree, "cannot open the journal", STR(""));
	} else if (job == TREE_DIFF) {
		diff(tree, &tree->journal);
	} else if (job == TREE_ACCEPT) {
		put_back(tree);
	} else {
		if (!in_session)
			recover_sessions(tree);
		undo_or_redo(tree);
	}
}
