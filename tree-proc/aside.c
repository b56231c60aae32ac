/*
 * Set aside what a command made that the host would run.  It first gets a
 * harmless name where it lies, which needs no space; then it goes to the store.
 */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/fields.h"
#include "lib/text/escape.h"
#include "lib/text/utf8.h"
#include "tree-proc/tree.h"

#define SHOWN_MAX 50 /* in one sweep; the rest are only counted, and logged */
#define PASSES_MAX 3
#define UNTOLD_MAX (16 * KIB)
/* More is moved instead, where that can be done. */
#define COPY_MAX (256 * MIB)

struct sweep {
	struct tree *tree;
	const struct guard *guard;
	struct mention taken;
	struct mention installed; /* parts of packages: nobody is asked */
	bool again; /* something stayed in the project, and may hold more */
	bool failed;
};

bool
aside_save_guard(struct tree *tree)
{
	struct buf bytes = { 0 };
	int guards = folder_ensure(tree->store.root, "guards");
	bool ok;

	guard_encode(&bytes, &tree->guard);
	ok = guards >= 0 &&
	    folder_replace(guards, tree->setup.session, buf_str(&bytes), true);
	folder_release(guards);
	buf_free(&bytes);
	return ok;
}

bool
aside_arm(struct tree *tree)
{
	tree->armed = guard_learn(&tree->guard, tree->project, &tree->mounted,
			  &tree->cancel) &&
	    aside_save_guard(tree);
	return tree->armed ||
	    explain_failure(tree, "cannot take a checkpoint", STR(""));
}

void
aside_disarm(struct tree *tree)
{
	char *path = xasprintf("guards/%s", tree->setup.session);

	if (tree->armed)
		unlinkat(tree->store.root, path, 0);
	tree->armed = false;
	free(path);
}

static char *
passing_name(void)
{
	return xasprintf(".agentd-aside-%08" PRIx32, randombytes_random());
}

static char *
shelf_name(uint64_t number)
{
	return xasprintf("aside/%" PRIu64, number);
}

/* Make the session's next aside/N, and say in it what it is for. */
static int
make_shelf(struct tree *tree, struct str path)
{
	int session = turn_open_journal(tree) ? tree->journal.folder : -1;
	int shelf = folder_ensure(session, "aside");
	char *name = NULL;
	int made;

	folder_release(shelf);
	do {
		free(name);
		name = shelf_name(++tree->aside_number);
	} while ((made = mkdirat(session, name, 0700)) < 0 && errno == EEXIST);
	shelf = made == 0 ? folder_ensure(session, name) : -1;
	if (shelf >= 0)
		folder_replace(shelf, "path", path, false);
	free(name);
	return shelf;
}

/* A copy is best: a command may still hold the original open. */
static bool
shelve(struct tree *tree, int at, const char *name, int shelf)
{
	uint64_t budget = COPY_MAX;

	if (!folder_copy(at, name, shelf, "content", &budget)) {
		budget = tree->store.limit;
		if (folder_remove(shelf, "content") &&
		    folder_move(at, name, shelf, "content"))
			return true;
		if (!folder_copy(at, name, shelf, "content", &budget)) {
			folder_remove(shelf, "content");
			return false;
		}
	}
	if (fsync(shelf) < 0)
		return false;
	folder_remove(at, name);
	return true;
}

static void
announce(struct sweep *sweep, struct aside aside, const char *kept_at,
    struct str content)
{
	struct tree *tree = sweep->tree;
	struct str path = str_from(aside.path);
	struct buf fields = { 0 }, *untold = &tree->guard.untold;
	bool installed = survey_is_installed(path) && aside.number != 0;

	fields_add_string(&fields, "path", path);
	fields_add_text(&fields, "kept_at", kept_at);
	fields_add_bool(&fields, "put_back", false);
	worker_log(&tree->worker, "set_aside", &fields);
	mention_add(installed ? &sweep->installed : &sweep->taken, path, "");
	if (installed || sweep->taken.count > SHOWN_MAX) {
		free(aside.path);
		return;
	}
	tree->asides =
	    xreallocarray(tree->asides, tree->aside_count + 1, sizeof(aside));
	tree->asides[tree->aside_count++] = aside;
	if (tree->setup.job == JOB_STORE)
		worker_notice(&tree->worker, NOTICE_WARNING,
		    "set aside %s, which the host could run; it is kept at %s",
		    aside.path, kept_at);
	else if (!worker_send(&tree->worker, PROC_AGENTD,
		     IMSG(offer, .id = tree->aside_count, .title = path,
			 .reason = str_from(kept_at), .body = content)) &&
	    untold->len < UNTOLD_MAX) {
		escape_line(untold, path);
		buf_printf(untold,
		    ", which the host could run; it is kept at %s\n", kept_at);
	}
}

static bool
move_to_top(struct tree *tree, int at, const char *name)
{
	struct folder top, moved;
	bool ok;

	if (folder_open(&top, tree->project, "."))
		folder_make_writable(&top);
	if (folder_open(&moved, at, name))
		folder_make_writable(&moved);
	ok = folder_move(at, name, tree->project, name);
	folder_close(&moved);
	folder_close(&top);
	return ok;
}

static void
keep(struct sweep *sweep, struct aside aside, int at, const char *name)
{
	struct tree *tree = sweep->tree;
	struct str path = str_from(aside.path);
	const char *slash = strrchr(aside.path, '/');
	struct buf content = { 0 };
	char *kept_at;
	int shelf = -1;

	/* Undo can move that back from the top, where no depth hides its files.
	 */
	if (guard_holds_repository(sweep->guard, at, name) &&
	    (slash == NULL || move_to_top(tree, at, name))) {
		at = tree->project;
		slash = NULL;
	} else {
		shelf = make_shelf(tree, path);
	}
	if (shelf >= 0 && shelve(tree, at, name, shelf)) {
		aside.number = tree->aside_number;
		kept_at = xasprintf("%s/sessions/%s/aside/%" PRIu64 "/content",
		    tree->setup.store, tree->setup.session, aside.number);
		aside_show_add(&content, shelf, "content", path);
	} else {
		sweep->again = true;
		kept_at = xasprintf("%s/%.*s%s", tree->setup.project,
		    slash != NULL ? (int)(slash + 1 - aside.path) : 0,
		    aside.path, name);
		aside_show_add(&content, at, name, path);
	}
	announce(sweep, aside, kept_at, buf_str(&content));
	folder_release(shelf);
	buf_free(&content);
	free(kept_at);
}

static void
take(
    void *context, const struct survey_item *item, const struct known *original)
{
	struct sweep *sweep = context;
	struct aside aside = { .replaces = original != NULL };
	char *name = passing_name();
	struct folder folder;

	if (original != NULL)
		aside.original = original->digest;
	if (folder_open(&folder, item->at, "."))
		folder_make_writable(&folder);
	if (folder_move(item->at, item->name, item->at, name)) {
		aside.path = str_dup(item->path);
		keep(sweep, aside, item->at, name);
	} else if (errno != ENOENT) {
		sweep->failed = true;
		worker_notice(&sweep->tree->worker, NOTICE_ERROR,
		    "cannot set aside %s, which the host could run: %m; look at it before you use this folder",
		    item->path.ptr);
	}
	folder_close(&folder);
	free(name);
}

static void
tell_model(
    struct tree *tree, const char *before, const char *paths, const char *after)
{
	char *text = xasprintf("%s%s%s", before, paths, after);

	worker_send(&tree->worker, PROC_POLICY,
	    IMSG(note, .text = utf8_head(str_from(text), 12 * KIB)));
	free(text);
}

bool
aside_sweep(struct tree *tree, struct guard *guard, bool thorough)
{
	struct sweep sweep = { .tree = tree, .guard = guard, .again = true };

	/* Or no "git clone" could finish.  The turn's end takes them. */
	guard->spare_repositories =
	    tree->began && !thorough ? &tree->git : NULL;
	for (int pass = 0; pass < PASSES_MAX && sweep.again; pass++) {
		sweep.again = false;
		if (guard_sweep(guard, tree->project, thorough, take, &sweep))
			continue;
		sweep.failed = true;
		worker_notice(&tree->worker, NOTICE_ERROR,
		    "cannot look through the whole project for new files that the host would run: %m");
	}
	if (sweep.taken.count > SHOWN_MAX)
		worker_notice(&tree->worker, NOTICE_WARNING,
		    "set aside %" PRIu64
		    " more that the host could run; they are kept under %s/sessions/%s/aside",
		    sweep.taken.count - SHOWN_MAX, tree->setup.store,
		    tree->setup.session);
	if (sweep.installed.count > 0)
		worker_notice(&tree->worker, NOTICE_WARNING,
		    "set aside parts of installed packages that the host could run: %s; they are kept under %s/sessions/%s/aside",
		    mention_end(&sweep.installed), tree->setup.store,
		    tree->setup.session);
	mention_free(&sweep.installed);
	if (sweep.taken.count > 0)
		tell_model(tree,
		    "Set aside, because the user's own programs would run them outside the sandbox: ",
		    mention_end(&sweep.taken),
		    ". Only the user can put them back; do not make them again.");
	mention_free(&sweep.taken);
	return !sweep.failed;
}

/* It takes the place of nothing, or of the very file that it had replaced. */
static bool
install(const struct aside *aside, int at, const char *draft, const char *name)
{
	struct file_status status;
	struct hash digest;

	if (!aside->replaces || !folder_status(at, name, &status))
		return folder_move(at, draft, at, name);
	digest = guard_digest(at, name, &status);
	errno = EEXIST;
	return !S_ISDIR(status.mode) && hash_equal(&digest, &aside->original) &&
	    (renameat(at, draft, at, name) == 0 ||
		(errno == ENOTDIR && unlinkat(at, name, 0) == 0 &&
		    folder_move(at, draft, at, name)));
}

static bool
copy_back(struct tree *tree, const struct aside *aside, int shelf)
{
	char *draft = passing_name();
	uint64_t budget = UINT64_MAX;
	struct folder folder;
	const char *name;
	bool ok =
	    folder_open_parent(&folder, tree->project, aside->path, &name);

	if (ok) {
		int error;

		folder_make_writable(&folder);
		ok = folder_copy(shelf, "content", folder.fd, draft, &budget) &&
		    install(aside, folder.fd, draft, name);
		error = errno;
		folder_remove(folder.fd, draft);
		errno = error;
	}
	folder_close(&folder);
	free(draft);
	return ok;
}

bool
aside_put_back(struct tree *tree, uint64_t id)
{
	const struct aside *aside = &tree->asides[id - 1];
	char *name = shelf_name(aside->number);
	int shelf = openat(
	    tree->journal.folder, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	bool ok = shelf >= 0 && copy_back(tree, aside, shelf);
	struct buf fields = { 0 };

	if (ok) {
		/* What was approved is the store's copy, whatever happens here.
		 */
		guard_adopt(
		    &tree->guard, shelf, "content", str_from(aside->path));
		if (tree->armed)
			aside_save_guard(tree);
		fields_add_text(&fields, "path", aside->path);
		fields_add_bool(&fields, "put_back", true);
		worker_log(&tree->worker, "set_aside", &fields);
		tell_model(tree, "The user put back ", aside->path, ".");
	} else {
		tree->status = STATUS_FAILED;
		buf_printf(&tree->error,
		    "cannot put back %.1000s: %s; copy it yourself from where it is kept",
		    aside->path,
		    aside->number == 0  ? "it is not in the store" :
			errno == ELOOP  ? "a folder above it is now a link" :
			errno == EEXIST ? "something else is there now" :
					  strerror(errno));
	}
	folder_release(shelf);
	free(name);
	return ok;
}
