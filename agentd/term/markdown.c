/*
 * Style headings, lists, fences, `code` and **bold** as they stream in.
 * Without colour, the text is left as it was written.
 */
#include <string.h>

#include "agentd/term/markdown.h"
#include "lib/text/escape.h"
#include "lib/text/utf8.h"

#define PREFIX_MAX 24 /* how much of a line decides its kind */
#define PREFIX_BYTES " #-*`.0123456789"
#define SPAN_MAX 200 /* how far a span's end is waited for */
#define WAIT SIZE_MAX

void
markdown_begin(struct markdown *markdown, struct screen *screen)
{
	*markdown =
	    (struct markdown){ .margin = { .screen = screen, .margin = "  " } };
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

/* Decide a line's kind.  Returns the bytes that it used. */
static size_t
take_prefix(struct markdown *markdown, struct str line)
{
	struct margin *margin = &markdown->margin;
	size_t indent = count_leading(line, " ");
	struct str rest = str_slice(line, indent, line.len);
	size_t hashes = count_leading(rest, "#");
	size_t digits = count_leading(rest, "0123456789");

	markdown->midline = true;
	markdown->style = markdown->fenced ? STYLE_CODE : STYLE_PLAIN;
	if (str_starts(rest, "```")) {
		markdown->fenced = !markdown->fenced;
		markdown->style = STYLE_DIM;
	}
	margin->exact = markdown->style != STYLE_PLAIN;
	if (margin->exact)
		return 0;

	margin->hang = (unsigned)indent;
	if (digits > 0 && str_starts(str_slice(rest, digits, rest.len), ". "))
		margin->hang += (unsigned)digits + 2;
	if (str_starts(rest, "- ") || str_starts(rest, "* ")) {
		margin->hang += 2;
		if (!margin->screen->colour)
			return 0;
		margin_inert(margin, STYLE_PLAIN, str_slice(line, 0, indent));
		margin_inert(margin, STYLE_DIM,
		    str_from(screen_glyph(margin->screen, GLYPH_BULLET)));
		return indent + 2;
	}
	if (hashes > 0 && margin->screen->colour &&
	    str_starts(str_slice(rest, hashes, rest.len), " ")) {
		markdown->style = STYLE_BOLD;
		return indent + hashes + 1;
	}
	return 0;
}

/* At a backquote or an asterisk.  A mark that is never closed is just text. */
static size_t
take_span(struct markdown *markdown, struct str text, bool last)
{
	struct str mark = text.ptr[0] == '`' ? STR("`") : STR("**"), line,
		   inside;
	bool whole = look_ahead(text, SPAN_MAX, last, &line);
	size_t len;

	inside = str_slice(line, mark.len, line.len);
	if (line.len < mark.len && !whole)
		return WAIT;
	if (str_starts(line, mark.ptr) && !str_starts(inside, " ")) {
		len = str_find(inside, mark);
		if (len == STR_NONE && !whole)
			return WAIT;
		if (len != STR_NONE && len > 0) {
			margin_inert(&markdown->margin,
			    mark.len == 1 ? STYLE_CODE : STYLE_BOLD,
			    str_slice(inside, 0, len));
			return len + 2 * mark.len;
		}
	}
	margin_inert(&markdown->margin, markdown->style, str_slice(text, 0, 1));
	return 1;
}

static size_t
take(struct markdown *markdown, struct str text, bool last)
{
	bool spans = markdown->margin.screen->colour && !markdown->margin.exact;
	struct str line;
	size_t len;

	if (!markdown->begun && text.ptr[0] == '\n')
		return 1;
	markdown->begun = true;
	if (!markdown->midline)
		return look_ahead(text, PREFIX_MAX, last, &line) ||
			count_leading(line, PREFIX_BYTES) < line.len ?
		    take_prefix(markdown, line) :
		    WAIT;
	if (spans && (text.ptr[0] == '`' || text.ptr[0] == '*'))
		return take_span(markdown, text, last);
	/* Escaped text holds no NUL, and its buf ends in one. */
	if ((len = strcspn(text.ptr, spans ? "\n`*" : "\n")) == 0) {
		markdown->midline = false;
		len = 1;
	}
	margin_inert(
	    &markdown->margin, markdown->style, str_slice(text, 0, len));
	return len;
}

static void
render(struct markdown *markdown, bool last)
{
	struct str raw = buf_str(&markdown->raw), text;
	size_t len;

	if (!last)
		raw.len -= utf8_unfinished(raw);
	escape_text(&markdown->inert, raw);
	buf_consume(&markdown->raw, raw.len);
	text = buf_str(&markdown->inert);
	while (text.len > 0 && (len = take(markdown, text, last)) != WAIT)
		text = str_slice(text, len, text.len);
	buf_consume(&markdown->inert, markdown->inert.len - text.len);
}

void
markdown_feed(struct markdown *markdown, struct str text)
{
	buf_add_str(&markdown->raw, text);
	render(markdown, false);
}

void
markdown_end(struct markdown *markdown)
{
	render(markdown, true);
	margin_end(&markdown->margin);
	buf_free(&markdown->raw);
	buf_free(&markdown->inert);
}
