/* Wrap text, and begin each row with its prefix. */
#include "agentd/term/margin.h"
#include "lib/text/escape.h"
#include "lib/text/utf8.h"

#define TAB_STOP 8

static void
start_line(struct margin *margin, const char *text, unsigned hang)
{
	struct screen *screen = margin->screen;

	screen_end_line(screen);
	screen_put(screen, margin->prefix_style, str_from(text));
	if (hang > screen->width / 2)
		hang = 0;
	screen_printf(screen, STYLE_PLAIN, "%*s", (int)hang, "");
	margin->column = margin->start =
	    screen_text_columns(str_from(text)) + hang;
	margin->first_prefix = NULL;
}

/* Begin a row if we have none, or if other output has ended ours. */
static void
need_line(struct margin *margin)
{
	if (margin->column == 0 || !margin->screen->midline)
		start_line(margin,
		    margin->first_prefix != NULL ? margin->first_prefix :
						   margin->prefix,
		    0);
}

static void
fold_line(struct margin *margin)
{
	start_line(margin,
	    margin->fold_prefix != NULL ? margin->fold_prefix : margin->prefix,
	    margin->hang);
}

/* The last column stays free, since terminals differ over writing to it. */
static bool
fits(const struct margin *margin, unsigned columns)
{
	return margin->screen->width == 0 ||
	    margin->column + columns < margin->screen->width;
}

static void
put_cell(struct margin *margin, struct cell cell)
{
	unsigned columns = screen_columns(cell.code);
	char ascii = (char)cell.code;
	struct buf bytes = { 0 };

	need_line(margin);
	if (!fits(margin, columns))
		fold_line(margin);
	if (cell.code >= 0x80)
		utf8_encode(&bytes, cell.code);
	screen_put(margin->screen, cell.style,
	    cell.code >= 0x80 ? buf_str(&bytes) : (struct str){ &ascii, 1 });
	buf_free(&bytes);
	margin->column += columns;
}

static void
put_word(struct margin *margin)
{
	unsigned columns = margin->spaces;

	if (margin->word_len == 0)
		return;
	if (margin->column > 0 && !margin->screen->midline)
		columns = margin->spaces = 0;
	for (size_t i = 0; i < margin->word_len; i++)
		columns += screen_columns(margin->word[i].code);
	need_line(margin);
	if (!fits(margin, columns) && margin->column > margin->start) {
		fold_line(margin);
		margin->spaces = 0;
	}
	for (; margin->spaces > 0; margin->spaces--)
		put_cell(margin, (struct cell){ ' ', STYLE_PLAIN });
	for (size_t i = 0; i < margin->word_len; i++)
		put_cell(margin, margin->word[i]);
	margin->word_len = 0;
}

static void
put_newline(struct margin *margin)
{
	put_word(margin);
	if (margin->column == 0 && str_trim(str_from(margin->prefix)).len > 0)
		need_line(margin);
	if (margin->column == 0 || margin->screen->midline)
		screen_put(margin->screen, STYLE_PLAIN, STR("\n"));
	margin->column = margin->spaces = margin->hang = 0;
}

static void
add_cell(struct margin *margin, struct cell cell)
{
	if (cell.code == '\n') {
		put_newline(margin);
	} else if (margin->screen->width == 0) {
		for (; margin->spaces > 0; margin->spaces--)
			put_cell(margin, (struct cell){ ' ', STYLE_PLAIN });
		put_cell(margin, cell);
	} else if (cell.code == '\t') {
		put_word(margin);
		need_line(margin);
		for (unsigned n =
			 TAB_STOP - (margin->column - margin->start) % TAB_STOP;
		     n > 0; n--)
			put_cell(margin, (struct cell){ ' ', STYLE_PLAIN });
	} else if (margin->exact) {
		put_cell(margin, cell);
	} else if (cell.code == ' ') {
		put_word(margin);
		margin->spaces++;
	} else {
		/* Scripts with wide characters put no spaces between words. */
		if (margin->word_len == MARGIN_WORD_MAX ||
		    screen_columns(cell.code) > 1)
			put_word(margin);
		margin->word[margin->word_len++] = cell;
	}
}

void
margin_inert(struct margin *margin, enum style style, struct str inert)
{
	uint32_t code;
	size_t len;

	while ((len = utf8_decode(inert, &code)) > 0) {
		add_cell(margin, (struct cell){ code, style });
		inert = str_slice(inert, len, inert.len);
	}
}

void
margin_text(struct margin *margin, enum style style, struct str text)
{
	struct buf inert = { 0 };

	escape_text(&inert, text);
	margin_inert(margin, style, buf_str(&inert));
	buf_free(&inert);
}

void
margin_end(struct margin *margin)
{
	if (margin->column > 0 || margin->word_len > 0)
		put_newline(margin);
}

void
margin_paragraph(
    struct screen *screen, enum style style, const char *label, struct str text)
{
	struct margin margin = { .screen = screen,
		.first_prefix = label,
		.prefix = "  ",
		.prefix_style = style };

	margin_text(&margin, style, text);
	margin_end(&margin);
}

void
margin_output(struct margin *margin, enum style style, struct str lines)
{
	struct str line;

	while (str_split(&lines, '\n', &line)) {
		line.len -= str_ends(line, "\r");
		margin_text(margin, style, line);
		margin_inert(margin, style, STR("\n"));
	}
}

enum style
margin_diff_style(struct str line)
{
	if (str_starts(line, "+"))
		return STYLE_GOOD;
	if (str_starts(line, "-"))
		return STYLE_BAD;
	if (str_starts(line, " "))
		return STYLE_PLAIN;
	return str_starts(line, "diff ") ? STYLE_BOLD : STYLE_DIM;
}

void
margin_diff(struct margin *margin, struct str diff)
{
	struct str line;

	while (str_split(&diff, '\n', &line)) {
		margin_text(margin, margin_diff_style(line), line);
		margin_inert(margin, STYLE_PLAIN, STR("\n"));
	}
}
