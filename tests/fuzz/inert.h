/* What escaped text must be like, stated apart from the escaper's own rules. */
#ifndef TESTS_FUZZ_INERT_H
#define TESTS_FUZZ_INERT_H

#include <stdlib.h>

#include "lib/text/utf8.h"

static inline bool
is_tag(uint32_t code)
{
	return code >= 0xe0000 && code <= 0xe007f;
}

/* Joiners, selectors and tags; for the model, direction marks too. */
static inline bool
may_be_spelling(uint32_t code, bool for_model)
{
	return (code >= 0x200b && code <= 0x200d) ||
	    (code >= 0x180b && code <= 0x180f) ||
	    (code >= 0xfe00 && code <= 0xfe0f) || code >= 0xe0000 ||
	    (for_model && (code == 0x061c || code == 0x200e || code == 0x200f));
}

/* No control is left, no long run, and nothing hidden between ASCII. */
static inline void
check_inert(struct str text, bool for_model)
{
	uint32_t code, before = 0;
	size_t run = 0;

	for (size_t len; text.len > 0; text = str_slice(text, len, text.len)) {
		if ((len = utf8_decode(text, &code)) == 0)
			abort();
		if (utf8_is_hidden(code) && code != '\n' && code != '\t' &&
		    !(for_model && str_starts(text, "\r\n"))) {
			if (!may_be_spelling(code, for_model) ||
			    ++run > (is_tag(code) ? 6U : 2U))
				abort();
			continue;
		}
		if (run > 0 && before < 0x80 && code < 0x80)
			abort();
		run = 0;
		before = code;
	}
}

#endif
