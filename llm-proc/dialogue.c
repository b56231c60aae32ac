/*
 * A turn: ask policy's leave, make a request, propose the reply's calls one by
 * one, and go round again until the model answers.
 */
#include <inttypes.h>

#include <event2/event.h>

#include "llm-proc/llm.h"

#define NOTE(text) "<agentd:note>\n" text "\n</agentd:note>"
/* A server may drop a call that it cannot parse, and send an empty reply. */
#define NUDGE \
	NOTE( \
	    "Your reply was empty; if it was a tool call, it was malformed. Go on with the task, or give your final answer.")
#define INTERRUPTED NOTE("The user interrupted your reply here.")

static void
expect(const struct llm *llm, const struct imsg *message, enum phase phase)
{
	if (llm->phase != phase)
		channel_violation(message, "out of order");
}

/* Policy writes to the screen too, so what we said must get there first. */
static void
tell_policy(struct llm *llm, enum phase next, const struct imsg *message)
{
	channel_flush(&llm->hub, PROC_AGENTD);
	channel_send(&llm->hub, PROC_POLICY, message);
	llm->phase = next;
}

static void
end_turn(struct llm *llm, enum outcome outcome)
{
	exchange_reset(&llm->exchange);
	tell_policy(llm, PHASE_IDLE, IMSG(prompt_done, .outcome = outcome));
}

static bool
needs_compaction(struct llm *llm)
{
	return llm->turn.compacting == NULL && !llm->turn.compacted &&
	    !(llm->setup.flags & FLAG_REPLAY) &&
	    estimate_is_high(&llm->estimate, llm->history.weight) &&
	    trim_plan(llm, "budget");
}

static bool
is_over_limit(struct llm *llm)
{
	uint64_t tokens = estimate_tokens(&llm->estimate, llm->history.weight);

	if (llm->turn.compacting != NULL || (llm->setup.flags & FLAG_REPLAY) ||
	    tokens <= llm->estimate.limit)
		return false;
	child_notice(&llm->hub, NOTICE_ERROR,
	    "the request needs about %" PRIu64
	    " tokens, and \"limit context\" is %" PRIu64
	    "; send less, or raise it with --max-context-tokens",
	    tokens, llm->estimate.limit);
	return true;
}

/* Every request, a retry or a summary too, starts here. */
static void
advance(struct llm *llm)
{
	struct dialogue *turn = &llm->turn;

	if (turn->cancelled) {
		end_turn(llm, OUTCOME_CANCELLED);
		return;
	}
	if (llm->model_changed)
		request_configure(llm);
	if ((turn->compacting != NULL || needs_compaction(llm)) &&
	    !trim_can_ask(llm))
		trim_apply(llm, STR(""));

	if (turn->kind == TURN_COMPACT && turn->compacting == NULL)
		end_turn(llm, OUTCOME_DONE);
	else if (is_over_limit(llm))
		end_turn(llm, OUTCOME_LIMIT);
	else
		tell_policy(llm, PHASE_ASKING,
		    IMSG(request, .is_summary = turn->compacting != NULL));
}

/* Even after a cancel: policy answers each, so the log has every result. */
static void
propose_next_call(struct llm *llm)
{
	const struct reply *reply = &llm->exchange.reply;
	const struct reply_call *call;

	if (llm->turn.next_call == reply->call_count) {
		advance(llm);
		return;
	}
	call = &reply->calls[llm->turn.next_call++];
	tell_policy(llm, PHASE_CALLING,
	    IMSG(call, .id = buf_str(&call->id), .tool = buf_str(&call->tool),
		.arguments = buf_str(&call->fields),
		.error = buf_str(&call->error)));
}

static void
on_failure(struct llm *llm)
{
	int64_t ms;
	enum recovery recovery = request_fail(llm, &ms);

	if (recovery == RECOVER_LATER) {
		llm->phase = PHASE_WAITING;
		evtimer_add(llm->retry_timer,
		    (&(struct timeval){ ms / 1000, ms % 1000 * 1000 }));
	} else if (recovery == RECOVER_NOW) {
		advance(llm);
	} else if (llm->turn.compacting != NULL) {
		trim_apply(llm, STR(""));
		advance(llm);
	} else {
		end_turn(llm, OUTCOME_FAILED);
	}
}

static void
on_summary(struct llm *llm)
{
	const struct reply *reply = &llm->exchange.reply;
	bool is_usable = reply->call_count == 0 && reply->stop != STOP_FILTERED;

	request_accept(llm, NULL, REPLY_CALLS);
	trim_apply(llm, is_usable ? buf_str(&reply->text) : STR(""));
	advance(llm);
}

static void
give_up(struct llm *llm, const char *why)
{
	request_accept(llm, NULL, REPLY_BROKEN);
	child_notice(&llm->hub, NOTICE_ERROR, "%s", why);
	end_turn(llm, OUTCOME_FAILED);
}

static void
on_empty_reply(struct llm *llm)
{
	if (llm->turn.nudges++ < NUDGES_MAX) {
		request_accept(llm, NUDGE, REPLY_CALLS);
		advance(llm);
	} else if (llm->exchange.reply.stop == STOP_LENGTH) {
		give_up(llm,
		    "the model reached its output limit before it said anything; raise \"max-output\" or the server's context, or lower \"effort\"");
	} else {
		give_up(llm,
		    "the model's replies are empty; ask again, or try another model with --model");
	}
}

static void
on_reply(struct llm *llm)
{
	const struct reply *reply = &llm->exchange.reply;
	bool goes_on = reply->call_count > 0 || reply->stop == STOP_PAUSED;

	llm->turn = (struct dialogue){ .kind = llm->turn.kind };
	request_accept(llm, NULL, goes_on ? REPLY_CALLS : REPLY_ANSWER);
	if (reply->stop == STOP_LENGTH)
		child_notice(&llm->hub, NOTICE_WARNING,
		    "the reply was cut off at the model's output limit; raise \"max-output\" or the server's context");
	if (goes_on)
		propose_next_call(llm);
	else
		end_turn(llm, OUTCOME_DONE);
}

static void
on_exchange_done(void *argument)
{
	struct llm *llm = argument;
	const struct reply *reply = &llm->exchange.reply;

	if (reply->failure.kind != FAILURE_NONE)
		on_failure(llm);
	else if (llm->turn.compacting != NULL)
		on_summary(llm);
	else if (reply->stop == STOP_FILTERED)
		give_up(llm,
		    "the provider refused or filtered the reply; reword the request, or start afresh with /clear");
	else if (reply_is_empty(reply))
		on_empty_reply(llm);
	else
		on_reply(llm);
}

static void
on_retry_timer(evutil_socket_t fd UNUSED, short what UNUSED, void *llm)
{
	advance(llm);
}

void
dialogue_init(struct llm *llm)
{
	exchange_init(
	    &llm->exchange, &llm->hub, &llm->conf, on_exchange_done, llm);
	llm->estimate.limit = conf_limit(&llm->conf, LIMIT_CONTEXT);
	llm->retry_timer = evtimer_new(llm->hub.base, on_retry_timer, llm);
	if (llm->retry_timer == NULL)
		fatal("out of memory");
}

void
dialogue_prompt(void *argument, const struct imsg *message)
{
	struct llm *llm = argument;

	expect(llm, message, PHASE_IDLE);
	/* A /model typed before this prompt came by another channel. */
	channel_drain(&llm->hub, PROC_AGENTD);
	llm->turn = (struct dialogue){ .kind = message->prompt.kind };
	switch (message->prompt.kind) {
	case TURN_MESSAGE:
		history_add_request(&llm->history, message->prompt.content);
		resume_next_turn(llm);
		advance(llm);
		break;
	case TURN_COMPACT:
		if (!trim_plan(llm, "user"))
			child_notice(
			    &llm->hub, NOTICE_INFO, "nothing to compact");
		advance(llm);
		break;
	case TURN_CLEAR:
		history_clear(&llm->history);
		wire_reset(&llm->wire);
		llm->estimate.counted = 0;
		end_turn(llm, OUTCOME_DONE);
		break;
	default:
		channel_violation(message, "unknown kind of turn");
	}
}

/* Policy expects an account of each request that it grants. */
static void
waive_request(struct llm *llm)
{
	SEND(&llm->hub, PROC_POLICY, usage,
	    .context_tokens =
		estimate_tokens(&llm->estimate, llm->history.weight));
}

static void
play_reply(struct llm *llm)
{
	if (!resume_has_reply(llm)) {
		waive_request(llm);
		child_notice(&llm->hub, NOTICE_INFO,
		    "the log has no further reply in this turn");
		end_turn(llm, OUTCOME_DONE);
		return;
	}
	request_send(llm);
	resume_play_reply(llm);
	on_exchange_done(llm);
}

void
dialogue_request_answer(void *argument, const struct imsg *message)
{
	struct llm *llm = argument;
	uint64_t limit = message->request_answer.context_limit;
	bool is_lower = limit > 0 && limit < llm->estimate.limit;

	expect(llm, message, PHASE_ASKING);
	llm->turn.clock = message->request_answer.clock;
	if (limit > 0)
		llm->estimate.limit = limit;
	if (!message->request_answer.granted) {
		end_turn(llm,
		    llm->turn.cancelled ? OUTCOME_CANCELLED : OUTCOME_LIMIT);
	} else if (llm->turn.cancelled ||
	    (is_lower &&
		estimate_is_high(&llm->estimate, llm->history.weight))) {
		waive_request(llm);
		advance(llm);
	} else if (llm->setup.flags & FLAG_REPLAY) {
		play_reply(llm);
	} else {
		llm->phase = PHASE_REQUESTING;
		request_send(llm);
	}
}

void
dialogue_call_result(void *argument, const struct imsg *message)
{
	struct llm *llm = argument;

	expect(llm, message, PHASE_CALLING);
	history_add_result(&llm->history, message->call_result.is_error != 0,
	    message->call_result.content);
	propose_next_call(llm);
}

void
dialogue_cancel(void *argument, const struct imsg *message UNUSED)
{
	struct llm *llm = argument;

	llm->turn.cancelled = true;
	if (llm->phase == PHASE_REQUESTING) {
		exchange_cancel(&llm->exchange);
		request_accept(llm, INTERRUPTED, REPLY_BROKEN);
		advance(llm);
	} else if (llm->phase == PHASE_WAITING) {
		evtimer_del(llm->retry_timer);
		advance(llm);
	}
}
