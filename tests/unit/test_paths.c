/* Wildcards, ignore patterns, the classes of paths, and the path filter. */
#include "lib/path/ignore.h"
#include "lib/path/pathclass.h"
#include "lib/path/pathfilter.h"
#include "lib/text/wild.h"
#include "tests/unit/unit.h"

/* A pattern, and paths with spaces between: those it matches, and not. */
struct example {
	const char *pattern, *matched, *missed;
};

static void
check(const struct example *example,
    bool (*matches)(struct str pattern, struct str path))
{
	const char *lists[] = { example->missed, example->matched };

	for (int want = 0; want <= 1; want++) {
		struct str rest = str_from(lists[want]), path;

		while (str_split(&rest, ' ', &path))
			if (matches(str_from(example->pattern), path) != want)
				fail_msg("%s is wrong about %.*s",
				    example->pattern, STR_ARG(path));
	}
}

static bool
glob_matches(struct str pattern, struct str path)
{
	const char *error;
	struct wild *wild = wild_compile(pattern, &error);
	bool matches;

	assert_null(error);
	matches = wild_test(wild, path);
	wild_free(wild);
	return matches;
}

static void
test_globs(UNUSED void **state)
{
	static const struct example examples[] = {
		{ "*.c", "a.c x/y/a.c .c", "a.cc a.c/x" },
		{ "./*.c", "a.c", "x/a.c" },
		{ "src/*.c", "src/a.c x/src/a.c", "src/x/a.c xsrc/a.c" },
		{ "src/**/*.c", "src/a.c src/x/y/a.c", "a.c" },
		{ "src/", "src/a src/x/a", "src" },
		{ "*.{c,h{,pp}}", "a.c a.h a.hpp", "a.cpp a." },
		{ "{a/b,c}/[!x]?", "a/b/yy c/yx", "c/xy c/y b/yy" },
		{ "\\{a,b\\}[{]", "{a,b}{", "a{" },
	};

	for (size_t i = 0; i < NITEMS(examples); i++)
		check(&examples[i], glob_matches);
}

static void
test_bad_globs_are_refused(UNUSED void **state)
{
	static const char *const patterns[] = { "[a", "a\\", "{a,b", "[[:no:]]",
		"{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}" };

	for (size_t i = 0; i < NITEMS(patterns); i++) {
		const char *error = NULL;

		assert_null(wild_compile(str_from(patterns[i]), &error));
		assert_non_null(error);
	}
}

/* A matcher that backtracked freely would never finish these. */
static void
test_no_pattern_is_exponential(UNUSED void **state)
{
	struct buf stars = { 0 }, spans = { 0 }, name = { 0 }, path = { 0 };

	for (int i = 0; i < 100; i++) {
		buf_add_text(&stars, "*a");
		buf_add_text(&spans, "**/a/");
		buf_add_text(&name, "aa");
		buf_add_text(&path, "a/a/");
	}
	buf_add_text(&stars, "[b]");
	buf_add_text(&spans, "[b]");
	buf_add_text(&path, "a");
	assert_false(wild_match(buf_str(&stars), buf_str(&name)));
	assert_false(
	    ignore_pattern_covers(buf_str(&spans), buf_str(&path), false));
	buf_free(&stars);
	buf_free(&spans);
	buf_free(&name);
	buf_free(&path);
}

static bool
rule_matches(struct str pattern, struct str path)
{
	return ignore_pattern_covers(pattern, path, false);
}

static void
test_rule_patterns(UNUSED void **state)
{
	static const struct example examples[] = {
		{ "keys", "keys a/keys keys/x a/keys/b/x", "keys2 akeys/x" },
		{ "keys/", "keys/x a/keys/x", "keys" },
		{ "/keys", "keys keys/x", "a/keys" },
		{ "./keys", "keys keys/x", "a/keys" },
		{ "a/*.c", "a/b.c a/b.c/d", "x/a/b.c a/x/b.c" },
		{ "a/**", "a/b a/b/c", "a" },
		{ "**/a/b", "a/b x/y/a/b/c", "a/x/b" },
		{ "*", "a .a a/b", "" },
	};

	for (size_t i = 0; i < NITEMS(examples); i++)
		check(&examples[i], rule_matches);
}

static void
test_inner_files_outlive_and_override_outer(UNUSED void **state)
{
	struct ignore *outer = ignore_push(NULL, STR(""), STR("*.o\nout/\n"));
	struct ignore *inner =
	    ignore_push(outer, STR("a"), STR("!keep.o\n/top"));

	ignore_release(outer);
	assert_true(ignore_entry(inner, STR("a/x.o"), false));
	assert_false(ignore_entry(inner, STR("a/keep.o"), false));
	assert_true(ignore_entry(inner, STR("a/top"), false));
	assert_false(ignore_entry(inner, STR("a/b/top"), false));
	assert_true(ignore_entry(inner, STR("a/out"), true));
	assert_false(ignore_entry(inner, STR("a/out"), false));
	assert_false(ignore_entry(NULL, STR("a"), false));
	ignore_release(inner);
}

static bool
class_matches(struct str name, struct str path)
{
	return pathfilter_rule_matches(
	    str_is(name, "secret") ? NAMED_SECRET_FILES : NAMED_HOST_RUN,
	    STR(""), path, false);
}

static void
test_classes(UNUSED void **state)
{
	static const struct example secret = {
		"secret",
		".env a/.env .ENV .env.local .env.production.local .env~ .netrc "
		"a/.git-credentials .ssh/id_rsa id_ed25519_sk id_rsa.old ssh_host_rsa_key",
		".env.example .env.sample .env.local.template .env.dist .envrc .environment "
		"env a.env.c id_rsa.pub id_rsa-cert.pub id_rsa.c .env/bin/python"
	};
	static const struct example host_run = { "host-run",
		".git .git/hooks/x a/b/.git/config .GIT/config .envrc a/.vscode/tasks.json "
		".claude/settings.json .agentd.conf .husky/pre-commit lefthook.yml .mcp.json "
		".github/hooks/x a.code-workspace",
		".gitignore .github/workflows/ci.yml a.git git/config Makefile AGENTS.md "
		"hooks/x x.github/hooks" };

	check(&secret, class_matches);
	check(&host_run, class_matches);
	assert_false(pathclass_secret(STR(".env"), true));
	assert_true(pathclass_host_run_entry(STR("a/.git")));
	assert_false(pathclass_host_run_entry(STR(".git/config")));
}

static void
test_filter(UNUSED void **state)
{
	static const struct {
		const char *path;
		enum verdict verdict, by_rule;
	} cases[] = {
		{ "a", VERDICT_ASK, VERDICT_PERMIT },
		{ "src/a", VERDICT_PERMIT, VERDICT_PERMIT },
		{ ".env", VERDICT_DENY, VERDICT_DENY },
		{ "src/.env", VERDICT_PERMIT, VERDICT_PERMIT },
		{ "src/a.key", VERDICT_DENY, VERDICT_DENY },
		{ "src/test.key", VERDICT_PERMIT, VERDICT_PERMIT },
		{ "test.key", VERDICT_ASK, VERDICT_PERMIT },
		{ "src/b", VERDICT_ASK, VERDICT_ASK },
	};
	struct buf bytes = { 0 };
	struct pathfilter *filter;

	pathfilter_begin(&bytes, VERDICT_ASK);
	pathfilter_add(&bytes, PATHFILTER_RULES, VERDICT_DENY,
	    NAMED_SECRET_FILES, STR(""));
	pathfilter_add(
	    &bytes, PATHFILTER_RULES, VERDICT_PERMIT, NAMED_NONE, STR("src/"));
	pathfilter_add(&bytes, PATHFILTER_SYSTEM_FLOOR, VERDICT_DENY,
	    NAMED_NONE, STR("*.key"));
	pathfilter_add(&bytes, PATHFILTER_SYSTEM_FLOOR, VERDICT_PERMIT,
	    NAMED_NONE, STR("test.key"));
	pathfilter_add(&bytes, PATHFILTER_PROJECT_FLOOR, VERDICT_ASK,
	    NAMED_NONE, STR("b"));
	filter = pathfilter_load(buf_str(&bytes));
	for (size_t i = 0; i < NITEMS(cases); i++) {
		struct str path = str_from(cases[i].path);

		assert_int_equal(
		    pathfilter_decide(filter, path, false), cases[i].verdict);
		assert_int_equal(
		    pathfilter_by_rule(filter, path, false), cases[i].by_rule);
	}
	pathfilter_free(filter);
	assert_null(
	    pathfilter_load(str_slice(buf_str(&bytes), 0, bytes.len - 1)));
	assert_null(pathfilter_load(STR("")));
	assert_null(pathfilter_load(STR("\3")));
	buf_free(&bytes);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_globs),
		cmocka_unit_test(test_bad_globs_are_refused),
		cmocka_unit_test(test_no_pattern_is_exponential),
		cmocka_unit_test(test_rule_patterns),
		cmocka_unit_test(test_inner_files_outlive_and_override_outer),
		cmocka_unit_test(test_classes),
		cmocka_unit_test(test_filter),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
