/* Check images, estimate what they cost, and word what the model is told. */
#include <stdlib.h>
#include <string.h>

#include <sodium.h>

#include "lib/image/image.h"
#include "lib/text/wrap.h"
#include "llm-proc/images.h"

/* Servers scale a large image down.  Their counts correct the estimate. */
#define PIXELS_PER_TOKEN 750
#define TOKENS_MIN 100
#define TOKENS_MAX 1600

static uint64_t
estimate(const struct image_header *header)
{
	uint64_t tokens =
	    TOKENS_MIN + header->width * header->height / PIXELS_PER_TOKEN;

	return tokens < TOKENS_MAX ? tokens : TOKENS_MAX;
}

/* Anything but base64 leaves it empty, which is no image. */
static void
decode(struct buf *bytes, struct str base64)
{
	size_t length;

	if (base64.len > 0 &&
	    sodium_base642bin((unsigned char *)buf_reserve(bytes, base64.len),
		base64.len, base64.ptr, base64.len, NULL, &length, NULL,
		sodium_base64_VARIANT_ORIGINAL) == 0)
		buf_commit(bytes, length);
}

bool
images_add(struct images *images, struct str source, struct str base64,
    struct buf *error)
{
	struct image_header header;
	struct buf bytes = { 0 };
	struct image *image;
	bool is_good;

	decode(&bytes, base64);
	is_good = image_check(&header, buf_str(&bytes), error);
	buf_free(&bytes);
	if (!is_good)
		return false;
	images->each =
	    xreallocarray(images->each, images->count + 1, sizeof(*image));
	image = &images->each[images->count++];
	*image =
	    (struct image){ .type = header.type, .tokens = estimate(&header) };
	buf_set(&image->source, source);
	buf_set(&image->data, base64);
	images->bytes += base64.len;
	images->tokens += image->tokens;
	return true;
}

void
images_note_absence(struct buf *content, struct str source, const char *why)
{
	struct buf note = { 0 };

	buf_printf(&note, "You cannot see the image from %.*s: %s.",
	    STR_ARG(source), why);
	wrap_block(content, WRAP_NOTE, STR(""), buf_str(&note));
	buf_free(&note);
}

void
images_drop_first(struct images *images, struct buf *content, const char *why)
{
	struct image *image = &images->each[0];

	images_note_absence(content, buf_str(&image->source), why);
	images->bytes -= image->data.len;
	images->tokens -= image->tokens;
	buf_free(&image->source);
	buf_free(&image->data);
	memmove(image, image + 1, --images->count * sizeof(*image));
}

void
images_label(struct buf *out, const struct image *image)
{
	wrap_block(out, WRAP_EXTERNAL, buf_str(&image->source),
	    STR("[The image that follows belongs here.]"));
}

void
images_free(struct images *images)
{
	for (size_t i = 0; i < images->count; i++) {
		buf_free(&images->each[i].source);
		buf_free(&images->each[i].data);
	}
	free(images->each);
	*images = (struct images){ 0 };
}
