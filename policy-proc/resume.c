/* Taking up a session from this process's own records.  Grants have expired. */
#include "policy-proc/policy.h"

typedef void restorer(struct policy *, struct str fields);

static uint64_t
count_of(struct str fields, const char *name)
{
	int64_t value = fields_integer(fields, name, 0);

	return value > 0 ? (uint64_t)value : 0;
}

/* A live result is learnt from by way of its record too, so the two agree. */
void
resume_learn_result(struct policy *policy, struct str fields)
{
	struct str typed = fields_string(fields, "typed");

	if (fields_bool(fields, "network"))
		intent_note_network(
		    &policy->intent, fields_string(fields, "content"));
	if (typed.len > 0)
		intent_note_typed(&policy->intent, typed);
	if (fields_bool(fields, "by_user"))
		turn_keep_for_model(policy, fields_string(fields, "content"));
}

static void
restore_message(struct policy *policy, struct str fields)
{
	intent_note_typed(&policy->intent, fields_string(fields, "text"));
	buf_free(&policy->pending);
}

static void
restore_command(struct policy *policy, struct str fields)
{
	intent_note_typed(&policy->intent, fields_string(fields, "command"));
}

/* Redirects, connections, !commands and calls after a halt are not counted. */
static void
restore_decision(struct policy *policy, struct str fields)
{
	if (fields_string(fields, "subject").len == 0 &&
	    !fields_bool(fields, "by_user") &&
	    !str_is(fields_string(fields, "rule"), "halted"))
		policy->budget.used[METER_TOOL_CALLS]++;
}

static void
restore_usage(struct policy *policy, struct str fields)
{
	struct budget *budget = &policy->budget;

	budget->used[METER_COST] = count_of(fields, "total_cost");
	budget->estimated = fields_bool(fields, "estimated");
	budget->turn.context = count_of(fields, "context_tokens");
}

static void
restore_taint(struct policy *policy, struct str fields UNUSED)
{
	policy->rules.tainted = true;
}

static void
restore_cleared(struct policy *policy, struct str fields UNUSED)
{
	policy->budget.turn.context = 0;
	buf_free(&policy->pending);
}

static const struct {
	const char *event;
	restorer *restore;
} restorers[] = {
	{ "user_message", restore_message },
	{ "user_command", restore_command },
	{ "permission_decision", restore_decision },
	{ "tool_result", resume_learn_result },
	{ "usage", restore_usage },
	{ "taint", restore_taint },
	{ "context_cleared", restore_cleared },
};

void
resume_on_record(void *context, const struct imsg *message)
{
	struct policy *policy = context;
	struct str fields = message->record.fields;

	if (count_of(fields, "turn") > policy->turn.number)
		policy->turn.number = count_of(fields, "turn");
	for (size_t i = 0; i < NITEMS(restorers); i++)
		if (str_is(message->record.event, restorers[i].event))
			restorers[i].restore(policy, fields);
}
