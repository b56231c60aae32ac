/* Giving one form to characters that look the same. */
#include <sys/param.h>

#include <limits.h>
#include <stdlib.h>

#include "lib/text/compose.h"
#include "lib/text/escape.h"
#include "lib/text/fold.h"
#include "lib/text/utf8.h"

#define CODES 0x110000
#define NAMED_MAX 4

static uint32_t
plain_form(uint32_t code)
{
	if ((code >= 0x2010 && code <= 0x2015) || code == 0x2212)
		return '-';
	if (code >= 0x2018 && code <= 0x201f)
		return code <= 0x201b ? '\'' : '"';
	return utf8_is_false_space(code) ? ' ' : code;
}

size_t
fold_next(struct str text, uint32_t *code)
{
	uint32_t mark, whole;
	size_t len = 1, more;

	*code = (unsigned char)text.ptr[0];
	if (*code == '\r' && str_starts(text, "\r\n")) {
		*code = '\n';
		return 2;
	}
	if (*code == '\\' && (more = escape_parse(text, code)) > 0)
		return more;
	if (*code >= 0x80 && (len = utf8_decode(text, code)) == 0) {
		*code += ESCAPE_INVALID;
		return 1;
	}
	while (len < text.len && (unsigned char)text.ptr[len] >= 0x80 &&
	    (more = utf8_decode(str_slice(text, len, text.len), &mark)) > 0 &&
	    (whole = compose(*code, mark)) != 0) {
		*code = whole;
		len += more;
	}
	*code = plain_form(*code);
	return len;
}

void
fold_text(struct buf *out, struct str text)
{
	size_t copied = 0;
	uint32_t code;

	for (size_t at = 0, len; at < text.len; at += len) {
		len = fold_next(
		    (struct str){ text.ptr + at, text.len - at }, &code);
		if (len == 1 && code < 0x80)
			continue;
		buf_add_str(out, str_slice(text, copied, at));
		utf8_encode(out, code);
		copied = at + len;
	}
	buf_add_str(out, str_slice(text, copied, text.len));
}

size_t
fold_length(uint32_t code)
{
	return code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
}

bool
fold_equal(struct str a, struct str b)
{
	uint32_t in_a = 0, in_b = 0;

	while (a.len > 0 && b.len > 0 && in_a == in_b) {
		a = str_slice(a, fold_next(a, &in_a), a.len);
		b = str_slice(b, fold_next(b, &in_b), b.len);
	}
	return a.len == 0 && b.len == 0 && in_a == in_b;
}

bool
fold_may_have_twin(struct str name)
{
	for (size_t i = 0; i < name.len; i++)
		if ((unsigned char)name.ptr[i] >= 0x80 ||
		    str_has_byte(STR(" '\"\\"), name.ptr[i]))
			return true;
	return false;
}

/* Take the next character beyond ASCII; false at the end. */
static bool
next_wide(struct str *rest, uint32_t *code)
{
	for (size_t at = 0, len; at < rest->len; at++) {
		if ((unsigned char)rest->ptr[at] >= 0x80 &&
		    (len = utf8_decode(str_slice(*rest, at, rest->len), code)) >
			0) {
			*rest = str_slice(*rest, at + len, rest->len);
			return true;
		}
	}
	return false;
}

bool
fold_name_missing(
    struct buf *out, const char *words, struct str text, struct str other)
{
	unsigned char *known = xcalloc(CODES / CHAR_BIT, 1);
	size_t named = 0;
	uint32_t code;

	while (next_wide(&other, &code))
		setbit(known, code);
	while (named < NAMED_MAX && next_wide(&text, &code)) {
		if (isclr(known, code))
			buf_printf(
			    out, "%sU+%04X", named++ == 0 ? words : ", ", code);
		setbit(known, code);
	}
	free(known);
	return named > 0;
}
