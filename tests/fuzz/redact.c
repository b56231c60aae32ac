/* Any text around a configured secret and a token: neither gets through. */
#include <sodium.h>
#include <stdlib.h>

#include "lib/text/redact.h"

#define KEY STR("0123456789abcdef0123456789abcdef")
#define SECRET STR("open sesame, open")
#define TOKEN_BODY "aB3dE5gH7jaB3dE5gH7jaB3dE5gH7jaB3dE5gH7j"

int LLVMFuzzerTestOneInput(const uint8_t *, size_t);

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct redactor redactor;
	struct str input = { (const char *)data, size };
	struct buf text = { 0 }, out = { 0 };

	if (redactor.count == 0) {
		struct fingerprint print;

		if (sodium_init() < 0)
			abort();
		print = secret_fingerprint(SECRET, KEY);
		redact_init(&redactor, STR("session"), KEY);
		redact_learn(&redactor, &print);
	}
	/* Text changes only by gaining a marker. */
	redact_text(&redactor, &out, input);
	if (!str_equal(buf_str(&out), input) &&
	    !redact_has_marker(&redactor, buf_str(&out)))
		abort();

	buf_add_str(&text, str_slice(input, 0, size / 2));
	buf_add_str(&text, SECRET);
	buf_add_str(&text, str_slice(input, size / 2, size));
	buf_add_text(&text, " ghp_" TOKEN_BODY);
	buf_truncate(&out, 0);
	redact_text(&redactor, &out, buf_str(&text));
	if (str_find(buf_str(&out), SECRET) != STR_NONE ||
	    str_ends(buf_str(&out), TOKEN_BODY))
		abort();
	buf_free(&text);
	buf_free(&out);
	return 0;
}
