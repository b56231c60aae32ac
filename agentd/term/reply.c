/*
 * The model's reply.  Its text is escaped here, and agentd-markdown says how to
 * style it.  A piece that follows a pause is drawn at once.  In a fast stream,
 * pieces gather for GATHER_MS, or until something else is drawn, so that they
 * share one request and one write.
 */
#include <unistd.h>

#include "agentd/shutdown.h"
#include "agentd/term/term.h"
#include "lib/base/events.h"
#include "lib/base/io.h"
#include "lib/text/escape.h"
#include "lib/text/utf8.h"

#define GATHER_MS 4
#define HELD_MAX (16 * MIB)
#define RECAP_MAX (4 * KIB)
#define THOUGHT_MAX ((size_t)300)
#define REQUEST_MAX (32 * KIB)
/*
 * Signals are acted on only in the event loop, so this is all the time that the
 * helper gets between two runs of the loop, however many requests it answers.
 */
#define HELPER_TOTAL_MS 2000

void
reply_renew_wait(struct front *front)
{
	front->markdown.wait_ms = HELPER_TOTAL_MS;
}

static bool
ask_helper(struct front *front, struct str text, bool last)
{
	struct helper *helper = &front->markdown;
	uint64_t began = io_now_ms(), spent;
	struct imsg answer;

	if (!helper_ask(helper,
		IMSG(markdown_parse, .begins = !front->reply.begun,
		    .ends = last, .keep_marks = !front->screen.colour,
		    .text = text),
		MSG_markdown_spans, &answer))
		return false;
	spent = io_now_ms() - began;
	helper->wait_ms -=
	    spent < helper->wait_ms ? (unsigned)spent : helper->wait_ms;
	return spans_draw(
		   &front->reply.spans, answer.markdown_spans.spans, last) ||
	    helper_drop(helper, "broke the protocol");
}

static void
draw_inert(struct front *front, struct str text, bool last)
{
	struct reply *reply = &front->reply;

	while (!reply->begun && str_starts(text, "\n"))
		text = str_slice(text, 1, text.len);
	while (text.len > 0 || (last && reply->spans.waiting.len > 0)) {
		struct str piece = utf8_head(text, REQUEST_MAX);

		text = str_slice(text, piece.len, text.len);
		buf_add_str(&reply->spans.waiting, piece);
		if (!ask_helper(front, piece, last && text.len == 0))
			spans_draw_plain(&reply->spans);
		reply->begun = true;
		reply->drawn_at = io_now_ms();
	}
}

static void
draw_fresh(struct front *front, bool last)
{
	struct buf *fresh = &front->reply.fresh, inert = { 0 };
	struct str raw = buf_str(fresh);
	bool had_helper = front->markdown.fault == NULL;

	if (!last)
		raw.len -= escape_unfinished(raw);
	escape_text(&inert, raw);
	buf_consume(fresh, raw.len);
	draw_inert(front, buf_str(&inert), last);
	buf_free(&inert);
	if (had_helper && front->markdown.fault != NULL)
		notice_printf(front, NOTICE_WARNING,
		    "%s %s; replies are shown as plain text from here on",
		    proc_name(PROC_MARKDOWN), front->markdown.fault);
}

void
reply_draw(struct front *front)
{
	if (front->reply.fresh.len > 0)
		draw_fresh(front, false);
}

static void
on_gathered(int fd UNUSED, short events UNUSED, void *front)
{
	reply_draw(front);
}

void
reply_draw_soon(struct front *front)
{
	if (io_now_ms() - front->reply.drawn_at >= GATHER_MS)
		reply_draw(front);
	else if (front->gather_timer == NULL)
		front->gather_timer = events_timer(
		    front->setup.base, GATHER_MS, on_gathered, front);
	else if (!evtimer_pending(front->gather_timer, NULL))
		events_delay(front->gather_timer, GATHER_MS);
}

void
front_reply_begin(struct front *front)
{
	struct margin margin = { .screen = &front->screen, .prefix = "  " };

	front->reply = (struct reply){
		.open = true, .spans.margin = margin, .reasoning = margin
	};
}

static bool
add_text(struct front *front, enum front_text kind, struct str text)
{
	struct reply *reply = &front->reply;

	reply->spoke |= kind != FRONT_REASONING && str_trim(text).len > 0;
	if (kind == FRONT_REASONING && front->setup.verbose) {
		reply_draw(front);
		margin_text(&reply->reasoning, STYLE_DIM, text);
	} else if (kind == FRONT_REASONING) {
		activity_add_tail(front, text);
		buf_add_str(&reply->thought, text);
		if (reply->thought.len > 2 * THOUGHT_MAX)
			buf_consume(&reply->thought,
			    reply->thought.len - 2 * THOUGHT_MAX);
	} else if (kind == FRONT_SUMMARY) {
		activity_add_tail(front, text);
	} else if (front->answers_apart) {
		if (reply->held.len > HELD_MAX)
			return false;
		buf_add_str(&reply->held, text);
	} else {
		buf_truncate(&front->activity.tail, 0);
		margin_end(&reply->reasoning);
		buf_add_str(&reply->fresh, text);
	}
	return true;
}

bool
front_reply_text(struct front *front, enum front_text kind, struct str text)
{
	size_t end = str_find(text, STR("\n"));

	if (front->notices.len > 0 && end != STR_NONE) {
		if (!add_text(front, kind, str_slice(text, 0, end + 1)))
			return false;
		notice_release(front);
		text = str_slice(text, end + 1, text.len);
	}
	return add_text(front, kind, text);
}

static bool
print_answer(struct front *front, struct str answer)
{
	struct buf inert = { 0 };
	bool written;

	while (str_starts(answer, "\n"))
		answer = str_slice(answer, 1, answer.len);
	escape_text(&inert, answer);
	if (inert.len > 0 && !str_ends(answer, "\n"))
		buf_add_byte(&inert, '\n');
	screen_status(&front->screen, STR(""));
	if (!(written = shutdown_write(STDOUT_FILENO, buf_str(&inert))))
		notice_printf(
		    front, NOTICE_ERROR, "cannot write the answer: %m");
	buf_free(&inert);
	return written;
}

/* Some models say what they are about to do only in their reasoning. */
static void
show_last_thought(struct screen *screen, struct str thought)
{
	struct margin margin = { .screen = screen, .prefix = "  " };
	size_t at;

	thought = str_trim(thought);
	while ((at = str_find(thought, STR("\n\n"))) != STR_NONE)
		thought = str_trim(str_slice(thought, at, thought.len));
	if (thought.len > THOUGHT_MAX) {
		thought = utf8_tail(thought, THOUGHT_MAX);
		if ((at = str_find(thought, STR(" "))) < THOUGHT_MAX / 10)
			thought = str_slice(thought, at, thought.len);
		margin_inert(&margin, STYLE_DIM,
		    str_from(screen_glyph(screen, GLYPH_MORE)));
	}
	margin_text(&margin, STYLE_DIM, thought);
	margin_end(&margin);
}

bool
front_reply_end(struct front *front, enum reply_kind kind)
{
	struct reply *reply = &front->reply;
	bool written = true;

	margin_end(&reply->reasoning);
	if (kind != REPLY_ANSWER)
		buf_add_str(&reply->fresh, buf_str(&reply->held));
	else if (reply->held.len > 0 && !front->setup.log_stream)
		written = print_answer(front, buf_str(&reply->held));
	draw_fresh(front, true);
	margin_end(&reply->spans.margin);
	if (kind == REPLY_CALLS && !reply->spoke)
		show_last_thought(&front->screen, buf_str(&reply->thought));
	reply->open = false;
	notice_release(front);
	buf_free(&reply->held);
	buf_free(&reply->thought);
	buf_free(&reply->fresh);
	buf_free(&reply->spans.waiting);
	buf_truncate(&front->activity.tail, 0);
	return written;
}

void
front_recap(struct front *front, struct str prompt, struct str reply)
{
	margin_paragraph(
	    term_screen(front), STYLE_DIM, "> ", utf8_head(prompt, RECAP_MAX));
	front_reply_begin(front);
	front_reply_text(front, FRONT_SPEECH, utf8_head(reply, RECAP_MAX));
	front_reply_end(front, REPLY_ANSWER);
	screen_put(&front->screen, STYLE_PLAIN, STR("\n"));
}
