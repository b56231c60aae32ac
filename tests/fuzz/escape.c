/* Any bytes, escaped: nothing hidden gets out, and the text still matches. */
#include "lib/text/escape.h"
#include "lib/text/fold.h"
#include "tests/fuzz/inert.h"

int LLVMFuzzerTestOneInput(const uint8_t *, size_t);

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct str text = { (const char *)data, size };
	struct buf person = { 0 }, again = { 0 }, model = { 0 };

	escape_text(&person, text);
	check_inert(buf_str(&person), false);
	escape_text(&again, buf_str(&person));
	escape_reveal(&model, text);
	check_inert(buf_str(&model), true);
	if (!str_equal(buf_str(&person), buf_str(&again)) ||
	    !fold_equal(text, buf_str(&model)) ||
	    escape_unfinished(text) > size)
		abort();
	buf_free(&person);
	buf_free(&again);
	buf_free(&model);
	return 0;
}
