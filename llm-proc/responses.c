/* OpenAI's Responses, with nothing stored at the server. */
#include <inttypes.h>

#include "llm-proc/provider.h"

enum item_kind {
	ITEM_OTHER,
	ITEM_MESSAGE,
	ITEM_CALL
};

static void
responses_open(struct wire *wire)
{
	wire_string(wire, "{\"model\":", str_from(wire->conf->model));
	wire_tools(wire, "{\"type\":\"function\",", "parameters",
	    ",\"strict\":false}");
	wire_string(wire, ",\"instructions\":", wire->system);
	wire_text(wire, ",\"input\":[");
}

static void
responses_add_user(struct wire *wire, struct str content)
{
	if (wire->last == ENTRY_USER) {
		wire_extend_user(wire, content);
		return;
	}
	wire_comma(wire);
	wire_string(wire, "{\"role\":\"user\",\"content\":", content);
	wire_text(wire, "}");
}

static void
responses_add_reply(struct wire *wire, struct str record, struct str native)
{
	struct str calls = fields_list(record, "calls");
	struct str text = wire_reply_text(record);
	struct field call;

	if (native.len > 0) {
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
	while (fields_next(&calls, &call)) {
		wire_comma(wire);
		wire_id(wire, "{\"type\":\"function_call\",\"call_id\":",
		    fields_string(call.bytes, "id"));
		wire_string(wire, ",\"name\":", wire_call_tool(call.bytes));
		wire_string(
		    wire, ",\"arguments\":", wire_call_arguments(call.bytes));
		wire_text(wire, "}");
	}
}

static void
responses_add_result(
    struct wire *wire, struct str id, bool is_error UNUSED, struct str content)
{
	wire_id(wire, ",{\"type\":\"function_call_output\",\"call_id\":", id);
	wire_string(wire, ",\"output\":", content);
	wire_text(wire, "}");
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
	if (wire->conf->effort != NULL) {
		wire_string(wire, ",\"reasoning\":{\"effort\":",
		    str_from(wire->conf->effort));
		wire_text(wire,
		    wire->quirks & QUIRK_NO_SUMMARY ? "}" :
						      ",\"summary\":\"auto\"}");
	}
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
	if (reply->reasoning.len > 0)
		reply_append(reply, &reply->reasoning, STR("\n\n"));
}

/* A call is taken from its finished item, never from the fragments. */
static void
take_item(struct reply *reply, json_object *item)
{
	struct str type = value_string(item, "type");
	struct reply_part *part;
	struct reply_call *call;

	if (str_is(type, "message") && reply->text.len == 0)
		for (size_t i = 0; i < value_length(item, "content"); i++)
			reply_append(reply, &reply->text,
			    value_string(
				value_item(item, "content", i), "text"));
	if (type.len == 0 || (part = reply_add_part(reply, -1, item)) == NULL)
		return;
	if (str_is(type, "message"))
		part->kind = ITEM_MESSAGE;
	if (!str_is(type, "function_call") ||
	    (call = reply_add_call(reply, -1)) == NULL)
		return;
	part->kind = ITEM_CALL;
	part->call = reply->call_count - 1;
	reply_append(reply, &call->id, value_string(item, "call_id"));
	reply_append(reply, &call->tool, value_string(item, "name"));
	reply_add_arguments(reply, call, value_at(item, "arguments"));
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
}

static void
on_completed(struct reply *reply, json_object *event)
{
	struct str reason =
	    value_string(event, "response.incomplete_details.reason");
	bool is_whole =
	    str_is(value_string(event, "type"), "response.completed") &&
	    reason.len == 0;

	read_usage(reply, event);
	if (reply->part_count == 0)
		for (size_t i = 0; i < value_length(event, "response.output");
		     i++)
			take_item(
			    reply, value_item(event, "response.output", i));
	reply->ended = true;
	if (is_whole)
		reply->stop = STOP_END;
	else if (str_is(reason, "content_filter"))
		reply->stop = STOP_FILTERED;
	else
		reply->stop = STOP_LENGTH;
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
	bool has_text = reply->text.len == 0;

	for (size_t i = 0; i < reply->part_count; i++)
		has_text |= reply->parts[i].kind == ITEM_MESSAGE;
	return has_text && reply->stop == STOP_END;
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
		if (part->kind == ITEM_CALL) {
			const struct reply_call *call =
			    &reply->calls[part->call];

			value_set_string(item, "call_id", buf_str(&call->id));
			value_set_string(
			    item, "name", wire_tool_name(buf_str(&call->tool)));
			value_set_string(item, "arguments",
			    call->error.len > 0 ? STR("{}") :
						  buf_str(&call->arguments));
		}
		reply_add_native(reply, item);
		json_object_put(item);
	}
}

const struct provider provider_responses = {
	.path = "/responses",
	.headers = provider_bearer,
	.open = responses_open,
	.add_user = responses_add_user,
	.add_reply = responses_add_reply,
	.add_result = responses_add_result,
	.close = responses_close,
	.event = responses_event,
	.seal = responses_seal,
};
