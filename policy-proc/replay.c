/* --replay: reporting each verdict that differs from the one in the log. */
#include "lib/text/utf8.h"
#include "policy-proc/policy.h"

#define VERDICTS_MAX 100000 /* later calls are not compared */
#define QUOTED_MAX 200

struct logged_verdict {
	char *call;
	char *verdict;
	char *rule;
};

static char *
keep(struct str fields, const char *name)
{
	return str_dup(utf8_head(fields_string(fields, name), KIB));
}

/* Only the model's own calls are played again, and only as first decided. */
void
replay_on_record(void *context, const struct imsg *message)
{
	struct replay *replay = &((struct policy *)context)->replay;
	struct str fields = message->record.fields;

	if (!str_is(message->record.event, "permission_decision") ||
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
replay_compare(struct policy *policy)
{
	const struct call *call = &policy->call;
	struct replay *replay = &policy->replay;
	const char *verdict = record_verdict_name(call);
	const struct logged_verdict *logged;
	size_t i = replay->next;

	while (i < replay->count &&
	    !str_is(buf_str(&call->id), replay->verdicts[i].call))
		i++;
	if (i == replay->count || call->hops > 0 || call->by_user)
		return STEP_NEXT;
	replay->next = i + 1;
	logged = &replay->verdicts[i];
	if (!str_is(str_from(logged->verdict), verdict) &&
	    !str_is(str_from(logged->rule), "halted"))
		child_notice(&policy->hub, NOTICE_WARNING,
		    "verdict differs: %s %.*s was %s (%s), and is now %s (%s)",
		    buf_text(&call->name),
		    STR_ARG(utf8_head(call_subject(call), QUOTED_MAX)),
		    logged->verdict, logged->rule, verdict,
		    buf_text(&call->decision.reason));
	return STEP_NEXT;
}
