/* Recognise a folder under another name, by its inode and its time of birth. */
#include <stdlib.h>

#include "tree-proc/changes.h"
#include "tree-proc/renames.h"

#define RENAMES_MAX 1000

struct renamed_folder {
	uint64_t inode, born;
	char *from, *to; /* either may be unknown */
};

static struct renamed_folder *
find(const struct renames *renames, const struct node *node)
{
	for (size_t i = 0; i < renames->count; i++)
		if (renames->each[i].inode == node->inode &&
		    renames->each[i].born == node->changed)
			return &renames->each[i];
	return NULL;
}

static void
note_uncovered(void *context, struct str path UNUSED, const struct node *from,
    const struct node *to)
{
	struct renames *renames = context;
	const struct node *node = from != NULL ? from : to;

	if ((from != NULL && to != NULL) || node->changed == 0 ||
	    (node->kind != NODE_GIT && node->kind != NODE_IGNORED) ||
	    renames->count == RENAMES_MAX || find(renames, node) != NULL)
		return;
	renames->each = xreallocarray(
	    renames->each, renames->count + 1, sizeof(struct renamed_folder));
	renames->each[renames->count++] =
	    (struct renamed_folder){ .inode = node->inode,
		    .born = node->changed };
}

static void
note_path(void *context, struct str path, const struct node *from,
    const struct node *to)
{
	struct renamed_folder *entry = find(context, from != NULL ? from : to);

	if (entry != NULL && to == NULL && entry->from == NULL)
		entry->from = str_dup(path);
	if (entry != NULL && from == NULL && entry->to == NULL)
		entry->to = str_dup(path);
}

bool
renames_find(struct renames *renames, struct store *store,
    const struct hash *from, const struct hash *to)
{
	size_t kept = 0;
	bool ok = changes_walk(store, from, to, note_uncovered, renames) &&
	    (renames->count == 0 ||
		changes_walk(store, from, to, note_path, renames));

	for (size_t i = 0; i < renames->count; i++) {
		struct renamed_folder entry = renames->each[i];

		if (entry.from != NULL && entry.to != NULL) {
			renames->each[kept++] = entry;
		} else {
			free(entry.from);
			free(entry.to);
		}
	}
	renames->count = kept;
	return ok;
}

bool
renames_cover(const struct renames *renames, const struct node *node)
{
	return node_is_folder(node) && find(renames, node) != NULL;
}

void
renames_apply(const struct renames *renames, int project)
{
	for (size_t i = 0; i < renames->count; i++) {
		const struct renamed_folder *entry = &renames->each[i];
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
renames_free(struct renames *renames)
{
	for (size_t i = 0; i < renames->count; i++) {
		free(renames->each[i].from);
		free(renames->each[i].to);
	}
	free(renames->each);
}
