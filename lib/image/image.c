/* Read an image's type from its signature, and its size from its header. */
#include <inttypes.h>

#include "lib/image/image.h"

static uint64_t
big_endian(struct cursor *cursor, size_t width)
{
	uint64_t value = 0;

	while (width-- > 0)
		value = value << 8 | cursor_uint(cursor, 1);
	return value;
}

static void
measure_png(struct image_header *header, struct cursor *cursor)
{
	cursor_bytes(cursor, 12);
	if (!str_is(cursor_bytes(cursor, 4), "IHDR"))
		return;
	header->width = big_endian(cursor, 4);
	header->height = big_endian(cursor, 4);
}

/* The markers from C0 to CF start a frame, but for three. */
static bool
starts_frame(uint64_t marker)
{
	return (marker & 0xf0) == 0xc0 && marker != 0xc4 && marker != 0xc8 &&
	    marker != 0xcc;
}

static void
measure_jpeg(struct image_header *header, struct cursor *cursor)
{
	cursor_bytes(cursor, 2);
	while (cursor_uint(cursor, 1) == 0xff) {
		uint64_t marker, length;

		while ((marker = cursor_uint(cursor, 1)) == 0xff)
			continue;
		if ((length = big_endian(cursor, 2)) < 2)
			return;
		if (starts_frame(marker)) {
			cursor_bytes(cursor, 1);
			header->height = big_endian(cursor, 2);
			header->width = big_endian(cursor, 2);
			return;
		}
		cursor_bytes(cursor, (size_t)length - 2);
	}
}

static void
measure_gif(struct image_header *header, struct cursor *cursor)
{
	cursor_bytes(cursor, 6);
	header->width = cursor_uint(cursor, 2);
	header->height = cursor_uint(cursor, 2);
}

/* The first chunk is of a lossy, a lossless or an extended file. */
static void
measure_webp(struct image_header *header, struct cursor *cursor)
{
	struct str chunk = str_slice(cursor_bytes(cursor, 20), 12, 16);
	uint64_t bits;

	if (str_is(chunk, "VP8 ")) {
		cursor_bytes(cursor, 6);
		header->width = cursor_uint(cursor, 2) & 0x3fff;
		header->height = cursor_uint(cursor, 2) & 0x3fff;
	} else if (str_is(chunk, "VP8L")) {
		bits = cursor_uint(cursor, 5) >> 8;
		header->width = (bits & 0x3fff) + 1;
		header->height = (bits >> 14 & 0x3fff) + 1;
	} else if (str_is(chunk, "VP8X")) {
		cursor_bytes(cursor, 4);
		header->width = cursor_uint(cursor, 3) + 1;
		header->height = cursor_uint(cursor, 3) + 1;
	}
}

static const struct format {
	const char *type;
	const char *start;
	const char *at_eight; /* what follows the first eight bytes */
	void (*measure)(struct image_header *, struct cursor *);
} formats[] = {
	{ "image/png", "\x89PNG\r\n\x1a\n", "", measure_png },
	{ "image/jpeg", "\xff\xd8\xff", "", measure_jpeg },
	{ "image/gif", "GIF87a", "", measure_gif },
	{ "image/gif", "GIF89a", "", measure_gif },
	{ "image/webp", "RIFF", "WEBP", measure_webp },
};

static const struct format *
find_format(struct str bytes)
{
	for (size_t i = 0; i < NITEMS(formats); i++)
		if (str_starts(bytes, formats[i].start) &&
		    str_starts(
			str_slice(bytes, 8, bytes.len), formats[i].at_eight))
			return &formats[i];
	return NULL;
}

const char *
image_type(struct str bytes)
{
	const struct format *format = find_format(bytes);

	return format != NULL ? format->type : NULL;
}

bool
image_check(struct image_header *header, struct str bytes, struct buf *error)
{
	const struct format *format = find_format(bytes);
	struct cursor cursor = { .rest = bytes };

	if (format == NULL) {
		buf_add_text(error, "it is not a PNG, JPEG, GIF or WebP image");
		return false;
	}
	*header = (struct image_header){ .type = format->type };
	format->measure(header, &cursor);
	if (bytes.len > IMAGE_MAX)
		buf_printf(error,
		    "the image is larger than %zu MiB; make a smaller copy",
		    IMAGE_MAX / MIB);
	else if (cursor.failed || header->width == 0 || header->height == 0)
		buf_add_text(error, "the image's header is damaged");
	else if (header->width > IMAGE_SIDE_MAX ||
	    header->height > IMAGE_SIDE_MAX)
		buf_printf(error,
		    "the image is %" PRIu64 "x%" PRIu64
		    ", and a side may have %d pixels; make a smaller copy",
		    header->width, header->height, IMAGE_SIDE_MAX);
	else
		return true;
	return false;
}
