/*
 * Put a question to the user.  It shows every byte of its subject, starts in
 * the first column, and hears only keys that are typed after it has appeared.
 */
#include "agentd/core/session.h"
#include "lib/base/fields.h"
#include "lib/base/io.h"
#include "lib/text/escape.h"
#include "lib/text/utf8.h"

#define QUIET_MS 1000 /* someone who is typing is let finish first */
#define COMMENT_MAX (64 * KIB)

static const char *const kind_names[] = { [ASK_CALL] = "call",
	[ASK_DIFF] = "diff",
	[ASK_PLAN] = "plan",
	[ASK_LIMIT] = "limit",
	[ASK_QUESTION] = "question" };

static const char *const answer_names[] = {
	[ANSWER_NO] = "no", [ANSWER_ONCE] = "once", [ANSWER_SESSION] = "session"
};

static const struct {
	const char *word;
	enum answer answer;
} words[] = {
	{ "y", ANSWER_ONCE },
	{ "yes", ANSWER_ONCE },
	{ "once", ANSWER_ONCE },
	{ "s", ANSWER_SESSION },
	{ "session", ANSWER_SESSION },
	{ "n", ANSWER_NO },
	{ "no", ANSWER_NO },
};

void
ask_free(struct question *question)
{
	buf_free(&question->title);
	buf_free(&question->body);
	buf_free(&question->reason);
	buf_free(&question->grant);
	question->open = false;
}

static void
show_note(
    struct screen *screen, enum style style, const char *label, struct str text)
{
	struct margin margin = {
		.screen = screen, .first = label, .margin = "  "
	};
	struct buf line = { 0 };

	screen_clip(screen, &line, text, 0);
	margin_inert(&margin, style, buf_str(&line));
	margin_end(&margin);
	buf_free(&line);
}

static void
show_title(struct screen *screen, struct str title)
{
	struct margin margin = { .screen = screen,
		.first = "? agentd ",
		.margin = "?",
		.margin_style = STYLE_QUESTION,
		.spaces = screen->colour };
	struct buf line = { 0 };

	screen_clip(screen, &line, title, 0);
	margin_inert(&margin, STYLE_BOLD, buf_str(&line));
	margin_end(&margin);
	buf_free(&line);
}

static void
show_body(struct screen *screen, const struct question *question)
{
	struct margin margin = { .screen = screen,
		.margin = screen_glyph(screen, GLYPH_BAR),
		.margin_style = STYLE_WARNING,
		.exact =
		    question->kind == ASK_CALL || question->kind == ASK_DIFF };
	struct buf body = { 0 };

	if (margin.exact) {
		margin.fold = screen_glyph(screen, GLYPH_FOLD);
		escape_code(&body, buf_str(&question->body));
	} else {
		escape_text(&body, buf_str(&question->body));
	}
	if (question->kind == ASK_DIFF)
		margin_diff(&margin, buf_str(&body));
	else
		margin_inert(&margin, STYLE_PLAIN, buf_str(&body));
	margin_end(&margin);
	buf_free(&body);
}

static size_t
rows_since(const struct screen *screen, size_t start)
{
	size_t rows = 0;

	for (size_t i = start; i < screen->out.len; i++)
		rows += screen->out.ptr[i] == '\n';
	return rows;
}

static void
show_choices(
    struct screen *screen, const struct question *question, bool comments)
{
	struct buf text = { 0 };

	buf_add_text(&text,
	    question->grant.len > 0 ?
		"y: yes, once   s: for this session   n: no" :
		"y: yes   n: no");
	if (comments)
		buf_add_text(&text, "   n TEXT: no, and tell the model");
	show_note(screen, STYLE_DIM, "? ", buf_str(&text));
	buf_free(&text);
}

static void
show(struct screen *screen, const struct question *question, bool comments)
{
	size_t start, rows;

	screen_end_line(screen);
	screen_put(screen, STYLE_PLAIN, STR("\n"));
	start = screen->out.len;
	show_title(screen, buf_str(&question->title));
	show_body(screen, question);
	if (question->reason.len > 0)
		show_note(
		    screen, STYLE_PLAIN, "? Why: ", buf_str(&question->reason));
	if (question->grant.len > 0)
		show_note(screen, STYLE_PLAIN,
		    "? s grants: ", buf_str(&question->grant));
	if (question->kind != ASK_QUESTION)
		show_choices(screen, question, comments);
	/* The prompt takes one more. */
	if ((rows = rows_since(screen, start)) >= screen->height &&
	    screen->height > 0)
		screen_printf(screen, STYLE_WARNING,
		    "? That is %zu rows: scroll up to read it all.\n", rows);
}

static bool
understand(const struct question *question, struct str line,
    enum answer *answer, struct buf *comment)
{
	struct str rest = str_trim(line), word = { 0 };

	if (question->kind == ASK_QUESTION) {
		*answer = rest.len > 0 ? ANSWER_ONCE : ANSWER_NO;
		buf_set(comment, rest);
		return true;
	}
	str_split(&rest, ' ', &word);
	if (str_ends(word, ",") || str_ends(word, ":"))
		word.len--;
	for (size_t i = 0; i < NITEMS(words); i++) {
		if (!str_is_nocase(word, words[i].word))
			continue;
		if ((words[i].answer != ANSWER_NO && rest.len > 0) ||
		    (words[i].answer == ANSWER_SESSION &&
			question->grant.len == 0))
			return false;
		*answer = words[i].answer;
		if (comment != NULL)
			buf_set(comment, str_trim(rest));
		return true;
	}
	return false;
}

/* Keys that were meant for the prompt, or for an earlier question, pass. */
static void
wait_for_quiet(struct session *session, struct buf *ahead)
{
	for (;;) {
		uint64_t quiet;

		keyboard_set_aside(&session->keyboard, ahead);
		quiet = io_now_ms() - session->keyboard.last_key;
		if (quiet >= QUIET_MS || session->editor.interrupted(session))
			return;
		keyboard_request(&session->keyboard);
		session_wait_ms(session, QUIET_MS - quiet);
	}
}

static enum editor_result
read_answer(struct session *session, const struct question *question,
    enum answer *answer, struct buf *comment)
{
	const char *prompt =
	    question->kind == ASK_QUESTION ? "? Your answer:" : "? Allow:";
	enum editor_result result;
	struct buf line = { 0 };

	while ((result = editor_read(&session->editor, prompt, &line)) ==
		EDITOR_LINE &&
	    !understand(question, buf_str(&line), answer, comment)) {
		show_choices(&session->screen, question, comment != NULL);
		buf_free(&line);
	}
	buf_free(&line);
	return result;
}

/* Without comment, none is offered.  Anything but a clear yes is a no. */
enum answer
ask_user(
    struct session *session, struct question *question, struct buf *comment)
{
	enum editor_result result = EDITOR_INTERRUPTED;
	enum answer answer = ANSWER_NO;
	struct buf ahead = { 0 };
	bool shown = false;

	session->asking = question;
	session->asking_id = question->id;
	order_update(session);
	do {
		session->ask_again = false;
		wait_for_quiet(session, &ahead);
		if (session->editor.interrupted(session))
			continue;
		show(&session->screen, question, comment != NULL);
		screen_flush(&session->screen);
		keyboard_set_aside(&session->keyboard, &ahead);
		shown = true;
		result = read_answer(session, question, &answer, comment);
	} while (result == EDITOR_INTERRUPTED && session->ask_again);
	if (shown && result != EDITOR_LINE)
		notice_say(session, NOTICE_INFO, "not answered");
	/* The answer to a withdrawn question may be on its way. */
	if (shown && (!question->open || question->id != session->asking_id))
		session->keyboard.last_key = io_now_ms();
	screen_release(&session->screen);
	if (result == EDITOR_LINE)
		session->interrupts = 0;

	/* What was typed ahead is for the prompt, and waits for it. */
	if (session->interrupted)
		buf_truncate(&ahead, 0);
	buf_add_str(&ahead, buf_str(&session->keyboard.typed));
	buf_free(&session->keyboard.typed);
	session->keyboard.typed = ahead;
	session->asking = NULL;
	order_update(session);
	return answer;
}

static void
log_answer(struct session *session, const struct question *question,
    const char *kind, enum answer answer)
{
	struct buf fields = { 0 };

	fields_add_integer(&fields, "id", (int64_t)question->id);
	fields_add_text(&fields, "kind", kind);
	fields_add_text(&fields, "answer", answer_names[answer]);
	session_log(session, "approval", &fields);
}

void
ask_for_policy(struct session *session)
{
	struct question *question = &session->question;
	const char *doing = session->view.doing;
	struct buf comment = { 0 };
	uint64_t id = question->id;
	enum answer answer;

	view_idle(session);
	answer = ask_user(session, question, &comment);
	if (doing != NULL)
		view_busy(session, doing);
	/* Unless it was withdrawn, or Ctrl-C is about to cancel the turn. */
	if (question->open && question->id == id && !session_is_over(session) &&
	    !(session->interrupted && session->in_turn)) {
		log_answer(
		    session, question, kind_names[question->kind], answer);
		SEND(&session->hub, PROC_POLICY, answer, .id = id,
		    .answer = answer,
		    .comment = utf8_head(buf_str(&comment), COMMENT_MAX));
		ask_free(question);
	}
	buf_free(&comment);
}

void
ask_put_back(struct session *session)
{
	for (size_t i = 0; i < session->set_aside_count; i++) {
		struct question *question = &session->set_aside[i];

		if (!session_is_over(session) && !session->interrupted) {
			enum answer answer = ask_user(session, question, NULL);

			log_answer(session, question, "put_back", answer);
			if (answer == ANSWER_ONCE)
				session_job(
				    session, TREE_PUT_BACK, question->id);
		}
		ask_free(question);
	}
	session->set_aside_count = 0;
}
