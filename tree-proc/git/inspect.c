/* Find out whether an item needs the user.  What cannot be checked does. */
#include <stdlib.h>
#include <string.h>

#include "lib/path/normal.h"
#include "tree-proc/git/private.h"

#define REASON_PATH_MAX 200

void
inspect_object(struct item *item, const char *format, ...)
{
	va_list arguments;

	if (!item->needs_naming) {
		buf_truncate(&item->reason, 0);
		va_start(arguments, format);
		buf_vprintf(&item->reason, format, arguments);
		va_end(arguments);
	}
	item->needs_naming = true;
}

static void
hold(struct repo *repo, struct item *item, struct str name, const char *why)
{
	struct buf path = { 0 };

	repo_add_path(&path, repo, name);
	if (item->reason.len == 0)
		buf_printf(&item->reason, "it touches %.*s: %s",
		    REASON_PATH_MAX, path.ptr, why);
	list_add(&item->held, buf_str(&path));
	buf_free(&path);
}

void
inspect_add_range(
    struct buf *out, const struct repo *repo, const struct item *item)
{
	keep_add_wanted(out, buf_str(&item->refs), STR(""));
	if (out->len > 0)
		state_add_ids(out, &repo->user, "^");
}

/*
 * Every change of every new commit, the net change of each ref, and the index.
 */
static bool
list_changes(struct repo *repo, struct item *item, struct buf *changes)
{
	struct str rest = buf_str(&item->refs);
	struct buf lines = { 0 };
	struct update ref;
	bool ok = true;

	inspect_add_range(&lines, repo, item);
	if (lines.len > 0) {
		ok = RUN(repo,
		    ON(ON_KEPT, .input = buf_str(&lines), .slow = true),
		    "rev-list", "--stdin");
		buf_set(&lines, repo->git->output);
		item->commit_count = str_count_lines(buf_str(&lines));
	}
	while (update_next(&rest, &ref)) {
		if (str_is(ref.name, "HEAD") && !str_equal(ref.old, ref.new)) {
			ref.old = str_from(state_commit(&repo->kept_base));
			ref.new = str_from(state_commit(&repo->kept));
		}
		if (is_id(ref.old) && is_id(ref.new) &&
		    !str_starts(ref.name, "refs/tags/"))
			buf_printf(&lines, "%s %s\n", ref.new.ptr, ref.old.ptr);
	}
	buf_set(changes, buf_str(&item->staged));
	ok = ok &&
	    (lines.len == 0 ||
		(RUN(repo, ON(ON_KEPT, .input = buf_str(&lines), .slow = true),
		     "diff-tree", "--stdin", "-r", "-z", "-m", "--root",
		     "--no-commit-id", "--no-renames",
		     "--ignore-submodules=none") &&
		    (update_parse(changes, repo->git->output) ||
			git_fail(repo->git, "a path is not sound"))));
	buf_free(&lines);
	return ok;
}

static int
compare_names(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* Each path once, in order. */
static void
list_paths(struct buf *out, struct str changes)
{
	const char **names = NULL;
	struct update change;
	size_t count = 0, room = 0;

	while (update_next(&changes, &change)) {
		if (count == room)
			names = xreallocarray(
			    names, room = 2 * room + 64, sizeof(*names));
		names[count++] = change.name.ptr;
	}
	if (count > 0)
		qsort(names, count, sizeof(*names), compare_names);
	for (size_t i = 0; i < count; i++)
		if (i == 0 || strcmp(names[i], names[i - 1]) != 0)
			list_add(out, str_from(names[i]));
	free(names);
}

static void
check_paths(struct repo *repo, struct item *item, struct str paths)
{
	struct buf path = { 0 };
	struct str name;

	while (str_split(&paths, '\0', &name)) {
		const char *last = strrchr(name.ptr, '/'), *why;

		buf_truncate(&path, 0);
		repo_add_path(&path, repo, name);
		why = gate_objection(repo->git->tree, buf_str(&path));
		/* The gate sees only the files that are checked out. */
		if (why == NULL &&
		    str_is_nocase(
			last != NULL ? str_from(last + 1) : name, "HEAD"))
			why = "it could make its folder a git repository";
		if (why != NULL)
			hold(repo, item, name, why);
	}
	buf_free(&path);
}

/*
 * Set filters to the paths that have one, as the files or else the index say.
 */
static bool
read_filters(struct repo *repo, struct str paths, struct state *filters)
{
	struct update line; /* the path, "filter", and its name */
	struct str rest;

	if (!repo->has_user || paths.len == 0 ||
	    (!repo->config.has_lfs && repo->config.filters.len == 0))
		return true;
	for (int cached = 0; cached < 2; cached++) {
		if (!RUN(repo, ON(ON_USER, .input = paths), "check-attr", "-z",
			"--stdin", "filter", cached ? "--cached" : NULL))
			return false;
		for (rest = repo->git->output; update_next(&rest, &line);)
			if (line.name.len > 0 &&
			    (list_has(
				 buf_str(&repo->config.filters), line.new) ||
				(str_is(line.new, "lfs") &&
				    state_get(filters, line.name)[0] == '\0')))
				state_set(filters, line.name, line.new);
	}
	return true;
}

static void
check_entry(struct repo *repo, struct item *item, const struct update *change,
    const char *filter, struct str content)
{
	if (str_starts(change->new, "160000 ")) {
		repo_add_path(&item->links, repo, change->name);
		buf_add_byte(&item->links, '\0');
	} else if (str_starts(change->new, "120000 ")) {
		struct buf path = { 0 };
		const char *why;

		repo_add_path(&path, repo, change->name);
		why = gate_link_objection(
		    repo->git->tree, buf_str(&path), content);
		if (why != NULL)
			hold(repo, item, change->name, why);
		buf_free(&path);
	} else if (strcmp(filter, "lfs") == 0) {
		if (lfs_pointer(content).len == 0 &&
		    !is_empty_blob(change->new))
			hold(repo, item, change->name,
			    "it did not go through Git LFS");
	} else if (filter[0] != '\0') {
		char *why = xasprintf(
		    "it did not go through your filter \"%.60s\"", filter);

		hold(repo, item, change->name, why);
		free(why);
	}
}

static bool
check_contents(
    struct repo *repo, struct item *item, struct str changes, struct str paths)
{
	struct state filters = { 0 }, blobs = { 0 };
	struct buf ids = { 0 };
	struct update change;
	struct str rest;
	bool ok = read_filters(repo, paths, &filters);

	for (rest = changes; update_next(&rest, &change);)
		if (str_starts(change.new, "120000 ") ||
		    (str_starts(change.new, "100") &&
			strcmp(state_get(&filters, change.name), "lfs") == 0))
			buf_printf(
			    &ids, "%s\n", change.new.ptr + strlen("100644 "));
	ok = ok &&
	    (ids.len == 0 ||
		lfs_read_small(repo, *ON(ON_KEPT), buf_str(&ids), &blobs));
	for (rest = changes; ok && update_next(&rest, &change);)
		if (change.new.len > 0)
			check_entry(repo, item, &change,
			    state_get(&filters, change.name),
			    str_from(STATE(
				&blobs, change.new.ptr + strlen("100644 "))));
	state_free(&filters);
	state_free(&blobs);
	buf_free(&ids);
	return ok;
}

static bool
count_commits(struct repo *repo, struct str ids, uint64_t *count)
{
	return RUN(repo, ON(ON_KEPT, .input = ids, .slow = true), "rev-list",
		   "--count", "--stdin") &&
	    str_number(str_trim(repo->git->output), count);
}

static void
exclude_remotes(struct buf *ids, const struct state *state)
{
	for (size_t i = 0; i < state->count; i++)
		if (str_starts(
			str_from(state->pairs[i].name), "refs/remotes/") &&
		    is_id(str_from(state->pairs[i].value)))
			buf_printf(ids, "^%s\n", state->pairs[i].value);
}

/* A detached HEAD is a ref like any other, if nothing else has its commits. */
static bool
check_detached(struct repo *repo, struct item *item, const struct update *head)
{
	struct state after = { 0 };
	struct buf ids = { 0 };
	uint64_t lost = 0;
	bool ok;

	state_copy(&after, &repo->user);
	state_set(&after, STR("HEAD"), str_from(state_commit(&repo->kept)));
	buf_printf(&ids, "%s\n", head->old.ptr);
	state_add_ids(&ids, &after, "^");
	if ((ok = count_commits(repo, buf_str(&ids), &lost)) && lost > 0)
		inspect_object(item, "it leaves commits of yours on no branch");
	state_free(&after);
	buf_free(&ids);
	return ok;
}

static bool
check_ref(struct repo *repo, struct item *item, const struct update *ref)
{
	struct buf ids = { 0 };
	uint64_t lost = 0, unpublished = 0;
	bool ok = true;

	if (!is_id(ref->old) || str_equal(ref->old, ref->new))
		return true;
	if (str_is(ref->name, "HEAD"))
		return check_detached(repo, item, ref);
	if (ref->new.len == 0) {
		inspect_object(item, "it deletes %s", summary_name(ref->name));
	} else if (str_starts(ref->name, "refs/tags/")) {
		inspect_object(
		    item, "it moves the tag %s", summary_name(ref->name));
	} else {
		buf_printf(&ids, "%s\n^%s\n", ref->old.ptr, ref->new.ptr);
		ok = count_commits(repo, buf_str(&ids), &lost);
		exclude_remotes(&ids, &repo->user);
		ok = ok &&
		    (lost == 0 ||
			count_commits(repo, buf_str(&ids), &unpublished));
	}
	item->lost_count += lost;
	if (ok && lost != unpublished)
		inspect_object(item,
		    "it rewrites commits of %s that are pushed",
		    summary_name(ref->name));
	buf_free(&ids);
	return ok;
}

bool
inspect_is_as_made(struct repo *repo)
{
	struct buf changes = { 0 }, text = { 0 };
	struct state made = { 0 };
	int folder = repo_open_user(repo, false);
	bool found = files_read(folder, GIT_MADE_FILE, &text);

	state_decode(&made, buf_str(&text));
	state_compare(&changes, &made, &repo->user);
	found = found && changes.len == 0 &&
	    strcmp(state_commit(&made), state_commit(&repo->user)) == 0;
	folder_release(folder);
	state_free(&made);
	buf_free(&changes);
	buf_free(&text);
	return found;
}

/* A build's own clone can go with the build: all that it has is elsewhere. */
static bool
is_disposable(struct repo *repo)
{
	if (files_exist(repo->folder, "logs/refs/stash"))
		return false;
	if (files_exist(repo->folder, GIT_MADE_FILE))
		return inspect_is_as_made(repo);
	return RUN(repo, ON(ON_USER), "rev-list", "-1", "--glob=refs/stash*",
		   "--branches", "--not", "--remotes") &&
	    repo->git->output.len == 0;
}

static void
inspect_removal(struct repo *repo, struct item *item)
{
	char *own = xasprintf("%s/.git", repo->worktree);

	/*
	 * Otherwise .git is a file, and its repository is elsewhere and stays.
	 */
	if (repo->folder != NULL && strcmp(repo->folder, own) == 0 &&
	    !(item->by_itself && is_disposable(repo)))
		inspect_object(item, "it deletes a repository");
	free(own);
}

/* The user's own settings may name, in each repository, a file to run. */
static void
check_new_folder(struct repo *repo, struct item *item)
{
	struct str lists[] = { buf_str(&repo->config.hooks),
		buf_str(&repo->config.paths) },
		   path;
	const struct tree *tree = repo->git->tree;
	const char *why = gate_objection(repo->git->tree, str_from(repo->path));

	if (why != NULL)
		inspect_object(item, "its folder is held: %s", why);
	for (size_t i = 0; i < NITEMS(lists); i++)
		while (str_split(&lists[i], '\0', &path))
			if (path_within(path.ptr, repo->worktree) &&
			    files_exist("", path.ptr))
				inspect_object(item, "git would then run %.*s",
				    REASON_PATH_MAX,
				    path.ptr + strlen(tree->setup.project) + 1);
}

static void
list_versions(struct repo *repo, struct item *item, struct str changes)
{
	struct str rest = buf_str(&item->held), path;
	struct state held = { 0 };
	struct buf whole = { 0 };
	struct update change;

	while (str_split(&rest, '\0', &path))
		state_set(&held, path, STR("1"));
	while (held.count > 0 && update_next(&changes, &change)) {
		buf_truncate(&whole, 0);
		repo_add_path(&whole, repo, change.name);
		if (state_get(&held, buf_str(&whole))[0] != '\0')
			update_add(&item->versions, buf_str(&whole), change.old,
			    change.new);
	}
	state_free(&held);
	buf_free(&whole);
}

void
inspect_item(struct repo *repo, struct item *item)
{
	struct buf changes = { 0 }, paths = { 0 };
	struct str rest = buf_str(&item->refs);
	struct update ref;
	bool ok = true;

	if (item->kind == ITEM_REMOVAL) {
		inspect_removal(repo, item);
		return;
	}
	if (item->kind == ITEM_NEW && repo->path[0] != '\0')
		check_new_folder(repo, item);
	while (ok && update_next(&rest, &ref))
		ok = check_ref(repo, item, &ref);
	ok = ok && list_changes(repo, item, &changes);
	list_paths(&paths, buf_str(&changes));
	check_paths(repo, item, buf_str(&paths));
	if (!ok ||
	    !check_contents(repo, item, buf_str(&changes), buf_str(&paths)))
		inspect_object(item, "it could not be checked: %s",
		    buf_text(&repo->git->error));
	list_versions(repo, item, buf_str(&changes));
	buf_free(&changes);
	buf_free(&paths);
}
