/* The index: what the user tracks, and what the agent has staged. */
#include <stdlib.h>
#include <string.h>

#include "tree-proc/git/private.h"

#define EMPTY_SHA1 " e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"
#define EMPTY_SHA256 \
	" 473a0f4c3be8a93681a267e3b1e9a7dcda1185436fe141f7749120a303721813"

/* What ls-files -s -z prints, one path at a time. */
struct listing_reader {
	struct str rest;
	struct str path;  /* ends in NUL; empty at the end */
	struct str entry; /* "MODE ID" */
	bool unmerged;
};

static void
advance(struct listing_reader *reader)
{
	struct str last = reader->path, line, head;

	do {
		reader->path = STR("");
		if (!str_split(&reader->rest, '\0', &line) ||
		    !str_split(&line, '\t', &head) || head.len < 2)
			return;
		reader->path = line;
		reader->entry = str_slice(head, 0, head.len - 2);
		reader->unmerged = !str_ends(head, " 0");
	} while (str_equal(last, reader->path));
}

bool
index_read_tracked(struct repo *repo)
{
	uint64_t stamp = repo_index_stamp(repo, ON_USER);
	size_t skip = repo->prefix != NULL ? strlen(repo->prefix) + 1 : 0;
	struct str rest, path;
	size_t count = 0;
	bool ok;

	if (stamp == repo->tracked_stamp)
		return true;
	repo->tracked_stamp = stamp;
	ok = RUN(repo, ON(ON_USER), "ls-files", "-z", "--", repo->prefix);
	buf_set(&repo->tracked, ok ? repo->git->output : STR(""));
	for (rest = buf_str(&repo->tracked); str_split(&rest, '\0', &path);)
		count++;
	repo->tracked_paths =
	    xreallocarray(repo->tracked_paths, count + 1, sizeof(char *));
	repo->tracked_count = 0;
	for (rest = buf_str(&repo->tracked); str_split(&rest, '\0', &path);)
		if (path.len > skip)
			repo->tracked_paths[repo->tracked_count++] =
			    path.ptr + skip;
	return ok;
}

/* The first tracked path that does not come before this one; or "". */
static const char *
first_from(const struct repo *repo, const char *path)
{
	size_t low = 0, high = repo->tracked_count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (strcmp(repo->tracked_paths[middle], path) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low < repo->tracked_count ? repo->tracked_paths[low] : "";
}

bool
git_is_tracked(struct tree *tree, struct str path)
{
	struct repo *repo = repos_holding(tree->git, &path);
	struct buf wanted = { 0 };
	bool found;

	if (repo == NULL)
		repo = tree->git->above;
	if (repo == NULL || !repo->has_user)
		return false;
	if (repo->tracked_stamp == 0)
		index_read_tracked(repo);
	buf_add_str(&wanted, path);
	found = str_is(path, first_from(repo, buf_text(&wanted)));
	buf_add_byte(&wanted, '/');
	found |= str_starts(str_from(first_from(repo, wanted.ptr)), wanted.ptr);
	buf_free(&wanted);
	return found;
}

static bool
is_entry(struct str entry)
{
	struct str mode;

	return entry.len == 0 ||
	    (str_split(&entry, ' ', &mode) && is_id(entry) &&
		(str_is(mode, "100644") || str_is(mode, "100755") ||
		    str_is(mode, "120000") || str_is(mode, "160000")));
}

/* A path in conflict on either side is part of an unfinished operation. */
static bool
compare(struct buf *out, struct str base, struct str agent)
{
	struct listing_reader old = { .rest = base }, new = { .rest = agent };

	for (advance(&old), advance(&new); old.path.len + new.path.len > 0;) {
		int order = old.path.len == 0 ? 1 :
		    new.path.len == 0         ? -1 :
					strcmp(old.path.ptr, new.path.ptr);
		struct update change = { order <= 0 ? old.path : new.path,
			order <= 0 ? old.entry : STR(""),
			order >= 0 ? new.entry : STR("") };

		if (!str_equal(change.old, change.new) &&
		    !(order <= 0 && old.unmerged) &&
		    !(order >= 0 && new.unmerged)) {
			if (!is_tree_path(change.name) || !is_entry(change.new))
				return false;
			update_add(out, change.name, change.old, change.new);
		}
		if (order <= 0)
			advance(&old);
		if (order >= 0)
			advance(&new);
	}
	return true;
}

bool
is_empty_blob(struct str entry)
{
	return str_ends(entry, EMPTY_SHA1) || str_ends(entry, EMPTY_SHA256);
}

static bool
is_new_and_empty(const struct update *change)
{
	return change->old.len == 0 && is_empty_blob(change->new);
}

/* In a listing, "git add -N" looks as if an empty file were staged. */
static void
drop_intents(struct repo *repo)
{
	struct buf left = { 0 };
	struct str rest = buf_str(&repo->staged);
	struct update change;
	bool asked = false;

	while (update_next(&rest, &change)) {
		if (is_new_and_empty(&change) && !asked)
			RUN(repo, ON(ON_AGENT), "diff-files", "-z",
			    "--name-only", "--ignore-submodules",
			    "--diff-filter=A");
		asked |= is_new_and_empty(&change);
		if (!is_new_and_empty(&change) ||
		    !list_has(repo->git->output, change.name))
			update_add(&left, change.name, change.old, change.new);
	}
	buf_free(&repo->staged);
	repo->staged = left;
}

bool
index_read_staged(struct repo *repo)
{
	uint64_t stamp = repo_index_stamp(repo, ON_AGENT);
	struct buf base = { 0 };
	char *file;
	bool ok = true;

	if (stamp == repo->agent_index_stamp)
		return true;
	file = repo_base_path(repo, "index");
	buf_truncate(&repo->staged, 0);
	if (repo->has_user) {
		ok = RUN(
		    repo, ON(ON_USER, .index = file), "ls-files", "-s", "-z");
		buf_set(&base, repo->git->output);
	}
	ok = ok && RUN(repo, ON(ON_AGENT), "ls-files", "-s", "-z") &&
	    (compare(&repo->staged, buf_str(&base), repo->git->output) ||
		git_fail(repo->git, "its index has an entry that git forbids"));
	if (ok)
		drop_intents(repo);
	else
		buf_truncate(&repo->staged, 0);
	repo->agent_index_stamp = ok ? stamp : 0;
	buf_free(&base);
	free(file);
	return ok;
}

bool
index_filter(
    struct repo *repo, enum git_side side, struct buf *changes, bool backward)
{
	struct str rest = buf_str(changes);
	struct listing_reader now = { 0 };
	struct buf left = { 0 };
	struct update change;

	if (changes->len == 0)
		return true;
	if (!RUN(repo, ON(side), "ls-files", "-s", "-z"))
		return false;
	now.rest = repo->git->output;
	for (advance(&now); update_next(&rest, &change);) {
		bool there;

		while (now.path.len > 0 &&
		    strcmp(now.path.ptr, change.name.ptr) < 0)
			advance(&now);
		there = str_equal(now.path, change.name);
		if (!(there && now.unmerged) &&
		    str_equal(there ? now.entry : STR(""),
			backward ? change.new : change.old))
			update_add(&left, change.name, change.old, change.new);
	}
	buf_free(changes);
	*changes = left;
	return true;
}

bool
index_change(
    struct repo *repo, enum git_side side, struct str changes, bool backward)
{
	struct buf input = { 0 };
	struct update change;
	bool ok;

	while (update_next(&changes, &change)) {
		struct str from = backward ? change.new : change.old;
		struct str to = backward ? change.old : change.new;

		/* Mode 0 removes it, whatever the id. */
		buf_printf(&input, "%s%.*s\t%s%c", to.len > 0 ? "" : "0",
		    STR_ARG(to.len > 0 ?
			    to :
			    str_slice(from, strlen("100644"), from.len)),
		    change.name.ptr, '\0');
	}
	ok = input.len == 0 ||
	    RUN(repo, ON(side, .input = buf_str(&input)), "update-index", "-z",
		"--index-info");
	buf_free(&input);
	return ok;
}

/* In a sparse checkout, an entry that has no file must be marked so again. */
void
index_keep_sparse(struct repo *repo, struct str changes, bool backward)
{
	struct buf paths = { 0 };
	struct update change;

	while (repo->config.is_sparse && update_next(&changes, &change))
		if ((backward ? change.old : change.new).len > 0 &&
		    !files_exist(repo->worktree, change.name.ptr))
			list_add(&paths, change.name);
	if (paths.len > 0 &&
	    !RUN(repo, ON(ON_USER_WRITE, .input = buf_str(&paths)),
		"update-index", "--skip-worktree", "-z", "--stdin"))
		git_warn(repo, "run \"git sparse-checkout reapply\"");
	buf_free(&paths);
}
