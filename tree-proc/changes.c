/* Compare two snapshots, and merge and encode lists of changes. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "lib/path/normal.h"
#include "tree-proc/changes.h"
#include "tree-proc/folder.h"

struct comparison {
	struct store *store;
	changes_visitor *visit;
	void *context;
	struct buf path;
};

static bool
compare(struct comparison *comparison, const struct node *old,
    const struct node *new, unsigned depth)
{
	struct listing_pair pair = { 0 };
	bool ok;

	if (old == NULL || new == NULL || old->kind != NODE_FOLDER ||
	    new->kind != NODE_FOLDER || old->mode != new->mode)
		comparison->visit(comparison->context,
		    depth > 0 ? buf_str(&comparison->path) : STR("."), old,
		    new);
	if (node_is_unknown(old) || node_is_unknown(new))
		return true;
	errno = EBADMSG;
	ok = depth <= FOLDER_DEPTH_MAX + 1 &&
	    listing_pair_load(&pair, comparison->store, old, new);
	while (ok && listing_pair_next(&pair, &old, &new)) {
		size_t len = folder_join(
		    &comparison->path, (old != NULL ? old : new)->name.ptr);

		ok = compare(comparison, old, new, depth + 1);
		buf_truncate(&comparison->path, len);
	}
	listing_pair_free(&pair);
	return ok;
}

bool
changes_walk(struct store *store, const struct hash *before,
    const struct hash *after, changes_visitor *visit, void *context)
{
	struct comparison comparison = {
		.store = store, .visit = visit, .context = context
	};
	struct node old, new;
	bool ok = listing_top(store, before, &old) &&
	    listing_top(store, after, &new) &&
	    compare(&comparison, &old, &new, 0);

	buf_free(&comparison.path);
	return ok;
}

void
changes_add(struct changes *changes, const struct change *change)
{
	struct change copy = *change;

	copy.path = str_dup(str_from(change->path));
	copy.old.name = copy.new.name = STR("");
	PATH_APPEND(changes, copy);
}

static struct node
detach(const struct node *node)
{
	struct node copy = node != NULL ? *node : (struct node){ 0 };

	if (node_is_folder(node))
		copy.hash = (struct hash){ 0 };
	return copy;
}

static void
collect(void *changes, struct str path, const struct node *old,
    const struct node *new)
{
	changes_add(changes,
	    &(struct change){ (char *)path.ptr, old != NULL, new != NULL,
		detach(old), .new = detach(new) });
}

bool
changes_add_step(struct changes *changes, struct store *store,
    const struct hash *before, const struct hash *after)
{
	return changes_walk(store, before, after, collect, changes);
}

/* Changes to one path stay in the order of their addresses. */
static int
compare_changes(const void *left, const void *right)
{
	const struct change *a = *(void *const *)left;
	const struct change *b = *(void *const *)right;
	int order = path_order(a->path, str_from(b->path));

	return order != 0 ? order : a < b ? -1 : 1;
}

void
changes_merge(struct changes *changes)
{
	struct change **sorted = xcalloc(changes->count + 1, sizeof(void *));
	struct changes merged = { 0 };

	for (size_t i = 0; i < changes->count; i++)
		sorted[i] = &changes->each[i];
	qsort(sorted, changes->count, sizeof(void *), compare_changes);
	for (size_t i = 0; i < changes->count; i++) {
		const struct change *first = sorted[i];
		struct change whole;

		while (i + 1 < changes->count &&
		    strcmp(sorted[i + 1]->path, first->path) == 0)
			i++;
		whole = *sorted[i];
		whole.has_old = first->has_old;
		whole.old = first->old;
		if (!node_same(change_old(&whole), change_new(&whole)))
			changes_add(&merged, &whole);
	}
	free(sorted);
	changes_free(changes);
	*changes = merged;
}

bool
changes_is_notable(const struct changes *changes, size_t index)
{
	const struct change *change = &changes->each[index];
	const struct node *old = change_old(change), *new = change_new(change);

	if (!node_is_folder(old) && !node_is_folder(new))
		return node_is_leaf(old) || node_is_leaf(new) ||
		    (change->has_new && new->kind == NODE_UNSAVED);
	return (old != NULL && new != NULL) || index + 1 == changes->count ||
	    !path_under(change[1].path, str_from(change->path));
}

void
changes_drop(struct changes *changes)
{
	size_t kept = 0;

	for (size_t i = 0; i < changes->count; i++) {
		if (changes->each[i].chosen)
			free(changes->each[i].path);
		else
			changes->each[kept++] = changes->each[i];
	}
	changes->count = kept;
}

void
changes_free(struct changes *changes)
{
	for (size_t i = 0; i < changes->count; i++)
		free(changes->each[i].path);
	free(changes->each);
	*changes = (struct changes){ 0 };
}

void
changes_encode(struct buf *out, const struct changes *changes)
{
	for (size_t i = 0; i < changes->count; i++) {
		const struct change *change = &changes->each[i];

		buf_add_counted(out, str_from(change->path));
		buf_add_uint(out, change->hold, 1);
		buf_add_uint(out, change->unit, 2);
		buf_add_uint(out, change->ignored, 2);
		buf_add_uint(out, change->turn, 8);
		buf_add_uint(out, change->has_old, 1);
		if (change->has_old)
			node_encode(out, &change->old);
		buf_add_uint(out, change->has_new, 1);
		if (change->has_new)
			node_encode(out, &change->new);
	}
}

bool
changes_decode(struct changes *changes, struct str bytes)
{
	struct cursor cursor = { .rest = bytes };

	while (cursor.rest.len > 0) {
		struct str path = cursor_counted(&cursor);
		struct change change = { .path = (char *)path.ptr };

		change.hold = (enum hold)cursor_uint(&cursor, 1);
		change.unit = cursor_uint(&cursor, 2);
		change.ignored = cursor_uint(&cursor, 2);
		change.turn = cursor_uint(&cursor, 8);
		if ((change.has_old = cursor_uint(&cursor, 1) != 0))
			node_decode(&cursor, &change.old);
		if ((change.has_new = cursor_uint(&cursor, 1) != 0))
			node_decode(&cursor, &change.new);
		if (cursor.failed || !path_is_normal(path) ||
		    change.hold >= HOLDS || change.unit > path.len ||
		    change.ignored > path.len ||
		    (changes->count > 0 &&
			path_order(changes->each[changes->count - 1].path,
			    path) >= 0)) {
			changes_free(changes);
			errno = EBADMSG;
			return false;
		}
		changes_add(changes, &change);
	}
	return true;
}

bool
changes_load(
    struct changes *changes, struct store *store, const struct hash *list)
{
	struct buf bytes = { 0 };
	bool ok = store_read(store, list, &bytes, 4 * LISTING_MAX) &&
	    changes_decode(changes, buf_str(&bytes));

	buf_free(&bytes);
	return ok;
}
