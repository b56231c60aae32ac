/*
 * JSON text as a list of fields.  json-c does the parsing, but it forgives and
 * alters things, so the tokens are checked first.  Its strict mode would not
 * do: that differs by version, and in 0.18 refuses all but ASCII.
 */
#include <errno.h>
#include <json.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/fields.h"
#include "lib/text/json.h"
#include "lib/text/utf8.h"

#define EXACT_MAX 9007199254740992.0 /* 2^53 */
#define HIGH_HALF 0xd800
#define LOW_HALF 0xdc00
#define HALF_SIZE 0x400
#define PAIR_SIZE 12 /* two escapes */

struct reader {
	struct str text;
	size_t at;
	size_t values;      /* a bound on json-c's memory */
	size_t names;       /* in the text, less those that json-c kept */
	bool nul;           /* in the last string */
	struct buf numbers; /* their spellings, in order */
	struct cursor next_number;
	struct buf copy; /* the first copied bytes, with their pairs decoded */
	size_t copied;
};

static void add_members(struct reader *, struct buf *, struct json_object *);

static int
peek(const struct reader *reader)
{
	if (reader->at >= reader->text.len)
		return -1;
	return (unsigned char)reader->text.ptr[reader->at];
}

/* Take \uXXXX if it is next, or else give -1. */
static long
take_unit(struct reader *reader)
{
	struct str escape = str_slice(reader->text, reader->at, reader->at + 6);
	char digits[5] = { 0 };

	if (escape.len < 6 || !str_starts(escape, "\\u"))
		return -1;
	memcpy(digits, escape.ptr + 2, 4);
	if (strspn(digits, "0123456789abcdefABCDEF") != 4)
		return -1;
	reader->at += 6;
	return strtol(digits, NULL, 16);
}

/* json-c 0.16 turns some pairs into U+FFFD, so it is given UTF-8 instead. */
static const char *
scan_pair(struct reader *reader, long high)
{
	long low = take_unit(reader) - LOW_HALF;

	if (high >= HALF_SIZE || low < 0 || low >= HALF_SIZE)
		return "half of a surrogate pair";
	buf_add_str(&reader->copy,
	    str_slice(reader->text, reader->copied, reader->at - PAIR_SIZE));
	utf8_encode(
	    &reader->copy, (uint32_t)(0x10000 + high * HALF_SIZE + low));
	reader->copied = reader->at;
	return NULL;
}

static const char *
scan_escape(struct reader *reader)
{
	long unit = take_unit(reader);

	if (unit < 0) {
		reader->at++;
		if (peek(reader) <= 0 ||
		    strchr("\"\\/bfnrt", peek(reader)) == NULL)
			return "a bad escape";
		reader->at++;
	} else if (unit == 0) {
		reader->nul = true;
	} else if (unit >= HIGH_HALF && unit < LOW_HALF + HALF_SIZE) {
		return scan_pair(reader, unit - HIGH_HALF);
	}
	return NULL;
}

static const char *
scan_string(struct reader *reader)
{
	const char *why;
	int c;

	reader->nul = false;
	reader->at++;
	while ((c = peek(reader)) != '"') {
		if (c < 0)
			return "the text ends inside a string";
		if (c < ' ')
			return "an unescaped control character in a string";
		if (c != '\\')
			reader->at++;
		else if ((why = scan_escape(reader)) != NULL)
			return why;
	}
	reader->at++;
	return NULL;
}

static const char *
scan_word(struct reader *reader)
{
	size_t start = reader->at;
	struct str word;

	while (peek(reader) >= 0 &&
	    (peek(reader) == 0 ||
		strchr(" \t\r\n{}[]:,\"", peek(reader)) == NULL))
		reader->at++;
	word = str_slice(reader->text, start, reader->at);
	if (json_is_number(word)) {
		buf_add_counted(&reader->numbers, word);
	} else if (!str_is(word, "true") && !str_is(word, "false") &&
	    !str_is(word, "null")) {
		reader->at = start;
		return "unexpected character";
	}
	return NULL;
}

static bool
is_trailing_comma(const struct reader *reader)
{
	struct reader next = { .text = reader->text, .at = reader->at + 1 };

	while (peek(&next) > 0 && strchr(" \t\r\n", peek(&next)) != NULL)
		next.at++;
	return peek(&next) == '}' || peek(&next) == ']';
}

static const char *
scan(struct reader *reader)
{
	const char *why = NULL;
	int c;

	while (why == NULL && (c = peek(reader)) >= 0) {
		if (c == '"') {
			why = scan_string(reader);
		} else if (c == 0 || strchr(" \t\r\n{}[]:,", c) == NULL) {
			why = scan_word(reader);
		} else if (c == ':' && reader->nul) {
			why = "a NUL in a name";
		} else if (c == ',' && is_trailing_comma(reader)) {
			why = "a comma with nothing after it";
		} else {
			reader->names += c == ':';
			reader->values += c == ',' || c == '[' || c == '{';
			reader->at++;
			if (reader->values > JSON_VALUES_MAX)
				why = "too many values";
		}
	}
	return why;
}

/* From the spelling, since json-c clamps integers that do not fit. */
static void
set_number(struct reader *reader, struct field *field)
{
	struct str word = cursor_counted(&reader->next_number);
	char *end;
	double value;

	if (word.len == 0)
		return;
	field->type = FIELD_INTEGER;
	errno = 0;
	field->integer = strtoll(word.ptr, &end, 10);
	if (errno == 0 && *end == '\0')
		return;
	value = strtod(word.ptr, NULL);
	if (value > -EXACT_MAX && value < EXACT_MAX &&
	    value == (double)(int64_t)value) {
		field->integer = (int64_t)value;
		return;
	}
	field->type = FIELD_NUMBER;
	field->integer = 0;
	field->bytes = word;
}

static void
add_value(struct reader *reader, struct buf *list, const char *name,
    struct json_object *value)
{
	struct field field = { .name = str_from(name), .type = FIELD_NULL };
	struct buf inner = { 0 };

	switch (json_object_get_type(value)) {
	case json_type_null:
		break;
	case json_type_boolean:
		field.type = FIELD_BOOL;
		field.integer = json_object_get_boolean(value) != 0;
		break;
	case json_type_int:
	case json_type_double:
		set_number(reader, &field);
		break;
	case json_type_string:
		field.type = FIELD_STRING;
		field.bytes.ptr = json_object_get_string(value);
		field.bytes.len = (size_t)json_object_get_string_len(value);
		break;
	case json_type_array:
		for (size_t i = 0; i < json_object_array_length(value); i++)
			add_value(reader, &inner, "",
			    json_object_array_get_idx(value, i));
		field.type = FIELD_ARRAY;
		field.bytes = buf_str(&inner);
		break;
	case json_type_object:
		add_members(reader, &inner, value);
		field.type = FIELD_OBJECT;
		field.bytes = buf_str(&inner);
		break;
	}
	fields_add(list, &field);
	buf_free(&inner);
}

/* json-c keeps members in the text's order, and so numbers too. */
static void
add_members(struct reader *reader, struct buf *list, struct json_object *object)
{
	struct json_object_iterator at = json_object_iter_begin(object);
	struct json_object_iterator end = json_object_iter_end(object);

	for (; !json_object_iter_equal(&at, &end); json_object_iter_next(&at)) {
		reader->names--;
		add_value(reader, list, json_object_iter_peek_name(&at),
		    json_object_iter_peek_value(&at));
	}
}

static const char *
parse(struct reader *reader, struct buf *list)
{
	struct json_tokener *tokener =
	    json_tokener_new_ex(FIELDS_DEPTH_MAX + 2);
	struct json_object *object;
	enum json_tokener_error status;
	const char *why = NULL;

	if (tokener == NULL)
		fatal("out of memory");
	if (reader->copied > 0) {
		buf_add_str(&reader->copy,
		    str_slice(reader->text, reader->copied, SIZE_MAX));
		reader->text = buf_str(&reader->copy);
	}
	object = json_tokener_parse_ex(
	    tokener, reader->text.ptr, (int)reader->text.len);
	status = json_tokener_get_error(tokener);
	reader->at = json_tokener_get_parse_end(tokener);
	reader->next_number.rest = buf_str(&reader->numbers);
	if (status == json_tokener_continue)
		why = "the text ends too soon";
	else if (status != json_tokener_success)
		why = json_tokener_error_desc(status);
	else if (reader->at != reader->text.len)
		why = "text after the object";
	else
		add_members(reader, list, object);
	json_object_put(object);
	json_tokener_free(tokener);
	return why;
}

bool
json_to_fields(struct buf *list, struct str text, struct buf *error)
{
	struct reader reader = { .text = text };
	size_t start = list->len;
	const char *why;

	if (text.len > INT_MAX || !str_starts(str_trim(text), "{")) {
		why = "not a JSON object";
	} else if (!utf8_valid(text)) {
		why = "not valid UTF-8";
	} else if ((why = scan(&reader)) != NULL ||
	    (why = parse(&reader, list)) != NULL) {
		buf_printf(error, "bad JSON at byte %zu: ", reader.at);
	} else if (reader.names != 0) {
		why = "a name is given twice in one JSON object";
	} else if (!fields_valid(str_slice(buf_str(list), start, list->len))) {
		why = "the JSON is nested too deeply";
	}
	buf_free(&reader.numbers);
	buf_free(&reader.copy);
	if (why == NULL)
		return true;
	buf_truncate(list, start);
	buf_add_text(error, why);
	return false;
}
