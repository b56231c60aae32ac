/* Bounded parsing with json-c, and accessors that check every type. */
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "lib/text/value.h"

#define MEMBER_NAME_MAX 64

static bool
has_too_many_items(struct str text, size_t max)
{
	size_t items = 0;
	bool quoted = false;

	if (text.len <= max)
		return false;
	for (size_t i = 0; i < text.len; i++) {
		char c = text.ptr[i];

		if (c == '"')
			quoted = !quoted;
		else if (quoted)
			i += c == '\\';
		else if (c == '\'' || c == '/')
			return true; /* an extension that can hide a quote */
		else
			items += c == ',' || c == '[' || c == '{';
	}
	return items > max;
}

json_object *
value_parse(struct str text)
{
	return value_parse_within(
	    text, VALUE_ITEMS_MAX, JSON_TOKENER_DEFAULT_DEPTH);
}

json_object *
value_parse_within(struct str text, size_t items, int depth)
{
	json_tokener *tokener;
	json_object *value;

	text = str_trim(text);
	if ((!str_starts(text, "{") && !str_starts(text, "[")) ||
	    text.len > INT_MAX || has_too_many_items(text, items))
		return NULL;
	if ((tokener = json_tokener_new_ex(depth)) == NULL)
		fatal("out of memory");
	value = json_tokener_parse_ex(tokener, text.ptr, (int)text.len);
	if (json_tokener_get_parse_end(tokener) != text.len) {
		json_object_put(value);
		value = NULL;
	}
	json_tokener_free(tokener);
	return value;
}

json_object *
value_at(json_object *value, const char *path)
{
	while (value != NULL && *path != '\0') {
		char name[MEMBER_NAME_MAX];
		size_t length = strcspn(path, ".");

		if (length >= sizeof(name))
			return NULL;
		memcpy(name, path, length);
		name[length] = '\0';
		if (!json_object_object_get_ex(value, name, &value))
			return NULL;
		path += length + (path[length] == '.');
	}
	return value;
}

static json_object *
typed(json_object *value, const char *path, json_type type)
{
	value = value_at(value, path);
	return json_object_is_type(value, type) ? value : NULL;
}

json_object *
value_object(json_object *value, const char *path)
{
	return typed(value, path, json_type_object);
}

struct str
value_string(json_object *value, const char *path)
{
	if ((value = typed(value, path, json_type_string)) == NULL)
		return STR("");
	return (struct str){ json_object_get_string(value),
		(size_t)json_object_get_string_len(value) };
}

uint64_t
value_count(json_object *value, const char *path)
{
	double count;

	if (!value_amount(value, path, &count))
		return 0;
	return count > UINT32_MAX ? UINT32_MAX : (uint64_t)count;
}

bool
value_amount(json_object *value, const char *path, double *amount)
{
	value = value_at(value, path);
	if (!json_object_is_type(value, json_type_int) &&
	    !json_object_is_type(value, json_type_double))
		return false;
	*amount = json_object_get_double(value);
	return isfinite(*amount) && *amount >= 0;
}

size_t
value_length(json_object *value, const char *path)
{
	value = typed(value, path, json_type_array);
	return value == NULL ? 0 : json_object_array_length(value);
}

json_object *
value_item(json_object *value, const char *path, size_t index)
{
	value = typed(value, path, json_type_array);
	return value == NULL ? NULL : json_object_array_get_idx(value, index);
}

int64_t
value_index(json_object *value)
{
	return typed(value, "index", json_type_int) == NULL ?
	    -1 :
	    (int64_t)value_count(value, "index");
}

void
value_set_string(json_object *object, const char *name, struct str text)
{
	json_object *string = json_object_new_string_len(
	    text.len > 0 ? text.ptr : "", (int)text.len);

	if (string == NULL || json_object_object_add(object, name, string) != 0)
		fatal("out of memory");
}

void
value_print(struct buf *out, json_object *value)
{
	size_t length;
	const char *text = json_object_to_json_string_length(value,
	    JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE, &length);

	if (text == NULL)
		fatal("out of memory");
	buf_add(out, text, length);
}
