/* Deal with a failed request: change it, retry it, or give up. */
#include <inttypes.h>

#include <sodium.h>

#include "llm-proc/conversation.h"

#define BACKOFF_FIRST_MS 500
#define BACKOFF_DOUBLINGS_MAX 6 /* to 32 s */
/* All the waits for one request together. */
#define WAITING_MAX_MS (INT64_C(10) * 60 * 1000)

/* How often a request is tried again after each kind of failure. */
static const unsigned retries_max[FAILURE_COUNT] = {
	[FAILURE_TRANSIENT] = 4,
	[FAILURE_BUSY] = 60, /* WAITING_MAX_MS usually comes first */
	[FAILURE_UNFINISHED] = 2,
	[FAILURE_SILENCE] = 1,
};

/* Change the request as the server's complaint suggests, if that is new. */
static bool
try_remedies(struct conversation *conv, unsigned remedies)
{
	unsigned fresh =
	    remedies & conv->wire.provider->quirks & ~conv->wire.quirks;
	bool forgot = (remedies & QUIRK_FORGET_REASONING) &&
	    history_forget_reasoning(&conv->history);

	if (wire_has_sampling(&conv->wire))
		fresh |= remedies & QUIRK_NO_SAMPLING;
	if (fresh == 0 && !forgot)
		return false;
	if (fresh & QUIRK_NO_SAMPLING)
		conversation_notice(conv, NOTICE_WARNING,
		    "%s refuses \"temperature\" or \"top-p\"; going on without them",
		    conv->conf->model);
	conv->wire.quirks |= fresh;
	wire_reset(&conv->wire);
	return true;
}

/* The server found fault with the request, whether or not it says where. */
static bool
is_bad_request(const struct failure *failure)
{
	return failure->kind == FAILURE_OTHER &&
	    (failure->status == 400 || failure->status == 415 ||
		failure->status == 422);
}

/* One that stayed would fail every later request.  The newest go first. */
static bool
drop_images(struct conversation *conv, bool may_be_old)
{
	bool only_new = history_count_images(&conv->history, true) > 0;
	size_t count = history_count_images(&conv->history, only_new);
	struct buf fields = { 0 }, cause = { 0 };

	if (count == 0 || (!only_new && !may_be_old))
		return false;
	fields_add_integer(&fields, "count", (int64_t)count);
	fields_add_bool(&fields, "only_new", only_new);
	conversation_apply(conv, "image_dropped", &fields);
	failure_describe(&cause, &conv->exchange.reply.failure,
	    conv->exchange.endpoint->key);
	conversation_notice(conv, NOTICE_WARNING,
	    "%s; going on without %zu image%s", buf_text(&cause), count,
	    count == 1 ? "" : "s");
	buf_free(&cause);
	return true;
}

static bool
simplify_tools(struct conversation *conv)
{
	if (conv->extra.proven ||
	    !extra_tools_step_down(&conv->extra,
		buf_str(&conv->exchange.reply.failure.quote),
		(size_t)__builtin_popcount(conv->toolset.offered)))
		return false;
	history_revise(&conv->history);
	return true;
}

/* Take out what the server blames, or else what it has not yet accepted. */
static bool
try_without(struct conversation *conv, const struct failure *failure)
{
	return (failure->blames_image && drop_images(conv, true)) ||
	    (failure->blames_tool && simplify_tools(conv)) ||
	    (is_bad_request(failure) &&
		(drop_images(conv, false) || simplify_tools(conv)));
}

static bool
make_room(struct conversation *conv)
{
	if (conv->turn.compacting != NULL ||
	    conv->turn.overflows++ == OVERFLOWS_MAX)
		return false;
	estimate_overflowed(&conv->estimate, conv->history.weight);
	return compact_begin(conv, "overflow");
}

static int64_t
backoff_ms(unsigned retries)
{
	uint32_t full = BACKOFF_FIRST_MS
	    << (retries < BACKOFF_DOUBLINGS_MAX ? retries :
						  BACKOFF_DOUBLINGS_MAX);

	return full + randombytes_uniform(full / 4);
}

/* x-should-retry is about the status, not about what a stream later brings. */
static enum failure_kind
kind_for_retry(const struct exchange *exchange)
{
	const struct failure *failure = &exchange->reply.failure;

	if (failure->status == 0 || exchange->should_retry == 0)
		return failure->kind;
	if (exchange->should_retry < 0)
		return FAILURE_OTHER;
	return failure->kind == FAILURE_BUSY ? FAILURE_BUSY : FAILURE_TRANSIENT;
}

static enum recovery
choose_recovery(struct conversation *conv, int64_t *delay_ms)
{
	const struct failure *failure = &conv->exchange.reply.failure;
	enum failure_kind kind = kind_for_retry(&conv->exchange);
	struct retries *retries = &conv->turn.retries;
	int64_t delay = failure->delay_ms > 0 ?
	    failure->delay_ms :
	    backoff_ms(retries->of_kind[kind]);

	*delay_ms = 0;
	if (failure->kind == FAILURE_POLICY)
		return RECOVER_NOT;
	if (failure->kind == FAILURE_OVERFLOW)
		return try_without(conv, failure) || make_room(conv) ?
		    RECOVER_NOW :
		    RECOVER_NOT;
	if (try_remedies(conv, failure->remedies) || try_without(conv, failure))
		return RECOVER_NOW;
	if (retries->of_kind[kind] == retries_max[kind] ||
	    retries->waited_ms + delay > WAITING_MAX_MS)
		return RECOVER_NOT;
	retries->count++;
	retries->of_kind[kind]++;
	retries->waited_ms += *delay_ms = delay;
	return RECOVER_LATER;
}

static void
tell_user(struct conversation *conv, struct buf *line, enum recovery recovery,
    int64_t delay_ms)
{
	const struct failure *failure = &conv->exchange.reply.failure;
	const struct retries *retries = &conv->turn.retries;
	enum failure_kind kind = kind_for_retry(&conv->exchange);
	enum notice_level level = NOTICE_WARNING;

	if (recovery == RECOVER_NOW)
		return;
	if (recovery == RECOVER_LATER) {
		buf_printf(line, "; retry %u", retries->of_kind[kind]);
		if (kind != FAILURE_BUSY)
			buf_printf(line, " of %u", retries_max[kind]);
		buf_printf(line, " in %.1f s", (double)delay_ms / 1000);
	} else if (recovery == RECOVER_OWN_SUMMARY) {
		buf_add_text(line, "; summarising without the model");
	} else {
		level = NOTICE_ERROR;
		if (retries->waited_ms + failure->delay_ms > WAITING_MAX_MS)
			buf_printf(line,
			    "; it asks for a wait of %" PRId64 " s",
			    failure->delay_ms / 1000);
		failure_advise(line, failure, conv->conf,
		    endpoint_sends_key(conv->exchange.endpoint));
	}
	conversation_notice(conv, level, "%s", buf_text(line));
}

enum recovery
recover(struct conversation *conv, int64_t *delay_ms)
{
	const struct failure *failure = &conv->exchange.reply.failure;
	struct buf fields = { 0 }, line = { 0 };
	enum recovery recovery;

	request_discard(conv);
	fields_add_integer(&fields, "attempt", conv->turn.retries.count + 1);
	recovery = choose_recovery(conv, delay_ms);
	/* Undo the changes to the request, since they did not help. */
	if (recovery == RECOVER_NOT) {
		conv->wire.quirks = conv->proven_quirks;
		if (!conv->extra.proven)
			extra_tools_reset(&conv->extra);
		wire_reset(&conv->wire);
	}

	if (recovery == RECOVER_NOT && conv->turn.compacting != NULL &&
	    failure->kind != FAILURE_POLICY)
		recovery = RECOVER_OWN_SUMMARY;

	failure_describe(&line, failure, conv->exchange.endpoint->key);
	fields_add_string(&fields, "error", buf_str(&line));
	fields_add_integer(&fields, "status", failure->status);
	fields_add_bool(&fields, "retry",
	    recovery == RECOVER_NOW || recovery == RECOVER_LATER);
	fields_add_integer(&fields, "delay_ms", *delay_ms);
	conversation_log(conv, "llm_call_error", &fields);
	tell_user(conv, &line, recovery, *delay_ms);
	buf_free(&line);
	return recovery;
}
