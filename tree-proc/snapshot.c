/*
 * Walk the project with a few threads, each taking one folder at a time.  A
 * folder's listing is stored by whichever thread finishes its last subfolder.
 */
#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/fields.h"
#include "tree-proc/snapshot.h"

#define THREADS_MAX 8
#define FILES_ALONE 256 /* a smaller project is not worth a thread */

/* A folder that is waiting, being read, or waiting for its subfolders. */
struct visit {
	struct visit *parent;
	struct visit *next;
	struct node *node; /* its entry in the parent */
	const struct node *earlier;
	struct buf path;
	unsigned depth;
	atomic_size_t unfinished; /* itself and its subfolders */
	bool entered;

	struct folder folder;
	struct folder_list list;
	struct listing before;
	struct node *nodes; /* one with no name has gone meanwhile */
	struct exclude_scope scope;
};

struct walk {
	struct snapshot *snapshot;
	int project;
	atomic_int error;
	atomic_uint_fast64_t files;
	pthread_mutex_t
	    mutex; /* for what follows, and the snapshot's results */
	pthread_cond_t wake;
	struct visit *waiting;
	bool done;
};

struct walker {
	struct walk *walk;
	struct store_writer writer;
	struct buf path; /* of the entry in hand */
	struct buf scratch;
	pthread_t thread;
};

static void
fail(struct walker *walker)
{
	int none = 0;

	if (errno != ECANCELED &&
	    atomic_compare_exchange_strong(&walker->walk->error, &none, errno))
		buf_set(&walker->walk->snapshot->failed_path,
		    buf_str(&walker->path));
}

static bool
stopping(const struct walk *walk)
{
	return walk->error != 0 || *walk->snapshot->store->cancel;
}

static void
leave_out(struct walker *walker, struct node *node, enum node_kind kind)
{
	struct snapshot *snapshot = walker->walk->snapshot;
	struct buf item = { 0 };

	node->kind = kind;
	node->hash = (struct hash){ 0 };
	fields_add_string(&item, "path", buf_str(&walker->path));
	fields_add_text(&item, "reason", node_reason(kind));
	pthread_mutex_lock(&walker->walk->mutex);
	if (snapshot->uncovered++ < SNAPSHOT_LISTED_MAX)
		fields_add_object(&snapshot->listed, "", buf_str(&item));
	pthread_mutex_unlock(&walker->walk->mutex);
	buf_free(&item);
}

/* Sort out why an entry could not be taken. */
static void
give_up(struct walker *walker, struct node *node)
{
	switch (errno) {
	case ENOENT:
	case ECANCELED:
		node->name.len = 0;
		break;
	case EACCES:
	case EPERM:
	case ENODATA:
	case ENOTCONN:
	/* It has just become another kind of thing. */
	case ELOOP:
	case ENOTDIR:
	case EISDIR:
	case ENXIO:
	case EINVAL:
		leave_out(walker, node, NODE_UNREADABLE);
		break;
	default:
		if (errno == E2BIG && walker->walk->snapshot->lenient)
			leave_out(walker, node, NODE_UNSAVED);
		else
			fail(walker);
	}
}

static void
describe(struct node *node, const struct file_status *status)
{
	bool is_folder = S_ISDIR(status->mode);

	node->mode = status->mode & FOLDER_MODE_BITS;
	node->size = is_folder ? 0 : status->size;
	node->inode = status->inode;
	node->changed = is_folder ? status->born : status->changed;
	node->modified = is_folder ? 0 : status->modified;
}

static bool
is_unchanged(
    struct store *store, const struct node *node, const struct node *earlier)
{
	return earlier != NULL && earlier->kind == node->kind &&
	    earlier->changed != 0 && earlier->changed == node->changed &&
	    earlier->modified == node->modified &&
	    earlier->inode == node->inode && earlier->size == node->size &&
	    store_find(store, &earlier->hash, NULL);
}

static bool
read_leaf(struct walker *walker, int at, struct node *node)
{
	struct file_status status;
	bool ok;
	int fd;

	if (node->kind == NODE_LINK) {
		buf_truncate(&walker->scratch, 0);
		return folder_read_link(at, node->name.ptr, &walker->scratch) &&
		    store_put(&walker->writer, buf_str(&walker->scratch),
			&node->hash);
	}
	if ((fd = folder_open_file(at, node->name.ptr, &status)) < 0)
		return false;
	describe(node, &status);
	ok = store_put_file(&walker->writer, fd, &node->size, &node->hash);
	folder_release(fd);
	return ok;
}

static void
take_leaf(struct walker *walker, int at, struct node *node,
    const struct node *earlier)
{
	const struct snapshot *snapshot = walker->walk->snapshot;
	uint64_t now;

	if (is_unchanged(snapshot->store, node, earlier)) {
		node->hash = earlier->hash;
		return;
	}
	now = folder_clock();
	if (!read_leaf(walker, at, node)) {
		give_up(walker, node);
		return;
	}
	if (!folder_is_settled(node->changed, now))
		node->changed = 0;
	if (snapshot->admits != NULL && !node_same(node, earlier) &&
	    !snapshot->admits(snapshot->context, buf_str(&walker->path), node))
		leave_out(walker, node, NODE_UNAPPROVED);
}

static void
enqueue(struct walk *walk, struct visit *parent, struct node *node,
    const struct node *earlier, struct str path)
{
	struct visit *visit = xcalloc(1, sizeof(*visit));

	node->kind = NODE_FOLDER;
	visit->parent = parent;
	visit->node = node;
	visit->earlier = earlier;
	visit->folder.fd = -1;
	visit->unfinished = 1;
	buf_set(&visit->path, path);
	if (parent != NULL) {
		visit->depth = parent->depth + 1;
		parent->unfinished++;
	}
	pthread_mutex_lock(&walk->mutex);
	visit->next = walk->waiting;
	walk->waiting = visit;
	pthread_mutex_unlock(&walk->mutex);
	pthread_cond_signal(&walk->wake);
}

static void
take_entry(struct walker *walker, struct visit *visit, struct node *node,
    const struct node *earlier)
{
	struct str path = buf_str(&walker->path);
	struct file_status status = { 0 };
	bool seen = folder_status(visit->folder.fd, node->name.ptr, &status);

	describe(node, &status);
	if (str_is(node->name, ".git")) {
		node->size = node->modified = 0;
		node->changed = status.born;
		leave_out(walker, node, NODE_GIT);
	} else if (!seen) {
		give_up(walker, node);
	} else if (S_ISREG(status.mode) || S_ISLNK(status.mode)) {
		node->kind = S_ISREG(status.mode) ? NODE_FILE : NODE_LINK;
		take_leaf(walker, visit->folder.fd, node, earlier);
	} else if (!S_ISDIR(status.mode)) {
		leave_out(walker, node, NODE_SPECIAL);
	} else if (exclude_folder(
		       walker->walk->snapshot->exclude, &visit->scope, path)) {
		leave_out(walker, node, NODE_IGNORED);
	} else if (visit->depth == FOLDER_DEPTH_MAX) {
		leave_out(walker, node, NODE_DEEP);
	} else {
		enqueue(walker->walk, visit, node, earlier, path);
	}
}

/* The earlier node of this name.  Names are asked for in order. */
static const struct node *
find_earlier(const struct listing *before, size_t *at, const char *name)
{
	for (; *at < before->count; ++*at) {
		int order = strcmp(before->nodes[*at].name.ptr, name);

		if (order == 0)
			return &before->nodes[(*at)++];
		if (order > 0)
			break;
	}
	return NULL;
}

/* When stopping early, what was known before stays known. */
static void
carry_over(struct node *node, const struct node *earlier)
{
	if (earlier != NULL)
		*node = *earlier;
	else
		node->name.len = 0;
}

static void
enter(struct walker *walker, struct visit *visit)
{
	struct walk *walk = walker->walk;
	struct visit *parent = visit->parent;
	size_t at = 0;

	buf_set(&walker->path, buf_str(&visit->path));
	if (stopping(walk) && parent != NULL) {
		carry_over(visit->node, visit->earlier);
		return;
	}
	if (!folder_open(&visit->folder,
		parent != NULL ? parent->folder.fd : walk->project,
		parent != NULL ? visit->node->name.ptr : ".") ||
	    !folder_list(visit->folder.fd, &visit->list)) {
		if (parent != NULL)
			give_up(walker, visit->node);
		else
			fail(walker);
		return;
	}
	visit->entered = true;
	visit->node->mode = visit->folder.mode;
	/* Without it, everything here is simply read again. */
	listing_load(&visit->before, walk->snapshot->store, visit->earlier);
	exclude_enter(walk->snapshot->exclude, &visit->scope,
	    parent != NULL ? &parent->scope : NULL, buf_str(&visit->path),
	    visit->folder.fd, &visit->list);
	visit->nodes = xcalloc(visit->list.count + 1, sizeof(*visit->nodes));
	walk->files += visit->list.count;
	for (size_t i = 0; i < visit->list.count; i++) {
		const struct folder_entry *entry = &visit->list.entries[i];
		const struct node *earlier =
		    find_earlier(&visit->before, &at, entry->name);
		size_t len = folder_join(&walker->path, entry->name);

		/* A folder that is changing can list a name twice. */
		if (i == 0 || strcmp(entry[-1].name, entry->name) != 0) {
			visit->nodes[i].name =
			    (struct str){ entry->name, entry->len };
			if (stopping(walk))
				carry_over(&visit->nodes[i], earlier);
			else
				take_entry(
				    walker, visit, &visit->nodes[i], earlier);
		}
		buf_truncate(&walker->path, len);
	}
}

static void
store_listing(struct walker *walker, struct visit *visit)
{
	struct buf *bytes = &walker->scratch;

	buf_set(&walker->path, buf_str(&visit->path));
	buf_truncate(bytes, 0);
	for (size_t i = 0; i < visit->list.count; i++)
		if (visit->nodes[i].name.len > 0)
			node_encode(bytes, &visit->nodes[i]);
	if (visit->before.count > 0 &&
	    str_equal(buf_str(bytes), buf_str(&visit->before.bytes)))
		visit->node->hash = visit->earlier->hash;
	else if (bytes->len > LISTING_MAX)
		leave_out(walker, visit->node, NODE_UNSAVED);
	else if (!store_put(
		     &walker->writer, buf_str(bytes), &visit->node->hash))
		fail(walker);
}

static void
finish(struct walker *walker, struct visit *visit)
{
	struct walk *walk = walker->walk;

	while (visit != NULL && --visit->unfinished == 0) {
		struct visit *parent = visit->parent;

		if (visit->entered && walk->error == 0)
			store_listing(walker, visit);
		exclude_leave(&visit->scope);
		folder_close(&visit->folder);
		folder_list_free(&visit->list);
		listing_free(&visit->before);
		buf_free(&visit->path);
		free(visit->nodes);
		free(visit);
		visit = parent;
	}
	if (visit == NULL) {
		pthread_mutex_lock(&walk->mutex);
		walk->done = true;
		pthread_cond_broadcast(&walk->wake);
		pthread_mutex_unlock(&walk->mutex);
	}
}

/* Do one folder; false once there are no more. */
static bool
step(struct walker *walker)
{
	struct walk *walk = walker->walk;
	struct visit *visit;

	pthread_mutex_lock(&walk->mutex);
	while (walk->waiting == NULL && !walk->done)
		pthread_cond_wait(&walk->wake, &walk->mutex);
	if ((visit = walk->waiting) != NULL)
		walk->waiting = visit->next;
	pthread_mutex_unlock(&walk->mutex);
	if (visit == NULL)
		return false;
	enter(walker, visit);
	finish(walker, visit);
	return true;
}

static void *
work(void *walker)
{
	while (step(walker))
		continue;
	return NULL;
}

/* Returns how many walkers took part. */
static size_t
run_walkers(struct walker *walkers)
{
	struct walk *walk = walkers[0].walk;
	size_t count = 1;
	cpu_set_t cpus;

	while (walk->files < FILES_ALONE)
		if (!step(&walkers[0]))
			return count;
	if (sched_getaffinity(0, sizeof(cpus), &cpus) < 0)
		CPU_ZERO(&cpus);
	while (count < THREADS_MAX && count < (size_t)CPU_COUNT(&cpus) &&
	    pthread_create(
		&walkers[count].thread, NULL, work, &walkers[count]) == 0)
		count++;
	work(&walkers[0]);
	for (size_t i = 1; i < count; i++)
		pthread_join(walkers[i].thread, NULL);
	return count;
}

bool
snapshot_take(struct snapshot *snapshot, int project)
{
	struct walk walk = { .snapshot = snapshot,
		.project = project,
		.mutex = PTHREAD_MUTEX_INITIALIZER,
		.wake = PTHREAD_COND_INITIALIZER };
	struct walker walkers[THREADS_MAX], *first = &walkers[0];
	struct node top = { .name = STR("project") }, earlier;
	bool known = snapshot->earlier != NULL &&
	    listing_top(snapshot->store, snapshot->earlier, &earlier);
	size_t count;

	for (size_t i = 0; i < THREADS_MAX; i++)
		walkers[i] = (struct walker){ .walk = &walk,
			.writer.store = snapshot->store };
	enqueue(&walk, NULL, &top, known ? &earlier : NULL, STR(""));
	count = run_walkers(walkers);
	buf_truncate(&first->scratch, 0);
	node_encode(&first->scratch, &top);
	if (walk.error == 0 &&
	    !store_put(
		&first->writer, buf_str(&first->scratch), &snapshot->root))
		fail(first);
	for (size_t i = 0; i < count; i++) {
		if (!store_writer_end(&walkers[i].writer))
			fail(&walkers[i]);
		buf_free(&walkers[i].path);
		buf_free(&walkers[i].scratch);
	}
	snapshot->files = walk.files;
	errno = walk.error != 0 ? walk.error : ECANCELED;
	return !stopping(&walk);
}

void
snapshot_free(struct snapshot *snapshot)
{
	buf_free(&snapshot->listed);
	buf_free(&snapshot->failed_path);
}
