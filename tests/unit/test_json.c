/* Strict JSON. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "lib/base/fields.h"
#include "lib/text/json.h"

static void
test_good_text_comes_back_canonical(void **state UNUSED)
{
	static const char *const cases[][2] = {
		{ " {\r\n} ", "{}" },
		{ "{\"\":[null,true,false,{},[]]}", NULL },
		{ "{\"a\":1.0,\"b\":1e3,\"c\":-0,\"d\":1.5}",
		    "{\"a\":1,\"b\":1000,\"c\":0,\"d\":1.5}" },
		{ "{\"a\":-9223372036854775808,\"b\":9223372036854775808}",
		    NULL },
		{ "{\"a\":123456789012345678901234567890,\"b\":1e999}", NULL },
		{ "{\"a\":\"\\u0000\\\"\\\\\\n\",\"b\":\":\"}", NULL },
		{ "{\"a\":\"\\ud83d\\ude00\\/\"}",
		    "{\"a\":\"\xf0\x9f\x98\x80/\"}" },
		{ "{\"a\":\"\x7f\xc2\x9b\xe2\x80\x8f\xf3\xa0\x81\x81\"}",
		    "{\"a\":\"\\u007f\\u009b\\u200f\\udb40\\udc41\"}" },
		{ "{\"a\":[[[[[[[1]]]]]]]}", NULL },
	};

	for (size_t i = 0; i < NITEMS(cases); i++) {
		struct buf list = { 0 }, error = { 0 }, text = { 0 };

		if (!json_to_fields(&list, str_from(cases[i][0]), &error))
			fail_msg("%s: %s", cases[i][0], buf_text(&error));
		json_from_fields(&text, buf_str(&list));
		assert_string_equal(text.ptr, cases[i][cases[i][1] != NULL]);
		buf_free(&list);
		buf_free(&text);
	}
}

static void
assert_refused(struct str text)
{
	struct buf list = { 0 }, error = { 0 };

	buf_add_text(&list, "kept");
	if (json_to_fields(&list, text, &error))
		fail_msg("accepted: %.*s", STR_ARG(text));
	assert_string_equal(list.ptr, "kept");
	assert_true(error.len > 0);
	buf_free(&list);
	buf_free(&error);
}

static void
test_bad_text_is_never_repaired(void **state UNUSED)
{
	static const char *const cases[] = { "", "null", "[]", "\"a\"", "{",
		"{\"a\":\"b", "{\"a\":1", "{}{}", "{} x", "{},", "{\"a\":1,}",
		"{\"a\":[1,]}", "{,}", "{\"a\"}", "{\"a\":}", "{\"a\":1 2}",
		"{'a':1}", "{a:1}", "{1:1}", "{\"a\":01}", "{\"a\":1.}",
		"{\"a\":.5}", "{\"a\":+1}", "{\"a\":1e}", "{\"a\":-}",
		"{\"a\":NaN}", "{\"a\":Infinity}", "{\"a\":True}", "{/**/}",
		"{\"a\":\"\n\"}", "{\"a\":\"\\x\"}", "{\"a\":\"\\u12\"}",
		"{\"a\":\"\\ud800\"}", "{\"a\":\"\\udc00\\udc00\"}",
		"{\"a\":\"\\ud800\\u0041\"}", "{\"a\":\"\xff\"}",
		"{\"path\\u0000x\":1}", "{\"a\":1,\"a\":1}",
		"{\"a\":{\"b\":1,\"\\u0062\":2}}", "{\"a\":[[[[[[[[]]]]]]]]}",
		"\xef\xbb\xbf{}", "\f{}" };
	struct buf many = { 0 };

	for (size_t i = 0; i < NITEMS(cases); i++)
		assert_refused(str_from(cases[i]));
	assert_refused(STR("{}\0"));
	buf_add_text(&many, "{\"a\":[0");
	for (int i = 0; i < JSON_VALUES_MAX; i++)
		buf_add_text(&many, ",0");
	buf_add_text(&many, "]}");
	assert_refused(buf_str(&many));
	buf_free(&many);
}

/* Some versions of json-c take a few of these pairs for surrogates again. */
static void
test_every_surrogate_pair_is_decoded(void **state UNUSED)
{
	struct buf text = { 0 }, list = { 0 }, error = { 0 };

	for (unsigned high = 0xd800; high < 0xdc00; high++) {
		buf_printf(&text, "{\"a\":\"\\u%04x\\udc01x\"}", high);
		assert_true(json_to_fields(&list, buf_str(&text), &error));
		assert_int_equal(fields_string(buf_str(&list), "a").len, 5);
		buf_free(&text);
		buf_free(&list);
	}
}

static void
test_bytes_that_are_not_text_are_replaced(void **state UNUSED)
{
	struct buf text = { 0 };

	json_add_string(&text, STR("a\xff\033"));
	assert_string_equal(text.ptr, "\"a\xef\xbf\xbd\\u001b\"");
	buf_free(&text);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_good_text_comes_back_canonical),
		cmocka_unit_test(test_bad_text_is_never_repaired),
		cmocka_unit_test(test_every_surrogate_pair_is_decoded),
		cmocka_unit_test(test_bytes_that_are_not_text_are_replaced),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
