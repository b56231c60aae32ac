/* Which text is shown as it is, and which is escaped or redacted. */
#include "lib/text/escape.h"
#include "lib/text/redact.h"
#include "tests/unit/unit.h"

#define SECRET "aB3dE5gH7jK9mN1pQ2sTaB3dE5gH7jK9mN1pQ2sT"

static const char *const ordinary[] = {
	"\u26a0\ufe0f \u00a9\ufe0f \u2194\ufe0e 1\ufe0f\u20e3#\ufe0f\u20e3",
	"\U0001f468\u200d\U0001f469\u200d\U0001f467\u200d\U0001f466",
	"\U0001f3f3\ufe0f\u200d\u26a7\ufe0f \U0001f9d1\U0001f3fd\u200d\U0001f4bb",
	"\U0001f3f4\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f.",
	"\u0645\u06cc\u200c\u062e\u0648\u0627\u0647\u0645 API\u200c\u0647\u0627",
	"\u0915\u094d\u200d\u0937 \u0d28\u0d4d\u200d \u0e01\u200b\u0e02",
	"\u845b\U000e0100 \u182d\u180b",
};

static void
ordinary_sequences_pass_unchanged(void **state UNUSED)
{
	for (size_t i = 0; i < NITEMS(ordinary); i++) {
		struct buf model = { 0 }, person = { 0 };

		escape_reveal(&model, str_from(ordinary[i]));
		escape_line(&person, str_from(ordinary[i]));
		assert_string_equal(model.ptr, ordinary[i]);
		assert_string_equal(person.ptr, ordinary[i]);
		buf_free(&model);
		buf_free(&person);
	}
}

static void
a_sequence_survives_arriving_in_pieces(void **state UNUSED)
{
	for (size_t i = 0; i < NITEMS(ordinary); i++) {
		struct buf held = { 0 }, out = { 0 };

		for (const char *next = ordinary[i]; *next != '\0'; next++) {
			size_t ready;

			buf_add_byte(&held, *next);
			ready = held.len -
			    (next[1] != '\0' ?
				    escape_unfinished(buf_str(&held)) :
				    0);
			escape_text(&out, str_slice(buf_str(&held), 0, ready));
			buf_consume(&held, ready);
		}
		assert_string_equal(out.ptr, ordinary[i]);
		buf_free(&held);
		buf_free(&out);
	}
}

static void
test_inert_what_could_hide_data_is_revealed(void **state UNUSED)
{
	static const char *const cases[][2] = {
		{ "a\u200cb\u200dc\ufe0f 1\ufe0f",
		    "a\\u{200c}b\\u{200d}c\\u{fe0f} 1\\u{fe0f}" },
		{ "\u0645\u200c\u200d\u200c\u0645",
		    "\u0645\u200c\\u{200d}\\u{200c}\u0645" },
		{ "\U0001f600\ufe01\U000e0100",
		    "\U0001f600\\u{fe01}\\u{e0100}" },
		{ "\U0001f600\u200d\u200d\U0001f600",
		    "\U0001f600\\u{200d}\\u{200d}\U0001f600" },
		{ "\U0001f3f4\U000e0068\U000e0069\U000e007f",
		    "\U0001f3f4\\u{e0068}\\u{e0069}\\u{e007f}" },
		{ "\u845b\U000e0141", "\u845b\\u{e0141}" },
		{ "\u05d0\xe2\x80\xae\xe2\x80\xac a\u200f",
		    "\u05d0\\u{202e}\\u{202c} a\\u{200f}" },
		{ "a\r\n\tb\rc", "a\r\n\tb\\x0dc" },
	};
	struct buf out = { 0 };

	for (size_t i = 0; i < NITEMS(cases); i++) {
		escape_reveal(&out, str_from(cases[i][0]));
		assert_string_equal(out.ptr, cases[i][1]);
		buf_free(&out);
	}
	/* A direction mark is spelling to the model, but could move an
	 * approval. */
	escape_reveal(&out, STR("\u05d0\u200f"));
	escape_code(&out, STR("\u05d0\u200f"));
	assert_string_equal(out.ptr, "\u05d0\u200f\u05d0\\u{200f}");
	buf_free(&out);
}

static bool
is_redacted(const char *text)
{
	struct redactor redactor;
	struct buf out = { 0 };
	bool changed;

	redact_init(&redactor, STR("session"), STR(""));
	redact_text(&redactor, &out, str_from(text));
	changed = !str_is(buf_str(&out), text);
	buf_free(&out);
	return changed;
}

static void
templates_and_placeholders_stay(void **state UNUSED)
{
	static const char *const cases[] = {
		"postgresql://${DB_USER:-app}:${DB_PASS}@db/x",
		"postgresql://app:${DB_PASS:-dev}@db/x",
		"https://${USER:-a}@host redis://:#{password}@db",
		"a://{{user}}:{{pw}}@h a://u:%DB_PASS%@h a://%v:%v@h a://u:%2$s@h",
		"a://user:password@h a://user:pass@h a://u:****@h a://u:xxx@h",
		"a://u:POSTGRES_PASSWORD@h a://u:__PASSWORD__@h a://u:@PASS@@h",
		"ghp_xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx AKIAXXXXXXXXXXXXXXXX",
		"sk-ant-api03-your-api-key-goes-here xoxb-your-slack-bot-token-here",
		"Authorization: Bearer YOUR_PERSONAL_ACCESS_TOKEN",
	};

	for (size_t i = 0; i < NITEMS(cases); i++)
		if (is_redacted(cases[i]))
			fail_msg("redacted: %s", cases[i]);
}

static void
test_secrets_beside_a_template_are_still_redacted(void **state UNUSED)
{
	static const char *const cases[] = {
		"a://${DB_USER:-app}:hunter2@db",
		"a://u:%40home@db",
		"a://u:p{w}d@db",
		"a://u:password1@db",
		"a://u:correct-horse-password@db",
		"a://u:LETMEIN@db",
		"sk-ant-your-" SECRET,
		"ghp_xxxx" SECRET,
	};

	for (size_t i = 0; i < NITEMS(cases); i++)
		if (!is_redacted(cases[i]))
			fail_msg("not redacted: %s", cases[i]);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(ordinary_sequences_pass_unchanged),
		cmocka_unit_test(a_sequence_survives_arriving_in_pieces),
		cmocka_unit_test(test_inert_what_could_hide_data_is_revealed),
		cmocka_unit_test(templates_and_placeholders_stay),
		cmocka_unit_test(
		    test_secrets_beside_a_template_are_still_redacted),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
