/* Learn, keep and apply the rules by which folders are left out. */
#include <stdlib.h>
#include <string.h>

#include "tree-proc/exclude.h"

#define GIT_INDEX_MAX (256 * MIB)
#define GIT_ENTRY_FIXED 60 /* times, numbers and a SHA-1 */
#define GIT_ENTRY_EXTENDED 0x4000

/* These numbers are stored. */
enum rule_kind {
	RULE_GITIGNORE,
	RULE_REPOSITORY, /* outer rules end here; the text is info/exclude */
	RULE_TRACKED     /* a pattern matches this folder, but git tracks it */
};

struct exclude_rule {
	uint64_t kind;
	struct str path;
	struct str text;
};

static int
compare_rules(const void *left, const void *right)
{
	const struct exclude_rule *a = left, *b = right;

	if (a->kind != b->kind)
		return a->kind < b->kind ? -1 : 1;
	if (a->path.len != b->path.len)
		return a->path.len < b->path.len ? -1 : 1;
	return a->path.len > 0 ? memcmp(a->path.ptr, b->path.ptr, a->path.len) :
				 0;
}

bool
exclude_init(struct exclude *exclude, const struct str *stored)
{
	struct cursor cursor = { 0 };

	*exclude = (struct exclude){ .learning = stored == NULL,
		.mutex = PTHREAD_MUTEX_INITIALIZER };
	if (stored != NULL)
		buf_add_str(&exclude->bytes, *stored);
	cursor.rest = buf_str(&exclude->bytes);
	for (size_t room = 0; cursor.rest.len > 0 && !cursor.failed;) {
		struct exclude_rule *rule;

		if (exclude->count == room)
			exclude->rules = xreallocarray(
			    exclude->rules, room = 2 * room + 8, sizeof(*rule));
		rule = &exclude->rules[exclude->count++];
		rule->kind = cursor_uint(&cursor, 1);
		rule->path = cursor_counted(&cursor);
		rule->text = cursor_counted(&cursor);
	}
	if (exclude->count > 0)
		qsort(exclude->rules, exclude->count, sizeof(*exclude->rules),
		    compare_rules);
	return !cursor.failed;
}

void
exclude_free(struct exclude *exclude)
{
	buf_free(&exclude->bytes);
	free(exclude->rules);
}

static const struct exclude_rule *
recall(const struct exclude *exclude, enum rule_kind kind, struct str path)
{
	if (exclude->count == 0)
		return NULL;
	return bsearch(&(struct exclude_rule){ .kind = kind, .path = path },
	    exclude->rules, exclude->count, sizeof(*exclude->rules),
	    compare_rules);
}

/* A rule that there is no room for is not applied, which covers more. */
static bool
learn(struct exclude *exclude, enum rule_kind kind, struct str path,
    struct str text)
{
	bool fits;

	pthread_mutex_lock(&exclude->mutex);
	fits = kind != RULE_GITIGNORE || exclude->bytes.len < EXCLUDE_MAX / 2;
	if (fits) {
		buf_add_uint(&exclude->bytes, kind, 1);
		buf_add_counted(&exclude->bytes, path);
		buf_add_counted(&exclude->bytes, text);
	}
	pthread_mutex_unlock(&exclude->mutex);
	return fits;
}

static void
read_beneath(int fd, const char *path, struct buf *out, size_t max)
{
	struct folder folder;
	const char *name;

	if (folder_open_parent(&folder, fd, path, &name) &&
	    !folder_read_file(folder.fd, name, out, max))
		buf_truncate(out, 0);
	folder_close(&folder);
}

/* Whether the folder has a rule of this kind, and its text. */
static bool
find_rule(struct exclude *exclude, enum rule_kind kind, struct str path, int fd,
    const struct folder_list *list, struct buf *text)
{
	bool repository = kind == RULE_REPOSITORY;
	const struct exclude_rule *rule = recall(exclude, kind, path);

	buf_truncate(text, 0);
	if (rule != NULL)
		buf_add_str(text, rule->text);
	if (!exclude->learning)
		return rule != NULL;
	if (folder_find(list, repository ? ".git" : ".gitignore") == NULL)
		return false;
	read_beneath(fd, repository ? ".git/info/exclude" : ".gitignore", text,
	    IGNORE_FILE_MAX);
	return learn(exclude, kind, path, buf_str(text));
}

void
exclude_enter(struct exclude *exclude, struct exclude_scope *scope,
    const struct exclude_scope *outer, struct str path, int fd,
    const struct folder_list *list)
{
	struct buf text = { 0 };

	if (find_rule(exclude, RULE_REPOSITORY, path, fd, list, &text)) {
		scope->ignore = ignore_push(NULL, path, buf_str(&text));
		scope->repository = scope;
		scope->fd = fd;
		scope->prefix = path.len + (path.len > 0);
	} else if (outer != NULL) {
		scope->ignore = ignore_hold(outer->ignore);
		scope->repository = outer->repository;
	}
	if (find_rule(exclude, RULE_GITIGNORE, path, fd, list, &text)) {
		struct ignore *below = scope->ignore;

		scope->ignore = ignore_push(below, path, buf_str(&text));
		ignore_release(below);
	}
	buf_free(&text);
}

void
exclude_leave(struct exclude_scope *scope)
{
	ignore_release(scope->ignore);
	buf_free(&scope->tracked);
}

static uint64_t
take_big_endian(struct cursor *cursor, size_t width)
{
	uint64_t value = 0;

	while (width-- > 0)
		value = value << 8 | cursor_uint(cursor, 1);
	return value;
}

/* Version 4 says how much of the previous name to drop. */
static uint64_t
take_drop(struct cursor *cursor)
{
	uint64_t byte = cursor_uint(cursor, 1), value = byte & 0x7f;

	while ((byte & 0x80) != 0) {
		byte = cursor_uint(cursor, 1);
		value = (value + 1) << 7 | (byte & 0x7f);
	}
	return value;
}

/* One entry of gitformat-index(5).  name holds the previous entry's. */
static bool
take_git_entry(struct cursor *cursor, uint64_t version, struct buf *name)
{
	size_t before = cursor->rest.len, len;
	uint64_t drop = name->len;

	cursor_bytes(cursor, GIT_ENTRY_FIXED);
	if ((take_big_endian(cursor, 2) & GIT_ENTRY_EXTENDED) != 0)
		cursor_bytes(cursor, 2);
	if (version == 4)
		drop = take_drop(cursor);
	if (cursor->failed || cursor->rest.len == 0 || drop > name->len)
		return false;
	len = strnlen(cursor->rest.ptr, cursor->rest.len);
	buf_truncate(name, name->len - drop);
	buf_add_str(name, cursor_bytes(cursor, len));
	cursor_bytes(
	    cursor, version == 4 ? 1 : 8 - (before - cursor->rest.len) % 8);
	return !cursor->failed && name->len <= FOLDER_PATH_MAX;
}

void
exclude_tracked(struct buf *out, struct str index)
{
	struct cursor cursor = { .rest = index };
	struct buf name = { 0 };
	bool is_index = str_is(cursor_bytes(&cursor, 4), "DIRC");
	uint64_t version = take_big_endian(&cursor, 4);
	uint64_t count = take_big_endian(&cursor, 4);
	size_t last = out->len;

	while (is_index && version >= 2 && version <= 4 && count-- > 0 &&
	    take_git_entry(&cursor, version, &name)) {
		const char *slash = strrchr(buf_text(&name), '/');
		struct str folder = { name.ptr,
			slash != NULL ? (size_t)(slash - name.ptr) + 1 : 0 };

		if (folder.len == 0 ||
		    str_equal(folder, str_slice(buf_str(out), last, out->len)))
			continue;
		buf_add_byte(out, '\0');
		last = out->len;
		buf_add_str(out, folder);
	}
	buf_free(&name);
}

static bool
is_tracked(
    struct exclude *exclude, struct exclude_scope *repository, struct str path)
{
	struct buf bytes = { 0 };
	bool found;

	pthread_mutex_lock(&exclude->mutex);
	if (!repository->index_read) {
		read_beneath(
		    repository->fd, ".git/index", &bytes, GIT_INDEX_MAX);
		exclude_tracked(&repository->tracked, buf_str(&bytes));
		repository->index_read = true;
	}
	pthread_mutex_unlock(&exclude->mutex);
	buf_set(&bytes, STR("\0"));
	buf_add_str(&bytes, str_slice(path, repository->prefix, path.len));
	buf_add_byte(&bytes, '/');
	found = str_find(buf_str(&repository->tracked), buf_str(&bytes)) !=
	    STR_NONE;
	buf_free(&bytes);
	return found;
}

bool
exclude_folder(
    struct exclude *exclude, struct exclude_scope *scope, struct str path)
{
	if (!ignore_entry(scope->ignore, path, true))
		return false;
	if (!exclude->learning)
		return recall(exclude, RULE_TRACKED, path) == NULL;
	return scope->repository == NULL ||
	    !is_tracked(exclude, scope->repository, path) ||
	    !learn(exclude, RULE_TRACKED, path, STR(""));
}
