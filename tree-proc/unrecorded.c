/* Recognise a folder under another name, by its inode and its time of birth. */
#include <stdlib.h>

#include "tree-proc/changes.h"
#include "tree-proc/unrecorded.h"

#define UNRECORDED_MAX 1000

struct unrecorded_path {
	uint64_t inode, born;
	char *from, *to; /* either may be unknown */
};

static struct unrecorded_path *
find(const struct unrecorded *unrecorded, const struct node *node)
{
	for (size_t i = 0; i < unrecorded->count; i++)
		if (unrecorded->each[i].inode == node->inode &&
		    unrecorded->each[i].born == node->changed)
			return &unrecorded->each[i];
	return NULL;
}

static void
note_uncovered(void *context, struct str path UNUSED, const struct node *from,
    const struct node *to)
{
	struct unrecorded *unrecorded = context;
	const struct node *node = from != NULL ? from : to;

	if ((from != NULL && to != NULL) || node->changed == 0 ||
	    (node->kind != NODE_GIT && node->kind != NODE_IGNORED) ||
	    unrecorded->count == UNRECORDED_MAX ||
	    find(unrecorded, node) != NULL)
		return;
	unrecorded->each = xreallocarray(unrecorded->each,
	    unrecorded->count + 1, sizeof(struct unrecorded_path));
	unrecorded->each[unrecorded->count++] =
	    (struct unrecorded_path){ .inode = node->inode,
		    .born = node->changed };
}

static void
note_path(void *context, struct str path, const struct node *from,
    const struct node *to)
{
	struct unrecorded_path *entry = find(context, from != NULL ? from : to);

	if (entry != NULL && to == NULL && entry->from == NULL)
		entry->from = str_dup(path);
	if (entry != NULL && from == NULL && entry->to == NULL)
		entry->to = str_dup(path);
}

bool
unrecorded_find(struct unrecorded *unrecorded, struct store *store,
    const struct hash *from, const struct hash *to)
{
	size_t kept = 0;
	bool ok = changes_walk(store, from, to, note_uncovered, unrecorded) &&
	    (unrecorded->count == 0 ||
		changes_walk(store, from, to, note_path, unrecorded));

	for (size_t i = 0; i < unrecorded->count; i++) {
		struct unrecorded_path entry = unrecorded->each[i];

		if (entry.from != NULL && entry.to != NULL) {
			unrecorded->each[kept++] = entry;
		} else {
			free(entry.from);
			free(entry.to);
		}
	}
	unrecorded->count = kept;
	return ok;
}

bool
unrecorded_include(const struct unrecorded *unrecorded, const struct node *node)
{
	return node_is_folder(node) && find(unrecorded, node) != NULL;
}

void
unrecorded_return(const struct unrecorded *unrecorded, int project)
{
	for (size_t i = 0; i < unrecorded->count; i++) {
		const struct unrecorded_path *entry = &unrecorded->each[i];
		struct folder source, target = { .fd = -1 };
		struct file_status status;
		const char *name, *new_name;

		if (folder_open_parent(&source, project, entry->from, &name) &&
		    folder_open_parent(
			&target, project, entry->to, &new_name) &&
		    folder_status(source.fd, name, &status) &&
		    status.inode == entry->inode && status.born == entry->born)
			folder_move(source.fd, name, target.fd, new_name);
		folder_close(&source);
		folder_close(&target);
	}
}

void
unrecorded_free(struct unrecorded *unrecorded)
{
	for (size_t i = 0; i < unrecorded->count; i++) {
		free(unrecorded->each[i].from);
		free(unrecorded->each[i].to);
	}
	free(unrecorded->each);
}
