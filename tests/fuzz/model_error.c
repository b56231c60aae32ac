/*
 * A model server's errors.  What the user is shown is one line without the key.
 */
#include <stdlib.h>

#include "llm-proc/failure.h"

#define KEY STR("sk-12345")

int LLVMFuzzerTestOneInput(const uint8_t *, size_t);

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct str text = { (const char *)data, size };
	struct failure failure = { 0 };
	struct buf line = { 0 };

	failure_from_body(&failure, 400 + (int)(size % 130), text);
	failure_describe(&line, &failure, KEY);
	if (failure.kind == FAILURE_NONE || failure.delay_ms < 0 ||
	    failure_retry_after(text, 1000) < 0 ||
	    line.len > 2 * (size_t)FAILURE_QUOTE_MAX ||
	    str_has_byte(buf_str(&line), '\n') ||
	    str_find(buf_str(&line), KEY) != STR_NONE)
		abort();
	failure_free(&failure);
	buf_free(&line);
	return 0;
}
