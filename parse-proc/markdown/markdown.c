/*
 * Turn Markdown into spans.  At the start of a line its first bytes decide its
 * kind; after that, only inline marks and the line's end matter.  Each take_*()
 * returns how many bytes it covered, or WAIT if it needs more text to decide.
 */
#include <string.h>

#include "parse-proc/markdown/markdown.h"

#define PREFIX_MAX 24 /* how much of a line decides its kind */
#define PREFIX_BYTES " #-*`.0123456789"
#define WAIT SIZE_MAX

static size_t
add_span(struct buf *spans, enum span_kind kind, size_t len)
{
	buf_add_uint(spans, kind, 1);
	buf_add_uint(spans, len, 4);
	return len;
}

/* Up to max bytes of the current line; false if more of them may yet come. */
static bool
look_ahead(struct str text, size_t max, bool last, struct str *line)
{
	size_t end;

	*line = str_slice(text, 0, max);
	if ((end = str_find(*line, STR("\n"))) != STR_NONE)
		line->len = end;
	return last || end != STR_NONE || text.len >= max;
}

static size_t
count_leading(struct str text, const char *set)
{
	size_t n = 0;

	while (n < text.len && strchr(set, text.ptr[n]) != NULL)
		n++;
	return n;
}

static size_t
take_prefix(struct markdown *markdown, struct str line, struct buf *spans)
{
	size_t indent = count_leading(line, " "), hang = indent;
	struct str rest = str_slice(line, indent, line.len);
	size_t hashes = count_leading(rest, "#");
	size_t digits = count_leading(rest, "0123456789");
	bool bullet = str_starts(rest, "- ") || str_starts(rest, "* ");

	markdown->midline = true;
	markdown->kind = markdown->fenced ? SPAN_BLOCK : SPAN_PLAIN;
	if (str_starts(rest, "```")) {
		markdown->fenced = !markdown->fenced;
		markdown->kind = SPAN_FENCE;
	}
	if (markdown->kind != SPAN_PLAIN)
		return 0;

	if (bullet)
		hang += 2;
	if (digits > 0 && str_starts(str_slice(rest, digits, rest.len), ". "))
		hang += digits + 2;
	if (hang > 0)
		add_span(spans, SPAN_HANG, hang);
	if (markdown->keep_marks)
		return 0;
	if (bullet)
		return add_span(spans, SPAN_BULLET, indent + 2);
	if (hashes > 0 && str_starts(str_slice(rest, hashes, rest.len), " ")) {
		markdown->kind = SPAN_BOLD;
		return add_span(spans, SPAN_HEADING, indent + hashes + 1);
	}
	return 0;
}

/* At a backquote or an asterisk.  A mark that is never closed is just text. */
static size_t
take_marked(const struct markdown *markdown, struct str text, bool last,
    struct buf *spans)
{
	struct str mark = text.ptr[0] == '`' ? STR("`") : STR("**"), line,
		   inside;
	bool whole = look_ahead(text, SPANS_HELD_MAX, last, &line);
	size_t len;

	inside = str_slice(line, mark.len, line.len);
	if (line.len < mark.len && !whole)
		return WAIT;
	if (str_starts(line, mark.ptr) && !str_starts(inside, " ")) {
		len = str_find(inside, mark);
		if (len == STR_NONE && !whole)
			return WAIT;
		if (len != STR_NONE && len > 0) {
			add_span(spans, SPAN_MARK, mark.len);
			add_span(
			    spans, mark.len == 1 ? SPAN_CODE : SPAN_BOLD, len);
			add_span(spans, SPAN_MARK, mark.len);
			return len + 2 * mark.len;
		}
	}
	return add_span(spans, markdown->kind, 1);
}

static size_t
take(struct markdown *markdown, struct str text, bool last, struct buf *spans)
{
	bool marks = !markdown->keep_marks && markdown->kind != SPAN_FENCE &&
	    markdown->kind != SPAN_BLOCK;
	struct str line;
	size_t len;

	if (!markdown->midline)
		return look_ahead(text, PREFIX_MAX, last, &line) ||
			count_leading(line, PREFIX_BYTES) < line.len ?
		    take_prefix(markdown, line, spans) :
		    WAIT;
	if (marks && (text.ptr[0] == '`' || text.ptr[0] == '*'))
		return take_marked(markdown, text, last, spans);
	/* Escaped text holds no NUL, and its buf ends in one. */
	if ((len = strcspn(text.ptr, marks ? "\n`*" : "\n")) == 0) {
		markdown->midline = false;
		len = 1;
	}
	return add_span(spans, markdown->kind, len);
}

void
markdown_feed(
    struct markdown *markdown, struct str text, bool last, struct buf *spans)
{
	size_t len;

	buf_add_str(&markdown->held, text);
	text = buf_str(&markdown->held);
	while (
	    text.len > 0 && (len = take(markdown, text, last, spans)) != WAIT)
		text = str_slice(text, len, text.len);
	buf_consume(&markdown->held, markdown->held.len - text.len);
}
