/* Event streams.  Where the bytes are split must not change the events. */
#include <stdlib.h>

#include "lib/net/sse.h"

int LLVMFuzzerTestOneInput(const uint8_t *, size_t);

static void
collect(void *events, struct str data)
{
	buf_add_counted(events, data);
}

static void
read_in_steps(struct buf *events, struct str text, size_t step)
{
	struct sse sse = { 0 };

	for (size_t at = 0; at < text.len; at += step)
		sse_feed(&sse, str_slice(text, at, at + step), collect, events);
	sse_finish(&sse, collect, events);
	sse_free(&sse);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct str text = { (const char *)data, size };
	struct buf whole = { 0 }, split = { 0 };

	read_in_steps(&whole, text, size);
	read_in_steps(&split, text, 1 + size % 5);
	if (!str_equal(buf_str(&whole), buf_str(&split)))
		abort();
	buf_free(&whole);
	buf_free(&split);
	return 0;
}
