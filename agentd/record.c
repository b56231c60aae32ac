/* The front end's own records in the log. */
#include <string.h>

#include "agentd/secrets.h"
#include "agentd/session.h"
#include "lib/fields.h"

void
session_log(struct session *session, const char *event, struct buf *fields)
{
	SEND(&session->hub, PROC_AUDIT, log, .event = str_from(event),
	    .fields = buf_str(fields));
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

/* A variable's value or a proxy's URL may hold a password. */
static void
add_statement(struct buf *list, const struct conf_statement *statement)
{
	struct str text = str_from(statement->text);

	if (statement->keyword == CONF_ENV)
		text.len = strcspn(statement->text, "=");
	else if (statement->keyword == CONF_PROXY)
		text = STR("proxy");
	fields_add_string(list, "", text);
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
	for (size_t i = first_statement; i < conf->statement_count; i++)
		add_statement(&statements, &conf->statements[i]);
	fields_add_array(&fields, "statements", buf_str(&statements));
	buf_free(&statements);
	session_log(session, "config", &fields);
}
