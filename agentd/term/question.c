/*
 * Put a question to the user.  It shows every byte of its subject, starts in
 * the first column, and hears only keys that are typed after it has appeared.
 */
#include "agentd/term/term.h"
#include "lib/base/io.h"
#include "lib/text/escape.h"

#define QUIET_MS 1000 /* someone who is typing may finish first */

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

static void
show_note(
    struct screen *screen, enum style style, const char *label, struct str text)
{
	struct margin margin = {
		.screen = screen, .first_prefix = label, .prefix = "  "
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
		.first_prefix = "? agentd ",
		.prefix = "?",
		.prefix_style = STYLE_QUESTION,
		.spaces = screen->colour };
	struct buf line = { 0 };

	screen_clip(screen, &line, title, 0);
	margin_inert(&margin, STYLE_BOLD, buf_str(&line));
	margin_end(&margin);
	buf_free(&line);
}

static void
show_body(struct screen *screen, const struct front_question *question)
{
	struct margin margin = { .screen = screen,
		.prefix = screen_glyph(screen, GLYPH_BAR),
		.prefix_style = STYLE_WARNING,
		.exact =
		    question->kind == ASK_CALL || question->kind == ASK_DIFF };
	struct buf body = { 0 };

	if (margin.exact) {
		margin.fold_prefix = screen_glyph(screen, GLYPH_FOLD);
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
    struct screen *screen, const struct front_question *question, bool comments)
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
show(
    struct screen *screen, const struct front_question *question, bool comments)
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
parse_answer(const struct front_question *question, struct str line,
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

static bool
should_stop(const struct front *front)
{
	return front->setup.should_stop(front->setup.context);
}

/* Keys that were meant for the prompt, or an earlier question, are set aside.
 */
static void
wait_for_quiet(struct front *front)
{
	for (;;) {
		uint64_t quiet;

		keyboard_set_aside(&front->keyboard, &front->ahead);
		quiet = io_now_ms() - front->keyboard.last_key;
		if (quiet >= QUIET_MS || should_stop(front))
			return;
		keyboard_request(&front->keyboard);
		front->setup.wait(front->setup.context, QUIET_MS - quiet);
	}
}

static enum front_input
read_answer(struct front *front, const struct front_question *question,
    enum answer *answer, struct buf *comment)
{
	const char *prompt =
	    question->kind == ASK_QUESTION ? "? Your answer:" : "? Allow:";
	enum front_input input;
	struct buf line = { 0 };

	while ((input = editor_read(&front->editor, prompt, &line)) ==
		FRONT_LINE &&
	    !parse_answer(question, buf_str(&line), answer, comment)) {
		show_choices(&front->screen, question, comment != NULL);
		buf_free(&line);
	}
	buf_free(&line);
	return input;
}

static void
give_back_typing(struct front *front)
{
	buf_add_str(&front->ahead, buf_str(&front->keyboard.typed));
	buf_set(&front->keyboard.typed, buf_str(&front->ahead));
	buf_free(&front->ahead);
}

enum front_input
front_ask(struct front *front, const struct front_question *question,
    enum answer *answer, struct buf *comment)
{
	const char *doing = front->activity.doing;
	enum front_input input = FRONT_STOPPED;
	bool shown = false;

	*answer = ANSWER_NO;
	activity_pause(front);
	front->asking = true;
	do {
		wait_for_quiet(front);
		front->ask_again = false;
		if (should_stop(front))
			break;
		show(term_screen(front), question, comment != NULL);
		screen_flush(&front->screen);
		keyboard_set_aside(&front->keyboard, &front->ahead);
		shown = true;
		input = read_answer(front, question, answer, comment);
	} while (input == FRONT_STOPPED && front->ask_again);
	if (shown && input != FRONT_LINE)
		front_notice(front, NOTICE_INFO, STR("not answered"));
	/* An answer may be on its way, and must not meet the next question. */
	if (shown && input == FRONT_STOPPED)
		front->keyboard.last_key = io_now_ms();
	screen_release(&front->screen);
	give_back_typing(front);
	front->asking = front->ask_again = false;
	if (doing != NULL)
		front_busy(front, doing);
	return input;
}
