/* Show what is under way: the spinner, the model's reply, and each call. */
#include <event2/event.h>
#include <inttypes.h>
#include <unistd.h>

#include "agentd/core/session.h"
#include "agentd/term/shutdown.h"
#include "lib/base/io.h"
#include "lib/text/escape.h"
#include "lib/text/utf8.h"

#define TICK_MS 100
#define REPLY_MAX (16 * MIB)
#define TAIL_MAX 200
#define DETAIL_LINES 8 /* of a failure */

static void
on_tick(int fd UNUSED, short events UNUSED, void *context)
{
	static const char *const braille[] = { "\u280b", "\u2819", "\u2839",
		"\u2838", "\u283c", "\u2834", "\u2826", "\u2827", "\u2807",
		"\u280f" };
	struct session *session = context;
	struct screen *screen = &session->screen;
	const struct view *view = &session->view;
	uint64_t elapsed = io_now_ms() - view->since, frame = elapsed / TICK_MS;
	const char *dot = screen_glyph(screen, GLYPH_DOT);
	struct buf line = { 0 };

	if (screen->unicode)
		buf_printf(&line, "%s ", braille[frame % NITEMS(braille)]);
	else
		buf_printf(&line, "%c ", "-\\|/"[frame % 4]);
	if (view->tool.len > 0) {
		screen_clip(screen, &line, buf_str(&view->tool), 20);
		buf_add_byte(&line, ' ');
		screen_clip(
		    screen, &line, buf_str(&view->subject), screen->width / 3);
	} else {
		buf_add_text(&line, view->doing);
	}
	buf_printf(&line, "%s%" PRIu64 "s", dot, elapsed / 1000);
	if (view->tail.len > 0) {
		unsigned used = screen_text_columns(buf_str(&line)) + 5;
		struct str tail = buf_str(&view->tail);

		/* Of reasoning, the end is the news; of a line of output, the
		 * start. */
		if (view->tool.len == 0 && used < screen->width)
			tail = utf8_tail(tail, screen->width - used);
		buf_add_text(&line, dot);
		escape_line(&line, tail);
	}
	screen_status(screen, buf_str(&line));
	buf_free(&line);
}

void
view_busy(struct session *session, const char *doing)
{
	struct view *view = &session->view;

	view->doing = doing;
	view->since = io_now_ms();
	buf_truncate(&view->tail, 0);
	if (!session->screen.cursor)
		return;
	if (view->tick == NULL &&
	    (view->tick = event_new(
		 session->hub.base, -1, EV_PERSIST, on_tick, session)) == NULL)
		fatal("out of memory");
	if (!evtimer_pending(view->tick, NULL))
		event_add(view->tick, &(struct timeval){ 0, TICK_MS * 1000L });
}

/* With the timer gone, an idle agentd never wakes. */
void
view_idle(struct session *session)
{
	session->view.doing = NULL;
	if (session->view.tick != NULL)
		event_del(session->view.tick);
	screen_status(&session->screen, STR(""));
}

void
view_reply_begin(void *context, const struct imsg *message)
{
	struct session *session = context;
	struct view *view = &session->view;

	if (!session->in_turn)
		channel_violation(message, "no turn is under way");
	view_end_reply(session, REPLY_BROKEN);
	view->in_reply = true;
	view->is_summary = message->reply_begin.is_summary != 0;
	view->reasoning =
	    (struct margin){ .screen = &session->screen, .margin = "  " };
	markdown_begin(&view->markdown, &session->screen);
	view_busy(session, view->is_summary ? "summarising" : "thinking");
	order_await(session, PROC_LLM, message->reply_begin.clock);
}

static void
add_tail(struct view *view, struct str text)
{
	text = utf8_tail(text, TAIL_MAX);
	for (size_t i = 0; i < text.len; i++)
		buf_add_byte(
		    &view->tail, text.ptr[i] == '\n' ? ' ' : text.ptr[i]);
	buf_consume(&view->tail,
	    view->tail.len - utf8_tail(buf_str(&view->tail), TAIL_MAX).len);
}

static void
add_text(struct session *session, const struct imsg *message, struct str text)
{
	struct view *view = &session->view;
	bool reasoning = message->reply_text.is_reasoning != 0;

	if (reasoning && session->options.verbose) {
		margin_text(&view->reasoning, STYLE_DIM, text);
	} else if (reasoning || view->is_summary) {
		add_tail(view, text);
	} else if (session->answers_apart) {
		if (view->reply.len > REPLY_MAX)
			channel_violation(message, "the reply is too long");
		buf_add_str(&view->reply, text);
	} else {
		buf_truncate(&view->tail, 0);
		margin_end(&view->reasoning);
		markdown_feed(&view->markdown, text);
	}
}

void
view_reply_text(void *context, const struct imsg *message)
{
	struct session *session = context;
	struct str text = message->reply_text.text;
	size_t end = str_find(text, STR("\n"));

	if (!session->view.in_reply)
		channel_violation(message, "no reply is under way");
	if (end != STR_NONE) {
		add_text(session, message, str_slice(text, 0, end + 1));
		notice_release(session);
		text = str_slice(text, end + 1, text.len);
	}
	add_text(session, message, text);
}

static void
print_answer(struct session *session, struct str answer)
{
	struct buf inert = { 0 };

	while (str_starts(answer, "\n"))
		answer = str_slice(answer, 1, answer.len);
	escape_text(&inert, answer);
	if (inert.len > 0 && !str_ends(answer, "\n"))
		buf_add_byte(&inert, '\n');
	screen_status(&session->screen, STR(""));
	if (!shutdown_write(STDOUT_FILENO, buf_str(&inert))) {
		notice_say(
		    session, NOTICE_ERROR, "cannot write the answer: %m");
		session->answer_lost = true;
	}
	buf_free(&inert);
}

void
view_end_reply(struct session *session, enum reply_kind kind)
{
	struct view *view = &session->view;

	if (!view->in_reply)
		return;
	view->in_reply = false;
	margin_end(&view->reasoning);
	if (kind != REPLY_ANSWER)
		markdown_feed(&view->markdown, buf_str(&view->reply));
	else if (view->reply.len > 0 && !session->options.stream)
		print_answer(session, buf_str(&view->reply));
	markdown_end(&view->markdown);
	notice_release(session);
	buf_free(&view->reply);
	buf_truncate(&view->tail, 0);
}

void
view_reply_end(void *context, const struct imsg *message)
{
	struct session *session = context;

	if (!session->view.in_reply || message->reply_end.kind > REPLY_BROKEN)
		channel_violation(message, "no such reply");
	view_end_reply(session, (enum reply_kind)message->reply_end.kind);
}

void
view_call(void *context, const struct imsg *message)
{
	struct session *session = context;

	order_catch_up(session);
	buf_set(&session->view.tool, message->show_call.tool);
	buf_set(&session->view.subject, message->show_call.subject);
	view_busy(session, "working");
	order_tick(session);
}

void
view_tail(void *context, const struct imsg *message)
{
	struct session *session = context;

	if (session->view.tool.len > 0)
		buf_set(&session->view.tail, str_trim(message->show_tail.line));
}

static void
show_call_line(struct session *session, bool failed, struct str summary)
{
	struct screen *screen = &session->screen;
	const struct view *view = &session->view;
	uint64_t seconds = (io_now_ms() - view->since) / 1000;
	struct buf tool = { 0 }, subject = { 0 }, end = { 0 };
	unsigned width = screen->width > 0 ? screen->width : 200, used;

	screen_clip(screen, &tool, buf_str(&view->tool), width / 3);
	screen_clip(screen, &end, summary, width / 3);
	if (seconds >= 2 && width >= 40)
		buf_printf(
		    &end, "%s%" PRIu64 "s", end.len > 0 ? ", " : "", seconds);
	used = screen_text_columns(buf_str(&tool)) +
	    screen_text_columns(buf_str(&end)) + 6;
	if (used < width)
		screen_clip(
		    screen, &subject, buf_str(&view->subject), width - used);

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
view_result(void *context, const struct imsg *message)
{
	struct session *session = context;
	struct str detail = message->show_result.detail;
	struct view *view = &session->view;
	bool failed = message->show_result.failed != 0;
	bool own = session->turn_kind == TURN_COMMAND;
	struct margin margin = {
		.screen = &session->screen, .margin = "  ", .exact = own
	};

	/* The to-do list, which is shown as it changes, speaks for these. */
	bool silent = str_is(buf_str(&view->tool), "todo_append") ||
	    str_is(buf_str(&view->tool), "todo_update");

	channel_drain(&session->hub, PROC_TOOL);
	if (failed || (!own && !silent))
		show_call_line(session, failed, message->show_result.summary);
	margin_text(&margin, own ? STYLE_PLAIN : STYLE_DIM,
	    own ? detail : last_lines(detail));
	margin_end(&margin);
	buf_truncate(&view->tool, 0);
	view_busy(session, "thinking");
	order_tick(session);
}
