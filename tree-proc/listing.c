/* Encode, decode and compare listings. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "tree-proc/folder.h"
#include "tree-proc/listing.h"

/* The shortest entry: a name of one byte, and the fixed fields. */
#define NODE_BYTES_MIN (4 + 2 + 1 + 2 + 4 * 8 + HASH_BYTES)

#define KIND_IGNORED 0x80

static const char *const reasons[NODE_KINDS] = {
	[NODE_GIT] = "git's own",
	[NODE_IGNORED] = "ignored by git",
	[NODE_SPECIAL] = "a FIFO, socket or device",
	[NODE_UNREADABLE] = "unreadable",
	[NODE_DEEP] = "nested too deep",
	[NODE_UNSAVED] = "too large for \"limit store\"",
	[NODE_UNAPPROVED] = "the host would run it",
};

bool
node_same(const struct node *a, const struct node *b)
{
	if (a == NULL || b == NULL)
		return a == b;
	return a->kind == b->kind &&
	    (node_is_uncovered(a) ||
		(a->mode == b->mode && hash_equal(&a->hash, &b->hash)));
}

const char *
node_reason(enum node_kind kind)
{
	return reasons[kind];
}

void
node_encode(struct buf *out, const struct node *node)
{
	buf_add_counted(out, node->name);
	buf_add_uint(out, node->kind | (node->ignored ? KIND_IGNORED : 0), 1);
	buf_add_uint(out, node->mode, 2);
	buf_add_uint(out, node->size, 8);
	buf_add_uint(out, node->inode, 8);
	buf_add_uint(out, node->changed, 8);
	buf_add_uint(out, node->modified, 8);
	buf_add(out, node->hash.bytes, HASH_BYTES);
}

void
node_decode(struct cursor *cursor, struct node *node)
{
	uint64_t kind;

	node->name = cursor_counted(cursor);
	kind = cursor_uint(cursor, 1);
	node->kind = (enum node_kind)(kind % KIND_IGNORED);
	node->ignored = kind >= KIND_IGNORED;
	node->mode = (unsigned)cursor_uint(cursor, 2);
	node->size = cursor_uint(cursor, 8);
	node->inode = cursor_uint(cursor, 8);
	node->changed = cursor_uint(cursor, 8);
	node->modified = cursor_uint(cursor, 8);
	node->hash = hash_take(cursor);
	if (node->kind >= NODE_KINDS || node->mode > FOLDER_MODE_BITS)
		cursor->failed = true;
}

/* No listing can lead a restore out of its folder, or into a .git. */
static bool
is_sound(const struct node *node)
{
	struct str name = node->name;

	return name.len > 0 && strcspn(name.ptr, "/") == name.len &&
	    (name.ptr[0] != '.' ||
		!(str_is(name, ".") || str_is(name, "..") ||
		    (str_is(name, ".git") && node->kind != NODE_GIT)));
}

bool
listing_decode(struct listing *listing)
{
	struct cursor cursor = { .rest = buf_str(&listing->bytes) };

	listing->nodes = xreallocarray(
	    NULL, cursor.rest.len / NODE_BYTES_MIN + 1, sizeof(struct node));
	for (struct node *node = listing->nodes; cursor.rest.len > 0; node++) {
		node_decode(&cursor, node);
		if (cursor.failed || !is_sound(node) ||
		    (listing->count++ > 0 &&
			strcmp(node[-1].name.ptr, node->name.ptr) >= 0)) {
			listing->count = 0;
			errno = EBADMSG;
			return false;
		}
	}
	return true;
}

bool
listing_load(
    struct listing *listing, struct store *store, const struct node *node)
{
	return !node_is_folder(node) ||
	    (store_read(store, &node->hash, &listing->bytes, LISTING_MAX) &&
		listing_decode(listing));
}

void
listing_free(struct listing *listing)
{
	buf_free(&listing->bytes);
	free(listing->nodes);
	*listing = (struct listing){ 0 };
}

bool
listing_top(struct store *store, const struct hash *snapshot, struct node *top)
{
	struct listing listing = { 0 };
	bool ok = listing_load(&listing, store,
	    &(struct node){ .kind = NODE_FOLDER, .hash = *snapshot });

	if (ok && (listing.count != 1 || !node_is_folder(listing.nodes))) {
		errno = EBADMSG;
		ok = false;
	}
	if (ok) {
		*top = listing.nodes[0];
		top->name = STR(".");
	}
	listing_free(&listing);
	return ok;
}

bool
listing_pair_load(struct listing_pair *pair, struct store *store,
    const struct node *old, const struct node *new)
{
	return listing_load(&pair->old, store, old) &&
	    listing_load(&pair->new, store, new);
}

bool
listing_pair_next(
    struct listing_pair *pair, const struct node **old, const struct node **new)
{
	do {
		int order;

		*old = pair->old_at < pair->old.count ?
		    &pair->old.nodes[pair->old_at] :
		    NULL;
		*new = pair->new_at < pair->new.count ?
		    &pair->new.nodes[pair->new_at] :
		    NULL;
		if (*old == NULL && *new == NULL)
			return false;
		if (*old == NULL || *new == NULL)
			order = *old == NULL ? 1 : -1;
		else
			order = strcmp((*old)->name.ptr, (*new)->name.ptr);
		if (order <= 0)
			pair->old_at++;
		else
			*old = NULL;
		if (order >= 0)
			pair->new_at++;
		else
			*new = NULL;
	} while (node_same(*old, *new));
	return true;
}

void
listing_pair_free(struct listing_pair *pair)
{
	listing_free(&pair->old);
	listing_free(&pair->new);
}
