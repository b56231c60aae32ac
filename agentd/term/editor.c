/* Read a line, while the event loop keeps running underneath libedit. */
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "agentd/term/editor.h"
#include "lib/text/utf8.h"

#define PROMPT_MARK '\1' /* around what takes no room in the prompt */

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

static char *
on_prompt(EditLine *line)
{
	return editor_of(line)->prompt.ptr;
}

static unsigned char
on_insert(EditLine *line, int key UNUSED)
{
	struct editor *editor = editor_of(line);

	if (editor->insertion.len > 0)
		el_insertstr(line, editor->insertion.ptr);
	buf_free(&editor->insertion);
	return CC_REFRESH;
}

/* Erase the prompt and the draft, and leave the cursor where they began. */
static void
erase(const struct editor *editor, const LineInfoW *info, unsigned column)
{
	unsigned width = editor->screen->width, rows = 0;
	char *sequence;

	for (const wchar_t *at = info->buffer; at < info->cursor; at++) {
		column += *at == '\t' ? 8 - column % 8 :
					screen_columns((uint32_t)*at);
		if (*at == '\n' || column >= width) {
			column = *at != '\n' && column > width ? 2 : 0;
			rows++;
		}
	}
	sequence = rows > 0 ? xasprintf("\033[%uA\r\033[J", rows) :
			      xstrdup("\r\033[J");
	screen_control(editor->screen, sequence);
	free(sequence);
}

static unsigned
prompt_columns(const struct editor *editor)
{
	unsigned columns = 0;
	bool hidden = false;

	for (const char *at = editor->prompt.ptr; *at != '\0'; at++)
		if (*at == PROMPT_MARK)
			hidden = !hidden;
		else
			columns += !hidden;
	return columns;
}

static int
on_key(EditLine *line, wchar_t *key)
{
	struct editor *editor = editor_of(line);
	const LineInfoW *info;

	if (!editor->left && editor_next_key(editor, key))
		return 1;
	if (!editor->left) {
		info = el_wline(line);
		for (const wchar_t *at = info->buffer; at < info->lastchar;
		     at++)
			utf8_encode(&editor->draft, (uint32_t)*at);
		if (!editor->at_line_start)
			erase(editor, info, prompt_columns(editor));
	}
	editor->left = true;
	return 0;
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
	EditLine *line;

	editor->history_fd = -1;
	if (!editor->keyboard->raw)
		return;
	line = editor->line = el_init("agentd", stdin, stdout, stderr);
	if (line == NULL || (editor->history = history_init()) == NULL)
		fatal("cannot start the line editor");
	editor_history_load(editor, history_path);
	el_set(line, EL_CLIENTDATA, editor);
	el_set(line, EL_PROMPT_ESC, on_prompt, PROMPT_MARK);
	el_set(line, EL_HIST, history, editor->history);
	el_set(line, EL_EDITOR, editor->vi ? "vi" : "emacs");
	el_set(line, EL_ADDFN, "agentd-insert", "", on_insert);
	el_wset(line, EL_GETCFN, on_key);
	bind_keys(line, bindings, NITEMS(bindings));
	if (!editor->vi)
		bind_keys(line, emacs_bindings, NITEMS(emacs_bindings));
	for (size_t i = 0; editor->vi && i < NITEMS(vi_command_bindings); i++)
		el_set(line, EL_BIND, "-a", vi_command_bindings[i][0],
		    vi_command_bindings[i][1], NULL);
	keyboard_quiet(editor->keyboard);
}

/* One pass through libedit.  False if it was left before the line ended. */
static bool
edit(struct editor *editor, struct buf *line, enum front_input *result)
{
	const wchar_t *text;
	int len;

	screen_end_line(editor->screen);
	screen_status(editor->screen, STR(""));
	buf_set(&editor->insertion, buf_str(line));
	editor->left = editor->resized = editor->at_line_start = false;
	editor->screen->held = true;
	el_resize(editor->line);
	text = el_wgets(editor->line, &len);
	fflush(stdout);
	editor->screen->held = false;
	keyboard_quiet(editor->keyboard);

	buf_set(line, buf_str(&editor->draft));
	buf_free(&editor->draft);
	if (editor->left)
		return false;
	*result = text != NULL ? FRONT_LINE : FRONT_END;
	if (text == NULL)
		screen_control(editor->screen, "\r\033[K");
	for (int i = 0; text != NULL && i < len - (text[len - 1] == '\n'); i++)
		utf8_encode(line, (uint32_t)text[i]);
	editor_expand(editor, line);
	return true;
}

static enum front_input
read_edited(struct editor *editor, const char *prompt, struct buf *line)
{
	enum front_input result;

	buf_truncate(&editor->prompt, 0);
	/* libedit drops what is marked at the very end, so the space is last.
	 */
	if (editor->screen->colour)
		buf_printf(
		    &editor->prompt, "\1\033[1m\1%s\1\033[0m\1 ", prompt);
	else
		buf_printf(&editor->prompt, "%s ", prompt);
	while (!edit(editor, line, &result)) {
		if (editor->interrupted(editor->context))
			return FRONT_STOPPED;
		if (editor->keyboard->ended)
			return FRONT_END;
	}
	return result;
}

static enum front_input
read_plain(struct editor *editor, const char *prompt, struct buf *line)
{
	struct keyboard *keyboard = editor->keyboard;
	size_t end;

	screen_end_line(editor->screen);
	if (keyboard->tty)
		screen_printf(editor->screen, STYLE_PLAIN, "%s ", prompt);
	while ((end = str_find(buf_str(&keyboard->typed), STR("\n"))) ==
		STR_NONE &&
	    !keyboard->ended) {
		if (editor->interrupted(editor->context))
			return FRONT_STOPPED;
		if (keyboard->typed.len > FRONT_INPUT_MAX)
			fatal_status(STATUS_USAGE,
			    "a line of input is longer than 1 MiB");
		if (!keyboard_request(keyboard))
			editor->wait(editor->context);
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
editor_read(struct editor *editor, const char *prompt, struct buf *line)
{
	enum front_input result = editor->line != NULL ?
	    read_edited(editor, prompt, line) :
	    read_plain(editor, prompt, line);

	if (result == FRONT_LINE && editor->keyboard->typed.len == 0)
		editor->keyboard->last_key = 0;
	return result;
}
