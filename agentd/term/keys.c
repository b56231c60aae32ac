/*
 * Turn typed bytes into keys for libedit: pastes, new lines and our own keys.
 */
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "agentd/term/editor.h"
#include "lib/base/io.h"
#include "lib/text/utf8.h"

#define PASTE_BEGIN "\033[200~"
#define PASTE_END "\033[201~"
#define SHIFT_TAB "\033[Z"
#define CLEAR_SCREEN "\033[H\033[2J"
/* Esc by itself is told from the start of a sequence by the pause after it. */
#define ESCAPE_MS 50
/* A longer paste is shown as a placeholder. */
#define INLINE_BYTES 1000
#define INLINE_LINES 8
#define PLACEHOLDER "[paste %zu: %zu lines]"

static char *
placeholder(const struct editor *editor, size_t number)
{
	return xasprintf(PLACEHOLDER, number + 1,
	    str_count_lines(
		buf_str(&editor->pastes[number % EDITOR_PASTES_MAX])));
}

void
editor_expand(const struct editor *editor, struct buf *line)
{
	size_t count = editor->paste_count;

	for (size_t n = count > EDITOR_PASTES_MAX ? count - EDITOR_PASTES_MAX :
						    0;
	     n < count; n++) {
		char *mark = placeholder(editor, n);
		struct str text = buf_str(line);
		size_t at = str_find(text, str_from(mark));
		struct buf whole = { 0 };

		if (at != STR_NONE) {
			buf_add_str(&whole, str_slice(text, 0, at));
			buf_add_str(&whole,
			    buf_str(&editor->pastes[n % EDITOR_PASTES_MAX]));
			buf_add_str(&whole,
			    str_slice(text, at + strlen(mark), text.len));
			buf_free(line);
			*line = whole;
		}
		free(mark);
	}
}

/* Terminals paste a line's end as CR, which the line editor's mode may swap. */
static void
accept_paste(struct editor *editor, struct str pasted)
{
	struct buf text = { 0 };
	char *mark;

	for (size_t i = 0; i < pasted.len; i++) {
		bool ends_line = pasted.ptr[i] == '\r' || pasted.ptr[i] == '\n';

		buf_add_byte(&text, ends_line ? '\n' : pasted.ptr[i]);
		if (ends_line && i + 1 < pasted.len &&
		    pasted.ptr[i + 1] == (pasted.ptr[i] ^ '\r' ^ '\n'))
			i++;
	}
	if (text.len <= INLINE_BYTES &&
	    str_count_lines(buf_str(&text)) <= INLINE_LINES &&
	    utf8_valid(buf_str(&text)) && !str_has_byte(buf_str(&text), '\0')) {
		buf_set(&editor->insertion, buf_str(&text));
		buf_free(&text);
		return;
	}
	buf_free(&editor->pastes[editor->paste_count % EDITOR_PASTES_MAX]);
	editor->pastes[editor->paste_count % EDITOR_PASTES_MAX] = text;
	mark = placeholder(editor, editor->paste_count++);
	buf_set(&editor->insertion, str_from(mark));
	free(mark);
}

/* False until the paste's end has come. */
static bool
take_paste(struct editor *editor)
{
	struct buf *typed = &editor->keyboard->typed;
	size_t end = str_find(buf_str(typed), STR(PASTE_END));
	size_t begin = strlen(PASTE_BEGIN),
	       excess = begin + FRONT_INPUT_MAX + 1;

	if (end == STR_NONE) {
		/*
		 * Keep enough to be refused as too long, and to find the end.
		 */
		if (typed->len > excess + begin) {
			memmove(typed->ptr + excess,
			    typed->ptr + typed->len - begin, begin);
			buf_truncate(typed, excess + begin);
		}
		return false;
	}
	accept_paste(editor, str_slice(buf_str(typed), begin, end));
	buf_consume(typed, end + strlen(PASTE_END));
	return true;
}

static bool
follows_backslash(const struct editor *editor)
{
	const LineInfoW *info = el_wline(editor->line);

	return info->cursor > info->buffer && info->cursor[-1] == '\\';
}

/* vi needs Esc to leave its insert mode, but not with nothing typed. */
static void
take_escape(struct editor *editor, uint32_t *key)
{
	const LineInfoW *info = el_wline(editor->line);

	if (editor->setup->vi &&
	    (editor->use == EDITOR_PROMPT || info->lastchar > info->buffer))
		*key = '\033';
	else if (editor->use != EDITOR_PROMPT)
		editor->result = FRONT_ESCAPE;
}

/* Take one key from what was typed; false if it is not all there. */
static bool
take_key(struct editor *editor, uint32_t *key)
{
	struct buf *typed = &editor->keyboard->typed;
	struct str text = buf_str(typed);
	size_t len;

	*key = EDITOR_INSERT_KEY;
	if (str_starts(text, PASTE_BEGIN))
		return take_paste(editor);
	if (text.len == utf8_unfinished(text) ||
	    (str_is(text, "\033") &&
		io_now_ms() - editor->keyboard->last_key < ESCAPE_MS) ||
	    (text.len > 1 && text.len < strlen(PASTE_BEGIN) &&
		strncmp(text.ptr, PASTE_BEGIN, text.len) == 0))
		return false;

	len = 1;
	if (str_is(text, "\033") || str_starts(text, "\033\033")) {
		take_escape(editor, key);
	} else if (str_starts(text, SHIFT_TAB)) {
		len = strlen(SHIFT_TAB);
		if (editor->use == EDITOR_PROMPT)
			editor->result = FRONT_NEXT_MODE;
	} else if (text.ptr[0] == '\f' && editor->use != EDITOR_ANSWER) {
		screen_control(editor->screen, CLEAR_SCREEN);
		screen_forget(editor->screen);
	} else if (!editor->setup->vi &&
	    (str_starts(text, "\033\r") || str_starts(text, "\033\n"))) {
		buf_set(&editor->insertion, STR("\n"));
		len = 2;
	} else if ((text.ptr[0] == '\r' || text.ptr[0] == '\n') &&
	    follows_backslash(editor)) {
		el_deletestr(editor->line, 1);
		buf_set(&editor->insertion, STR("\n"));
	} else if (text.ptr[0] == '\t') {
		/* It may wait, and more may be typed meanwhile. */
		buf_consume(typed, 1);
		editor_complete(editor);
		return true;
	} else if ((len = utf8_decode(text, key)) == 0) {
		*key = 0xfffd;
		len = 1;
	}
	buf_consume(typed, len);
	return true;
}

bool
editor_next_key(struct editor *editor, wchar_t *key)
{
	struct keyboard *keyboard = editor->keyboard;
	uint32_t code = EDITOR_INSERT_KEY;

	while (editor->insertion.len == 0 && editor->result == FRONT_LINE) {
		if (editor->interrupted(editor->context)) {
			editor->result = FRONT_STOPPED;
		} else if (take_key(editor, &code)) {
			break;
		} else if (keyboard_request(keyboard)) {
			editor->result = FRONT_END;
		} else {
			editor_show(editor);
			editor->wait(editor->context,
			    str_is(buf_str(&keyboard->typed), "\033") ?
				ESCAPE_MS :
				FRONT_FOREVER);
		}
	}
	*key = (wchar_t)code;
	return editor->result == FRONT_LINE;
}
