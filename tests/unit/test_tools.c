/* The tool descriptors: what is offered, and how arguments are checked. */
#include "lib/base/fields.h"
#include "lib/conf/conf.h"
#include "lib/text/json.h"
#include "lib/tools/tools_unwrap.h"
#include "tests/unit/unit.h"

static struct toolset set;

static void
configure(const char *statements)
{
	struct buf error = { 0 };
	struct conf conf;

	conf_init(&conf, "/home/u");
	assert_true(
	    conf_parse(&conf, LAYER_SYSTEM, "f", str_from(statements), &error));
	toolset_init(&set, &conf);
	conf_free(&conf);
}

/* Append JSON that is written with ' for " as a list of fields. */
static void
add_fields(struct buf *list, const char *text)
{
	struct buf json = { 0 }, error = { 0 };

	for (; *text != '\0'; text++)
		buf_add_byte(&json, *text == '\'' ? '"' : *text);
	assert_true(json_to_fields(list, buf_str(&json), &error));
	buf_free(&json);
}

/* expected is the normal form, or else the error. */
static void
assert_checks(const char *name, const char *arguments, const char *expected)
{
	const struct tool_spec *tool = toolset_find(&set, str_from(name));
	struct buf list = { 0 }, normal = { 0 }, got = { 0 };

	add_fields(&list, arguments);
	tools_unwrap(tool, &list);
	if (tools_check(tool, buf_str(&list), &normal, &got))
		json_from_fields(&got, buf_str(&normal));
	for (size_t i = 0; i < got.len; i++)
		got.ptr[i] = got.ptr[i] == '"' ? '\'' : got.ptr[i];
	assert_string_equal(buf_text(&got), expected);
	buf_free(&list);
	buf_free(&normal);
	buf_free(&got);
}

static void
test_what_has_one_meaning_is_normalised(void **state UNUSED)
{
	/* clang-format off */
	static const char *const cases[][3] = {
		{ "read_file", "{'path':'a','limit':'50','offset':50.0}", "{'path':'a','limit':50,'offset':50}" },
		{ "read_file", "{'path':'a','limit':' 7.0','offset':0}", "{'path':'a','limit':7,'offset':1}" },
		{ "read_file", "{'file_path':'a','limit':0,'offset':null,'x':null}", "{'path':'a'}" },
		{ "grep", "{'pattern':' 1','path':'','context':'0','ignore_case':'True','files_only':0}",
		    "{'pattern':' 1','context':0,'ignore_case':true,'files_only':false}" },
		{ "run_bash", "{'command':'ls','description':'List','timeout':120000}", "{'command':'ls','timeout':1800}" },
		{ "todo_update", "{'id':1,'status':'Completed','content':''}", "{'id':'1','status':'done'}" },
		{ "todo_update", "{'items':{'id':1,'content':null}}", "{'items':[{'id':'1'}]}" },
		{ "todo_update", "{'items':'[{\\'id\\':1}]'}", "{'items':[{'id':'1'}]}" },
		{ "edit_file", "{'path':'a','old_string':'b','new_string':'','edits':[]}",
		    "{'path':'a','old_string':'b','new_string':''}" },
		{ "edit_file", "{'path':'a','old_string':'','new_string':'','replace_all':false,"
		    "'edits':[{'old_string':'b','new_string':''}]}",
		    "{'path':'a','edits':[{'old_string':'b','new_string':''}]}" },
	};
	/* clang-format on */

	configure("");
	for (size_t i = 0; i < NITEMS(cases); i++) {
		assert_checks(cases[i][0], cases[i][1], cases[i][2]);
		assert_checks(cases[i][0], cases[i][2], cases[i][2]);
	}
}

static void
test_bad_arguments_get_specific_errors(void **state UNUSED)
{
	/* clang-format off */
	static const char *const cases[][3] = {
		{ "read_file", "{}", "argument 'path' is required; read_file takes path, offset, limit" },
		{ "read_file", "{'path':1}", "argument 'path' must be a string, not an integer" },
		{ "read_file", "{'path':'a\\u0000'}", "argument 'path' must not contain NUL" },
		{ "read_file", "{'path':'a','file_path':'b'}", "argument 'path' is given twice" },
		{ "read_file", "{'path':'a','limit':2001}", "argument 'limit' must be from 1 to 2000, not 2001" },
		{ "read_file", "{'path':'a','limit':'all'}",
		    "argument 'limit' must be an integer, not a string; or leave it out" },
		{ "read_file", "{'\\u001b':1}", "unknown argument '\\x1b'; read_file takes path, offset, limit" },
		{ "glob_files", "{'pattern':'/a'}", "argument 'pattern' must be relative; give the folder as 'path'" },
		{ "webfetch", "{'url':'file:///a'}", "argument 'url' must start with http:// or https://" },
		{ "run_bash", "{'command':''}", "argument 'command' must not be empty" },
		{ "write_file", "{'path':'a','content':null}", "argument 'content' is required; write_file takes path, content" },
		{ "edit_file", "{'path':'a','old_string':'b'}",
		    "argument 'new_string' is required; edit_file takes path, old_string, new_string, replace_all, edits" },
		{ "edit_file", "{'path':'a','old_string':'b','edits':[{}]}",
		    "argument 'old_string' cannot go with 'edits'; put it in an item" },
		{ "edit_file", "{'path':'a','edits':[{'old_string':'b'}]}",
		    "argument 'new_string' is required; an item takes old_string, new_string, replace_all (item 1 of 'edits')" },
		{ "edit_file", "{'path':'a','edits':[{'path':'b'}]}",
		    "unknown argument 'path'; an item takes old_string, new_string, replace_all (item 1 of 'edits')" },
		{ "todo_append", "{'items':['a']}", "argument 'items' must hold objects, not a string" },
		{ "todo_append", "{'items':'[],\\'id\\':1'}",
		    "argument 'items' must be an array, not a string; or leave it out" },
	};
	/* clang-format on */

	configure("");
	for (size_t i = 0; i < NITEMS(cases); i++)
		assert_checks(cases[i][0], cases[i][1], cases[i][2]);
}

static void
test_a_timeout_is_lowered_to_the_limit_in_force(void **state UNUSED)
{
	static const char *const cases[][2] = {
		{ "", "{'command':'a','timeout':900}" },
		{ "limit tool-time 300", "{'command':'a','timeout':300}" },
		{ "lock limit tool-time", "{'command':'a','timeout':120}" },
		{ "limit tool-time none", "{'command':'a','timeout':900}" },
	};

	for (size_t i = 0; i < NITEMS(cases); i++) {
		configure(cases[i][0]);
		assert_checks(
		    "run_bash", "{'command':'a','timeout':900}", cases[i][1]);
	}
}

/* No JSON can spell these, but a compromised agentd-llm could send them. */
static void
test_hostile_lists_are_refused(void **state UNUSED)
{
	struct buf list = { 0 }, normal = { 0 }, error = { 0 };
	const struct tool_spec *tool;

	configure("");
	tool = toolset_executed_by(&set, EXECUTOR_SHELL);
	fields_add_text(&list, "command", "ls");
	assert_true(tools_check(tool, buf_str(&list), &normal, &error));
	fields_add_text(&list, "command", "rm x");
	assert_false(tools_check(tool, buf_str(&list), &normal, &error));
	buf_truncate(&list, list.len - 1);
	assert_false(tools_check(tool, buf_str(&list), &normal, &error));
	buf_free(&list);
	fields_add_text(&list, "command", "\xff");
	assert_false(tools_check(tool, buf_str(&list), &normal, &error));
	buf_free(&list);
	buf_free(&normal);
	buf_free(&error);
}

static void
test_apply_patch_is_offered_to_those_that_know_it(void **state UNUSED)
{
	static const struct {
		const char *statements;
		bool offered;
	} cases[] = {
		{ "model gpt-5", true },
		{ "model openai/o3-mini", true },
		{ "model codex-mini-latest\ntools all", true },
		{ "model gpt-5\ntools read_file write_file", false },
		{ "model olmo", false },
		{ "model qwen3\ntools all", false },
		{ "model qwen3\ntools apply_patch", true },
	};

	for (size_t i = 0; i < NITEMS(cases); i++) {
		configure(cases[i].statements);
		assert_int_equal(cases[i].offered,
		    set.offered >> toolset_find(&set, STR("apply_patch"))->id &
			1);
	}
}

static void
test_calls_are_summed_up_for_the_screen(void **state UNUSED)
{
	/* clang-format off */
	static const char *const cases[][3] = {
		{ "edit_file", "{'path':'a','edits':[{}]}", "a" },
		{ "todo_update", "{'items':[{'id':'1'},{'id':'2'}]}", "1, 2" },
		{ "apply_patch", "{'input':'*** Begin Patch\\n*** Delete File: a\\n*** Delete File: b\\n*** End Patch'}", "a, b" },
		{ "apply_patch", "{'input':1}", "" },
	};
	/* clang-format on */

	configure("");
	for (size_t i = 0; i < NITEMS(cases); i++) {
		struct buf list = { 0 }, text = { 0 };

		add_fields(&list, cases[i][1]);
		tools_summarise(&text,
		    toolset_find(&set, str_from(cases[i][0])), buf_str(&list));
		assert_string_equal(buf_text(&text), cases[i][2]);
		buf_free(&list);
		buf_free(&text);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_what_has_one_meaning_is_normalised),
		cmocka_unit_test(test_bad_arguments_get_specific_errors),
		cmocka_unit_test(
		    test_a_timeout_is_lowered_to_the_limit_in_force),
		cmocka_unit_test(test_hostile_lists_are_refused),
		cmocka_unit_test(
		    test_apply_patch_is_offered_to_those_that_know_it),
		cmocka_unit_test(test_calls_are_summed_up_for_the_screen),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
