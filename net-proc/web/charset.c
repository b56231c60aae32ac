/* Find a page's declared charset, and decode it. */
#include <ctype.h>
#include <string.h>

#include "lib/text/utf8.h"
#include "net-proc/web/charset.h"

#define REPLACEMENT 0xfffd
#define PRESCAN_MAX (4 * KIB)

/* word is in lower case. */
static size_t
find_nocase(struct str text, const char *word)
{
	size_t len = strlen(word);

	for (size_t i = 0; i + len <= text.len; i++)
		if (str_is_nocase(str_slice(text, i, i + len), word))
			return i;
	return STR_NONE;
}

static bool
in_label(char c)
{
	return isalnum((unsigned char)c) || c == '-' || c == '_';
}

struct str
charset_parameter(struct str text)
{
	size_t at = find_nocase(text, "charset"), end = 0;

	if (at == STR_NONE)
		return STR("");
	text = str_trim(str_slice(text, at + strlen("charset"), text.len));
	if (!str_starts(text, "="))
		return STR("");
	text = str_trim(str_slice(text, 1, text.len));
	if (str_starts(text, "\"") || str_starts(text, "'"))
		text = str_slice(text, 1, text.len);
	while (end < text.len && in_label(text.ptr[end]))
		end++;
	return str_slice(text, 0, end);
}

struct str
charset_of_html(struct str html)
{
	struct str rest = str_slice(html, 0, PRESCAN_MAX), tag, label;

	while (str_split(&rest, '>', &tag)) {
		label = charset_parameter(
		    str_slice(tag, find_nocase(tag, "<meta"), tag.len));
		/* The tag was readable as ASCII, so the page is not UTF-16. */
		if (label.len > 0 && find_nocase(label, "utf-16") != 0)
			return label;
	}
	return STR("");
}

static void
decode_utf8(struct buf *out, struct str bytes)
{
	while (bytes.len > 0) {
		uint32_t code;
		size_t len = utf8_decode(bytes, &code);

		utf8_encode(out, len > 0 ? code : REPLACEMENT);
		bytes = str_slice(bytes, len > 0 ? len : 1, bytes.len);
	}
}

static uint32_t
unit_at(struct str bytes, size_t at, bool big_endian)
{
	const unsigned char *byte = (const unsigned char *)bytes.ptr;

	if (at + 2 > bytes.len)
		return 0;
	return (uint32_t)byte[at + !big_endian] << 8 | byte[at + big_endian];
}

static void
decode_utf16(struct buf *out, struct str bytes, bool big_endian)
{
	for (size_t at = 0; at + 2 <= bytes.len; at += 2) {
		uint32_t code = unit_at(bytes, at, big_endian);
		uint32_t low = unit_at(bytes, at + 2, big_endian);

		if ((code & 0xfc00) == 0xd800 && (low & 0xfc00) == 0xdc00) {
			code = 0x10000 + ((code & 0x3ff) << 10) + (low & 0x3ff);
			at += 2;
		} else if ((code & 0xf800) == 0xd800) {
			code = REPLACEMENT;
		}
		utf8_encode(out, code);
	}
}

static void
decode_table(struct buf *out, struct str bytes, const struct charset *table)
{
	const unsigned char *byte = (const unsigned char *)bytes.ptr;

	for (size_t at = 0; at < bytes.len; at++) {
		unsigned lead = byte[at];
		unsigned trail = at + 1 < bytes.len ? byte[at + 1] : 0;
		uint32_t code;

		if (lead < 0x80) {
			buf_add_byte(out, (int)lead);
			continue;
		}
		code = table->single[lead - 0x80];
		if (code == 0 && table->pairs != NULL &&
		    trail >= CHARSET_TRAIL_MIN) {
			code =
			    table
				->pairs[lead - 0x80][trail - CHARSET_TRAIL_MIN];
			at += code != 0 || trail >= 0x80;
		}
		utf8_encode(out, code != 0 ? code : REPLACEMENT);
	}
}

static const struct charset *
find_table(struct str label)
{
	for (const struct charset *table = charset_tables;
	     table->labels != NULL && label.len > 0; table++) {
		struct str rest = str_from(table->labels), one;

		while (str_split(&rest, ' ', &one))
			if (one.len == label.len &&
			    strncasecmp(one.ptr, label.ptr, one.len) == 0)
				return table;
	}
	return NULL;
}

bool
charset_decode(struct buf *out, struct str bytes, struct str label)
{
	const struct charset *table = find_table(label);

	if (str_starts(bytes, "\xef\xbb\xbf")) {
		decode_utf8(out, str_slice(bytes, 3, bytes.len));
	} else if (str_starts(bytes, "\xfe\xff") ||
	    str_starts(bytes, "\xff\xfe")) {
		decode_utf16(out, str_slice(bytes, 2, bytes.len),
		    str_starts(bytes, "\xfe"));
	} else if (find_nocase(label, "utf-16") == 0) {
		decode_utf16(out, bytes, str_is_nocase(label, "utf-16be"));
	} else if (table != NULL) {
		decode_table(out, bytes, table);
	} else if (str_is_nocase(label, "utf-8") ||
	    str_is_nocase(label, "utf8")) {
		decode_utf8(out, bytes);
	} else {
		/* A page that was cut short may end within a character. */
		if (utf8_valid(bytes) ||
		    (bytes.len >= MIB &&
			utf8_valid(str_slice(
			    bytes, 0, bytes.len - utf8_unfinished(bytes)))))
			decode_utf8(out, bytes);
		else
			decode_table(out, bytes, &charset_tables[0]);
		return label.len == 0;
	}
	return true;
}
