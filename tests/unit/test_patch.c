/* What apply_patch makes of a file's bytes. */
#include <string.h>

#include "lib/tools/patch.h"
#include "tests/unit/edit.h"
#include "tests/unit/unit.h"

#define PATCH(text) "*** Begin Patch\n" text "*** End Patch\n"
#define UPDATE(hunks) PATCH("*** Update File: f\n" hunks)

static struct edit
apply(const char *file, const char *input, size_t target)
{
	struct buf arguments = { 0 };
	struct str old = str_from(file);

	fields_add_text(&arguments, "input", input);
	return edit_with(
	    "apply_patch", target, file != NULL ? &old : NULL, &arguments);
}

/* Each case is a file, a patch, and the result. */
static void
assert_all(const char *const (*cases)[3], size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct edit edit = apply(cases[i][0], cases[i][1], 0);

		if (edit.error.len > 0 ||
		    !str_is(buf_str(&edit.content), cases[i][2]))
			fail_msg("case %zu gave \"%s\": %s", i,
			    buf_text(&edit.content), buf_text(&edit.error));
		edit_free(&edit);
	}
}

static void
targets_come_from_header_lines_only(void **state UNUSED)
{
	struct tool_target targets[TOOL_TARGETS_MAX];
	struct buf error = { 0 }, many = { 0 };

	assert_int_equal(
	    patch_targets(
		STR(PATCH(
		    "*** Add File: a b\r\n+*** Delete File: no\n*** Delete File: c\n"
		    "*** Update File: d\n*** Move to: e\n *** Add File: no\n"
		    "*** Update File: f\n*** Move to: f\n")),
		targets, &error),
	    5);
	for (size_t i = 0; i < 5; i++) {
		assert_true(str_is(targets[i].path,
		    (const char *[]){ "a b", "c", "d", "e", "f" }[i]));
		assert_int_equal(targets[i].source, i == 3 ? 2 : i);
		assert_int_equal(targets[i].quotes, i >= 2);
		assert_int_equal(targets[i].removes, i == 1 || i == 2);
	}
	for (size_t i = 0; i < TOOL_TARGETS_MAX; i++)
		buf_add_text(&many, "*** Update File: a\n");
	assert_int_equal(
	    patch_targets(buf_str(&many), targets, &error), TOOL_TARGETS_MAX);
	buf_add_text(&many, "*** Move to: b\n");
	assert_int_equal(patch_targets(buf_str(&many), targets, &error), 0);
	assert_int_equal(
	    patch_targets(STR("*** Add File: a\0b"), targets, &error), 0);
	buf_free(&many);
	buf_free(&error);
}

static void
hunks_find_their_place(void **state UNUSED)
{
	static const char *const cases[][3] = {
		{ "x\nx\n", UPDATE("-x\n+y\n"), "y\nx\n" },
		{ "x\nx\n", UPDATE("@@\n-x\n+y\n@@\n-x\n+z\n"), "y\nz\n" },
		{ "x\nx\n", UPDATE("-x\n+y\n*** End of File\n"), "x\ny\n" },
		{ "x \nx\n", UPDATE("-x\n+y\n"), "x \ny\n" },
		{ "ax\nx\n", UPDATE("-x\n"), "ax\n" },
		{ "f\nx\ng\nx\n", UPDATE("@@ g\n-x\n+y\n"), "f\nx\ng\ny\n" },
		{ "f\nx\nC\nf\nx\n", UPDATE("@@ C\n@@ f\n-x\n"),
		    "f\nx\nC\nf\n" },
		{ "x\ndef g(a):\nx\n", UPDATE("@@ def g\n-x\n"),
		    "x\ndef g(a):\n" },
		{ "g\nx\n", UPDATE("@@ g\n g\n-x\n"), "g\n" },
		{ "g\nx\ny\n", UPDATE("@@ g\n-x\n@@ g\n-y\n"), "g\n" },
		{ "a\nb\n", UPDATE("@@ -1,2 +1,2 @@\n a\n-b\n+c\n"), "a\nc\n" },
		{ "a\nb\n", UPDATE("@@\n+c\n"), "a\nb\nc\n" },
		{ "a\nb\n", UPDATE("@@ a\n+c\n"), "a\nc\nb\n" },
		{ "a\n\nb\n", UPDATE(" a\n\n-b\n+c\n\n"), "a\n\nc\n" },
		{ "", UPDATE("+a\n"), "a\n" },
		{ "a\n", UPDATE("-a\n"), "" },
		{ "a\n", "apply_patch <<'EOF'\n" UPDATE("-a\n+b\n") "EOF",
		    "b\n" },
		{ NULL, PATCH("*** Add File: f\n+a\n\n+\n+b\r\n\n"),
		    "a\n\n\nb\r\n" },
		{ NULL, "*** Add File: f\r\n+a\r\n*** End Patch\r\n", "a\n" },
		{ NULL, PATCH("*** Add File: f\n"), "" },
	};

	assert_all(cases, NITEMS(cases));
}

static void
only_the_changed_lines_change(void **state UNUSED)
{
	static const char *const cases[][3] = {
		{ "a\r\nb\nc\r\n", UPDATE(" a\n b\n-c\n+C\n"),
		    "a\r\nb\nC\r\n" },
		{ "a\r\nb\nc\r\n", UPDATE("-a\n-b\n-c\n+A\n+b\n+C\n"),
		    "A\r\nb\nC\r\n" },
		{ "a\r\n", UPDATE("+0\n a\n+1\n"), "0\r\na\r\n1\r\n" },
		{ "a\r\n", UPDATE("-a\r\n+b\r\n"), "b\r\n" },
		{ "\ta  \nb\n", UPDATE("     a\n-b\n+c\n"), "\ta  \nc\n" },
		{ "\u2018a\u2019\nb\n", UPDATE(" 'a'\n-b\n"),
		    "\u2018a\u2019\n" },
		{ "10\u00a0kg\n", UPDATE("-10 kg\n+12 kg\n"), "12\u00a0kg\n" },
		{ EDIT_BOM "a\n", UPDATE("-a\n+b\n"), EDIT_BOM "b\n" },
		{ EDIT_BOM "a\n", UPDATE("+b\n a\n"), EDIT_BOM "b\na\n" },
		{ "a\nb", UPDATE("-a\n+c\n b\n"), "c\nb" },
		{ "a\r\nb", UPDATE(" b\n+c\n"), "a\r\nb\r\nc" },
		{ "a\nb", UPDATE("-b\n\\ No newline at end of file\n"), "a" },
		{ "a\nb\r", UPDATE("-a\n"), "b\r" },
		{ "\xe9\n\xff 1\n", UPDATE(" \\xe9\n-\\xff 1\n+\\xff 2\n"),
		    "\xe9\n\xff 2\n" },
		{ "\033\na\n", UPDATE("-\\x1b\n a\n+\\x1b\n"), "a\n\033\n" },
		{ "\033\n", UPDATE(" \\x1b\n+\\x1b\n"), "\033\n\033\n" },
		{ "\033\n", PATCH("*** Add File: f\n+\\x1b!\n"), "\033!\n" },
	};

	assert_all(cases, NITEMS(cases));
}

static void
a_move_removes_one_target_and_makes_the_other(void **state UNUSED)
{
	const char *input =
	    UPDATE("*** Move to: g\n-a\n+b\n*** Delete File: h\n"
		   "*** Update File: i\n*** Move to: j\n");
	const char *const results[] = { NULL, "b\n", NULL, NULL, "a\n" };

	for (size_t i = 0; i < NITEMS(results); i++) {
		struct edit edit = apply("a\n", input, i);

		assert_string_equal(buf_text(&edit.error), "");
		assert_int_equal(edit.removes, results[i] == NULL);
		assert_true(
		    str_equal(buf_str(&edit.content), str_from(results[i])));
		edit_free(&edit);
	}
}

static void
an_error_names_the_cause(void **state UNUSED)
{
	static const char *const cases[][3] = {
		{ "a\n", "--- a\n+++ b\n", "names no file" },
		{ "a\n", PATCH("*** Move to: g\n"), "right after" },
		{ "a\n", PATCH("*** Add File: \n"), "needs a path" },
		{ "a\n", "*** Update File: f\n-a\n", "cut short" },
		{ "a\n", UPDATE("-a\n") "+b\n",
		    "line 5 of the patch is in no" },
		{ "a\n", PATCH(" *** Delete File: g\n*** Delete File: f\n"),
		    "line 2 of" },
		{ "a\n", UPDATE("-a\nb\n"), "line 4 of the patch must start" },
		{ NULL, PATCH("*** Add File: f\nb\n"),
		    "must start with \"+\"" },
		{ "a\n", PATCH("*** Delete File: f\n-a\n"), "takes no lines" },
		{ NULL, PATCH("*** Delete File: f\n"), "does not exist" },
		{ NULL, UPDATE("+a\n"), "does not exist" },
		{ "a\n", UPDATE(" a\n"), "has no \"-\" or \"+\"" },
		{ "a\n", UPDATE("@@ nowhere\n-a\n"), "after \"@@\"" },
		{ "a\nb\n", UPDATE("-a\n*** End of File\n"), "at the end" },
		{ "a\nb\n", UPDATE("-b\n@@\n-a\n"), "hunk 2: " },
		{ "x\nvalue = 10\n", UPDATE("-value = 11\n"),
		    "\n2\tvalue = 10" },
	};

	for (size_t i = 0; i < NITEMS(cases); i++) {
		struct edit edit = apply(cases[i][0], cases[i][1], 0);

		if (strstr(buf_text(&edit.error), cases[i][2]) == NULL)
			fail_msg(
			    "case %zu gave \"%s\"", i, buf_text(&edit.error));
		edit_free(&edit);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(targets_come_from_header_lines_only),
		cmocka_unit_test(hunks_find_their_place),
		cmocka_unit_test(only_the_changed_lines_change),
		cmocka_unit_test(a_move_removes_one_target_and_makes_the_other),
		cmocka_unit_test(an_error_names_the_cause),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
