/*
 * Print unified diffs from the real bytes, given ranges that are not trusted.
 */
#include <string.h>

#include "imsg/tree_helpers.h"
#include "tree-proc/diff.h"

#define CONTEXT ((size_t)3)

struct range {
	size_t same, removed, added;
};

struct hunk {
	struct buf body;
	size_t old_before, new_before; /* lines that precede it */
	size_t old_count, new_count;
};

/* False if there are fewer than count. */
static bool
take_lines(struct str *rest, size_t count, struct str *lines)
{
	size_t len = 0;

	for (; count > 0 && len < rest->len; count--) {
		const char *end =
		    memchr(rest->ptr + len, '\n', rest->len - len);

		len = end != NULL ? (size_t)(end - rest->ptr) + 1 : rest->len;
	}
	*lines = str_slice(*rest, 0, len);
	*rest = str_slice(*rest, len, rest->len);
	return count == 0;
}

static bool
starts_line(struct str text, size_t at)
{
	return at == 0 || text.ptr[at - 1] == '\n';
}

void
diff_init(struct diff *diff, struct str old, struct str new)
{
	size_t most = old.len < new.len ? old.len : new.len, head = 0, tail = 0;

	while (head < most && old.ptr[head] == new.ptr[head])
		head++;
	while (!starts_line(old, head))
		head--;
	while (tail < most - head &&
	    old.ptr[old.len - tail - 1] == new.ptr[new.len - tail - 1])
		tail++;
	while (tail > 0 &&
	    !(starts_line(old, old.len - tail) &&
		starts_line(new, new.len - tail)))
		tail--;
	*diff = (struct diff){ .old = old,
		.new = new,
		.head_lines = str_count_lines(str_slice(old, 0, head)),
		.old_middle = str_slice(old, head, old.len - tail),
		.new_middle = str_slice(new, head, new.len - tail) };
	if (str_equal(old, new))
		return;
	buf_add_uint(&diff->ranges, 0, RANGE_COUNT_BYTES);
	buf_add_uint(&diff->ranges, str_count_lines(diff->old_middle),
	    RANGE_COUNT_BYTES);
	buf_add_uint(&diff->ranges, str_count_lines(diff->new_middle),
	    RANGE_COUNT_BYTES);
}

static bool
take_range(struct cursor *cursor, struct range *range)
{
	range->same = cursor_uint(cursor, RANGE_COUNT_BYTES);
	range->removed = cursor_uint(cursor, RANGE_COUNT_BYTES);
	range->added = cursor_uint(cursor, RANGE_COUNT_BYTES);
	return !cursor->failed;
}

bool
diff_narrow(struct diff *diff, struct str ranges)
{
	struct str old = diff->old_middle, new = diff->new_middle, a, b;
	struct cursor cursor = { .rest = ranges };
	struct range range;

	while (cursor.rest.len > 0)
		if (!take_range(&cursor, &range) ||
		    (range.removed == 0 && range.added == 0) ||
		    !take_lines(&old, range.same, &a) ||
		    !take_lines(&new, range.same, &b) || !str_equal(a, b) ||
		    !take_lines(&old, range.removed, &a) ||
		    !take_lines(&new, range.added, &b))
			return false;
	if (!str_equal(old, new))
		return false;
	buf_set(&diff->ranges, ranges);
	return true;
}

/* Move up to count lines from rest into the hunk. */
static void
put_lines(struct hunk *hunk, int mark, struct str *rest, size_t count)
{
	struct str line;

	while (count-- > 0 && take_lines(rest, 1, &line)) {
		buf_add_byte(&hunk->body, mark);
		buf_add_str(&hunk->body, line);
		if (!str_ends(line, "\n"))
			buf_add_text(
			    &hunk->body, "\n\\ No newline at end of file\n");
		hunk->old_count += mark != '+';
		hunk->new_count += mark != '-';
	}
}

static void
put_extent(struct buf *out, const char *lead, size_t before, size_t count)
{
	buf_printf(out, "%s%zu", lead, before + (count > 0));
	if (count != 1)
		buf_printf(out, ",%zu", count);
}

/* Add the closing context, print the hunk, and begin an empty one after it. */
static void
end_hunk(struct buf *out, struct hunk *hunk, struct str *old)
{
	put_lines(hunk, ' ', old, CONTEXT);
	put_extent(out, "@@ -", hunk->old_before, hunk->old_count);
	put_extent(out, " +", hunk->new_before, hunk->new_count);
	buf_add_text(out, " @@\n");
	buf_add_str(out, buf_str(&hunk->body));
	buf_free(&hunk->body);
	*hunk = (struct hunk){ .old_before = hunk->old_before + hunk->old_count,
		.new_before = hunk->new_before + hunk->new_count };
}

struct diff_counts
diff_hunks(struct buf *out, const struct diff *diff)
{
	struct cursor cursor = { .rest = buf_str(&diff->ranges) };
	struct str old = diff->old, new = diff->new, skipped;
	struct diff_counts counts = { 0 };
	struct hunk hunk = { 0 };
	struct range range;

	for (size_t head = diff->head_lines; take_range(&cursor, &range);
	     head = 0) {
		size_t same = head + range.same;

		take_lines(&new, same, &skipped);
		if (hunk.body.len > 0 && same > 2 * CONTEXT) {
			end_hunk(out, &hunk, &old);
			same -= CONTEXT;
		}
		if (hunk.body.len == 0 && same > CONTEXT) {
			take_lines(&old, same - CONTEXT, &skipped);
			hunk.old_before += same - CONTEXT;
			hunk.new_before += same - CONTEXT;
			same = CONTEXT;
		}
		put_lines(&hunk, ' ', &old, same);
		put_lines(&hunk, '-', &old, range.removed);
		put_lines(&hunk, '+', &new, range.added);
		counts.removed += range.removed;
		counts.added += range.added;
	}
	if (hunk.body.len > 0)
		end_hunk(out, &hunk, &old);
	return counts;
}

void
diff_free(struct diff *diff)
{
	buf_free(&diff->ranges);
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
	if (path.len == 0)
		buf_add_text(out, "/dev/null");
	else
		diff_name(out, prefix, path);
	/* The tab tells a name's spaces from a date that might follow it. */
	buf_add_text(out, str_has_byte(path, ' ') ? "\t\n" : "\n");
}

void
diff_header(struct buf *out, struct str old_path, struct str new_path)
{
	put_file(out, "--- ", "a/", old_path);
	put_file(out, "+++ ", "b/", new_path);
}
