/* Anthropic's Messages. */
#include <inttypes.h>

#include "llm-proc/provider.h"

#define VERSION_CURRENT "2026-10-21"
#define VERSION_OLD "2023-06-01"
#define MAX_OUTPUT_DEFAULT 32000 /* the API wants a number */
#define CACHE_CONTROL ",\"cache_control\":{\"type\":\"ephemeral\"}"

enum block_kind {
	BLOCK_OTHER, /* such as redacted_thinking: it comes whole */
	BLOCK_TEXT,
	BLOCK_THINKING,
	BLOCK_CALL
};

/* Only the old version takes temperature and top_p. */
static void
anthropic_headers(struct buf *out, const struct wire *wire)
{
	const char *version = wire->conf->api_version;

	if (version == NULL)
		version = (wire->quirks & QUIRK_OLD_VERSION) ||
			wire_has_sampling(wire) ?
		    VERSION_OLD :
		    VERSION_CURRENT;
	buf_printf(out, "anthropic-version: %s\n", version);
}

static void
ask_for_caching(struct wire *wire)
{
	if (!(wire->quirks & QUIRK_NO_CACHE_CONTROL))
		wire_text(wire, CACHE_CONTROL);
}

static void
add_tool(struct wire *wire, const struct wire_tool *tool)
{
	wire_tool(wire, "{", tool, "input_schema");
	wire_text(wire, "}");
}

static void
anthropic_open(struct wire *wire)
{
	wire_string(wire, "{\"model\":", str_from(wire->conf->model));
	wire_tools(wire, add_tool);
	/* This cache mark keeps the tools and prompt across a compaction. */
	wire_string(
	    wire, ",\"system\":[{\"type\":\"text\",\"text\":", wire->system);
	ask_for_caching(wire);
	wire_text(wire, "}],\"messages\":[");
}

/* Results, and any text after them, are blocks of one user message. */
static void
open_user_block(struct wire *wire)
{
	if (wire->last == ENTRY_USER || wire->last == ENTRY_RESULT) {
		buf_truncate(&wire->body, wire->body.len - STR("]}").len);
	} else {
		wire_comma(wire);
		wire_text(wire, "{\"role\":\"user\",\"content\":[");
	}
}

static void
anthropic_add_user(
    struct wire *wire, struct str content, const struct images *images)
{
	open_user_block(wire);
	wire_parts(wire, content, images);
	wire_text(wire, "]}");
}

static void
anthropic_add_image(struct wire *wire, const struct image *image)
{
	buf_printf(&wire->body,
	    "{\"type\":\"image\",\"source\":{\"type\":\"base64\",\"media_type\":\"%s\",\"data\":\"%s\"}}",
	    image->type, buf_text(&image->data));
}

static void
anthropic_add_result(struct wire *wire, struct str call, bool is_error,
    struct str content, const struct images *images)
{
	open_user_block(wire);
	wire_comma(wire);
	wire_id(wire, "{\"type\":\"tool_result\",\"tool_use_id\":",
	    fields_string(call, "id"));
	wire_text(wire, ",\"content\":");
	wire_content(wire, content, images);
	wire_text(wire, is_error ? ",\"is_error\":true}]}" : "}]}");
}

static void
add_plain_blocks(struct wire *wire, struct str record)
{
	struct str calls = fields_list(record, "calls");
	struct str text = wire_reply_text(record);
	struct field call;

	if (text.len > 0) {
		wire_string(wire, "{\"type\":\"text\",\"text\":", text);
		wire_text(wire, "}");
	}
	while (fields_next(&calls, &call)) {
		wire_comma(wire);
		wire_id(wire, "{\"type\":\"tool_use\",\"id\":",
		    fields_string(call.bytes, "id"));
		wire_string(wire, ",\"name\":", wire_call_tool(call.bytes));
		buf_printf(&wire->body, ",\"input\":%.*s}",
		    STR_ARG(wire_call_arguments(call.bytes)));
	}
}

static void
anthropic_add_reply(struct wire *wire, struct str record, struct str native)
{
	wire_comma(wire);
	wire_text(wire, "{\"role\":\"assistant\",\"content\":[");
	if (native.len > 0)
		buf_add_str(&wire->body, native);
	else
		add_plain_blocks(wire, record);
	wire_text(wire, "]}");
}

/*
 * Newer models put what they say between calls into thinking blocks, which come
 * empty unless a summary is asked for.
 */
static void
ask_for_thinking(struct wire *wire)
{
	const char *effort = wire->conf->effort;
	bool summarized = !(wire->quirks & QUIRK_NO_SUMMARY);

	if (str_is(str_from(effort), "none")) {
		wire_text(wire, ",\"thinking\":{\"type\":\"disabled\"}");
		return;
	}
	/* Thinking rules out a temperature, so the user's own setting wins. */
	if (effort == NULL && (!summarized || wire_has_sampling(wire)))
		return;
	wire_text(wire, ",\"thinking\":{\"type\":\"adaptive\"");
	wire_text(wire, summarized ? ",\"display\":\"summarized\"}" : "}");
	if (effort != NULL) {
		wire_string(
		    wire, ",\"output_config\":{\"effort\":", str_from(effort));
		wire_text(wire, "}");
	}
}

static void
anthropic_close(struct wire *wire, uint64_t max_output)
{
	buf_printf(&wire->body, "],\"stream\":true,\"max_tokens\":%" PRIu64,
	    max_output > 0 ? max_output : MAX_OUTPUT_DEFAULT);
	ask_for_caching(wire);
	ask_for_thinking(wire);
	wire_sampling(wire);
	wire_text(wire, "}");
}

/* Counts are cumulative, and a later event may leave some out. */
static void
read_usage(struct usage *usage, json_object *counts)
{
	uint64_t fresh = usage->input - usage->cached - usage->cache_written;
	const struct {
		const char *name;
		uint64_t *count;
	} table[] = {
		{ "input_tokens", &fresh },
		{ "cache_read_input_tokens", &usage->cached },
		{ "cache_creation_input_tokens", &usage->cache_written },
		{ "output_tokens", &usage->output },
	};

	for (size_t i = 0; i < NITEMS(table); i++)
		if (value_count(counts, table[i].name) > 0)
			*table[i].count = value_count(counts, table[i].name);
	usage->input = fresh + usage->cached + usage->cache_written;
	provider_read_cost(usage, counts);
}

static void
on_message_start(struct reply *reply, json_object *event)
{
	read_usage(&reply->usage, value_at(event, "message.usage"));
}

/* A block's start and its deltas name their fragments alike. */
static void
extend_block(struct reply *reply, struct reply_part *part, json_object *more)
{
	if (part->kind == BLOCK_TEXT) {
		reply_append(reply, &part->text, value_string(more, "text"));
		reply_append(reply, &reply->text, value_string(more, "text"));
	} else if (part->kind == BLOCK_THINKING) {
		reply_append(
		    reply, &part->text, value_string(more, "thinking"));
		reply_append(
		    reply, &reply->reasoning, value_string(more, "thinking"));
		reply_append(
		    reply, &part->signature, value_string(more, "signature"));
	} else if (part->kind == BLOCK_CALL) {
		reply_append(reply, &reply->calls[part->call].arguments,
		    value_string(more, "partial_json"));
	}
}

static void
on_block_start(struct reply *reply, json_object *event)
{
	json_object *block = value_object(event, "content_block");
	json_object *input = value_object(block, "input");
	struct str type = value_string(block, "type");
	struct reply_part *part;
	struct reply_call *call;

	if (type.len == 0 ||
	    (part = reply_add_part(reply, value_index(event), block)) == NULL)
		return;
	if (str_is(type, "text")) {
		part->kind = BLOCK_TEXT;
	} else if (str_is(type, "thinking")) {
		part->kind = BLOCK_THINKING;
		reply_break_reasoning(reply);
	} else if (str_is(type, "tool_use") &&
	    (call = reply_add_call(reply, -1)) != NULL) {
		part->kind = BLOCK_CALL;
		part->call = reply->call_count - 1;
		reply_append(reply, &call->id, value_string(block, "id"));
		reply_append(reply, &call->tool, value_string(block, "name"));
		if (input != NULL && json_object_object_length(input) > 0)
			reply_add_arguments(reply, call, input);
	}
	extend_block(reply, part, block);
}

static void
on_block_delta(struct reply *reply, json_object *event)
{
	int64_t index = value_index(event);

	for (size_t i = reply->part_count; i-- > 0;) {
		if (reply->parts[i].index == index) {
			extend_block(
			    reply, &reply->parts[i], value_at(event, "delta"));
			return;
		}
	}
	failure_set(&reply->failure, FAILURE_TRANSIENT,
	    "the model server continued a block that it never began");
}

static void
on_message_delta(struct reply *reply, json_object *event)
{
	read_usage(&reply->usage, value_at(event, "usage"));
	provider_read_stop(reply, value_string(event, "delta.stop_reason"));
}

static void
on_message_stop(struct reply *reply, json_object *event UNUSED)
{
	reply->ended = true;
}

static void
anthropic_event(struct reply *reply, json_object *event)
{
	static const struct provider_event events[] = {
		{ "content_block_delta", on_block_delta },
		{ "content_block_start", on_block_start },
		{ "message_start", on_message_start },
		{ "message_delta", on_message_delta },
		{ "message_stop", on_message_stop },
		{ NULL, NULL },
	};

	provider_dispatch(events, reply, event);
}

static void
fill_block(json_object *block, const struct reply *reply,
    const struct reply_part *part)
{
	if (part->kind == BLOCK_TEXT) {
		value_set_string(block, "text", buf_str(&part->text));
	} else if (part->kind == BLOCK_THINKING) {
		value_set_string(block, "thinking", buf_str(&part->text));
		value_set_string(block, "signature", buf_str(&part->signature));
	} else if (part->kind == BLOCK_CALL) {
		const struct reply_call *call = &reply->calls[part->call];
		json_object *input = call->error.len > 0 ?
		    NULL :
		    value_parse(buf_str(&call->arguments));

		value_set_string(block, "id", buf_str(&call->id));
		value_set_string(
		    block, "name", wire_tool_name(buf_str(&call->tool)));
		json_object_object_add(block, "input",
		    input != NULL ? input : json_object_new_object());
	}
}

static void
anthropic_seal(struct reply *reply)
{
	for (size_t i = 0; i < reply->part_count; i++) {
		const struct reply_part *part = &reply->parts[i];
		json_object *block;

		/* The API sends blank text blocks, but refuses to take them. */
		if (part->kind == BLOCK_TEXT &&
		    str_trim(buf_str(&part->text)).len == 0)
			continue;
		if ((block = value_parse(buf_str(&part->head))) == NULL) {
			buf_free(&reply->native);
			return;
		}
		fill_block(block, reply, part);
		reply_add_native(reply, block);
		json_object_put(block);
	}
}

const struct provider provider_anthropic = {
	.path = "/messages",
	.signs_prefix = true,
	.quirks = QUIRK_NO_CACHE_CONTROL | QUIRK_OLD_VERSION | QUIRK_NO_SUMMARY,
	.results_hold_images = true,
	.text_part = "{\"type\":\"text\",\"text\":",
	.key_header = "x-api-key",
	.headers = anthropic_headers,
	.open = anthropic_open,
	.add_user = anthropic_add_user,
	.add_image = anthropic_add_image,
	.add_reply = anthropic_add_reply,
	.add_result = anthropic_add_result,
	.close = anthropic_close,
	.event = anthropic_event,
	.seal = anthropic_seal,
};
