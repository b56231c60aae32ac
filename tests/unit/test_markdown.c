/* Wrapping and styling, whatever pieces the text comes in. */
#include <locale.h>

#include "agentd/term/markdown.h"
#include "tests/unit/unit.h"

#define PLAIN "\033[0m"
#define BOLD "\033[0;1m"
#define DIM "\033[0;2m"
#define CODE "\033[0;36m"

static void
check(unsigned width, bool colour, const char *text, const char *shown)
{
	struct str whole = str_from(text);

	for (size_t step = 1; step <= whole.len; step++) {
		struct screen screen = { .width = width, .colour = colour };
		struct markdown markdown;

		markdown_begin(&markdown, &screen);
		for (size_t at = 0; at < whole.len; at += step)
			markdown_feed(
			    &markdown, str_slice(whole, at, at + step));
		markdown_end(&markdown);
		assert_string_equal(buf_text(&screen.out), shown);
		buf_free(&screen.out);
	}
}

static void
words_wrap_behind_the_margin(void **state UNUSED)
{
	check(16, false, "\none two three four\n\n- five six seven",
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
		cmocka_unit_test(inert_replies_cannot_reach_the_first_column),
	};

	setlocale(LC_CTYPE, "C.UTF-8");
	return cmocka_run_group_tests(tests, NULL, NULL);
}
