/* OpenAI's Chat Completions, and the many servers that nearly speak it. */
#include <inttypes.h>

#include "llm-proc/provider.h"

/* What Gemini takes for a call that it did not sign. */
#define UNSIGNED_CALL \
	"{\"google\":{\"thought_signature\":\"skip_thought_signature_validator\"}}"

/* The types of OpenRouter's reasoning_details that come in fragments. */
static const struct detail_type {
	const char *name;
	const char *member;
} detail_types[] = {
	{ "", NULL },
	{ "reasoning.text", "text" },
	{ "reasoning.summary", "summary" },
};

static void
add_tool(struct wire *wire, const struct wire_tool *tool)
{
	wire_tool(
	    wire, "{\"type\":\"function\",\"function\":{", tool, "parameters");
	wire_text(wire, "}}");
}

static void
chat_open(struct wire *wire)
{
	wire_string(wire, "{\"model\":", str_from(wire->conf->model));
	wire_tools(wire, add_tool);
	wire_string(wire,
	    ",\"messages\":[{\"role\":\"system\",\"content\":", wire->system);
	wire_text(wire, "}");
}

static void
chat_add_user(
    struct wire *wire, struct str content, const struct images *images)
{
	if (wire->last == ENTRY_RESULT && (wire->quirks & QUIRK_ALTERNATE))
		wire_text(
		    wire, ",{\"role\":\"assistant\",\"content\":\"...\"}");
	wire_user(wire, content, images);
}

static void
chat_add_image(struct wire *wire, const struct image *image)
{
	buf_printf(&wire->body,
	    "{\"type\":\"image_url\",\"image_url\":{\"url\":\"data:%s;base64,%s\"}}",
	    image->type, buf_text(&image->data));
}

static void
add_call(struct wire *wire, struct str call, bool is_first)
{
	struct str extra =
	    wire->is_own ? fields_string(call, "extra") : STR("");

	wire_comma(wire);
	wire_id(wire, "{\"id\":", fields_string(call, "id"));
	wire_string(wire, ",\"type\":\"function\",\"function\":{\"name\":",
	    wire_call_tool(call));
	wire_string(wire, ",\"arguments\":", wire_call_arguments(call));
	wire_text(wire, "}");
	if (extra.len == 0 && is_first && (wire->quirks & QUIRK_SIGN_CALLS))
		extra = STR(UNSIGNED_CALL);
	if (extra.len > 0)
		buf_printf(
		    &wire->body, ",\"extra_content\":%.*s", STR_ARG(extra));
	wire_text(wire, "}");
}

/* Mistral takes thinking back as it gave it: as a part of the content. */
static void
add_content_parts(struct wire *wire, struct str reasoning, struct str text)
{
	wire_string(wire,
	    "[{\"type\":\"thinking\",\"thinking\":[{\"type\":\"text\",\"text\":",
	    reasoning);
	wire_text(wire, "}]}");
	if (text.len > 0) {
		wire_string(wire, ",{\"type\":\"text\",\"text\":", text);
		wire_text(wire, "}");
	}
	wire_text(wire, "]");
}

static void
chat_add_reply(struct wire *wire, struct str record, struct str native)
{
	struct str calls = fields_list(record, "calls");
	struct str echo =
	    wire->is_own ? fields_string(record, "echo") : STR("");
	struct str reasoning = fields_string(record, "reasoning");
	struct field call;

	wire_text(wire, ",{\"role\":\"assistant\",\"content\":");
	if (str_is(echo, "thinking"))
		add_content_parts(wire, reasoning, wire_reply_text(record));
	else
		wire_string(wire, "", wire_reply_text(record));
	if (str_is(echo, "reasoning_content"))
		wire_string(wire, ",\"reasoning_content\":", reasoning);
	else if (wire->quirks & QUIRK_REASONING_ALWAYS)
		wire_text(wire, ",\"reasoning_content\":\"\"");
	if (str_is(echo, "reasoning"))
		wire_string(wire, ",\"reasoning\":", reasoning);
	if (native.len > 0)
		buf_printf(&wire->body, ",\"reasoning_details\":[%.*s]",
		    STR_ARG(native));
	if (calls.len > 0) {
		wire_text(wire, ",\"tool_calls\":[");
		for (size_t i = 0; fields_next(&calls, &call); i++)
			add_call(wire, call.bytes, i == 0);
		wire_text(wire, "]");
	}
	wire_text(wire, "}");
}

static void
chat_add_result(struct wire *wire, struct str call, bool is_error UNUSED,
    struct str content, const struct images *images UNUSED)
{
	wire_id(wire,
	    ",{\"role\":\"tool\",\"tool_call_id\":", fields_string(call, "id"));
	wire_string(wire, ",\"content\":", content);
	wire_text(wire, "}");
}

static void
chat_close(struct wire *wire, uint64_t max_output)
{
	wire_text(wire, "],\"stream\":true");
	if (!(wire->quirks & QUIRK_NO_STREAM_OPTIONS))
		wire_text(wire, ",\"stream_options\":{\"include_usage\":true}");
	if (!(wire->quirks & QUIRK_NO_CACHE_KEY))
		wire_string(
		    wire, ",\"prompt_cache_key\":", str_from(wire->session));
	if ((wire->quirks & QUIRK_CACHE_CONTROL) &&
	    !(wire->quirks & QUIRK_NO_CACHE_CONTROL))
		wire_text(wire, ",\"cache_control\":{\"type\":\"ephemeral\"}");
	if (wire->conf->effort != NULL)
		wire_string(wire,
		    ",\"reasoning_effort\":", str_from(wire->conf->effort));
	wire_sampling(wire);
	if (max_output > 0)
		buf_printf(&wire->body, ",\"%s\":%" PRIu64,
		    wire->quirks & QUIRK_MAX_COMPLETION_TOKENS ?
			"max_completion_tokens" :
			"max_tokens",
		    max_output);
	wire_text(wire, "}");
}

/* Mistral's content is a list of text and thinking parts. */
static void
read_content(struct reply *reply, json_object *content)
{
	reply_append(reply, &reply->text, value_string(content, ""));
	for (size_t i = 0; i < value_length(content, ""); i++) {
		json_object *part = value_item(content, "", i);

		reply_append(reply, &reply->text, value_string(part, "text"));
		reply_append(
		    reply, &reply->reasoning, value_string(part, "thinking"));
		if (value_length(part, "thinking") > 0)
			reply->echo = "thinking";
		for (size_t j = 0; j < value_length(part, "thinking"); j++)
			reply_append(reply, &reply->reasoning,
			    value_string(
				value_item(part, "thinking", j), "text"));
	}
}

static void
read_reasoning(struct reply *reply, json_object *delta)
{
	static const char *const names[] = { "reasoning_content", "reasoning" };

	for (size_t i = 0; i < NITEMS(names); i++) {
		struct str more = value_string(delta, names[i]);

		if (more.len > 0) {
			reply->echo = names[i];
			reply_append(reply, &reply->reasoning, more);
			return;
		}
	}
}

static void
read_detail(struct reply *reply, json_object *detail)
{
	struct reply_part *part = NULL;
	int64_t index = value_index(detail);
	unsigned kind = NITEMS(detail_types) - 1;

	if (value_object(detail, "") == NULL)
		return;
	while (kind > 0 &&
	    !str_is(value_string(detail, "type"), detail_types[kind].name))
		kind--;
	for (size_t i = 0; kind > 0 && i < reply->part_count; i++)
		if (reply->parts[i].kind == kind &&
		    reply->parts[i].index == index)
			part = &reply->parts[i];
	if (part == NULL &&
	    (part = reply_add_part(reply, index, detail)) == NULL)
		return;
	part->kind = kind;
	if (kind == 0)
		return;
	reply_append(reply, &part->text,
	    value_string(detail, detail_types[kind].member));
	if (part->signature.len == 0)
		reply_append(
		    reply, &part->signature, value_string(detail, "signature"));
}

/*
 * The call that a fragment belongs to, or NULL if it starts one.  Ollama's
 * index is always 0, and Gemini gives none and sometimes no id either.
 */
static struct reply_call *
find_call(struct reply *reply, json_object *fragment)
{
	struct str id = value_string(fragment, "id");
	int64_t index = value_index(fragment);
	bool is_named = value_string(fragment, "function.name").len > 0;

	for (size_t i = reply->call_count; i-- > 0;) {
		struct reply_call *call = &reply->calls[i];

		if (index >= 0 && call->index >= 0 && call->index != index)
			continue;
		if (id.len > 0 && call->id.len > 0) {
			if (str_equal(buf_str(&call->id), id))
				return call;
			continue;
		}
		if (index < 0 && is_named && call->tool.len > 0)
			return NULL;
		return call;
	}
	return NULL;
}

static bool
is_whole_call(json_object *fragment)
{
	json_object *arguments;

	if (value_string(fragment, "function.name").len == 0)
		return false;
	arguments = value_parse(value_string(fragment, "function.arguments"));
	json_object_put(arguments);
	return arguments != NULL;
}

static void
read_call(struct reply *reply, json_object *fragment)
{
	struct reply_call *call = find_call(reply, fragment);
	bool is_whole = is_whole_call(fragment);
	struct buf extra = { 0 };

	if (value_object(fragment, "") == NULL)
		return;
	/* Whole calls may come with nothing else to tell them apart. */
	if ((call == NULL || (call->came_whole && is_whole)) &&
	    (call = reply_add_call(reply, value_index(fragment))) == NULL)
		return;
	if (call->arguments.len == 0)
		call->came_whole = is_whole;
	if (call->id.len == 0)
		reply_append(reply, &call->id, value_string(fragment, "id"));
	if (call->tool.len == 0)
		reply_append(reply, &call->tool,
		    value_string(fragment, "function.name"));
	reply_add_arguments(
	    reply, call, value_at(fragment, "function.arguments"));
	if (call->extra.len == 0 &&
	    value_object(fragment, "extra_content") != NULL) {
		value_print(&extra, value_at(fragment, "extra_content"));
		reply_append(reply, &call->extra, buf_str(&extra));
		buf_free(&extra);
	}
}

static uint64_t
either_count(json_object *counts, const char *path, const char *other_path)
{
	uint64_t count = value_count(counts, path);

	return count > 0 ? count : value_count(counts, other_path);
}

static void
read_usage(struct usage *usage, json_object *counts)
{
	uint64_t total = value_count(counts, "total_tokens");

	provider_read_cost(usage, counts);
	if (either_count(counts, "prompt_tokens", "completion_tokens") == 0)
		return;
	usage->input = value_count(counts, "prompt_tokens");
	usage->output = value_count(counts, "completion_tokens");
	/* Gemini and xAI count thinking in the total only. */
	if (usage->input > 0 && total > usage->input + usage->output)
		usage->output = total - usage->input;
	usage->cached = either_count(counts,
	    "prompt_tokens_details.cached_tokens", "prompt_cache_hit_tokens");
	usage->cache_written =
	    either_count(counts, "prompt_tokens_details.cache_write_tokens",
		"cache_creation_input_tokens");
}

static void
read_finish(struct reply *reply, json_object *choice)
{
	struct str reason = value_string(choice, "finish_reason");
	struct str native = value_string(choice, "native_finish_reason");

	/* OpenRouter puts one of its few reasons in place of Gemini's. */
	if (str_starts(native, "MALFORMED_"))
		provider_read_stop(reply, native);
	else if (str_is(reason, "error") || value_at(choice, "error") != NULL)
		failure_from_event(&reply->failure, choice);
	else
		provider_read_stop(reply, reason);
}

static void
chat_event(struct reply *reply, json_object *chunk)
{
	json_object *choice = value_item(chunk, "choices", 0);
	json_object *delta = value_at(choice, "delta");

	read_usage(&reply->usage, value_at(chunk, "usage"));
	read_reasoning(reply, delta);
	read_content(reply, value_at(delta, "content"));
	reply_append(reply, &reply->text, value_string(delta, "refusal"));
	for (size_t i = 0; i < value_length(delta, "reasoning_details"); i++)
		read_detail(reply, value_item(delta, "reasoning_details", i));
	for (size_t i = 0; i < value_length(delta, "tool_calls"); i++)
		read_call(reply, value_item(delta, "tool_calls", i));
	read_finish(reply, choice);
}

static void
chat_seal(struct reply *reply)
{
	for (size_t i = 0; i < reply->part_count; i++) {
		const struct reply_part *part = &reply->parts[i];
		json_object *detail = value_parse(buf_str(&part->head));

		if (detail == NULL)
			continue;
		if (part->kind > 0)
			value_set_string(detail,
			    detail_types[part->kind].member,
			    buf_str(&part->text));
		if (part->signature.len > 0)
			value_set_string(
			    detail, "signature", buf_str(&part->signature));
		reply_add_native(reply, detail);
		json_object_put(detail);
	}
}

const struct provider provider_chat = {
	.path = "/chat/completions",
	.quirks = QUIRK_NO_CACHE_KEY | QUIRK_NO_STREAM_OPTIONS |
	    QUIRK_MAX_COMPLETION_TOKENS | QUIRK_REASONING_ALWAYS |
	    QUIRK_SIGN_CALLS | QUIRK_ALTERNATE | QUIRK_SHORT_IDS |
	    QUIRK_NO_CACHE_CONTROL,
	.text_part = "{\"type\":\"text\",\"text\":",
	.key_header = "Authorization",
	.open = chat_open,
	.add_user = chat_add_user,
	.add_image = chat_add_image,
	.add_reply = chat_add_reply,
	.add_result = chat_add_result,
	.close = chat_close,
	.event = chat_event,
	.seal = chat_seal,
};
