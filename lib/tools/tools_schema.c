/*
 * The JSON Schema of a tool's arguments, in the subset that every provider and
 * every local server's grammar compiler takes.  So there is no oneOf, and
 * strings get no pattern and no maxLength, which would count characters where
 * our bounds count bytes.
 */
#include <inttypes.h>

#include "lib/text/json.h"
#include "lib/tools/tools.h"

static void add_object(struct buf *, const struct tool_spec *, bool is_item);

static void
add_type(struct buf *out, const struct tool_spec *tool,
    const struct tool_argument *argument)
{
	buf_add_text(out, "\"type\":");
	switch (argument->type) {
	case TOOL_TYPE_BOOL:
		buf_add_text(out, "\"boolean\"");
		break;
	case TOOL_TYPE_POSITION:
	case TOOL_TYPE_AMOUNT:
	case TOOL_TYPE_SECONDS:
		buf_printf(out,
		    "\"integer\",\"minimum\":%" PRId64 ",\"maximum\":%" PRId64,
		    argument->min, argument->max);
		break;
	case TOOL_TYPE_CHOICE:
		buf_add_text(out, "\"string\",\"enum\":[");
		for (size_t i = 0; argument->values[i] != NULL; i++)
			buf_printf(out, "%s\"%s\"", i > 0 ? "," : "",
			    argument->values[i]);
		buf_add_byte(out, ']');
		break;
	case TOOL_TYPE_WORDS:
		buf_add_text(out, "\"array\",\"items\":{\"type\":\"string\"}");
		break;
	case TOOL_TYPE_LIST:
		buf_add_text(out, "\"array\",\"items\":");
		add_object(out, tool, true);
		break;
	default:
		buf_add_text(out, "\"string\"");
		if (argument->min > 0)
			buf_add_text(out, ",\"minLength\":1");
	}
}

static void
add_description(struct buf *out, const struct tool_argument *argument)
{
	struct buf text = { 0 };

	buf_add_text(&text, argument->description);
	if (argument->preset != 0)
		buf_printf(&text, "; default %" PRId64, argument->preset);
	buf_add_text(out, ",\"description\":");
	json_add_string(out, buf_str(&text));
	buf_free(&text);
}

/* The call's own arguments, or an item of its list. */
static void
add_object(struct buf *out, const struct tool_spec *tool, bool is_item)
{
	const struct tool_argument *argument;
	struct buf required = { 0 };
	size_t count = 0;

	buf_add_text(out, "{\"type\":\"object\",\"properties\":{");
	for (argument = tool->arguments; argument->name != NULL; argument++) {
		if (is_item && !argument->per_item)
			continue;
		buf_printf(
		    out, "%s\"%s\":{", count++ > 0 ? "," : "", argument->name);
		add_type(out, tool, argument);
		if (!is_item && argument->description != NULL)
			add_description(out, argument);
		buf_add_byte(out, '}');
		if (argument->required && argument->per_item == is_item)
			buf_printf(&required, "%s\"%s\"",
			    required.len > 0 ? "," : "", argument->name);
	}
	buf_add_byte(out, '}');
	if (required.len > 0)
		buf_printf(out, ",\"required\":[%s]", buf_text(&required));
	buf_add_text(out, ",\"additionalProperties\":false}");
	buf_free(&required);
}

void
tools_add_schema(struct buf *out, const struct tool_spec *tool)
{
	add_object(out, tool, false);
}
