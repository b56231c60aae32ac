/*
 * Put a question to the user.  It shows every byte of its subject, starts in
 * the first column, and hears only keys that are typed after it has appeared.
 */
#include "agentd/term/term.h"
#include "lib/base/io.h"
#include "lib/text/escape.h"

/*
 * Someone who is typing may finish first; in mid-line, they may pause longer.
 */
#define QUIET_MS 1000
#define QUIET_IN_LINE_MS 3000

static const struct {
	const char *word;
	enum front_answer answer;
	bool of_split; /* only where files can be chosen */
} words[] = {
	{ "y", FRONT_YES, false },
	{ "yes", FRONT_YES, false },
	{ "once", FRONT_YES, false },
	{ "all", FRONT_YES, true },
	{ "s", FRONT_SOME, true },
	{ "some", FRONT_SOME, true },
	{ "s", FRONT_SESSION, false },
	{ "session", FRONT_SESSION, false },
	{ "a", FRONT_ALWAYS, false },
	{ "always", FRONT_ALWAYS, false },
	{ "n", FRONT_NO, false },
	{ "no", FRONT_NO, false },
	{ "none", FRONT_NO, true },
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

static void
show_rules(struct screen *screen, struct str rules)
{
	struct buf list = { 0 };
	struct str rule;

	while (str_split(&rules, '\n', &rule))
		buf_printf(
		    &list, "%s%.*s", list.len > 0 ? ", " : "", STR_ARG(rule));
	show_note(screen, STYLE_PLAIN,
	    "? a adds, for this project: ", buf_str(&list));
	buf_free(&list);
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

	if (question->can_split)
		buf_add_text(&text, "y: yes, all   s: some files   ");
	else if (question->grant.len > 0)
		buf_add_text(&text, "y: yes, once   s: for this session   ");
	else
		buf_add_text(&text, "y: yes   ");
	if (question->rules.len > 0)
		buf_add_text(&text, "a: always   ");
	buf_add_text(&text, "n: no");
	if (comments)
		buf_add_text(&text,
		    question->rules.len > 0 ?
			"   n TEXT: no, and why" :
			"   n TEXT: no, and tell the model");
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
	if (question->rules.len > 0)
		show_rules(screen, buf_str(&question->rules));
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
    enum front_answer *answer, struct buf *comment)
{
	struct str rest = str_trim(line), word = { 0 };

	if (question->kind == ASK_QUESTION) {
		*answer = rest.len > 0 ? FRONT_YES : FRONT_NO;
		buf_set(comment, rest);
		return true;
	}
	str_split(&rest, ' ', &word);
	if (str_ends(word, ",") || str_ends(word, ":"))
		word.len--;
	for (size_t i = 0; i < NITEMS(words); i++) {
		if (!str_is_nocase(word, words[i].word) ||
		    (words[i].of_split && !question->can_split))
			continue;
		if ((words[i].answer != FRONT_NO && rest.len > 0) ||
		    (words[i].answer == FRONT_SESSION &&
			question->grant.len == 0) ||
		    (words[i].answer == FRONT_ALWAYS &&
			question->rules.len == 0))
			return false;
		*answer = words[i].answer;
		if (comment != NULL)
			buf_set(comment, str_trim(rest));
		return true;
	}
	return false;
}

bool
front_is_typing(const struct front *front)
{
	const struct editor *editor = &front->editor;
	bool in_line = editor->reading ? front->screen.footer.line.len > 0 :
					 front->draft.text.len > 0;

	return io_now_ms() - front->keyboard.last_key <
	    (in_line ? QUIET_IN_LINE_MS : QUIET_MS);
}

static bool
should_stop(const struct front *front)
{
	return front->setup.should_stop(front->setup.context);
}

/*
 * Keys that were meant for the prompt, or an earlier question, are set aside.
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
    enum front_answer *answer, struct buf *comment)
{
	const char *prompt =
	    question->kind == ASK_QUESTION ? "? Your answer:" : "? Allow:";
	enum front_input input;
	struct draft line = { 0 };

	while ((input = editor_read(&front->editor, EDITOR_ANSWER, prompt,
		    &line)) == FRONT_LINE) {
		editor_expand(&front->editor, &line.text);
		if (parse_answer(
			question, buf_str(&line.text), answer, comment))
			break;
		show_choices(&front->screen, question, comment != NULL);
		buf_free(&line.text);
	}
	buf_free(&line.text);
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
    enum front_answer *answer, struct buf *comment)
{
	const char *doing = front->activity.doing;
	enum front_input input = FRONT_STOPPED;
	bool shown = false;

	*answer = FRONT_NO;
	/* Nothing but the answer is shown below a question. */
	front->screen.footer.bare = true;
	activity_pause(front);
	front->asking = true;
	front->rang = false;
	front->activity.diff_shown = question->kind == ASK_DIFF;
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
	front->screen.footer.bare = false;
	front->asking = front->ask_again = false;
	if (doing != NULL)
		front_busy(front, doing);
	return input;
}
