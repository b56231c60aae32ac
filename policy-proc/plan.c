/* approve-plan: the user sees the model's plan before a turn's first action. */
#include "policy-proc/policy.h"

#define PLAN_MAX (256 * KIB)

/* Reading and planning need no approval. */
static bool
needs_approval(const struct policy *policy)
{
	enum action_class class = call_class(&policy->call);

	return policy->conf.approve_plan && !policy->turn.plan_approved &&
	    !policy->call.by_user && class != CLASS_READ && class != CLASS_NONE;
}

void
plan_on_plan(struct policy *policy, const struct imsg *message)
{
	struct buf *plan = &policy->call.plan;

	call_receive(policy, message, AWAIT_PLAN);
	result_clean(policy, plan, str_trim(message->plan.text));
	wrap_cap(plan, PLAN_MAX);
	if (plan->len == 0)
		buf_add_text(plan, "(The model has written no plan.)");
}

static void
ask(struct policy *policy)
{
	const struct call *call = &policy->call;
	struct buf reason = { 0 };

	buf_printf(&reason, "approve-plan: the first action is %s %.200s",
	    buf_text(&call->name), call_subject(call).ptr);
	question_ask(policy, ASKER_TURN,
	    IMSG(ask, .kind = ASK_PLAN,
		.title = STR("Go ahead with this plan?"),
		.body = buf_str(&call->plan), .reason = buf_str(&reason)));
	buf_free(&reason);
}

static enum step
conclude(struct policy *policy, enum approval approval)
{
	struct call *call = &policy->call;
	struct buf fields = record_begin(policy), comment = { 0 };

	fields_add_string(&fields, "plan", buf_str(&call->plan));
	if (approval >= APPROVAL_ONCE) {
		child_log(&policy->hub, "plan_approved", &fields);
		policy->turn.plan_approved = true;
		return STEP_NEXT;
	}
	if (approval == APPROVAL_NO)
		buf_set(
		    &call->result.typed, buf_str(&policy->question.comment));
	redact_text(&policy->redactor, &comment, buf_str(&call->result.typed));
	fields_add_string(&fields, "comment", buf_str(&comment));
	child_log(&policy->hub, "plan_rejected", &fields);
	buf_free(&comment);
	if (approval == APPROVAL_NO)
		return result_refuse(policy, "plan rejected",
		    "Not run: the user rejected the plan. Revise the scratchpad and the to-do list before you act.");
	policy->turn.refused++;
	return result_refuse(policy, "refused",
	    "Not run: the plan needs the user's approval, and nobody can be asked. The user can allow it with: approve-plan no");
}

enum step
plan_approve(struct policy *policy)
{
	struct call *call = &policy->call;
	enum approval approval = APPROVAL_UNAVAILABLE;

	if (!needs_approval(policy))
		return STEP_NEXT;
	if (!call->begun) {
		/* A fetch has not waited for the sandbox. */
		if (!policy->start.sandbox_ready)
			return STEP_WAIT;
		call->begun = true;
		call->awaited = AWAIT_PLAN;
		SEND(&policy->hub, PROC_TOOL, plan_get, 0);
		return STEP_WAIT;
	}
	if (question_possible(policy))
		approval = question_take(policy, ASKER_TURN);
	if (approval != APPROVAL_NONE)
		return conclude(policy, approval);
	if (question_is_free(policy))
		ask(policy);
	return STEP_WAIT;
}
