/* What is under way: the spinner, and what its line says. */
#include <event2/event.h>
#include <inttypes.h>

#include "agentd/term/term.h"
#include "lib/base/io.h"
#include "lib/text/escape.h"
#include "lib/text/utf8.h"

#define TICK_MS 100
#define TAIL_MAX 200

static void
on_tick(int fd UNUSED, short events UNUSED, void *context)
{
	static const char *const braille[] = { "\u280b", "\u2819", "\u2839",
		"\u2838", "\u283c", "\u2834", "\u2826", "\u2827", "\u2807",
		"\u280f" };
	struct front *front = context;
	struct screen *screen = term_screen(front);
	const struct activity *activity = &front->activity;
	uint64_t elapsed = io_now_ms() - activity->since,
		 frame = elapsed / TICK_MS;
	const char *dot = screen_glyph(screen, GLYPH_DOT);
	struct buf line = { 0 };

	if (screen->unicode)
		buf_printf(&line, "%s ", braille[frame % NITEMS(braille)]);
	else
		buf_printf(&line, "%c ", "-\\|/"[frame % 4]);
	if (activity->tool.len > 0) {
		screen_clip(screen, &line, buf_str(&activity->tool), 20);
		buf_add_byte(&line, ' ');
		screen_clip(screen, &line, buf_str(&activity->subject),
		    screen->width / 3);
	} else {
		buf_add_text(&line, activity->doing);
	}
	buf_printf(&line, "%s%" PRIu64 "s", dot, elapsed / 1000);
	if (activity->copying.len > 0) {
		buf_printf(&line, "%s%s", dot, activity->copying.ptr);
	} else if (activity->tail.len > 0) {
		unsigned used = screen_text_columns(buf_str(&line)) + 5;
		struct str tail = buf_str(&activity->tail);

		/*
		 * Show the end of reasoning, but the start of a line of output.
		 */
		if (activity->tool.len == 0 && used < screen->width)
			tail = utf8_tail(tail, screen->width - used);
		buf_add_text(&line, dot);
		escape_line(&line, tail);
	} else if (screen->footer.queued.len > 0) {
		buf_printf(&line, "%sEsc stops now", dot);
	} else if (front->editor.reading) {
		buf_printf(&line, "%sEsc stops; type to steer", dot);
	}
	screen_status(screen, buf_str(&line));
	buf_free(&line);
}

void
front_busy(struct front *front, const char *doing)
{
	struct activity *activity = &front->activity;

	activity->doing = doing;
	activity->since = io_now_ms();
	buf_truncate(&activity->tail, 0);
	if (!front->screen.cursor)
		return;
	if (activity->tick == NULL &&
	    (activity->tick = event_new(
		 front->setup.base, -1, EV_PERSIST, on_tick, front)) == NULL)
		fatal("out of memory");
	if (!evtimer_pending(activity->tick, NULL))
		event_add(
		    activity->tick, &(struct timeval){ 0, TICK_MS * 1000L });
}

/* With the timer gone, an idle agentd never wakes. */
void
activity_pause(struct front *front)
{
	front->activity.doing = NULL;
	if (front->activity.tick != NULL)
		event_del(front->activity.tick);
	screen_status(term_screen(front), STR(""));
}

void
front_idle(struct front *front)
{
	activity_pause(front);
	buf_truncate(&front->activity.tool, 0);
}

void
activity_add_tail(struct front *front, struct str text)
{
	struct buf *tail = &front->activity.tail;

	text = utf8_tail(text, TAIL_MAX);
	for (size_t i = 0; i < text.len; i++)
		buf_add_byte(tail, text.ptr[i] == '\n' ? ' ' : text.ptr[i]);
	buf_consume(tail, tail->len - utf8_tail(buf_str(tail), TAIL_MAX).len);
}

void
front_call(struct front *front, struct str tool, struct str subject)
{
	buf_set(&front->activity.tool, tool);
	buf_set(&front->activity.subject, subject);
	front->activity.diff_shown = false;
}

void
front_progress(struct front *front, struct str line)
{
	if (front->activity.tool.len > 0)
		buf_set(&front->activity.tail, str_trim(line));
}

/* Where no line can be redrawn, a copy is mentioned once. */
void
front_copying(struct front *front, uint64_t done, uint64_t total)
{
	struct buf *copying = &front->activity.copying;

	if (copying->len == 0 && done < total && !front->screen.cursor)
		notice_printf(front, NOTICE_INFO,
		    "copying %" PRIu64 " files into the workspace", total);
	buf_truncate(copying, 0);
	if (done < total)
		buf_printf(copying,
		    "copying the project: %" PRIu64 " of %" PRIu64 " files",
		    done, total);
}
