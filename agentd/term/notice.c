/*
 * agentd's own remarks.  A notice that comes in the middle of a line of the
 * model's waits for the line's end, but only briefly: the model must not be
 * able to hide it.
 */
#include "agentd/term/term.h"
#include "lib/base/events.h"

#define WAIT_MS 3000
#define WAITING_MAX (64 * KIB)

void
notice_release(struct front *front)
{
	static const enum style styles[] = { [NOTICE_INFO] = STYLE_DIM,
		[NOTICE_WARNING] = STYLE_WARNING,
		[NOTICE_ERROR] = STYLE_BAD };
	struct screen *screen = term_screen(front);
	struct cursor cursor = { .rest = buf_str(&front->notices) };

	while (cursor.rest.len > 0) {
		enum style style = styles[cursor_uint(&cursor, 1)];

		margin_paragraph(
		    screen, style, "agentd: ", cursor_counted(&cursor));
	}
	buf_free(&front->notices);
	if (front->notice_timer != NULL)
		event_free(front->notice_timer);
	front->notice_timer = NULL;
}

static void
on_waited(int fd UNUSED, short events UNUSED, void *front)
{
	notice_release(front);
}

void
front_notice(struct front *front, enum notice_level level, struct str text)
{
	bool midline = term_screen(front)->midline;

	buf_add_uint(&front->notices, level, 1);
	buf_add_counted(&front->notices, text);
	if (!front->reply.open || !midline || front->asking ||
	    front->notices.len > WAITING_MAX)
		notice_release(front);
	else if (front->notice_timer == NULL)
		front->notice_timer =
		    events_timer(front->setup.base, WAIT_MS, on_waited, front);
}

void
notice_printf(
    struct front *front, enum notice_level level, const char *format, ...)
{
	struct buf text = { 0 };
	va_list arguments;

	va_start(arguments, format);
	buf_vprintf(&text, format, arguments);
	va_end(arguments);
	front_notice(front, level, buf_str(&text));
	buf_free(&text);
}

/* An engine's words are indented; those of our own programs are not. */
void
front_complaint(struct front *front, struct str line)
{
	bool ours = str_starts(line, "agentd");

	margin_paragraph(term_screen(front), STYLE_BAD, ours ? "agentd" : "  ",
	    str_slice(line, ours ? sizeof("agentd") - 1 : 0, line.len));
}

/* It is not wrapped, since a line break would be copied with it. */
void
front_copyable(struct front *front, const char *format, ...)
{
	struct screen *screen = term_screen(front);
	struct buf text = { 0 }, inert = { 0 };
	va_list arguments;

	va_start(arguments, format);
	buf_vprintf(&text, format, arguments);
	va_end(arguments);
	screen_clip(screen, &inert, buf_str(&text), 0);
	screen_end_line(screen);
	screen_printf(screen, STYLE_DIM, "%s\n", buf_text(&inert));
	buf_free(&text);
	buf_free(&inert);
}
