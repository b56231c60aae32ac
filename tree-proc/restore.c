/* Restore a snapshot, one folder's descriptor at a time. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/io.h"
#include "tree-proc/folder.h"
#include "tree-proc/renames.h"
#include "tree-proc/restore.h"

#define DRAFT SIDE_DRAFT
#define HOLE_MIN (4 * KIB)
#define KEPT_SUFFIX ".agentd-kept"

struct restorer {
	const struct restore *restore;
	struct buf path;
	unsigned depth;
	bool resuming;
	bool provisional; /* another pass follows, and reports what is left */
	bool may_retry; /* a full disk gets a second pass, after the removals */
	bool is_full;
	int error;
	struct renames renames;
};

/* One name: what it was, what it is, and what it is to be. */
struct place {
	struct folder *folder;
	const char *name;
	const struct node *from, *to;
	bool exists;
	struct file_status now;
};

static void restore_place(struct restorer *, struct place *);

static void
report(
    struct restorer *restorer, enum restore_outcome outcome, const char *detail)
{
	if (outcome == RESTORE_DONE || !restorer->provisional)
		restorer->restore->report(restorer->restore->context, outcome,
		    restorer->path.len > 0 ? buf_str(&restorer->path) :
					     STR("."),
		    detail);
}

/* A folder is reported only if nothing in it is. */
static bool
is_empty(const struct node *folder)
{
	struct hash empty = hash_of(STR(""));

	return hash_equal(&folder->hash, &empty);
}

static void
conclude(struct restorer *restorer, bool ok)
{
	if (ok) {
		report(restorer, RESTORE_DONE, "");
	} else if (errno == EEXIST || errno == ESTALE) {
		report(restorer, RESTORE_CONFLICT, "");
	} else if ((errno == ENOSPC || errno == EDQUOT) &&
	    restorer->may_retry) {
		restorer->is_full = true;
	} else {
		restorer->error = errno;
		report(restorer, RESTORE_FAILED,
		    errno == EBADMSG ? "the store's copy is damaged" :
				       strerror(errno));
	}
}

static bool
has_contents(const struct place *place, const struct node *node)
{
	struct file_status status;
	struct buf target = { 0 };
	struct hash hash;
	bool ok;

	if (node->kind == NODE_LINK) {
		ok = folder_read_link(place->folder->fd, place->name, &target);
		hash = hash_of(buf_str(&target));
		buf_free(&target);
	} else {
		int fd =
		    folder_open_file(place->folder->fd, place->name, &status);

		ok = fd >= 0 && store_hash_file(fd, status.size, NULL, &hash);
		folder_release(fd);
	}
	return ok && hash_equal(&hash, &node->hash);
}

/* For a place that is not now a folder. */
static bool
matches(const struct place *place, const struct node *node)
{
	unsigned mode = place->now.mode;

	if (node == NULL || !place->exists)
		return node == NULL && !place->exists;
	if (node->kind == NODE_SPECIAL)
		return !S_ISREG(mode) && !S_ISLNK(mode);
	if (node->kind == NODE_LINK)
		return S_ISLNK(mode) && has_contents(place, node);
	return node->kind == NODE_FILE && mode == (S_IFREG | node->mode) &&
	    place->now.size == node->size && has_contents(place, node);
}

/* Check again just before replacing it: the user may have saved meanwhile. */
static bool
is_untouched(const struct place *place)
{
	struct file_status status;

	if (folder_status(place->folder->fd, place->name, &status) &&
	    status.inode == place->now.inode &&
	    status.size == place->now.size &&
	    status.modified == place->now.modified)
		return true;
	errno = EEXIST;
	return false;
}

/* A run of zeros becomes a hole. */
static bool
write_out(void *context, struct str bytes)
{
	int fd = *(int *)context;

	if (bytes.len >= HOLE_MIN && bytes.ptr[0] == '\0' &&
	    memcmp(bytes.ptr, bytes.ptr + 1, bytes.len - 1) == 0)
		return lseek(fd, (off_t)bytes.len, SEEK_CUR) >= 0;
	return io_write_all(fd, bytes);
}

static bool
write_contents(struct restorer *restorer, int fd, const struct node *node)
{
	const struct restore *restore = restorer->restore;
	struct entry entry;
	int source;
	bool ok;

	if (restore->source == NULL ||
	    store_find(restore->store, &node->hash, NULL))
		return store_stream(
		    restore->store, &node->hash, write_out, &fd);
	source = side_open(restore->source, restorer->path.ptr, &entry);
	errno = ESTALE;
	ok = source >= 0 &&
	    store_stream_file(source, &node->hash, node->size, write_out, &fd);
	folder_release(source);
	return ok;
}

static bool
write_draft(struct restorer *restorer, const struct place *place)
{
	const struct restore *restore = restorer->restore;
	const struct node *node = place->to;
	struct buf target = { 0 };
	int at = place->folder->fd, fd;
	bool ok;

	if (node->kind == NODE_LINK) {
		ok = store_read(restore->store, &node->hash, &target,
			 FOLDER_PATH_MAX) &&
		    symlinkat(buf_text(&target), at, DRAFT) == 0;
		buf_free(&target);
		return ok;
	}
	fd = openat(at, DRAFT, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	ok = fd >= 0 && write_contents(restorer, fd, node) &&
	    ftruncate(fd, (off_t)node->size) == 0 &&
	    fchmod(fd, node->mode) == 0 &&
	    folder_set_time(fd,
		restore->present + (node->inode == 0 ? node->modified : 0)) &&
	    (!place->exists || fdatasync(fd) == 0);
	folder_release(fd);
	return ok;
}

/* The file appears whole or not at all. */
static bool
write_leaf(struct restorer *restorer, const struct place *place)
{
	int at = place->folder->fd, error;

	unlinkat(at, DRAFT, 0);
	if (write_draft(restorer, place) &&
	    (place->exists ? is_untouched(place) &&
			renameat(at, DRAFT, at, place->name) == 0 :
			     folder_move(at, DRAFT, at, place->name)))
		return true;
	error = errno;
	unlinkat(at, DRAFT, 0);
	errno = error;
	return false;
}

static void
restore_children(struct restorer *restorer, struct folder *folder,
    const struct node *from, const struct node *to)
{
	struct listing_pair pair = { 0 };
	struct place place = { .folder = folder };

	if (restorer->resuming)
		unlinkat(folder->fd, DRAFT, 0);
	errno = EBADMSG;
	if (++restorer->depth > FOLDER_DEPTH_MAX + 1 ||
	    !listing_pair_load(&pair, restorer->restore->store, from, to)) {
		conclude(restorer, false);
		listing_pair_free(&pair);
	}
	while (listing_pair_next(&pair, &place.from, &place.to)) {
		size_t len;

		if (*restorer->restore->store->cancel) {
			restorer->error = ECANCELED;
			break;
		}
		place.name =
		    (place.from != NULL ? place.from : place.to)->name.ptr;
		len = folder_join(&restorer->path, place.name);
		restore_place(restorer, &place);
		buf_truncate(&restorer->path, len);
	}
	restorer->depth--;
	listing_pair_free(&pair);
}

static void
restore_mode(struct restorer *restorer, const struct place *place,
    struct folder *folder, bool is_new)
{
	const struct node *from = place->from, *to = place->to;
	bool both = node_is_folder(from);

	if (folder->mode == to->mode ||
	    (!is_new && !restorer->resuming &&
		(!both || from->mode == to->mode)))
		return;
	/* A try that was cut short may have left the owner more rights. */
	if (!is_new && both && folder->mode != from->mode &&
	    !(restorer->resuming &&
		((folder->mode | S_IRWXU) == (from->mode | S_IRWXU) ||
		    (folder->mode | S_IRWXU) == (to->mode | S_IRWXU)))) {
		if (from->mode != to->mode)
			report(restorer, RESTORE_CONFLICT, "its mode");
		return;
	}
	folder->mode = to->mode;
	folder->widened = false;
	if (fchmod(folder->fd, to->mode) < 0)
		conclude(restorer, false);
	else if (!is_new)
		conclude(restorer, true);
}

static void
enter_folder(struct restorer *restorer, const struct place *place, bool is_new)
{
	struct folder folder;

	if (!folder_open(&folder, place->folder->fd, place->name)) {
		conclude(restorer, false);
		return;
	}
	restore_children(
	    restorer, &folder, is_new ? NULL : place->from, place->to);
	if (node_is_folder(place->to))
		restore_mode(restorer, place, &folder, is_new);
	folder_close(&folder);
}

/* Returns whether the folder has gone, to make way for a file. */
static bool
restore_folder(struct restorer *restorer, struct place *place)
{
	if (!node_is_folder(place->from) && !node_is_folder(place->to)) {
		report(restorer, RESTORE_CONFLICT, "");
		return false;
	}
	enter_folder(restorer, place, false);
	if (node_is_folder(place->to))
		return false;
	folder_make_writable(place->folder);
	if (unlinkat(place->folder->fd, place->name, AT_REMOVEDIR) < 0) {
		if (errno != ENOTEMPTY)
			conclude(restorer, false);
		else if (place->to != NULL)
			report(restorer, RESTORE_CONFLICT,
			    "a folder is in the way");
		return false;
	}
	if (place->to == NULL && is_empty(place->from))
		conclude(restorer, true);
	place->exists = false;
	return true;
}

/* A file that the store had no room for is moved, never lost. */
static bool
keep_unsaved(struct restorer *restorer, struct place *place)
{
	const struct node *from = place->from;
	char *kept = xasprintf("%s" KEPT_SUFFIX, place->name);
	bool ok = from->kind == NODE_UNSAVED && place->to != NULL &&
	    place->now.inode == from->inode && place->now.size == from->size &&
	    place->now.modified == from->modified &&
	    folder_move(
		place->folder->fd, place->name, place->folder->fd, kept);

	free(kept);
	if (ok) {
		report(restorer, RESTORE_UNCOVERED,
		    "the store had no room for the later version, whose name now ends in " KEPT_SUFFIX);
		place->exists = false;
	}
	return ok;
}

static bool
may_replace(struct restorer *restorer, struct place *place)
{
	const struct node *from = place->from;
	bool is_gate = restorer->restore->source != NULL;

	if (restorer->restore->overwrites)
		return true;
	if (!place->exists &&
	    (restorer->resuming || node_is_uncovered(from) ||
		(node_is_folder(from) && !node_is_folder(place->to))))
		return true;
	if (!matches(place, from)) {
		report(restorer, RESTORE_CONFLICT, "");
		return false;
	}
	if (node_is_leaf(from) &&
	    folder_is_open(place->folder->fd, place->name)) {
		report(restorer, RESTORE_OPEN, "");
		return false;
	}
	if (node_is_leaf(place->to) && place->to->ignored && !is_gate &&
	    !store_find(restorer->restore->store, &place->to->hash, NULL)) {
		report(restorer, RESTORE_UNCOVERED, node_reason(NODE_UNSAVED));
		return false;
	}
	/*
	 * Undo removes what a build made even if there was no room to keep it.
	 */
	if (node_is_leaf(from) && (is_gate || !from->ignored) &&
	    !store_stream(restorer->restore->store, &from->hash, NULL, NULL)) {
		conclude(restorer, false);
		return false;
	}
	return true;
}

static void
replace(struct restorer *restorer, const struct place *place)
{
	int at = place->folder->fd;
	bool ok;

	folder_make_writable(place->folder);
	if (node_is_leaf(place->to)) {
		conclude(restorer, write_leaf(restorer, place));
		return;
	}
	ok = (!place->exists ||
		 (is_untouched(place) && unlinkat(at, place->name, 0) == 0)) &&
	    (place->to == NULL || mkdirat(at, place->name, S_IRWXU) == 0);
	if (!ok || place->to == NULL || is_empty(place->to))
		conclude(restorer, ok);
	if (ok && place->to != NULL)
		enter_folder(restorer, place, true);
}

static void
restore_place(struct restorer *restorer, struct place *place)
{
	const struct node *from = place->from, *to = place->to;

	if (restorer->provisional &&
	    (renames_cover(&restorer->renames, from) ||
		renames_cover(&restorer->renames, to)))
		return;
	if (restorer->restore->overwrites && node_is_leaf(to))
		folder_remove(place->folder->fd, place->name);
	place->exists =
	    folder_status(place->folder->fd, place->name, &place->now);
	if (!place->exists && errno != ENOENT) {
		conclude(restorer, false);
		return;
	}
	if (node_is_uncovered(to)) {
		if (!place->exists || from != NULL)
			report(
			    restorer, RESTORE_UNCOVERED, node_reason(to->kind));
		if (node_is_unknown(to) || from == NULL ||
		    node_is_uncovered(from))
			return;
		place->to = NULL;
	}
	if (place->exists && node_is_uncovered(from) &&
	    from->kind != NODE_SPECIAL && !keep_unsaved(restorer, place)) {
		report(restorer, RESTORE_UNCOVERED, node_reason(from->kind));
		return;
	}
	if (place->exists && S_ISDIR(place->now.mode) &&
	    !restore_folder(restorer, place))
		return;
	if (!matches(place, place->to) && may_replace(restorer, place))
		replace(restorer, place);
}

bool
restore_snapshot(const struct restore *restore, int project,
    const struct hash *from, const struct hash *to)
{
	struct restorer restorer = { .restore = restore,
		.resuming = restore->resuming };
	struct node old, new;
	struct place top = { .folder = &(struct folder){ .fd = project },
		.name = ".",
		.from = &old,
		.to = &new };
	bool ok = listing_top(restore->store, from, &old) &&
	    listing_top(restore->store, to, &new) &&
	    renames_find(&restorer.renames, restore->store, from, to);

	if (ok && restorer.renames.count > 0) {
		restorer.provisional = true;
		enter_folder(&restorer, &top, false);
		renames_apply(&restorer.renames, project);
		restorer.provisional = false;
		restorer.error = 0;
	}
	if (ok) {
		restorer.may_retry = true;
		enter_folder(&restorer, &top, false);
		restorer.may_retry = false;
		restorer.resuming = true;
		if (restorer.is_full)
			enter_folder(&restorer, &top, false);
		errno = restorer.error;
		ok = errno == 0;
	}
	renames_free(&restorer.renames);
	buf_free(&restorer.path);
	return ok;
}
