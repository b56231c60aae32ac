/* Lay out text behind a margin. */
#include "agentd/term/layout.h"
#include "lib/escape.h"
#include "lib/utf8.h"

#define TAB_STOP 8

static void
start_line(struct layout *layout, const char *margin, unsigned hang)
{
	struct screen *screen = layout->screen;

	screen_end_line(screen);
	screen_put(screen, layout->margin_style, str_from(margin));
	if (hang > screen->width / 2)
		hang = 0;
	screen_printf(screen, STYLE_PLAIN, "%*s", (int)hang, "");
	layout->column = layout->start =
	    screen_text_columns(str_from(margin)) + hang;
	layout->first = NULL;
}

/* Also if other output has ended the line that we were on. */
static void
need_line(struct layout *layout)
{
	if (layout->column == 0 || !layout->screen->midline)
		start_line(layout,
		    layout->first != NULL ? layout->first : layout->margin, 0);
}

static void
fold_line(struct layout *layout)
{
	start_line(layout, layout->fold != NULL ? layout->fold : layout->margin,
	    layout->hang);
}

/* The last column stays free, since terminals differ over writing to it. */
static bool
fits(const struct layout *layout, unsigned columns)
{
	return layout->screen->width == 0 ||
	    layout->column + columns < layout->screen->width;
}

static void
put_cell(struct layout *layout, struct cell cell)
{
	unsigned columns = screen_columns(cell.code);
	char ascii = (char)cell.code;
	struct buf bytes = { 0 };

	need_line(layout);
	if (!fits(layout, columns))
		fold_line(layout);
	if (cell.code >= 0x80)
		utf8_encode(&bytes, cell.code);
	screen_put(layout->screen, cell.style,
	    cell.code >= 0x80 ? buf_str(&bytes) : (struct str){ &ascii, 1 });
	buf_free(&bytes);
	layout->column += columns;
}

static void
put_word(struct layout *layout)
{
	unsigned columns = layout->spaces;

	if (layout->word_len == 0)
		return;
	if (layout->column > 0 && !layout->screen->midline)
		columns = layout->spaces = 0;
	for (size_t i = 0; i < layout->word_len; i++)
		columns += screen_columns(layout->word[i].code);
	need_line(layout);
	if (!fits(layout, columns) && layout->column > layout->start) {
		fold_line(layout);
		layout->spaces = 0;
	}
	for (; layout->spaces > 0; layout->spaces--)
		put_cell(layout, (struct cell){ ' ', STYLE_PLAIN });
	for (size_t i = 0; i < layout->word_len; i++)
		put_cell(layout, layout->word[i]);
	layout->word_len = 0;
}

static void
put_newline(struct layout *layout)
{
	put_word(layout);
	if (layout->column == 0 && str_trim(str_from(layout->margin)).len > 0)
		need_line(layout);
	if (layout->column == 0 || layout->screen->midline)
		screen_put(layout->screen, STYLE_PLAIN, STR("\n"));
	layout->column = layout->spaces = layout->hang = 0;
}

static void
add_cell(struct layout *layout, struct cell cell)
{
	if (cell.code == '\n') {
		put_newline(layout);
	} else if (layout->screen->width == 0) {
		put_cell(layout, cell);
	} else if (cell.code == '\t') {
		put_word(layout);
		need_line(layout);
		for (unsigned n =
			 TAB_STOP - (layout->column - layout->start) % TAB_STOP;
		     n > 0; n--)
			put_cell(layout, (struct cell){ ' ', STYLE_PLAIN });
	} else if (layout->exact) {
		put_cell(layout, cell);
	} else if (cell.code == ' ') {
		put_word(layout);
		layout->spaces++;
	} else {
		/* Scripts with wide characters put no spaces between words. */
		if (layout->word_len == LAYOUT_WORD_MAX ||
		    screen_columns(cell.code) > 1)
			put_word(layout);
		layout->word[layout->word_len++] = cell;
	}
}

void
layout_inert(struct layout *layout, enum style style, struct str inert)
{
	uint32_t code;
	size_t len;

	while ((len = utf8_decode(inert, &code)) > 0) {
		add_cell(layout, (struct cell){ code, style });
		inert = str_slice(inert, len, inert.len);
	}
}

void
layout_text(struct layout *layout, enum style style, struct str text)
{
	struct buf inert = { 0 };

	escape_text(&inert, text);
	layout_inert(layout, style, buf_str(&inert));
	buf_free(&inert);
}

void
layout_end(struct layout *layout)
{
	if (layout->column > 0 || layout->word_len > 0)
		put_newline(layout);
}

void
layout_paragraph(
    struct screen *screen, enum style style, const char *label, struct str text)
{
	struct layout layout = { .screen = screen,
		.first = label,
		.margin = "  ",
		.margin_style = style };

	layout_text(&layout, style, text);
	layout_end(&layout);
}

void
layout_diff(struct layout *layout, struct str diff)
{
	struct str line;

	while (str_split(&diff, '\n', &line)) {
		enum style style = STYLE_DIM;

		if (str_starts(line, "+"))
			style = STYLE_GOOD;
		else if (str_starts(line, "-"))
			style = STYLE_BAD;
		else if (str_starts(line, " "))
			style = STYLE_PLAIN;
		else if (str_starts(line, "diff "))
			style = STYLE_BOLD;
		layout_text(layout, style, line);
		layout_inert(layout, STYLE_PLAIN, STR("\n"));
	}
}
