/*
 * Read a line, while the event loop keeps running underneath libedit.  libedit
 * only edits: what it draws is thrown away, and the line is shown in the
 * screen's footer, so that output can pass above it at any moment.
 */
#include <unistd.h>
#include <wchar.h>

#include "agentd/term/editor.h"
#include "agentd/term/margin.h"
#include "lib/text/utf8.h"

#define LEAVING_KEYS_MAX 4

static const char *const bindings[][2] = {
	{ "^^", "agentd-insert" },
	{ "^R", "em-inc-search-prev" },
	{ "^W", "ed-delete-prev-word" },
};

static const char *const emacs_bindings[][2] = {
	{ "^U", "vi-kill-line-prev" },
	{ "\\e[1~", "ed-move-to-beg" },
	{ "\\e[4~", "ed-move-to-end" },
	{ "\\e[3~", "ed-delete-next-char" },
	{ "\\e[1;5C", "em-next-word" },
	{ "\\e[1;5D", "ed-prev-word" },
	{ "\\ex", "ed-unassigned" },
	{ "\\eX", "ed-unassigned" },
};

/* "v" would start an editor, and ":" takes libedit's own commands. */
static const char *const vi_command_bindings[][2] = {
	{ "^^", "agentd-insert" },
	{ "v", "ed-unassigned" },
	{ ":", "ed-unassigned" },
};

static struct editor *
editor_of(EditLine *line)
{
	void *editor = NULL;

	el_get(line, EL_CLIENTDATA, &editor);
	return editor;
}

static void
encode(struct buf *text, const wchar_t *from, const wchar_t *to)
{
	for (; from < to; from++)
		utf8_encode(text, (uint32_t)*from);
}

static void
save_draft(struct editor *editor)
{
	const LineInfoW *info = el_wline(editor->line);

	buf_truncate(&editor->draft->text, 0);
	encode(&editor->draft->text, info->buffer, info->lastchar);
	editor->draft->after = (size_t)(info->lastchar - info->cursor);
}

/* Our own key: it inserts text, or makes libedit return. */
static unsigned char
on_insert(EditLine *line, int key UNUSED)
{
	struct editor *editor = editor_of(line);

	if (editor->insertion.len > 0)
		el_insertstr(line, editor->insertion.ptr);
	buf_free(&editor->insertion);
	el_cursor(line, -(int)editor->step_back);
	editor->step_back = 0;
	if (editor->result == FRONT_LINE)
		return CC_NORM;
	save_draft(editor);
	return CC_EOF;
}

void
editor_show(struct editor *editor)
{
	const LineInfoW *info = el_wline(editor->line);
	struct footer *footer = &editor->screen->footer;

	buf_truncate(&footer->line, 0);
	encode(&footer->line, info->buffer, info->cursor);
	footer->cursor = footer->line.len;
	encode(&footer->line, info->cursor, info->lastchar);
	footer->prompt = editor->use != EDITOR_AHEAD || footer->line.len > 0 ?
	    editor->prompt :
	    NULL;
}

void
editor_echo(struct screen *screen, const char *prompt, struct str line)
{
	struct margin margin = { .screen = screen,
		.first_prefix = prompt,
		.prefix = "  ",
		.prefix_style = STYLE_BOLD,
		.spaces = 1 };

	screen_end_line(screen);
	if (str_trim(line).len == 0)
		screen_put(screen, STYLE_BOLD, str_from(prompt));
	margin_text(&margin, STYLE_PLAIN, str_trim(line));
	margin_end(&margin);
	screen_end_line(screen);
}

/*
 * To leave, libedit gets our key, which first ends a search or a sequence that
 * is under way.  Where that key is only text, it gets the end of input.
 */
static int
on_key(EditLine *line, wchar_t *key)
{
	struct editor *editor = editor_of(line);

	if (editor->result == FRONT_LINE && editor_next_key(editor, key))
		return 1;
	if (editor->leaving == 0)
		save_draft(editor);
	*key = EDITOR_INSERT_KEY;
	return editor->leaving++ < LEAVING_KEYS_MAX;
}

static void
bind_keys(EditLine *line, const char *const (*table)[2], size_t count)
{
	for (size_t i = 0; i < count; i++)
		el_set(line, EL_BIND, table[i][0], table[i][1], NULL);
}

void
editor_init(struct editor *editor, const char *history_path)
{
	bool vi = editor->setup->vi;
	EditLine *line;
	FILE *nowhere;

	editor->history_fd = -1;
	if (!editor->keyboard->raw)
		return;
	if ((nowhere = fopen("/dev/null", "we")) == NULL)
		fatal("/dev/null: %m");
	line = editor->line = el_init_fd("agentd", stdin, nowhere, nowhere,
	    STDIN_FILENO, STDOUT_FILENO, fileno(nowhere));
	if (line == NULL || (editor->history = history_init()) == NULL)
		fatal("cannot start the line editor");
	editor_history_load(editor, history_path);
	el_set(line, EL_CLIENTDATA, editor);
	/* Or keys would be echoed in the moment after each line. */
	el_set(line, EL_SETTY, "-x", "-echo", "-icanon", NULL);
	el_set(line, EL_HIST, history, editor->history);
	el_set(line, EL_EDITOR, vi ? "vi" : "emacs");
	el_set(line, EL_ADDFN, "agentd-insert", "", on_insert);
	el_wset(line, EL_GETCFN, on_key);
	bind_keys(line, bindings, NITEMS(bindings));
	if (!vi)
		bind_keys(line, emacs_bindings, NITEMS(emacs_bindings));
	for (size_t i = 0; vi && i < NITEMS(vi_command_bindings); i++)
		el_set(line, EL_BIND, "-a", vi_command_bindings[i][0],
		    vi_command_bindings[i][1], NULL);
	keyboard_quiet(editor->keyboard);
}

static enum front_input
read_edited(struct editor *editor, struct draft *draft)
{
	struct screen *screen = editor->screen;
	const wchar_t *text;
	int len;

	buf_set(&editor->insertion, buf_str(&draft->text));
	editor->step_back = draft->after;
	editor->result = FRONT_LINE;
	editor->leaving = 0;
	text = el_wgets(editor->line, &len);
	keyboard_quiet(editor->keyboard);
	screen->footer.prompt = NULL;
	if (editor->result != FRONT_LINE)
		return editor->result;
	if (text == NULL)
		return FRONT_END;
	*draft = (struct draft){ .text = draft->text };
	buf_truncate(&draft->text, 0);
	encode(&draft->text, text, text + len - (text[len - 1] == '\n'));
	if (editor->use != EDITOR_AHEAD)
		editor_echo(screen, editor->prompt, buf_str(&draft->text));
	return FRONT_LINE;
}

static enum front_input
read_plain(struct editor *editor, struct buf *line)
{
	struct keyboard *keyboard = editor->keyboard;
	size_t end;

	if (editor->use != EDITOR_AHEAD)
		screen_end_line(editor->screen);
	if (editor->use != EDITOR_AHEAD && keyboard->tty)
		screen_printf(
		    editor->screen, STYLE_PLAIN, "%s ", editor->prompt);
	while ((end = str_find(buf_str(&keyboard->typed), STR("\n"))) ==
		STR_NONE &&
	    !keyboard->ended) {
		if (editor->interrupted(editor->context))
			return FRONT_STOPPED;
		if (keyboard->typed.len > FRONT_INPUT_MAX)
			fatal_status(STATUS_USAGE,
			    "a line of input is longer than 1 MiB");
		if (!keyboard_request(keyboard))
			editor->wait(editor->context, FRONT_FOREVER);
	}
	if (keyboard->typed.len == 0) {
		/* At a terminal, Ctrl-D ends one read, not the input. */
		keyboard->ended = !keyboard->tty;
		return FRONT_END;
	}
	screen_flush(editor->screen);
	if (editor->screen->width > 0 && keyboard->tty)
		editor->screen->midline = false; /* the terminal echoed Enter */
	buf_set(line, str_slice(buf_str(&keyboard->typed), 0, end));
	buf_consume(&keyboard->typed, line->len + 1);
	return FRONT_LINE;
}

enum front_input
editor_read(struct editor *editor, enum editor_use use, const char *prompt,
    struct draft *draft)
{
	enum front_input result;

	editor->reading = true;
	editor->use = use;
	editor->prompt = prompt;
	editor->draft = draft;
	result = editor->line != NULL ? read_edited(editor, draft) :
					read_plain(editor, &draft->text);
	editor->reading = false;
	/* Whoever types during a turn may well go on with another line. */
	if (result == FRONT_LINE && use != EDITOR_AHEAD &&
	    editor->keyboard->typed.len == 0)
		editor->keyboard->last_key = 0;
	return result;
}
