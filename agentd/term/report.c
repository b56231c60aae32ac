/* Lists and summaries: the banner, the to-do list, changes, status and help. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "agentd/term/term.h"
#include "lib/base/fields.h"
#include "lib/text/utf8.h"

#define CHANGES_SHOWN 12
#define PROMPT_SHOWN KIB

/* A line of items, with the screen's separator between them. */
static void
add_items(struct margin *margin, enum style style, struct str items)
{
	struct str item;

	while (str_split(&items, '\0', &item)) {
		margin_text(margin, style, item);
		if (items.len > 0)
			margin_inert(margin, style,
			    str_from(screen_glyph(margin->screen, GLYPH_DOT)));
	}
	margin_end(margin);
}

static void
show_items(
    struct front *front, enum style style, const char *label, struct str items)
{
	add_items(&(struct margin){ .screen = term_screen(front),
		      .first_prefix = label,
		      .prefix = "  ",
		      .prefix_style = style },
	    style, items);
}

void
front_banner(struct front *front, struct str settings, struct str toolchains,
    struct str session)
{
	show_items(front, STYLE_BOLD, "agentd ", settings);
	if (toolchains.len > 0)
		show_items(front, STYLE_DIM, "toolchains ", toolchains);
	show_items(front, STYLE_DIM, "session ", session);
	screen_put(&front->screen, STYLE_PLAIN, STR("\n"));
}

void
front_prompt(struct front *front, struct str prompt)
{
	struct screen *screen = term_screen(front);
	struct str head = utf8_head(prompt, PROMPT_SHOWN);

	editor_echo(screen, ">", head);
	if (head.len < prompt.len)
		screen_printf(screen, STYLE_DIM, "  %s %zu more bytes\n",
		    screen_glyph(screen, GLYPH_MORE), prompt.len - head.len);
}

void
front_turn_summary(struct front *front, struct str items)
{
	show_items(front, STYLE_DIM, "turn ", items);
	term_ring(front, AWAY_TURN_MS);
}

void
front_list_row(struct front *front, struct str key, struct str text)
{
	struct screen *screen = term_screen(front);
	struct buf row = { 0 }, inert = { 0 };

	buf_printf(&row, "%.*s  %.*s", STR_ARG(key), STR_ARG(text));
	for (size_t i = 0; i < row.len; i++)
		if (row.ptr[i] == '\n')
			row.ptr[i] = ' ';
	screen_clip(screen, &inert, buf_str(&row),
	    screen->width > 0 ? screen->width - 3 : 200);
	screen_end_line(screen);
	screen_printf(screen, STYLE_PLAIN, "  %s\n", buf_text(&inert));
	buf_free(&row);
	buf_free(&inert);
}

void
front_status_row(struct front *front, const char *label, struct str items)
{
	struct margin margin = {
		.screen = term_screen(front), .prefix = "  ", .hang = 11
	};
	char *padded = xasprintf("%-11s", label);

	margin_text(&margin, STYLE_DIM, str_from(padded));
	add_items(&margin, STYLE_PLAIN, items);
	free(padded);
}

void
front_help_row(struct front *front, const char *command, const char *arguments,
    const char *purpose)
{
	struct margin margin = {
		.screen = term_screen(front), .prefix = "  ", .hang = 20
	};
	char *padded = xasprintf(" %-*s", 19 - (int)strlen(command), arguments);

	margin_text(&margin, STYLE_BOLD, str_from(command));
	margin_text(&margin, STYLE_DIM, str_from(padded));
	margin_text(&margin, STYLE_PLAIN, str_from(purpose));
	margin_end(&margin);
	free(padded);
}

void
front_help_skill(struct front *front, struct str command, struct str purpose)
{
	char *padded = xasprintf("%-18.*s", STR_ARG(command));

	front_list_row(front, str_from(padded), purpose);
	free(padded);
}

void
front_help_input(struct front *front)
{
	front_help_row(front, "Tab", "", "complete a command or a path");
	front_help_row(front, "Shift-Tab", "", "go to the next mode");
	front_help_row(
	    front, "\\ Enter", "", "start a new line, as Alt-Enter does");
	front_help_row(front, "Ctrl-R", "", "search earlier prompts");
	front_help_row(front, "Enter", "",
	    "during a turn: send the line with the next request");
	front_help_row(front, "Esc", "", "stop the model and its tools");
	front_help_row(
	    front, "Ctrl-C", "", "stop, and drop what is typed; twice, abort");
	front_help_row(front, "Ctrl-D", "", "leave");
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

/* It is wrapped as any other text is, so that none of it passes for ours. */
static void
show_command(struct front *front, struct str command)
{
	struct margin margin = {
		.screen = term_screen(front), .prefix = "  ", .exact = true
	};

	margin_text(&margin, STYLE_CODE, command);
	margin_end(&margin);
}

/* A command that would be wrapped starts a row of its own. */
void
front_account(
    struct front *front, bool waits, struct str text, struct str command)
{
	unsigned width = front->screen.width;
	bool apart = command.len > 0 && width > 0 && !front->reply.open &&
	    sizeof("agentd: ; ") + text.len + command.len > width;

	notice_printf(front, waits ? NOTICE_WARNING : NOTICE_INFO, "%.*s%s%.*s",
	    STR_ARG(text), command.len > 0 && !apart ? "; " : "",
	    STR_ARG(apart ? STR("") : command));
	if (apart)
		show_command(front, command);
}

void
front_output(struct front *front, struct str lines)
{
	struct margin margin = {
		.screen = term_screen(front), .prefix = "  ", .exact = true
	};

	margin_output(&margin, STYLE_PLAIN, lines);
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
