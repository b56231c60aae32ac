/*
 * A turn: ask policy for a request, make it, propose the reply's calls, and go
 * round again until the model answers.  conversation.h describes the phases.
 */
#include <inttypes.h>

#include <event2/event.h>

#include "lib/text/wrap.h"
#include "lib/tools/tools_unwrap.h"
#include "llm-proc/conversation.h"
#include "llm-proc/textcall.h"

/* Replies in a row that neither call a tool nor answer. */
#define NUDGES_MAX 2
#define PAUSES_MAX 8
#define ANSWER_MAX (64 * KIB) /* a delegate's */
/* Tokens.  With fewer, most requests would be spent on compacting. */
#define CONTEXT_USEFUL 8192
#define LARGER_CONTEXT \
	"give the server a larger context (Ollama: OLLAMA_CONTEXT_LENGTH; llama.cpp: -c)"

#define NOTE(text) "<agentd:note>\n" text "\n</agentd:note>"

static const char interrupted_note[] =
    NOTE("The user interrupted your reply here.");
/* A server may drop a call that it cannot parse, and send an empty reply. */
static const char empty_note[] =
    NOTE("Your reply was empty; if it was a tool call, it was malformed. "
	 "Go on with the task, or give your final answer.");
static const char text_call_note[] = NOTE(
    "Your reply has a tool call written as text, so nothing ran. "
    "To run it, send the call by itself, as valid JSON, with no other words. "
    "If it was only an example, give your whole answer again.");

static void advance(struct conversation *);

/* Policy writes to the screen too, so what we said must get there first. */
static void
tell_policy(
    struct conversation *conv, enum phase next, const struct imsg *message)
{
	channel_flush(conv->hub, PROC_AGENTD);
	channel_send(conv->hub, PROC_POLICY, message);
	conv->phase = next;
}

/* An answer is the text of the reply that ended the turn. */
static void
end_turn(struct conversation *conv, enum outcome outcome)
{
	bool has_answer =
	    conversation_is_delegate(conv) && outcome == OUTCOME_DONE;
	struct buf answer = { 0 };

	if (has_answer)
		buf_set(&answer, buf_str(&conv->exchange.reply.text));
	wrap_cap(&answer, ANSWER_MAX);
	tell_policy(conv, PHASE_IDLE,
	    IMSG(prompt_done, .conversation = conv->id, .outcome = outcome,
		.answer = buf_str(&answer)));
	buf_free(&answer);
	exchange_reset(&conv->exchange);
	if (conversation_is_delegate(conv))
		conversation_close(conv);
}

static bool
needs_compaction(struct conversation *conv)
{
	return conv->turn.compacting == NULL && !conv->turn.compacted &&
	    conv->replay == NULL &&
	    estimate_is_high(&conv->estimate, conv->history.weight) &&
	    compact_begin(conv, "budget");
}

static bool
is_over_limit(struct conversation *conv)
{
	uint64_t tokens = conversation_tokens(conv);

	if (conv->turn.compacting != NULL || conv->replay != NULL ||
	    tokens <= conv->estimate.limit)
		return false;
	if (conv->estimate.limit == conv->conf->server_context)
		conversation_notice(conv, NOTICE_ERROR,
		    "the request needs about %" PRIu64
		    " tokens, and the server's context is %" PRIu64
		    "; send less, or " LARGER_CONTEXT,
		    tokens, conv->estimate.limit);
	else
		conversation_notice(conv, NOTICE_ERROR,
		    "the request needs about %" PRIu64
		    " tokens, and \"limit context\" is %" PRIu64
		    "; send less, or raise it with --max-context-tokens",
		    tokens, conv->estimate.limit);
	/* Ask again next time, in case the server has been given more. */
	if (!conversation_is_delegate(conv))
		probe_forget(conv->probe);
	return true;
}

static void
on_probe_done(void *argument)
{
	struct conversation *conv = argument;
	uint64_t limit = conf_limit(conv->conf, LIMIT_CONTEXT);

	if (limit < CONTEXT_USEFUL && limit != conv->estimate.limit)
		conversation_notice(conv, NOTICE_WARNING,
		    "%s has a context of only %" PRIu64
		    " tokens; " LARGER_CONTEXT,
		    conv->conf->model, limit);
	conv->estimate.limit = limit;
	advance(conv);
}

/* Every request, a retry or a summary too, starts here. */
static void
advance(struct conversation *conv)
{
	struct turn *turn = &conv->turn;

	if (turn->cancelled) {
		end_turn(conv, OUTCOME_CANCELLED);
		return;
	}
	request_refresh(conv);
	if (conv->replay == NULL && !conversation_is_delegate(conv) &&
	    probe_is_due(conv->probe, conv->has_replied)) {
		conv->phase = PHASE_PROBING;
		probe_start(conv->probe,
		    estimate_is_high(&conv->estimate, conv->history.weight),
		    on_probe_done, conv);
		return;
	}
	if (turn->compacting == NULL && turn->kind == TURN_MESSAGE &&
	    !conversation_is_delegate(conv)) {
		if (guidance_load_next(conv)) {
			conv->phase = PHASE_LOADING;
			return;
		}
		guidance_tell_mode(conv);
	}
	if ((turn->compacting != NULL || needs_compaction(conv)) &&
	    !compact_can_ask_model(conv))
		compact_finish(conv, STR(""));

	if (turn->kind == TURN_COMPACT && turn->compacting == NULL)
		end_turn(conv, OUTCOME_DONE);
	else if (is_over_limit(conv))
		end_turn(conv, OUTCOME_LIMIT);
	else
		tell_policy(conv, PHASE_ASKING,
		    IMSG(request, .conversation = conv->id,
			.is_summary = turn->compacting != NULL,
			.server_context = conv->conf->server_context));
}

/* Even after a cancel: policy answers each, so the log has every result. */
static void
propose_calls(struct conversation *conv)
{
	struct reply *reply = &conv->exchange.reply;
	struct turn *turn = &conv->turn;

	if (turn->answered == reply->call_count) {
		advance(conv);
		return;
	}
	while (turn->proposed < reply->call_count &&
	    turn->proposed - turn->answered < CALLS_AHEAD_MAX) {
		struct reply_call *call = &reply->calls[turn->proposed++];
		const struct tool_spec *tool =
		    toolset_find(&conv->toolset, buf_str(&call->tool));

		if (tool != NULL)
			tools_unwrap(tool, &call->fields);
		tell_policy(conv, PHASE_CALLING,
		    IMSG(call, .conversation = conv->id,
			.id = buf_str(&call->id), .tool = buf_str(&call->tool),
			.arguments = buf_str(&call->fields),
			.error = buf_str(&call->error)));
	}
}

static void
on_failure(struct conversation *conv)
{
	int64_t ms;
	enum recovery recovery = recover(conv, &ms);

	if (recovery == RECOVER_LATER) {
		conv->phase = PHASE_WAITING;
		evtimer_add(conv->retry_timer,
		    (&(struct timeval){ ms / 1000, ms % 1000 * 1000 }));
	} else if (recovery == RECOVER_NOW) {
		advance(conv);
	} else if (recovery == RECOVER_OWN_SUMMARY) {
		compact_finish(conv, STR(""));
		advance(conv);
	} else {
		end_turn(conv, OUTCOME_FAILED);
	}
}

static void
on_summary(struct conversation *conv)
{
	const struct reply *reply = &conv->exchange.reply;
	bool is_usable = reply->call_count == 0 && reply->stop != STOP_FILTERED;

	request_accept(conv, NULL, REPLY_CALLS);
	compact_finish(conv, is_usable ? buf_str(&reply->text) : STR(""));
	advance(conv);
}

static void
give_up(struct conversation *conv, const char *why)
{
	request_accept(conv, NULL, REPLY_BROKEN);
	conversation_notice(conv, NOTICE_ERROR, "%s", why);
	end_turn(conv, OUTCOME_FAILED);
}

/* Keep the reply, tell the model what was wrong with it, and ask again. */
static void
nudge(struct conversation *conv, const char *note)
{
	conv->turn.nudges++;
	request_accept(conv, note, REPLY_CALLS);
	advance(conv);
}

/* The server rejected the model's call.  None of the reply's calls runs. */
static void
on_bad_call(struct conversation *conv)
{
	struct reply *reply = &conv->exchange.reply;
	struct buf cause = { 0 }, note = { 0 };

	failure_describe(&cause, &reply->failure, conv->exchange.endpoint->key);
	/* The server may quote the model, which must not forge a delimiter. */
	for (size_t i = 0; i < cause.len; i++)
		if (cause.ptr[i] == '<')
			cause.ptr[i] = '[';
	buf_printf(&note,
	    NOTE(
		"Your tool call was malformed, so nothing ran (%s). "
		"Make it again, with the tool's exact name and valid JSON arguments."),
	    buf_text(&cause));
	conversation_notice(conv, NOTICE_WARNING,
	    "%s; asking the model to try again", buf_text(&cause));
	reply_drop_calls(reply);
	reply_settle(reply, conv->exchange.endpoint->key);
	nudge(conv, buf_text(&note));
	buf_free(&cause);
	buf_free(&note);
}

static void
on_pause(struct conversation *conv)
{
	if (conv->turn.pauses++ == PAUSES_MAX) {
		give_up(conv,
		    "the model keeps pausing without a call or an answer; ask again, or try another model with --model");
		return;
	}
	request_accept(conv, NULL, REPLY_CALLS);
	advance(conv);
}

static void
on_empty_reply(struct conversation *conv)
{
	if (conv->turn.nudges < NUDGES_MAX) {
		nudge(conv, empty_note);
	} else if (conv->exchange.reply.stop == STOP_LENGTH) {
		give_up(conv,
		    "the model reached its output limit before it said anything; raise \"max-output\" or the server's context, or lower \"effort\"");
	} else {
		give_up(conv,
		    "the model's replies are empty; ask again, or try another model with --model");
	}
}

/*
 * An answer may well quote a call, so prose that is given again after a nudge
 * stands.  In a replay, so does whatever stood when the log was made.
 */
static bool
has_text_call(const struct conversation *conv)
{
	const struct reply *reply = &conv->exchange.reply;
	struct str text = buf_str(&reply->text);

	if (reply->call_count > 0 ||
	    (conv->replay != NULL && !replay_has_reply(conv->replay)))
		return false;
	return textcall_attempted(text, &conv->toolset) &&
	    (!conv->turn.wrote_call || textcall_may_begin(text));
}

static void
on_text_call(struct conversation *conv)
{
	conv->turn.wrote_call = true;
	if (conv->turn.nudges < NUDGES_MAX)
		nudge(conv, text_call_note);
	else
		give_up(conv,
		    "the model keeps writing its calls as text that cannot be run; check the server's chat template, or try another model with --model");
}

static void
on_reply(struct conversation *conv)
{
	const struct reply *reply = &conv->exchange.reply;
	bool goes_on = reply->call_count > 0;

	conv->turn = (struct turn){ .kind = conv->turn.kind };
	request_accept(conv, NULL, goes_on ? REPLY_CALLS : REPLY_ANSWER);
	if (reply->stop == STOP_LENGTH)
		conversation_notice(conv, NOTICE_WARNING,
		    "the reply was cut off at the model's output limit; raise \"max-output\" or the server's context");
	if (goes_on)
		propose_calls(conv);
	else
		end_turn(conv, OUTCOME_DONE);
}

static void
on_exchange_done(void *argument)
{
	struct conversation *conv = argument;
	const struct reply *reply = &conv->exchange.reply;

	if (reply->failure.kind == FAILURE_BAD_CALL &&
	    conv->turn.compacting == NULL && conv->turn.nudges < NUDGES_MAX)
		on_bad_call(conv);
	else if (reply->failure.kind != FAILURE_NONE)
		on_failure(conv);
	else if (conv->turn.compacting != NULL)
		on_summary(conv);
	else if (reply->stop == STOP_FILTERED)
		give_up(conv,
		    "the provider refused or filtered the reply; reword the request, or start afresh with /clear");
	else if (reply_is_empty(reply))
		on_empty_reply(conv);
	else if (reply->call_count == 0 && reply->stop == STOP_PAUSED)
		on_pause(conv);
	else if (has_text_call(conv))
		on_text_call(conv);
	else
		on_reply(conv);
}

static void
on_retry_timer(evutil_socket_t fd UNUSED, short what UNUSED, void *conv)
{
	advance(conv);
}

void
turn_init(struct conversation *conv)
{
	conv->retry_timer = evtimer_new(conv->hub->base, on_retry_timer, conv);
	if (conv->retry_timer == NULL)
		fatal("out of memory");
}

static void
rewind_to(struct conversation *conv, uint64_t turn)
{
	struct buf fields = { 0 };

	if (!history_rewind(&conv->history, turn)) {
		conversation_notice(conv, NOTICE_ERROR,
		    "cannot rewind to turn %" PRIu64
		    ": only %zu MiB of what was compacted or cleared is kept",
		    turn, HISTORY_PAST_MAX / MIB);
		end_turn(conv, OUTCOME_FAILED);
		return;
	}
	fields_add_integer(&fields, "to", (int64_t)turn);
	conversation_log(conv, "context_rewound", &fields);
	end_turn(conv, OUTCOME_DONE);
}

void
turn_begin(struct conversation *conv, const struct imsg *message)
{
	request_refresh(conv);
	conv->turn = (struct turn){ .kind = message->prompt.kind };
	switch (message->prompt.kind) {
	case TURN_MESSAGE:
		history_add_request(&conv->history, message->prompt.turn,
		    message->prompt.content);
		guidance_begin_turn(conv);
		guidance_see_words(conv, message->prompt.content);
		if (conv->replay != NULL)
			replay_next_turn(conv->replay);
		advance(conv);
		break;
	case TURN_CONTINUE:
		conv->turn.kind = TURN_MESSAGE;
		advance(conv);
		break;
	case TURN_COMPACT:
		if (!compact_begin(conv, "user"))
			conversation_notice(
			    conv, NOTICE_INFO, "nothing to compact");
		advance(conv);
		break;
	case TURN_CLEAR:
		history_clear(&conv->history);
		end_turn(conv, OUTCOME_DONE);
		break;
	case TURN_REWIND:
		rewind_to(conv, message->prompt.turn);
		break;
	default:
		channel_violation(message, "unknown kind of turn");
	}
}

/* Policy expects a usage message for each request that it grants. */
static void
waive_request(struct conversation *conv)
{
	SEND(conv->hub, PROC_POLICY, usage, .conversation = conv->id,
	    .context_tokens = conversation_tokens(conv));
}

static void
play_reply(struct conversation *conv)
{
	if (!replay_has_reply(conv->replay)) {
		waive_request(conv);
		conversation_notice(conv, NOTICE_INFO,
		    "the log has no further reply in this turn");
		end_turn(conv, OUTCOME_DONE);
		return;
	}
	request_send(conv, on_exchange_done);
}

void
turn_request_answer(struct conversation *conv, const struct imsg *message)
{
	uint64_t limit = message->request_answer.context_limit;
	struct str words = message->request_answer.content;
	bool is_tighter =
	    words.len > 0 || (limit > 0 && limit < conv->estimate.limit);

	if (words.len > 0) {
		history_add_request(&conv->history, conv->history.turn, words);
		guidance_see_words(conv, words);
	}
	conv->turn.clock = message->request_answer.clock;
	if (limit > 0)
		conv->estimate.limit = limit;
	if (!message->request_answer.granted) {
		end_turn(conv,
		    conv->turn.cancelled ? OUTCOME_CANCELLED : OUTCOME_LIMIT);
	} else if (conv->turn.cancelled ||
	    (words.len > 0 && guidance_is_wanted(conv)) ||
	    (is_tighter &&
		estimate_is_high(&conv->estimate, conv->history.weight))) {
		waive_request(conv);
		advance(conv);
	} else if (conv->replay != NULL) {
		play_reply(conv);
	} else {
		conv->phase = PHASE_REQUESTING;
		request_send(conv, on_exchange_done);
	}
}

void
turn_call_result(struct conversation *conv, const struct imsg *message)
{
	history_add_result(&conv->history, message->call_result.is_error != 0,
	    message->call_result.content);
	if (!message->call_result.is_error)
		guidance_see_call(
		    conv, &conv->exchange.reply.calls[conv->turn.answered]);
	conv->turn.answered++;
	propose_calls(conv);
}

void
turn_instructions_found(struct conversation *conv, const struct imsg *message)
{
	guidance_found(conv, message);
	advance(conv);
}

void
turn_cancel(struct conversation *conv)
{
	conv->turn.cancelled = true;
	if (conv->phase == PHASE_REQUESTING) {
		exchange_cancel(&conv->exchange);
		request_accept(conv, interrupted_note, REPLY_BROKEN);
		advance(conv);
	} else if (conv->phase == PHASE_PROBING) {
		probe_cancel(conv->probe);
		advance(conv);
	} else if (conv->phase == PHASE_WAITING) {
		evtimer_del(conv->retry_timer);
		advance(conv);
	}
}
