/* What agentd-llm asks for in a conversation: requests, and calls. */
#include "policy-proc/conversation.h"
#include "lib/text/utf8.h"

#define ID_MAX KIB
#define ERROR_MAX (4 * KIB)
#define LATE_CALLS_MAX 1024 /* what is left of one reply, after a halt */

static uint64_t
id_of(const struct conversation *conversation)
{
	return conversation->delegate != NULL ? conversation->delegate->id : 0;
}

void
conversation_request(
    struct conversation *conversation, const struct imsg *message)
{
	conversation->phase = PHASE_REQUESTING;
	conversation->is_summary = message->request.is_summary != 0;
	conversation->session->conf.server_context =
	    message->request.server_context;
}

static void
answer_request(struct conversation *conversation)
{
	struct session *session = conversation->session;
	struct buf content = { 0 };
	enum step step = STEP_STOP;

	/* A summary needs the to-do list, which agentd-tool restores. */
	if (!conversation->turn->halted)
		step = conversation->is_summary && !session->sandbox_ready ?
		    STEP_WAIT :
		    limit_pass(session, conversation->turn, false);
	if (step == STEP_WAIT)
		return;
	conversation->phase =
	    step == STEP_NEXT ? PHASE_REPLYING : PHASE_WORKING;
	if (step == STEP_NEXT)
		budget_count_request(&session->budget, &conversation->requests);
	if (step == STEP_NEXT && conversation->delegate == NULL &&
	    !conversation->is_summary)
		input_interject(
		    session, &content, &conversation->turn->mentioned);
	SEND(&session->hub, PROC_LLM, request_answer,
	    .conversation = id_of(conversation), .granted = step == STEP_NEXT,
	    .clock = session->clock,
	    .context_limit = conf_limit(&session->conf, LIMIT_CONTEXT),
	    .content = buf_str(&content));
	buf_free(&content);
}

void
conversation_usage(
    struct conversation *conversation, const struct imsg *message)
{
	struct session *session = conversation->session;
	struct budget *budget = &session->budget;
	struct usage usage = { .input = message->usage.input_tokens,
		.output = message->usage.output_tokens,
		.cached = message->usage.cached_tokens,
		.cache_write = message->usage.cache_write_tokens,
		.context = message->usage.context_tokens,
		.has_cost = message->usage.has_cost != 0,
		.cost = message->usage.cost };
	uint64_t context = budget->turn.context;
	uint64_t cost = budget_spend(budget, &session->conf, &usage);
	struct buf fields = record_begin_for(session, id_of(conversation));

	/* The context that the user is shown is their own conversation's. */
	if (conversation->delegate != NULL)
		budget->turn.context = context;
	conversation->phase = PHASE_WORKING;
	if (usage.output > 0 && !conversation->is_summary)
		budget_count_reply(budget, &conversation->requests);
	fields_add_integer(&fields, "input_tokens", (int64_t)usage.input);
	fields_add_integer(&fields, "output_tokens", (int64_t)usage.output);
	fields_add_integer(&fields, "cached_tokens", (int64_t)usage.cached);
	fields_add_integer(
	    &fields, "cache_write_tokens", (int64_t)usage.cache_write);
	fields_add_integer(&fields, "context_tokens", (int64_t)usage.context);
	fields_add_integer(&fields, "cost", (int64_t)cost);
	fields_add_integer(
	    &fields, "total_cost", (int64_t)budget->used[METER_COST]);
	fields_add_bool(&fields, "estimated", budget->estimated);
	child_log_ahead(&session->hub, "usage", &fields);
}

void
conversation_call(struct conversation *conversation, const struct imsg *message)
{
	bool checking = conversation->session->setup.job == JOB_CHECK;
	struct call *call;

	if (message->from != (checking ? PROC_AGENTD : PROC_LLM) ||
	    conversation->turn->kind != TURN_MESSAGE)
		channel_violation(message, "out of turn");
	if (conversation->call_count == CALLS_AHEAD_MAX ||
	    (conversation->turn->halted &&
		++conversation->late_calls > LATE_CALLS_MAX))
		channel_violation(message, "too many");
	if (message->call.id.len > ID_MAX)
		channel_violation(message, "its id is too long");
	budget_count_reply(
	    &conversation->session->budget, &conversation->requests);
	call = queue_add(conversation, message->call.id, message->call.tool,
	    message->call.arguments);
	buf_set(&call->error, utf8_head(message->call.error, ERROR_MAX));
	conversation->phase = PHASE_CALLING;
}

void
conversation_interrupt(struct conversation *conversation)
{
	for (size_t i = 0; i < conversation->call_count; i++)
		timer_interrupt(conversation->calls[i]);
}

void
conversation_advance(struct conversation *conversation)
{
	queue_advance(conversation);
	if (conversation->call_count > 0)
		return;
	if (conversation->phase == PHASE_CALLING)
		conversation->phase = PHASE_WORKING;
	else if (conversation->phase == PHASE_REQUESTING)
		answer_request(conversation);
}
