/* The grammar of agentd.conf. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "lib/base/procs.h"
#include "lib/conf/conf.h"
#include "lib/tools/tools.h"
#include "net-proc/dial/no_proxy.h"
#include "policy-proc/budget.h"

static struct conf conf;
static struct buf error;

static int
set_up(void **state UNUSED)
{
	conf_init(&conf, "/home/u");
	return 0;
}

static int
tear_down(void **state UNUSED)
{
	conf_free(&conf);
	buf_free(&error);
	return 0;
}

static void
accept_text(enum conf_layer layer, const char *text)
{
	if (!conf_parse(&conf, layer, "f", str_from(text), &error))
		fail_msg("%s", buf_text(&error));
}

static void
assert_error_has(const char *expected)
{
	if (strstr(buf_text(&error), expected) == NULL)
		fail_msg("wanted \"%s\" in \"%s\"", expected, buf_text(&error));
	buf_free(&error);
}

/* A refused statement changes nothing. */
static void
refuse(enum conf_layer layer, const char *text, const char *expected)
{
	struct buf before = { 0 }, after = { 0 };
	size_t count = conf.statement_count;

	conf_print(&conf, &before);
	if (conf_apply(&conf, layer, "f", 7, str_from(text), &error))
		fail_msg("accepted: %s", text);
	assert_true(str_starts(buf_str(&error), "f:7: "));
	assert_error_has(expected);
	conf_print(&conf, &after);
	assert_string_equal(before.ptr, after.ptr);
	assert_int_equal(conf.statement_count, count);
	buf_free(&before);
	buf_free(&after);
}

static void
test_defaults_are_the_documented_ones(void **state UNUSED)
{
	assert_string_equal(conf.url, "http://localhost:11434/v1");
	assert_string_equal(conf.key_env, "AGENTD_API_KEY");
	assert_int_equal(conf.tools, TOOLS_ALL);
	assert_int_equal(conf_limit(&conf, LIMIT_TURNS), 40);
	assert_int_equal(conf_limit(&conf, LIMIT_TOOL_CALLS), 200);
	assert_int_equal(conf_limit(&conf, LIMIT_COST), 5000000);
	assert_int_equal(conf_limit(&conf, LIMIT_CONTEXT), 24000);
	assert_false(conf_limit_is_set(&conf, LIMIT_MEMORY));
	assert_int_equal(conf.statement_count, 0);
	accept_text(LAYER_USER, "url https://localhost.example.test/v1/");
	assert_string_equal(conf.url, "https://localhost.example.test/v1");
	assert_int_equal(conf_limit(&conf, LIMIT_CONTEXT), 128000);
}

static void
test_every_class_but_the_registries_has_a_built_in_rule(void **state UNUSED)
{
	unsigned seen = NAMED_BIT(NAMED_NONE);

	for (size_t i = 0; i < conf.rule_count; i++) {
		assert_int_not_equal(conf.rules[i].verdict, VERDICT_PERMIT);
		seen |= NAMED_BIT(conf.rules[i].named);
	}
	assert_int_equal(seen, NAMED_BIT(NAMED_PYPI) - 1);
}

static void
test_line_ends_marks_tabs_comments_and_quotes(void **state UNUSED)
{
	accept_text(LAYER_USER,
	    "\xef\xbb\xbfmodel\t\"a \\\"b\\\" \\\\ #c\"  # why\r\n"
	    "\r\n  # only a comment, with a \" in it\n"
	    "env A=\"x y\"#z\n"
	    "deny read \"@types\"");
	assert_string_equal(conf.model, "a \"b\" \\ #c");
	assert_string_equal(conf.env[0].value, "x y#z");
	assert_int_equal(conf.rules[conf.rule_count - 1].named, NAMED_NONE);
	assert_int_equal(conf.rules[conf.rule_count - 1].line, 5);
}

static void
test_values_have_their_units(void **state UNUSED)
{
	accept_text(LAYER_USER,
	    "limit memory 1.5G\nlimit store 64m\nlimit cost 0.000001\n"
	    "limit cpus 2.5\nlimit turns none\nprice output 15 input 0.3\n"
	    "mount ~//a/./b/\nmount /c\nmount ~/a/b writable\n"
	    "permit run ./configure\ndeny read ./secret\n"
	    "tools grep,read_file run_bash\n"
	    "credential hub url https://API.example.test:443/v3/ env T file ~/t header \"Authorization: Bearer\"\n"
	    "ask use \"hub POST /a/*\" when tainted\n");
	assert_int_equal(conf.limits[LIMIT_MEMORY], 1536 * MIB);
	assert_int_equal(conf.limits[LIMIT_STORE], 64 * MIB);
	assert_int_equal(conf.limits[LIMIT_COST], 1);
	assert_int_equal(conf.limits[LIMIT_CPUS], 2500);
	assert_true(conf.limits[LIMIT_TURNS] == CONF_UNLIMITED);
	assert_int_equal(conf.price.cached, 300000);
	assert_int_equal(conf.mount_count, 2);
	assert_string_equal(conf.mounts[0].path, "/home/u/a/b");
	assert_true(conf.mounts[0].writable);
	assert_int_equal(conf.tools,
	    TOOL_BIT(0) | TOOL_BIT(2) | TOOL_BIT(5)); /* their rows */
	assert_string_equal(conf_credential(&conf, STR("hub"))->url,
	    "https://api.example.test/v3");
	assert_string_equal(conf.credentials[0].prefix, "Bearer ");
	assert_string_equal(conf.rules[conf.rule_count - 1].path, "/a/*");
	assert_true(conf.rules[conf.rule_count - 1].when_tainted);
}

static void
test_errors_name_the_cause_and_the_fix(void **state UNUSED)
{
	static const char *const cases[][2] = {
		{ "limit turn 3",
		    "unknown limit \"turn\"; did you mean \"turns\"?" },
		{ "modle x", "did you mean \"mode" },
		{ "allow run ls", "did you mean \"permit\"?" },
		{ "mode acceptedits", "did you mean \"acceptEdits\"?" },
		{ "engine lxc", "use auto, podman, docker or bwrap" },
		{ "mode", "use: mode default | acceptEdits" },
		{ "model = x", "use: model NAME" },
		{ "model \"x", "not closed" },
		{ "model \"\\n\"", "unknown escape" },
		{ "model a\033[2J", "U+001B" },
		{ "deny run a\xe2\x80\x8b", "U+200B" },
		{ "# x\rdeny run ls", "line break" },
		{ "model a\nmode contained", "line break" },
		{ "limit turns -1", "from 1 to" },
		{ "limit turns 1.5", "whole number" },
		{ "limit turns 99999999999999999999", "from 1 to" },
		{ "limit memory 512", "from 16M" },
		{ "limit memory 17179869184G", "from 16M" },
		{ "limit cost 1.", "dollars" },
		{ "price input 1", "use: price input" },
		{ "price input 1 input 2", "use: price input" },
		{ "price input $1 output 2", "such as 2.5" },
		{ "url localhost:11434", "bad URL" },
		{ "proxy https://p.test", "http://HOST:PORT" },
		{ "mount src", "start it with / or ~/" },
		{ "mount /a/../b", "\"..\"" },
		{ "mount /a rw", "[writable]" },
		{ "image --privileged", "bad image" },
		{ "runtime -x", "bad runtime" },
		{ "env 1A=b", "variable's name" },
		{ "tools bash", "run_bash" },
		{ "deny run git push", "in quotes" },
		{ "deny read ../secret", "matches nothing" },
		{ "deny read !a", "later rule" },
		{ "deny read \"\"", "empty" },
		{ "deny run @privileges", "did you mean \"@privilege\"?" },
		{ "deny read @privilege", "use @secret-files or @host-run" },
		{ "permit fetch https://a.test/", "bad host pattern" },
		{ "permit use \"hub GET\"", "NAME METHOD PATH" },
		{ "permit use \"hub get /\"", "capitals" },
		{ "credential a url http://a.test header A: file /f env T",
		    "only over TLS" },
		{ "credential a url https://a.test header A file /f env T",
		    "no colon" },
		{ "provider google", "did you mean \"gemini\"?" },
		{ "temperature 2.1", "from 0 to 2" },
		{ "top-p 0,9", "such as 0.7" },
		{ "header host a.test", "agentd controls" },
		{ "header Proxy-Authorization a", "agentd controls" },
		{ "header x-api-key a", "carries the key" },
		{ "header X-A: b", "no colon" },
		{ "header X-A \"\"", "no value" },
		{ "header X-A \"b\rX-B: c\"", "line break" },
		{ "key-header Content-Length", "agentd controls" },
		{ "key command", "command WORD" },
		{ "proxy http://p.test/path", "bad proxy" },
		{ "proxy http://p.test for ftp", "for https | http" },
		{ "lock mode", "only for the system's file" },
	};

	for (size_t i = 0; i < NITEMS(cases); i++)
		refuse(LAYER_USER, cases[i][0], cases[i][1]);
}

static void
test_secrets_pasted_by_mistake_are_not_echoed(void **state UNUSED)
{
	static const char *const lines[] = { "key sk-hunter2",
		"key env sk-hunter2", "url https://u:hunter2@a.test",
		"proxy socks5://u:hunter2@a.test", "env hunter2",
		"proxy http://u:a hunter2@a.test", "proxy http://u:hunter2",
		"key=hunter2", "header \"A: hunter2\" b",
		"header Authorization hunter2" };

	for (size_t i = 0; i < NITEMS(lines); i++) {
		assert_false(conf_apply(
		    &conf, LAYER_USER, "f", 1, str_from(lines[i]), &error));
		assert_null(strstr(error.ptr, "hunter2"));
	}
}

static void
test_locks_bind_every_later_layer(void **state UNUSED)
{
	accept_text(LAYER_SYSTEM,
	    "lock mode\nmode acceptEdits\nlock permit\nlock limit cost\n");
	for (enum conf_layer layer = LAYER_USER; layer <= LAYER_PROMPT;
	     layer++) {
		refuse(layer, "mode contained", "\"mode\" is locked by f:1");
		refuse(layer, "permit run ls", "\"permit\" is locked by f:3");
		refuse(layer, "limit cost none", "is locked by f:4");
		accept_text(layer, "deny run ls\nlimit turns 9");
	}
	assert_int_equal(conf.mode, MODE_ACCEPT_EDITS);
	assert_false(conf_limit_is_locked(&conf, LIMIT_TURNS));
	accept_text(LAYER_SYSTEM, "lock limit");
	assert_true(conf_limit_is_locked(&conf, LIMIT_TURNS));
	refuse(LAYER_USER, "limit turns 1", "locked");
}

static bool
restrict_limit(enum conf_limit limit, uint64_t value)
{
	return conf_restrict(&conf,
	    &(struct conf_restriction){ .limit = limit, .value = value },
	    &error);
}

static void
test_a_project_can_only_tighten(void **state UNUSED)
{
	for (enum conf_keyword i = 0; i < CONF_KEYWORD_COUNT; i++) {
		if (i != CONF_ASK && i != CONF_DENY && i != CONF_LIMIT)
			refuse(LAYER_PROJECT, conf_keyword_name(i),
			    "not allowed in a project file");
	}
	assert_false(restrict_limit(LIMIT_TURNS, 2001));
	assert_error_has("\"limit turns\" above 2000");
	assert_false(restrict_limit(LIMIT_COST, CONF_UNLIMITED));
	assert_error_has("\"limit cost\" above 5");
	accept_text(LAYER_OPTION, "limit turns 5");
	assert_true(restrict_limit(LIMIT_TURNS, 30));
	assert_true(restrict_limit(LIMIT_COST, 1000000));
	assert_true(restrict_limit(LIMIT_CONTEXT, 100000));
	assert_true(conf_restrict(&conf,
	    &(struct conf_restriction){
		.verdict = VERDICT_PERMIT, .pattern = STR("*") },
	    &error));
	assert_int_equal(conf.rules[conf.rule_count - 1].verdict, VERDICT_DENY);
	assert_int_equal(conf_limit(&conf, LIMIT_TURNS), 5);
	assert_int_equal(conf_limit(&conf, LIMIT_COST), 1000000);
	assert_int_equal(conf_limit(&conf, LIMIT_CONTEXT), 24000);
}

static void
test_models_are_found_by_the_names_that_people_write(void **state UNUSED)
{
	static const struct {
		const char *name;
		uint64_t input; /* 0: not in the table */
	} cases[] = {
		{ "gpt-4o", 2500000 },
		{ "GPT-4o-2024-11-20", 2500000 },
		{ "gpt-4o-2024-05-13", 5000000 },
		{ "openai/gpt-4o-mini", 150000 },
		{ "anthropic/claude-haiku-4.5", 1000000 },
		{ "claude-haiku-4-5-20251001", 1000000 },
		{ "claude-haiku-4-5@20251001", 1000000 },
		{ "models/gemini-2.5-flash-lite", 100000 },
		{ "gpt-4", 0 },
		{ "gpt-4o-audio-preview", 0 },
		{ "gpt-5.9", 0 },
		{ "o3-pro", 0 },
		{ "claude-opus-5-50", 0 },
		{ "someone/gpt-4o", 0 },
		{ "ft:gpt-4o:me", 0 },
	};
	struct conf_price price;

	accept_text(LAYER_USER, "url https://a.test");
	for (size_t i = 0; i < NITEMS(cases); i++) {
		conf.model = cases[i].name;
		assert_int_equal(conf_price(&conf, 0, &price),
		    cases[i].input > 0 ? FIGURE_TABLE : FIGURE_GUESSED);
		assert_int_equal(price.input,
		    cases[i].input > 0 ? cases[i].input : 15000000);
	}
}

static void
assert_cost(struct usage usage, uint64_t cost, enum figure_source source)
{
	struct budget budget = { 0 };

	assert_int_equal(budget_spend(&budget, &conf, &usage), cost);
	assert_int_equal(budget.price_source, source);
	assert_int_equal(budget.estimated, source == FIGURE_GUESSED);
}

static void
test_a_cost_comes_from_the_best_source(void **state UNUSED)
{
	struct usage usage = {
		.input = 1000, .cached = 500, .cache_write = 400, .output = 10
	};
	struct usage billed = { .input = 1000, .has_cost = true, .cost = 7 };

	accept_text(LAYER_USER, "model gpt-5.4");
	assert_cost(usage, 0, FIGURE_LOCAL);
	assert_cost(billed, 7, FIGURE_SERVER);
	accept_text(LAYER_USER, "url https://a.test");
	assert_cost(usage, 250 + 125 + 1250 + 150, FIGURE_TABLE);
	assert_cost((struct usage){ .input = 272000 }, 680000, FIGURE_TABLE);
	assert_cost((struct usage){ .input = 272001 }, 1360005, FIGURE_TABLE);
	assert_cost(billed, 7, FIGURE_SERVER);
	accept_text(LAYER_USER, "model kimi-k3");
	assert_cost(usage, 300 + 150 + 1200 + 150, FIGURE_TABLE);
	accept_text(LAYER_USER, "model other");
	assert_cost(usage, 1500 + 750 + 7500 + 750, FIGURE_GUESSED);
	accept_text(LAYER_USER, "price input 4 output 10 cached 1");
	assert_cost(usage, 400 + 500 + 2000 + 100, FIGURE_CONFIGURED);
	assert_cost(billed, 4000, FIGURE_CONFIGURED);
}

static void
assert_context(uint64_t tokens, enum figure_source source)
{
	assert_int_equal(conf_limit(&conf, LIMIT_CONTEXT), tokens);
	assert_int_equal(conf_context_source(&conf), source);
}

static void
test_a_context_comes_from_the_best_source(void **state UNUSED)
{
	accept_text(LAYER_USER, "model o3");
	assert_context(24000, FIGURE_GUESSED);
	accept_text(LAYER_USER, "url https://a.test");
	assert_context(200000, FIGURE_TABLE);
	conf.server_context = 300000;
	assert_context(300000, FIGURE_SERVER);
	accept_text(LAYER_PROMPT, "model other");
	assert_context(128000, FIGURE_GUESSED);
	accept_text(LAYER_USER, "limit context 9000");
	conf.server_context = 4096;
	assert_context(9000, FIGURE_CONFIGURED);
}

static void
test_a_projects_context_holds_whatever_is_learnt_later(void **state UNUSED)
{
	assert_true(restrict_limit(LIMIT_CONTEXT, 50000));
	assert_true(conf_lower_limit(&conf, LIMIT_CONTEXT, 60000));
	assert_context(24000, FIGURE_GUESSED);
	conf.server_context = UINT64_MAX;
	assert_context(50000, FIGURE_CONFIGURED);
	conf.server_context = 8192;
	assert_context(8192, FIGURE_SERVER);
	accept_text(LAYER_USER, "url https://a.test\nmodel o3");
	assert_context(50000, FIGURE_CONFIGURED);
}

static void
test_a_terminal_raises_only_unset_counts(void **state UNUSED)
{
	conf.interactive = true;
	assert_int_equal(conf_limit(&conf, LIMIT_TURNS), 2000);
	assert_int_equal(conf_limit(&conf, LIMIT_TOOL_CALLS), 10000);
	assert_int_equal(conf_limit(&conf, LIMIT_COST), 5000000);
	accept_text(LAYER_USER, "limit tool-calls 200");
	assert_true(restrict_limit(LIMIT_TURNS, 40));
	assert_int_equal(conf_limit(&conf, LIMIT_TURNS), 40);
	assert_int_equal(conf_limit(&conf, LIMIT_TOOL_CALLS), 200);
}

static void
test_exceptions_to_the_proxy(void **state UNUSED)
{
	static const struct {
		const char *list;
		struct authority to;
		bool matches;
	} cases[] = {
		{ "*", { "a.test", 443 }, true },
		{ "", { "a.test", 443 }, false },
		{ ",.,*.,/", { "a.test", 443 }, false },
		{ "b.test, A.Test.", { "a.test", 443 }, true },
		{ "b.test a.test", { "x.a.test", 443 }, true },
		{ "*.a.test", { "x.a.test", 443 }, true },
		{ "a.test", { "xa.test", 443 }, false },
		{ "a.test", { "a.test.x", 443 }, false },
		{ "a.test:443", { "a.test", 443 }, true },
		{ "a.test:80", { "a.test", 443 }, false },
		{ "10.1.2.3", { "10.1.2.3", 80 }, true },
		{ "2.3", { "10.1.2.3", 80 }, false },
		{ "172.16.0.0/12", { "172.31.0.1", 80 }, true },
		{ "172.16.0.0/12", { "172.32.0.1", 80 }, false },
		{ "10.0.0.0/33", { "10.0.0.0", 80 }, false },
		{ "fd00::1", { "fd00::1", 80 }, true },
		{ "[fd00::1]:80", { "fd00::1", 80 }, true },
		{ "fc00::/7", { "fd00::1", 80 }, true },
		{ "::/0", { "10.1.2.3", 80 }, false },
	};

	for (size_t i = 0; i < NITEMS(cases); i++)
		if (no_proxy_matches(str_from(cases[i].list), &cases[i].to) !=
		    cases[i].matches)
			fail_msg(
			    "%s against %s", cases[i].to.host, cases[i].list);
}

static void
test_children_hear_only_what_they_need(void **state UNUSED)
{
	accept_text(LAYER_SYSTEM,
	    "env A=b\ndeny run ls\nlock mode\nproxy http://p.test:3128\nlimit store 1G");
	assert_int_equal(conf.statements[0].needed_by, P(TOOL));
	assert_int_equal(conf.statements[1].needed_by, P(POLICY));
	assert_int_equal(conf.statements[2].needed_by,
	    P(POLICY) | P(LLM) | P(TOOL) | P(TREE));
	assert_int_equal(
	    conf.statements[3].needed_by & (P(DIAL) | P(LLM)), P(DIAL));
	assert_int_equal(conf.statements[4].needed_by, P(POLICY) | P(TREE));
}

static void
test_statements_are_checked_against_each_other(void **state UNUSED)
{
	static const char *const cases[][3] = {
		{ "engine bwrap\nimage debian", "f:2: bubblewrap",
		    "image host" },
		{ "runtime runsc", "f:1: bubblewrap", "engine auto" },
		{ "key-header X-K\nheader x-k a", "also sets",
		    "key-header default" },
		{ "key command pass\nurl http://a.test", "never sent",
		    "key none" },
		{ "key file /k\nurl http://a.test",
		    "f:1: the key is never sent", "url http://127.0.0.1:1" },
		{ "credential a url https://a.test header A: file /f env T\n"
		  "credential b url https://a.test header A: file /f env T",
		    "both use T",
		    "credential b url https://a.test header A: file /f env U" },
	};

	for (size_t i = 0; i < NITEMS(cases); i++) {
		accept_text(LAYER_USER, cases[i][0]);
		assert_false(conf_finish(&conf, &error));
		assert_error_has(cases[i][1]);
		accept_text(LAYER_USER, cases[i][2]);
		assert_true(conf_finish(&conf, &error));
	}
}

static void
test_sizes_are_bounded(void **state UNUSED)
{
	struct buf text = { 0 };

	buf_printf(&text, "env A=%0*d", (int)CONF_LINE_MAX, 0);
	refuse(LAYER_USER, text.ptr, "longer than");
	buf_free(&text);
	for (int i = 0; i < CONF_MOUNTS_MAX; i++)
		buf_printf(&text, "mount /%d\n", i);
	for (int i = CONF_MOUNTS_MAX + 1; i < CONF_STATEMENTS_MAX; i++)
		buf_add_text(&text, "api chat\n");
	accept_text(LAYER_USER, text.ptr);
	refuse(LAYER_USER, "mount /more", "more than 64");
	accept_text(LAYER_USER, "api chat");
	refuse(LAYER_USER, "api chat", "more than 4096");
	buf_free(&text);
}

int
main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
	const struct CMUnitTest tests[] = {
		TEST(test_defaults_are_the_documented_ones),
		TEST(test_every_class_but_the_registries_has_a_built_in_rule),
		TEST(test_line_ends_marks_tabs_comments_and_quotes),
		TEST(test_values_have_their_units),
		TEST(test_errors_name_the_cause_and_the_fix),
		TEST(test_secrets_pasted_by_mistake_are_not_echoed),
		TEST(test_locks_bind_every_later_layer),
		TEST(test_a_project_can_only_tighten),
		TEST(test_models_are_found_by_the_names_that_people_write),
		TEST(test_a_cost_comes_from_the_best_source),
		TEST(test_a_context_comes_from_the_best_source),
		TEST(test_a_projects_context_holds_whatever_is_learnt_later),
		TEST(test_a_terminal_raises_only_unset_counts),
		TEST(test_exceptions_to_the_proxy),
		TEST(test_children_hear_only_what_they_need),
		TEST(test_statements_are_checked_against_each_other),
		TEST(test_sizes_are_bounded),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
