/* What the supervisor itself has to say. */
#include "agentd/core/session.h"
#include "agentd/core/status.h"
#include "agentd/exposure.h"
#include "lib/base/fields.h"

void
notice_say(
    struct session *session, enum notice_level level, const char *format, ...)
{
	struct buf text = { 0 };
	va_list arguments;

	va_start(arguments, format);
	buf_vprintf(&text, format, arguments);
	va_end(arguments);
	front_notice(session->front, level, buf_str(&text));
	buf_free(&text);
}

void
report_banner(struct session *session)
{
	const struct conf *conf = &session->conf;
	struct cursor prompts = { .rest = buf_str(&session->prompts) };
	struct buf settings = { 0 }, about = { 0 };

	status_add(&settings, "%s", conf->model);
	status_add(
	    &settings, "%s mode", conf_choice_name(CONF_MODE, conf->mode));
	status_add(&settings, "%s", session->engine);
	status_add(&settings, "network %s",
	    conf_choice_name(CONF_NETWORK, conf->network));
	status_extras(session, &settings);
	status_add(&about, "%s%s", session->id,
	    (session->flags & FLAG_RESUME) != 0 ? ", resumed" : "");
	status_add(&about, "/help lists the commands");
	front_banner(session->front, buf_str(&settings),
	    fields_string(buf_str(&session->children.toolchains), "names"),
	    buf_str(&about));
	if (prompts.rest.len > 0)
		front_recap(session->front, cursor_counted(&prompts),
		    buf_str(&session->last_reply));
	buf_free(&settings);
	buf_free(&about);
}

static void
warn(void *context, const char *text)
{
	struct session *session = context;

	front_notice(session->front, NOTICE_WARNING, str_from(text));
}

void
report_weakened(struct session *session)
{
	exposure_weakenings(&session->conf, warn, session);
}

void
report_left_waiting(struct session *session)
{
	struct str rest = buf_str(&session->left_waiting), line;

	while (str_split(&rest, '\n', &line))
		front_notice(session->front, NOTICE_WARNING, line);
	buf_free(&session->left_waiting);
}

void
report_turn(struct session *session)
{
	struct buf items = { 0 };

	if (session->turn_end.turn_end.outcome == OUTCOME_CANCELLED)
		notice_say(session, NOTICE_WARNING,
		    session->interrupts > 0 ?
			"stopped; %s again aborts the session" :
			"stopped",
		    front_how_to_interrupt(session->front));
	if (session->turn_kind != TURN_MESSAGE &&
	    session->turn_kind != TURN_COMPACT)
		return;
	status_turn(session, &items);
	front_turn_summary(session->front, buf_str(&items));
	buf_free(&items);
}

void
report_status(struct session *session)
{
	struct status_row rows[STATUS_ROWS_MAX] = { 0 };
	size_t count = status_rows(session, rows);

	for (size_t i = 0; i < count; i++) {
		front_status_row(
		    session->front, rows[i].label, buf_str(&rows[i].items));
		buf_free(&rows[i].items);
	}
}
