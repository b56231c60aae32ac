/*
 * Sessions of store version 1.  Their sandbox wrote the project itself, and a
 * step ended with a snapshot of all of it, which a crash could prevent.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tree-proc/tree.h"

static bool take_folder(struct store_writer *, int at, struct node *,
    const struct node *earlier, unsigned depth);

static bool
take_leaf(struct store_writer *writer, int at, struct node *node)
{
	struct file_status status;
	struct buf target = { 0 };
	int fd = -1;
	bool ok = node->kind == NODE_LINK ?
	    folder_read_link(at, node->name.ptr, &target) &&
		store_put(writer, buf_str(&target), &node->hash) :
	    (fd = folder_open_file(at, node->name.ptr, &status)) >= 0 &&
		store_put_file(writer, fd, &node->size, &node->hash);

	folder_release(fd);
	buf_free(&target);
	return ok;
}

/* What the step's first snapshot left out stays out. */
static void
take_entry(struct store_writer *writer, int at, struct node *node,
    const struct node *earlier, unsigned depth)
{
	struct file_status status = { 0 };
	bool ok = folder_status(at, node->name.ptr, &status);

	node->mode = status.mode & FOLDER_MODE_BITS;
	node->size = S_ISDIR(status.mode) ? 0 : status.size;
	node->inode = status.inode;
	node->changed = S_ISDIR(status.mode) ? status.born : status.changed;
	node->modified = S_ISDIR(status.mode) ? 0 : status.modified;
	node->kind = S_ISLNK(status.mode) ? NODE_LINK : NODE_FILE;
	if (node_is_uncovered(earlier) ||
	    (node_is_leaf(earlier) && earlier->changed == node->changed &&
		earlier->inode == node->inode))
		*node = *earlier;
	else if (str_is(node->name, ".git"))
		node->kind = NODE_GIT;
	else if (S_ISDIR(status.mode))
		ok = take_folder(writer, at, node, earlier, depth + 1);
	else if (S_ISREG(status.mode) || S_ISLNK(status.mode))
		ok = take_leaf(writer, at, node);
	else
		node->kind = NODE_SPECIAL;
	if (!ok)
		node->kind = errno == E2BIG ? NODE_UNSAVED : NODE_UNREADABLE;
}

static bool
take_folder(struct store_writer *writer, int at, struct node *node,
    const struct node *earlier, unsigned depth)
{
	struct folder folder = { .fd = -1 };
	struct folder_list list = { 0 };
	struct listing before = { 0 };
	struct buf bytes = { 0 };
	size_t next = 0;
	bool ok = depth <= FOLDER_DEPTH_MAX &&
	    folder_open(&folder, at, depth > 0 ? node->name.ptr : ".") &&
	    folder_list(folder.fd, &list) &&
	    listing_load(&before, writer->store, earlier);

	for (size_t i = 0; ok && i < list.count; i++) {
		struct node child = { .name = str_from(list.entries[i].name) };

		while (next < before.count &&
		    strcmp(before.nodes[next].name.ptr, child.name.ptr) < 0)
			next++;
		take_entry(writer, folder.fd, &child,
		    next < before.count &&
			    str_equal(before.nodes[next].name, child.name) ?
			&before.nodes[next] :
			NULL,
		    depth);
		node_encode(&bytes, &child);
	}
	node->kind = NODE_FOLDER;
	node->mode = folder.mode;
	ok = ok && store_put(writer, buf_str(&bytes), &node->hash);
	folder_close(&folder);
	folder_list_free(&list);
	listing_free(&before);
	buf_free(&bytes);
	return ok;
}

bool
legacy_end_step(struct tree *tree, struct journal *journal)
{
	struct store *store = &tree->store;
	struct store_writer writer = { .store = store };
	struct journal_record record = { JOURNAL_END, journal->open.turn, 0,
		{ { 0 } } };
	struct node earlier, top = { .name = STR("project") };
	struct changes changes = { 0 };
	struct buf bytes = { 0 };
	bool ok;

	/* Version 2 writes both records at once, before it changes anything. */
	if (!journal->is_open || !journal->has_rules)
		return true;
	ok = store_lock(store, STORE_WRITE) &&
	    listing_top(store, &journal->open.before, &earlier) &&
	    take_folder(&writer, tree->project, &top, &earlier, 0);
	node_encode(&bytes, &top);
	ok = ok && store_put(&writer, buf_str(&bytes), &record.hash);
	ok = store_writer_end(&writer) && ok && store_commit(store) &&
	    changes_add_step(
		&changes, store, &journal->open.before, &record.hash);
	record.value = changes.count;
	ok = ok && journal_add(journal, &record);
	store_unlock(store);
	changes_free(&changes);
	buf_free(&bytes);
	return ok ||
	    explain_failure(
		tree, "cannot end a crashed session's turn", STR(""));
}

/* A guard lay in the store for as long as a command might be running. */
void
legacy_recover(struct tree *tree)
{
	struct folder_list list = { 0 };
	struct folder guards;

	if (folder_open(&guards, tree->store.root, "guards"))
		folder_list(guards.fd, &list);
	for (size_t i = 0; i < list.count; i++) {
		const char *session = list.entries[i].name;
		struct journal other = JOURNAL_CLOSED,
			       *journal = &tree->journal;

		if (strcmp(session, tree->session) != 0 || journal->fd < 0) {
			journal = &other;
			if (!journal_open(journal, tree->store.root, session,
				JOURNAL_TRY) &&
			    errno == EBUSY)
				continue;
		}
		worker_notice(&tree->worker, NOTICE_WARNING,
		    "session %s, of an earlier release, crashed while a command could write the project; look through \"agentctl diff %s\" for files that the host would run",
		    session, session);
		if (legacy_end_step(tree, journal))
			unlinkat(guards.fd, session, 0);
		explain_warn(tree);
		journal_close(&other);
	}
	folder_list_free(&list);
	folder_close(&guards);
}

void
legacy_mention_set_aside(struct tree *tree)
{
	struct file_status status;

	if (folder_status(tree->journal.folder, "aside", &status))
		worker_notice(&tree->worker, NOTICE_INFO,
		    "what this session set aside is in %s/sessions/%s/aside",
		    tree->setup.store, tree->session);
}
