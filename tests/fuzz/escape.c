/* Any bytes as a reply: no control gets out, and nothing reaches column one. */
#include <locale.h>
#include <stdlib.h>

#include "agentd/term/markdown.h"
#include "lib/text/escape.h"
#include "lib/text/utf8.h"

int LLVMFuzzerTestOneInput(const uint8_t *, size_t);

static void
check_inert(struct str text)
{
	uint32_t code;

	for (size_t len; text.len > 0; text = str_slice(text, len, text.len))
		if ((len = utf8_decode(text, &code)) == 0 ||
		    (utf8_is_hidden(code) && code != '\n' && code != '\t' &&
			code != 0xfe0f))
			abort();
}

/* Take out our own colours, which all start "ESC [ 0" and end in "m". */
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

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct str text = { (const char *)data, size }, rest, line;
	struct screen screen = { .width = 12 + size % 40, .colour = size % 2 };
	struct markdown markdown;
	struct buf out = { 0 };
	static bool ready;

	if (!ready)
		ready = setlocale(LC_CTYPE, "C.UTF-8") != NULL;
	escape_text(&out, text);
	check_inert(buf_str(&out));
	buf_free(&out);

	markdown_begin(&markdown, &screen);
	for (size_t at = 0, step = 1 + size % 7; at < size; at += step)
		markdown_feed(&markdown, str_slice(text, at, at + step));
	markdown_end(&markdown);
	strip_styles(&out, buf_str(&screen.out));
	check_inert(buf_str(&out));
	for (rest = buf_str(&out); str_split(&rest, '\n', &line);)
		if (line.len > 0 &&
		    (!str_starts(line, "  ") ||
			screen_text_columns(line) >= screen.width))
			abort();
	buf_free(&out);
	buf_free(&screen.out);
	return 0;
}
