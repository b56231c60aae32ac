/*
 * A stash takes uncommitted changes out of the files.  If those are the user's,
 * the files must not follow it; if they are only the agent's, they should.
 * So does a commit that is parked on another branch, until that branch crosses.
 */
#include <stdlib.h>
#include <string.h>

#include "tree-proc/git/private.h"

#define TRACKED_MAX 16384 /* files whose origin is remembered */
#define UNTRACKED_MAX 1024

/* A stash's parents are HEAD, the index, and perhaps the untracked files. */
static void
list_comparisons(struct repo *repo, struct buf *lines)
{
	struct str rest = str_from(STATE(&repo->agent, STATE_STASH)), line,
		   id[4];

	while (str_split(&rest, ',', &line))
		buf_printf(lines, "%.*s\n", STR_ARG(line));
	if (lines->len > 0 &&
	    RUN(repo, ON(ON_AGENT, .input = buf_str(lines)), "rev-list",
		"--no-walk", "--parents", "--stdin"))
		rest = repo->git->output;
	buf_truncate(lines, 0);
	while (str_split(&rest, '\n', &line)) {
		size_t count = 0;

		while (count < NITEMS(id) && str_split(&line, ' ', &id[count]))
			count++;
		if (count >= 2)
			buf_printf(lines, "%.*s %.*s\n", STR_ARG(id[0]),
			    STR_ARG(id[1]));
		if (count == 4)
			buf_printf(lines, "%.*s\n", STR_ARG(id[3]));
	}
}

static void
list_branches(struct repo *repo, struct buf *lines)
{
	const char *base = state_commit(&repo->base);
	struct buf changes = { 0 };
	struct update ref;

	state_compare(&changes, &repo->base, &repo->agent);
	for (struct str rest = buf_str(&changes); update_next(&rest, &ref);)
		if (base[0] != '\0' && ref.new.len > 0 &&
		    str_starts(ref.name, "refs/heads/") &&
		    !str_is(ref.name, STATE(&repo->agent, "HEAD")))
			buf_printf(lines, "%s %s\n", ref.new.ptr, base);
	buf_free(&changes);
}

/* Give each stashed path the id that it has in the user's last commit. */
static void
find_committed(struct repo *repo, struct state *stashed)
{
	struct buf lines = { 0 };
	struct str rest = { 0 }, line;

	for (size_t i = 0; i < stashed->count; i++)
		if (strchr(stashed->pairs[i].name, '\n') != NULL)
			return;
	for (size_t i = 0; i < stashed->count; i++)
		buf_printf(&lines, "%s:%s\n", state_commit(&repo->base),
		    stashed->pairs[i].name);
	if (RUN(repo, ON(ON_USER, .input = buf_str(&lines)), "cat-file",
		"--batch-check=%(objectname)"))
		rest = repo->git->output;
	for (size_t i = 0; i < stashed->count && str_split(&rest, '\n', &line);
	     i++)
		state_set(stashed, str_from(stashed->pairs[i].name),
		    is_id(line) ? line : STR(BLOB_ABSENT));
	buf_free(&lines);
}

static void
look(struct repo *repo, void (*list)(struct repo *, struct buf *),
    struct state *paths)
{
	struct buf lines = { 0 };

	state_free(paths);
	list(repo, &lines);
	if (lines.len > 0 &&
	    look_for_differences(repo, ON_AGENT, buf_str(&lines), paths))
		find_committed(repo, paths);
	buf_free(&lines);
}

void
stash_look(struct repo *repo)
{
	look(repo, list_comparisons, &repo->stashed);
	look(repo, list_branches, &repo->parked);
}

/* A parked file that the agent has taken back to the last commit: that id. */
static const char *
parked_as(struct repo *repo, struct str path, struct str within)
{
	const char *committed = state_get(&repo->parked, within);
	struct buf now = { 0 };

	if (committed[0] != '\0')
		files_add_blob_id(&now, repo->git->tree->workspace.root, path);
	if (!str_is(buf_str(&now), committed))
		committed = "";
	buf_free(&now);
	return committed;
}

/*
 * Set origin to the id of the user's own version of a file that is to change.
 * That is what the user has, unless that is what the agent last wrote.
 */
static void
trace_origin(struct repo *repo, struct str path, struct buf *origin)
{
	const struct tree *tree = repo->git->tree;
	struct str written = str_from(state_get(&repo->origins, path)), earlier;
	struct buf both = { 0 };

	files_add_blob_id(origin, tree->project, path);
	if (str_split(&written, ' ', &earlier) &&
	    !str_is(written, BLOB_UNKNOWN) &&
	    str_equal(written, buf_str(origin)))
		buf_set(origin, earlier);
	buf_printf(&both, "%s ", origin->ptr);
	files_add_blob_id(&both, tree->workspace.root, path);
	state_set(&repo->origins, path, buf_str(&both));
	buf_free(&both);
}

bool
stash_holds(struct repo *repo, struct str path, struct str within)
{
	const char *committed = state_get(&repo->stashed, within);
	size_t count = repo->origins.count;
	struct buf origin = { 0 };
	bool held;

	if (committed[0] == '\0')
		committed = parked_as(repo, path, within);
	if (repo->has_user &&
	    (count < UNTRACKED_MAX || committed[0] != '\0' ||
		(count < TRACKED_MAX && git_is_tracked(repo->git->tree, path))))
		trace_origin(repo, path, &origin);
	held =
	    committed[0] != '\0' && strcmp(committed, buf_text(&origin)) != 0;
	buf_free(&origin);
	return held;
}
