/* Choose a provider, and take a reply through it from first event to last. */
#include <string.h>

#include "lib/net/url.h"
#include "llm-proc/provider.h"

#define COST_MAX 1e12 /* millionths of a dollar, for one request */

/* Knowing these saves a refused request; failure.c finds out the rest. */
static const struct known_server {
	const char *host;  /* how it ends */
	const char *model; /* part of its name */
	unsigned quirks;
} known_servers[] = {
	{ "api.openai.com", "", QUIRK_MAX_COMPLETION_TOKENS },
	{ ".openai.azure.com", "", QUIRK_MAX_COMPLETION_TOKENS },
	{ ".mistral.ai", "",
	    QUIRK_NO_STREAM_OPTIONS | QUIRK_ALTERNATE | QUIRK_SHORT_IDS },
	{ ".googleapis.com", "gemini",
	    QUIRK_NO_CACHE_KEY | QUIRK_SIGN_CALLS | QUIRK_GEMINI_SCHEMAS },
	{ "api.deepseek.com", "", QUIRK_REASONING_ALWAYS },
	{ "openrouter.ai", "anthropic/", QUIRK_CACHE_CONTROL },
	{ "openrouter.ai", "gemini", QUIRK_GEMINI_SCHEMAS },
};

const struct provider *
provider_for(enum conf_api api)
{
	static const struct provider *const providers[] = {
		[API_CHAT] = &provider_chat,
		[API_RESPONSES] = &provider_responses,
		[API_ANTHROPIC] = &provider_anthropic,
	};

	return providers[api];
}

unsigned
provider_quirks(const struct conf *conf)
{
	struct url url;

	if (url_parse(&url, str_from(conf->url)) != NULL)
		return 0;
	for (size_t i = 0; i < NITEMS(known_servers); i++)
		if (str_ends(str_from(url.at.host), known_servers[i].host) &&
		    strstr(conf->model, known_servers[i].model) != NULL)
			return known_servers[i].quirks;
	return 0;
}

void
provider_dispatch(
    const struct provider_event *row, struct reply *reply, json_object *event)
{
	struct str type = value_string(event, "type");

	while (row->type != NULL && !str_is(type, row->type))
		row++;
	if (row->type != NULL)
		row->handle(reply, event);
}

void
provider_read_cost(struct usage *usage, json_object *counts)
{
	double dollars, more, millionths;

	if (value_amount(counts, "cost", &dollars) ||
	    value_amount(counts, "cost.total_cost", &dollars))
		millionths = dollars * 1e6;
	else if (value_amount(counts, "cost_in_usd_ticks", &more)) /* xAI */
		millionths = more / 1e4;
	else
		return;
	/* With the user's own key for the upstream, OpenRouter bills only a
	 * fee. */
	if (json_object_get_boolean(value_at(counts, "is_byok")) &&
	    value_amount(counts, "cost_details.upstream_inference_cost", &more))
		millionths += more * 1e6;
	usage->has_cost = true;
	usage->cost =
	    (uint64_t)(millionths < COST_MAX ? millionths + 0.5 : COST_MAX);
}

void
provider_read_stop(struct reply *reply, struct str reason)
{
	static const struct {
		enum stop stop;
		const char *reasons;
	} table[] = {
		{ STOP_END,
		    "stop tool_calls function_call end_turn tool_use stop_sequence "
		    "eos eos_token end complete completed" },
		{ STOP_LENGTH,
		    "length model_length max_tokens max_output_tokens "
		    "model_context_window_exceeded" },
		{ STOP_FILTERED,
		    "content_filter refusal safety recitation blocklist "
		    "prohibited_content spii sensitive" },
		{ STOP_PAUSED, "pause_turn" },
	};
	struct str detail = reason, word, known;

	/* Gemini adds its own reason after a colon. */
	if (!str_split(&detail, ':', &word))
		return;
	for (size_t i = 0; i < NITEMS(table); i++) {
		for (struct str rest = str_from(table[i].reasons);
		     str_split(&rest, ' ', &known);) {
			if (known.len != word.len ||
			    strncasecmp(known.ptr, word.ptr, word.len) != 0)
				continue;
			/* A later "stop" does not undo a cut or a filter. */
			if (table[i].stop != STOP_END ||
			    reply->stop == STOP_NONE)
				reply->stop = table[i].stop;
			return;
		}
	}
	failure_from_stop(&reply->failure, reason);
}

void
provider_feed(
    const struct provider *provider, struct reply *reply, struct str data)
{
	json_object *event;

	if (reply->ended || reply->failure.kind != FAILURE_NONE)
		return;
	/* Only in Chat Completions does this say that the reply is whole. */
	if (str_is(str_trim(data), "[DONE]")) {
		reply->ended = provider == &provider_chat;
		return;
	}
	/* To skip a broken event could take a piece out of some arguments. */
	if ((event = value_parse(data)) == NULL)
		failure_set(&reply->failure, FAILURE_TRANSIENT,
		    "the model server sent an event that is not JSON, or has over %d values",
		    VALUE_ITEMS_MAX);
	else if (value_at(event, "error") != NULL ||
	    str_is(value_string(event, "type"), "error"))
		failure_from_event(&reply->failure, event);
	else
		provider->event(reply, event);
	json_object_put(event);
}

void
provider_finish(const struct provider *provider, struct reply *reply,
    uint64_t max_output, struct str key)
{
	struct usage *usage = &reply->usage;

	if (usage->cached > usage->input)
		usage->cached = usage->input;
	if (usage->cache_written > usage->input - usage->cached)
		usage->cache_written = usage->input - usage->cached;
	if (!reply_is_whole(reply)) {
		failure_set(&reply->failure, FAILURE_TRANSIENT,
		    "the model's reply was cut off");
		return;
	}
	if (reply->stop == STOP_NONE)
		reply->stop = STOP_END;
	/* vLLM says tool_calls even when it cut one off. */
	if (reply->stop == STOP_END && reply->call_count > 0 &&
	    max_output > 0 && usage->output >= max_output)
		reply->stop = STOP_LENGTH;
	reply_settle(reply, key);
	/* Reasoning that leads to nothing is refused if it is sent back. */
	if (!reply_is_empty(reply))
		provider->seal(reply);
}
