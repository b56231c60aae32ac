/*
 * Write the output, and keep the footer below it: the status line, the lines
 * that are queued, and the line being typed.  The footer is erased before more
 * output is written, so it never reaches the scrollback.
 */
#include <string.h>

#include "agentd/shutdown.h"
#include "agentd/term/margin.h"

#define ERASE_RIGHT "\033[K"
#define ERASE_BELOW "\033[J"
#define ROWS_SPARED 3 /* of the window, for the status line and some output */

static unsigned
count_breaks(struct str text)
{
	unsigned count = 0;

	for (size_t i = 0; i < text.len; i++)
		count += text.ptr[i] == '\n';
	return count;
}

static void
move_up(struct buf *bytes, unsigned rows)
{
	buf_add_byte(bytes, '\r');
	if (rows > 0)
		buf_printf(bytes, "\033[%uA", rows);
}

/* Overwriting a row, then erasing the rest of it, does not flicker. */
static void
add_row(struct buf *bytes, unsigned *count, struct str row)
{
	if ((*count)++ > 0)
		buf_add_text(bytes, ERASE_RIGHT "\r\n");
	buf_add_str(bytes, row);
}

static void
add_remarks(const struct screen *screen, struct buf *bytes, unsigned *count,
    struct str rest)
{
	struct buf row = { 0 };
	struct str line;

	while (
	    *count < screen->height / 3 + 1 && str_split(&rest, '\n', &line)) {
		buf_set(&row, str_from(screen_style(screen, STYLE_DIM)));
		screen_clip(screen, &row, line, screen->width - 1);
		buf_add_text(&row, screen_style(screen, STYLE_PLAIN));
		add_row(bytes, count, buf_str(&row));
	}
	buf_free(&row);
}

/* A word includes the blank after it. */
static size_t
word_end(struct str line, size_t at)
{
	while (at < line.len && line.ptr[at] != ' ' && line.ptr[at] != '\n')
		at++;
	return at < line.len ? at + 1 : at;
}

/* A word that would fit only on a row of its own gets one. */
static void
start_word(struct margin *margin, struct str word)
{
	unsigned columns = screen_text_columns(word),
		 width = margin->screen->width;

	if (margin->column + columns >= width && columns < width / 2)
		margin_inert(margin, STYLE_PLAIN, STR("\n"));
}

/* Lay the line out as rows, and find the cursor among them. */
static void
lay_out(const struct screen *screen, struct buf *rows, unsigned *row,
    unsigned *column)
{
	const struct footer *footer = &screen->footer;
	struct screen paper = { .colour = screen->colour,
		.width = screen->width };
	struct margin margin = { .screen = &paper,
		.first_prefix = footer->prompt,
		.prefix = "  ",
		.prefix_style = STYLE_BOLD,
		.exact = true };
	struct str line = buf_str(&footer->line);
	size_t at = 0;

	margin_inert(&margin, STYLE_PLAIN, STR(" "));
	do {
		size_t end = word_end(line, at);

		start_word(&margin, str_slice(line, at, end));
		if (at <= footer->cursor &&
		    (footer->cursor < end || end == line.len)) {
			margin_text(&margin, STYLE_PLAIN,
			    str_slice(line, at, footer->cursor));
			*row = count_breaks(buf_str(&paper.out));
			*column = margin.column > 0 ? margin.column : 2;
			at = footer->cursor;
		}
		margin_text(&margin, STYLE_PLAIN, str_slice(line, at, end));
		at = end;
	} while (at < line.len);
	screen_put(&paper, STYLE_PLAIN, STR("\n"));
	*rows = paper.out;
}

/*
 * A row that has scrolled away cannot be erased, so of a tall line only the
 * rows near the cursor are shown.  Returns the number of rows above the cursor.
 */
static unsigned
add_line(const struct screen *screen, struct buf *bytes, unsigned count)
{
	unsigned used = count + ROWS_SPARED, cursor = 0, column = 0, first,
		 above;
	unsigned room = screen->height > used ? screen->height - used : 1;
	struct str rest, row;
	struct buf rows;

	lay_out(screen, &rows, &cursor, &column);
	first = cursor >= room ? cursor - room + 1 : 0;
	above = count + cursor - first;
	rest = buf_str(&rows);
	for (unsigned n = 0; n < first + room && str_split(&rest, '\n', &row);
	     n++)
		if (n >= first)
			add_row(bytes, &count, row);
	buf_printf(bytes, "%s" ERASE_BELOW, screen_style(screen, STYLE_PLAIN));
	move_up(bytes, count - 1 - above);
	buf_printf(bytes, "\033[%uC", column);
	buf_free(&rows);
	return above;
}

/* Without typing to keep in place, the status line gives way to output. */
static unsigned
compose(struct screen *screen, struct buf *bytes)
{
	struct footer *footer = &screen->footer;
	bool typing = footer->prompt != NULL || footer->queued.len > 0;
	unsigned count = 0;

	if (!typing && (screen->out.len > 0 || screen->midline))
		buf_truncate(&footer->status, 0);
	if (!screen->cursor || footer->hidden)
		return 0;
	if (!footer->bare) {
		add_remarks(screen, bytes, &count, buf_str(&footer->status));
		add_remarks(screen, bytes, &count, buf_str(&footer->queued));
	}
	if (footer->prompt != NULL)
		return add_line(screen, bytes, count);
	if (count == 0)
		return 0;
	buf_add_text(bytes, ERASE_BELOW);
	return count - 1;
}

static void
add_output(struct screen *screen, struct buf *bytes)
{
	struct buf *unfinished = &screen->footer.unfinished;
	struct str out;
	const char *end;

	screen_set_style(screen, STYLE_PLAIN);
	out = buf_str(&screen->out);
	buf_add_str(bytes, out);
	if (out.len > 0 && (end = memrchr(out.ptr, '\n', out.len)) != NULL) {
		buf_truncate(unfinished, 0);
		out = str_slice(out, (size_t)(end - out.ptr) + 1, out.len);
	}
	if (screen->cursor && screen->midline)
		buf_add_str(unfinished, out);
	buf_free(&screen->out);
}

void
screen_flush(struct screen *screen)
{
	struct footer *footer = &screen->footer;
	struct buf fresh = { 0 }, bytes = { 0 };
	bool in_place;
	unsigned above;

	if (screen->held)
		return;
	above = compose(screen, &fresh);
	if (screen->out.len == 0 &&
	    str_equal(buf_str(&fresh), buf_str(&footer->shown)) &&
	    !footer->stale) {
		buf_free(&fresh);
		return;
	}
	in_place =
	    footer->shown.len > 0 && fresh.len > 0 && screen->out.len == 0;
	if (footer->shown.len > 0)
		move_up(&bytes, footer->above);
	if (footer->shown.len > 0 && !in_place) {
		buf_add_text(&bytes, ERASE_BELOW);
		/* To write that row again puts the cursor at its end. */
		if (footer->unfinished.len > 0)
			buf_printf(&bytes, "\033[A%s", footer->unfinished.ptr);
	}
	add_output(screen, &bytes);
	if (fresh.len > 0 && !in_place)
		buf_add_text(
		    &bytes, footer->unfinished.len > 0 ? "\r\n" : "\r");
	buf_add_str(&bytes, buf_str(&fresh));
	shutdown_write(screen->fd, buf_str(&bytes));
	buf_free(&bytes);
	buf_free(&footer->shown);
	footer->shown = fresh;
	footer->above = above;
	footer->stale = false;
}

void
screen_status(struct screen *screen, struct str line)
{
	screen_flush(screen);
	buf_set(&screen->footer.status, line);
	screen_flush(screen);
}

void
screen_forget(struct screen *screen)
{
	buf_free(&screen->footer.shown);
	buf_free(&screen->footer.unfinished);
	screen->midline = false;
}
