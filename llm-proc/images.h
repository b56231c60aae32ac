/* The images that go with one message or result.  No I/O. */
#ifndef LLM_IMAGES_H
#define LLM_IMAGES_H

#include "lib/image/image.h"

/* In one request.  Past these, providers refuse it or want smaller images. */
#define IMAGES_COUNT_MAX 20
#define IMAGES_BYTES_MAX (IMAGE_TOTAL_MAX / 3 * 4) /* of base64 */

struct image {
	struct buf source; /* where it came from, such as a path */
	struct buf data;   /* base64, so it needs no escaping */
	const char *type;
	uint64_t tokens; /* an estimate */
};

/* Zeroed, it is empty.  The oldest comes first. */
struct images {
	struct image *each;
	size_t count;
	size_t bytes;
	uint64_t tokens;
};

/* False if a model cannot be shown it; then why is appended to error. */
bool images_add(
    struct images *, struct str source, struct str base64, struct buf *error);
/* Remove the oldest, and add a note of that to what the model is told. */
void images_drop_first(struct images *, struct buf *content, const char *why);
void images_note_absence(struct buf *content, struct str source, const char *);
/* Append the words that go before an image. */
void images_label(struct buf *, const struct image *);
void images_free(struct images *);

#endif
