/*
 * Compare lines by Myers's greedy search.  A search that grows too wide
 * settles for its best path so far, and starts again from there.
 */
#include <stdlib.h>
#include <string.h>

#include "imsg/tree_helpers.h"
#include "parse-proc/diff/compare.h"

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

static void
split(struct side *side, struct str text)
{
	side->count = str_count_lines(text);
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
		if (seen[side->lines[i].hash % size])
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

/* Move past the lines that changed, and return how many. */
static size_t
skip_changed(const struct side *side, size_t *at)
{
	size_t from = *at;

	while (*at < side->count && !side->lines[*at].kept)
		++*at;
	return *at - from;
}

static void
add_ranges(struct buf *out, const struct side *old, const struct side *new)
{
	for (size_t x = 0, y = 0;;) {
		size_t same = 0;

		for (; old->lines[x].kept && new->lines[y].kept; x++, y++)
			same++;
		if (x == old->count && y == new->count)
			return;
		buf_add_uint(out, same, RANGE_COUNT_BYTES);
		buf_add_uint(out, skip_changed(old, &x), RANGE_COUNT_BYTES);
		buf_add_uint(out, skip_changed(new, &y), RANGE_COUNT_BYTES);
	}
}

void
compare_lines(struct buf *ranges, struct str old_text, struct str new_text)
{
	struct side old = { 0 }, new = { 0 };

	split(&old, old_text);
	split(&new, new_text);
	match(&old, &new);
	add_ranges(ranges, &old, &new);
	free(old.lines);
	free(new.lines);
}
