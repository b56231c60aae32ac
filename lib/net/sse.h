/* Server-sent events: bytes in, each event's data out.  No I/O. */
#ifndef LIB_NET_SSE_H
#define LIB_NET_SSE_H

#include "lib/base/buf.h"

#define SSE_EVENT_MAX (8 * MIB)

/* Zeroed at the start of a stream. */
struct sse {
	struct buf line; /* unfinished */
	struct buf data;
	bool after_cr;
	bool past_first_line;
};

typedef void sse_handler(void *context, struct str data);

/* False if an event is longer than SSE_EVENT_MAX. */
bool sse_feed(struct sse *, struct str, sse_handler *, void *context);
/* The stream ended cleanly: deliver an event that lacks its blank line. */
void sse_finish(struct sse *, sse_handler *, void *context);
void sse_free(struct sse *);

#endif
