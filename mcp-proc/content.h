/* The result of tools/call, as text and images for the model.  Pure. */
#ifndef MCP_CONTENT_H
#define MCP_CONTENT_H

#include "lib/text/value.h"

#define CONTENT_TEXT_MAX (2 * MIB) /* the middle of any more is cut */

struct content {
	bool failed;
	struct buf text;
	struct buf images; /* a list of files' contents */
	size_t image_count;
	uint64_t full_size; /* both only if the text was cut */
	struct buf full_hash;
};

void content_from_result(struct content *, json_object *result);
void content_free(struct content *);

#endif
