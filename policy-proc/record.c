/* The records of decisions and of taint. */
#include "policy-proc/session.h"

static const char *const approval_names[] = {
	[APPROVAL_NO] = "no",
	[APPROVAL_UNAVAILABLE] = "unavailable",
	[APPROVAL_WITHDRAWN] = "withdrawn",
	[APPROVAL_ONCE] = "once",
	[APPROVAL_SESSION] = "session",
	[APPROVAL_ALWAYS] = "always",
	[APPROVAL_HOOK] = "hook",
	[APPROVAL_GRANT] = "grant",
	[APPROVAL_TYPED] = "typed",
};

struct buf
record_begin(const struct session *session)
{
	struct buf fields = { 0 };

	fields_add_integer(&fields, "turn", (int64_t)session->turn);
	return fields;
}

struct buf
record_begin_for(const struct session *session, uint64_t conversation)
{
	struct buf fields = record_begin(session);

	if (conversation != 0)
		fields_add_integer(
		    &fields, "conversation", (int64_t)conversation);
	return fields;
}

void
record_add_redacted(const struct session *session, struct buf *fields,
    const char *name, struct str text)
{
	struct buf redacted = { 0 };

	redact_text(&session->redactor, &redacted, text);
	fields_add_string(fields, name, buf_str(&redacted));
	buf_free(&redacted);
}

const char *
record_verdict_name(const struct decision *decision)
{
	return str_is(buf_str(&decision->rule), "schema") ?
	    "invalid" :
	    verdict_name(decision->verdict);
}

void
record_decision(struct session *session, struct buf *fields,
    const struct decision *decision, enum approval approval, bool permitted,
    bool durable)
{
	/* Every call and connection passes this last check before it begins. */
	if (permitted && decision->verdict != VERDICT_PERMIT &&
	    (decision->verdict != VERDICT_ASK || approval < APPROVAL_ONCE))
		fatal("a call that is not permitted was about to run");
	fields_add_text(fields, "verdict", record_verdict_name(decision));
	fields_add_string(fields, "rule", buf_str(&decision->rule));
	record_add_redacted(
	    session, fields, "reason", buf_str(&decision->reason));
	if (approval != APPROVAL_NONE)
		fields_add_text(fields, "answer", approval_names[approval]);
	fields_add_bool(fields, "permitted", permitted);
	(permitted && durable ? child_log_durable : child_log)(
	    &session->hub, "permission_decision", fields);
}

/* Taint is for good: neither /clear nor a resume takes it away. */
void
record_taint(struct session *session, struct str source)
{
	struct buf fields;

	if (session->rules.tainted)
		return;
	session->rules.tainted = true;
	fields = record_begin(session);
	record_add_redacted(session, &fields, "source", source);
	child_log_durable(&session->hub, "taint", &fields);
}
