/* Make a granted request, and account for it in the log, history and usage. */
#include <inttypes.h>

#include "lib/base/io.h"
#include "llm-proc/conversation.h"

#define MAX_OUTPUT_MIN 1024

void
request_configure(struct conversation *conv)
{
	struct wire *wire = &conv->wire;

	wire_reset(wire);
	wire->provider = provider_for(conv->conf->api);
	wire->quirks = conv->proven_quirks = provider_quirks(conv->conf);
	extra_tools_reset(&conv->extra);
	conv->estimate =
	    (struct estimate){ .limit = conf_limit(conv->conf, LIMIT_CONTEXT) };
	conv->settings_changed = conv->warned_of_cut = conv->has_replied =
	    false;
	if (!conversation_is_delegate(conv))
		probe_forget(conv->probe);
}

void
request_refresh(struct conversation *conv)
{
	struct wire *wire = &conv->wire;

	if (conv->settings_changed)
		request_configure(conv);
	if (wire->body.len > 0 && wire->revision == conv->history.revision)
		return;
	wire_update(wire, &conv->history, 0);
	conv->estimate.fixed = wire->body.len;
	conv->estimate.counted = 0;
}

static void
add_model(struct buf *fields, const struct conversation *conv)
{
	fields_add_text(
	    fields, "api", conf_choice_name(CONF_API, conv->conf->api));
	fields_add_text(fields, "model", conv->conf->model);
	if (conv->turn.compacting != NULL)
		fields_add_bool(fields, "summary", true);
}

/* Some servers count the cap against the window, so lower it near the limit. */
static uint64_t
max_output(const struct conversation *conv)
{
	uint64_t cap = conv->conf->max_output,
		 limit = estimate_limit(&conv->estimate);
	uint64_t used = conversation_tokens(conv);
	uint64_t left =
	    used + MAX_OUTPUT_MIN < limit ? limit - used : MAX_OUTPUT_MIN;

	return conv->conf->api == API_CHAT && left < cap ? left : cap;
}

/* It starts as the conversation does, so that the server's cache serves it. */
static struct wire *
write_summary_request(struct conversation *conv)
{
	struct wire *wire = &conv->summary_wire;
	struct buf question = { 0 };

	*wire = conv->wire;
	wire->body = (struct buf){ 0 };
	wire_reset(wire);
	wire_update(wire, &conv->history, conv->turn.plan.cut);
	summary_ask(&question, &conv->turn.plan);
	wire->provider->add_user(
	    wire, buf_str(&question), &(struct images){ 0 });
	buf_free(&question);
	return wire;
}

/* The user's setting, or else the one that suits the local server. */
static const char *
sampling_value(
    const struct conversation *conv, const char *configured, const char *probed)
{
	if (configured != NULL || probed[0] == '\0' ||
	    conv->conf->api == API_ANTHROPIC)
		return configured;
	return probed;
}

void
request_send(struct conversation *conv, void (*done)(void *))
{
	struct wire *wire = &conv->wire;
	struct buf fields = { 0 };
	uint64_t cap = max_output(conv);

	wire->temperature = sampling_value(
	    conv, conv->conf->temperature, conv->probe->server.temperature);
	wire->top_p =
	    sampling_value(conv, conv->conf->top_p, conv->probe->server.top_p);

	if (conv->turn.compacting != NULL)
		wire = write_summary_request(conv);
	else
		wire_update(wire, &conv->history, conv->history.count);
	conv->open_length = conv->wire.body.len;
	wire->provider->close(wire, cap);

	add_model(&fields, conv);
	fields_add_integer(&fields, "messages", (int64_t)wire->count);
	fields_add_integer(&fields, "bytes", (int64_t)wire->body.len);
	fields_add_integer(&fields, "attempt", conv->turn.retries.count + 1);
	if (conversation_is_delegate(conv))
		fields_add_integer(&fields, "conversation", (int64_t)conv->id);
	child_log_ahead(conv->hub, "llm_request", &fields);

	exchange_reset(&conv->exchange);
	if (!conversation_is_delegate(conv))
		SEND(conv->hub, PROC_AGENTD, reply_begin,
		    .is_summary = conv->turn.compacting != NULL,
		    .clock = conv->turn.clock);
	if (conv->replay == NULL) {
		conv->exchange.asked_for_call = conv->turn.wrote_call;
		exchange_start(&conv->exchange, wire, cap, done, conv);
	} else {
		exchange_play(&conv->exchange, replay_next_reply(conv->replay));
		done(conv);
	}
}

static void
reopen_body(struct conversation *conv)
{
	buf_truncate(&conv->wire.body, conv->open_length);
	wire_reset(&conv->summary_wire);
}

/* A reply that began was paid for, so one without counts is estimated. */
static struct usage
usage_of(const struct conversation *conv)
{
	const struct reply *reply = &conv->exchange.reply;
	struct usage usage = reply->usage;
	bool is_unfinished =
	    reply->stop == STOP_NONE || reply->stop == STOP_CANCELLED;

	if (reply->size == 0 || conv->exchange.events == 0)
		return usage;
	/* Anthropic counts the input first, and the output only at the end. */
	if (usage.input == 0 ||
	    (is_unfinished && usage.output < reply->size / BYTES_PER_TOKEN))
		usage.output = reply->size / BYTES_PER_TOKEN + 1;
	if (usage.input == 0)
		usage.input = conversation_tokens(conv);
	return usage;
}

static void
report(struct conversation *conv, struct usage usage, enum reply_kind kind)
{
	if (!conversation_is_delegate(conv))
		SEND(conv->hub, PROC_AGENTD, reply_end, .kind = kind);
	SEND(conv->hub, PROC_POLICY, usage, .conversation = conv->id,
	    .input_tokens = usage.input, .output_tokens = usage.output,
	    .cached_tokens = usage.cached,
	    .cache_write_tokens = usage.cache_written,
	    .has_cost = usage.has_cost, .cost = usage.cost,
	    .context_tokens = conversation_tokens(conv));
}

/*
 * Correct the estimate by the server's count, before the reply joins the
 * history.  False if the count shows that the server cut the prompt.
 */
static bool
take_count(struct conversation *conv)
{
	uint64_t tokens = conv->exchange.reply.usage.input;
	size_t weight = conv->history.weight;
	/* After a user's message, servers leave out earlier reasoning. */
	bool has_fallen = conv->wire.last == ENTRY_RESULT &&
	    estimate_has_fallen(&conv->estimate, weight, tokens);

	return estimate_count(
		   &conv->estimate, weight, has_fallen ? 0 : tokens) &&
	    !has_fallen;
}

static void
warn_of_cut(struct conversation *conv, uint64_t expected)
{
	if (conv->warned_of_cut)
		return;
	conv->warned_of_cut = true;
	conversation_notice(conv, NOTICE_WARNING,
	    "the server counted %" PRIu64
	    " tokens in a prompt of about %" PRIu64
	    ", so it may be cutting the prompt silently; give it a larger context (for Ollama, OLLAMA_CONTEXT_LENGTH) or lower \"limit context\"",
	    conv->exchange.reply.usage.input, expected);
}

static void
prove_extra_tools(struct conversation *conv)
{
	for (size_t i = 0; i < conv->extra.count && !conv->extra.proven; i++)
		if (conv->extra.each[i].form == FORM_LEFT_OUT)
			conversation_notice(conv, NOTICE_WARNING,
			    "the model server refuses the tool %s; going on without it",
			    buf_text(&conv->extra.each[i].name));
	conv->extra.proven = true;
}

void
request_accept(
    struct conversation *conv, const char *note, enum reply_kind kind)
{
	const struct reply *reply = &conv->exchange.reply;
	struct usage usage = usage_of(conv);
	uint64_t expected = conversation_tokens(conv);
	struct buf fields = { 0 };
	bool was_cut = false;

	reopen_body(conv);
	add_model(&fields, conv);
	reply_to_record(&fields, reply, conv->exchange.endpoint->key);
	fields_add_integer(
	    &fields, "ms", (int64_t)(io_now_ms() - conv->exchange.started_ms));
	if (conv->turn.compacting == NULL) {
		if (note != NULL)
			fields_add_text(&fields, "note", note);
		was_cut = reply->stop != STOP_CANCELLED && !take_count(conv);
		history_add_reply(&conv->history, buf_str(&fields));
	}
	conversation_log(conv, "llm_response", &fields);
	conv->turn.retries = (struct retries){ 0 };
	report(conv, usage, kind);
	if (was_cut)
		warn_of_cut(conv, expected);

	if (reply->stop != STOP_CANCELLED) {
		conv->proven_quirks = conv->wire.quirks;
		conv->has_replied = true;
		prove_extra_tools(conv);
	}
	/* A server that gives reasoning_content wants it on every reply. */
	if (str_is(str_from(reply->echo), "reasoning_content"))
		conv->proven_quirks = conv->wire.quirks |=
		    QUIRK_REASONING_ALWAYS;
}

void
request_discard(struct conversation *conv)
{
	reopen_body(conv);
	report(conv, usage_of(conv), REPLY_BROKEN);
}
