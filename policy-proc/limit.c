/* At a limit: say where things stand, then stop or let the user extend it. */
#include <inttypes.h>

#include "policy-proc/policy.h"

#define MILLION 1e6

static void
name_limit(const struct policy *policy, enum meter meter, struct buf *out)
{
	uint64_t limit = budget_limit(&policy->budget, &policy->conf, meter);

	if (meter == METER_REPEATS) {
		buf_printf(
		    out, "the same call has failed %" PRIu64 " times", limit);
		return;
	}
	buf_printf(out, "limit %s ", budget_meter_name(meter));
	conf_limit_format(
	    out, meter == METER_COST ? LIMIT_COST : LIMIT_TURNS, limit);
	buf_add_text(out, " is reached");
}

static void
summarise(const struct policy *policy, struct buf *out)
{
	const struct budget *budget = &policy->budget;

	buf_printf(out,
	    "Replies to this message: %" PRIu64
	    ". Tool calls in this session: %" PRIu64 ". Cost: $%.2f%s.\n",
	    budget->used[METER_TURNS], budget->used[METER_TOOL_CALLS],
	    (double)budget->used[METER_COST] / MILLION,
	    budget->estimated ? " (an estimate; set \"price\")" : "");
	if (policy->turn.last_call.len > 0)
		buf_printf(
		    out, "Last call: %s\n", buf_text(&policy->turn.last_call));
	buf_add_text(
	    out, "The task is unfinished; any changes so far are kept.");
}

static void
record_hit(struct policy *policy, enum meter meter, bool extended)
{
	struct buf fields = record_begin(policy);

	fields_add_text(&fields, "limit", budget_meter_name(meter));
	fields_add_integer(&fields, "value",
	    (int64_t)budget_limit(&policy->budget, &policy->conf, meter));
	fields_add_bool(&fields, "extended", extended);
	child_log(&policy->hub,
	    meter == METER_COST ? "cost_limit_hit" : "iteration_cap_hit",
	    &fields);
}

/* Put the summary as a question, or as a notice that the turn is over. */
static void
tell_user(struct policy *policy, enum meter meter, bool ask)
{
	struct buf cause = { 0 }, summary = { 0 };

	name_limit(policy, meter, &cause);
	summarise(policy, &summary);
	if (ask)
		question_ask(policy, ASKER_TURN,
		    IMSG(ask, .kind = ASK_LIMIT,
			.title = STR("Go on for as much again?"),
			.body = buf_str(&summary), .reason = buf_str(&cause)));
	else
		child_notice(&policy->hub, NOTICE_WARNING, "stopped: %s%s.\n%s",
		    buf_text(&cause),
		    budget_is_locked(&policy->conf, meter) ? ", and is locked" :
							     "",
		    buf_text(&summary));
	buf_free(&cause);
	buf_free(&summary);
}

enum step
limit_pass(struct policy *policy, bool is_call)
{
	enum meter meter;

	while ((meter = budget_exhausted(
		    &policy->budget, &policy->conf, is_call)) != METER_COUNT) {
		enum approval approval = APPROVAL_UNAVAILABLE;

		if (question_possible(policy) &&
		    !budget_is_locked(&policy->conf, meter))
			approval = question_take(policy, ASKER_TURN);
		if (approval == APPROVAL_NONE) {
			if (question_is_free(policy))
				tell_user(policy, meter, true);
			return STEP_WAIT;
		}
		record_hit(policy, meter, approval >= APPROVAL_ONCE);
		if (approval < APPROVAL_ONCE) {
			if (approval == APPROVAL_UNAVAILABLE)
				tell_user(policy, meter, false);
			policy->turn.halted = true;
			policy->turn.outcome = OUTCOME_LIMIT;
			return STEP_STOP;
		}
		budget_extend(&policy->budget, meter);
	}
	return STEP_NEXT;
}

/* A call that fails after something has changed is a new attempt. */
void
limit_count_result(struct policy *policy)
{
	const struct call *call = &policy->call;
	enum action_class class = call_class(call);

	if (call->by_user || policy->turn.halted)
		return;
	if (!call->result.failed) {
		if (class == CLASS_WRITE || class == CLASS_RUN)
			budget_forget_failures(&policy->budget);
	} else if (budget_count_failure(&policy->budget, call->hash) ==
	    BUDGET_REPEATS_MAX - 1) {
		result_note(policy,
		    "This very call has now failed %d times. One more ends the turn: try another way, or tell the user what is in the way.",
		    BUDGET_REPEATS_MAX - 1);
	}
}
