/* Images' headers.  Whatever passes is within the stated bounds. */
#include <stdlib.h>

#include "lib/image/image.h"

int LLVMFuzzerTestOneInput(const uint8_t *, size_t);

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct str bytes = { (const char *)data, size };
	struct image_header header;
	struct buf error = { 0 };

	if (image_check(&header, bytes, &error)) {
		if (header.type !=
			image_type(str_slice(bytes, 0, IMAGE_SIGNATURE_MAX)) ||
		    header.width - 1 >= IMAGE_SIDE_MAX ||
		    header.height - 1 >= IMAGE_SIDE_MAX)
			abort();
	} else if (error.len == 0) {
		abort();
	}
	buf_free(&error);
	return 0;
}
