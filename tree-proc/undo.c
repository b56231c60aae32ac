/* Show, undo and redo the steps of a session's journal. */
#include <errno.h>
#include <inttypes.h>

#include "lib/base/fields.h"
#include "lib/text/escape.h"
#include "lib/text/utf8.h"
#include "tree-proc/gate/gate.h"
#include "tree-proc/patch.h"
#include "tree-proc/restore.h"

#define RECORD_MAX (256 * MIB)
#define TOLD_BYTES (10 * KIB)

/* Which steps a command is about. */
struct choice {
	enum tree_job job;
	uint64_t turn; /* or TURN_ALL */
	uint64_t undo; /* for a redo: the command to take back */
};

/* What came of one turn's steps.  A path counts once for each outcome. */
struct tally {
	struct tree *tree;
	struct paths paths[RESTORE_OUTCOMES];
	struct paths ignored;
	bool has_git;
};

/*
 * A gap is what changed between turns while a command ran on.  It may hold the
 * user's own work, so only "all" includes it.
 */
static bool
is_chosen(const struct choice *choice, const struct step *step)
{
	if (choice->job == TREE_REDO)
		return step->state != STEP_APPLIED &&
		    step->undo == choice->undo;
	if (choice->turn == TURN_ALL)
		return step->state != STEP_UNDONE;
	if (choice->job == TREE_REWIND)
		return step->state != STEP_UNDONE && step->turn >= choice->turn;
	return step->turn == choice->turn && step->kind != STEP_GAP;
}

/* False if no step is chosen. */
static bool
choose(struct choice *choice, const struct tree *tree)
{
	const struct journal *journal = &tree->journal;
	const struct request *request = &tree->request;

	*choice = (struct choice){ request->job, request->argument, 0 };
	for (size_t i = 0; i < journal->count; i++) {
		const struct step *step = &journal->steps[i];

		if (request->argument == TURN_LAST && step->kind != STEP_GAP &&
		    step->state != STEP_UNDONE)
			choice->turn = step->turn;
		if (step->state != STEP_APPLIED && step->undo > choice->undo)
			choice->undo = step->undo;
	}
	for (size_t i = 0; request->job == TREE_DIFF && i < tree->waiting.count;
	     i++)
		if (request->argument == TURN_LAST &&
		    tree->waiting.each[i].turn > choice->turn)
			choice->turn = tree->waiting.each[i].turn;
	for (size_t i = 0; i < journal->count; i++)
		if (is_chosen(choice, &journal->steps[i]))
			return true;
	return false;
}

struct showing {
	struct tree *tree;
	struct mention omitted;
};

static void
emit(void *context, struct str bytes)
{
	worker_send(&((struct showing *)context)->tree->worker, PROC_AGENTD,
	    IMSG(output, .bytes = bytes));
}

static void
omit(void *context, struct str path, const char *what)
{
	mention_add(&((struct showing *)context)->omitted, path, what);
}

void
undo_diff(struct tree *tree)
{
	const struct journal *journal = &tree->journal;
	struct showing showing = { .tree = tree };
	struct patch patch = { .tree = tree,
		.brief = tree->setup.job == JOB_SESSION,
		.emit = emit,
		.omit = omit,
		.context = &showing };
	struct changes changes = { 0 };
	struct choice choice;
	bool ok = !choose(&choice, tree) && tree->waiting.count == 0;

	ok = ok || store_lock(&tree->store, STORE_READ);
	for (size_t i = 0; ok && i < journal->count; i++)
		if (is_chosen(&choice, &journal->steps[i]) &&
		    journal->steps[i].kind != STEP_GIT)
			ok = changes_add_step(&changes, &tree->store,
			    &journal->steps[i].before,
			    &journal->steps[i].after);
	for (size_t i = 0; i < tree->waiting.count; i++)
		if (choice.turn == TURN_ALL ||
		    tree->waiting.each[i].turn == choice.turn)
			changes_add(&changes, &tree->waiting.each[i]);
	changes_merge(&changes);
	if (!ok || !patch_write(&patch, &changes))
		explain_failure(tree, "cannot make the diff", STR(""));
	else if (changes.count == 0)
		worker_notice(&tree->worker, NOTICE_INFO, "%s",
		    journal->evicted ?
			"no changes are kept; they made room in the store" :
			"no changes");
	store_unlock(&tree->store);
	if (patch.ignored > 0)
		worker_notice(&tree->worker, NOTICE_INFO,
		    "not in the patch: %" PRIu64 " change%s in ignored folders",
		    patch.ignored, patch.ignored == 1 ? "" : "s");
	if (showing.omitted.count > 0)
		worker_notice(&tree->worker, NOTICE_INFO,
		    "not in the patch: %s", mention_end(&showing.omitted));
	mention_free(&showing.omitted);
	changes_free(&changes);
}

static void
report(void *context, enum restore_outcome outcome, struct str path,
    const char *detail)
{
	static const char *const leads[RESTORE_OUTCOMES] = {
		[RESTORE_CONFLICT] = "left alone, as it has changed since",
		[RESTORE_OPEN] =
		    "left alone, as a program has it open for writing",
		[RESTORE_UNCOVERED] = "not covered",
		[RESTORE_FAILED] = "cannot restore",
	};
	struct tally *tally = context;
	struct buf name = { 0 };

	if (!paths_add(&tally->paths[outcome], path) || outcome == RESTORE_DONE)
		return;
	escape_line(&name, utf8_head(path, FOLDER_PATH_MAX));
	if (detail[0] != '\0')
		buf_printf(&name, " (%s)", detail);
	explain_say(tally->tree, "%s: %s\n", leads[outcome], buf_text(&name));
	buf_free(&name);
}

static void
summarise(struct tally *tally, const struct step *step, bool redo)
{
	const struct paths *paths = tally->paths, *done = &paths[RESTORE_DONE];
	struct mention named = { 0 };
	struct buf fields = { 0 }, text = { 0 };

	for (size_t i = 0; i < done->count; i++)
		if (!paths_has(&tally->ignored, str_from(done->each[i])))
			mention_add(&named, str_from(done->each[i]), "");
	buf_add_text(&text, mention_end(&named));
	if (done->count > named.count)
		buf_printf(&text, "%s%" PRIu64 " in ignored folders",
		    text.len > 0 ? "; " : "", done->count - named.count);
	if (tally->has_git)
		buf_printf(&text, "%sits changes to the repository",
		    text.len > 0 ? "; " : "");
	explain_say(tally->tree, "%s %sturn %" PRIu64 ": %s\n",
	    redo ? "redid" : "undid",
	    step->kind == STEP_GAP ?
		"what changed while a command ran on after " :
		"",
	    step->turn,
	    text.len > 0 ? text.ptr : "no file needed it or could be changed");
	fields_add_text(&fields, "action", redo ? "redo" : "undo");
	fields_add_integer(&fields, "turn", (int64_t)step->turn);
	fields_add_integer(&fields, "restored", (int64_t)done->count);
	fields_add_integer(&fields, "left_alone",
	    (int64_t)(paths[RESTORE_CONFLICT].count +
		paths[RESTORE_OPEN].count));
	fields_add_integer(
	    &fields, "uncovered", (int64_t)paths[RESTORE_UNCOVERED].count);
	fields_add_integer(
	    &fields, "failed", (int64_t)paths[RESTORE_FAILED].count);
	worker_log(&tally->tree->worker, "restore", &fields);
	for (size_t i = 0; i < RESTORE_OUTCOMES; i++)
		paths_free(&tally->paths[i]);
	paths_free(&tally->ignored);
	tally->has_git = false;
	mention_free(&named);
	buf_free(&text);
}

/*
 * The gate keeps no copy of what it puts in an ignored folder.  One is made
 * now, for a redo, if there is room.
 */
static void
keep_ignored(struct tally *tally, const struct step *step)
{
	struct tree *tree = tally->tree;
	struct store_writer writer = { .store = &tree->store };
	struct position user = { .side = &tree->user };
	struct changes changes = { 0 };

	changes_add_step(&changes, &tree->store, &step->before, &step->after);
	for (size_t i = 0; i < changes.count; i++) {
		struct change *change = &changes.each[i];

		if (change->old.ignored || change->new.ignored)
			paths_add(&tally->ignored, str_from(change->path));
		if (change->new.ignored && change->new.kind == NODE_FILE &&
		    !store_find(&tree->store, &change->new.hash, NULL))
			outward_capture(&writer, &user, change->path, true,
			    &change->has_new, &change->new, &change->user);
	}
	if (!store_writer_end(&writer) || !store_commit(&tree->store)) {
		store_unlock(&tree->store);
		store_lock(&tree->store, STORE_WRITE);
	}
	side_leave(&user);
	changes_free(&changes);
}

static bool
restore_files(struct tally *tally, const struct step *step, bool redo)
{
	struct tree *tree = tally->tree;
	struct restore restore = { .store = &tree->store,
		.resuming = step->state == STEP_PARTIAL,
		.report = report,
		.context = tally };

	keep_ignored(tally, step);
	restore.present = folder_clock() + 1;
	return restore_snapshot(&restore, tree->project,
	    redo ? &step->before : &step->after,
	    redo ? &step->after : &step->before);
}

/* The journal says first that it has begun, so either command can finish it. */
static bool
restore_step(struct tally *tally, size_t number, bool redo, uint64_t command)
{
	struct tree *tree = tally->tree;
	struct step step = tree->journal.steps[number];
	struct journal_record record = {
		.kind = redo ? JOURNAL_REDOING : JOURNAL_UNDOING,
		.number = number,
		.value = command,
	};
	struct buf git = { 0 };
	bool ok = store_lock(&tree->store, STORE_WRITE) &&
	    journal_add(&tree->journal, &record) &&
	    (step.kind == STEP_GIT ?
		    store_read(&tree->store, &step.before, &git, RECORD_MAX) :
		    restore_files(tally, &step, redo));

	store_unlock(&tree->store);
	if (ok && step.kind == STEP_GIT) {
		ok = git_restore(tree, buf_str(&git), redo);
		tally->has_git |= ok;
	}
	buf_free(&git);
	record.kind = redo ? JOURNAL_REDONE : JOURNAL_UNDONE;
	if (ok && journal_add(&tree->journal, &record))
		return true;
	if (tree->error.len == 0)
		explain_failure(tree,
		    redo ? "the redo is not complete" :
			   "the undo is not complete",
		    STR(""));
	tree->status = STATUS_FAILED;
	return false;
}

static void
restore_chosen(struct tree *tree, const struct choice *choice)
{
	const struct journal *journal = &tree->journal;
	struct tally tally = { .tree = tree };
	const struct step *last = NULL;
	uint64_t command = journal->undos + 1;
	bool redo = choice->job == TREE_REDO, ok = true;

	/* An undo that was interrupted is finished as the same command. */
	for (size_t i = 0; i < journal->count; i++)
		if (is_chosen(choice, &journal->steps[i]) &&
		    journal->steps[i].state == STEP_PARTIAL &&
		    journal->steps[i].undo == journal->undos)
			command = journal->undos;
	for (size_t i = 0; ok && i < journal->count; i++) {
		size_t number = redo ? i : journal->count - 1 - i;
		const struct step *step = &journal->steps[number];

		if (!is_chosen(choice, step))
			continue;
		if (last != NULL &&
		    (last->turn != step->turn ||
			(last->kind == STEP_GAP) != (step->kind == STEP_GAP)))
			summarise(&tally, last, redo);
		last = step;
		ok = restore_step(&tally, number, redo, command);
	}
	if (last != NULL)
		summarise(&tally, last, redo);
}

static void
refuse(struct tree *tree)
{
	const char *verb = tree->request.job == TREE_REDO ? "redo" : "undo";
	uint64_t turn = tree->request.argument;

	tree->status = STATUS_FAILED;
	if (turn != TURN_LAST && turn != TURN_ALL)
		buf_printf(&tree->error,
		    "turn %" PRIu64 " changed nothing, so ", turn);
	buf_printf(&tree->error, "there is nothing to %s", verb);
	if (tree->journal.evicted)
		buf_add_text(&tree->error,
		    "; this session's earlier turns made room in the store");
	else if (tree->waiting.count > 0)
		buf_add_text(&tree->error,
		    "; work that waits has not crossed, and can be discarded");
}

void
undo_or_redo(struct tree *tree)
{
	struct mention brought = tree->brought;
	struct choice choice;

	if (!choose(&choice, tree)) {
		if (choice.job != TREE_REWIND)
			refuse(tree);
		return;
	}
	restore_chosen(tree, &choice);
	undo_tell_model(tree);
	tree->brought = (struct mention){ 0 };
	if (tree->workspace.is_mounted && !tree->is_finished)
		turn_bring_in(tree);
	mention_free(&tree->brought);
	tree->brought = brought;
}

static void
describe_turn(
    struct buf *text, const struct step *step, struct changes *changes)
{
	static const char *const verbs[] = {
		[STEP_APPLIED] = "redid",
		[STEP_PARTIAL] = "partly undid",
		[STEP_UNDONE] = "undid",
	};
	struct mention paths = { 0 };

	changes_merge(changes);
	for (size_t i = 0; i < changes->count; i++)
		if (changes_is_notable(changes, i) &&
		    !changes->each[i].new.ignored)
			mention_add(
			    &paths, str_from(changes->each[i].path), "");
	if (text->len < TOLD_BYTES)
		buf_printf(text,
		    "The user %s the changes of turn %" PRIu64 "%s%s.\n",
		    verbs[step->state], step->turn, paths.count > 0 ? ": " : "",
		    mention_end(&paths));
	mention_free(&paths);
	changes_free(changes);
}

void
undo_tell_model(struct tree *tree)
{
	struct journal *journal = &tree->journal;
	struct changes changes = { 0 };
	struct buf text = { 0 };

	for (size_t i = 0; i < journal->count; i++) {
		struct step *step = &journal->steps[i];

		if (!step->untold)
			continue;
		step->untold = false;
		if (step->kind != STEP_GIT &&
		    store_lock(&tree->store, STORE_READ))
			changes_add_step(&changes, &tree->store, &step->before,
			    &step->after);
		store_unlock(&tree->store);
		if (i + 1 == journal->count || !step[1].untold ||
		    step[1].turn != step->turn || step[1].state != step->state)
			describe_turn(&text, step, &changes);
	}
	if (text.len > 0) {
		buf_add_text(&text, "Read a file again before you rely on it.");
		if (explain_to_model(tree, buf_str(&text)))
			tree->told_in_turn = tree->request.turn + 1;
	}
	buf_free(&text);
}
