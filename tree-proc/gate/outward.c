/*
 * Put both versions of what the agent changed into the store.  From there on
 * the workspace is not believed again: what was checked is what has that hash.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "tree-proc/collect.h"
#include "tree-proc/gate/gate.h"

#define FAILURE "cannot store changes for undo, so they stay in the workspace"

struct capture {
	struct pass *pass;
	bool waits; /* these will not cross now, so all their content is kept */
	struct store_writer writer;
	struct position user, agent;
	struct changes changes;
	uint64_t lacking; /* bytes that "limit store" had no room for */
	int error;
	const char *failed;
};

bool
outward_capture(struct store_writer *writer, struct position *position,
    const char *path, bool keeps, bool *exists, struct node *node,
    uint64_t *stamp)
{
	struct buf target = { 0 };
	struct entry entry;
	bool ok = side_look(position, path, &entry);
	int fd = -1;

	*node = (struct node){ .name = STR(""), .kind = NODE_FOLDER };
	if (S_ISREG(entry.mode)) {
		node->kind = NODE_FILE;
		ok = (fd = side_open(position, path, &entry)) >= 0;
		node->size = entry.size;
		ok = ok &&
		    (keeps ? store_put_file(
				 writer, fd, &node->size, &node->hash) :
			     store_hash_file(fd, node->size,
				 writer->store->cancel, &node->hash));
	} else if (S_ISLNK(entry.mode)) {
		node->kind = NODE_LINK;
		ok = folder_read_link(
		    position->folder.fd, position->name, &target);
		node->size = target.len;
		node->hash = hash_of(buf_str(&target));
		ok = ok &&
		    (!keeps ||
			store_put(writer, buf_str(&target), &node->hash));
	} else if (entry.stamp == STAMP_STALE) {
		node->kind = NODE_SPECIAL;
	}
	node->mode = entry.mode & FOLDER_MODE_BITS;
	node->modified = entry.modified;
	*exists = entry.mode != 0;
	*stamp = entry.stamp;
	folder_release(fd);
	buf_free(&target);
	return ok;
}

static bool
can_reuse(struct store *store, const struct node *node, uint64_t stamp,
    const struct entry *entry)
{
	return node != NULL && node->kind == NODE_FILE &&
	    stamp == entry->stamp && store_find(store, &node->hash, NULL);
}

static void
fail(struct capture *capture, struct change *change, struct node *node,
    uint64_t size)
{
	if (errno == E2BIG && size <= capture->pass->tree->store.limit)
		capture->lacking += size;
	if (errno != ENOENT && errno != ELOOP && errno != EISDIR &&
	    errno != ENXIO && errno != EINVAL) {
		capture->error = errno;
		capture->failed = change->path;
	}
	node->kind = NODE_UNSAVED;
	change->hold = HOLD_UNSTORED;
}

static void
hold_if_free(struct change *change, enum hold hold)
{
	if (change->hold == HOLD_NONE)
		change->hold = hold;
}

/* What is stored is judged again, in case it was swapped after the scan. */
static void
check_new(struct capture *capture, struct change *change, bool as_scanned)
{
	struct tree *tree = capture->pass->tree;
	const struct node *new = &change->new;
	struct buf target = { 0 };
	enum hold hold = HOLD_NONE;

	if (change->has_new && new->kind == NODE_SPECIAL)
		change->has_new = false;
	if (change->has_new && new->kind == NODE_LINK) {
		folder_read_link(
		    capture->agent.folder.fd, capture->agent.name, &target);
		if (!hash_equal(&new->hash,
			(struct hash[]){ hash_of(buf_str(&target)) }))
			buf_truncate(&target, 0);
	}
	if (node_is_leaf(change_new(change)))
		hold = holds_of_entry(tree, str_from(change->path),
		    (new->kind == NODE_LINK ? S_IFLNK : S_IFREG) | new->mode,
		    buf_str(&target));
	if (hold != HOLD_NONE &&
	    (change->hold == HOLD_NONE || change->hold > HOLD_NOT_COPIED)) {
		change->hold = hold;
		change->unit = strlen(change->path);
	}
	if (!as_scanned)
		hold_if_free(change, HOLD_CHANGING);
	buf_free(&target);
}

static void
capture_new(struct capture *capture, const struct difference *item,
    struct change *change, const struct change *prior, bool in_ignored_folder)
{
	struct tree *tree = capture->pass->tree;
	struct entry now;
	bool as_scanned = side_look(&capture->agent, item->path, &now) &&
	    (now.stamp == item->agent.stamp ||
		(now.stamp == STAMP_STALE && item->agent.mode == 0));

	change->has_new = true;
	errno = EFBIG;
	if (prior != NULL &&
	    can_reuse(&tree->store, change_new(prior), prior->agent, &now)) {
		change->new = prior->new;
		change->new.modified = now.modified;
		change->agent = now.stamp;
	} else if (now.size > conf_limit(&tree->conf, LIMIT_WORKSPACE) ||
	    /* Undo needs no copy of a build's output, only its hash. */
	    !outward_capture(&capture->writer, &capture->agent, item->path,
		capture->waits || !in_ignored_folder || !S_ISREG(now.mode),
		&change->has_new, &change->new, &change->agent)) {
		fail(capture, change, &change->new, now.size);
	}
	check_new(capture, change, as_scanned && change->agent == now.stamp);
	if (!change->has_new)
		change->agent = 0;
}

/* A hidden file of the user's is never read, and so never replaced. */
static void
capture_old(struct capture *capture, const struct difference *item,
    struct change *change, const struct change *prior)
{
	struct tree *tree = capture->pass->tree;
	struct entry now;

	if (item->objection == HOLD_HIDDEN)
		return;
	if (!side_look(&capture->user, item->path, &now) ||
	    now.stamp != item->user.stamp)
		hold_if_free(change, HOLD_CONFLICT);
	if (prior != NULL &&
	    can_reuse(&tree->store, change_old(prior), prior->user, &now)) {
		change->has_old = true;
		change->old = prior->old;
		change->old.modified = now.modified;
		change->user = now.stamp;
	} else if (!outward_capture(&capture->writer, &capture->user,
		       item->path, true, &change->has_old, &change->old,
		       &change->user)) {
		change->has_old = true;
		fail(capture, change, &change->old, now.size);
	} else if (change->user != now.stamp) {
		hold_if_free(change, HOLD_CONFLICT);
	}
}

static void
capture_item(struct capture *capture, const struct difference *item)
{
	struct tree *tree = capture->pass->tree;
	struct str path = str_from(item->path);
	const struct change *prior = PATH_FIND(&tree->waiting, path);
	struct change change = { .path = (char *)item->path,
		.hold = item->hold,
		.unit = item->unit,
		.ignored = item->ignored,
		.turn = tree->turn };
	bool in_ignored_folder = item->ignored > 0 &&
	    (item->ignored < path.len || S_ISDIR(item->agent.mode) ||
		(item->agent.mode == 0 && S_ISDIR(item->user.mode)));

	capture_new(capture, item, &change, prior, in_ignored_folder);
	capture_old(capture, item, &change, prior);
	if (change.hold == HOLD_CONFLICT && change.unit == 0)
		change.unit = item->ignored > 0 ? item->ignored : path.len;
	/* What is held for what it is gets shown, wherever it lies. */
	change.old.ignored = change.new.ignored = in_ignored_folder &&
	    (change.hold == HOLD_NONE || change.hold >= HOLD_CONFLICT);
	if (prior != NULL && node_same(change_new(prior), change_new(&change)))
		change.turn = prior->turn;
	if (change.has_old || change.has_new)
		changes_add(&capture->changes, &change);
}

static bool
is_wanted(const struct capture *capture, const struct difference *item)
{
	return item->action == GATE_OUT &&
	    (capture->waits || item->hold == HOLD_NONE);
}

static void
make_room(struct tree *tree, uint64_t lacking)
{
	uint64_t freed = 0, more;
	char *session;

	while (collect_garbage(&tree->store, &more) &&
	    (freed += more) < lacking &&
	    (session = collect_evict(&tree->store)) != NULL) {
		worker_notice(&tree->worker, NOTICE_WARNING,
		    "the store is full, so the turns of session %s can no longer be undone; raise \"limit store\" to keep more",
		    session);
		free(session);
	}
}

/* On success the store is left locked, so that nothing is collected. */
static bool
capture_all(struct capture *capture)
{
	struct tree *tree = capture->pass->tree;
	const struct plan *plan = &capture->pass->plan;
	bool ok = true;

	for (int try = 0;
	     ok && (try == 0 || (try == 1 && capture->lacking > 0)); try++) {
		if (try > 0) {
			store_unlock(&tree->store);
			make_room(tree, capture->lacking);
		}
		ok = turn_open_journal(tree) &&
		    store_lock(&tree->store, STORE_WRITE);
		changes_free(&capture->changes);
		capture->error = 0;
		capture->writer =
		    (struct store_writer){ .store = &tree->store };
		for (size_t i = 0; ok && i < plan->count; i++)
			if (is_wanted(capture, &plan->each[i]))
				capture_item(capture, &plan->each[i]);
		ok = ok && store_writer_end(&capture->writer);
	}
	side_leave(&capture->user);
	side_leave(&capture->agent);
	return ok;
}

/*
 * Pass the holds that were found back to the plan, and what follows from them.
 */
static void
reconsider(struct plan *plan, struct changes *changes)
{
	struct difference *item;

	for (size_t i = 0; i < changes->count; i++) {
		item = PATH_FIND(plan, str_from(changes->each[i].path));
		item->hold = changes->each[i].hold;
		item->unit = (uint16_t)changes->each[i].unit;
	}
	plan_spread(plan);
	for (size_t i = 0; i < changes->count; i++) {
		item = PATH_FIND(plan, str_from(changes->each[i].path));
		changes->each[i].hold = item->hold;
		changes->each[i].unit = item->unit;
	}
}

static struct capture
begin(struct pass *pass, bool waits)
{
	return (struct capture){ .pass = pass,
		.waits = waits,
		.user.side = &pass->tree->user,
		.agent.side = &pass->tree->agent };
}

static bool
has_work(const struct capture *capture)
{
	for (size_t i = 0; i < capture->pass->plan.count; i++)
		if (is_wanted(capture, &capture->pass->plan.each[i]))
			return true;
	return false;
}

/* So that the model need not wait for the turn's end to tell the user. */
static void
tell_of_objections(struct pass *pass)
{
	struct tree *tree = pass->tree;
	struct mention paths = { 0 };

	for (size_t i = 0; i < pass->plan.count; i++) {
		const struct difference *item = &pass->plan.each[i];
		struct str unit = { item->path, item->unit };

		if (item->action == GATE_OUT && item->hold != HOLD_NONE &&
		    item->hold <= HOLD_NOT_COPIED &&
		    paths_add(&tree->mentioned, unit))
			mention_add(&paths, unit, holds_reason(item->hold));
	}
	if (paths.count > 0) {
		char *text = xasprintf(
		    "These changes work in your copy, but reach the user's only once the user approves them: %s.",
		    mention_end(&paths));

		explain_to_model(tree, str_from(text));
		free(text);
	}
	mention_free(&paths);
}

bool
outward_carry(struct pass *pass)
{
	struct tree *tree = pass->tree;
	struct capture capture = begin(pass, false);
	struct changes *changes = &capture.changes;
	bool ok;

	if (!pass->settles)
		tell_of_objections(pass);
	if (!has_work(&capture))
		return true;
	ok = capture_all(&capture) || explain_failure(tree, FAILURE, STR(""));
	if (ok) {
		reconsider(&pass->plan, changes);
		for (size_t i = 0; i < changes->count; i++)
			changes->each[i].chosen =
			    changes->each[i].hold == HOLD_NONE;
		ok = cross_changes(tree, changes);
		reconsider(&pass->plan, changes);
	}
	store_unlock(&tree->store);
	for (size_t i = 0; i < changes->count; i++) {
		const struct change *change = &changes->each[i];
		struct difference *item =
		    PATH_FIND(&pass->plan, str_from(change->path));

		if (change->chosen) {
			item->action = GATE_AGREE;
			item->user.stamp = change->user;
			item->agent.stamp = change->agent;
		}
	}
	changes_free(changes);
	return ok;
}

/* With no store, the changes can still be named. */
static void
name_unstored(struct capture *capture)
{
	const struct plan *plan = &capture->pass->plan;

	changes_free(&capture->changes);
	for (size_t i = 0; i < plan->count; i++)
		if (plan->each[i].action == GATE_OUT)
			changes_add(&capture->changes,
			    &(struct change){ (char *)plan->each[i].path,
				.has_new = true, .new.kind = NODE_UNSAVED,
				.hold = HOLD_UNSTORED,
				.ignored = plan->each[i].ignored,
				.turn = capture->pass->tree->turn });
}

bool
outward_settle(struct pass *pass)
{
	struct tree *tree = pass->tree;
	struct capture capture = begin(pass, true);
	bool ok;

	if (!has_work(&capture) && tree->waiting.count == 0)
		return true;
	if ((ok = capture_all(&capture))) {
		reconsider(&pass->plan, &capture.changes);
		changes_free(&tree->waiting);
		tree->waiting = capture.changes;
		capture.changes = (struct changes){ 0 };
		ok = waiting_save(tree);
	}
	if (!ok) {
		explain_failure(tree, FAILURE, STR(""));
		name_unstored(&capture);
		changes_free(&tree->waiting);
		tree->waiting = capture.changes;
	} else if ((errno = capture.error) != 0) {
		ok = explain_failure(tree, FAILURE, str_from(capture.failed));
	}
	store_unlock(&tree->store);
	return ok;
}
