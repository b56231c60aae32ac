/* OpenAI's Responses, with nothing stored at the server. */
#include <inttypes.h>

#include "llm-proc/provider.h"

#define FREEFORM_ARGUMENT "input" /* every freeform tool's one argument */

enum item_kind {
	ITEM_OTHER,
	ITEM_MESSAGE,
	ITEM_COMMENTARY, /* a message on the way to the answer */
	ITEM_CALL
};

/* A call goes back in the form in which its tool is now offered. */
static bool
is_custom_call(const struct wire *wire, struct str call)
{
	const struct tool_spec *tool =
	    toolset_find(wire->toolset, fields_string(call, "tool"));

	return tool != NULL && tool->freeform &&
	    (wire->toolset->offered & TOOL_BIT(tool->id)) &&
	    !(wire->quirks & QUIRK_NO_CUSTOM_TOOLS);
}

static void
add_tool(struct wire *wire, const struct wire_tool *tool)
{
	if (tool->is_freeform && !(wire->quirks & QUIRK_NO_CUSTOM_TOOLS)) {
		wire_tool(wire, "{\"type\":\"custom\",", tool, NULL);
		wire_text(wire, "}");
	} else {
		wire_tool(wire, "{\"type\":\"function\",", tool, "parameters");
		wire_text(wire, ",\"strict\":false}");
	}
}

static void
responses_open(struct wire *wire)
{
	wire_string(wire, "{\"model\":", str_from(wire->conf->model));
	wire_tools(wire, add_tool);
	wire_string(wire, ",\"instructions\":", wire->system);
	wire_text(wire, ",\"input\":[");
}

static void
responses_add_image(struct wire *wire, const struct image *image)
{
	buf_printf(&wire->body,
	    "{\"type\":\"input_image\",\"image_url\":\"data:%s;base64,%s\",\"detail\":\"auto\"}",
	    image->type, buf_text(&image->data));
}

static void
add_call(struct wire *wire, struct str call)
{
	bool is_custom = is_custom_call(wire, call);

	wire_comma(wire);
	wire_id(wire,
	    is_custom ? "{\"type\":\"custom_tool_call\",\"call_id\":" :
			"{\"type\":\"function_call\",\"call_id\":",
	    fields_string(call, "id"));
	wire_string(wire, ",\"name\":", wire_call_tool(call));
	if (is_custom) {
		json_object *arguments = value_parse(wire_call_arguments(call));

		wire_string(wire,
		    ",\"input\":", value_string(arguments, FREEFORM_ARGUMENT));
		json_object_put(arguments);
	} else {
		wire_string(wire, ",\"arguments\":", wire_call_arguments(call));
	}
	wire_text(wire, "}");
}

/* Whether each call came in the form in which it has to go back. */
static bool
keeps_forms(const struct wire *wire, struct str calls)
{
	struct field call;

	while (fields_next(&calls, &call))
		if (fields_bool(call.bytes, "freeform") !=
		    is_custom_call(wire, call.bytes))
			return false;
	return true;
}

static void
responses_add_reply(struct wire *wire, struct str record, struct str native)
{
	struct str calls = fields_list(record, "calls");
	struct str text = wire_reply_text(record);
	struct field call;

	if (native.len > 0 && keeps_forms(wire, calls)) {
		wire_comma(wire);
		buf_add_str(&wire->body, native);
		return;
	}
	if (text.len > 0) {
		wire_comma(wire);
		wire_string(wire,
		    "{\"type\":\"message\",\"role\":\"assistant\",\"content\":[{\"type\":\"output_text\",\"text\":",
		    text);
		wire_text(wire, "}]}");
	}
	while (fields_next(&calls, &call))
		add_call(wire, call.bytes);
}

static void
responses_add_result(struct wire *wire, struct str call, bool is_error UNUSED,
    struct str content, const struct images *images)
{
	wire_id(wire,
	    is_custom_call(wire, call) ?
		",{\"type\":\"custom_tool_call_output\",\"call_id\":" :
		",{\"type\":\"function_call_output\",\"call_id\":",
	    fields_string(call, "id"));
	wire_text(wire, ",\"output\":");
	wire_content(wire, content, images);
	wire_text(wire, "}");
}

static void
ask_for_reasoning(struct wire *wire)
{
	const char *effort = wire->conf->effort;
	bool summarized = !(wire->quirks & QUIRK_NO_SUMMARY);

	if (effort != NULL) {
		wire_string(
		    wire, ",\"reasoning\":{\"effort\":", str_from(effort));
		wire_text(wire, summarized ? ",\"summary\":\"auto\"}" : "}");
	} else if (summarized) {
		wire_text(wire, ",\"reasoning\":{\"summary\":\"auto\"}");
	}
}

static void
responses_close(struct wire *wire, uint64_t max_output)
{
	wire_text(wire, "],\"stream\":true,\"store\":false");
	if (!(wire->quirks & QUIRK_NO_INCLUDE))
		wire_text(
		    wire, ",\"include\":[\"reasoning.encrypted_content\"]");
	if (!(wire->quirks & QUIRK_NO_CACHE_KEY))
		wire_string(
		    wire, ",\"prompt_cache_key\":", str_from(wire->session));
	ask_for_reasoning(wire);
	wire_sampling(wire);
	if (max_output > 0)
		buf_printf(
		    &wire->body, ",\"max_output_tokens\":%" PRIu64, max_output);
	wire_text(wire, "}");
}

static void
on_text(struct reply *reply, json_object *event)
{
	reply_append(reply, &reply->text, value_string(event, "delta"));
}

static void
on_reasoning(struct reply *reply, json_object *event)
{
	reply_append(reply, &reply->reasoning, value_string(event, "delta"));
}

static void
on_summary_part(struct reply *reply, json_object *event UNUSED)
{
	reply_break_reasoning(reply);
}

/* A custom tool's text becomes the one argument of an ordinary call. */
static void
take_call(struct reply *reply, struct reply_part *part, json_object *item,
    bool is_custom)
{
	struct reply_call *call = reply_add_call(reply, -1);
	json_object *arguments;

	if (call == NULL)
		return;
	part->kind = ITEM_CALL;
	part->call = reply->call_count - 1;
	reply_append(reply, &call->id, value_string(item, "call_id"));
	reply_append(reply, &call->tool, value_string(item, "name"));
	if (!is_custom) {
		reply_add_arguments(reply, call, value_at(item, "arguments"));
		return;
	}
	if ((arguments = json_object_new_object()) == NULL)
		fatal("out of memory");
	call->is_freeform = true;
	value_set_string(
	    arguments, FREEFORM_ARGUMENT, value_string(item, "input"));
	reply_add_arguments(reply, call, arguments);
	json_object_put(arguments);
}

/* A call is taken from its finished item, never from the fragments. */
static void
take_item(struct reply *reply, json_object *item)
{
	struct str type = value_string(item, "type");
	bool is_custom = str_is(type, "custom_tool_call");
	struct reply_part *part;

	if (str_is(type, "message") && reply->text.len == 0)
		for (size_t i = 0; i < value_length(item, "content"); i++)
			reply_append(reply, &reply->text,
			    value_string(
				value_item(item, "content", i), "text"));
	if (type.len == 0 || (part = reply_add_part(reply, -1, item)) == NULL)
		return;
	if (str_is(type, "message"))
		part->kind = str_is(value_string(item, "phase"), "commentary") ?
		    ITEM_COMMENTARY :
		    ITEM_MESSAGE;
	else if (is_custom || str_is(type, "function_call"))
		take_call(reply, part, item, is_custom);
}

static bool
has_item(const struct reply *reply, enum item_kind kind)
{
	for (size_t i = 0; i < reply->part_count; i++)
		if (reply->parts[i].kind == kind)
			return true;
	return false;
}

static void
on_item_done(struct reply *reply, json_object *event)
{
	take_item(reply, value_at(event, "item"));
}

static void
read_usage(struct reply *reply, json_object *event)
{
	json_object *usage = value_at(event, "response.usage");

	reply->usage.input = value_count(usage, "input_tokens");
	reply->usage.output = value_count(usage, "output_tokens");
	reply->usage.cached =
	    value_count(usage, "input_tokens_details.cached_tokens");
	reply->usage.cache_written =
	    value_count(usage, "input_tokens_details.cache_write_tokens");
	provider_read_cost(&reply->usage, usage);
}

static void
on_completed(struct reply *reply, json_object *event)
{
	struct str reason =
	    value_string(event, "response.incomplete_details.reason");

	read_usage(reply, event);
	if (reply->part_count == 0)
		for (size_t i = 0; i < value_length(event, "response.output");
		     i++)
			take_item(
			    reply, value_item(event, "response.output", i));
	reply->ended = true;
	if (reason.len > 0)
		provider_read_stop(reply, reason);
	else if (!str_is(value_string(event, "type"), "response.completed"))
		reply->stop = STOP_LENGTH;
	else if (has_item(reply, ITEM_COMMENTARY) &&
	    !has_item(reply, ITEM_MESSAGE) && reply->call_count == 0)
		reply->stop = STOP_PAUSED;
	else
		reply->stop = STOP_END;
}

static void
on_failed(struct reply *reply, json_object *event)
{
	read_usage(reply, event);
	failure_from_event(&reply->failure, event);
}

static void
responses_event(struct reply *reply, json_object *event)
{
	static const struct provider_event events[] = {
		{ "response.output_text.delta", on_text },
		{ "response.refusal.delta", on_text },
		{ "response.reasoning_summary_text.delta", on_reasoning },
		{ "response.reasoning_text.delta", on_reasoning },
		{ "response.reasoning_summary_part.added", on_summary_part },
		{ "response.output_item.done", on_item_done },
		{ "response.completed", on_completed },
		{ "response.incomplete", on_completed },
		{ "response.failed", on_failed },
		{ NULL, NULL },
	};

	provider_dispatch(events, reply, event);
}

/* Text may have come with no finished item, above all if it was cut off. */
static bool
has_all_items(const struct reply *reply)
{
	return (reply->stop == STOP_END || reply->stop == STOP_PAUSED) &&
	    (reply->text.len == 0 || has_item(reply, ITEM_MESSAGE) ||
		has_item(reply, ITEM_COMMENTARY));
}

static void
fill_call(json_object *item, const struct reply_call *call)
{
	bool is_broken = call->error.len > 0;

	value_set_string(item, "call_id", buf_str(&call->id));
	value_set_string(item, "name", wire_tool_name(buf_str(&call->tool)));
	if (!call->is_freeform)
		value_set_string(item, "arguments",
		    is_broken ? STR("{}") : buf_str(&call->arguments));
	else if (is_broken)
		value_set_string(item, "input", STR(""));
}

static void
responses_seal(struct reply *reply)
{
	if (!has_all_items(reply))
		return;
	for (size_t i = 0; i < reply->part_count; i++) {
		const struct reply_part *part = &reply->parts[i];
		json_object *item = value_parse(buf_str(&part->head));

		if (item == NULL) {
			buf_free(&reply->native);
			return;
		}
		if (part->kind == ITEM_CALL)
			fill_call(item, &reply->calls[part->call]);
		reply_add_native(reply, item);
		json_object_put(item);
	}
}

const struct provider provider_responses = {
	.path = "/responses",
	.quirks = QUIRK_NO_CACHE_KEY | QUIRK_SHORT_IDS | QUIRK_NO_SUMMARY |
	    QUIRK_NO_INCLUDE | QUIRK_NO_CUSTOM_TOOLS,
	.results_hold_images = true,
	.text_part = "{\"type\":\"input_text\",\"text\":",
	.key_header = "Authorization",
	.open = responses_open,
	.add_user = wire_user,
	.add_image = responses_add_image,
	.add_reply = responses_add_reply,
	.add_result = responses_add_result,
	.close = responses_close,
	.event = responses_event,
	.seal = responses_seal,
};
