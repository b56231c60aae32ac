/* agentd-git's parsers.  test_tree_helpers.py compares them with git itself. */
#include "parse-proc/git/git.h"
#include "tests/unit/unit.h"

static bool
is_plain(struct str text)
{
	struct buf names = { 0 };
	bool plain;

	git_config(&names, &plain, text);
	buf_free(&names);
	return plain;
}

static void
test_only_a_plain_git_configuration_is_spared(void **state UNUSED)
{
	static const char *const others[] = { "[core]\nfsmonitor = x",
		"[core] fsmonitor = x ;]", "[core]\nbare", "[pager]\nfetch = x",
		"[pager]\nx\\\n[remote]\nfetch = x",
		"[remote \"o\"]\nurl = ext::x",
		"[remote \"o\"]\nurl = ext:\"\":x", "[user]\nname = \\\n[core]",
		"[include]\npath = x", "bare = true" };

	assert_true(is_plain(STR(
	    "[core]\n\tbare = false\n[remote \"origin\"]\n\turl = https://a.example/b\n")));
	for (size_t i = 0; i < NITEMS(others); i++)
		assert_false(is_plain(str_from(others[i])));
}

static void
test_head(void **state UNUSED)
{
	static const char *const cases[][2] = {
		{ "ref: refs/heads/fix/a\r\n", "fix/a" },
		{ "0123456789012345678901234567890123456789\n", "" },
		{ "ref: refs/heads/.invalid\n", NULL },
		{ "ref: refs/heads/\n", NULL },
		{ "ref: refs/tags/a\n", NULL },
		{ "", NULL },
	};

	for (size_t i = 0; i < NITEMS(cases); i++) {
		struct buf names = { 0 };

		assert_int_equal(git_head(&names, str_from(cases[i][0])),
		    cases[i][1] != NULL);
		assert_string_equal(
		    buf_text(&names), cases[i][1] != NULL ? cases[i][1] : "");
		buf_free(&names);
	}
}

int
main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_only_a_plain_git_configuration_is_spared),
		cmocka_unit_test(test_head),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
