/* Make calls of a reply that is nothing else, and notice any other attempt. */
#include "llm-proc/textcall.h"
#include "lib/base/fields.h"
#include "lib/text/json.h"

#define OPEN "<tool_call>"
#define CLOSE "</tool_call>"
/* A model may copy the prefix of the tags that its input comes in. */
#define PREFIXED_OPEN "<agentd:tool_call>"
#define PREFIXED_CLOSE "</agentd:tool_call>"

/* In the common chat templates, each of these comes before a tool's name. */
static const char *const openers[] = { OPEN,
	"<function=", "<invoke name=", "[TOOL_CALLS]",
	"<|tool_call>call:", "to=functions." };

static struct str
after(struct str text, size_t count)
{
	return str_slice(text, count, text.len);
}

static bool
may_be(struct str text, struct str tag)
{
	return str_equal(
	    str_slice(text, 0, tag.len), str_slice(tag, 0, text.len));
}

bool
textcall_may_begin(struct str text)
{
	return may_be(str_trim(text), STR(OPEN)) ||
	    may_be(str_trim(text), STR(PREFIXED_OPEN));
}

/* The JSON may have the closing tag within one of its strings. */
static size_t
find_close(struct str text, const char *close)
{
	bool quoted = false;

	for (size_t i = 0; i < text.len; i++) {
		if (text.ptr[i] == '"')
			quoted = !quoted;
		else if (quoted)
			i += text.ptr[i] == '\\';
		else if (str_starts(after(text, i), close))
			return i;
	}
	return STR_NONE;
}

/* Take the next block off the text, and put its members in fields. */
static bool
next_block(struct str *text, struct buf *fields)
{
	bool prefixed = str_starts(*text, PREFIXED_OPEN);
	const char *open = prefixed ? PREFIXED_OPEN : OPEN;
	const char *close = prefixed ? PREFIXED_CLOSE : CLOSE;
	struct str inside = after(*text, str_from(open).len);
	struct buf error = { 0 };
	size_t end;
	bool is_json;

	if (!str_starts(*text, open) ||
	    (end = find_close(inside, close)) == STR_NONE)
		return false;
	buf_truncate(fields, 0);
	is_json = json_to_fields(fields, str_slice(inside, 0, end), &error);
	buf_free(&error);
	if (!is_json || fields_string(buf_str(fields), "name").len == 0)
		return false;
	*text = str_trim(after(inside, end + str_from(close).len));
	return true;
}

static void
add_call(struct reply *reply, struct str fields)
{
	struct reply_call *call = reply_add_call(reply, -1);
	struct field arguments;

	if (call == NULL)
		return;
	buf_set(&call->tool, fields_string(fields, "name"));
	if (!fields_find(fields, "arguments", &arguments) &&
	    !fields_find(fields, "parameters", &arguments))
		return;
	if (arguments.type == FIELD_OBJECT)
		json_from_fields(&call->arguments, arguments.bytes);
	else if (arguments.type == FIELD_STRING)
		buf_set(&call->arguments, arguments.bytes);
	reply_has_room(reply, call->arguments.len);
}

/* The text without the code fence that it may stand in. */
static struct str
unfenced(struct str text)
{
	struct str opening;

	if (!str_starts(text, "```") || !str_ends(text, "```"))
		return text;
	text.len -= 3;
	str_split(&text, '\n', &opening);
	return str_trim(text);
}

void
textcall_convert(struct reply *reply, bool was_asked)
{
	struct str text = str_trim(buf_str(&reply->text)), rest;
	struct buf fields = { 0 }, tagged = { 0 };

	if (reply->call_count > 0 || text.len == 0)
		return;
	if (was_asked && str_starts(unfenced(text), "{")) {
		buf_printf(&tagged, OPEN "%.*s" CLOSE, STR_ARG(unfenced(text)));
		text = buf_str(&tagged);
	}
	rest = text;
	while (next_block(&rest, &fields))
		continue;
	if (rest.len == 0) {
		reply_drop_calls(reply);
		reply->size -= reply->text.len;
		while (next_block(&text, &fields))
			add_call(reply, buf_str(&fields));
		buf_free(&reply->text);
	}
	buf_free(&tagged);
	buf_free(&fields);
}

static bool
starts_with_tool(struct str text, const struct toolset *toolset)
{
	while (text.len > 0 && str_has_byte(STR(" \t\r\n\":"), text.ptr[0]))
		text = after(text, 1);
	for (size_t i = 0; i < toolset->count; i++)
		if ((toolset->offered & TOOL_BIT(i)) &&
		    str_starts(text, toolset->tools[i].name))
			return true;
	return false;
}

static bool
has_tool_after(
    struct str text, const char *opener, const struct toolset *toolset)
{
	size_t at;

	while ((at = str_find(text, str_from(opener))) != STR_NONE) {
		text = after(text, at + str_from(opener).len);
		if (starts_with_tool(text, toolset) ||
		    (str_is(STR(OPEN), opener) &&
			str_starts(str_trim(text), "{")))
			return true;
	}
	return false;
}

bool
textcall_attempted(struct str text, const struct toolset *toolset)
{
	if (toolset->offered == 0)
		return false;
	for (size_t i = 0; i < NITEMS(openers); i++)
		if (has_tool_after(text, openers[i], toolset))
			return true;
	/* The JSON alone, often in a code block. */
	return has_tool_after(text, "\"name\"", toolset) &&
	    (str_find(text, STR("\"arguments\"")) != STR_NONE ||
		str_find(text, STR("\"parameters\"")) != STR_NONE);
}
