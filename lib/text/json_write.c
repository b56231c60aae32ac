/* Lists of fields as JSON text that is safe to show on a terminal. */
#include <inttypes.h>
#include <string.h>

#include "lib/base/fields.h"
#include "lib/text/json.h"
#include "lib/text/utf8.h"

#define REPLACEMENT 0xfffd

static void add_list(struct buf *, struct str, bool named, const char *first);

static bool
is_plain(unsigned char c)
{
	return c >= ' ' && c < 0x7f && c != '"' && c != '\\';
}

static void
add_character(struct buf *out, uint32_t code)
{
	static const char short_forms[] = { ['\t'] = 't',
		['\n'] = 'n',
		['\r'] = 'r',
		['"'] = '"',
		['\\'] = '\\' };

	if (code < sizeof(short_forms) && short_forms[code] != '\0')
		buf_add(out, (char[]){ '\\', short_forms[code] }, 2);
	else if (!utf8_is_hidden(code))
		utf8_encode(out, code);
	else if (code <= 0xffff)
		buf_printf(out, "\\u%04" PRIx32, code);
	else
		buf_printf(out, "\\u%04" PRIx32 "\\u%04" PRIx32,
		    0xd800 + ((code - 0x10000) >> 10), 0xdc00 + (code & 0x3ff));
}

void
json_add_string(struct buf *out, struct str text)
{
	size_t done = 0;

	buf_add_byte(out, '"');
	while (done < text.len) {
		size_t end = done, size;
		uint32_t code;

		while (end < text.len && is_plain((unsigned char)text.ptr[end]))
			end++;
		buf_add(out, text.ptr + done, end - done);
		if (end == text.len)
			break;
		size = utf8_decode(str_slice(text, end, text.len), &code);
		add_character(out, size > 0 ? code : REPLACEMENT);
		done = end + (size > 0 ? size : 1);
	}
	buf_add_byte(out, '"');
}

static size_t
skip_digits(struct str text, size_t at)
{
	while (at < text.len && text.ptr[at] >= '0' && text.ptr[at] <= '9')
		at++;
	return at;
}

static bool
has_at(struct str text, size_t at, const char *any)
{
	return at < text.len && text.ptr[at] != '\0' &&
	    strchr(any, text.ptr[at]) != NULL;
}

bool
json_is_number(struct str text)
{
	size_t start = has_at(text, 0, "-");
	size_t at = skip_digits(text, start);

	if (at == start || (at > start + 1 && has_at(text, start, "0")))
		return false;
	if (has_at(text, at, ".")) {
		start = at + 1;
		if ((at = skip_digits(text, start)) == start)
			return false;
	}
	if (has_at(text, at, "eE")) {
		start = at + 1 + has_at(text, at + 1, "+-");
		if ((at = skip_digits(text, start)) == start)
			return false;
	}
	return at == text.len;
}

static void
add_value(struct buf *out, const struct field *field)
{
	switch (field->type) {
	case FIELD_NULL:
		buf_add_text(out, "null");
		break;
	case FIELD_BOOL:
		buf_add_text(out, field->integer != 0 ? "true" : "false");
		break;
	case FIELD_INTEGER:
		buf_printf(out, "%" PRId64, field->integer);
		break;
	case FIELD_NUMBER:
		/* The only bytes that are copied as they are. */
		buf_add_str(out,
		    json_is_number(field->bytes) ? field->bytes : STR("null"));
		break;
	case FIELD_STRING:
		json_add_string(out, field->bytes);
		break;
	case FIELD_ARRAY:
		buf_add_byte(out, '[');
		add_list(out, field->bytes, false, "");
		buf_add_byte(out, ']');
		break;
	case FIELD_OBJECT:
		json_from_fields(out, field->bytes);
		break;
	}
}

static void
add_list(struct buf *out, struct str list, bool named, const char *separator)
{
	struct field field;

	for (; fields_next(&list, &field); separator = ",") {
		buf_add_text(out, separator);
		if (named) {
			json_add_string(out, field.name);
			buf_add_byte(out, ':');
		}
		add_value(out, &field);
	}
}

void
json_from_fields(struct buf *out, struct str list)
{
	buf_add_byte(out, '{');
	add_list(out, list, true, "");
	buf_add_byte(out, '}');
}

void
json_add_members(struct buf *out, struct str list)
{
	add_list(out, list, true, ",");
}
