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

/* Once the result at last has answered a reply's last call. */
static void
add_images_of_results(
    struct wire *wire, const struct history *history, size_t last)
{
	size_t at = last;

	while (history->entries[at - 1].kind == ENTRY_RESULT)
		at--;
	for (; at <= last; at++) {
		if (history->entries[at].images.count == 0)
			continue;
		wire->provider->add_user(
		    wire, STR(""), &history->entries[at].images);
		wire->last = ENTRY_USER;
	}
}

void
wire_update(struct wire *wire, const struct history *history, size_t count)
{
	const struct provider *provider = wire->provider;

	if (wire->revision != history->revision)
		wire_reset(wire);
	wire->revision = history->revision;
	if (wire->body.len == 0)
		provider->open(wire);
	for (; wire->count < count; wire->count++) {
		const struct entry *entry = &history->entries[wire->count];
		struct str fields = buf_str(&entry->fields);
		struct str content = fields_string(fields, "content");
		struct field call;

		if (entry->kind == ENTRY_USER)
			provider->add_user(wire, content, &entry->images);
		else if (entry->kind == ENTRY_REPLY)
			add_reply(wire, entry);
		else if (fields_next(&wire->unanswered, &call))
			provider->add_result(wire, call.bytes,
			    fields_bool(fields, "is_error"), content,
			    &entry->images);
		wire->last = entry->kind;
		if (entry->kind == ENTRY_RESULT && wire->unanswered.len == 0 &&
		    !provider->results_hold_images)
			add_images_of_results(wire, history, wire->count);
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

static void
add_extra_tools(
    struct wire *wire, void (*add)(struct wire *, const struct wire_tool *))
{
	for (size_t i = 0; wire->extra != NULL && i < wire->extra->count; i++) {
		const struct extra_tool *tool = &wire->extra->each[i];
		struct buf description = { 0 }, schema = { 0 };

		if (tool->form == FORM_LEFT_OUT)
			continue;
		extra_tools_describe(&description, &schema, tool,
		    wire->provider == &provider_anthropic ? DIALECT_ANTHROPIC :
			wire->quirks & QUIRK_GEMINI_SCHEMAS ? DIALECT_GEMINI :
							      DIALECT_OPENAI);
		wire_comma(wire);
		add(wire,
		    &(struct wire_tool){ buf_str(&tool->name),
			buf_str(&description), buf_str(&schema), false });
		buf_free(&description);
		buf_free(&schema);
	}
}

void
wire_tools(
    struct wire *wire, void (*add)(struct wire *, const struct wire_tool *))
{
	const struct toolset *toolset = wire->toolset;
	size_t start = wire->body.len;

	wire_text(wire, ",\"tools\":[");
	for (size_t i = 0; i < toolset->count; i++) {
		const struct tool_spec *tool = &toolset->tools[i];
		struct buf schema = { 0 };

		if (!(toolset->offered & TOOL_BIT(i)))
			continue;
		tools_add_schema(&schema, tool);
		wire_comma(wire);
		add(wire,
		    &(struct wire_tool){ str_from(tool->name),
			str_from(tool->description), buf_str(&schema),
			tool->freeform });
		buf_free(&schema);
	}
	add_extra_tools(wire, add);
	/* Servers refuse an empty list. */
	if (str_ends(buf_str(&wire->body), "["))
		buf_truncate(&wire->body, start);
	else
		wire_text(wire, "]");
}

void
wire_tool(struct wire *wire, const char *before, const struct wire_tool *tool,
    const char *schema_name)
{
	wire_text(wire, before);
	wire_string(wire, "\"name\":", tool->name);
	wire_string(wire, ",\"description\":", tool->description);
	if (schema_name != NULL)
		buf_printf(&wire->body, ",\"%s\":%.*s", schema_name,
		    STR_ARG(tool->schema));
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

static void
add_text_part(struct wire *wire, struct str text)
{
	wire_comma(wire);
	wire_string(wire, wire->provider->text_part, text);
	wire_text(wire, "}");
}

void
wire_parts(struct wire *wire, struct str content, const struct images *images)
{
	for (size_t i = 0; i < images->count; i++) {
		struct buf label = { 0 };

		images_label(&label, &images->each[i]);
		add_text_part(wire, buf_str(&label));
		wire_comma(wire);
		wire->provider->add_image(wire, &images->each[i]);
		buf_free(&label);
	}
	if (content.len > 0 || images->count == 0)
		add_text_part(wire, content);
}

void
wire_content(struct wire *wire, struct str content, const struct images *images)
{
	if (images->count == 0) {
		wire_string(wire, "", content);
		return;
	}
	wire_text(wire, "[");
	wire_parts(wire, content, images);
	wire_text(wire, "]");
}

static void
extend_string(struct wire *wire, struct str content)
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

/* Leave the last user message as a list of parts that is still open. */
static void
reopen_parts(struct wire *wire)
{
	struct buf string = { 0 };

	if (wire->body.ptr[wire->user_content] == '[') {
		buf_truncate(&wire->body, wire->body.len - STR("]}").len);
		return;
	}
	/* The brace that ended the message will end the part. */
	buf_set(&string,
	    str_slice(
		buf_str(&wire->body), wire->user_content, wire->body.len));
	buf_truncate(&wire->body, wire->user_content);
	buf_printf(&wire->body, "[%s", wire->provider->text_part);
	buf_add_str(&wire->body, buf_str(&string));
	buf_free(&string);
}

/* Many chat templates refuse two user messages in a row. */
void
wire_user(struct wire *wire, struct str content, const struct images *images)
{
	if (wire->last != ENTRY_USER) {
		wire_comma(wire);
		wire_text(wire, "{\"role\":\"user\",\"content\":");
		wire->user_content = wire->body.len;
		wire_content(wire, content, images);
		wire_text(wire, "}");
	} else if (images->count == 0 &&
	    wire->body.ptr[wire->user_content] == '"') {
		extend_string(wire, content);
	} else {
		reopen_parts(wire);
		wire_parts(wire, content, images);
		wire_text(wire, "]}");
	}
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
