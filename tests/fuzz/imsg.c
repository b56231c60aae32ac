/* Any bytes as frames: what decodes must encode back to the same bytes. */
#include <stdlib.h>

#include "imsg/imsg.h"
#include "lib/base/fields.h"

int LLVMFuzzerTestOneInput(const uint8_t *, size_t);

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor cursor = { .rest = { (const char *)data, size } };
	enum proc_id from =
	    (enum proc_id)(cursor_uint(&cursor, 1) % PROC_COUNT);
	enum proc_id to = (enum proc_id)(cursor_uint(&cursor, 1) % PROC_COUNT);
	struct str input = cursor.rest;
	struct buf again = { 0 };
	struct imsg message;
	const char *error;

	if (fields_valid(input))
		fields_integer(input, "", 0);
	while (imsg_decode(&input, from, to, &message, &error) == IMSG_COMPLETE)
		imsg_encode(&again, from, to, &message);
	if (!str_equal(buf_str(&again),
		str_slice(cursor.rest, 0, cursor.rest.len - input.len)))
		abort();
	buf_free(&again);
	return 0;
}
