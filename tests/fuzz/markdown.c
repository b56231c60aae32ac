/*
 * A reply is drawn twice: with the spans of the real parser, which must pass
 * the checks, and with any bytes as spans.  Either way every word is shown, in
 * order, and nothing reaches the first column.  A NUL ends the reply and begins
 * the false spans.
 */
#include <locale.h>
#include <stdlib.h>
#include <string.h>

#include "agentd/term/spans.h"
#include "lib/text/escape.h"
#include "lib/text/utf8.h"
#include "parse-proc/markdown/markdown.h"

int LLVMFuzzerTestOneInput(const uint8_t *, size_t);

/* Our own colours all start "ESC [ 0" and end in "m". */
static void
strip_styles(struct buf *plain, struct str text)
{
	size_t at;

	while ((at = str_find(text, STR("\033[0"))) != STR_NONE) {
		buf_add(plain, text.ptr, at);
		text = str_slice(text, at, text.len);
		text = str_slice(text, str_find(text, STR("m")) + 1, text.len);
	}
	buf_add_str(plain, text);
}

static void
keep_words(struct buf *words, struct str text)
{
	for (size_t i = 0; i < text.len; i++)
		if (strchr(" \t\n`*#-", text.ptr[i]) == NULL)
			buf_add_byte(words, text.ptr[i]);
}

static void
check_screen(struct spans *spans, struct str inert)
{
	struct screen *screen = spans->margin.screen;
	struct buf plain = { 0 }, shown = { 0 }, said = { 0 };
	struct str rest, line;

	margin_end(&spans->margin);
	strip_styles(&plain, buf_str(&screen->out));
	for (rest = buf_str(&plain); str_split(&rest, '\n', &line);)
		if (line.len > 0 &&
		    (!str_starts(line, "  ") ||
			screen_text_columns(line) >= screen->width))
			abort();
	keep_words(&shown, buf_str(&plain));
	keep_words(&said, inert);
	if (!str_equal(buf_str(&shown), buf_str(&said)))
		abort();
	buf_free(&plain);
	buf_free(&shown);
	buf_free(&said);
	buf_free(&screen->out);
	buf_free(&spans->waiting);
}

static void
draw_honestly(struct screen screen, struct str inert, size_t step)
{
	struct spans spans = { .margin = {
				   .screen = &screen, .prefix = "  " } };
	struct markdown markdown = { .keep_marks = !screen.colour };

	for (struct str rest = inert; rest.len > 0;) {
		struct str piece = utf8_head(rest, step);
		struct buf answer = { 0 };

		rest = str_slice(rest, piece.len, rest.len);
		buf_add_str(&spans.waiting, piece);
		markdown_feed(&markdown, piece, rest.len == 0, &answer);
		if (!spans_draw(&spans, buf_str(&answer), rest.len == 0))
			abort();
		buf_free(&answer);
	}
	check_screen(&spans, inert);
	buf_free(&markdown.held);
}

static void
draw_lie(struct screen screen, struct str inert, struct str lie)
{
	struct spans spans = { .margin = {
				   .screen = &screen, .prefix = "  " } };

	buf_add_str(&spans.waiting, inert);
	if (!spans_draw(&spans, lie, true))
		spans_draw_plain(&spans);
	check_screen(&spans, inert);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct screen screen = { .width = 12 + size % 40, .colour = size % 3 };
	struct str lie = { (const char *)data, size }, text = { 0 };
	struct buf inert = { 0 };
	static bool ready;

	if (!ready)
		ready = setlocale(LC_CTYPE, "C.UTF-8") != NULL;
	str_split(&lie, '\0', &text);
	escape_text(&inert, text);
	draw_honestly(screen, buf_str(&inert), 4 + size % 7);
	draw_lie(screen, buf_str(&inert), lie);
	buf_free(&inert);
	return 0;
}
