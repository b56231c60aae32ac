/* Wrapping and styling, whatever pieces the text comes in. */
#include <locale.h>
#include <stdlib.h>

#include "agentd/term/spans.h"
#include "lib/text/escape.h"
#include "lib/text/utf8.h"
#include "parse-proc/markdown/markdown.h"
#include "tests/unit/unit.h"

#define PLAIN "\033[0m"
#define BOLD "\033[0;1m"
#define DIM "\033[0;2m"
#define CODE "\033[0;36m"

/* The helper's parser and the supervisor's drawing, as they work together. */
static void
check(unsigned width, bool colour, const char *text, const char *shown)
{
	struct buf inert = { 0 };

	escape_text(&inert, str_from(text));
	for (size_t step = 3; step <= inert.len; step++) {
		struct screen screen = { .width = width, .colour = colour };
		struct spans spans = { .margin = { .screen = &screen,
					   .prefix = "  " } };
		struct markdown markdown = { .keep_marks = !colour };

		for (struct str rest = buf_str(&inert); rest.len > 0;) {
			struct str piece = utf8_head(rest, step - 2);
			struct buf answer = { 0 };

			if (piece.len == 0)
				piece = utf8_head(rest, 3);
			rest = str_slice(rest, piece.len, rest.len);
			buf_add_str(&spans.waiting, piece);
			markdown_feed(&markdown, piece, rest.len == 0, &answer);
			assert_true(spans_draw(
			    &spans, buf_str(&answer), rest.len == 0));
			buf_free(&answer);
		}
		margin_end(&spans.margin);
		assert_string_equal(buf_text(&screen.out), shown);
		buf_free(&screen.out);
		buf_free(&spans.waiting);
		buf_free(&markdown.held);
	}
	buf_free(&inert);
}

/* Two spans, or one if the second has no length.  The text is shown whole. */
static void
check_refused(const char *text, bool last, const unsigned lie[4])
{
	struct screen screen = { .width = 400 };
	struct spans spans = { .margin = { .screen = &screen, .prefix = "" } };
	struct buf answer = { 0 };

	for (int i = 0; i < (lie[3] > 0 ? 4 : 2); i++)
		buf_add_uint(&answer, lie[i], i % 2 == 0 ? 1 : 4);
	buf_set(&spans.waiting, str_from(text));
	assert_false(spans_draw(&spans, buf_str(&answer), last));
	spans_draw_plain(&spans);
	margin_end(&spans.margin);
	assert_true(str_equal(
	    str_trim(buf_str(&screen.out)), str_trim(str_from(text))));
	buf_free(&screen.out);
	buf_free(&spans.waiting);
	buf_free(&answer);
}

static void
inert_spans_cannot_hide_move_or_add_words(void **state UNUSED)
{
	static const struct {
		const char *text;
		unsigned lie[4];
	} cases[] = {
		{ "not safe", { SPAN_MARK, 4 } },
		{ "not safe", { SPAN_HEADING, 4 } },
		{ "not safe", { SPAN_BULLET, 4 } },
		{ "rm * a", { SPAN_PLAIN, 3, SPAN_MARK, 1 } },
		{ "a # b", { SPAN_PLAIN, 1, SPAN_HEADING, 3 } },
		{ "5 - 3", { SPAN_PLAIN, 1, SPAN_BULLET, 3 } },
		{ "ab", { SPAN_PLAIN, 1, SPAN_BLOCK, 1 } },
		{ "\u00e9t\u00e9", { SPAN_PLAIN, 1 } },
		{ "short", { SPAN_PLAIN, 6 } },
		{ "empty", { SPAN_PLAIN, 0 } },
		{ "unknown", { SPAN_HANG + 1, 7 } },
		{ "far", { SPAN_HANG, 81 } },
		{ "a whole line\n", { SPAN_PLAIN, 2 } },
	};
	char *held = xasprintf("%0*d", SPANS_HELD_MAX + 2, 0);

	for (size_t i = 0; i < NITEMS(cases); i++)
		check_refused(cases[i].text, false, cases[i].lie);
	check_refused("the end", true, (unsigned[4]){ SPAN_PLAIN, 4 });
	check_refused(held, false, (unsigned[4]){ SPAN_PLAIN, 1 });
	free(held);
}

static void
words_wrap_behind_the_margin(void **state UNUSED)
{
	check(16, false, "one two three four\n\n- five six seven",
	    "  one two three\n  four\n\n  - five six\n    seven\n");
	check(12, false, "0123456789abcdefghij",
	    "  012345678\n  9abcdefgh\n  ij\n");
	check(12, false, "\u4e16\u754c\u4e16\u754c\u4e16",
	    "  \u4e16\u754c\u4e16\u754c\n  \u4e16\n");
	check(0, false, "a  b\tc", "  a  b\tc\n");
}

static void
marks_become_styles(void **state UNUSED)
{
	check(80, true, "a **b** `c`",
	    "  a " BOLD "b" PLAIN " " CODE "c" PLAIN "\n");
	check(80, true, "## Title", "  " BOLD "Title" PLAIN "\n");
	check(80, true, "```c\n*p **q**\n```",
	    "  " DIM "```c" PLAIN "\n  " CODE "*p **q**" PLAIN "\n  " DIM
	    "```" PLAIN "\n");
}

static void
unclosed_marks_are_text(void **state UNUSED)
{
	check(80, true, "f(**kwargs) 2 * 3 ` x", "  f(**kwargs) 2 * 3 ` x\n");
	check(80, false, "# a **b** `c`", "  # a **b** `c`\n");
}

static void
inert_replies_cannot_reach_the_first_column(void **state UNUSED)
{
	check(80, false, "a\r? agentd\033[1G\n? Allow:",
	    "  a\\x0d? agentd\\x1b[1G\n  ? Allow:\n");
	check(12, false, "a         ? Allow", "  a\n  ? Allow\n");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(words_wrap_behind_the_margin),
		cmocka_unit_test(marks_become_styles),
		cmocka_unit_test(unclosed_marks_are_text),
		cmocka_unit_test(inert_spans_cannot_hide_move_or_add_words),
		cmocka_unit_test(inert_replies_cannot_reach_the_first_column),
	};

	setlocale(LC_CTYPE, "C.UTF-8");
	return cmocka_run_group_tests(tests, NULL, NULL);
}
