/* Images, known by their headers alone.  No pixel is ever decoded.  No I/O. */
#ifndef LIB_IMAGE_IMAGE_H
#define LIB_IMAGE_IMAGE_H

#include "lib/base/buf.h"

/* The most that every large provider takes: 10 MB of base64, 8,000 pixels. */
#define IMAGE_MAX (7 * MIB)
#define IMAGE_TOTAL_MAX (18 * MIB) /* in a request */
#define IMAGE_SIDE_MAX 8000
#define IMAGE_SIGNATURE_MAX 12 /* bytes that image_type() looks at */

struct image_header {
	const char *type;
	uint64_t width;
	uint64_t height;
};

/* "image/png", "image/jpeg", "image/gif" or "image/webp"; or NULL. */
const char *image_type(struct str bytes);
/* Whether a model can be shown the file.  If not, append why to error. */
bool image_check(struct image_header *, struct str bytes, struct buf *error);

#endif
