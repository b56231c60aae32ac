/* Deal with a failed request: change it, retry it, or give up. */
#include <inttypes.h>

#include <sodium.h>

#include "llm-proc/conversation.h"

#define RETRIES_MAX 4
#define BACKOFF_FIRST_MS 500
/* A server that asks for a longer wait has said no. */
#define RETRY_DELAY_MAX_MS 120000

/* Change the request as the server's complaint suggests, if that is new. */
static bool
try_remedies(struct conversation *conv, unsigned remedies)
{
	unsigned fresh =
	    remedies & ~(conv->wire.quirks | QUIRK_FORGET_REASONING);
	bool forgot = (remedies & QUIRK_FORGET_REASONING) &&
	    history_forget_reasoning(&conv->history);

	if (fresh == 0 && !forgot)
		return false;
	conv->wire.quirks |= fresh;
	wire_reset(&conv->wire);
	conv->estimate.counted = 0;
	return true;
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
	uint32_t full = BACKOFF_FIRST_MS << retries;

	return full + randombytes_uniform(full / 4);
}

static enum recovery
choose_recovery(struct conversation *conv, int64_t *delay_ms)
{
	const struct failure *failure = &conv->exchange->reply.failure;
	int should_retry = conv->exchange->should_retry;
	struct turn *turn = &conv->turn;

	*delay_ms = 0;
	if (failure->kind == FAILURE_OVERFLOW)
		return make_room(conv) ? RECOVER_NOW : RECOVER_NOT;
	if (try_remedies(conv, failure->remedies))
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
tell_user(struct conversation *conv, struct buf *line, enum recovery recovery,
    int64_t delay_ms)
{
	const struct failure *failure = &conv->exchange->reply.failure;
	enum notice_level level = NOTICE_WARNING;

	if (recovery == RECOVER_NOW)
		return;
	if (recovery == RECOVER_LATER) {
		buf_printf(line, "; retry %u of %d in %.1f s",
		    conv->turn.retries, RETRIES_MAX, (double)delay_ms / 1000);
	} else if (conv->turn.compacting != NULL) {
		buf_add_text(line, "; summarising without the model");
	} else {
		level = NOTICE_ERROR;
		if (failure->delay_ms > RETRY_DELAY_MAX_MS)
			buf_printf(line,
			    "; it asks for a wait of %" PRId64 " s",
			    failure->delay_ms / 1000);
		failure_advise(line, failure, conv->conf,
		    exchange_sends_key(conv->exchange));
	}
	child_notice(conv->hub, level, "%s", buf_text(line));
}

enum recovery
recover(struct conversation *conv, int64_t *delay_ms)
{
	const struct failure *failure = &conv->exchange->reply.failure;
	struct buf fields = { 0 }, line = { 0 };
	enum recovery recovery;

	request_discard(conv);
	fields_add_integer(&fields, "attempt", conv->turn.retries + 1);
	recovery = choose_recovery(conv, delay_ms);
	/* A guess at the server's wishes that did not help is withdrawn. */
	if (recovery == RECOVER_NOT &&
	    conv->wire.quirks != conv->proven_quirks) {
		conv->wire.quirks = conv->proven_quirks;
		wire_reset(&conv->wire);
	}

	failure_describe(&line, failure, conv->exchange->key);
	fields_add_string(&fields, "error", buf_str(&line));
	fields_add_integer(&fields, "status", failure->status);
	fields_add_bool(&fields, "retry", recovery != RECOVER_NOT);
	fields_add_integer(&fields, "delay_ms", *delay_ms);
	child_log(conv->hub, "llm_call_error", &fields);
	tell_user(conv, &line, recovery, *delay_ms);
	buf_free(&line);
	return recovery;
}
