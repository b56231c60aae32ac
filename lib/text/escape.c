/* Make text inert, so that it can neither drive a terminal nor hide. */
#include <string.h>

#include "lib/text/escape.h"
#include "lib/text/sequence.h"
#include "lib/text/utf8.h"

#define BYTES_OF(c) (UINT64_C(0x0101010101010101) * (c))

enum reader {
	READER_LINE, /* a person, on one line */
	READER_TEXT, /* a person */
	READER_MODEL
};

/* How many bytes at the start are printable ASCII, tabs or newlines. */
static size_t
plain_length(struct str text, enum reader reader)
{
	size_t at = 0;

	while (at < text.len) {
		uint64_t word;

		/* Eight at a time, while each is between space and tilde. */
		if (text.len - at >= sizeof(word)) {
			memcpy(&word, text.ptr + at, sizeof(word));
			if ((((word - BYTES_OF(' ')) | (word + BYTES_OF(1)) |
				 word) &
				BYTES_OF(0x80)) == 0) {
				at += sizeof(word);
				continue;
			}
		}
		while (at < text.len &&
		    (unsigned char)(text.ptr[at] - ' ') <= '~' - ' ')
			at++;
		if (at == text.len || reader == READER_LINE ||
		    (text.ptr[at] != '\n' && text.ptr[at] != '\t'))
			break;
		at++;
	}
	return at;
}

/* How many bytes of invisible characters at the start may stay. */
static size_t
kept_length(uint32_t base, struct str text, enum reader reader)
{
	size_t len = sequence_length(base, text);

	if (len > 0 || reader != READER_MODEL)
		return len;
	/* On a terminal, these two could move what is shown. */
	return str_starts(text, "\r\n") ? 1 : sequence_mark_length(base, text);
}

static void
escape(struct buf *out, struct str text, enum reader reader)
{
	uint32_t base = 0; /* the last character, if it was visible */

	buf_reserve(out, text.len);
	while (text.len > 0) {
		size_t len = plain_length(text, reader), kept;
		uint32_t code = 0;

		if (len > 0) {
			buf_add(out, text.ptr, len);
			base = (unsigned char)text.ptr[len - 1];
		} else if ((len = utf8_decode(text, &code)) > 0 &&
		    !utf8_is_hidden(code)) {
			buf_add(out, text.ptr, len);
			base = code;
		} else {
			if ((kept = kept_length(base, text, reader)) > 0)
				buf_add(out, text.ptr, len = kept);
			else
				len = escape_character(out, text);
			base = 0;
		}
		text = str_slice(text, len, text.len);
	}
}

size_t
escape_character(struct buf *out, struct str text)
{
	uint32_t code = 0;
	size_t len = utf8_decode(text, &code);

	if (len > 1)
		buf_printf(out, "\\u{%x}", code);
	else if (code == '\n' || code == '\t')
		buf_add_text(out, code == '\n' ? "\\n" : "\\t");
	else
		buf_printf(out, "\\x%02x", (unsigned char)text.ptr[0]);
	return len > 1 ? len : 1;
}

size_t
escape_parse(struct str text, uint32_t *code)
{
	bool is_byte = str_starts(text, "\\x");
	size_t at = is_byte ? 2 : 3, end = is_byte ? 4 : 8;
	uint32_t value = 0;

	if (!is_byte && !str_starts(text, "\\u{"))
		return 0;
	for (; at < end && at < text.len; at++) {
		size_t digit = str_find(
		    STR("0123456789abcdef"), str_slice(text, at, at + 1));

		if (digit == STR_NONE)
			break;
		value = value << 4 | (uint32_t)digit;
	}
	if (!is_byte) {
		if (value < 0x80 || !utf8_is_hidden(value) ||
		    text.ptr[3] == '0' ||
		    !str_starts(str_slice(text, at, text.len), "}"))
			return 0;
		*code = value;
		return at + 1;
	}
	if (at < end || value == '\n' || value == '\t' ||
	    (value >= ' ' && value <= '~' && value != '<'))
		return 0;
	*code = value < 0x80 ? value : ESCAPE_INVALID + value;
	return at;
}

void
escape_text(struct buf *out, struct str text)
{
	escape(out, text, READER_TEXT);
}

void
escape_line(struct buf *out, struct str text)
{
	escape(out, text, READER_LINE);
}

void
escape_reveal(struct buf *out, struct str text)
{
	escape(out, text, READER_MODEL);
}

size_t
escape_unfinished(struct str text)
{
	size_t end = text.len - utf8_unfinished(text), at = end;
	bool is_attached = true; /* what is at "at" may need what is before */

	while (at > 0 && end - at <= 2 * SEQUENCE_MAX) {
		size_t start = at - 1;
		uint32_t code = 0;

		while (start > 0 && at - start < 4 &&
		    (text.ptr[start] & 0xc0) == 0x80)
			start--;
		if (utf8_decode(str_slice(text, start, at), &code) !=
		    at - start)
			break;
		if (code >= 0x80 && utf8_is_hidden(code))
			is_attached = true;
		else if (is_attached && code > ' ')
			is_attached = false;
		else
			break;
		at = start;
	}
	return text.len - at;
}

/* After a backslash, they make a line look continued. */
static bool
is_trailing_blanks(struct str text)
{
	size_t n = 0;

	while (n < text.len && (text.ptr[n] == ' ' || text.ptr[n] == '\t'))
		n++;
	return n > 0 && n < text.len && text.ptr[n] == '\n';
}

void
escape_code(struct buf *out, struct str text)
{
	struct buf inert = { 0 };
	uint32_t previous = 0, code;
	size_t len;

	escape_text(&inert, text);
	text = buf_str(&inert);
	while ((len = utf8_decode(text, &code)) > 0) {
		/* These end no word and begin no comment. */
		if (utf8_is_false_space(code))
			buf_printf(out, "\\u{%x}", code);
		else if (previous == '\\' && is_trailing_blanks(text))
			buf_printf(out, "\\x%02x", code);
		else
			buf_add(out, text.ptr, len);
		previous = code;
		text = str_slice(text, len, text.len);
	}
	buf_free(&inert);
}
