/*
 * Lists of named, typed values.  Each is a type byte, a counted name, and then
 * an 8-byte integer or counted bytes.
 */
#include "lib/base/fields.h"

static bool
has_bytes(enum field_type type)
{
	return type >= FIELD_NUMBER;
}

void
fields_add(struct buf *list, const struct field *field)
{
	buf_add_byte(list, field->type);
	buf_add_counted(list, field->name);
	if (has_bytes(field->type))
		buf_add_counted(list, field->bytes);
	else
		buf_add_uint(list, (uint64_t)field->integer, 8);
}

static void
add(struct buf *list, const char *name, enum field_type type, int64_t integer,
    struct str bytes)
{
	fields_add(
	    list, &(struct field){ str_from(name), type, integer, bytes });
}

void
fields_add_bool(struct buf *list, const char *name, bool value)
{
	add(list, name, FIELD_BOOL, value, STR(""));
}

void
fields_add_integer(struct buf *list, const char *name, int64_t value)
{
	add(list, name, FIELD_INTEGER, value, STR(""));
}

void
fields_add_string(struct buf *list, const char *name, struct str value)
{
	add(list, name, FIELD_STRING, 0, value);
}

void
fields_add_text(struct buf *list, const char *name, const char *value)
{
	add(list, name, FIELD_STRING, 0, str_from(value));
}

void
fields_add_array(struct buf *list, const char *name, struct str value)
{
	add(list, name, FIELD_ARRAY, 0, value);
}

void
fields_add_object(struct buf *list, const char *name, struct str value)
{
	add(list, name, FIELD_OBJECT, 0, value);
}

bool
fields_next(struct str *rest, struct field *field)
{
	struct cursor cursor = { .rest = *rest };
	uint64_t type = cursor_uint(&cursor, 1);

	if (cursor.failed || type > FIELD_OBJECT)
		return false;
	*field =
	    (struct field){ .type = (enum field_type)type, .bytes = STR("") };
	field->name = cursor_counted(&cursor);
	if (has_bytes(field->type))
		field->bytes = cursor_counted(&cursor);
	else
		field->integer = (int64_t)cursor_uint(&cursor, 8);
	if (cursor.failed)
		return false;
	*rest = cursor.rest;
	return true;
}

/* Step over digits; false if there is none.  The text ends in a NUL. */
static bool
skip_digits(const char **at)
{
	const char *start = *at;

	while (**at >= '0' && **at <= '9')
		(*at)++;
	return *at > start;
}

/* The log copies a number's spelling, so it must be nothing but a number. */
static bool
is_number(struct str text)
{
	const char *at = text.ptr + (text.ptr[0] == '-');

	if (*at == '0')
		at++;
	else if (!skip_digits(&at))
		return false;
	if (*at == '.') {
		at++;
		if (!skip_digits(&at))
			return false;
	}
	if (*at == 'e' || *at == 'E') {
		at += at[1] == '+' || at[1] == '-' ? 2 : 1;
		if (!skip_digits(&at))
			return false;
	}
	return at == text.ptr + text.len;
}

static bool
valid(struct str list, int depth)
{
	struct field field;

	if (depth > FIELDS_DEPTH_MAX)
		return false;
	while (fields_next(&list, &field)) {
		if (field.type == FIELD_BOOL && (uint64_t)field.integer > 1)
			return false;
		if (field.type == FIELD_NUMBER && !is_number(field.bytes))
			return false;
		if (field.type >= FIELD_ARRAY && !valid(field.bytes, depth + 1))
			return false;
	}
	return list.len == 0;
}

bool
fields_valid(struct str list)
{
	return valid(list, 1);
}

bool
fields_find(struct str list, const char *name, struct field *field)
{
	struct str wanted = str_from(name);

	while (fields_next(&list, field))
		if (str_equal(field->name, wanted))
			return true;
	return false;
}

/* The named field, or a null one. */
static struct field
get(struct str list, const char *name)
{
	struct field field;

	if (fields_find(list, name, &field))
		return field;
	return (struct field){ .type = FIELD_NULL };
}

bool
fields_bool(struct str list, const char *name)
{
	struct field field = get(list, name);

	return field.type == FIELD_BOOL && field.integer != 0;
}

int64_t
fields_integer(struct str list, const char *name, int64_t otherwise)
{
	struct field field = get(list, name);

	return field.type == FIELD_INTEGER ? field.integer : otherwise;
}

struct str
fields_string(struct str list, const char *name)
{
	struct field field = get(list, name);

	return field.type == FIELD_STRING ? field.bytes : STR("");
}

struct str
fields_list(struct str list, const char *name)
{
	struct field field = get(list, name);

	return field.type >= FIELD_ARRAY ? field.bytes : STR("");
}
