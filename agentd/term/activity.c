/* What is under way: the spinner, and a line for each call as it ends. */
#include <event2/event.h>
#include <inttypes.h>

#include "agentd/term/term.h"
#include "lib/base/io.h"
#include "lib/text/escape.h"
#include "lib/text/utf8.h"

#define TICK_MS 100
#define TAIL_MAX 200
#define DETAIL_LINES 8 /* of a failure */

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
	if (activity->tail.len > 0) {
		unsigned used = screen_text_columns(buf_str(&line)) + 5;
		struct str tail = buf_str(&activity->tail);

		/* Show the end of reasoning, but the start of a line of output.
		 */
		if (activity->tool.len == 0 && used < screen->width)
			tail = utf8_tail(tail, screen->width - used);
		buf_add_text(&line, dot);
		escape_line(&line, tail);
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
}

void
front_progress(struct front *front, struct str line)
{
	if (front->activity.tool.len > 0)
		buf_set(&front->activity.tail, str_trim(line));
}

static void
show_call_line(struct front *front, bool failed, struct str summary)
{
	struct screen *screen = term_screen(front);
	const struct activity *activity = &front->activity;
	uint64_t seconds = (io_now_ms() - activity->since) / 1000;
	struct buf tool = { 0 }, subject = { 0 }, end = { 0 };
	unsigned width = screen->width > 0 ? screen->width : 200, used;

	screen_clip(screen, &tool, buf_str(&activity->tool), width / 3);
	screen_clip(screen, &end, summary, width / 3);
	if (seconds >= 2 && width >= 40)
		buf_printf(
		    &end, "%s%" PRIu64 "s", end.len > 0 ? ", " : "", seconds);
	used = screen_text_columns(buf_str(&tool)) +
	    screen_text_columns(buf_str(&end)) + 6;
	if (used < width)
		screen_clip(screen, &subject, buf_str(&activity->subject),
		    width - used);

	screen_end_line(screen);
	screen_put(screen, failed ? STYLE_BAD : STYLE_GOOD,
	    str_from(screen_glyph(screen, failed ? GLYPH_FAILED : GLYPH_CALL)));
	screen_put(screen, STYLE_BOLD, buf_str(&tool));
	if (subject.len > 0)
		screen_printf(screen, STYLE_PLAIN, " %s", subject.ptr);
	if (end.len > 0)
		screen_printf(
		    screen, failed ? STYLE_BAD : STYLE_DIM, "  %s", end.ptr);
	screen_end_line(screen);
	buf_free(&tool);
	buf_free(&subject);
	buf_free(&end);
}

/* The last lines, since that is where a failing command explains itself. */
static struct str
last_lines(struct str text)
{
	size_t start, lines = 0;

	while (str_ends(text, "\n"))
		text.len--;
	text = utf8_tail(text, 2 * KIB);
	for (start = text.len; start > 0; start--)
		if (text.ptr[start - 1] == '\n' && ++lines == DETAIL_LINES)
			break;
	return str_slice(text, start, text.len);
}

void
front_result(struct front *front, const struct front_result *result)
{
	struct margin margin = { .screen = term_screen(front),
		.prefix = "  ",
		.exact = result->whole };

	if (result->failed || !result->quiet)
		show_call_line(front, result->failed, result->summary);
	if (result->whole)
		margin_text(&margin, STYLE_PLAIN, result->detail);
	else
		margin_text(&margin, STYLE_DIM, last_lines(result->detail));
	margin_end(&margin);
	buf_truncate(&front->activity.tool, 0);
}
