/* What agentd-tree makes of git's settings, names and listings. */
#include "tests/unit/unit.h"
#include "tree-proc/git/private.h"

#define ID "0123456789012345678901234567890123456789"
#define ZERO "0000000000000000000000000000000000000000"

static void
expect_setting(const char *key, const char *value, const char *wanted)
{
	struct buf text = { 0 };

	settings_add_harmless(&text, str_from(key), str_from(value));
	assert_string_equal(buf_text(&text), wanted);
	buf_free(&text);
}

static void
test_secrets_an_address_loses_its_password(void **state UNUSED)
{
	static const char *const cases[][2] = {
		{ "https://u:p@h/r", "https://h/r" },
		{ "https://token@h/r?key=1", "https://h/r" },
		{ "https://u:p/a@ss@h/r", "https://h/r" },
		{ "ssh://git:p@h/r", "ssh://git@h/r" },
		{ "git@h:r.git", "git@h:r.git" },
		{ "../r", "../r" },
	};

	for (size_t i = 0; i < NITEMS(cases); i++) {
		char *wanted =
		    xasprintf("[remote \"o\"]\n\turl = \"%s\"\n", cases[i][1]);

		expect_setting("remote.o.url", cases[i][0], wanted);
		free(wanted);
	}
	expect_setting("remote.o.url", "ext::run me", "");
	expect_setting("remote.https://u:p@h.promisor", "true", "");
}

static void
test_a_setting_cannot_bring_another(void **state UNUSED)
{
	expect_setting("user.name", "a\"\n[core]\\",
	    "[user]\n\tname = \"a\\\"\\n[core]\\\\\"\n");
	expect_setting("branch.a.\"b.merge", "x",
	    "[branch \"a.\\\"b\"]\n\tmerge = \"x\"\n");
	expect_setting("core.fsmonitor", "x", "");
}

static void
test_only_sound_branches_and_tags_are_shared(void **state UNUSED)
{
	static const char *const others[] = { "HEAD", "refs/heads/HEAD",
		"refs/heads/", "refs/heads/-x", "refs/heads/../x",
		"refs/heads/a b", "refs/heads/a\n", "refs/heads/a.lock",
		"refs/heads/.a", "refs/heads//a", "refs/heads/a@{1}",
		"refs/replace/a", "refs/remotes/o/a", "refs/stash" };

	assert_true(is_shared_ref(STR("refs/heads/caf\xc3\xa9/x-1")));
	assert_true(is_shared_ref(STR("refs/tags/v1.0")));
	for (size_t i = 0; i < NITEMS(others); i++)
		assert_false(is_shared_ref(str_from(others[i])));
}

static void
test_a_listing_names_no_path_in_a_git_folder(void **state UNUSED)
{
#define ADDED ":000000 100644 " ZERO " " ID " A\0"
	struct buf out = { 0 };

	assert_true(update_parse(&out, STR(ADDED "a/b\0")));
	assert_str(buf_str(&out),
	    "a/b\0\0"
	    "100644 " ID "\0");
	assert_false(update_parse(&out, STR(ADDED "a/.GIT/hooks/x\0")));
	assert_false(update_parse(&out, STR(ADDED "../x\0")));
	assert_false(update_parse(&out, STR(ADDED)));
	buf_free(&out);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_secrets_an_address_loses_its_password),
		cmocka_unit_test(test_a_setting_cannot_bring_another),
		cmocka_unit_test(test_only_sound_branches_and_tags_are_shared),
		cmocka_unit_test(test_a_listing_names_no_path_in_a_git_folder),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
