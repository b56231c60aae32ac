/*
 * Copy the user's changes into the workspace, where a command may be at work.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/io.h"
#include "tree-proc/gate/gate.h"

#define FAILURE "cannot bring your changes into the workspace"
#define THREADS_MAX 4
#define BATCH 256 /* files that a thread takes at a time */
#define CHUNK (64 * KIB)
#define PROGRESS_AFTER_MS 500
#define PROGRESS_EVERY_MS 100

struct copying {
	struct pass *pass;
	struct difference *
	    *files; /* links too; oldest first, unless it is new */
	size_t count;
	uint64_t present;
	atomic_size_t next;
	atomic_int error;
	const char *_Atomic failed;
	uint64_t show_at_ms;
	bool is_shown;
};

/* Something changed meanwhile, on either side.  The next pass will see it. */
static bool
is_race(int error)
{
	return error == ENOENT || error == EEXIST || error == ENOTEMPTY ||
	    error == EISDIR || error == ENOTDIR || error == ELOOP ||
	    error == ENXIO || error == EINVAL || error == EBUSY;
}

/* Whether the workspace has what the scan saw.  A socket or FIFO can go. */
static bool
is_as_scanned(struct position *agent, const struct difference *item)
{
	struct entry now;

	if (!side_look(agent, item->path, &now) ||
	    !side_seek(agent, item->path))
		return false;
	folder_make_writable(&agent->folder);
	if (now.stamp == STAMP_STALE)
		return unlinkat(agent->folder.fd, agent->name, 0) == 0;
	errno = EEXIST;
	return now.stamp == item->agent.stamp ||
	    (item->is_discarded && now.mode == item->agent.mode);
}

static bool
clear(struct pass *pass, struct position *agent, struct difference *item)
{
	/* A .git in it is not listed. */
	bool whole = item->is_discarded || pass->resets;

	if (!is_as_scanned(agent, item) ||
	    !(whole ? folder_remove(agent->folder.fd, agent->name) :
		      unlinkat(agent->folder.fd, agent->name,
			  S_ISDIR(item->agent.mode) ? AT_REMOVEDIR : 0) == 0))
		return false;
	item->agent = (struct entry){ 0 };
	return true;
}

static void
arrive(struct pass *pass, struct difference *item)
{
	struct tree *tree = pass->tree;

	item->action = GATE_AGREE;
	if (item->ignored > 0 || S_ISDIR(item->user.mode) ||
	    tree->workspace.is_new)
		return;
	mention_add(&tree->brought, str_from(item->path), "");
	pthread_mutex_lock(&tree->mutex);
	if (item->user.mode != 0)
		paths_add(&tree->news, str_from(item->path));
	pthread_mutex_unlock(&tree->mutex);
}

bool
inward_folders(struct pass *pass)
{
	struct position agent = { .side = &pass->tree->agent };
	struct plan *plan = &pass->plan;
	bool ok = true;

	for (size_t i = plan->count; ok && i-- > 0;) {
		struct difference *item = &plan->each[i];

		if (item->action != GATE_IN ||
		    (item->user.mode != 0 &&
			(item->agent.mode == 0 ||
			    S_ISDIR(item->user.mode) ==
				S_ISDIR(item->agent.mode))))
			continue;
		if (item->agent.mode == 0 || clear(pass, &agent, item)) {
			if (item->user.mode == 0)
				arrive(pass, item);
		} else if (is_race(errno)) {
			item->action = GATE_STAY;
		} else {
			ok = explain_failure(
			    pass->tree, FAILURE, str_from(item->path));
		}
	}
	side_leave(&agent);
	for (size_t i = 0; ok && i < plan->count; i++) {
		struct difference *item = &plan->each[i];

		if (item->action != GATE_IN || !S_ISDIR(item->user.mode) ||
		    item->agent.mode != 0 ||
		    (is_as_scanned(&agent, item) &&
			mkdirat(agent.folder.fd, agent.name, S_IRWXU) == 0))
			continue;
		item->action = GATE_STAY;
		ok = is_race(errno) ||
		    explain_failure(pass->tree, FAILURE, str_from(item->path));
	}
	side_leave(&agent);
	return ok;
}

/* The kernel shares the blocks where it can, but not across file systems. */
static bool
copy_range(int from, int to, off_t at, off_t end, const atomic_bool *cancel)
{
	char chunk[CHUNK];
	bool by_kernel = true;

	while (at < end) {
		size_t left = (size_t)(end - at);
		off_t in = at, out = at;
		ssize_t got = !by_kernel ?
		    -1 :
		    copy_file_range(from, &in, to, &out,
			left < 64 * MIB ? left : 64 * MIB, 0);

		if (got < 0) {
			by_kernel = false;
			got =
			    pread(from, chunk, left < CHUNK ? left : CHUNK, at);
			if (got < 0 ||
			    !folder_write_at(to,
				(struct str){ chunk, (size_t)got },
				(uint64_t)at))
				return false;
		}
		errno = ECANCELED;
		if (got == 0 || *cancel)
			return got == 0;
		at += got;
	}
	return true;
}

static bool
copy_contents(
    int from, int to, const struct entry *entry, const atomic_bool *cancel)
{
	off_t size = (off_t)entry->size, at = 0, end;

	if (entry->size <= entry->kib * KIB + CHUNK)
		return copy_range(from, to, 0, size, cancel);
	while ((at = lseek(from, at, SEEK_DATA)) >= 0 && at < size) {
		if ((end = lseek(from, at, SEEK_HOLE)) < 0 ||
		    !copy_range(from, to, at, end < size ? end : size, cancel))
			return false;
		at = end;
	}
	return (at >= 0 || errno == ENXIO) && ftruncate(to, size) == 0;
}

static bool
copy_link(struct position *user, struct position *agent, const char *name,
    const struct difference *item)
{
	struct buf target = { 0 };
	bool ok = side_seek(user, item->path) &&
	    folder_read_link(user->folder.fd, user->name, &target) &&
	    symlinkat(target.ptr, agent->folder.fd, name) == 0;

	buf_free(&target);
	return ok;
}

/* *time is 0 to keep the file's own, and is set to the one that it gets. */
static bool
copy_file(struct tree *tree, struct position *user, struct position *agent,
    const char *name, struct difference *item, uint64_t *time)
{
	int from = -1, to = -1;
	bool ok;

	errno = EACCES;
	ok = (item->user.mode & S_IRUSR) != 0 &&
	    (from = side_open(user, item->path, &item->user)) >= 0 &&
	    (to = openat(agent->folder.fd, name,
		 O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)) >= 0;
	if (*time == 0)
		*time = item->user.modified;
	ok = ok && copy_contents(from, to, &item->user, &tree->cancel) &&
	    fchmod(to, item->user.mode & FOLDER_MODE_BITS) == 0 &&
	    folder_set_time(to, *time);
	if (!ok && to >= 0) {
		int error = errno;

		unlinkat(agent->folder.fd, name, 0);
		errno = error;
	}
	folder_release(from);
	folder_release(to);
	return ok;
}

/*
 * A file gets a time that the kernel would not give it, so a write that follows
 * at once still shows.  No command runs during the first copy.
 */
static bool
copy_leaf(struct tree *tree, struct position *user, struct position *agent,
    struct difference *item, uint64_t time)
{
	bool directly = tree->workspace.is_new && item->agent.mode == 0;
	bool is_link = S_ISLNK(item->user.mode);
	const char *name;

	if (!side_seek(agent, item->path))
		return false;
	folder_make_writable(&agent->folder);
	name = directly ? agent->name : SIDE_DRAFT;
	if (!directly)
		folder_remove(agent->folder.fd, name);
	if (!(is_link ? copy_link(user, agent, name, item) :
			copy_file(tree, user, agent, name, item, &time)))
		return false;
	if (!directly &&
	    !(is_as_scanned(agent, item) &&
		renameat(agent->folder.fd, name, agent->folder.fd,
		    agent->name) == 0)) {
		int error = errno;

		unlinkat(agent->folder.fd, name, 0);
		errno = error;
		return false;
	}
	if (!side_look(agent, item->path, &item->agent) ||
	    (!is_link &&
		item->agent.modified / FOLDER_SECOND != time / FOLDER_SECOND) ||
	    item->agent.size != item->user.size)
		item->agent.stamp = STAMP_STALE;
	return true;
}

static void
show_progress(struct copying *copying, size_t done)
{
	uint64_t now = io_now_ms();

	if (done < copying->count ? now < copying->show_at_ms :
				    !copying->is_shown)
		return;
	copying->is_shown = true;
	copying->show_at_ms = now + PROGRESS_EVERY_MS;
	worker_send(&copying->pass->tree->worker, PROC_AGENTD,
	    IMSG(show_copying, .done = done, .total = copying->count));
}

/* What could not be read stays GATE_IN. */
static void
copy_batches(struct copying *copying, bool shows)
{
	struct tree *tree = copying->pass->tree;
	struct position user = { .side = &tree->user };
	struct position agent = { .side = &tree->agent };
	size_t start;

	while ((start = atomic_fetch_add(&copying->next, BATCH)) <
	    copying->count) {
		for (size_t i = start; i < start + BATCH &&
		     i < copying->count && copying->error == 0;
		     i++) {
			struct difference *item = copying->files[i];

			if (copy_leaf(tree, &user, &agent, item,
				tree->workspace.is_new ?
				    0 :
				    copying->present + i)) {
				item->is_same = true;
			} else if (is_race(errno)) {
				item->action = GATE_STAY;
			} else if (errno != EACCES && errno != EPERM) {
				copying->error = errno;
				copying->failed = item->path;
			}
			if (tree->cancel)
				copying->error = ECANCELED;
			if (shows)
				show_progress(copying, i);
		}
	}
	side_leave(&user);
	side_leave(&agent);
}

static void *
help(void *copying)
{
	copy_batches(copying, false);
	return NULL;
}

/* Threads share folders, so only while those are all still writable. */
static void
copy_all(struct copying *copying)
{
	pthread_t threads[THREADS_MAX];
	size_t count = 0, cores = 1;

	if (copying->pass->tree->workspace.is_new && copying->count >= BATCH)
		cores = worker_cores();
	while (count + 1 < THREADS_MAX && count + 1 < cores &&
	    pthread_create(&threads[count], NULL, help, copying) == 0)
		count++;
	copy_batches(copying, true);
	while (count > 0)
		pthread_join(threads[--count], NULL);
	show_progress(copying, copying->count);
}

static int
compare_times(const void *left, const void *right)
{
	const struct difference *a = *(void *const *)left;
	const struct difference *b = *(void *const *)right;

	return (a->user.modified > b->user.modified) -
	    (a->user.modified < b->user.modified);
}

static void
set_folder_modes(struct pass *pass)
{
	struct position agent = { .side = &pass->tree->agent };

	for (size_t i = pass->plan.count; i-- > 0;) {
		struct difference *item = &pass->plan.each[i];
		struct folder folder;

		if (item->action != GATE_IN || !S_ISDIR(item->user.mode) ||
		    !side_seek(&agent, item->path) ||
		    !folder_open(&folder, agent.folder.fd, agent.name))
			continue;
		folder.widened = false;
		if (fchmod(folder.fd, item->user.mode & FOLDER_MODE_BITS) ==
			0 &&
		    side_look(&agent, item->path, &item->agent))
			arrive(pass, item);
		folder_close(&folder);
	}
	side_leave(&agent);
}

static void
tell_of_unreadable(struct pass *pass, const struct copying *copying)
{
	struct tree *tree = pass->tree;
	struct mention paths = { 0 };

	for (size_t i = 0; i < copying->count; i++) {
		struct str path = str_from(copying->files[i]->path);

		if (copying->files[i]->action == GATE_IN &&
		    paths_add(&tree->mentioned, path))
			mention_add(&paths, path, "");
	}
	for (size_t i = 0; !pass->skips_ignored && i < pass->user.unknown.count;
	     i++)
		if (paths_add(
			&tree->mentioned, str_from(pass->user.unknown.each[i])))
			mention_add(
			    &paths, str_from(pass->user.unknown.each[i]), "");
	if (paths.count > 0)
		worker_notice(&tree->worker, NOTICE_INFO,
		    "not in the workspace, being unreadable or nested over %d deep: %s",
		    FOLDER_DEPTH_MAX, mention_end(&paths));
	mention_free(&paths);
}

bool
inward_files(struct pass *pass)
{
	struct copying copying = { .pass = pass,
		.files = xcalloc(pass->plan.count + 1, sizeof(void *)),
		.present = folder_clock() + 1,
		.show_at_ms = io_now_ms() + PROGRESS_AFTER_MS };

	for (size_t i = 0; i < pass->plan.count; i++) {
		struct difference *item = &pass->plan.each[i];

		if (item->action == GATE_IN && item->user.mode != 0 &&
		    !S_ISDIR(item->user.mode))
			copying.files[copying.count++] = item;
	}
	/* They all get the present time, yet make must see which was newer. */
	if (!pass->tree->workspace.is_new)
		qsort(copying.files, copying.count, sizeof(void *),
		    compare_times);
	copy_all(&copying);
	for (size_t i = 0; i < pass->plan.count; i++)
		if (pass->plan.each[i].action == GATE_IN &&
		    pass->plan.each[i].is_same)
			arrive(pass, &pass->plan.each[i]);
	set_folder_modes(pass);
	if (copying.error == 0)
		tell_of_unreadable(pass, &copying);
	free(copying.files);
	errno = copying.error;
	return errno == 0 ||
	    explain_failure(pass->tree, FAILURE, str_from(copying.failed));
}
