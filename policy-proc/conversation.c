/* A turn, from the user's message to its end, and the model's requests in it.
 */
#include "policy-proc/conversation.h"
#include "lib/text/escape.h"
#include "lib/text/utf8.h"

#define INPUT_MAX                                                  \
	(2 * MIB) /* of typed text or an attachment, once revealed \
	           */
#define ID_MAX KIB
#define ERROR_MAX (4 * KIB)
#define LATE_CALLS_MAX 1024 /* what is left of one reply, after a halt */
#define CHANGED_LINGERING 2

static void
open_checkpoint(struct conversation *conversation)
{
	conversation->checkpoints_due++;
	SEND(&conversation->session->hub, PROC_TREE, checkpoint_begin,
	    .turn = conversation->session->turn);
}

void
conversation_checkpoint_ready(
    struct conversation *conversation, const struct imsg *message)
{
	struct turn *turn = &conversation->turn;

	if (conversation->checkpoints_due-- == 0)
		channel_violation(message, "not asked for");
	if (message->checkpoint_ready.turn != conversation->session->turn)
		return;
	turn->has_checkpoint = message->checkpoint_ready.error.len == 0;
	turn->wants_checkpoint = false;
	buf_set(&turn->checkpoint_error, message->checkpoint_ready.error);
}

/* Log the text, redacted, under name; and add it to content as a block. */
static void
add_input(struct session *session, struct buf *content, struct buf *fields,
    enum wrap_kind kind, struct str text)
{
	struct buf redacted = { 0 }, visible = { 0 };
	bool typed = kind == WRAP_USER;

	redact_text(&session->redactor, &redacted, text);
	if (!str_equal(buf_str(&redacted), text))
		child_notice(&session->hub, NOTICE_WARNING,
		    "a secret in your %s is withheld from the model and the log",
		    typed ? "message" : "attachment");
	escape_reveal(&visible, buf_str(&redacted));
	if (wrap_cap(&visible, INPUT_MAX))
		buf_set(&redacted, buf_str(&visible));
	fields_add_string(
	    fields, typed ? "text" : "attachment", buf_str(&redacted));
	wrap_block(content, kind, typed ? STR("") : STR("standard input"),
	    buf_str(&visible));
	if (typed)
		session_learn_typed(session, buf_str(&redacted));
	buf_free(&redacted);
	buf_free(&visible);
}

static void
log_message(
    struct session *session, const struct imsg *message, struct buf *content)
{
	struct buf fields = record_begin(session);

	*content = session->pending;
	session->pending = (struct buf){ 0 };
	fields_add_text(&fields, "kind", "message");
	if (message->turn_start.attachment.len > 0)
		add_input(session, content, &fields, WRAP_EXTERNAL,
		    message->turn_start.attachment);
	add_input(
	    session, content, &fields, WRAP_USER, message->turn_start.text);
	fields_add_string(&fields, "content", buf_str(content));
	child_log(&session->hub, "user_message", &fields);
}

static void
begin_command(struct conversation *conversation, struct str command)
{
	struct session *session = conversation->session;
	const struct tool_spec *tool =
	    toolset_executed_by(&session->tools, EXECUTOR_SHELL);
	struct buf fields = record_begin(session), arguments = { 0 };

	record_add_redacted(session, &fields, "command", command);
	session_learn_typed(
	    session, fields_string(buf_str(&fields), "command"));
	child_log(&session->hub, "user_command", &fields);
	fields_add_string(&arguments, tool->subject, command);
	queue_add(
	    conversation, STR(""), str_from(tool->name), buf_str(&arguments))
	    ->by_user = true;
	buf_free(&arguments);
}

static bool
may_change_files(enum turn_kind kind)
{
	return kind == TURN_MESSAGE || kind == TURN_COMMAND;
}

void
conversation_turn_start(
    struct conversation *conversation, const struct imsg *message)
{
	struct session *session = conversation->session;
	enum turn_kind kind = (enum turn_kind)message->turn_start.kind;
	struct buf content = { 0 }, fields;

	if (message->turn_start.kind > TURN_CLEAR)
		channel_violation(message, "no such kind");
	buf_free(&conversation->turn.last_call);
	buf_free(&conversation->turn.checkpoint_error);
	conversation->turn = (struct turn){ .kind = kind };
	conversation->late_calls = 0;
	conversation->phase =
	    kind == TURN_COMMAND ? PHASE_COMMAND : PHASE_WORKING;
	session->turn += may_change_files(kind);
	budget_begin_turn(&session->budget);
	if (kind == TURN_MESSAGE) {
		log_message(session, message, &content);
	} else if (kind == TURN_COMMAND) {
		begin_command(conversation, message->turn_start.text);
	} else if (kind == TURN_CLEAR) {
		fields = record_begin(session);
		child_log(&session->hub, "context_cleared", &fields);
		buf_free(&session->pending);
		session->budget.turn.context = 0;
	}
	if (kind != TURN_COMMAND)
		SEND(&session->hub, PROC_LLM, prompt,
		    .conversation = conversation->id, .kind = kind,
		    .content = buf_str(&content));
	if (may_change_files(kind))
		open_checkpoint(conversation);
	buf_free(&content);
}

void
conversation_cancel(struct conversation *conversation)
{
	struct session *session = conversation->session;

	conversation->turn.outcome = OUTCOME_CANCELLED;
	conversation->turn.halted = true;
	if (conversation->phase < PHASE_COMMAND)
		SEND(&session->hub, PROC_LLM, cancel, 0);
	question_withdraw(session, &conversation->turn);
	for (size_t i = 0; i < conversation->call_count; i++) {
		question_withdraw(session, conversation->calls[i]);
		timer_interrupt(conversation->calls[i]);
	}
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
	enum step step = STEP_STOP;

	/* A summary needs the to-do list, which agentd-tool restores. */
	if (!conversation->turn.halted)
		step = conversation->is_summary && !session->sandbox_ready ?
		    STEP_WAIT :
		    limit_pass(session, &conversation->turn, false);
	if (step == STEP_WAIT)
		return;
	conversation->phase =
	    step == STEP_NEXT ? PHASE_REPLYING : PHASE_WORKING;
	if (step == STEP_NEXT)
		budget_count_request(&session->budget);
	SEND(&session->hub, PROC_LLM, request_answer,
	    .conversation = conversation->id, .granted = step == STEP_NEXT,
	    .clock = session->clock,
	    .context_limit = conf_limit(&session->conf, LIMIT_CONTEXT));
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
	uint64_t cost = budget_spend(budget, &session->conf, &usage);
	struct buf fields = record_begin(session);

	conversation->phase = PHASE_WORKING;
	if (usage.output > 0 && !conversation->is_summary)
		budget_count_reply(budget);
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
	    conversation->turn.kind != TURN_MESSAGE)
		channel_violation(message, "out of turn");
	if (conversation->call_count == CALLS_AHEAD_MAX ||
	    (conversation->turn.halted &&
		++conversation->late_calls > LATE_CALLS_MAX))
		channel_violation(message, "too many");
	if (message->call.id.len > ID_MAX)
		channel_violation(message, "its id is too long");
	call = queue_add(conversation, message->call.id, message->call.tool,
	    message->call.arguments);
	buf_set(&call->error, utf8_head(message->call.error, ERROR_MAX));
	conversation->phase = PHASE_CALLING;
}

/* The runner's word that nothing lingers does not skip a checkpoint. */
static void
close_turn(struct conversation *conversation, enum outcome outcome)
{
	struct session *session = conversation->session;
	struct turn *turn = &conversation->turn;

	if (!turn->halted)
		turn->outcome = outcome;
	conversation->phase =
	    may_change_files(turn->kind) ? PHASE_CLOSING : PHASE_CLOSED;
	if (conversation->phase == PHASE_CLOSING)
		SEND(&session->hub, PROC_TREE, checkpoint_end,
		    .turn = session->turn, .clock = session->clock,
		    .changed = session->lingering ?
			CHANGED_LINGERING :
			turn->wrote || session->ran_command);
}

void
conversation_prompt_done(
    struct conversation *conversation, const struct imsg *message)
{
	if (message->prompt_done.outcome > OUTCOME_LIMIT)
		channel_violation(message, "no such outcome");
	close_turn(conversation, (enum outcome)message->prompt_done.outcome);
}

static void
end_turn(struct conversation *conversation)
{
	struct session *session = conversation->session;
	const struct budget *budget = &session->budget;

	conversation->phase = PHASE_IDLE;
	SEND(&session->hub, PROC_AGENTD, turn_end, .turn = session->turn,
	    .outcome = conversation->turn.outcome,
	    .refused = conversation->turn.refused,
	    .input_tokens = budget->turn.input,
	    .output_tokens = budget->turn.output,
	    .cached_tokens = budget->turn.cached,
	    .context_tokens = budget->turn.context,
	    .context_limit = conf_limit(&session->conf, LIMIT_CONTEXT),
	    .cost = budget->used[METER_COST], .estimated = budget->estimated,
	    .tool_calls = budget->used[METER_TOOL_CALLS],
	    .tainted = session->rules.tainted,
	    .price_source = budget->price_source,
	    .context_source = conf_context_source(&session->conf));
}

void
conversation_advance(struct conversation *conversation)
{
	struct turn *turn = &conversation->turn;

	queue_advance(conversation);
	if (conversation->call_count > 0) {
		if (turn->wants_checkpoint &&
		    conversation->checkpoints_due == 0)
			open_checkpoint(conversation);
	} else if (conversation->phase == PHASE_CALLING) {
		conversation->phase = PHASE_WORKING;
	} else if (conversation->phase == PHASE_COMMAND) {
		close_turn(conversation, OUTCOME_DONE);
	} else if (conversation->phase == PHASE_REQUESTING) {
		answer_request(conversation);
	}
	/* A sandbox that cannot start fails even a turn that needed none. */
	if (conversation->phase == PHASE_CLOSED &&
	    (conversation->session->sandbox_ready ||
		turn->outcome == OUTCOME_CANCELLED))
		end_turn(conversation);
}
