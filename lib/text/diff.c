/*
 * Unified diffs, by Myers's greedy search.  A search that grows too wide
 * settles for its best path so far, and starts again from there.
 */
#include <stdlib.h>
#include <string.h>

#include "lib/text/diff.h"

#define CONTEXT ((size_t)3)
#define EDITS_MAX 1024    /* in one search */
#define WORK_MAX 50000000 /* in all; past it, the rest is replaced whole */
#define UNREACHED (-1)

struct line {
	struct str text; /* with its newline */
	uint32_t hash;
	bool kept;
};

struct side {
	struct line *lines;
	size_t count;
	struct line **shared; /* those that the other side may have too */
	long shared_count;
};

struct search {
	struct line **old, **new; /* what is still to be matched */
	long old_count, new_count;
	long work;
	int *rows; /* by edits and diagonal: how far into old a path gets */
};

static struct str
take_line(struct str *rest)
{
	const char *end = memchr(rest->ptr, '\n', rest->len);
	struct str line = { rest->ptr,
		end == NULL ? rest->len : (size_t)(end - rest->ptr) + 1 };

	*rest = str_slice(*rest, line.len, rest->len);
	return line;
}

static bool
starts_line(struct str text, size_t at)
{
	return at == 0 || text.ptr[at - 1] == '\n';
}

/* Cut what both begin and end with, but for context.  Returns lines skipped. */
static size_t
trim(struct str *old, struct str *new)
{
	size_t most = old->len < new->len ? old->len : new->len;
	size_t head = 0, tail = 0, skipped;
	struct str rest;

	while (head < most && old->ptr[head] == new->ptr[head])
		head++;
	while (!starts_line(*old, head))
		head--;
	while (tail < most - head &&
	    old->ptr[old->len - tail - 1] == new->ptr[new->len - tail - 1])
		tail++;
	rest = str_slice(*old, old->len - tail, old->len);
	for (size_t i = 0; i <= CONTEXT && rest.len > 0; i++)
		take_line(&rest);
	for (size_t i = 0; i < CONTEXT && head > 0; i++)
		for (head--; !starts_line(*old, head);)
			head--;
	skipped = str_count_lines(str_slice(*old, 0, head));
	*old = str_slice(*old, head, old->len - rest.len);
	*new = str_slice(*new, head, new->len - rest.len);
	return skipped;
}

static void
split(struct side *side, struct str text)
{
	side->lines = xcalloc(side->count + 1, sizeof(*side->lines));
	for (struct line *line = side->lines; text.len > 0; line++) {
		line->text = take_line(&text);
		for (size_t i = 0; i < line->text.len; i++)
			line->hash =
			    (line->hash ^ (unsigned char)line->text.ptr[i]) *
			    0x01000193;
	}
}

/* A line that the other side lacks has changed, and need not be searched. */
static void
find_shared(struct side *side, const struct side *other)
{
	size_t size = 16 * other->count + 1;
	bool *seen = xcalloc(size, sizeof(*seen));

	for (size_t i = 0; i < other->count; i++)
		seen[other->lines[i].hash % size] = true;
	side->shared = xcalloc(side->count + 1, sizeof(struct line *));
	for (size_t i = 0; i < side->count; i++)
		if (!side->lines[i].kept && seen[side->lines[i].hash % size])
			side->shared[side->shared_count++] = &side->lines[i];
	free(seen);
}

static int *
cell(const struct search *search, long edits, long diagonal)
{
	return &search->rows[edits * (edits + 1) / 2 + (diagonal + edits) / 2];
}

/* Where a path comes onto a diagonal, and from which neighbour. */
static long
enter(const struct search *search, long edits, long diagonal, long *from)
{
	long removing = UNREACHED, adding = UNREACHED;

	*from = 0;
	if (edits == 0)
		return 0;
	if (diagonal > -edits) {
		removing = *cell(search, edits - 1, diagonal - 1);
		if (removing != UNREACHED && ++removing > search->old_count)
			removing = UNREACHED;
	}
	if (diagonal < edits) {
		adding = *cell(search, edits - 1, diagonal + 1);
		if (adding - diagonal > search->new_count)
			adding = UNREACHED;
	}
	*from = adding >= removing ? diagonal + 1 : diagonal - 1;
	return adding >= removing ? adding : removing;
}

static long
slide(struct search *search, long x, long diagonal)
{
	for (; x < search->old_count && x - diagonal < search->new_count; x++) {
		const struct line *old = search->old[x];
		const struct line *new = search->new[x - diagonal];

		if (--search->work < 0 || old->hash != new->hash)
			break;
		search->work -= (long)(old->text.len / 16);
		if (!str_equal(old->text, new->text))
			break;
	}
	return x;
}

/* Mark the lines that a path matches, and move past it. */
static void
follow(struct search *search, long edits, long diagonal)
{
	long x = *cell(search, edits, diagonal), y = x - diagonal, from;

	for (; edits >= 0; edits--, diagonal = from)
		for (long at = enter(search, edits, diagonal, &from);
		     at < *cell(search, edits, diagonal); at++)
			search->old[at]->kept =
			    search->new[at - diagonal]->kept = true;
	search->old += x;
	search->old_count -= x;
	search->new += y;
	search->new_count -= y;
}

static void
advance(struct search *search)
{
	long all = search->old_count + search->new_count;
	long best = -1, best_edits = 0, best_diagonal = 0, from;

	for (long edits = 0; edits <= EDITS_MAX && best < all; edits++) {
		for (long k = -edits; k <= edits; k += 2, search->work--) {
			long x = enter(search, edits, k, &from);

			if (x != UNREACHED)
				x = slide(search, x, k);
			*cell(search, edits, k) = (int)x;
			if (x != UNREACHED && 2 * x - k > best) {
				best = 2 * x - k;
				best_edits = edits;
				best_diagonal = k;
			}
		}
	}
	follow(search, best_edits, best_diagonal);
}

static void
match(struct side *old, struct side *new)
{
	struct search search;

	find_shared(old, new);
	find_shared(new, old);
	search = (struct search){ old->shared, new->shared, old->shared_count,
		new->shared_count, WORK_MAX,
		xreallocarray(
		    NULL, (EDITS_MAX + 1) * (EDITS_MAX + 2) / 2, sizeof(int)) };
	while (search.old_count > 0 && search.new_count > 0 && search.work > 0)
		advance(&search);
	free(search.rows);
	free(old->shared);
	free(new->shared);
}

static void
put_line(struct buf *out, int mark, struct str line)
{
	buf_add_byte(out, mark);
	buf_add_str(out, line);
	if (!str_ends(line, "\n"))
		buf_add_text(out, "\n\\ No newline at end of file\n");
}

static void
put_range(struct buf *out, const char *lead, size_t before, size_t count)
{
	buf_printf(out, "%s%zu", lead, before + (count > 0));
	if (count != 1)
		buf_printf(out, ",%zu", count);
}

static void
put_ranges(struct buf *out, size_t old_before, size_t old_count,
    size_t new_before, size_t new_count)
{
	put_range(out, "@@ -", old_before, old_count);
	put_range(out, " +", new_before, new_count);
	buf_add_text(out, " @@\n");
}

static bool
changed(const struct side *side, size_t at)
{
	return at < side->count && !side->lines[at].kept;
}

/* How many lines from here on are on both sides. */
static size_t
common(const struct side *old, size_t x, const struct side *new, size_t y)
{
	size_t count = 0;

	while (old->lines[x + count].kept && new->lines[y + count].kept)
		count++;
	return count;
}

static void
put_hunks(struct buf *out, const struct side *old, const struct side *new,
    size_t skipped, struct diff_counts *counts)
{
	struct buf body = { 0 };
	size_t x = 0, y = 0, same = common(old, 0, new, 0);

	while (changed(old, x + same) || changed(new, y + same)) {
		size_t lead = same < CONTEXT ? same : CONTEXT;
		size_t top_x = x += same - lead, top_y = y += same - lead;

		same = lead;
		do {
			for (; same > 0; same--, y++)
				put_line(&body, ' ', old->lines[x++].text);
			for (; changed(old, x); counts->removed++)
				put_line(&body, '-', old->lines[x++].text);
			for (; changed(new, y); counts->added++)
				put_line(&body, '+', new->lines[y++].text);
			same = common(old, x, new, y);
		} while (same <= 2 * CONTEXT &&
		    (changed(old, x + same) || changed(new, y + same)));
		for (size_t i = 0; i < CONTEXT && same > 0; i++, same--, y++)
			put_line(&body, ' ', old->lines[x++].text);
		put_ranges(out, skipped + top_x, x - top_x, skipped + top_y,
		    y - top_y);
		buf_add_str(out, buf_str(&body));
		buf_truncate(&body, 0);
	}
	buf_free(&body);
}

/*
 * Keep the first and last lines that are alike.  A hunk that lacks context is
 * taken by git to lie at the file's edge.
 */
static void
keep_edges(struct side *side, struct side *other)
{
	size_t most = side->count < other->count ? side->count : other->count;
	size_t head = 0;

	for (; head < most &&
	     str_equal(side->lines[head].text, other->lines[head].text);
	     head++)
		side->lines[head].kept = other->lines[head].kept = true;
	for (size_t back = 1; head + back <= most; back++) {
		struct line *line = &side->lines[side->count - back];
		struct line *twin = &other->lines[other->count - back];

		if (!str_equal(line->text, twin->text))
			break;
		line->kept = twin->kept = true;
	}
}

struct diff_counts
diff_hunks(struct buf *out, struct str old_text, struct str new_text)
{
	struct diff_counts counts = { 0 };
	struct side old = { 0 }, new = { 0 };
	size_t skipped;

	if (str_equal(old_text, new_text))
		return counts;
	skipped = trim(&old_text, &new_text);
	old.count = str_count_lines(old_text);
	new.count = str_count_lines(new_text);
	split(&old, old_text);
	split(&new, new_text);
	keep_edges(&old, &new);
	match(&old, &new);
	put_hunks(out, &old, &new, skipped, &counts);
	free(old.lines);
	free(new.lines);
	return counts;
}

static bool
needs_escape(unsigned char byte)
{
	return byte < ' ' || byte > '~' || byte == '"' || byte == '\\';
}

void
diff_name(struct buf *out, const char *prefix, struct str path)
{
	bool quoted = str_ends(path, " ");

	for (size_t i = 0; i < path.len; i++)
		quoted = quoted || needs_escape((unsigned char)path.ptr[i]);
	buf_printf(out, "%s%s", quoted ? "\"" : "", prefix);
	for (size_t i = 0; i < path.len; i++) {
		unsigned char byte = (unsigned char)path.ptr[i];

		if (needs_escape(byte))
			buf_printf(out, "\\%03o", byte);
		else
			buf_add_byte(out, byte);
	}
	buf_add_text(out, quoted ? "\"" : "");
}

static void
put_file(struct buf *out, const char *mark, const char *prefix, struct str path)
{
	buf_add_text(out, mark);
	if (prefix == NULL)
		buf_add_text(out, "/dev/null");
	else
		diff_name(out, prefix, path);
	/* The tab tells a name's spaces from a date that might follow it. */
	buf_add_text(
	    out, prefix != NULL && str_has_byte(path, ' ') ? "\t\n" : "\n");
}

void
diff_header(struct buf *out, struct str path, bool has_old, bool has_new)
{
	put_file(out, "--- ", has_old ? "a/" : NULL, path);
	put_file(out, "+++ ", has_new ? "b/" : NULL, path);
}
