/* Recognise a folder under another name, by its inode and its time of birth. */
#include <stdlib.h>

#include "tool-proc/tree/changes.h"
#include "tool-proc/tree/strays.h"

#define STRAYS_MAX 1000

struct stray {
	uint64_t inode, born;
	char *from, *to; /* either may be unknown */
};

static struct stray *
find(const struct strays *strays, const struct node *node)
{
	for (size_t i = 0; i < strays->count; i++)
		if (strays->each[i].inode == node->inode &&
		    strays->each[i].born == node->changed)
			return &strays->each[i];
	return NULL;
}

static void
note_uncovered(void *context, struct str path UNUSED, const struct node *from,
    const struct node *to)
{
	struct strays *strays = context;
	const struct node *node = from != NULL ? from : to;

	if ((from != NULL && to != NULL) || node->changed == 0 ||
	    (node->kind != NODE_GIT && node->kind != NODE_IGNORED) ||
	    strays->count == STRAYS_MAX || find(strays, node) != NULL)
		return;
	strays->each = xreallocarray(
	    strays->each, strays->count + 1, sizeof(struct stray));
	strays->each[strays->count++] =
	    (struct stray){ .inode = node->inode, .born = node->changed };
}

static void
note_path(void *context, struct str path, const struct node *from,
    const struct node *to)
{
	struct stray *stray = find(context, from != NULL ? from : to);

	if (stray != NULL && to == NULL && stray->from == NULL)
		stray->from = str_dup(path);
	if (stray != NULL && from == NULL && stray->to == NULL)
		stray->to = str_dup(path);
}

bool
strays_find(struct strays *strays, struct store *store, const struct hash *from,
    const struct hash *to)
{
	size_t kept = 0;
	bool ok = changes_walk(store, from, to, note_uncovered, strays) &&
	    (strays->count == 0 ||
		changes_walk(store, from, to, note_path, strays));

	for (size_t i = 0; i < strays->count; i++) {
		struct stray stray = strays->each[i];

		if (stray.from != NULL && stray.to != NULL) {
			strays->each[kept++] = stray;
		} else {
			free(stray.from);
			free(stray.to);
		}
	}
	strays->count = kept;
	return ok;
}

bool
strays_include(const struct strays *strays, const struct node *node)
{
	return node_is_folder(node) && find(strays, node) != NULL;
}

void
strays_return(const struct strays *strays, int project)
{
	for (size_t i = 0; i < strays->count; i++) {
		const struct stray *stray = &strays->each[i];
		struct folder source, target = { .fd = -1 };
		struct file_status status;
		const char *name, *new_name;

		if (folder_open_parent(&source, project, stray->from, &name) &&
		    folder_open_parent(
			&target, project, stray->to, &new_name) &&
		    folder_status(source.fd, name, &status) &&
		    status.inode == stray->inode && status.born == stray->born)
			folder_move(source.fd, name, target.fd, new_name);
		folder_close(&source);
		folder_close(&target);
	}
}

void
strays_free(struct strays *strays)
{
	for (size_t i = 0; i < strays->count; i++) {
		free(strays->each[i].from);
		free(strays->each[i].to);
	}
	free(strays->each);
}
