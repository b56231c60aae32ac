/* Taking up a session from this process's own records.  Grants have expired. */
#include "policy-proc/start.h"

typedef void restorer(struct session *, struct str fields);

static uint64_t
count_of(struct str fields, const char *name)
{
	int64_t value = fields_integer(fields, name, 0);

	return value > 0 ? (uint64_t)value : 0;
}

static void
restore_message(struct session *session, struct str fields)
{
	session_learn_typed(session, fields_string(fields, "text"));
	buf_free(&session->pending);
}

static void
restore_command(struct session *session, struct str fields)
{
	session_learn_typed(session, fields_string(fields, "command"));
}

/* Redirects, connections, !commands and calls after a halt are not counted. */
static void
restore_decision(struct session *session, struct str fields)
{
	if (fields_string(fields, "subject").len == 0 &&
	    !fields_bool(fields, "by_user") &&
	    !str_is(fields_string(fields, "rule"), "halted"))
		session->budget.used[METER_TOOL_CALLS]++;
}

static void
restore_usage(struct session *session, struct str fields)
{
	struct budget *budget = &session->budget;

	budget->used[METER_COST] = count_of(fields, "total_cost");
	budget->estimated = fields_bool(fields, "estimated");
	budget->turn.context = count_of(fields, "context_tokens");
}

static void
restore_taint(struct session *session, struct str fields UNUSED)
{
	session->rules.tainted = true;
}

static void
restore_cleared(struct session *session, struct str fields UNUSED)
{
	session->budget.turn.context = 0;
	buf_free(&session->pending);
}

static const struct {
	const char *event;
	restorer *restore;
} restorers[] = {
	{ "user_message", restore_message },
	{ "user_command", restore_command },
	{ "permission_decision", restore_decision },
	{ "tool_result", session_learn_result },
	{ "usage", restore_usage },
	{ "taint", restore_taint },
	{ "context_cleared", restore_cleared },
};

void
resume_record(struct session *session, struct str event, struct str fields)
{
	if (count_of(fields, "turn") > session->turn)
		session->turn = count_of(fields, "turn");
	for (size_t i = 0; i < NITEMS(restorers); i++)
		if (str_is(event, restorers[i].event))
			restorers[i].restore(session, fields);
}
