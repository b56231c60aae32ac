/* The checkpoints before and after a turn. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/fields.h"
#include "lib/base/io.h"
#include "tree-proc/changes.h"
#include "tree-proc/collect.h"
#include "tree-proc/snapshot.h"
#include "tree-proc/tree.h"

#define FAILURE "cannot take a checkpoint"
#define CHANGES_BYTES (128 * KIB)

struct checkpoint {
	struct tree *tree;
	struct journal *journal;
	struct snapshot snapshot;
	uint64_t started_ms;
	/* Of the step that it ends. */
	uint64_t changed;
	struct buf files;
};

bool
turn_open_journal(struct tree *tree)
{
	return tree->journal.fd >= 0 ||
	    journal_open(&tree->journal, tree->store.root, tree->setup.session,
		JOURNAL_WRITE);
}

static bool
load_rules(struct checkpoint *checkpoint, struct exclude *exclude)
{
	const struct journal *journal = checkpoint->journal;
	struct buf bytes = { 0 };
	bool ok = !journal->has_rules ||
	    store_read(
		&checkpoint->tree->store, &journal->rules, &bytes, EXCLUDE_MAX);
	struct str stored = buf_str(&bytes);

	ok = exclude_init(exclude, journal->has_rules ? &stored : NULL,
		 &checkpoint->tree->git) &&
	    ok;
	buf_free(&bytes);
	errno = EBADMSG;
	return ok;
}

static bool
commit(struct checkpoint *checkpoint, const struct exclude *exclude)
{
	struct store *store = &checkpoint->tree->store;
	struct store_writer writer = { .store = store };
	struct journal_record record = { .kind = JOURNAL_RULES };
	bool ok = !exclude->learning ||
	    store_put(&writer, buf_str(&exclude->bytes), &record.hash);

	return store_writer_end(&writer) && ok && store_commit(store) &&
	    (!exclude->learning || journal_add(checkpoint->journal, &record));
}

/* With the store locked.  An abandoned snapshot still speeds up the next. */
static bool
capture(struct checkpoint *checkpoint, bool lenient)
{
	struct tree *tree = checkpoint->tree;
	struct snapshot *snapshot = &checkpoint->snapshot;
	struct exclude exclude;
	struct hash latest;
	bool known = collect_latest(&tree->store, &latest), ok;
	int error;

	snapshot_free(snapshot);
	*snapshot = (struct snapshot){ .store = &tree->store,
		.exclude = &exclude,
		.earlier = known ? &latest : NULL,
		.lenient = lenient,
		.admits = tree->lingering && tree->armed ? guard_admits : NULL,
		.context = &tree->guard };
	ok = load_rules(checkpoint, &exclude) &&
	    snapshot_take(snapshot, tree->project) &&
	    commit(checkpoint, &exclude);
	error = errno;
	if (ok ||
	    (error == ECANCELED && !tree->orphaned &&
		store_commit(&tree->store)))
		collect_set_latest(&tree->store, &snapshot->root);
	exclude_free(&exclude);
	snapshot->exclude = NULL;
	snapshot->earlier = NULL;
	errno = error;
	return ok;
}

/* On success the store stays locked, so no prune runs before the journal has
 * it. */
static bool
capture_making_room(struct checkpoint *checkpoint, bool may_be_lenient)
{
	struct store *store = &checkpoint->tree->store;
	uint64_t freed;

	if (!store_lock(store, STORE_WRITE))
		return false;
	if (capture(checkpoint, false))
		return true;
	store_unlock(store);
	if (errno != E2BIG)
		return false;
	if (!(collect_garbage(store, &freed) && freed > 0) && !may_be_lenient) {
		errno = E2BIG;
		return false;
	}
	return store_lock(store, STORE_WRITE) &&
	    capture(checkpoint, may_be_lenient);
}

static void
count_change(void *context, struct str path, const struct node *old,
    const struct node *new)
{
	struct checkpoint *checkpoint = context;
	bool is_folder = node_is_folder(new != NULL ? new : old);
	struct buf item = { 0 };
	char *shown;

	if (node_is_uncovered(new))
		mention_add(
		    &checkpoint->tree->uncovered, path, node_reason(new->kind));
	else if (node_is_uncovered(old))
		mention_add(&checkpoint->tree->uncovered, path, "now gone");
	if (!changes_is_notable(old, new))
		return;
	checkpoint->changed++;
	if (checkpoint->files.len + path.len > CHANGES_BYTES)
		return;
	shown = xasprintf("%s%s", path.ptr, is_folder ? "/" : "");
	fields_add_text(&item, "path", shown);
	fields_add_text(&item, "change",
	    old == NULL     ? "added" :
		new == NULL ? "deleted" :
			      "modified");
	fields_add_object(&checkpoint->files, "", buf_str(&item));
	buf_free(&item);
	free(shown);
}

static bool
log_checkpoint(struct checkpoint *checkpoint, uint64_t turn, const char *when)
{
	const struct snapshot *snapshot = &checkpoint->snapshot;
	struct buf fields = { 0 }, id = { 0 };

	buf_add_hex(&id, snapshot->root.bytes, HASH_BYTES);
	fields_add_integer(&fields, "turn", (int64_t)turn);
	fields_add_text(&fields, "when", when);
	fields_add_string(&fields, "id", buf_str(&id));
	fields_add_integer(&fields, "entries", (int64_t)snapshot->files);
	if (strcmp(when, "before") != 0)
		fields_add_integer(
		    &fields, "changed", (int64_t)checkpoint->changed);
	fields_add_integer(&fields, "uncovered", (int64_t)snapshot->uncovered);
	fields_add_array(
	    &fields, "uncovered_paths", buf_str(&snapshot->listed));
	fields_add_integer(
	    &fields, "ms", (int64_t)(io_now_ms() - checkpoint->started_ms));
	buf_free(&id);
	errno = EPIPE;
	return worker_log(&checkpoint->tree->worker, "checkpoint", &fields);
}

/* List what undo does not cover: all at the first change, then what is new. */
static void
list_uncovered(struct checkpoint *checkpoint)
{
	struct tree *tree = checkpoint->tree;
	struct str rest = buf_str(&checkpoint->snapshot.listed);
	struct field item;

	if (!tree->listed_uncovered && checkpoint->changed > 0) {
		struct mention news = tree->uncovered;

		tree->listed_uncovered = true;
		tree->uncovered = (struct mention){ 0 };
		for (uint64_t i = 0; i < checkpoint->snapshot.uncovered; i++) {
			struct str path = { 0 }, reason = STR("");

			if (fields_next(&rest, &item)) {
				path = fields_string(item.bytes, "path");
				reason = fields_string(item.bytes, "reason");
			}
			if (!str_is(path, ".git"))
				mention_add(&tree->uncovered, path, reason.ptr);
		}
		mention_free(&news);
	}
	if (tree->uncovered.count > 0)
		worker_notice(&tree->worker, NOTICE_INFO,
		    "undo does not cover %s", mention_end(&tree->uncovered));
	mention_free(&tree->uncovered);
}

static bool
end_step(struct checkpoint *checkpoint)
{
	struct tree *tree = checkpoint->tree;
	struct step step = checkpoint->journal->open;
	const struct hash *root = &checkpoint->snapshot.root;

	if (!changes_walk(
		&tree->store, &step.before, root, count_change, checkpoint) ||
	    !journal_add(checkpoint->journal,
		&(struct journal_record){
		    JOURNAL_END, step.turn, checkpoint->changed, *root }))
		return false;
	if (checkpoint->journal != &tree->journal ||
	    tree->setup.job != JOB_SESSION)
		return true;
	log_checkpoint(
	    checkpoint, step.turn, step.is_gap ? "between" : "after");
	worker_send(&tree->worker, PROC_AGENTD,
	    IMSG(show_changes, .turn = step.turn, .total = checkpoint->changed,
		.crossed = checkpoint->changed > 0,
		.files = buf_str(&checkpoint->files)));
	list_uncovered(checkpoint);
	return true;
}

static bool
begin_step(struct checkpoint *checkpoint, const struct step *step)
{
	return journal_add(checkpoint->journal,
		   &(struct journal_record){ JOURNAL_BEGIN, step->turn,
		       step->is_gap, checkpoint->snapshot.root }) &&
	    (step->is_gap || log_checkpoint(checkpoint, step->turn, "before"));
}

bool
turn_checkpoint(
    struct tree *tree, struct journal *journal, const struct step *next)
{
	struct checkpoint checkpoint = {
		.tree = tree, .journal = journal, .started_ms = tree->started_ms
	};
	/* A change must not run on top of a file that is not in the store. */
	bool ok = (next == NULL && !journal->is_open) ||
	    (capture_making_room(&checkpoint, next == NULL || next->is_gap) &&
		(!journal->is_open || end_step(&checkpoint)) &&
		(next == NULL || begin_step(&checkpoint, next)));

	if (!ok)
		explain_failure(
		    tree, FAILURE, buf_str(&checkpoint.snapshot.failed_path));
	store_unlock(&tree->store);
	snapshot_free(&checkpoint.snapshot);
	buf_free(&checkpoint.files);
	mention_free(&tree->uncovered);
	return ok;
}

bool
turn_discard(struct tree *tree)
{
	return !tree->journal.is_open ||
	    journal_add(&tree->journal,
		&(struct journal_record){ .kind = JOURNAL_END }) ||
	    explain_failure(tree, "cannot write the journal", STR(""));
}

void
turn_resume_task(void *tree)
{
	if (turn_open_journal(tree))
		job_tell_model(tree);
}

/* A note of an undo reaches the model only with a turn, so record it now. */
static void
confirm_told(struct tree *tree)
{
	if (tree->told)
		journal_add(&tree->journal,
		    &(struct journal_record){ .kind = JOURNAL_TOLD });
	tree->told = false;
}

void
turn_begin_task(void *context)
{
	struct tree *tree = context;

	if (!turn_open_journal(tree)) {
		explain_failure(tree, FAILURE, STR(""));
		return;
	}
	confirm_told(tree);
	if (tree->armed)
		aside_sweep(tree, &tree->guard, false);
	if (tree->armed || aside_arm(tree))
		tree->began = turn_checkpoint(tree, &tree->journal,
		    &(struct step){ .turn = tree->request.turn });
}

void
turn_drop_task(void *context)
{
	struct tree *tree = context;

	confirm_told(tree);
	if (tree->lingering)
		return;
	if (tree->began)
		turn_discard(tree);
	tree->began = false;
	aside_disarm(tree);
}

void
turn_sweep_task(void *context)
{
	struct tree *tree = context;

	if (tree->armed)
		aside_sweep(tree, &tree->guard, false);
}

/* While a command may still be running, a step stays open for what it does. */
static void
settle(struct tree *tree, bool reopen)
{
	struct step gap = { .turn = tree->request.turn, .is_gap = true };

	if (tree->armed)
		aside_sweep(tree, &tree->guard, true);
	tree->began = false;
	if (tree->journal.fd >= 0 &&
	    !turn_checkpoint(tree, &tree->journal, reopen ? &gap : NULL))
		worker_notice(&tree->worker, NOTICE_WARNING,
		    "%s. The checkpoint from before the turn is safe, and undo will try again",
		    buf_text(&tree->error));
	buf_truncate(&tree->error, 0);
	tree->status = STATUS_OK;
	if (!tree->lingering)
		aside_disarm(tree);
}

void
turn_end_task(void *context)
{
	struct tree *tree = context;

	tree->lingering = tree->request.lingering;
	settle(tree, tree->lingering);
}

/*
 * If the supervisor has died, a stuck sandbox may outlive this sweep.  So the
 * guard stays on disk, and the next start sweeps once more.
 */
void
turn_finish_task(void *context)
{
	struct tree *tree = context;

	if (!tree->armed)
		return;
	tree->lingering = tree->orphaned;
	settle(tree, false);
	if (tree->armed) {
		tree->guard.deadline = folder_clock() + GUARD_GRACE;
		aside_save_guard(tree);
	}
}
