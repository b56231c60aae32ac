/* A turn, from the user's message to its end, and the model's requests in it.
 */
#include "policy-proc/policy.h"

#define PENDING_MAX (128 * KIB)
#define ATTACHMENT_MAX (2 * MIB) /* once revealed; and likewise typed text */
#define NOTE_MAX (4 * KIB)

void
turn_keep_for_model(struct policy *policy, struct str blocks)
{
	struct buf *pending = &policy->pending;

	if (pending->len + blocks.len > PENDING_MAX) {
		buf_truncate(pending, 0);
		wrap_block(pending, WRAP_NOTE, STR(""),
		    STR("Earlier notes and command output are left out."));
	}
	buf_add_text(pending, pending->len > 0 ? "\n" : "");
	buf_add_str(pending, blocks);
}

void
turn_on_note(struct policy *policy, const struct imsg *message)
{
	struct buf block = { 0 };

	result_wrap(policy, &block, WRAP_NOTE, STR(""), message->note.text);
	wrap_cap(&block, NOTE_MAX);
	turn_keep_for_model(policy, buf_str(&block));
	buf_free(&block);
}

/* Log the text, redacted, under name; and add it to content as a block. */
static void
add_input(struct policy *policy, struct buf *content, struct buf *fields,
    enum wrap_kind kind, struct str text)
{
	struct buf redacted = { 0 }, visible = { 0 };
	bool typed = kind == WRAP_USER;

	redact_text(&policy->redactor, &redacted, text);
	if (!str_equal(buf_str(&redacted), text))
		child_notice(&policy->hub, NOTICE_WARNING,
		    "a secret in your %s is withheld from the model and the log",
		    typed ? "message" : "attachment");
	wrap_reveal(&visible, buf_str(&redacted));
	if (wrap_cap(&visible, ATTACHMENT_MAX))
		buf_set(&redacted, buf_str(&visible));
	fields_add_string(
	    fields, typed ? "text" : "attachment", buf_str(&redacted));
	wrap_block(content, kind, typed ? STR("") : STR("standard input"),
	    buf_str(&visible));
	if (typed)
		intent_note_typed(&policy->intent, buf_str(&redacted));
	buf_free(&redacted);
	buf_free(&visible);
}

static void
begin_message(struct policy *policy, struct str text, struct str attachment)
{
	struct buf fields = record_begin(policy), content = policy->pending;

	policy->pending = (struct buf){ 0 };
	fields_add_text(&fields, "kind", "message");
	if (attachment.len > 0)
		add_input(policy, &content, &fields, WRAP_EXTERNAL, attachment);
	add_input(policy, &content, &fields, WRAP_USER, text);
	fields_add_string(&fields, "content", buf_str(&content));
	child_log(&policy->hub, "user_message", &fields);
	SEND(&policy->hub, PROC_LLM, prompt, .kind = TURN_MESSAGE,
	    .content = buf_str(&content));
	checkpoint_open(policy);
	buf_free(&content);
}

static void
begin_command(struct policy *policy, struct str command)
{
	struct buf fields = record_begin(policy), text = { 0 };
	struct buf arguments = { 0 };

	redact_text(&policy->redactor, &text, command);
	fields_add_string(&fields, "command", buf_str(&text));
	child_log(&policy->hub, "user_command", &fields);
	intent_note_typed(&policy->intent, buf_str(&text));
	checkpoint_open(policy);
	fields_add_string(&arguments, "command", command);
	call_begin(policy, STR(""), str_from(tools_name(TOOL_RUN_BASH)),
	    buf_str(&arguments));
	policy->call.by_user = true;
	buf_free(&arguments);
	buf_free(&text);
}

static bool
may_change_files(enum turn_kind kind)
{
	return kind == TURN_MESSAGE || kind == TURN_COMMAND;
}

void
turn_on_start(struct policy *policy, const struct imsg *message)
{
	struct turn *turn = &policy->turn;
	enum turn_kind kind = (enum turn_kind)message->turn_start.kind;

	if (!policy->start.ready || turn->phase != TURN_IDLE ||
	    message->turn_start.kind > TURN_CLEAR)
		channel_violation(message, "out of order");
	buf_free(&turn->last_call);
	*turn = (struct turn){
		.number = turn->number + (may_change_files(kind) ? 1 : 0),
		.phase = TURN_WORKING,
		.kind = kind,
	};
	budget_begin_turn(&policy->budget);
	if (kind == TURN_MESSAGE) {
		begin_message(policy, message->turn_start.text,
		    message->turn_start.attachment);
	} else if (kind == TURN_COMMAND) {
		begin_command(policy, message->turn_start.text);
	} else {
		if (kind == TURN_CLEAR) {
			struct buf fields = record_begin(policy);

			child_log(&policy->hub, "context_cleared", &fields);
			buf_free(&policy->pending);
			policy->budget.turn.context = 0;
		}
		SEND(&policy->hub, PROC_LLM, prompt, .kind = kind);
	}
}

void
turn_on_statement(struct policy *policy, const struct imsg *message)
{
	child_statement(&policy->conf, message);
}

void
turn_on_cancel(struct policy *policy, const struct imsg *message)
{
	struct turn *turn = &policy->turn;

	if (message->from != PROC_AGENTD)
		channel_violation(message, "only the user cancels a turn");
	if (turn->phase == TURN_IDLE)
		return;
	turn->outcome = OUTCOME_CANCELLED;
	turn->halted = true;
	if (turn->phase != TURN_WORKING)
		return;
	if (turn->kind != TURN_COMMAND)
		SEND(&policy->hub, PROC_LLM, cancel, 0);
	question_withdraw(policy, ASKER_TURN);
	egress_withdraw(policy);
	timer_interrupt(policy);
}

/* llm may speak only when it has the prompt, and waits for nothing. */
static void
require_floor(const struct policy *policy, const struct imsg *message)
{
	const struct turn *turn = &policy->turn;

	if (turn->phase != TURN_WORKING || turn->kind == TURN_COMMAND ||
	    turn->request || policy->call.active)
		channel_violation(message, "out of turn");
}

void
turn_on_request(struct policy *policy, const struct imsg *message)
{
	require_floor(policy, message);
	if (policy->turn.usage_due && !policy->turn.halted)
		channel_violation(message, "before the last one's usage");
	policy->turn.request = true;
	policy->turn.is_summary = message->request.is_summary != 0;
}

void
turn_on_usage(struct policy *policy, const struct imsg *message)
{
	struct budget *budget = &policy->budget;
	struct usage usage = { .input = message->usage.input_tokens,
		.output = message->usage.output_tokens,
		.cached = message->usage.cached_tokens,
		.context = message->usage.context_tokens };
	struct buf fields;
	uint64_t cost;

	require_floor(policy, message);
	if (!policy->turn.usage_due)
		channel_violation(message, "for no request");
	policy->turn.usage_due = false;
	cost = budget_spend(budget, &policy->conf, &usage);
	if (usage.output > 0 && !policy->turn.is_summary)
		budget_count_reply(budget);

	fields = record_begin(policy);
	fields_add_integer(&fields, "input_tokens", (int64_t)usage.input);
	fields_add_integer(&fields, "output_tokens", (int64_t)usage.output);
	fields_add_integer(&fields, "cached_tokens", (int64_t)usage.cached);
	fields_add_integer(&fields, "context_tokens", (int64_t)usage.context);
	fields_add_integer(&fields, "cost", (int64_t)cost);
	fields_add_integer(
	    &fields, "total_cost", (int64_t)budget->used[METER_COST]);
	fields_add_bool(&fields, "estimated", budget->estimated);
	child_log_ahead(&policy->hub, "usage", &fields);
}

void
turn_finish(struct policy *policy, enum outcome outcome)
{
	struct turn *turn = &policy->turn;

	if (!turn->halted)
		turn->outcome = outcome;
	turn->phase = may_change_files(turn->kind) ? TURN_CLOSING : TURN_CLOSED;
	if (turn->phase == TURN_CLOSING)
		checkpoint_close(policy);
}

void
turn_on_prompt_done(struct policy *policy, const struct imsg *message)
{
	require_floor(policy, message);
	if (message->prompt_done.outcome > OUTCOME_LIMIT)
		channel_violation(message, "no such outcome");
	turn_finish(policy, (enum outcome)message->prompt_done.outcome);
}

static void
answer_request(struct policy *policy)
{
	struct turn *turn = &policy->turn;
	enum step step = turn->halted ? STEP_STOP : limit_pass(policy, false);

	if (step == STEP_WAIT)
		return;
	turn->request = false;
	if (step == STEP_NEXT) {
		turn->usage_due = true;
		budget_count_request(&policy->budget);
	}
	SEND(&policy->hub, PROC_LLM, request_answer,
	    .granted = step == STEP_NEXT, .clock = policy->clock,
	    .context_limit = conf_limit(&policy->conf, LIMIT_CONTEXT));
}

static void
end(struct policy *policy)
{
	const struct budget *budget = &policy->budget;
	struct turn *turn = &policy->turn;

	turn->phase = TURN_IDLE;
	SEND(&policy->hub, PROC_AGENTD, turn_end, .turn = turn->number,
	    .outcome = turn->outcome, .refused = turn->refused,
	    .input_tokens = budget->turn.input,
	    .output_tokens = budget->turn.output,
	    .cached_tokens = budget->turn.cached,
	    .context_tokens = budget->turn.context,
	    .context_limit = conf_limit(&policy->conf, LIMIT_CONTEXT),
	    .cost = budget->used[METER_COST], .estimated = budget->estimated,
	    .tool_calls = budget->used[METER_TOOL_CALLS],
	    .tainted = policy->rules.tainted);
}

static void
turn_advance(struct policy *policy)
{
	const struct turn *turn = &policy->turn;

	if (turn->request)
		answer_request(policy);
	/* A sandbox that cannot start fails even a turn that needed none. */
	if (turn->phase == TURN_CLOSED &&
	    (policy->start.sandbox_ready || turn->outcome == OUTCOME_CANCELLED))
		end(policy);
}

/* Egress goes twice, since either flow may free the question for the other. */
void
policy_advance(struct policy *policy)
{
	egress_advance(policy);
	call_advance(policy);
	turn_advance(policy);
	egress_advance(policy);
	timer_follow_question(policy);
}
