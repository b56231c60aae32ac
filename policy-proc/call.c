/* The way of a call: every step that stands between the model and a tool. */
#include <sodium.h>
#include <stdlib.h>

#include "lib/base/io.h"
#include "lib/text/utf8.h"
#include "policy-proc/policy.h"

#define ID_MAX KIB
#define NAME_MAX_BYTES 128
#define SUBJECT_MAX (4 * KIB)
#define LATE_CALLS_MAX 1024 /* what is left of one reply, after a halt */

static policy_step count, record, perform;

static policy_step *const session_steps[] = {
	count,               /* the budgets allow another call */
	judge_validate,      /* it fits the schema */
	judge_decide,        /* scope, rules, mode and floors */
	judge_preview,       /* what a write would do */
	judge_emptying,      /* which files a command would empty */
	judge_intent,        /* whether the user asked for such a thing */
	replay_compare,      /* under --replay, with the logged verdict */
	approve_verdict,     /* a deny ends here */
	approve_preview,     /* so does a write that would fail */
	start_await_sandbox, /* from here on, agentd-tool is listening */
	plan_approve,        /* under approve-plan */
	approve_call,        /* an ask is put to the user */
	approve_preview,     /* likewise, if its file needed approval to read */
	checkpoint_await,    /* it can be undone */
	record,              /* the log has the decision */
	perform,
};

static policy_step *const check_steps[] = {
	judge_validate,
	judge_decide,
	judge_preview,
	judge_emptying,
	judge_intent,
};

enum action_class
call_class(const struct call *call)
{
	return call->valid ? tools_table[call->tool].class : CLASS_NONE;
}

struct str
call_subject(const struct call *call)
{
	enum tool_id tool;

	if (!tools_find(buf_str(&call->name), &tool) ||
	    tools_table[tool].subject == NULL)
		return STR("");
	return fields_string(
	    buf_str(&call->arguments), tools_table[tool].subject);
}

static enum step
count(struct policy *policy)
{
	enum step step;

	if (policy->call.by_user)
		return STEP_NEXT;
	budget_count_reply(&policy->budget);
	step = limit_pass(policy, true);
	if (step == STEP_NEXT)
		policy->budget.used[METER_TOOL_CALLS]++;
	/* At a limit the turn is halted, which refuses the call. */
	return step == STEP_WAIT ? STEP_WAIT : STEP_NEXT;
}

static enum step
record(struct policy *policy)
{
	const struct call *call = &policy->call;

	/* The steps before have seen to this; nothing runs if one has not. */
	if (!call->valid || call->decision.verdict == VERDICT_DENY ||
	    (call->decision.verdict == VERDICT_ASK &&
		call->approval < APPROVAL_ONCE))
		fatal("a call that is not permitted was about to run");
	record_decision(policy, true);
	return STEP_NEXT;
}

static enum step
perform(struct policy *policy)
{
	switch (policy->call.tool) {
	case TOOL_WEBFETCH:
		return fetch_hop(policy);
	case TOOL_ASK_QUESTION:
		return approve_question(policy);
	default:
		return run_tool(policy);
	}
}

static void
answer_check(struct policy *policy)
{
	const struct call *call = &policy->call;

	SEND(&policy->hub, PROC_AGENTD, call_verdict,
	    .verdict = str_from(record_verdict_name(call)),
	    .reason = utf8_head(
		buf_str(call->valid ? &call->decision.reason : &call->error),
		32 * KIB));
}

static enum step
refuse_halted(struct policy *policy)
{
	struct call *call = &policy->call;
	bool limit = policy->turn.outcome == OUTCOME_LIMIT;
	const char *cause =
	    limit ? "a limit was reached" : "the user cancelled the turn";

	if (call->decision.rule.len == 0)
		decide_raise(
		    &call->decision, VERDICT_DENY, "halted", "%s", cause);
	else if (call->decision.verdict == VERDICT_ASK &&
	    call->approval == APPROVAL_NONE)
		call->approval = APPROVAL_WITHDRAWN;
	return result_refuse(
	    policy, limit ? "limit" : "cancelled", "Not run: %s.", cause);
}

static void
release(struct call *call)
{
	struct buf *bufs[] = { &call->id, &call->name, &call->arguments,
		&call->error, &call->path, &call->preview.diff,
		&call->preview.expect, &call->preview.error, &call->plan,
		&call->result.full_hash, &call->result.summary,
		&call->result.text, &call->result.note, &call->result.typed };

	for (size_t i = 0; i < NITEMS(bufs); i++)
		buf_free(bufs[i]);
	if (call->line.arena != NULL)
		shell_free(&call->line);
	decide_free(&call->decision);
	free(call->url);
	*call = (struct call){ 0 };
}

static enum step
take_step(struct policy *policy)
{
	const struct call *call = &policy->call;

	if (policy->setup.job == JOB_CHECK)
		return call->step < NITEMS(check_steps) ?
		    check_steps[call->step](policy) :
		    STEP_STOP;
	/* What has begun to run reports its own end. */
	if (policy->turn.halted && !call->result.ran)
		return refuse_halted(policy);
	return session_steps[call->step](policy);
}

void
call_advance(struct policy *policy)
{
	struct call *call = &policy->call;
	enum step step;

	if (!call->active || call->awaited != AWAIT_NOTHING)
		return;
	while ((step = take_step(policy)) == STEP_NEXT) {
		call->step++;
		call->begun = false;
	}
	if (step == STEP_WAIT)
		return;
	timer_stop(policy);
	if (policy->setup.job == JOB_CHECK) {
		answer_check(policy);
	} else {
		if (!call->logged)
			record_decision(policy, false);
		result_deliver(policy);
	}
	release(call);
}

void
call_redirect(struct policy *policy)
{
	struct call *call = &policy->call;

	decide_free(&call->decision);
	call->approval = APPROVAL_NONE;
	call->logged = call->begun = call->result.ran = false;
	for (call->step = 0; session_steps[call->step] != judge_decide;)
		call->step++;
	call->hops++;
}

void
call_receive(
    struct policy *policy, const struct imsg *message, enum awaited awaited)
{
	if (policy->call.awaited != awaited)
		channel_violation(message, "not asked for");
	policy->call.awaited = AWAIT_NOTHING;
}

static uint64_t
hash_call(struct str tool, struct str arguments)
{
	unsigned char key[crypto_shorthash_KEYBYTES] = { 0 };
	unsigned char hash[crypto_shorthash_BYTES];
	struct cursor cursor = { { (const char *)hash, sizeof(hash) }, false };

	crypto_shorthash(key, (const unsigned char *)tool.ptr, tool.len, key);
	crypto_shorthash(
	    hash, (const unsigned char *)arguments.ptr, arguments.len, key);
	return cursor_uint(&cursor, sizeof(hash));
}

void
call_begin(
    struct policy *policy, struct str id, struct str tool, struct str arguments)
{
	struct call *call = &policy->call;

	call->active = true;
	call->started_ms = io_now_ms();
	call->hash = hash_call(tool, arguments);
	buf_set(&call->id, id);
	buf_set(&call->name, utf8_head(tool, NAME_MAX_BYTES));
	buf_set(&call->arguments, arguments);
	if (policy->setup.job != JOB_SESSION)
		return;
	policy->clock++;
	SEND(&policy->hub, PROC_AGENTD, show_call, .tool = buf_str(&call->name),
	    .subject = utf8_head(call_subject(call), SUBJECT_MAX));
}

void
call_on_call(struct policy *policy, const struct imsg *message)
{
	struct turn *turn = &policy->turn;
	bool in_turn = turn->phase == TURN_WORKING &&
	    turn->kind == TURN_MESSAGE && !turn->request;

	if (policy->call.active || !policy->start.ready ||
	    (policy->setup.job == JOB_CHECK ?
		    message->from != PROC_AGENTD :
		    message->from != PROC_LLM || !in_turn))
		channel_violation(message, "out of turn");
	if (turn->usage_due)
		channel_violation(message, "before its reply's usage");
	if (turn->halted && ++turn->late_calls > LATE_CALLS_MAX)
		channel_violation(
		    message, "too many after the turn was halted");
	if (message->call.id.len > ID_MAX)
		channel_violation(message, "its id is too long");
	call_begin(policy, message->call.id, message->call.tool,
	    message->call.arguments);
	buf_set(
	    &policy->call.error, utf8_head(message->call.error, SUBJECT_MAX));
}
