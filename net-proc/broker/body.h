/* Finding a request's body among the client's bytes.  Pure. */
#ifndef NET_BROKER_BODY_H
#define NET_BROKER_BODY_H

#include "lib/base/buf.h"

#define BODY_LINE_MAX KIB /* a chunk's size line, or a trailer */

/* Start at BODY_NONE, at BODY_WHOLE with a length, or at BODY_SIZE. */
struct body {
	enum body_state {
		BODY_NONE, /* it has ended, or never was */
		BODY_WHOLE,
		BODY_SIZE,
		BODY_CHUNK,
		BODY_CHUNK_END,
		BODY_TRAILER,
		BODY_BAD
	} state;
	uint64_t left;
};

/*
 * Take up to max bytes of content from *input, passing over any framing.  None
 * means that more input is needed, unless the state is BODY_NONE or BODY_BAD.
 */
struct str body_take(struct body *, struct str *input, size_t max);

#endif
