/* Changing only those bytes of a match that the model changed. */
#include <sys/param.h>

#include <stdlib.h>

#include "lib/text/fold.h"
#include "lib/tools/edit.h"
#include "lib/tools/edit_rewrite.h"

/* With more pairs of differing lines than this, lines are paired in order. */
#define PAIRS_MAX ((size_t)1000 * 1000)

static struct rewrite_lines
cut_lines(struct str text)
{
	struct rewrite_lines lines = { .count = edit_count_lines(text) + 1 };

	lines.line = xcalloc(lines.count, sizeof(*lines.line));
	for (size_t i = 0; i < lines.count; i++)
		str_split(&text, '\n', &lines.line[i]);
	return lines;
}

static bool
is_same(const struct rewrite *rewrite, size_t before, size_t after)
{
	return str_equal(
	    rewrite->before.line[before], rewrite->after.line[after]);
}

/* Lines [start, end) of each side. */
struct gap {
	size_t before_start, before_end;
	size_t after_start, after_end;
};

/* Changed lines pair up in order.  Any extra ones follow the last old line. */
static void
pair_changed(struct rewrite *rewrite, struct gap gap)
{
	for (size_t j = gap.after_start; j < gap.after_end; j++)
		rewrite->origin[j] = MIN(gap.before_start + j - gap.after_start,
		    MAX(gap.before_end, 1) - 1);
}

/* Pair the lines of the longest common subsequence, and then those between. */
static void
pair_common(struct rewrite *rewrite, struct gap all)
{
	size_t start = all.before_start, width = all.after_end - start + 1;
	uint16_t *common =
	    xcalloc((all.before_end - start + 1) * width, sizeof(*common));
	size_t i, j;

	for (i = all.before_end; i-- > start;) {
		for (j = all.after_end; j-- > start;) {
			uint16_t *cell =
			    &common[(i - start) * width + j - start];

			*cell = is_same(rewrite, i, j) ?
			    cell[width + 1] + 1 :
			    MAX(cell[width], cell[1]);
		}
	}
	for (i = j = start; i < all.before_end && j < all.after_end;) {
		const uint16_t *cell = &common[(i - start) * width + j - start];

		if (is_same(rewrite, i, j)) {
			pair_changed(rewrite,
			    (struct gap){
				all.before_start, i, all.after_start, j });
			rewrite->origin[j] = i;
			all.before_start = ++i;
			all.after_start = ++j;
		} else if (cell[width] > cell[1]) {
			i++;
		} else {
			j++;
		}
	}
	pair_changed(rewrite, all);
	free(common);
}

void
rewrite_init(struct rewrite *rewrite, struct str before, struct str after)
{
	size_t start = 0, rows, columns;

	rewrite->before = cut_lines(before);
	rewrite->after = cut_lines(after);
	rows = rewrite->before.count;
	columns = rewrite->after.count;
	rewrite->origin = xcalloc(columns, sizeof(*rewrite->origin));
	for (; start < MIN(rows, columns) && is_same(rewrite, start, start);
	     start++)
		rewrite->origin[start] = start;
	while (start < MIN(rows, columns) &&
	    is_same(rewrite, rows - 1, columns - 1))
		rewrite->origin[--columns] = --rows;
	if ((uint64_t)(rows - start) * (columns - start) <= PAIRS_MAX)
		pair_common(
		    rewrite, (struct gap){ start, rows, start, columns });
	else
		pair_changed(
		    rewrite, (struct gap){ start, rows, start, columns });
}

static struct str
take_unit(struct str *text)
{
	uint32_t code;
	struct str unit = str_slice(*text, 0, fold_next(*text, &code));

	*text = str_slice(*text, unit.len, text->len);
	return unit;
}

/* actual and before have the same units, perhaps spelt differently. */
static void
rewrite_line(
    struct buf *out, struct str actual, struct str before, struct str after)
{
	size_t tail = 0;

	while (before.len > 0 && after.len > 0) {
		struct str old_rest = before, new_rest = after;

		if (!str_equal(take_unit(&old_rest), take_unit(&new_rest)))
			break;
		buf_add_str(out, take_unit(&actual));
		before = old_rest;
		after = new_rest;
	}
	while (tail < MIN(before.len, after.len) &&
	    before.ptr[before.len - tail - 1] ==
		after.ptr[after.len - tail - 1])
		tail++;
	while (before.len > tail) {
		take_unit(&before);
		take_unit(&actual);
	}
	buf_add_str(out, str_slice(after, 0, after.len - before.len));
	buf_add_str(out, actual);
}

struct str
rewrite_apply(const struct rewrite *rewrite, struct buf *out, struct str actual,
    struct str ending)
{
	struct rewrite_lines lines = cut_lines(actual);
	struct str own = ending;

	for (size_t j = 0; j < rewrite->after.count; j++) {
		size_t i = rewrite->origin[j];
		struct str line = lines.line[i],
			   before = rewrite->before.line[i];
		struct str after = rewrite->after.line[j];
		bool is_last = j + 1 == rewrite->after.count;
		/* A line that only takes an ending from this one is all new. */
		bool is_new = j > 0 && rewrite->origin[j - 1] == i &&
		    !str_equal(before, after);

		own = ending;
		if (i + 1 < lines.count) {
			own = str_ends(line, "\r") ? STR("\r\n") : STR("\n");
			line.len -= own.len - 1;
		}
		if (is_new || str_equal(line, before) ||
		    !fold_equal(line, before))
			buf_add_str(out, after);
		else
			rewrite_line(out, line, before, after);
		if (!is_last)
			buf_add_str(
			    out, str_ends(after, "\r") ? STR("\n") : own);
	}
	free(lines.line);
	return own;
}

void
rewrite_free(struct rewrite *rewrite)
{
	free(rewrite->before.line);
	free(rewrite->after.line);
	free(rewrite->origin);
}
