/*
 * Keep of each tool its name, description and schema, with nothing in them
 * that the user who trusts it could not see.  All else is dropped unread.
 */
#include "mcp-proc/listing.h"
#include "imsg/mcp.h"
#include "lib/base/fields.h"
#include "lib/text/escape.h"
#include "lib/text/utf8.h"
#include "mcp-proc/headers.h"
#include "mcp-proc/limits.h"

static void
reveal_strings(json_object *value)
{
	struct buf text = { 0 };
	json_object_iter at;

	for (size_t i = 0; i < value_length(value, ""); i++)
		reveal_strings(value_item(value, "", i));
	if (json_object_is_type(value, json_type_object)) {
		json_object_object_foreachC(value, at)
		{
			reveal_strings(at.val);
		}
	}
	escape_reveal(&text, value_string(value, ""));
	if (text.len != value_string(value, "").len)
		json_object_set_string_len(value, text.ptr, (int)text.len);
	buf_free(&text);
}

/* Returns why the schema cannot be used, or NULL. */
static const char *
print_schema(struct buf *text, json_object *schema, bool over_http)
{
	struct buf revealed = { 0 };
	bool is_plain;

	if (schema == NULL) {
		buf_add_text(text, "{\"type\":\"object\"}");
		return NULL;
	}
	if (!json_object_is_type(schema, json_type_object))
		return "its schema is not an object";
	if (over_http && !headers_are_valid(schema))
		return "its schema has a bad x-mcp-header";
	reveal_strings(schema);
	value_print(text, schema);
	if (text->len > LISTING_SCHEMA_MAX)
		return "its schema is larger than 64 KiB";
	escape_reveal(&revealed, buf_str(text));
	is_plain = revealed.len == text->len;
	buf_free(&revealed);
	return is_plain ? NULL :
			  "a name in its schema has an invisible character";
}

static void
add_tool(struct listing *listing, json_object *tool, bool over_http)
{
	struct buf schema = { 0 }, description = { 0 }, item = { 0 };
	struct str name = value_string(tool, "name");
	const char *why;

	if (!mcp_is_tool_name(name))
		why = "its name is not 1 to 128 of A-Z a-z 0-9 _ . -";
	else if (mcp_find_tool(buf_str(&listing->tools), name).len > 0)
		why = "an earlier tool has the same name";
	else
		why = print_schema(
		    &schema, value_at(tool, "inputSchema"), over_http);
	if (why != NULL) {
		escape_line(&listing->left_out, utf8_head(name, 64));
		buf_printf(&listing->left_out, ": %s\n", why);
	} else {
		escape_reveal(
		    &description, str_trim(value_string(tool, "description")));
		fields_add_string(&item, "name", name);
		fields_add_string(&item, "description",
		    utf8_head(buf_str(&description), LISTING_DESCRIPTION_MAX));
		fields_add_string(&item, "schema", buf_str(&schema));
		fields_add_object(&listing->tools, "", buf_str(&item));
	}
	buf_free(&schema);
	buf_free(&description);
	buf_free(&item);
}

bool
listing_add_page(struct listing *listing, json_object *result, bool over_http)
{
	for (size_t i = 0; i < value_length(result, "tools"); i++) {
		add_tool(listing, value_item(result, "tools", i), over_http);
		if (++listing->count > LISTING_TOOLS_MAX ||
		    listing->tools.len > LISTING_SIZE_MAX)
			return false;
	}
	return true;
}

void
listing_clear(struct listing *listing)
{
	buf_free(&listing->tools);
	buf_free(&listing->left_out);
	listing->count = 0;
}

struct str
listing_schema(struct str tools, struct str name)
{
	return fields_string(mcp_find_tool(tools, name), "schema");
}

/* Some servers put a schema's members in another order each time. */
static bool
same_schema(struct str a, struct str b)
{
	json_object *first, *second;
	bool same;

	if (str_equal(a, b))
		return true;
	first = value_parse_within(a, MESSAGE_ITEMS_MAX, MESSAGE_DEPTH_MAX);
	second = value_parse_within(b, MESSAGE_ITEMS_MAX, MESSAGE_DEPTH_MAX);
	same = first != NULL && json_object_equal(first, second);
	json_object_put(first);
	json_object_put(second);
	return same;
}

static const char *
compare(struct str pinned, struct str tool)
{
	if (pinned.len == 0)
		return "is new";
	if (!str_equal(fields_string(pinned, "description"),
		fields_string(tool, "description")))
		return "has another description";
	return same_schema(fields_string(pinned, "schema"),
		   fields_string(tool, "schema")) ?
	    NULL :
	    "has another schema";
}

bool
listing_differs(struct str pinned, struct str tools, struct buf *how)
{
	struct str rest = tools, name = STR("");
	const char *why = NULL;
	struct field tool;

	while (why == NULL && fields_next(&rest, &tool)) {
		name = fields_string(tool.bytes, "name");
		why = compare(mcp_find_tool(pinned, name), tool.bytes);
	}
	while (why == NULL && fields_next(&pinned, &tool)) {
		name = fields_string(tool.bytes, "name");
		if (mcp_find_tool(tools, name).len == 0)
			why = "is gone";
	}
	if (why != NULL)
		buf_printf(how, "tool %.*s %s", STR_ARG(name), why);
	return why != NULL;
}
