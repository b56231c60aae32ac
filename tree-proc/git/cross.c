/*
 * The only code that writes the user's repositories.  It records a change for
 * undo, and then makes it: objects first, and each ref only from its old value.
 */
#include <errno.h>
#include <fcntl.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tree-proc/git/private.h"

#define RECORD_VERSION "agentd git change 1"
/* A build fetches into its clones, but the agent's address must not cross. */
#define OWN_ORIGIN \
	"[remote \"origin\"]\n\turl = .\n\tfetch = +refs/heads/*:refs/remotes/origin/*\n"

struct record {
	uint64_t kind; /* of the item */
	struct str place, refs, staged;
	struct str shelf; /* where the store keeps a whole .git */
};

static bool
write_record(struct repo *repo, const struct record *record)
{
	struct buf bytes = { 0 };
	bool ok;

	buf_add_counted(&bytes, STR(RECORD_VERSION));
	buf_add_uint(&bytes, record->kind, 1);
	buf_add_counted(&bytes, record->place);
	buf_add_counted(&bytes, record->refs);
	buf_add_counted(&bytes, record->staged);
	buf_add_counted(&bytes, record->shelf);
	ok = gate_record_git(repo->git->tree, buf_str(&bytes)) ||
	    git_fail(repo->git, "it cannot be stored for undo");
	buf_free(&bytes);
	return ok;
}

static bool
read_record(struct record *record, struct str bytes)
{
	struct cursor cursor = { .rest = bytes };
	struct str version = cursor_counted(&cursor);

	record->kind = cursor_uint(&cursor, 1);
	record->place = cursor_counted(&cursor);
	record->refs = cursor_counted(&cursor);
	record->staged = cursor_counted(&cursor);
	record->shelf = cursor_counted(&cursor);
	return !cursor.failed && str_is(version, RECORD_VERSION) &&
	    (record->place.len == 0 || is_tree_path(record->place));
}

static struct update
turned(struct update change, bool backward)
{
	return backward ?
	    (struct update){ change.name, change.new, change.old } :
	    change;
}

/* All of them or none, and git itself checks each old value under its lock. */
static bool
move_refs(struct repo *repo, struct str refs, bool backward)
{
	struct buf input = { 0 };
	struct update ref;
	bool ok;

	while (update_next(&refs, &ref)) {
		ref = turned(ref, backward);
		if (str_is(ref.name, "HEAD"))
			continue;
		buf_printf(&input, "%s %s%s%s%s%s\n",
		    ref.new.len == 0     ? "delete" :
			ref.old.len == 0 ? "create" :
					   "update",
		    ref.name.ptr, ref.new.len > 0 ? " " : "", ref.new.ptr,
		    ref.old.len > 0 ? " " : "", ref.old.ptr);
	}
	ok = input.len == 0 ||
	    RUN(repo, ON(ON_USER_WRITE, .input = buf_str(&input)), "update-ref",
		"-m", "agentd", "--no-deref", "--stdin");
	buf_free(&input);
	return ok;
}

static bool
move_head(struct repo *repo, struct str refs, bool backward)
{
	struct update ref;

	while (update_next(&refs, &ref)) {
		ref = turned(ref, backward);
		if (str_is(ref.name, "HEAD") && ref.new.len > 0 &&
		    !str_equal(ref.old, ref.new))
			return state_set_head(repo, ON_USER_WRITE, ref.new);
	}
	return true;
}

/* Take back the steps before the one that failed, and keep its error. */
static bool
take_back(
    struct repo *repo, const struct record *record, bool backward, int steps)
{
	char *error = xstrdup(buf_text(&repo->git->error));

	if (steps >= 3)
		index_change(repo, ON_USER_WRITE, record->staged, !backward);
	if (steps >= 2)
		move_head(repo, record->refs, !backward);
	move_refs(repo, record->refs, !backward);
	git_fail(repo->git, "%s", error);
	free(error);
	return false;
}

static bool
make_change(struct repo *repo, const struct record *record, bool backward)
{
	return move_refs(repo, record->refs, backward) &&
	    (move_head(repo, record->refs, backward) ||
		take_back(repo, record, backward, 1)) &&
	    (index_change(repo, ON_USER_WRITE, record->staged, backward) ||
		take_back(repo, record, backward, 2));
}

static bool
copy_pack(struct repo *repo, int kept, int user, struct str id)
{
	static const char *const kinds[] = { "pack", "idx" };
	bool ok = true;

	for (size_t i = 0; i < NITEMS(kinds); i++) {
		char *path = xasprintf(
		    "objects/pack/pack-%.*s.%s", STR_ARG(id), kinds[i]);

		ok = ok &&
		    (files_exist(repo->common, path) ||
			files_copy(kept, user, path, COPY_DURABLE));
		free(path);
	}
	return ok;
}

/* Packed anew, so that only what the item reaches goes. */
static bool
copy_objects(struct repo *repo, const struct item *item)
{
	int kept = keep_open(repo->git, repo->key, false);
	int user = repo_open_user(repo, true);
	struct buf ids = { 0 };
	struct str rest = { 0 }, id;
	bool ok = files_fill(kept, user, "lfs/objects", 2, COPY_LFS) ||
	    git_fail(repo->git, "cannot copy an LFS object: %m");

	keep_add_wanted(&ids, buf_str(&item->refs), buf_str(&item->staged));
	if (ok && ids.len > 0) {
		state_add_ids(&ids, &repo->user, "^");
		ok = RUN(repo,
		    ON(ON_KEPT, .input = buf_str(&ids), .slow = true),
		    "pack-objects", "-q", "--revs", "--local", "--non-empty",
		    "--delta-base-offset", "objects/pack/pack");
		rest = repo->git->output;
	}
	while (ok && str_split(&rest, '\n', &id))
		ok = (is_id(id) && copy_pack(repo, kept, user, id)) ||
		    git_fail(repo->git, "cannot copy the objects: %m");
	folder_release(kept);
	folder_release(user);
	buf_free(&ids);
	return ok;
}

static bool
cross_files(struct repo *repo, const struct item *item, bool dry)
{
	struct buf why = { 0 };
	bool ok = !item->whole ||
	    gate_cross_whole(repo->git->tree, str_from(repo->path),
		buf_str(&item->touched), dry, &why) ||
	    git_fail(repo->git, "%s", buf_text(&why));

	buf_free(&why);
	return ok;
}

static bool
cross_refs(struct repo *repo, struct item *item)
{
	struct record record = { ITEM_REFS, str_from(repo->path),
		buf_str(&item->refs), { 0 }, { 0 } };

	if (look_is_busy(repo, ON_USER))
		return git_fail(
		    repo->git, "your git is in the middle of an operation");
	/* What the user has staged meanwhile stays. */
	if (!cross_files(repo, item, true) ||
	    !index_filter(repo, ON_USER, &item->staged, false))
		return false;
	record.staged = buf_str(&item->staged);
	if (!copy_objects(repo, item) || !write_record(repo, &record) ||
	    !make_change(repo, &record, false))
		return false;
	if (!cross_files(repo, item, false))
		return take_back(repo, &record, false, 3);
	index_keep_sparse(repo, record.staged, false);
	return true;
}

/* Move a .git between the project and the store, replacing nothing. */
static bool
shelve(struct repo *repo, const struct record *record, bool back)
{
	int place = files_open(repo->git->tree->project, repo->path, back);
	int store = keep_open(repo->git, "", true);
	int from = back ? store : place, to = back ? place : store;
	const char *name = back ? record->shelf.ptr : ".git";
	const char *new_name = back ? ".git" : record->shelf.ptr;
	bool ok = place >= 0 && store >= 0 &&
	    (folder_move(from, name, to, new_name) ||
		(errno == EXDEV && files_copy_all(from, name, to, new_name) &&
		    folder_remove(from, name)));

	if (!ok)
		git_fail(repo->git, "cannot move its .git: %m");
	else if (!back && record->kind == ITEM_REMOVAL)
		files_remove_empty(repo->git->tree->project, repo->path);
	folder_release(place);
	folder_release(store);
	repo_locate(repo);
	return ok;
}

/*
 * Nothing in it is the agent's but the ids of the commits where history ends.
 */
static bool
make_folder(
    struct repo *repo, const struct item *item, const struct record *record)
{
	static const char *const folders[] = { "objects/info", "objects/pack",
		"refs/heads", "refs/tags", "hooks", "info" };
	int kept = keep_open(repo->git, repo->key, false);
	int made = keep_open(repo->git, record->shelf.ptr, true);
	struct buf config = { 0 }, text = { 0 };
	bool ok = files_read(kept, "config", &text);

	settings_add_format(&config,
	    str_find(buf_str(&text), STR("sha256")) != STR_NONE, false);
	if (item->by_itself)
		buf_add_text(&config, OWN_ORIGIN);
	for (size_t i = 0; i < NITEMS(folders); i++)
		folder_release(files_open(made, folders[i], true));
	ok = (ok && files_write(made, "config", buf_str(&config)) &&
		 files_write(made, "HEAD", STR("ref: refs/heads/main\n")) &&
		 (files_copy(kept, made, "shallow", COPY_DATED) ||
		     errno == ENOENT)) ||
	    git_fail(repo->git, "%m");
	folder_release(kept);
	folder_release(made);
	buf_free(&config);
	buf_free(&text);
	return ok && write_record(repo, record) && shelve(repo, record, true);
}

static void
mark_as_made(struct repo *repo)
{
	struct buf text = { 0 };
	int folder = repo_open_user(repo, false);

	if (repo_read_user(repo)) {
		state_encode(&text, &repo->user);
		files_write(folder, GIT_MADE_FILE, buf_str(&text));
	}
	folder_release(folder);
	buf_free(&text);
}

static bool
cross_new(struct repo *repo, struct item *item, struct record *record)
{
	char *error;

	record->refs = buf_str(&item->refs);
	if (!make_folder(repo, item, record))
		return false;
	if (copy_objects(repo, item) &&
	    make_change(repo,
		&(struct record){
		    .refs = record->refs, .staged = buf_str(&item->staged) },
		false))
		return true;
	error = xstrdup(buf_text(&repo->git->error));
	shelve(repo, record, false);
	git_fail(repo->git, "%s", error);
	free(error);
	return false;
}

static bool
cross_removal(struct repo *repo, struct record *record)
{
	struct buf refs = { 0 };
	bool ok;

	state_compare(&refs, &(struct state){ 0 }, &repo->user);
	record->refs = buf_str(&refs);
	ok = write_record(repo, record) && shelve(repo, record, false);
	buf_free(&refs);
	return ok;
}

bool
cross_item(struct repo *repo, struct item *item)
{
	char *shelf = xasprintf(
	    "shelf-%08x%08x", randombytes_random(), randombytes_random());
	struct record record = { item->kind, str_from(repo->path),
		.shelf = str_from(shelf) };
	bool ok = item->kind == ITEM_REFS ? cross_refs(repo, item) :
	    item->kind == ITEM_NEW        ? cross_new(repo, item, &record) :
					    cross_removal(repo, &record);

	if (ok && item->by_itself && item->kind != ITEM_REMOVAL)
		mark_as_made(repo);
	free(shelf);
	return ok;
}

/* A whole .git goes only while its branches and tags are as they were. */
static bool
restore_folder(struct repo *repo, const struct record *record, bool wanted)
{
	struct state then = { 0 };
	struct buf since = { 0 };
	struct str rest = record->refs;
	struct update ref;
	char *store = keep_path(repo->git, "");
	bool is_shelved = files_exist(store, record->shelf.ptr), ok = true;

	while (update_next(&rest, &ref))
		state_set(&then, ref.name, ref.new);
	state_compare(&since, &then, &repo->user);
	if (wanted && is_shelved)
		ok = shelve(repo, record, true);
	else if (!wanted && repo->has_user && !is_shelved)
		ok = since.len == 0 ?
		    shelve(repo, record, false) :
		    git_fail(repo->git, "you have committed there since");
	state_free(&then);
	buf_free(&since);
	free(store);
	return ok;
}

/* Leave in refs what is still to be done.  False if the user is in the way. */
static bool
check_refs(struct repo *repo, const struct record *record, bool backward,
    struct buf *refs, bool *with_index)
{
	struct str rest = record->refs, head = { 0 };
	struct buf in_use = { 0 };
	struct update change, ref;
	bool ok = plan_checked_out(repo, &in_use);

	while (update_next(&rest, &change))
		if (str_is(change.name, "HEAD") &&
		    (str_is(change.old, STATE(&repo->user, "HEAD")) ||
			str_is(change.new, STATE(&repo->user, "HEAD"))))
			head = str_from(STATE(&repo->user, "HEAD"));
	*with_index = head.len > 0;
	for (rest = record->refs; ok && update_next(&rest, &change);) {
		const char *now = state_get(&repo->user, change.name);

		ref = turned(change, backward);
		if (str_is(ref.new, now) || str_equal(ref.old, ref.new))
			continue;
		if (!str_is(ref.old, now))
			ok = git_fail(repo->git, "you have moved %s since",
			    summary_name(ref.name));
		else if (!str_equal(ref.name, head) &&
		    list_has(buf_str(&in_use), ref.name))
			ok =
			    git_fail(repo->git, "you have checked out %s since",
				summary_name(ref.name));
		update_add(refs, change.name, change.old, change.new);
	}
	buf_free(&in_use);
	return ok;
}

static bool
restore_refs(struct repo *repo, const struct record *record, bool backward)
{
	struct buf refs = { 0 }, staged = { 0 };
	bool with_index = false;
	bool ok = (repo->common != NULL ||
		      git_fail(repo->git, "the repository has gone")) &&
	    (!look_is_busy(repo, ON_USER) ||
		git_fail(
		    repo->git, "your git is in the middle of an operation")) &&
	    check_refs(repo, record, backward, &refs, &with_index);

	buf_set(&staged, with_index ? record->staged : STR(""));
	ok = ok && index_filter(repo, ON_USER, &staged, backward) &&
	    make_change(repo,
		&(struct record){
		    .refs = buf_str(&refs), .staged = buf_str(&staged) },
		backward);
	if (ok)
		index_keep_sparse(repo, buf_str(&staged), backward);
	buf_free(&refs);
	buf_free(&staged);
	return ok;
}

bool
git_restore(struct tree *tree, struct str bytes, bool redo)
{
	struct record record;
	struct repo *repo;
	bool ok;

	if (!read_record(&record, bytes)) {
		buf_set(&tree->error,
		    STR("the record of git's changes is damaged, or from a later agentd"));
		return false;
	}
	repo = repos_get(tree->git, record.place);
	repo_locate(repo);
	config_update(repo);
	ok = repo_read_user(repo) &&
	    (record.kind == ITEM_REFS ? restore_refs(repo, &record, !redo) :
					restore_folder(repo, &record,
					    (record.kind == ITEM_NEW) == redo));
	look_note_head(repo);
	if (!ok) {
		buf_truncate(&tree->error, 0);
		buf_printf(&tree->error, "cannot %s git's changes%s%s: %s",
		    redo ? "redo" : "undo", record.place.len > 0 ? " in " : "",
		    repo->path, buf_text(&tree->git->error));
	}
	return ok;
}
