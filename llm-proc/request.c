/* Make a granted request, and account for it: log, screen, history and usage.
 */
#include <inttypes.h>

#include <sodium.h>

#include "lib/base/io.h"
#include "llm-proc/llm.h"

#define BACKOFF_FIRST_MS 500
#define MAX_OUTPUT_MIN 1024

void
request_configure(struct llm *llm)
{
	struct wire *wire = &llm->wire;

	wire_reset(wire);
	wire->provider = provider_for(llm->conf.api);
	wire->conf = &llm->conf;
	wire->session = llm->setup.session;
	wire->system = buf_str(&llm->system);
	wire->quirks = llm->proven_quirks = provider_quirks(&llm->conf);
	wire_update(wire, &llm->history, 0);
	llm->estimate = (struct estimate){ .limit = llm->estimate.limit,
		.fixed = wire->body.len };
	llm->model_changed = llm->warned_of_cut = false;
}

static void
add_model(struct buf *fields, const struct llm *llm)
{
	fields_add_text(
	    fields, "api", conf_choice_name(CONF_API, llm->conf.api));
	fields_add_text(fields, "model", llm->conf.model);
	if (llm->turn.compacting != NULL)
		fields_add_bool(fields, "summary", true);
}

/* Some servers count the cap against the window, so lower it near the limit. */
static uint64_t
max_output(const struct llm *llm)
{
	uint64_t cap = llm->conf.max_output,
		 limit = estimate_limit(&llm->estimate);
	uint64_t used = estimate_tokens(&llm->estimate, llm->history.weight);
	uint64_t left =
	    used + MAX_OUTPUT_MIN < limit ? limit - used : MAX_OUTPUT_MIN;

	return llm->conf.api == API_CHAT && left < cap ? left : cap;
}

/* The entries that are to go, as the server has already cached them. */
static struct wire *
write_summary_request(struct llm *llm)
{
	struct wire *wire = &llm->summary_wire;
	struct buf question = { 0 };

	*wire = llm->wire;
	wire->body = (struct buf){ 0 };
	wire_reset(wire);
	wire_update(wire, &llm->history, llm->turn.plan.cut);
	compact_ask(&question, &llm->turn.plan);
	wire->provider->add_user(wire, buf_str(&question));
	buf_free(&question);
	return wire;
}

void
request_send(struct llm *llm)
{
	struct wire *wire = &llm->wire;
	struct buf fields = { 0 };
	uint64_t cap = max_output(llm);

	if (llm->turn.compacting != NULL)
		wire = write_summary_request(llm);
	else
		wire_update(wire, &llm->history, llm->history.count);
	llm->open_length = llm->wire.body.len;
	wire->provider->close(wire, cap);

	add_model(&fields, llm);
	fields_add_integer(&fields, "messages", (int64_t)wire->count);
	fields_add_integer(&fields, "bytes", (int64_t)wire->body.len);
	fields_add_integer(&fields, "attempt", llm->turn.retries + 1);
	child_log_ahead(&llm->hub, "llm_request", &fields);

	exchange_reset(&llm->exchange);
	SEND(&llm->hub, PROC_AGENTD, reply_begin,
	    .is_summary = llm->turn.compacting != NULL,
	    .clock = llm->turn.clock);
	if (!(llm->setup.flags & FLAG_REPLAY))
		exchange_start(&llm->exchange, wire, cap);
}

static void
reopen_body(struct llm *llm)
{
	buf_truncate(&llm->wire.body, llm->open_length);
	wire_reset(&llm->summary_wire);
}

/* A reply that began was paid for, so one without counts is estimated. */
static struct usage
usage_of(const struct llm *llm)
{
	const struct reply *reply = &llm->exchange.reply;
	struct usage usage = reply->usage;
	bool is_unfinished =
	    reply->stop == STOP_NONE || reply->stop == STOP_CANCELLED;

	if (reply->size == 0 || llm->exchange.events == 0)
		return usage;
	/* Anthropic counts the input first, and the output only at the end. */
	if (usage.input == 0 ||
	    (is_unfinished && usage.output < reply->size / BYTES_PER_TOKEN))
		usage.output = reply->size / BYTES_PER_TOKEN + 1;
	if (usage.input == 0)
		usage.input =
		    estimate_tokens(&llm->estimate, llm->history.weight);
	return usage;
}

static void
report(struct llm *llm, struct usage usage, enum reply_kind kind)
{
	SEND(&llm->hub, PROC_AGENTD, reply_end, .kind = kind);
	SEND(&llm->hub, PROC_POLICY, usage, .input_tokens = usage.input,
	    .output_tokens = usage.output, .cached_tokens = usage.cached,
	    .context_tokens =
		estimate_tokens(&llm->estimate, llm->history.weight));
}

/* Before the reply joins the history.  False if the prompt was cut. */
static bool
take_count(struct llm *llm)
{
	uint64_t tokens = llm->exchange.reply.usage.input;
	size_t weight = llm->history.weight;
	/* After a user's message, servers leave out earlier reasoning. */
	bool has_fallen = llm->wire.last == ENTRY_RESULT &&
	    estimate_has_fallen(&llm->estimate, weight, tokens);

	return estimate_count(
		   &llm->estimate, weight, has_fallen ? 0 : tokens) &&
	    !has_fallen;
}

static void
warn_of_cut(struct llm *llm, uint64_t expected)
{
	if (llm->warned_of_cut)
		return;
	llm->warned_of_cut = true;
	child_notice(&llm->hub, NOTICE_WARNING,
	    "the server counted %" PRIu64
	    " tokens in a prompt of about %" PRIu64
	    ", so it may be cutting the prompt silently; give it a larger context (for Ollama, OLLAMA_CONTEXT_LENGTH) or lower \"limit context\"",
	    llm->exchange.reply.usage.input, expected);
}

void
request_accept(struct llm *llm, const char *note, enum reply_kind kind)
{
	const struct reply *reply = &llm->exchange.reply;
	struct usage usage = usage_of(llm);
	uint64_t expected =
	    estimate_tokens(&llm->estimate, llm->history.weight);
	struct buf fields = { 0 };
	bool was_cut = false;

	reopen_body(llm);
	add_model(&fields, llm);
	reply_to_record(&fields, reply, llm->exchange.key);
	fields_add_integer(
	    &fields, "ms", (int64_t)(io_now_ms() - llm->exchange.started_ms));
	if (llm->turn.compacting == NULL) {
		if (note != NULL)
			fields_add_text(&fields, "note", note);
		was_cut = reply->stop != STOP_CANCELLED && !take_count(llm);
		history_add_reply(&llm->history, buf_str(&fields));
	}
	child_log(&llm->hub, "llm_response", &fields);
	report(llm, usage, kind);
	if (was_cut)
		warn_of_cut(llm, expected);

	if (reply->stop != STOP_CANCELLED)
		llm->proven_quirks = llm->wire.quirks;
	/* A server that gives reasoning_content wants it on every reply. */
	if (str_is(str_from(reply->echo), "reasoning_content"))
		llm->proven_quirks = llm->wire.quirks |= QUIRK_REASONING_ALWAYS;
}

/* Change the request as the server's complaint suggests, if that is new. */
static bool
try_remedies(struct llm *llm, unsigned remedies)
{
	unsigned fresh =
	    remedies & ~(llm->wire.quirks | QUIRK_FORGET_REASONING);
	bool forgot = (remedies & QUIRK_FORGET_REASONING) &&
	    history_forget_reasoning(&llm->history);

	if (fresh == 0 && !forgot)
		return false;
	llm->wire.quirks |= fresh;
	wire_reset(&llm->wire);
	llm->estimate.counted = 0;
	return true;
}

static bool
make_room(struct llm *llm)
{
	if (llm->turn.compacting != NULL ||
	    llm->turn.overflows++ == OVERFLOWS_MAX)
		return false;
	estimate_overflowed(&llm->estimate, llm->history.weight);
	return trim_plan(llm, "overflow");
}

static int64_t
backoff_ms(unsigned retries)
{
	uint32_t full = BACKOFF_FIRST_MS << retries;

	return full + randombytes_uniform(full / 4);
}

static enum recovery
choose_recovery(struct llm *llm, int64_t *delay_ms)
{
	const struct failure *failure = &llm->exchange.reply.failure;
	int should_retry = llm->exchange.should_retry;
	struct dialogue *turn = &llm->turn;

	*delay_ms = 0;
	if (failure->kind == FAILURE_OVERFLOW)
		return make_room(llm) ? RECOVER_NOW : RECOVER_NOT;
	if (try_remedies(llm, failure->remedies))
		return RECOVER_NOW;
	/* The header speaks of the status, not of what a stream later brings.
	 */
	if (failure->status == 0)
		should_retry = 0;
	if (should_retry < 0 ||
	    (should_retry == 0 && failure->kind != FAILURE_TRANSIENT) ||
	    turn->retries == RETRIES_MAX ||
	    failure->delay_ms > RETRY_DELAY_MAX_MS)
		return RECOVER_NOT;
	*delay_ms = failure->delay_ms > 0 ? failure->delay_ms :
					    backoff_ms(turn->retries);
	turn->retries++;
	return RECOVER_LATER;
}

static void
tell_user(
    struct llm *llm, struct buf *line, enum recovery recovery, int64_t delay_ms)
{
	const struct failure *failure = &llm->exchange.reply.failure;
	enum notice_level level = NOTICE_WARNING;

	if (recovery == RECOVER_NOW)
		return;
	if (recovery == RECOVER_LATER) {
		buf_printf(line, "; retry %u of %d in %.1f s",
		    llm->turn.retries, RETRIES_MAX, (double)delay_ms / 1000);
	} else if (llm->turn.compacting != NULL) {
		buf_add_text(line, "; summarising without the model");
	} else {
		level = NOTICE_ERROR;
		if (failure->delay_ms > RETRY_DELAY_MAX_MS)
			buf_printf(line,
			    "; it asks for a wait of %" PRId64 " s",
			    failure->delay_ms / 1000);
		failure_advise(line, failure, &llm->conf,
		    exchange_sends_key(&llm->exchange));
	}
	child_notice(&llm->hub, level, "%s", buf_text(line));
}

enum recovery
request_fail(struct llm *llm, int64_t *delay_ms)
{
	const struct failure *failure = &llm->exchange.reply.failure;
	struct buf fields = { 0 }, line = { 0 };
	struct usage usage = usage_of(llm);
	enum recovery recovery;

	reopen_body(llm);
	fields_add_integer(&fields, "attempt", llm->turn.retries + 1);
	recovery = choose_recovery(llm, delay_ms);
	/* A guess at the server's wishes that did not help is withdrawn. */
	if (recovery == RECOVER_NOT && llm->wire.quirks != llm->proven_quirks) {
		llm->wire.quirks = llm->proven_quirks;
		wire_reset(&llm->wire);
	}

	failure_describe(&line, failure, llm->exchange.key);
	fields_add_string(&fields, "error", buf_str(&line));
	fields_add_integer(&fields, "status", failure->status);
	fields_add_bool(&fields, "retry", recovery != RECOVER_NOT);
	fields_add_integer(&fields, "delay_ms", *delay_ms);
	child_log(&llm->hub, "llm_call_error", &fields);
	report(llm, usage, REPLY_BROKEN);
	tell_user(llm, &line, recovery, *delay_ms);
	buf_free(&line);
	return recovery;
}
