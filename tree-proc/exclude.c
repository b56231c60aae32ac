/* Learn, keep and apply the rules by which folders are left out. */
#include <stdlib.h>
#include <string.h>

#include "tree-proc/exclude.h"
#include "tree-proc/repository.h"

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
exclude_init(struct exclude *exclude, const struct str *stored,
    struct shared_helper *git)
{
	struct cursor cursor = { 0 };

	*exclude = (struct exclude){ .learning = stored == NULL,
		.git = git,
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
stored_rule(const struct exclude *exclude, enum rule_kind kind, struct str path)
{
	struct exclude_rule key = { .kind = kind, .path = path };

	if (exclude->count == 0)
		return NULL;
	return bsearch(&key, exclude->rules, exclude->count,
	    sizeof(*exclude->rules), compare_rules);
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

/* Whether the folder has a rule of this kind, and its text. */
static bool
find_rule(struct exclude *exclude, enum rule_kind kind, struct str path, int fd,
    const struct folder_list *list, struct buf *text)
{
	bool repository = kind == RULE_REPOSITORY;
	const struct exclude_rule *rule = stored_rule(exclude, kind, path);

	buf_truncate(text, 0);
	if (rule != NULL)
		buf_add_str(text, rule->text);
	if (!exclude->learning)
		return rule != NULL;
	if (folder_find(list, repository ? ".git" : ".gitignore") == NULL)
		return false;
	if (!folder_read_beneath(fd,
		repository ? ".git/info/exclude" : ".gitignore", text,
		IGNORE_FILE_MAX))
		buf_truncate(text, 0);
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

static bool
is_tracked(
    struct exclude *exclude, struct exclude_scope *repository, struct str path)
{
	struct str tracked;
	struct buf wanted = { 0 };
	bool found;

	pthread_mutex_lock(&exclude->mutex);
	if (!repository->index_read) {
		buf_add_byte(&repository->tracked, '\0');
		repository->index_known = repository_tracked(
		    exclude->git, &repository->tracked, repository->fd);
		repository->index_read = true;
	}
	pthread_mutex_unlock(&exclude->mutex);
	tracked = buf_str(&repository->tracked);
	buf_add_byte(&wanted, '\0');
	buf_add_str(&wanted, str_slice(path, repository->prefix, path.len));
	buf_add_byte(&wanted, '/');
	found = str_find(tracked, buf_str(&wanted)) != STR_NONE;
	wanted.ptr[wanted.len - 1] = '\0';
	found = found || str_find(tracked, buf_str(&wanted)) != STR_NONE;
	buf_free(&wanted);
	return found || !repository->index_known;
}

bool
exclude_folder(
    struct exclude *exclude, struct exclude_scope *scope, struct str path)
{
	if (!ignore_entry(scope->ignore, path, true))
		return false;
	if (!exclude->learning)
		return stored_rule(exclude, RULE_TRACKED, path) == NULL;
	return scope->repository == NULL ||
	    !is_tracked(exclude, scope->repository, path) ||
	    !learn(exclude, RULE_TRACKED, path, STR(""));
}
