/*
 * Finding the plain text that a pattern requires, so that grep can pass over
 * most of a file at the speed of a string search.  Only the commonest syntax is
 * understood; anything else means that each line is tried in turn.
 */
#include <ctype.h>
#include <string.h>

#include "tool-proc/runner/needles.h"

#define ROW_MIN 16 /* shorter rows of letters are on most lines */

struct scan {
	struct needles *needles;
	struct cursor cursor;
	struct buf run;   /* plain bytes in a row, outside any group */
	struct buf best;  /* the longest run of this branch */
	struct str class; /* the item just scanned, if it is one, outside any
	                     group */
	size_t depth;
	size_t branches;
	bool lacks_needle; /* some branch has none */
};

static bool
is_among(int byte, const char *set)
{
	return byte != '\0' && strchr(set, byte) != NULL;
}

static int
scan_take(struct scan *scan)
{
	return (int)cursor_uint(&scan->cursor, 1);
}

static bool
scan_skip(struct scan *scan, const char *text)
{
	return str_starts(scan->cursor.rest, text) &&
	    cursor_bytes(&scan->cursor, strlen(text)).len > 0;
}

/* A single letter or space is on nearly every line. */
static bool
is_worth_finding(struct str text)
{
	return text.len > 1 ||
	    (text.len == 1 && ispunct((unsigned char)text.ptr[0]));
}

static void
scan_end_run(struct scan *scan)
{
	if (scan->run.len > scan->best.len &&
	    is_worth_finding(buf_str(&scan->run)))
		buf_set(&scan->best, buf_str(&scan->run));
	buf_truncate(&scan->run, 0);
}

static void
scan_end_branch(struct scan *scan)
{
	struct needles *needles = scan->needles;

	scan_end_run(scan);
	scan->branches++;
	if (scan->best.len == 0 || needles->count == NEEDLES_MAX)
		scan->lacks_needle = true;
	else
		buf_set(
		    &needles->texts[needles->count++], buf_str(&scan->best));
	buf_truncate(&scan->best, 0);
}

/* A needle ignores the case of ASCII letters only. */
static void
scan_plain(struct scan *scan, int byte)
{
	if (scan->depth == 0 && !(scan->needles->caseless && byte >= 0x80))
		buf_add_byte(&scan->run, byte);
	else
		scan_end_run(scan);
}

static bool
scan_escape(struct scan *scan)
{
	int byte = scan_take(scan);

	if (byte < 0x80 && !isalnum(byte)) {
		scan_plain(scan, byte);
		return true;
	}
	scan_end_run(scan);
	return is_among(byte, "bBdDhHsStwW");
}

static bool
scan_set(struct scan *scan)
{
	int byte;

	scan_end_run(scan);
	/* Among other lines it would run on past the end of each. */
	if (scan_skip(scan, "^"))
		scan->needles->context_free = false;
	scan_skip(scan, "]");
	while ((byte = scan_take(scan)) != ']') {
		if (scan->cursor.failed ||
		    (byte == '[' &&
			is_among(scan->cursor.rest.len > 0 ?
				scan->cursor.rest.ptr[0] :
				0,
			    ":.=")) ||
		    (byte == '\\' && is_among(scan_take(scan), "QEc")))
			return false;
	}
	return true;
}

/* After a class and "{".  Another repeat may follow, and make it optional. */
static void
scan_row(struct scan *scan, struct str class)
{
	struct str rest = scan->cursor.rest, bounds = { 0 }, least = { 0 };
	uint64_t length, most;

	str_split(&rest, '}', &bounds);
	str_split(&bounds, ',', &least);
	if (class.len == 0 || !str_number(least, &length) ||
	    (bounds.len > 0 && !str_number(bounds, &most)) ||
	    (rest.len > 0 && is_among(rest.ptr[0], "*+?{")) ||
	    length < ROW_MIN || length <= scan->needles->row_length)
		return;
	scan->needles->row_length = (size_t)length;
	scan->needles->row_class = class;
}

/* The character before it may be absent, so it is no part of the run. */
static bool
scan_repeat(struct scan *scan, int byte)
{
	struct buf *run = &scan->run;
	size_t length = run->len;

	if (byte != '+') {
		while (length > 0 && (run->ptr[--length] & 0xc0) == 0x80)
			continue;
		buf_truncate(run, length);
	}
	scan_end_run(scan);
	while (byte == '{' && !scan_skip(scan, "}")) {
		if (!is_among(scan_take(scan), "0123456789,"))
			return false;
	}
	if (scan_skip(scan, "+"))
		scan->needles->context_free = false;
	return true;
}

static bool
scan_group(struct scan *scan)
{
	scan_end_run(scan);
	scan->depth++;
	if (scan_skip(scan, "?=") || scan_skip(scan, "?!") ||
	    scan_skip(scan, "?<=") || scan_skip(scan, "?<!")) {
		scan->needles->context_free = false;
		return true;
	}
	return scan_skip(scan, "?:") ||
	    !(scan_skip(scan, "?") || scan_skip(scan, "*"));
}

/* False at syntax that is not understood. */
static bool
scan_item(struct scan *scan)
{
	int byte = scan_take(scan);

	if (byte == '{')
		scan_row(scan, scan->class);
	if (byte == '\\')
		return scan_escape(scan);
	if (byte == '[')
		return scan_set(scan);
	if (byte == '(')
		return scan_group(scan);
	if (is_among(byte, "*+?{"))
		return scan_repeat(scan, byte);
	if (byte == ')')
		return scan->depth-- > 0;
	if (byte == '|' && scan->depth == 0)
		scan_end_branch(scan);
	else if (is_among(byte, ".^$|"))
		scan_end_run(scan);
	else
		scan_plain(scan, byte);
	return true;
}

static bool
is_class(struct str item)
{
	return item.ptr[0] == '[' || item.ptr[0] == '.' ||
	    (item.ptr[0] == '\\' && item.len == 2 &&
		is_among(item.ptr[1], "dDhHsSwW"));
}

void
needles_find(struct needles *needles, struct str pattern)
{
	struct scan scan = { .needles = needles, .cursor.rest = pattern };
	bool understood = true;

	*needles = (struct needles){ .context_free = true };
	needles->caseless = scan_skip(&scan, "(?i)");
	while (understood && scan.cursor.rest.len > 0) {
		struct str item = scan.cursor.rest;

		understood = scan_item(&scan);
		item.len -= scan.cursor.rest.len;
		scan.class = scan.depth == 0 && is_class(item) ? item : STR("");
	}
	scan_end_branch(&scan);
	if (!understood || scan.branches > 1 || needles->texts[0].len > 1)
		needles->row_length = 0;
	if (!understood || scan.lacks_needle || needles->row_length > 0)
		needles_free(needles);
	needles->context_free &= understood;
	buf_free(&scan.run);
	buf_free(&scan.best);
}

void
needles_free(struct needles *needles)
{
	while (needles->count > 0)
		buf_free(&needles->texts[--needles->count]);
}
