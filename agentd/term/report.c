/* Lists and summaries: the banner, the to-do list, changes, status and help. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "agentd/term/term.h"
#include "lib/base/fields.h"

#define CHANGES_SHOWN 12

/* A label, then the items with the screen's separator between them. */
static void
show_items(
    struct front *front, enum style style, const char *label, struct str items)
{
	struct screen *screen = term_screen(front);
	struct buf line = { 0 };
	struct str item;

	while (str_split(&items, '\0', &item)) {
		if (line.len > 0)
			buf_add_text(&line, screen_glyph(screen, GLYPH_DOT));
		buf_add_str(&line, item);
	}
	margin_paragraph(screen, style, label, buf_str(&line));
	buf_free(&line);
}

void
front_banner(struct front *front, struct str settings, struct str session)
{
	show_items(front, STYLE_BOLD, "agentd ", settings);
	show_items(front, STYLE_DIM, "session ", session);
	screen_put(&front->screen, STYLE_PLAIN, STR("\n"));
}

void
front_replayed(struct front *front, struct str prompt)
{
	margin_paragraph(term_screen(front), STYLE_BOLD, "> ", prompt);
}

void
front_turn_summary(struct front *front, struct str items)
{
	show_items(front, STYLE_DIM, "turn ", items);
}

void
front_status_row(struct front *front, const char *label, struct str items)
{
	char *padded = xasprintf("  %-9s", label);

	show_items(front, STYLE_PLAIN, padded, items);
	free(padded);
}

void
front_help_row(struct front *front, const char *command, const char *arguments,
    const char *purpose)
{
	struct margin margin = {
		.screen = term_screen(front), .prefix = "  ", .hang = 18
	};
	char *padded = xasprintf(" %-*s", 17 - (int)strlen(command), arguments);

	margin_text(&margin, STYLE_BOLD, str_from(command));
	margin_text(&margin, STYLE_DIM, str_from(padded));
	margin_text(&margin, STYLE_PLAIN, str_from(purpose));
	margin_end(&margin);
	free(padded);
}

void
front_help_input(struct front *front)
{
	front_help_row(
	    front, "\\ Enter", "", "start a new line, as Alt-Enter does");
	front_help_row(front, "Ctrl-R", "", "search earlier prompts");
	front_help_row(
	    front, "Ctrl-C", "", "stop the model and its tools; twice, abort");
}

static void
show_todo_item(struct screen *screen, struct str item)
{
	static const struct {
		const char *status;
		const char *box;
		enum style style;
	} boxes[] = {
		{ "in_progress", "  [>] ", STYLE_BOLD },
		{ "done", "  [x] ", STYLE_DIM },
		{ "cancelled", "  [-] ", STYLE_DIM },
		{ "failed", "  [!] ", STYLE_BAD },
		{ "pending", "  [ ] ", STYLE_PLAIN },
	};
	struct buf content = { 0 };
	size_t i = 0;

	while (i < NITEMS(boxes) - 1 &&
	    !str_is(fields_string(item, "status"), boxes[i].status))
		i++;
	screen_clip(screen, &content, fields_string(item, "content"),
	    screen->width > 0 ? screen->width - 7 : 200);
	screen_end_line(screen);
	screen_printf(
	    screen, boxes[i].style, "%s%s", boxes[i].box, buf_text(&content));
	screen_end_line(screen);
	buf_free(&content);
}

/* Only the items that are new or have changed, to spare the scrollback. */
void
front_todo(struct front *front, struct str todo)
{
	struct str items = todo, before = buf_str(&front->todo);
	struct field item, old;

	while (fields_next(&items, &item))
		if (!fields_next(&before, &old) ||
		    !str_equal(item.bytes, old.bytes))
			show_todo_item(term_screen(front), item.bytes);
	buf_set(&front->todo, todo);
}

void
front_changes(struct front *front, struct str files, uint64_t total)
{
	struct buf items = { 0 };
	struct field file;
	uint64_t shown = 0;

	for (; shown < CHANGES_SHOWN && fields_next(&files, &file); shown++) {
		struct str change = fields_string(file.bytes, "change");

		screen_clip(&front->screen, &items,
		    fields_string(file.bytes, "path"), 200);
		if (!str_is(change, "modified"))
			buf_add_text(&items,
			    str_is(change, "added") ? " (new)" : " (deleted)");
		buf_add_byte(&items, '\0');
	}
	if (total > shown)
		buf_printf(&items, "%" PRIu64 " more", total - shown);
	/* A background job's changes can be found while the model speaks. */
	if (front->reply.open) {
		for (size_t i = 0; i + 1 < items.len; i++)
			if (items.ptr[i] == '\0')
				items.ptr[i] = ' ';
		notice_printf(
		    front, NOTICE_INFO, "changed %s", buf_text(&items));
	} else {
		show_items(front, STYLE_PLAIN, "changed ", buf_str(&items));
	}
	buf_free(&items);
}

void
front_output(struct front *front, struct str lines)
{
	struct margin margin = {
		.screen = term_screen(front), .prefix = "  ", .exact = true
	};

	margin_text(&margin, STYLE_PLAIN, lines);
	margin_end(&margin);
}

void
front_diff(struct front *front, struct str lines)
{
	struct margin margin = {
		.screen = term_screen(front), .prefix = "  ", .exact = true
	};

	margin_diff(&margin, lines);
	margin_end(&margin);
}
