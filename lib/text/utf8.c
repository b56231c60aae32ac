/* Strict UTF-8, and the characters that a reader cannot see. */
#include "lib/text/utf8.h"

/* Controls, separators, and Unicode's default-ignorable code points. */
static const struct {
	uint32_t first, last;
} hidden[] = {
	{ 0x0000, 0x001f },   /* C0 controls */
	{ 0x007f, 0x009f },   /* delete, C1 controls */
	{ 0x00ad, 0x00ad },   /* soft hyphen */
	{ 0x034f, 0x034f },   /* grapheme joiner */
	{ 0x061c, 0x061c },   /* Arabic letter mark */
	{ 0x115f, 0x1160 },   /* Hangul fillers */
	{ 0x17b4, 0x17b5 },   /* Khmer inherent vowels */
	{ 0x180b, 0x180f },   /* Mongolian selectors */
	{ 0x200b, 0x200f },   /* zero width, direction marks */
	{ 0x2028, 0x202e },   /* line separators, embeddings, overrides */
	{ 0x2060, 0x206f },   /* joiner, invisible operators, isolates */
	{ 0x3164, 0x3164 },   /* Hangul filler */
	{ 0xfe00, 0xfe0f },   /* variation selectors */
	{ 0xfeff, 0xfeff },   /* byte order mark */
	{ 0xffa0, 0xffa0 },   /* Hangul filler */
	{ 0xfff0, 0xfffb },   /* annotations */
	{ 0x1bca0, 0x1bca3 }, /* shorthand format controls */
	{ 0x1d173, 0x1d17a }, /* musical format controls */
	{ 0xe0000, 0xe0fff }, /* tags, more variation selectors */
};

static bool
is_continuation(char byte)
{
	return ((unsigned char)byte & 0xc0) == 0x80;
}

/* How long a character with this first byte is; 0 if none starts so. */
static size_t
announced_length(char first)
{
	unsigned char byte = (unsigned char)first;

	if (byte < 0x80)
		return 1;
	if (byte < 0xc2 || byte > 0xf4)
		return 0;
	return byte < 0xe0 ? 2 : byte < 0xf0 ? 3 : 4;
}

size_t
utf8_decode(struct str s, uint32_t *code)
{
	static const uint32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };
	size_t len = s.len > 0 ? announced_length(s.ptr[0]) : 0;
	uint32_t value;

	if (len == 0 || len > s.len)
		return 0;
	value = (unsigned char)s.ptr[0] & (len == 1 ? 0x7f : 0x7f >> len);
	for (size_t i = 1; i < len; i++) {
		if (!is_continuation(s.ptr[i]))
			return 0;
		value = value << 6 | ((unsigned char)s.ptr[i] & 0x3f);
	}
	if (value < least[len] || value > 0x10ffff ||
	    (value >= 0xd800 && value <= 0xdfff))
		return 0;
	*code = value;
	return len;
}

void
utf8_encode(struct buf *out, uint32_t code)
{
	static const uint32_t lead[] = { 0x00, 0xc0, 0xe0, 0xf0 };
	int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);

	buf_add_byte(out, (int)(lead[more] | code >> 6 * more));
	while (more-- > 0)
		buf_add_byte(out, (int)(0x80 | (code >> 6 * more & 0x3f)));
}

bool
utf8_valid(struct str s)
{
	uint32_t code;

	for (size_t i = 0, len; i < s.len; i += len) {
		len = 1;
		if ((unsigned char)s.ptr[i] >= 0x80 &&
		    (len = utf8_decode(str_slice(s, i, s.len), &code)) == 0)
			return false;
	}
	return true;
}

size_t
utf8_unfinished(struct str s)
{
	for (size_t n = 1; n <= 3 && n <= s.len; n++)
		if (!is_continuation(s.ptr[s.len - n]))
			return announced_length(s.ptr[s.len - n]) > n ? n : 0;
	return 0;
}

struct str
utf8_head(struct str s, size_t max)
{
	if (s.len > max) {
		s.len = max;
		s.len -= utf8_unfinished(s);
	}
	return s;
}

struct str
utf8_tail(struct str s, size_t max)
{
	if (s.len <= max)
		return s;
	s = str_slice(s, s.len - max, s.len);
	for (int n = 0; n < 3 && s.len > 0 && is_continuation(s.ptr[0]); n++)
		s = str_slice(s, 1, s.len);
	return s;
}

bool
utf8_is_hidden(uint32_t code)
{
	for (size_t i = 0; i < NITEMS(hidden) && code >= hidden[i].first; i++)
		if (code <= hidden[i].last)
			return true;
	return false;
}

bool
utf8_is_false_space(uint32_t code)
{
	return code == 0xa0 || code == 0x1680 ||
	    (code >= 0x2000 && code <= 0x200a) || code == 0x202f ||
	    code == 0x205f || code == 0x2800 || code == 0x3000;
}
