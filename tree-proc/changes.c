/* Compare two snapshots, passing over the folders that they share. */
#include <errno.h>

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

bool
changes_is_notable(const struct node *old, const struct node *new)
{
	struct hash empty;

	if (!node_is_folder(old) && !node_is_folder(new))
		return node_is_leaf(old) || node_is_leaf(new) ||
		    (new != NULL &&new->kind == NODE_UNSAVED);
	if (old != NULL && new != NULL)
		return true;
	empty = hash_of(STR(""));
	return hash_equal(&(old != NULL ? old : new)->hash, &empty);
}
