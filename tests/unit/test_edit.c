/* What edit_file and write_file make of a file's bytes. */
#include <string.h>

#include "tests/unit/edit.h"
#include "tests/unit/unit.h"

static struct edit
replace(const struct str *file, const char *old, struct str new, bool all)
{
	struct buf arguments = { 0 };

	fields_add_text(&arguments, "old_string", old);
	fields_add_string(&arguments, "new_string", new);
	fields_add_bool(&arguments, "replace_all", all);
	return edit_with("edit_file", 0, file, &arguments);
}

static struct edit
rewrite(const char *file, const char *content)
{
	struct buf arguments = { 0 };
	struct str old = str_from(file);

	fields_add_text(&arguments, "content", content);
	return edit_with("write_file", 0, &old, &arguments);
}

/* pairs: old_string, new_string and so on, and then NULL. */
static struct edit
replace_each(const char *file, const char *const *pairs)
{
	struct buf arguments = { 0 }, list = { 0 };
	struct str old = str_from(file);

	for (; *pairs != NULL; pairs += 2) {
		fields_add_text(&arguments, "old_string", pairs[0]);
		fields_add_text(&arguments, "new_string", pairs[1]);
		fields_add_object(&list, "", buf_str(&arguments));
		buf_free(&arguments);
	}
	fields_add_array(&arguments, "edits", buf_str(&list));
	buf_free(&list);
	return edit_with("edit_file", 0, &old, &arguments);
}

#define EDITS(file, ...) \
	replace_each(file, (const char *const[]){ __VA_ARGS__, NULL })

static void
assert_gives(struct edit edit, const char *content)
{
	assert_string_equal(buf_text(&edit.error), "");
	assert_string_equal(buf_text(&edit.content), content);
	edit_free(&edit);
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
a_line_that_is_not_changed_keeps_its_ending(void **state UNUSED)
{
	const char *file = "a\r\nb\nc\r\n";

	assert_gives(EDITS(file, "a\nb\nc", "a\nb\nC"), "a\r\nb\nC\r\n");
	assert_gives(EDITS(file, "a\nb\nc", "A\nb\nC"), "A\r\nb\nC\r\n");
	assert_gives(EDITS(file, "a\nb\nc", "A\nB\nC"), "A\r\nB\nC\r\n");
	assert_gives(
	    EDITS(file, "a\nb\nc", "0\nA\nb\nC"), "0\r\nA\r\nb\nC\r\n");
	assert_gives(EDITS(file, "a\nb\nc", "b\nC"), "b\nC\r\n");
	assert_gives(EDITS(file, "a\nb\nc", "a\nb"), "a\r\nb\n");
	assert_gives(EDITS(file, "a\nb", "a\nb\nd"), "a\r\nb\nd\nc\r\n");
	assert_gives(EDITS(file, "\nb\nc", "\nb"), "a\r\nb\n");
	assert_gives(EDITS(file, "\nc", ""), "a\r\nb\n");
}

static void
look_alikes_match_and_keep_their_bytes(void **state UNUSED)
{
	assert_gives(EDITS("10\u00a0kg\n", "10 kg", "12 kg"), "12\u00a0kg\n");
	assert_gives(EDITS("10\u202fkg\n", "10 kg", "10 lb"), "10\u202flb\n");
	assert_gives(EDITS("\u201ca\u201d \u2013 b", "\"a\" - b", "\"c\" - b"),
	    "\u201cc\u201d \u2013 b");
	assert_gives(
	    EDITS("cafe\u0301 1\r\nx", "caf\u00e9 1\nx", "caf\u00e9 2\ny"),
	    "cafe\u0301 2\r\ny");
	assert_gives(EDITS("\u1112\u1161\u11ab=1", "\ud55c=1", "\ud55c=2"),
	    "\u1112\u1161\u11ab=2");
	assert_gives(EDITS("e\u0323\u0302 1", "\u1ec7 1", "\u1ec7 2"),
	    "e\u0323\u0302 2");
	assert_gives(EDITS("a\u00a0b", "a b", "a b\nc"), "a\u00a0b\nc");
	assert_gives(EDITS("a\u00a0b", "a b", "c\na b"), "c\na\u00a0b");
	/* An exact match comes first, and can replace the look-alike. */
	assert_gives(EDITS("a\u00a0b a b", "a b", "c"), "a\u00a0b c");
	assert_gives(EDITS("a\u00a0b", "a\u00a0b", "a b"), "a b");
	assert_refused(
	    EDITS("a\u00a0b a\u2009b", "a b", "c"), "more than once");
}

static void
a_character_that_differs_is_named(void **state UNUSED)
{
	assert_refused(EDITS("first \nsecond", "first\nsecond", ""),
	    "at the end of a line");
	assert_refused(
	    EDITS("\tfirst", "    first", ""), "Only the file has a tab");
	assert_refused(
	    EDITS("first\rsecond\r", "first\nsecond", ""), "CR alone");
	assert_gives(EDITS("a\rb\r", "a\\x0db", "a\\x0dc\\x0dd"), "a\rc\rd\r");
	assert_refused(EDITS("10\u00a0kg", "10 kg", "10 kg"), "has U+00A0");
	assert_refused(
	    EDITS("the first p\u0430ssword", "the first password", ""),
	    "Only the file has U+0430");
	assert_refused(
	    EDITS("the first password", "the first pass\u200bword", ""),
	    "Only your text has U+200B");
}

static void
an_escape_is_not_written_in_place_of_its_character(void **state UNUSED)
{
	assert_gives(EDITS("a\u200bb 1", "a\\u{200b}b 1", "a\\u{200b}b 2"),
	    "a\u200bb 2");
	assert_gives(EDITS("1 caf\xe9 1", "1 caf\\xe9 1", "2 caf\\xe9 2"),
	    "2 caf\xe9 2");
	assert_gives(
	    EDITS("\033[m\nb\n", "\\x1b[m\n", "", "b\n", "b\n\\x1b[m\n"),
	    "b\n\033[m\n");
	assert_gives(
	    rewrite("a\u202eb\xff", "c\\u{202e}d\\xff"), "c\u202ed\xff");
	assert_gives(rewrite("a\rb\r", "a\\x0dc\\x0d"), "a\rc\r");
	assert_gives(
	    rewrite("<agentd:note>", "\\x3cagentd:note>!"), "<agentd:note>!");
	assert_refused(rewrite("\u200b '\\u{200b}'", "\\u{200b} '\\u{200b}';"),
	    "both the text \\u{200b}");
}

static void
source_code_keeps_its_own_escapes(void **state UNUSED)
{
	const char *both = "\u200b 1\n'\\u{200b}' 2\n";
	struct edit copy = rewrite("", "a\\u{200b}");

	assert_non_null(strstr(buf_text(&copy.remarks), "as plain text"));
	assert_gives(copy, "a\\u{200b}");
	assert_gives(rewrite("x", "'\\u{200b}\\x1b'"), "'\\u{200b}\\x1b'");
	assert_gives(rewrite("'\\x1b'", "'\\x1b\\x1b'"), "'\\x1b\\x1b'");
	assert_gives(rewrite("\u26a0\ufe0f", "'\\u{fe0f}'"), "'\\u{fe0f}'");
	assert_gives(
	    EDITS(both, "{200b}' 2", "{200b}' 3"), "\u200b 1\n'\\u{200b}' 3\n");
	assert_gives(EDITS(both, "\\u{200b} 1", "\\u{200b} 3"),
	    "\u200b 3\n'\\u{200b}' 2\n");
	assert_gives(EDITS("\033 a", "a", "'\\x1b'"), "\033 '\\x1b'");
	/* Replacing the character by its escape, on purpose. */
	assert_gives(EDITS("'\u200b'", "\u200b", "\\u{200b}"), "'\\u{200b}'");
}

static void
edits_apply_in_order_or_not_at_all(void **state UNUSED)
{
	assert_gives(EDITS("a b", "a", "c", "c b", "d"), "d");
	assert_refused(EDITS("a b", "a", "c", "a", "d"), "edit 2 fails");
	assert_refused(EDITS("a a", "a", "c", "b", "d"),
	    "edit 1 fails: old_string matches more");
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
the_work_of_one_call_is_bounded(void **state UNUSED)
{
	char *bytes = memset(xcalloc(8 * MIB + 1, 1), 'x', 8 * MIB);
	const char *pairs[2 * 40 + 1] = { NULL };

	bytes[0] = 'a';
	for (size_t i = 0; i + 1 < NITEMS(pairs); i++)
		pairs[i] = (i + 1) / 2 % 2 == 0 ? "a" : "b";
	assert_refused(replace_each(bytes, pairs), "at most 33 edits");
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
		cmocka_unit_test(a_line_that_is_not_changed_keeps_its_ending),
		cmocka_unit_test(look_alikes_match_and_keep_their_bytes),
		cmocka_unit_test(a_character_that_differs_is_named),
		cmocka_unit_test(
		    an_escape_is_not_written_in_place_of_its_character),
		cmocka_unit_test(source_code_keeps_its_own_escapes),
		cmocka_unit_test(edits_apply_in_order_or_not_at_all),
		cmocka_unit_test(an_ambiguous_match_is_refused),
		cmocka_unit_test(a_failed_match_shows_the_nearest_lines),
		cmocka_unit_test(senseless_edits_are_refused),
		cmocka_unit_test(growth_is_bounded),
		cmocka_unit_test(the_work_of_one_call_is_bounded),
		cmocka_unit_test(states_differ),
		cmocka_unit_test(lines_are_counted_at_any_length),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
