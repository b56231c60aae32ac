/* Mcp-Name and Mcp-Param-*, which let a gateway route without parsing JSON. */
#include <ctype.h>
#include <sodium.h>
#include <stdlib.h>

#include "mcp-proc/headers.h"
#include "mcp-proc/limits.h"

#define MARK "x-mcp-header"
#define BASE64 sodium_base64_VARIANT_ORIGINAL

static bool
is_plain(struct str value)
{
	for (size_t i = 0; i < value.len; i++)
		if (value.ptr[i] < ' ' || value.ptr[i] > '~')
			return false;
	return value.len > 0 && str_trim(value).len == value.len &&
	    !(str_starts(value, "=?base64?") && str_ends(value, "?="));
}

void
headers_add(struct buf *out, const char *name, struct str value)
{
	size_t size = sodium_base64_encoded_len(value.len, BASE64);

	if (is_plain(value)) {
		buf_printf(out, "%s: %.*s\n", name, STR_ARG(value));
		return;
	}
	buf_printf(out, "%s: =?base64?", name);
	sodium_bin2base64(buf_reserve(out, size), size,
	    (const unsigned char *)value.ptr, value.len, BASE64);
	buf_commit(out, size - 1);
	buf_add_text(out, "?=\n");
}

/* An object under that name is the schema of a property, and no mark. */
static bool
is_marked(json_object *schema)
{
	return value_at(schema, MARK) != NULL &&
	    value_object(schema, MARK) == NULL;
}

static size_t
count_marks(json_object *value)
{
	size_t count = is_marked(value);
	json_object_iter at;

	for (size_t i = 0; i < value_length(value, ""); i++)
		count += count_marks(value_item(value, "", i));
	if (json_object_is_type(value, json_type_object)) {
		json_object_object_foreachC(value, at)
		{
			count += count_marks(at.val);
		}
	}
	return count;
}

/* Adds the name to those seen, which are in lower case, each in colons. */
static bool
is_good_mark(json_object *property, struct buf *seen)
{
	struct str name = value_string(property, MARK);
	struct str type = value_string(property, "type");
	size_t start = seen->len;

	buf_add_byte(seen, ':');
	for (size_t i = 0; i < name.len; i++) {
		if (!isalnum((unsigned char)name.ptr[i]) &&
		    !str_has_byte(STR("!#$%&'*+-.^_`|~"), name.ptr[i]))
			return false;
		buf_add_byte(seen, tolower((unsigned char)name.ptr[i]));
	}
	buf_add_byte(seen, ':');
	return name.len > 0 &&
	    str_find(buf_str(seen),
		str_slice(buf_str(seen), start, SIZE_MAX)) == start &&
	    (str_is(type, "string") || str_is(type, "integer") ||
		str_is(type, "boolean"));
}

static size_t
count_good_marks(json_object *schema, struct buf *seen)
{
	json_object *properties = value_object(schema, "properties");
	json_object_iter at;
	size_t count = 0;

	if (properties == NULL)
		return 0;
	json_object_object_foreachC(properties, at)
	{
		count += is_marked(at.val) && is_good_mark(at.val, seen);
		count += count_good_marks(at.val, seen);
	}
	return count;
}

bool
headers_are_valid(json_object *schema)
{
	struct buf seen = { 0 };
	bool valid = count_marks(schema) == count_good_marks(schema, &seen);

	buf_free(&seen);
	return valid;
}

static void
add_argument(struct buf *out, json_object *property, json_object *value)
{
	char *name =
	    xasprintf("Mcp-Param-%.*s", STR_ARG(value_string(property, MARK)));

	headers_add(out, name,
	    json_object_is_type(value, json_type_string) ?
		value_string(value, "") :
		str_from(json_object_get_string(value)));
	free(name);
}

static void
add_arguments(struct buf *out, json_object *schema, json_object *arguments)
{
	json_object *properties = value_object(schema, "properties"), *value;
	json_object_iter at;

	if (properties == NULL)
		return;
	json_object_object_foreachC(properties, at)
	{
		if (!json_object_object_get_ex(arguments, at.key, &value) ||
		    value == NULL)
			continue;
		if (is_marked(at.val))
			add_argument(out, at.val, value);
		add_arguments(out, at.val, value);
	}
}

void
headers_add_arguments(struct buf *out, struct str schema, struct str arguments)
{
	json_object *parsed[] = {
		value_parse_within(
		    schema, MESSAGE_ITEMS_MAX, MESSAGE_DEPTH_MAX),
		value_parse_within(
		    arguments, MESSAGE_ITEMS_MAX, MESSAGE_DEPTH_MAX),
	};

	add_arguments(out, parsed[0], parsed[1]);
	json_object_put(parsed[0]);
	json_object_put(parsed[1]);
}
