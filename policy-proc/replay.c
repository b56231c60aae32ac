/* --replay: reporting each verdict that differs from the one in the log. */
#include "lib/text/utf8.h"
#include "policy-proc/call.h"

#define VERDICTS_MAX 100000 /* later calls are not compared */
#define QUOTED_MAX 200

struct logged_verdict {
	char *call;
	char *verdict;
	char *rule;
};

struct replay {
	struct logged_verdict *verdicts;
	size_t count;
	size_t next;
};

static char *
keep(struct str fields, const char *name)
{
	return str_dup(utf8_head(fields_string(fields, name), KIB));
}

/* Only the model's own calls are played again, and only as first decided. */
void
replay_record(struct session *session, struct str event, struct str fields)
{
	struct replay *replay = session->replay;

	if (replay == NULL)
		replay = session->replay = xcalloc(1, sizeof(*replay));
	if (!str_is(event, "permission_decision") ||
	    fields_string(fields, "subject").len > 0 ||
	    fields_bool(fields, "by_user") || replay->count == VERDICTS_MAX)
		return;
	if ((replay->count & (replay->count - 1)) == 0)
		replay->verdicts = xreallocarray(replay->verdicts,
		    2 * replay->count + 1, sizeof(*replay->verdicts));
	replay->verdicts[replay->count++] =
	    (struct logged_verdict){ .call = keep(fields, "call"),
		    .verdict = keep(fields, "verdict"),
		    .rule = keep(fields, "rule") };
}

enum step
replay_compare(struct call *call)
{
	struct replay *replay = call->session->replay;
	const char *verdict = record_verdict_name(&call->decision);
	const struct logged_verdict *logged;
	size_t i;

	if (replay == NULL || call->logged_before ||
	    call->origin != ORIGIN_MODEL)
		return STEP_NEXT;
	i = replay->next;
	while (i < replay->count &&
	    !str_is(buf_str(&call->id), replay->verdicts[i].call))
		i++;
	if (i == replay->count)
		return STEP_NEXT;
	replay->next = i + 1;
	logged = &replay->verdicts[i];
	if (!str_is(str_from(logged->verdict), verdict) &&
	    !str_is(str_from(logged->rule), "halted"))
		child_notice(&call->session->hub, NOTICE_WARNING,
		    "verdict differs: %s %.*s was %s (%s), and is now %s (%s)",
		    buf_text(&call->name),
		    STR_ARG(utf8_head(buf_str(&call->subject), QUOTED_MAX)),
		    logged->verdict, logged->rule, verdict,
		    buf_text(&call->decision.reason));
	return STEP_NEXT;
}
