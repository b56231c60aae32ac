/* Taking up a session from this process's own records.  Grants have expired. */
#include "policy-proc/start.h"

#define UNREPORTED_MAX (64 * KIB)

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
	if (!fields_bool(fields, "replayed"))
		session_learn_typed(session, fields_string(fields, "text"));
	buf_free(&session->pending);
	buf_free(&session->unreported);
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
	if (count_of(fields, "conversation") == 0)
		budget->turn.context = count_of(fields, "context_tokens");
}

/*
 * A delegate may have ended while its result waited for an earlier call's.
 * unreported has the record of each such end, counted.
 */
static void
restore_delegate_end(struct session *session, struct str fields)
{
	if (session->unreported.len < UNREPORTED_MAX)
		buf_add_counted(&session->unreported, fields);
}

static void
restore_result(struct session *session, struct str fields)
{
	struct cursor cursor = { .rest = buf_str(&session->unreported) };
	struct buf others = { 0 };

	session_learn_result(session, fields);
	if (count_of(fields, "conversation") != 0)
		return;
	while (cursor.rest.len > 0) {
		struct str end = cursor_counted(&cursor);

		if (!str_equal(fields_string(end, "call"),
			fields_string(fields, "call")))
			buf_add_counted(&others, end);
	}
	buf_free(&session->unreported);
	session->unreported = others;
}

void
resume_report_delegates(struct session *session)
{
	struct cursor cursor = { .rest = buf_str(&session->unreported) };
	struct buf note = { 0 };

	while (cursor.rest.len > 0) {
		struct str end = cursor_counted(&cursor);

		buf_truncate(&note, 0);
		buf_printf(&note,
		    "The delegate of call %.*s had finished before the session ended. Its result follows.",
		    STR_ARG(fields_string(end, "call")));
		session_note(session, buf_str(&note));
		session_wrap(session, &session->pending, WRAP_RESULT,
		    fields_string(end, "answer"));
	}
	buf_free(&note);
	buf_free(&session->unreported);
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
	buf_free(&session->unreported);
}

static const struct {
	const char *event;
	restorer *restore;
} restorers[] = {
	{ "user_message", restore_message },
	{ "user_command", restore_command },
	{ "permission_decision", restore_decision },
	{ "tool_result", restore_result },
	{ "delegate_end", restore_delegate_end },
	{ "usage", restore_usage },
	{ "taint", restore_taint },
	{ "context_cleared", restore_cleared },
};

void
resume_record(struct session *session, struct str event, struct str fields)
{
	if (count_of(fields, "turn") > session->turn)
		session->turn = count_of(fields, "turn");
	if (count_of(fields, "conversation") > session->last_delegate)
		session->last_delegate = count_of(fields, "conversation");
	for (size_t i = 0; i < NITEMS(restorers); i++)
		if (str_is(event, restorers[i].event))
			restorers[i].restore(session, fields);
}
