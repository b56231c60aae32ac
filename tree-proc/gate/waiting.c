/* The work that waits: keep it, and apply or discard it as it was stored. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "lib/text/escape.h"
#include "tree-proc/gate/gate.h"

#define ANNOUNCED_MAX 1000

bool
waiting_load(struct tree *tree)
{
	bool ok;

	changes_free(&tree->waiting);
	ok = !tree->journal.has_waiting ||
	    (store_lock(&tree->store, STORE_READ) &&
		changes_load(
		    &tree->waiting, &tree->store, &tree->journal.waiting));
	store_unlock(&tree->store);
	return ok ||
	    explain_failure(tree, "cannot read the work that waits", STR(""));
}

bool
waiting_save(struct tree *tree)
{
	struct store_writer writer = { .store = &tree->store };
	struct journal_record record = { .kind = JOURNAL_WAITING,
		.value = tree->waiting.count };
	struct buf list = { 0 };
	bool ok;

	changes_encode(&list, &tree->waiting);
	ok = store_put(&writer, buf_str(&list), &record.hash);
	buf_free(&list);
	return store_writer_end(&writer) && ok && store_commit(&tree->store) &&
	    (hash_equal(&record.hash, &tree->journal.waiting) ||
		journal_add(&tree->journal, &record));
}

void
waiting_announce(struct tree *tree)
{
	const struct changes *waiting = &tree->waiting;
	struct buf text = { 0 };
	size_t count = 0;

	if (git_waits(tree))
		buf_add_text(&text, ".git\n");
	for (size_t i = 0; i < waiting->count; i++) {
		if (!changes_is_notable(waiting, i))
			continue;
		/* The others are only counted. */
		if (count++ < ANNOUNCED_MAX)
			escape_line(&text, str_from(waiting->each[i].path));
		buf_add_byte(&text, '\n');
	}
	if (text.len == 0)
		unlinkat(tree->journal.folder, "waiting", 0);
	else
		folder_replace(
		    tree->journal.folder, "waiting", buf_str(&text), false);
	buf_free(&text);
}

bool
waiting_is_stored(const struct tree *tree)
{
	for (size_t i = 0; i < tree->waiting.count; i++)
		if (tree->waiting.each[i].hold == HOLD_UNSTORED)
			return false;
	return true;
}

/*
 * A file of the agent's may take the place of a folder that the user has filled
 * since.  The agent never had what is in it, so it has not deleted that.
 */
static void
forget_covered(struct tree *tree)
{
	const struct agreed *agreed = &tree->agreed;
	struct agreed updates = { 0 };

	for (size_t i = 0; i < tree->waiting.count; i++) {
		struct str path = str_from(tree->waiting.each[i].path);

		if (!node_is_leaf(change_new(&tree->waiting.each[i])))
			continue;
		for (size_t at = PATH_SEARCH(agreed, path);
		     at < agreed->count &&
		     path_under(agreed->each[at].path, path);
		     at++)
			if (PATH_FIND(&tree->waiting,
				str_from(agreed->each[at].path)) == NULL)
				agreed_add(
				    &updates, agreed->each[at].path, 0, 0);
	}
	pass_agree(tree, &updates);
}

bool
waiting_resume(struct tree *tree)
{
	struct changes *waiting = &tree->waiting;
	bool ok;

	if (waiting->count == 0)
		return true;
	for (size_t i = 0; i < waiting->count; i++)
		waiting->each[i].chosen =
		    waiting->each[i].hold != HOLD_UNSTORED;
	forget_covered(tree);
	ok = (store_lock(&tree->store, STORE_WRITE) ||
		 explain_failure(tree, "cannot open the store", STR(""))) &&
	    cross_back(tree, waiting);
	store_unlock(&tree->store);
	return ok;
}

/* git's configuration and the rules may have changed since it was stored. */
static void
object_again(struct tree *tree, struct change *change)
{
	size_t unit;
	enum hold hold = holds_of_path(tree, str_from(change->path),
	    node_is_folder(change->has_new ? &change->new : &change->old),
	    &unit);

	if (hold != HOLD_NONE &&
	    (change->hold == HOLD_NONE ||
		(change->hold > HOLD_NOT_COPIED &&
		    change->hold < HOLD_UNSTORED))) {
		change->hold = hold;
		change->unit = unit;
	}
}

/*
 * Without the switch or stash that explains them, these would be plain edits.
 */
static void
choose_with_git(struct changes *waiting, struct str place)
{
	for (size_t i = 0; i < waiting->count; i++) {
		struct change *change = &waiting->each[i];

		change->chosen |= path_under(change->path, place) &&
		    (change->hold == HOLD_WHOLE ||
			change->hold == HOLD_STASHED);
	}
}

bool
waiting_choose(struct tree *tree, struct str paths, bool with_held)
{
	struct changes *waiting = &tree->waiting;
	struct mention unknown = { 0 };
	struct str path;

	for (size_t i = 0; i < waiting->count; i++) {
		struct change *change = &waiting->each[i];

		if (!with_held)
			object_again(tree, change);
		change->chosen = paths.len == 0 &&
		    (with_held || change->hold == HOLD_NONE ||
			change->hold == HOLD_FAILED);
	}
	while (str_split(&paths, '\0', &path)) {
		struct str folder = str_is(path, ".") ? STR("") : path;
		size_t i = PATH_SEARCH(waiting, folder), first = i;
		bool names_git = str_is(path_name(path), ".git");

		for (; i < waiting->count &&
		     path_under(waiting->each[i].path, folder);
		     i++)
			waiting->each[i].chosen |= with_held ||
			    waiting->each[i].hold == HOLD_NONE ||
			    folder.len >= waiting->each[i].unit;
		if (names_git && with_held)
			choose_with_git(waiting, path_parent(path));
		if (i == first && folder.len > 0 && !names_git)
			mention_add(&unknown, path, "");
	}
	if (unknown.count == 0)
		return true;
	tree->status = STATUS_FAILED;
	buf_printf(&tree->error, "nothing waits at %s", mention_end(&unknown));
	mention_free(&unknown);
	return false;
}

/*
 * Why a change cannot cross now, or NULL.  If the user's file is no longer the
 * one that was shown, the change is made to show the new one.
 */
static const char *
recheck(struct tree *tree, struct store_writer *writer, struct position *user,
    struct change *change)
{
	struct entry entry;
	struct node now;
	bool exists,
	    hidden = change->hold == HOLD_HIDDEN ||
	    holds_has_hidden(tree, user, change->path);

	if (change->hold == HOLD_UNSTORED)
		return "it cannot be stored for undo; raise \"limit store\", or free the disk";
	if (hidden)
		return side_look(user, change->path, &entry) &&
			(entry.mode == 0 || S_ISDIR(entry.mode)) ?
		    NULL :
		    "yours is hidden from the model, and is never replaced";
	if (!outward_capture(
		writer, user, change->path, true, &exists, &now, &change->user))
		return "yours cannot be stored for undo";
	if (side_seek(user, change->path) &&
	    folder_is_open(user->folder.fd, user->name))
		return holds_reason(HOLD_OPEN);
	if (node_same(change_old(change), exists ? &now : NULL) ||
	    node_same(change_new(change), exists ? &now : NULL))
		return NULL;
	now.ignored = change->new.ignored;
	change->has_old = exists;
	change->old = now;
	change->hold = HOLD_CONFLICT;
	change->unit = strlen(change->path);
	return "you have changed it since; see the diff, and name it again to replace yours";
}

/* A folder is made for what is chosen in it, and goes only with all of it. */
static void
choose_folders(struct changes *changes)
{
	for (size_t i = changes->count; i-- > 0;) {
		struct change *folder = &changes->each[i];
		bool some = false, all = true;

		for (size_t j = i + 1; j < changes->count &&
		     path_under(changes->each[j].path, str_from(folder->path));
		     j++) {
			some = some || changes->each[j].chosen;
			all = all && changes->each[j].chosen;
		}
		if (change_empties(folder))
			folder->chosen = all &&
			    (folder->chosen ||
				(some && folder->hold == HOLD_CONTENTS));
		else if (some &&
		    (!folder->has_old || folder->hold == HOLD_NONE))
			folder->chosen = true;
	}
}

/* Leave chosen what can cross, and name the rest. */
static bool
recheck_chosen(struct tree *tree, struct mention *refused)
{
	struct store_writer writer = { .store = &tree->store };
	struct position user = { .side = &tree->user };

	for (size_t i = 0; i < tree->waiting.count; i++) {
		struct change *change = &tree->waiting.each[i];
		const char *why;

		if (change->chosen &&
		    (why = recheck(tree, &writer, &user, change)) != NULL) {
			mention_add(refused, str_from(change->path), why);
			change->chosen = false;
		}
	}
	side_leave(&user);
	choose_folders(&tree->waiting);
	return store_writer_end(&writer);
}

static bool
cross_chosen(struct tree *tree)
{
	struct changes *waiting = &tree->waiting;
	struct agreed updates = { 0 };
	bool ok = cross_changes(tree, waiting);

	/* After -r the workspace's stamp is not known, so the next pass
	 * compares. */
	for (size_t i = 0; i < waiting->count; i++) {
		const struct change *change = &waiting->each[i];

		if (change->chosen)
			agreed_add(&updates, change->path, change->user,
			    change->has_new && change->agent == 0 ?
				STAMP_STALE :
				change->agent);
	}
	pass_agree(tree, &updates);
	changes_drop(waiting);
	return (waiting_save(tree) ||
		   explain_failure(
		       tree, "cannot write the journal", STR(""))) &&
	    ok;
}

bool
waiting_apply(struct tree *tree)
{
	struct mention refused = { 0 };
	bool ok = ((store_lock(&tree->store, STORE_WRITE) &&
		       recheck_chosen(tree, &refused)) ||
		      explain_failure(tree, "cannot apply", STR(""))) &&
	    cross_chosen(tree);

	store_unlock(&tree->store);
	if (ok && refused.count > 0) {
		tree->status = STATUS_FAILED;
		buf_printf(
		    &tree->error, "not applied: %s", mention_end(&refused));
		ok = false;
	}
	mention_free(&refused);
	return ok;
}

bool
gate_cross_whole(struct tree *tree, struct str place, struct str touched,
    bool dry, struct buf *why)
{
	struct mention refused = { 0 };
	struct paths needed = { 0 };
	bool ok;

	paths_add_list(&needed, touched);
	for (size_t i = 0; i < tree->waiting.count; i++) {
		struct change *change = &tree->waiting.each[i];
		struct str path = str_from(change->path);

		change->chosen = paths_has(&needed, path) ||
		    (change->hold == HOLD_WHOLE &&
			path_under(change->path, place));
		if (change->chosen && change->hold != HOLD_WHOLE)
			mention_add(&refused, path,
			    change->hold == HOLD_NONE ?
				"not applied yet" :
				holds_reason(change->hold));
	}
	paths_free(&needed);
	ok = turn_open_journal(tree) && store_lock(&tree->store, STORE_WRITE) &&
	    recheck_chosen(tree, &refused) && store_commit(&tree->store) &&
	    refused.count == 0 && (dry || cross_chosen(tree));
	store_unlock(&tree->store);
	if (!ok && refused.count > 0)
		buf_printf(why, "apply these first, by name: %s",
		    mention_end(&refused));
	else if (!ok)
		buf_add_text(why, "its files cannot be written");
	mention_free(&refused);
	return ok;
}

static void
tell_of_discarded(struct tree *tree)
{
	const struct changes *waiting = &tree->waiting;
	struct mention paths = { 0 };

	for (size_t i = 0; i < waiting->count; i++)
		if (waiting->each[i].chosen && changes_is_notable(waiting, i))
			mention_add(
			    &paths, str_from(waiting->each[i].path), "");
	explain_say(tree, "discarded %s\n", mention_end(&paths));
	mention_free(&paths);
}

bool
waiting_discard(struct tree *tree)
{
	struct changes *waiting = &tree->waiting;
	struct paths paths = { 0 };
	struct pass pass = { .tree = tree, .discard = &paths };
	bool ok;

	for (size_t i = 0; i < waiting->count; i++) {
		struct str above = str_from(waiting->each[i].path);
		struct change *folder;

		if (!waiting->each[i].chosen)
			continue;
		/* The folders that it was in must come back for it. */
		while ((above = path_parent(above)).len > 0)
			if ((folder = PATH_FIND(waiting, above)) != NULL &&
			    change_empties(folder))
				folder->chosen = true;
	}
	for (size_t i = 0; i < waiting->count; i++)
		if (waiting->each[i].chosen)
			paths_add(&paths, str_from(waiting->each[i].path));
	ok = paths.count == 0 ||
	    ((account_log(tree, "discarded", waiting, true) ||
		 explain_failure(tree, "cannot discard", STR(""))) &&
		(tree->workspace.root < 0 || pass_in(&pass)));
	if (ok && paths.count > 0) {
		tell_of_discarded(tree);
		changes_drop(waiting);
		ok = (store_lock(&tree->store, STORE_WRITE) &&
			 waiting_save(tree)) ||
		    explain_failure(tree, "cannot write the journal", STR(""));
		store_unlock(&tree->store);
	}
	paths_free(&paths);
	return ok;
}
