/* Make text inert, so that it can neither drive a terminal nor hide. */
#include "lib/text/escape.h"
#include "lib/text/utf8.h"

#define EMOJI_SELECTOR 0xfe0f

/* One selector after a symbol only picks its style, as in a warning sign. */
static bool
is_emoji_style(uint32_t previous, uint32_t code)
{
	return code == EMOJI_SELECTOR &&
	    ((previous >= 0x2100 && previous <= 0x2bff) ||
		(previous >= 0x1f000 && previous <= 0x1faff));
}

static bool
is_plain(char byte, bool keep_layout)
{
	return (byte >= ' ' && byte <= '~') ||
	    (keep_layout && (byte == '\n' || byte == '\t'));
}

static void
escape(struct buf *out, struct str text, bool keep_layout)
{
	uint32_t previous = 0;

	buf_reserve(out, text.len);
	while (text.len > 0) {
		uint32_t code = 0;
		size_t len = 0;

		while (len < text.len && is_plain(text.ptr[len], keep_layout))
			len++;
		if (len == 0)
			len = utf8_decode(text, &code);

		if (len == 0 || text.ptr[0] == '\0' ||
		    (code > 0 && code < 0x80)) {
			if (code == '\n' || code == '\t')
				buf_add_text(out, code == '\n' ? "\\n" : "\\t");
			else
				buf_printf(
				    out, "\\x%02x", (unsigned char)text.ptr[0]);
			len = 1;
		} else if (code > 0 && utf8_is_hidden(code) &&
		    !is_emoji_style(previous, code)) {
			buf_printf(out, "\\u{%x}", code);
		} else {
			buf_add(out, text.ptr, len);
		}
		previous = code;
		text = str_slice(text, len, text.len);
	}
}

void
escape_text(struct buf *out, struct str text)
{
	escape(out, text, true);
}

void
escape_line(struct buf *out, struct str text)
{
	escape(out, text, false);
}

/* They look like a space, but end no word and begin no comment. */
static bool
is_false_space(uint32_t code)
{
	return code == 0xa0 || code == 0x1680 ||
	    (code >= 0x2000 && code <= 0x200a) || code == 0x202f ||
	    code == 0x205f || code == 0x2800 || code == 0x3000;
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
		if (is_false_space(code))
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
