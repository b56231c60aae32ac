/*
 * Tab: insert what all the candidates share; if that adds nothing, list them.
 */
#include "agentd/term/editor.h"
#include "agentd/term/margin.h"
#include "lib/text/utf8.h"

#define LISTED_MAX 60

static struct str
shared_start(struct str candidates)
{
	struct str shared = { 0 }, next;

	str_split(&candidates, '\0', &shared);
	while (str_split(&candidates, '\0', &next)) {
		size_t same = 0;

		while (same < shared.len && same < next.len &&
		    shared.ptr[same] == next.ptr[same])
			same++;
		shared = utf8_head(shared, same);
	}
	return shared;
}

static void
list(struct screen *screen, struct str candidates)
{
	struct buf text = { 0 };
	struct str candidate;
	size_t count = 0;

	while (str_split(&candidates, '\0', &candidate))
		if (count++ < LISTED_MAX)
			buf_printf(
			    &text, "%.*s  ", STR_ARG(str_trim(candidate)));
	if (count > LISTED_MAX)
		buf_add_text(&text, "and more");
	margin_paragraph(screen, STYLE_DIM, "  ", buf_str(&text));
	buf_free(&text);
}

static int
count_characters(struct str text)
{
	int count = 0;

	for (size_t i = 0; i < text.len; i++)
		count += (text.ptr[i] & 0xc0) != 0x80;
	return count;
}

void
editor_complete(struct editor *editor)
{
	const struct footer *footer = &editor->screen->footer;
	struct buf candidates = { 0 };
	struct str before, word, shared;

	if (editor->use == EDITOR_ANSWER)
		return;
	editor_show(editor);
	before = str_slice(buf_str(&footer->line), 0, footer->cursor);
	word = editor->setup->complete(
	    editor->setup->context, before, &candidates);
	shared = shared_start(buf_str(&candidates));
	if (shared.len > word.len) {
		el_deletestr(editor->line, count_characters(word));
		buf_set(&editor->insertion, shared);
	} else if (candidates.len > shared.len + 1) {
		list(editor->screen, buf_str(&candidates));
	}
	buf_free(&candidates);
}
