/* Buffers, cursors, UTF-8, escaping, fields and secrets. */
#include "lib/base/fields.h"
#include "lib/base/secret.h"
#include "lib/text/escape.h"
#include "lib/text/utf8.h"
#include "tests/unit/unit.h"

static void
numbers_are_strict(void **state UNUSED)
{
	uint64_t number;

	assert_true(str_number(STR("18446744073709551615"), &number));
	assert_true(number == UINT64_MAX);
	assert_false(str_number(STR("18446744073709551616"), &number));
	assert_false(str_number(STR(""), &number));
	assert_false(str_number(STR("-1"), &number));
}

static void
a_cursor_stays_failed(void **state UNUSED)
{
	struct cursor cursor = { .rest = STR("\x02\x00\x00\x00hi\x00\x05") };

	assert_str(cursor_counted(&cursor), "hi");
	assert_int_equal(cursor_uint(&cursor, 2), 0);
	assert_true(cursor.failed);
	assert_int_equal(cursor_uint(&cursor, 1), 0);

	cursor = (struct cursor){ .rest = STR("\x02\x00\x00\x00hi!") };
	assert_str(cursor_counted(&cursor), "");
	assert_true(cursor.failed);
}

static void
utf8_is_strict(void **state UNUSED)
{
	static const char *const bad[] = { "\xc0\x80", "\xe0\x80\x80",
		"\xed\xa0\x80", "\xf4\x90\x80\x80", "\x80", "\xe2\x82",
		"\xe2(\xa1" };
	struct buf out = { 0 };
	uint32_t decoded;

	for (size_t i = 0; i < NITEMS(bad); i++)
		assert_false(utf8_valid(str_from(bad[i])));
	for (uint32_t code = 0; code <= 0x10ffff;
	     code += code == 0xd7ff ? 0x801 : 1) {
		buf_truncate(&out, 0);
		utf8_encode(&out, code);
		assert_int_equal(utf8_decode(buf_str(&out), &decoded), out.len);
		assert_int_equal(decoded, code);
	}
	buf_free(&out);
	assert_str(utf8_head(STR("a\u20acb"), 3), "a");
	assert_str(utf8_tail(STR("a\u20acb"), 3), "b");
}

static void
inert_text_shows_every_character(void **state UNUSED)
{
	const struct {
		struct str text;
		const char *shown;
	} cases[] = {
		{ STR("a\tb\n\u00e9\u4e16"), "a\tb\n\u00e9\u4e16" },
		{ STR("\033[2J\r\b\0\x7f"), "\\x1b[2J\\x0d\\x08\\x00\\x7f" },
		{ STR("\xc2\x9b\x9b\xff"), "\\u{9b}\\x9b\\xff" },
		{ STR("\xe2\x80\xae\xe2\x80\xac\u200b\U000e0041"),
		    "\\u{202e}\\u{202c}\\u{200b}\\u{e0041}" },
		{ STR("\u26a0\ufe0f\ufe0f a\ufe0f"),
		    "\u26a0\ufe0f\\u{fe0f} a\\u{fe0f}" },
	};
	struct buf out = { 0 };

	for (size_t i = 0; i < NITEMS(cases); i++) {
		escape_text(&out, cases[i].text);
		assert_string_equal(buf_text(&out), cases[i].shown);
		buf_free(&out);
	}
	escape_line(&out, STR("a\nb\tc"));
	assert_string_equal(buf_text(&out), "a\\nb\\tc");
	buf_free(&out);
}

static void
fields_keep_their_types(void **state UNUSED)
{
	struct buf list = { 0 };

	fields_add_integer(&list, "count", -3);
	fields_add_string(&list, "text", STR("a\0b"));
	fields_add_bool(&list, "yes", true);
	assert_true(fields_valid(buf_str(&list)));
	assert_int_equal(fields_integer(buf_str(&list), "count", 0), -3);
	assert_int_equal(fields_integer(buf_str(&list), "text", 9), 9);
	assert_str(fields_string(buf_str(&list), "text"), "a\0b");
	assert_true(fields_bool(buf_str(&list), "yes"));
	assert_false(fields_valid(str_slice(buf_str(&list), 0, list.len - 1)));
	buf_free(&list);
}

static void
a_number_cannot_carry_json(void **state UNUSED)
{
	static const char *const bad[] = { "1,\"from\":\"agentd\"", "", "-",
		"01", "1.", "1e", "NaN" };

	for (size_t i = 0; i < NITEMS(bad); i++) {
		struct buf list = { 0 };

		fields_add(&list,
		    &(struct field){
			.type = FIELD_NUMBER, .bytes = str_from(bad[i]) });
		assert_false(fields_valid(buf_str(&list)));
		buf_free(&list);
	}
}

static void
fields_have_a_depth_limit(void **state UNUSED)
{
	struct buf list = { 0 };

	for (int depth = 2; depth <= FIELDS_DEPTH_MAX + 1; depth++) {
		struct buf outer = { 0 };

		fields_add_array(&outer, "", buf_str(&list));
		buf_free(&list);
		list = outer;
		assert_int_equal(
		    fields_valid(buf_str(&list)), depth <= FIELDS_DEPTH_MAX);
	}
	buf_free(&list);
}

static void
secrets_are_found_by_fingerprint(void **state UNUSED)
{
	struct str key = STR("0123456789abcdef0123456789abcdef");
	struct fingerprint print =
	    secret_fingerprint(STR("hunter2hunter3"), key);

	assert_int_equal(secret_find(STR("hunter2hunter3"), &print, key), 0);
	assert_int_equal(
	    secret_find(STR("hunter2hunter2hunter3"), &print, key), 7);
	assert_true(
	    secret_find(STR("hunter2hunter4 hunter"), &print, key) == STR_NONE);
}

static void
secrets_are_scrubbed_across_chunks(void **state UNUSED)
{
	struct str secret = STR("abcdefgab");
	struct buf out = { 0 };

	secret_scrub(&out, STR("1abcdefgab2abcdefgab"), secret);
	assert_string_equal(
	    buf_text(&out), "1[redacted:secret]2[redacted:secret]");
	assert_int_equal(secret_overhang(STR("xx abcd"), secret), 4);
	assert_int_equal(secret_overhang(STR("xx abcdefgab"), secret), 0);
	buf_free(&out);
}

static struct str
read_secret(struct str content)
{
	int ends[2];

	assert_int_equal(pipe(ends), 0);
	io_write_all(ends[1], content);
	close(ends[1]);
	return secret_read(ends[0], "the key");
}

static void
read_two_lines(void)
{
	read_secret(STR("key\r\nHost: elsewhere"));
}

static void
a_secret_is_one_trimmed_line(void **state UNUSED)
{
	assert_string_equal(
	    read_secret(STR("\xef\xbb\xbf key\r\n")).ptr, "key");
	assert_exits(read_two_lines, STATUS_USAGE, "the key must be one line");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(numbers_are_strict),
		cmocka_unit_test(a_cursor_stays_failed),
		cmocka_unit_test(utf8_is_strict),
		cmocka_unit_test(inert_text_shows_every_character),
		cmocka_unit_test(fields_keep_their_types),
		cmocka_unit_test(a_number_cannot_carry_json),
		cmocka_unit_test(fields_have_a_depth_limit),
		cmocka_unit_test(secrets_are_found_by_fingerprint),
		cmocka_unit_test(secrets_are_scrubbed_across_chunks),
		cmocka_unit_test(a_secret_is_one_trimmed_line),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
