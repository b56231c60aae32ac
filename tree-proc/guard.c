/* Tell the user's own host-run files from those that a command made. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/io.h"
#include "lib/path/pathclass.h"
#include "tree-proc/guard.h"

#define GUARD_VERSION 2
#define BODY_MAX (64 * KIB)
#define BODIES_MAX (2 * MIB)

struct pass {
	struct guard *guard;
	const struct identities *mounted;
	bool thorough;
	guard_intruder *intruder;
	void *context;
};

static bool
is_identical(const struct identity *identity, const struct file_status *status)
{
	return identity->inode == status->inode &&
	    identity->born == status->born;
}

void
identities_add(struct identities *list, const struct file_status *status)
{
	list->each =
	    xreallocarray(list->each, list->count + 1, sizeof(*list->each));
	list->each[list->count++] =
	    (struct identity){ status->inode, status->born };
}

bool
identities_have(const struct identities *list, const struct file_status *status)
{
	for (size_t i = 0; i < list->count; i++)
		if (is_identical(&list->each[i], status))
			return true;
	return false;
}

bool
guard_init(struct guard *guard, struct str write_filter, bool git_writable)
{
	*guard = (struct guard){ .git_writable = git_writable,
		.filter = pathfilter_load(write_filter) };
	buf_add_str(&guard->filter_bytes, write_filter);
	return guard->filter != NULL;
}

static void
forget(struct guard *guard)
{
	for (size_t i = 0; i < guard->count; i++) {
		free(guard->known[i].path);
		buf_free(&guard->known[i].body);
	}
	guard->count = guard->body_bytes = 0;
}

void
guard_free(struct guard *guard)
{
	forget(guard);
	free(guard->known);
	pathfilter_free(guard->filter);
	buf_free(&guard->filter_bytes);
	buf_free(&guard->targets);
	buf_free(&guard->untold);
	buf_free(&guard->memory.lists);
	index_free(&guard->memory.folders);
	*guard = (struct guard){ 0 };
}

static struct known *
append(struct guard *guard, struct str path)
{
	guard->known =
	    xreallocarray(guard->known, guard->count + 1, sizeof(struct known));
	guard->known[guard->count] = (struct known){ .path = str_dup(path) };
	return &guard->known[guard->count++];
}

static int
compare_inodes(const void *left, const void *right)
{
	uint64_t a = ((const struct known *)left)->identity.inode;
	uint64_t b = ((const struct known *)right)->identity.inode;

	return (a > b) - (a < b);
}

static void
sort(struct guard *guard)
{
	if (guard->count > 0)
		qsort(guard->known, guard->count, sizeof(struct known),
		    compare_inodes);
}

static struct known *
find_identity(const struct guard *guard, const struct file_status *status)
{
	struct known key = { .identity.inode = status->inode }, *found;

	if (guard->count == 0)
		return NULL;
	found = bsearch(
	    &key, guard->known, guard->count, sizeof(key), compare_inodes);
	return found != NULL && is_identical(&found->identity, status) &&
		((found->mode ^ status->mode) & S_IFMT) == 0 ?
	    found :
	    NULL;
}

static struct known *
find_path(const struct guard *guard, struct str path)
{
	for (size_t i = 0; i < guard->count; i++)
		if (strcmp(guard->known[i].path, path.ptr) == 0)
			return &guard->known[i];
	return NULL;
}

struct hash
guard_digest(int at, const char *name, const struct file_status *status)
{
	struct hash hash = { 0 };
	struct buf target = { 0 };
	struct file_status opened;
	int fd;

	if (S_ISLNK(status->mode) && folder_read_link(at, name, &target))
		hash = hash_of(buf_str(&target));
	if (S_ISREG(status->mode) &&
	    (fd = folder_open_file(at, name, &opened)) >= 0) {
		store_hash_file(fd, status->size + 1, NULL, &hash);
		close(fd);
	}
	buf_free(&target);
	return hash;
}

static void
describe(struct guard *guard, struct known *known, int at, const char *name,
    const struct file_status *status)
{
	known->identity = (struct identity){ status->inode, status->born };
	known->mode = status->mode;
	known->size = status->size;
	known->digest = guard_digest(at, name, status);
	buf_free(&known->body);
	if (S_ISLNK(status->mode))
		folder_read_link(at, name, &known->body);
	else if (S_ISREG(status->mode) && status->size <= BODY_MAX &&
	    guard->body_bytes < BODIES_MAX)
		folder_read_file(at, name, &known->body, BODY_MAX);
	guard->body_bytes += known->body.len;
}

static bool
learn_item(void *context, const struct survey_item *item)
{
	struct pass *pass = context;
	struct file_status status;
	struct known *known;

	if (!folder_status(item->at, item->name, &status))
		return false;
	known = append(pass->guard, item->path);
	describe(pass->guard, known, item->at, item->name, &status);
	known->mounted = identities_have(pass->mounted, &status);
	return !known->mounted;
}

static bool
survey_with(struct pass *pass, int project,
    bool (*visit)(void *, const struct survey_item *),
    const atomic_bool *cancel)
{
	return survey_project(
	    &(struct survey){ .write_filter = pass->guard->filter,
		.git_writable = pass->guard->git_writable,
		.memory = &pass->guard->memory,
		.thorough = pass->thorough,
		.spare_repositories = pass->intruder != NULL ?
		    pass->guard->spare_repositories :
		    NULL,
		.targets = buf_str(&pass->guard->targets),
		.cancel = cancel,
		.visit = visit,
		.context = pass },
	    project);
}

bool
guard_learn(struct guard *guard, int project, const struct identities *mounted,
    const atomic_bool *cancel)
{
	bool ok;

	forget(guard);
	ok = survey_with(&(struct pass){ .guard = guard, .mounted = mounted },
	    project, learn_item, cancel);
	sort(guard);
	return ok;
}

static void
adopt(struct guard *guard, int at, const char *name, struct buf *path)
{
	struct known *known = find_path(guard, buf_str(path));
	struct folder_list list = { 0 };
	struct file_status status;
	struct folder folder;

	if (!folder_status(at, name, &status))
		return;
	if (known == NULL)
		known = append(guard, buf_str(path));
	describe(guard, known, at, name, &status);
	known->mounted = false;
	if (path->len > FOLDER_PATH_MAX || !folder_open(&folder, at, name))
		return;
	folder_list(folder.fd, &list);
	for (size_t i = 0; i < list.count; i++) {
		size_t len = folder_join(path, list.entries[i].name);

		if (!str_ends(buf_str(path), ".git/objects"))
			adopt(guard, folder.fd, list.entries[i].name, path);
		buf_truncate(path, len);
	}
	folder_list_free(&list);
	folder_close(&folder);
}

void
guard_adopt(struct guard *guard, int at, const char *name, struct str path)
{
	struct buf whole = { 0 };

	buf_set(&whole, path);
	adopt(guard, at, name, &whole);
	buf_free(&whole);
	sort(guard);
}

/* A folder is judged by what it holds, so its path alone is enough. */
static bool
is_as_known(const struct known *known, const struct survey_item *item,
    const struct file_status *status)
{
	const char *slash = known != NULL ? strrchr(known->path, '/') : NULL;
	struct hash digest;

	if (known == NULL ||
	    strcmp(slash != NULL ? slash + 1 : known->path, item->name) != 0)
		return false;
	if (S_ISDIR(status->mode))
		return S_ISDIR(known->mode) && !known->mounted;
	/* From another folder, the same link leads somewhere else. */
	if (S_ISLNK(status->mode) && !str_is(item->path, known->path))
		return false;
	if (known->mode != status->mode || known->size != status->size)
		return false;
	digest = guard_digest(item->at, item->name, status);
	return hash_equal(&digest, &known->digest);
}

static bool
is_past_deadline(const struct guard *guard, const struct file_status *status)
{
	bool by_birth = S_ISDIR(status->mode) && status->born != 0;

	return guard->deadline != 0 &&
	    (by_birth ? status->born : status->changed) > guard->deadline;
}

static bool
sweep_item(void *context, const struct survey_item *item)
{
	struct pass *pass = context;
	struct file_status status;
	struct known *known;

	if (!folder_status(item->at, item->name, &status))
		return false;
	/* It may be elsewhere by now: a command can rename a folder above it.
	 */
	known = find_identity(pass->guard, &status);
	if (known != NULL &&
	    (known->mounted || is_as_known(known, item, &status))) {
		known->seen = true;
		return !known->mounted;
	}
	known = find_path(pass->guard, item->path);
	if (is_as_known(known, item, &status))
		return true;
	/* Only the user can replace a mount that has no folder above it. */
	if (known != NULL && known->mounted && S_ISDIR(status.mode) &&
	    str_is(item->path, ".git"))
		return false;
	if (is_past_deadline(pass->guard, &status))
		return false;
	if (known != NULL)
		known->displaced = true;
	pass->intruder(pass->context, item, known);
	return false;
}

static void
reinstate(struct known *known, int project)
{
	struct hash hash = hash_of(buf_str(&known->body));
	struct folder folder;
	const char *name;
	int fd;

	if (!hash_equal(&hash, &known->digest) ||
	    !folder_open_parent(&folder, project, known->path, &name))
		return;
	known->mounted = false;
	folder_make_writable(&folder);
	if (S_ISLNK(known->mode)) {
		if (symlinkat(buf_text(&known->body), folder.fd, name) < 0)
			known->displaced = false;
	} else if ((fd = openat(folder.fd, name,
			O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)) >= 0) {
		if (!io_write_all(fd, buf_str(&known->body)) ||
		    fchmod(fd, known->mode & FOLDER_MODE_BITS) < 0)
			unlinkat(folder.fd, name, 0);
		close(fd);
	}
	folder_close(&folder);
}

bool
guard_sweep(struct guard *guard, int project, bool thorough,
    guard_intruder *intruder, void *context)
{
	bool ok = survey_with(&(struct pass){ .guard = guard,
				  .thorough = thorough,
				  .intruder = intruder,
				  .context = context },
	    project, sweep_item, NULL);
	int error = errno;

	for (size_t i = 0; i < guard->count; i++) {
		struct known *known = &guard->known[i];

		if (known->displaced && !known->seen)
			reinstate(known, project);
		known->displaced = known->seen = false;
	}
	errno = error;
	return ok;
}

/* Under "git writable", it is not .git that is known but its config. */
static bool
holds_repository(
    const struct guard *guard, int at, const char *name, unsigned depth)
{
	struct folder_list list = { 0 };
	struct folder folder;
	bool found = false;

	if (depth > FOLDER_DEPTH_MAX || !folder_open(&folder, at, name))
		return false;
	folder_list(folder.fd, &list);
	for (size_t i = 0; i < list.count && !found; i++) {
		const struct folder_entry *entry = &list.entries[i];
		struct file_status status;

		if (strcmp(entry->name, ".git") == 0 ||
		    strcmp(name, ".git") == 0)
			found =
			    folder_status(folder.fd, entry->name, &status) &&
			    find_identity(guard, &status) != NULL;
		if (!found && S_ISDIR(entry->type))
			found = holds_repository(
			    guard, folder.fd, entry->name, depth + 1);
	}
	folder_list_free(&list);
	folder_close(&folder);
	return found;
}

bool
guard_holds_repository(const struct guard *guard, int at, const char *name)
{
	return holds_repository(guard, at, name, 0);
}

bool
guard_admits(const void *context, struct str path, const struct node *node)
{
	const struct guard *guard = context;
	const struct known *known;

	if (!pathclass_host_run(path) ||
	    pathfilter_by_rule(guard->filter, path, false) != VERDICT_DENY)
		return true;
	known = find_path(guard, path);
	return known != NULL && hash_equal(&known->digest, &node->hash);
}

void
guard_encode(struct buf *out, const struct guard *guard)
{
	size_t start = out->len;

	buf_add_uint(out, GUARD_VERSION, 1);
	buf_add_uint(out, guard->git_writable, 1);
	buf_add_counted(out, buf_str(&guard->filter_bytes));
	buf_add_counted(out, buf_str(&guard->targets));
	buf_add_uint(out, guard->deadline, 8);
	buf_add_counted(out, buf_str(&guard->untold));
	for (size_t i = 0; i < guard->count; i++) {
		const struct known *known = &guard->known[i];

		buf_add_counted(out, str_from(known->path));
		buf_add_uint(out, known->identity.inode, 8);
		buf_add_uint(out, known->identity.born, 8);
		buf_add_uint(out, known->mode, 4);
		buf_add_uint(out, known->size, 8);
		buf_add_uint(out, known->mounted, 1);
		buf_add(out, known->digest.bytes, HASH_BYTES);
		buf_add_counted(out, buf_str(&known->body));
	}
	seal_add(out, start);
}

bool
guard_decode(struct guard *guard, struct str bytes)
{
	struct cursor cursor = { .rest = bytes };
	bool git_writable;

	*guard = (struct guard){ 0 };
	if (!seal_check(&cursor.rest) ||
	    cursor_uint(&cursor, 1) != GUARD_VERSION)
		return false;
	git_writable = cursor_uint(&cursor, 1) != 0;
	if (!guard_init(guard, cursor_counted(&cursor), git_writable))
		return false;
	buf_add_str(&guard->targets, cursor_counted(&cursor));
	guard->deadline = cursor_uint(&cursor, 8);
	buf_add_str(&guard->untold, cursor_counted(&cursor));
	while (cursor.rest.len > 0 && !cursor.failed) {
		struct known *known = append(guard, cursor_counted(&cursor));

		known->identity.inode = cursor_uint(&cursor, 8);
		known->identity.born = cursor_uint(&cursor, 8);
		known->mode = (unsigned)cursor_uint(&cursor, 4);
		known->size = cursor_uint(&cursor, 8);
		known->mounted = cursor_uint(&cursor, 1) != 0;
		known->digest = hash_take(&cursor);
		buf_add_str(&known->body, cursor_counted(&cursor));
	}
	sort(guard);
	return !cursor.failed;
}
