/* Check and draw the spans that agentd-markdown returns. */
#include "agentd/term/spans.h"
#include "lib/text/utf8.h"

#define HANG_MAX 80

static const struct {
	enum style style;
	bool exact;
} looks[] = {
	[SPAN_PLAIN] = { STYLE_PLAIN, false },
	[SPAN_BOLD] = { STYLE_BOLD, false },
	[SPAN_CODE] = { STYLE_CODE, false },
	[SPAN_FENCE] = { STYLE_DIM, true },
	[SPAN_BLOCK] = { STYLE_CODE, true },
};

static struct str
skip_all(struct str text, char byte)
{
	size_t n = 0;

	while (n < text.len && text.ptr[n] == byte)
		n++;
	return str_slice(text, n, text.len);
}

static bool
draw_bullet(struct margin *margin, struct str text)
{
	struct str bullet = skip_all(text, ' ');

	if (!str_is(bullet, "- ") && !str_is(bullet, "* "))
		return false;
	margin_inert(
	    margin, STYLE_PLAIN, str_slice(text, 0, text.len - bullet.len));
	margin_inert(margin, STYLE_DIM,
	    str_from(screen_glyph(margin->screen, GLYPH_BULLET)));
	return true;
}

static bool
draw_span(struct spans *spans, uint64_t kind, struct str text)
{
	struct margin *margin = &spans->margin;
	bool exact = kind < NITEMS(looks) && looks[kind].exact;

	/* Exact text would overtake a word that the margin is still holding. */
	if (spans->midline && exact != margin->exact)
		return false;
	margin->exact = exact;
	if (kind < NITEMS(looks)) {
		margin_inert(margin, looks[kind].style, text);
		return true;
	}
	if (kind == SPAN_MARK)
		return str_is(text, "`") || str_is(text, "**");
	if (kind == SPAN_HEADING && !spans->midline)
		return str_is(skip_all(skip_all(text, ' '), '#'), " ");
	return kind == SPAN_BULLET && !spans->midline &&
	    draw_bullet(margin, text);
}

/* Take one span from the answer, and what it covers from the text. */
static bool
take_span(struct spans *spans, struct cursor *answer, struct str *rest)
{
	uint64_t kind = cursor_uint(answer, 1), len = cursor_uint(answer, 4);
	struct str text = str_slice(*rest, 0, len);

	if (answer->failed || len == 0)
		return false;
	if (kind == SPAN_HANG && len <= HANG_MAX) {
		spans->margin.hang = (unsigned)len;
		return true;
	}
	if (text.len < len || utf8_unfinished(text) > 0 ||
	    !draw_span(spans, kind, text))
		return false;
	spans->midline = !str_ends(text, "\n");
	*rest = str_slice(*rest, len, rest->len);
	return true;
}

bool
spans_draw(struct spans *spans, struct str answer, bool last)
{
	struct cursor cursor = { .rest = answer };
	struct str rest = buf_str(&spans->waiting);
	bool sound = true;

	while (sound && cursor.rest.len > 0)
		sound = take_span(spans, &cursor, &rest);
	if (rest.len > (last ? 0 : SPANS_HELD_MAX) || str_has_byte(rest, '\n'))
		sound = false;
	buf_consume(&spans->waiting, spans->waiting.len - rest.len);
	return sound;
}

void
spans_draw_plain(struct spans *spans)
{
	spans->margin.exact = false;
	margin_inert(&spans->margin, STYLE_PLAIN, buf_str(&spans->waiting));
	buf_truncate(&spans->waiting, 0);
}
