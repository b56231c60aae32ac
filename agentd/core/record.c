/* The supervisor's records in the log, and the little that it reads there. */
#include "agentd/core/session.h"
#include "agentd/secrets.h"
#include "lib/base/fields.h"
#include "lib/text/redact.h"

#define PROMPTS_MAX (64 * MIB)

static void
take_record(struct session *session, struct str event, struct str fields)
{
	if (str_is(event, "context_rewound") &&
	    (session->flags & FLAG_RESUME) != 0) {
		message_forget(
		    session, (uint64_t)fields_integer(fields, "to", 0));
		buf_truncate(&session->prompts, 0);
	}
	if (str_is(event, "llm_response") &&
	    fields_integer(fields, "conversation", 0) == 0)
		buf_set(&session->last_reply, fields_string(fields, "text"));
	if (!str_is(event, "user_message") ||
	    !str_is(fields_string(fields, "kind"), "message"))
		return;
	buf_truncate(&session->last_reply, 0);
	if ((session->flags & FLAG_RESUME) != 0) {
		buf_truncate(&session->prompts, 0);
		message_note(session,
		    (uint64_t)fields_integer(fields, "turn", 0),
		    fields_string(fields, "text"));
	}
	buf_add_counted(&session->prompts, fields_string(fields, "text"));
	buf_add_counted(&session->prompts, fields_string(fields, "attachment"));
	if (session->prompts.len > PROMPTS_MAX)
		fatal_status(
		    STATUS_USAGE, "--replay: more than 64 MiB of prompts");
}

void
session_read_log(struct session *session)
{
	struct imsg message;

	SEND(&session->hub, PROC_AUDIT, records_get, 0);
	while (channel_receive(&session->hub, PROC_AUDIT, &message)) {
		if (message.type == MSG_records_end)
			return;
		if (message.type == MSG_record)
			take_record(session, message.record.event,
			    message.record.fields);
		else if (message.type == MSG_notice)
			front_notice(session->front, NOTICE_WARNING,
			    message.notice.text);
		else
			channel_violation(&message, "in place of a record");
	}
	session->lost |= P(AUDIT);
}

void
session_log(struct session *session, const char *event, struct buf *fields)
{
	SEND(&session->hub, PROC_AUDIT, log, .mode = LOG_UNANSWERED,
	    .event = str_from(event), .fields = buf_str(fields));
	buf_free(fields);
}

void
session_log_start(struct session *session)
{
	struct buf fields = { 0 };

	fields_add_text(&fields, "project_id", session->places.project_id);
	fields_add_text(&fields, "project", session->places.project);
	fields_add_text(&fields, "version", VERSION);
	fields_add_bool(
	    &fields, "resumed", (session->flags & FLAG_RESUME) != 0);
	fields_add_bool(&fields, "replay", (session->flags & FLAG_REPLAY) != 0);
	session_log(session, "session_start", &fields);
	session_log_config(session, 0);
}

/* On this record, agentd-audit hands the log's hash to syslog. */
void
session_log_turn_end(struct session *session)
{
	static const char *const outcomes[] = { [OUTCOME_DONE] = "done",
		[OUTCOME_FAILED] = "failed",
		[OUTCOME_CANCELLED] = "cancelled",
		[OUTCOME_LIMIT] = "limit" };
	const struct imsg *end = &session->turn_end;
	struct buf fields = { 0 };

	fields_add_integer(&fields, "turn", (int64_t)end->turn_end.turn);
	fields_add_text(&fields, "outcome", outcomes[end->turn_end.outcome]);
	session_log(session, "turn_end", &fields);
}

void
session_log_config(struct session *session, size_t first_statement)
{
	const struct conf *conf = &session->conf;
	struct buf fields = { 0 }, statements = { 0 };

	fields_add_text(&fields, "api", conf_choice_name(CONF_API, conf->api));
	fields_add_text(&fields, "url", conf->url);
	fields_add_text(&fields, "model", conf->model);
	fields_add_text(
	    &fields, "mode", conf_choice_name(CONF_MODE, conf->mode));
	fields_add_text(
	    &fields, "engine", conf_choice_name(CONF_ENGINE, conf->engine));
	fields_add_text(
	    &fields, "image", conf->image != NULL ? conf->image : "host");
	fields_add_text(
	    &fields, "network", conf_choice_name(CONF_NETWORK, conf->network));
	fields_add_integer(&fields, "withheld", (int64_t)secrets_withheld());
	for (size_t i = first_statement; i < conf->statement_count; i++) {
		struct buf text = { 0 };

		redact_well_known(&text, str_from(conf->statements[i].logged));
		fields_add_string(&statements, "", buf_str(&text));
		buf_free(&text);
	}
	fields_add_array(&fields, "statements", buf_str(&statements));
	buf_free(&statements);
	session_log(session, "config", &fields);
}
