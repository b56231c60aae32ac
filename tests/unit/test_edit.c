/* What edit_file makes of a file's bytes. */
#include <string.h>

#include "lib/base/fields.h"
#include "lib/tools/edit.h"
#include "tests/unit/unit.h"

static struct edit
replace(const struct str *file, const char *old, struct str new, bool all)
{
	struct buf arguments = { 0 };
	struct edit edit = { 0 };
	bool done;

	fields_add_text(&arguments, "old_string", old);
	fields_add_string(&arguments, "new_string", new);
	fields_add_bool(&arguments, "replace_all", all);
	done = edit_replace(&edit, file, buf_str(&arguments));
	assert_true(done == (edit.error.len == 0));
	buf_free(&arguments);
	return edit;
}

static void
assert_refused(struct edit edit, const char *words)
{
	if (strstr(buf_text(&edit.error), words) == NULL)
		fail_msg("no \"%s\" in \"%s\"", words, buf_text(&edit.error));
	assert_int_equal(edit.content.len, 0);
	edit_free(&edit);
}

static void
only_the_matched_bytes_change(void **state UNUSED)
{
	static const char *const cases[][4] = {
		/* file, old_string, new_string, result */
		{ "a\nb", "b", "c", "a\nc" },
		{ "a\n", "a\n", "", "" },
		{ "\xef\xbb\xbfx\n", "x", "y", "\xef\xbb\xbfy\n" },
		{ "\xe9\xff x \x80", "x", "y", "\xe9\xff y \x80" },
		{ "a\r\nb\r\n", "a\nb", "1\n2\n3", "1\r\n2\r\n3\r\n" },
		{ "a\r\nb\r\n", "a", "1\n2", "1\r\n2\r\nb\r\n" },
		{ "a\r\nb\r\n", "\nb", "", "a\r\n" },
		{ "a\r\nb", "b", "1\n2", "a\r\n1\r\n2" },
		{ "a\r\nb\r\n", "a", "1\r\n2", "1\r\n2\r\nb\r\n" },
		{ "a\r\nb\r\n", "a\r\n", "a\n", "a\nb\r\n" },
		{ "x\nx\r\nx\n", "x", "1\n2", "1\n2\n1\r\n2\r\n1\n2\n" },
		{ "a\rb\r\r\n", "b", "c", "a\rc\r\r\n" },
		{ "aaaaa", "aa", "b", "bba" },
	};

	for (size_t i = 0; i < NITEMS(cases); i++) {
		struct str file = str_from(cases[i][0]);
		struct edit edit =
		    replace(&file, cases[i][1], str_from(cases[i][2]), true);

		assert_string_equal(buf_text(&edit.error), "");
		assert_string_equal(buf_text(&edit.content), cases[i][3]);
		edit_free(&edit);
	}
}

static void
an_ambiguous_match_is_refused(void **state UNUSED)
{
	assert_refused(replace(&STR("x\ny\r\nx\n"), "x", STR("z"), false),
	    "at lines 1, 3;");
	assert_refused(
	    replace(&STR("aaa"), "aa", STR("z"), false), "more than once");
	assert_refused(
	    replace(&STR("xxxxxxxxxxxx"), "x", STR("z"), false), "and more");
}

static void
a_failed_match_shows_the_nearest_lines(void **state UNUSED)
{
	struct buf file = { 0 };
	struct str text;

	for (int i = 1; i <= 300; i++)
		buf_printf(&file, "\tvalue_%d = compute(%d);\n", i, i * 7);
	text = buf_str(&file);
	assert_refused(
	    replace(&text,
		"    value_200 = compute(1400);\n    value_201 = compute(1407);",
		STR(""), false),
	    "are:\n198\t\tvalue_198 = compute(1386);\n199\t");
	assert_refused(replace(&text, "value_57 = compte(399)", STR(""), false),
	    "\n57\t\tvalue_57 =");
	assert_refused(replace(&text, "#!/bin/zsh", STR(""), false),
	    "nor is anything like it");
	buf_free(&file);
}

static void
senseless_edits_are_refused(void **state UNUSED)
{
	assert_refused(replace(NULL, "a", STR("b"), false), "does not exist");
	assert_refused(replace(&STR("a"), "", STR("b"), true), "is empty");
	assert_refused(replace(&STR("a"), "a", STR("a"), false), "the same");
	assert_refused(
	    replace(&STR("\xff\xfex\0"), "x", STR("yy"), false), "UTF-16");
}

static void
growth_is_bounded(void **state UNUSED)
{
	char *bytes = memset(xmalloc(MIB), 'x', MIB);
	struct str big = { bytes, MIB };

	assert_refused(replace(&big, "x", big, true), "limit of 16 MiB");
	free(bytes);
}

static void
states_differ(void **state UNUSED)
{
	struct buf absent = { 0 }, empty = { 0 }, other = { 0 };

	edit_expect(&absent, NULL);
	edit_expect(&empty, &STR(""));
	edit_expect(&other, &STR("absent"));
	assert_string_not_equal(absent.ptr, empty.ptr);
	assert_string_not_equal(absent.ptr, other.ptr);
	assert_string_not_equal(empty.ptr, other.ptr);
	buf_free(&absent);
	buf_free(&empty);
	buf_free(&other);
}

static void
lines_are_counted_at_any_length(void **state UNUSED)
{
	char text[9000];

	memset(text, '\n', sizeof(text));
	for (size_t length = 0; length < sizeof(text); length += 7)
		assert_int_equal(
		    edit_count_lines((struct str){ text, length }), length);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_the_matched_bytes_change),
		cmocka_unit_test(an_ambiguous_match_is_refused),
		cmocka_unit_test(a_failed_match_shows_the_nearest_lines),
		cmocka_unit_test(senseless_edits_are_refused),
		cmocka_unit_test(growth_is_bounded),
		cmocka_unit_test(states_differ),
		cmocka_unit_test(lines_are_counted_at_any_length),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
