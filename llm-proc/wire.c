/* Write the conversation as a request's body, one entry at a time. */
#include <string.h>

#include "lib/text/json.h"
#include "llm-proc/provider.h"

#define ALPHANUMERIC \
	"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
#define TOOL_NAME_MAX 64

static void
add_reply(struct wire *wire, const struct entry *entry)
{
	const struct conf *conf = wire->conf;
	struct str record = buf_str(&entry->fields);
	bool is_void = entry->refused ||
	    (entry->prefix_changed && wire->provider->signs_prefix);

	wire->serial = entry->serial;
	wire->unanswered = fields_list(record, "calls");
	wire->is_own = str_is(fields_string(record, "model"), conf->model) &&
	    str_is(fields_string(record, "api"),
		conf_choice_name(CONF_API, conf->api));
	wire->provider->add_reply(wire, record,
	    wire->is_own && !is_void ? fields_string(record, "native") :
				       STR(""));
}

void
wire_update(struct wire *wire, const struct history *history, size_t count)
{
	if (wire->body.len == 0)
		wire->provider->open(wire);
	for (; wire->count < count; wire->count++) {
		const struct entry *entry = &history->entries[wire->count];
		struct str fields = buf_str(&entry->fields);
		struct field call;

		if (entry->kind == ENTRY_USER)
			wire->provider->add_user(
			    wire, fields_string(fields, "content"));
		else if (entry->kind == ENTRY_REPLY)
			add_reply(wire, entry);
		else if (fields_next(&wire->unanswered, &call))
			wire->provider->add_result(wire, call.bytes,
			    fields_bool(fields, "is_error"),
			    fields_string(fields, "content"));
		wire->last = entry->kind;
	}
}

void
wire_reset(struct wire *wire)
{
	buf_free(&wire->body);
	wire->count = 0;
	wire->unanswered = STR("");
	wire->last = ENTRY_NONE;
}

void
wire_text(struct wire *wire, const char *text)
{
	buf_add_text(&wire->body, text);
}

void
wire_string(struct wire *wire, const char *before, struct str text)
{
	wire_text(wire, before);
	json_add_string(&wire->body, text);
}

void
wire_comma(struct wire *wire)
{
	if (!str_ends(buf_str(&wire->body), "["))
		wire_text(wire, ",");
}

void
wire_id(struct wire *wire, const char *before, struct str id)
{
	uint64_t hash = 0xcbf29ce484222325 + wire->serial; /* FNV-1a */

	if (wire->is_own &&
	    (!(wire->quirks & QUIRK_SHORT_IDS) ||
		(id.len == REPLY_ID_LENGTH &&
		    strspn(id.ptr, ALPHANUMERIC) == id.len))) {
		wire_string(wire, before, id);
		return;
	}
	for (size_t i = 0; i < id.len; i++)
		hash = hash * 0x100000001b3 ^ (unsigned char)id.ptr[i];
	buf_printf(&wire->body, "%s\"", before);
	reply_make_id(&wire->body, hash);
	wire_text(wire, "\"");
}

void
wire_tools(
    struct wire *wire, void (*add)(struct wire *, const struct tool_spec *))
{
	const struct toolset *toolset = wire->toolset;

	if (toolset->offered == 0)
		return;
	wire_text(wire, ",\"tools\":[");
	for (size_t i = 0; i < toolset->count; i++) {
		if (toolset->offered & TOOL_BIT(i)) {
			wire_comma(wire);
			add(wire, &toolset->tools[i]);
		}
	}
	wire_text(wire, "]");
}

void
wire_tool(struct wire *wire, const char *before, const struct tool_spec *tool,
    const char *schema_name)
{
	wire_text(wire, before);
	wire_string(wire, "\"name\":", str_from(tool->name));
	wire_string(wire, ",\"description\":", str_from(tool->description));
	if (schema_name == NULL)
		return;
	buf_printf(&wire->body, ",\"%s\":", schema_name);
	tools_add_schema(&wire->body, tool);
}

bool
wire_has_sampling(const struct wire *wire)
{
	return (wire->temperature != NULL || wire->top_p != NULL) &&
	    !(wire->quirks & QUIRK_NO_SAMPLING);
}

void
wire_sampling(struct wire *wire)
{
	if (!wire_has_sampling(wire))
		return;
	if (wire->temperature != NULL)
		buf_printf(
		    &wire->body, ",\"temperature\":%s", wire->temperature);
	if (wire->top_p != NULL)
		buf_printf(&wire->body, ",\"top_p\":%s", wire->top_p);
}

void
wire_extend_user(struct wire *wire, struct str content)
{
	size_t quote;

	/* Take off "} and turn the next opening quote into a newline's n. */
	buf_truncate(&wire->body, wire->body.len - 2);
	wire_text(wire, "\\n\\");
	quote = wire->body.len;
	wire_string(wire, "", content);
	wire->body.ptr[quote] = 'n';
	wire_text(wire, "}");
}

struct str
wire_reply_text(struct str record)
{
	struct str text = fields_string(record, "text");

	if (str_trim(text).len > 0)
		return text;
	return fields_list(record, "calls").len > 0 ? STR("") : STR("...");
}

struct str
wire_tool_name(struct str name)
{
	if (name.len == 0 || name.len > TOOL_NAME_MAX ||
	    strspn(name.ptr, ALPHANUMERIC "_-") != name.len)
		return STR("unknown");
	return name;
}

struct str
wire_call_tool(struct str call)
{
	return wire_tool_name(fields_string(call, "tool"));
}

/* Some servers fail for good once the history holds broken arguments. */
struct str
wire_call_arguments(struct str call)
{
	struct str arguments = fields_string(call, "arguments");

	if (arguments.len == 0 || fields_string(call, "error").len > 0)
		return STR("{}");
	return arguments;
}
