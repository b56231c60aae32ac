/* At a limit: say where things stand, then stop or let the user extend it. */
#include <inttypes.h>

#include "policy-proc/call.h"

#define MILLION 1e6

static void
name_limit(const struct session *session, enum meter meter, struct buf *out)
{
	uint64_t limit = budget_limit(&session->budget, &session->conf, meter);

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
summarise(
    const struct session *session, const struct turn *turn, struct buf *out)
{
	const struct budget *budget = &session->budget;

	buf_printf(out,
	    "Replies to this message: %" PRIu64
	    ". Tool calls in this session: %" PRIu64 ". Cost: $%.2f%s.\n",
	    budget->used[METER_TURNS], budget->used[METER_TOOL_CALLS],
	    (double)budget->used[METER_COST] / MILLION,
	    budget->estimated ? " (an estimate; set \"price\")" : "");
	if (turn->last_call.len > 0)
		buf_printf(out, "Last call: %s\n", buf_text(&turn->last_call));
	buf_add_text(
	    out, "The task is unfinished; any changes so far are kept.");
}

static void
record_hit(struct session *session, enum meter meter, bool extended)
{
	struct buf fields = record_begin(session);

	fields_add_text(&fields, "limit", budget_meter_name(meter));
	fields_add_integer(&fields, "value",
	    (int64_t)budget_limit(&session->budget, &session->conf, meter));
	fields_add_bool(&fields, "extended", extended);
	child_log(&session->hub,
	    meter == METER_COST ? "cost_limit_hit" : "iteration_cap_hit",
	    &fields);
}

/*
 * The meter is the asker, since several conversations may meet its limit.
 * APPROVAL_UNAVAILABLE comes with a notice that the turn is over.
 */
static enum approval
ask_to_extend(
    struct session *session, const struct turn *turn, enum meter meter)
{
	bool locked = budget_is_locked(&session->conf, meter);
	enum approval approval = APPROVAL_UNAVAILABLE;
	struct buf cause = { 0 }, summary = { 0 };

	name_limit(session, meter, &cause);
	summarise(session, turn, &summary);
	if (!locked)
		approval = question_ask(session, &session->budget.used[meter],
		    IMSG(ask, .kind = ASK_LIMIT,
			.title = STR("Go on for as much again?"),
			.body = buf_str(&summary), .reason = buf_str(&cause)));
	if (approval == APPROVAL_UNAVAILABLE)
		child_notice(&session->hub, NOTICE_WARNING,
		    "stopped: %s%s.\n%s", buf_text(&cause),
		    locked ? ", and is locked" : "", buf_text(&summary));
	buf_free(&cause);
	buf_free(&summary);
	return approval;
}

enum step
limit_pass(struct session *session, struct turn *turn, bool is_call)
{
	enum meter meter;

	while ((meter = budget_exhausted(&session->budget, &session->conf,
		    is_call)) != METER_COUNT) {
		enum approval approval = ask_to_extend(session, turn, meter);

		if (approval == APPROVAL_NONE)
			return STEP_WAIT;
		record_hit(session, meter, approval >= APPROVAL_ONCE);
		if (approval < APPROVAL_ONCE) {
			turn->halted = true;
			turn->outcome = OUTCOME_LIMIT;
			return STEP_STOP;
		}
		budget_extend(&session->budget, meter);
	}
	/* Another conversation's call may have ended the run of failures. */
	question_withdraw(session, &session->budget.used[METER_REPEATS]);
	return STEP_NEXT;
}

/* A call that fails after something has changed is a new attempt. */
void
limit_count_result(struct call *call)
{
	enum action_class class = call->tool.class;

	if (call->origin != ORIGIN_MODEL || call->turn->halted)
		return;
	if (!call->result.failed) {
		if (class == CLASS_WRITE || class == CLASS_RUN)
			budget_forget_failures(&call->session->budget);
	} else if (budget_count_failure(&call->session->budget, call->hash) ==
	    BUDGET_REPEATS_MAX - 1) {
		result_note(call,
		    "This very call has now failed %d times. One more ends the turn: try another way, or tell the user what is in the way.",
		    BUDGET_REPEATS_MAX - 1);
	}
}
