/* Turn typed bytes into keys for libedit: pastes, new lines and completion. */
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "agentd/term/editor.h"
#include "agentd/term/margin.h"
#include "lib/text/utf8.h"

#define PASTE_BEGIN "\033[200~"
#define PASTE_END "\033[201~"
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
		/* Keep enough to be refused as too long, and to find the end.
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

/* Insert what all the candidates share; if that is nothing, list them. */
static void
complete(struct editor *editor)
{
	const LineInfo *info = el_line(editor->line);
	struct str typed = { info->buffer,
		(size_t)(info->cursor - info->buffer) };
	struct buf list = { 0 };
	struct str shared = { 0 };
	const char *word;

	for (size_t i = 0;
	     typed.len > 0 && (word = editor->completion(i)) != NULL; i++) {
		struct str rest =
		    str_slice(str_from(word), typed.len, SIZE_MAX);
		size_t same = 0;

		if (!str_equal(
			str_slice(str_from(word), 0, typed.len), typed) ||
		    str_has_byte(str_trim(rest), ' '))
			continue;
		while (same < shared.len && same < rest.len &&
		    shared.ptr[same] == rest.ptr[same])
			same++;
		shared = list.len == 0 ? rest : str_slice(shared, 0, same);
		buf_printf(&list, "%s  ", word);
	}
	buf_set(&editor->insertion, shared);
	if (shared.len == 0 && list.len > 0)
		margin_paragraph(
		    editor->screen, STYLE_DIM, "  ", buf_str(&list));
	buf_free(&list);
}

static bool
follows_backslash(const struct editor *editor)
{
	const LineInfoW *info = el_wline(editor->line);

	return info->cursor > info->buffer && info->cursor[-1] == '\\';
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
	    (text.len > 1 && text.len < strlen(PASTE_BEGIN) &&
		strncmp(text.ptr, PASTE_BEGIN, text.len) == 0))
		return false;

	len = 1;
	if (!editor->vi &&
	    (str_starts(text, "\033\r") || str_starts(text, "\033\n"))) {
		buf_set(&editor->insertion, STR("\n"));
		len = 2;
	} else if ((text.ptr[0] == '\r' || text.ptr[0] == '\n') &&
	    follows_backslash(editor)) {
		el_deletestr(editor->line, 1);
		buf_set(&editor->insertion, STR("\n"));
	} else if (text.ptr[0] == '\t') {
		complete(editor);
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
	uint32_t code = EDITOR_INSERT_KEY;

	while (editor->insertion.len == 0) {
		if (editor->interrupted(editor->context) ||
		    editor->screen->out.len > 0 || editor->resized)
			return false;
		if (take_key(editor, &code))
			break;
		if (keyboard_request(editor->keyboard))
			return false;
		editor->wait(editor->context);
	}
	*key = (wchar_t)code;
	return true;
}
