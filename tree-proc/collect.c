/*
 * Mark what the journals reach, and rewrite packs one at a time, emptiest
 * first: so a full disk can be pruned, and a crash loses nothing.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tree-proc/changes.h"
#include "tree-proc/collect.h"
#include "tree-proc/folder.h"
#include "tree-proc/journal.h"
#include "tree-proc/listing.h"

struct marker {
	struct store *store;
	struct index live;
	/* Kept apart: a file's hash can equal a listing's. */
	struct index entered;
	int error;
};

static void
mark(struct marker *marker, const struct node *node, unsigned depth)
{
	struct listing listing = { 0 };
	struct object object;

	if (node_is_uncovered(node) ||
	    !store_find(marker->store, &node->hash, &object))
		return;
	index_add(&marker->live, &object);
	if (!node_is_folder(node) || depth > FOLDER_DEPTH_MAX + 1 ||
	    index_find(&marker->entered, &node->hash) != NULL)
		return;
	index_add(&marker->entered, &object);
	if (!listing_load(&listing, marker->store, node) && errno != EBADMSG)
		marker->error = errno;
	for (size_t i = 0; i < listing.count; i++)
		mark(marker, &listing.nodes[i], depth + 1);
	listing_free(&listing);
}

static void
mark_root(struct marker *marker, enum node_kind kind, const struct hash *hash)
{
	mark(marker, &(struct node){ .kind = kind, .hash = *hash }, 0);
}

static void
mark_waiting(struct marker *marker, const struct hash *list)
{
	struct changes changes = { 0 };

	mark_root(marker, NODE_FILE, list);
	if (!changes_load(&changes, marker->store, list) && errno != EBADMSG)
		marker->error = errno;
	for (size_t i = 0; i < changes.count; i++) {
		if (node_is_leaf(change_old(&changes.each[i])))
			mark(marker, &changes.each[i].old, 0);
		if (node_is_leaf(change_new(&changes.each[i])))
			mark(marker, &changes.each[i].new, 0);
	}
	changes_free(&changes);
}

static void
mark_session(struct marker *marker, const char *session)
{
	struct journal journal;

	if (!journal_open(
		&journal, marker->store->root, session, JOURNAL_READ) &&
	    errno != ENOENT && errno != ENOTDIR)
		marker->error = errno;
	if (journal.has_rules)
		mark_root(marker, NODE_FILE, &journal.rules);
	if (journal.is_open)
		mark_root(marker, NODE_FOLDER, &journal.open.before);
	if (journal.has_waiting)
		mark_waiting(marker, &journal.waiting);
	for (size_t i = 0; i < journal.count; i++) {
		const struct step *step = &journal.steps[i];
		enum node_kind kind =
		    step->kind == STEP_GIT ? NODE_FILE : NODE_FOLDER;

		mark_root(marker, kind, &step->before);
		mark_root(marker, kind, &step->after);
	}
	journal_close(&journal);
}

/* A store with no such folder has no sessions. */
static bool
list_sessions(
    struct store *store, struct folder *folder, struct folder_list *list)
{
	if (!folder_open(folder, store->root, "sessions"))
		return errno == ENOENT;
	return folder_list(folder->fd, list);
}

static bool
mark_all(struct marker *marker)
{
	struct folder folder;
	struct folder_list list = { 0 };

	if (!list_sessions(marker->store, &folder, &list))
		marker->error = errno;
	for (size_t i = 0; i < list.count; i++)
		mark_session(marker, list.entries[i].name);
	folder_list_free(&list);
	folder_close(&folder);
	errno = marker->error;
	return marker->error == 0;
}

static uint64_t
live_bytes(const struct index *live, uint32_t pack, size_t *count)
{
	uint64_t bytes = 0;

	*count = 0;
	for (size_t i = 0; i < live->count; i++) {
		if (live->objects[i].pack == pack) {
			bytes += live->objects[i].size;
			++*count;
		}
	}
	return bytes;
}

/* The pack with the least to copy, among those with something to free. */
static struct pack *
choose_pack(struct store *store, const struct index *live)
{
	struct pack *best = NULL;
	uint64_t least = UINT64_MAX;

	for (size_t i = 0; i < store->pack_count; i++) {
		struct pack *pack = &store->packs[i];
		size_t count;
		uint64_t bytes = live_bytes(live, pack->number, &count);

		/* Nothing is copied into a pack that is itself to be copied. */
		pack->claimed = pack->claimed || bytes < pack->size;
		if (bytes < pack->size && bytes < least) {
			best = pack;
			least = bytes;
		}
	}
	return best;
}

static bool
compact(struct store *store, struct index *live, uint32_t number)
{
	struct store_writer writer = { .store = store };
	bool ok = true;

	for (size_t i = 0; ok && i < live->count; i++)
		if (live->objects[i].pack == number)
			ok = store_rewrite(&writer, &live->objects[i]);
	return store_writer_end(&writer) && ok &&
	    store_replace_index(store, live) &&
	    store_pack_remove(store, store_pack(store, number));
}

/*
 * With no room even for a new index, whole packs go first.  Their records are
 * wiped in place, so that nobody relies on what is no longer there.
 */
static bool
free_dead_packs(struct store *store, const struct index *live)
{
	if (!store_forget(store, live))
		return false;
	for (size_t i = 0; i < store->pack_count; i++) {
		size_t count;

		live_bytes(live, store->packs[i].number, &count);
		if (count == 0 && !store_pack_remove(store, &store->packs[i]))
			return false;
	}
	return true;
}

static bool
sweep_packs(struct store *store, struct index *live)
{
	struct pack *pack;

	if (!store_replace_index(store, live) &&
	    (errno != ENOSPC && errno != EDQUOT))
		return false;
	if (!free_dead_packs(store, live))
		return false;
	while ((pack = choose_pack(store, live)) != NULL)
		if (!compact(store, live, pack->number))
			return false;
	return true;
}

bool
collect_garbage(struct store *store, uint64_t *freed)
{
	struct marker marker = { .store = store };
	uint64_t before;
	bool ok;

	if (!store_lock(store, STORE_COLLECT))
		return false;
	before = store->used;
	ok = mark_all(&marker) && sweep_packs(store, &marker.live);
	*freed = before > store->used ? before - store->used : 0;
	store_unlock(store);
	index_free(&marker.live);
	index_free(&marker.entered);
	return ok;
}

bool
collect_sessions(struct store *store, const char *logs)
{
	struct folder folder = { .fd = -1 };
	struct folder_list list = { 0 };
	struct file_status status;
	bool ok = store_lock(store, STORE_COLLECT) &&
	    list_sessions(store, &folder, &list);

	for (size_t i = 0; ok && i < list.count; i++) {
		const char *name = list.entries[i].name;
		char *log = xasprintf("%s/%s/audit.jsonl", logs, name);

		if (!folder_status(AT_FDCWD, log, &status) && errno == ENOENT)
			ok = folder_remove(folder.fd, name);
		free(log);
	}
	folder_list_free(&list);
	folder_close(&folder);
	store_unlock(store);
	return ok;
}

/* A session that is running holds its journal's lock. */
static bool
open_evictable(struct store *store, const char *name, struct journal *journal)
{
	if (journal_open(journal, store->root, name, JOURNAL_TRY) &&
	    (journal->has_rules || journal->count == 0))
		journal_close(journal);
	return journal->fd >= 0;
}

char *
collect_evict(struct store *store)
{
	struct folder folder = { .fd = -1 };
	struct folder_list list = { 0 };
	struct journal oldest = JOURNAL_CLOSED, journal;
	struct file_status status;
	uint64_t least = UINT64_MAX;
	const char *name = NULL;
	char *evicted = NULL;

	list_sessions(store, &folder, &list);
	for (size_t i = 0; i < list.count; i++) {
		if (!open_evictable(store, list.entries[i].name, &journal))
			continue;
		if (folder_status(journal.fd, "", &status) &&
		    status.modified < least) {
			journal_close(&oldest);
			oldest = journal;
			least = status.modified;
			name = list.entries[i].name;
		} else {
			journal_close(&journal);
		}
	}
	if (name != NULL &&
	    journal_add(
		&oldest, &(struct journal_record){ .kind = JOURNAL_EVICTED }))
		evicted = str_dup(str_from(name));
	journal_close(&oldest);
	folder_list_free(&list);
	folder_close(&folder);
	return evicted;
}
