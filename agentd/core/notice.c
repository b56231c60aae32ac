/*
 * agentd's own remarks.  One that comes in the middle of a line of the model's
 * waits for the line's end, but only briefly: the model must not hide it.
 */
#include "agentd/core/session.h"
#include "lib/base/events.h"

#define WAIT_MS 3000
#define WAITING_MAX (64 * KIB)

void
notice_release(struct session *session)
{
	static const enum style styles[] = { [NOTICE_INFO] = STYLE_DIM,
		[NOTICE_WARNING] = STYLE_WARNING,
		[NOTICE_ERROR] = STYLE_BAD };
	struct notices *notices = &session->notices;
	struct cursor cursor = { buf_str(&notices->waiting), false };

	while (cursor.rest.len > 0) {
		enum style style = styles[cursor_uint(&cursor, 1)];

		margin_paragraph(&session->screen, style,
		    "agentd: ", cursor_counted(&cursor));
	}
	buf_free(&notices->waiting);
	if (notices->timer != NULL)
		event_free(notices->timer);
	notices->timer = NULL;
}

static void
on_waited(int fd UNUSED, short events UNUSED, void *session)
{
	notice_release(session);
}

void
notice_show(struct session *session, enum notice_level level, struct str text)
{
	struct notices *notices = &session->notices;

	buf_add_uint(&notices->waiting, level, 1);
	buf_add_counted(&notices->waiting, text);
	if (!session->view.in_reply || !session->screen.midline ||
	    session->asking != NULL || notices->waiting.len > WAITING_MAX)
		notice_release(session);
	else if (notices->timer == NULL)
		notices->timer = events_timer(
		    session->hub.base, WAIT_MS, on_waited, session);
}

void
notice_say(
    struct session *session, enum notice_level level, const char *format, ...)
{
	struct buf text = { 0 };
	va_list arguments;

	va_start(arguments, format);
	buf_vprintf(&text, format, arguments);
	va_end(arguments);
	notice_show(session, level, buf_str(&text));
	buf_free(&text);
}
