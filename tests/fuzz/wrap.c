/* Any bytes as a result: one block comes out, bounded, with nothing unseen. */
#include <stdlib.h>

#include "lib/text/utf8.h"
#include "lib/text/wrap.h"

#define CAP (2 * KIB) /* small, but with room for the longest source */

int LLVMFuzzerTestOneInput(const uint8_t *, size_t);

static size_t
count(struct str text, struct str needle)
{
	size_t found = 0;

	for (size_t at; (at = str_find(text, needle)) != STR_NONE; found++)
		text = str_slice(text, at + 1, text.len);
	return found;
}

static void
check_visible(struct str text)
{
	uint32_t code;

	for (size_t len; text.len > 0; text = str_slice(text, len, text.len))
		if ((len = utf8_decode(text, &code)) == 0 ||
		    (utf8_is_hidden(code) && code != '\n' && code != '\t' &&
			!str_starts(text, "\r\n")))
			abort();
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct str input = { (const char *)data, size };
	struct buf plain = { 0 }, visible = { 0 }, block = { 0 };

	wrap_uncolour(&plain, input);
	escape_reveal(&visible, size % 2 == 0 ? buf_str(&plain) : input);
	wrap_block(&block, WRAP_RESULT, input, buf_str(&visible));
	wrap_cap(&block, CAP);
	check_visible(buf_str(&block));
	if (block.len > CAP || count(buf_str(&block), STR("<agentd")) != 1 ||
	    count(buf_str(&block), STR("</agentd")) != 1 ||
	    !str_ends(buf_str(&block), "\n</agentd:tool_result>"))
		abort();
	buf_free(&plain);
	buf_free(&visible);
	buf_free(&block);
	return 0;
}
