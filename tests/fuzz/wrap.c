/* Any bytes as a result: one block comes out, bounded, with nothing unseen. */
#include <stdlib.h>

#include "lib/text/escape.h"
#include "lib/text/utf8.h"
#include "lib/text/wrap.h"
#include "tests/fuzz/inert.h"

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

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct str input = { (const char *)data, size };
	struct buf plain = { 0 }, visible = { 0 }, block = { 0 };

	wrap_uncolour(&plain, input);
	escape_reveal(&visible, size % 2 == 0 ? buf_str(&plain) : input);
	wrap_block(&block, WRAP_RESULT, input, buf_str(&visible));
	check_inert(buf_str(&block), true);
	wrap_cap(&block, CAP);
	if (!utf8_valid(buf_str(&block)) || block.len > CAP ||
	    count(buf_str(&block), STR("<agentd")) != 1 ||
	    count(buf_str(&block), STR("</agentd")) != 1 ||
	    !str_ends(buf_str(&block), "\n</agentd:tool_result>"))
		abort();
	buf_free(&plain);
	buf_free(&visible);
	buf_free(&block);
	return 0;
}
