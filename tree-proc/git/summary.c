/*
 * An item in words: a phrase for the account, and its commits for a question.
 */
#include <stdlib.h>
#include <string.h>

#include "lib/text/utf8.h"
#include "tree-proc/git/private.h"

#define REFS_NAMED 4
#define SUBJECT_SHOWN 80
#define LINES_SHOWN 100
#define DIFFS_MAX (512 * KIB)
#define EMPTY_TREE_SHA1 "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
#define EMPTY_TREE_SHA256 \
	"6ef19b41225c5369f1c104d45d8d85efa9b057b53b14b4b9b939dd74decc5321"
#define PLURAL(count) (count), (count) == 1 ? "" : "s"

const char *
summary_name(struct str ref)
{
	return ref.ptr +
	    (str_starts(ref, "refs/heads/")       ? strlen("refs/heads/") :
		    str_starts(ref, "refs/tags/") ? strlen("refs/tags/") :
						    0);
}

static void add_part(struct buf *, const char *, ...) PRINTF(2, 3);

static void
add_part(struct buf *out, const char *format, ...)
{
	va_list arguments;

	if (out->len > 0)
		buf_add_text(out, ", ");
	va_start(arguments, format);
	buf_vprintf(out, format, arguments);
	va_end(arguments);
}

static void
add_ref(struct buf *out, const struct item *item, const struct update *ref)
{
	const char *kind =
	    str_starts(ref->name, "refs/tags/") ? "tag" : "branch";
	const char *name = summary_name(ref->name);

	if (str_is(ref->name, "HEAD") && is_id(ref->new))
		add_part(out, "HEAD detached at %.10s", ref->new.ptr);
	else if (str_is(ref->name, "HEAD"))
		add_part(out, "a switch to %s", summary_name(ref->new));
	else if (ref->old.len == 0)
		add_part(out, "new %s %s", kind, name);
	else if (ref->new.len == 0)
		add_part(out, "%s %s deleted", kind, name);
	else
		add_part(out, "%s %s %s", kind, name,
		    item->lost_count > 0 ? "rewritten" : "moved");
}

static bool
is_news(const struct item *item, const struct update *ref)
{
	return !str_equal(ref->old, ref->new) &&
	    (item->kind != ITEM_NEW || !str_is(ref->name, "HEAD"));
}

/* The first few go in the phrase, and all in the details. */
static void
add_refs(struct item *item)
{
	struct str rest = buf_str(&item->refs);
	struct buf line = { 0 };
	struct update ref;
	size_t count = 0;

	while (update_next(&rest, &ref))
		if (is_news(item, &ref) && ++count <= REFS_NAMED)
			add_ref(&item->summary, item, &ref);
	if (count <= REFS_NAMED)
		return;
	add_part(&item->summary, "%zu more ref%s", PLURAL(count - REFS_NAMED));
	for (rest = buf_str(&item->refs);
	     update_next(&rest, &ref) && item->details.len < DIFFS_MAX;) {
		buf_truncate(&line, 0);
		add_ref(&line, item, &ref);
		if (is_news(item, &ref))
			buf_printf(&item->details, "  %s\n", line.ptr);
	}
	buf_free(&line);
}

static void
add_commits(struct repo *repo, struct item *item)
{
	struct buf ids = { 0 };

	inspect_add_range(&ids, repo, item);
	if (RUN(repo, ON(ON_KEPT, .input = buf_str(&ids)), "log", "--stdin",
		"--max-count=100", "--format=  %h %<(200,trunc)%s")) {
		struct str rest = repo->git->output, line;

		while (str_split(&rest, '\n', &line))
			buf_printf(&item->details, "  %.*s\n",
			    STR_ARG(str_trim(line)));
		rest = repo->git->output;
		if (str_split(&rest, '\n', &line))
			buf_printf(&item->summary, " (%s%.*s)",
			    item->commit_count > 1 ? "up to " : "",
			    STR_ARG(utf8_head(str_trim(line), SUBJECT_SHOWN)));
	}
	if (item->commit_count > LINES_SHOWN)
		buf_printf(&item->details, "  and %zu earlier\n",
		    item->commit_count - LINES_SHOWN);
	buf_free(&ids);
}

/* What the index will have that HEAD will not: the rest is in the commits. */
static void
add_staged(struct repo *repo, struct item *item)
{
	const char *from = state_commit(&repo->kept_base);
	const char *to = state_commit(&repo->kept);
	struct state committed = { 0 };
	struct buf changes = { 0 };
	struct update change;
	struct str rest;
	size_t count = 0;

	if (from[0] == '\0')
		from = strlen(to) > 40 ? EMPTY_TREE_SHA256 : EMPTY_TREE_SHA1;
	if (to[0] != '\0' && strcmp(from, to) != 0 &&
	    RUN(repo, ON(ON_KEPT), "diff-tree", "-r", "-z", "--no-renames",
		from, to))
		update_parse(&changes, repo->git->output);
	for (rest = buf_str(&changes); update_next(&rest, &change);)
		state_set(&committed, change.name,
		    change.new.len > 0 ? change.new : STR("-"));
	for (rest = buf_str(&item->staged); update_next(&rest, &change);)
		if (!str_is(change.new.len > 0 ? change.new : STR("-"),
			state_get(&committed, change.name)) &&
		    ++count <= LINES_SHOWN)
			buf_printf(
			    &item->details, "  staged: %s\n", change.name.ptr);
	if (count > 0)
		add_part(&item->summary, "%zu staged file%s", PLURAL(count));
	state_free(&committed);
	buf_free(&changes);
}

static void
add_output(struct repo *repo, struct item *item, bool ok)
{
	struct str text = ok ? repo->git->output : STR("");

	if (!ok || item->details.len + text.len > DIFFS_MAX)
		item->is_cut = true;
	else
		buf_add_str(&item->details, text);
}

/* Whether a patch ends with this content.  No line of a file starts as this. */
static bool
ends_at(struct str patches, const char *id)
{
	struct str line;

	while (str_split(&patches, '\n', &line))
		if (str_starts(line, "index ") &&
		    str_starts(str_slice(line, strlen("index ..") + strlen(id),
				   line.len),
			id))
			return true;
	return false;
}

/* Each version that would cross.  No diff shows a file that is hidden. */
static void
add_held_diffs(struct repo *repo, struct item *item, struct str path)
{
	size_t skip = repo->path[0] != '\0' ? strlen(repo->path) + 1 : 0;
	struct str rest = buf_str(&item->staged);
	size_t start = item->details.len;
	struct buf ids = { 0 };
	struct update change;

	inspect_add_range(&ids, repo, item);
	if (item->commit_count > 0)
		add_output(repo, item,
		    RUN(repo, ON(ON_KEPT, .input = buf_str(&ids)), "log",
			"--stdin", "--format=%h", "--full-history", "-m", "-p",
			"--text", "--full-index", "--no-renames", "--",
			path.ptr + skip));
	while (update_next(&rest, &change)) {
		const char *id = change.new.ptr + strlen("100644 ");

		if (!str_is(change.name, path.ptr + skip) ||
		    change.new.len == 0 || str_starts(change.new, "160000 ") ||
		    ends_at(str_slice(buf_str(&item->details), start, SIZE_MAX),
			id))
			continue;
		buf_add_text(&item->details, "as it is staged:\n");
		add_output(
		    repo, item, RUN(repo, ON(ON_KEPT), "cat-file", "blob", id));
	}
	buf_free(&ids);
}

static void
add_held(struct repo *repo, struct item *item)
{
	struct str rest = buf_str(&item->held), path;
	struct buf seen = { 0 };
	size_t count = 0;

	while (str_split(&rest, '\0', &path) && count <= LINES_SHOWN) {
		if (list_has(buf_str(&seen), path))
			continue;
		list_add(&seen, path);
		if (++count > LINES_SHOWN) {
			item->is_cut = true;
			continue;
		}
		buf_printf(&item->details, "\nheld: %s\n", path.ptr);
		if (tree_may_read(repo->git->tree, path) == VERDICT_PERMIT)
			add_held_diffs(repo, item, path);
	}
	buf_free(&seen);
}

void
summary_make(struct repo *repo, struct item *item)
{
	if (item->kind == ITEM_REMOVAL)
		add_part(&item->summary, "the repository deleted");
	if (item->kind == ITEM_NEW)
		add_part(&item->summary, "a new repository%s",
		    item->by_itself ? " that is its own origin" : "");
	if (item->commit_count > 0)
		add_part(
		    &item->summary, "%zu commit%s", PLURAL(item->commit_count));
	if (item->commit_count > 0)
		add_commits(repo, item);
	add_refs(item);
	if (item->staged.len > 0)
		add_staged(repo, item);
	if (item->summary.len == 0)
		add_part(&item->summary, "a change to the index");
	if (item->is_aside)
		buf_add_text(&item->summary,
		    " (you have moved or checked out the original)");
	add_held(repo, item);
}
