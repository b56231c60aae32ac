/* The bounds of the to-do list. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "lib/base/fields.h"
#include "lib/tools/tools.h"
#include "tool-proc/relay/todo.h"

/* The longest item there can be.  It is replayed on copy, as on resume. */
static bool
append(struct todo *todo, struct todo *copy, int number, const char *status)
{
	char *id = xasprintf("%0*d", TOOL_TODO_ID_MAX, number);
	char *content = xasprintf("%*d", (int)TOOL_TODO_MAX, number);
	struct buf arguments = { 0 }, answer = { 0 }, record = { 0 };
	const struct todo_item *item;

	fields_add_text(&arguments, "id", id);
	fields_add_text(&arguments, "content", content);
	fields_add_text(&arguments, "status", status);
	if ((item = todo_append(todo, buf_str(&arguments), &answer)) != NULL) {
		todo_encode(item, &record);
		assert_true(todo_restore(copy, buf_str(&record)));
	}
	buf_free(&record);
	buf_free(&answer);
	buf_free(&arguments);
	free(content);
	free(id);
	return item != NULL;
}

static void
test_a_full_list_gives_up_only_finished_items(UNUSED void **state)
{
	struct todo todo = { 0 }, copy = { 0 };
	struct buf text = { 0 }, again = { 0 };

	for (int i = 0; i < TODO_ITEMS_MAX; i++)
		assert_true(
		    append(&todo, &copy, i, i == 7 ? "done" : "failed"));
	assert_true(append(&todo, &copy, 1000, "pending"));
	assert_false(append(&todo, &copy, 1001, "pending"));
	assert_int_equal(todo.count, TODO_ITEMS_MAX);

	todo_print(&todo, true, 31 * KIB, &text);
	todo_print(&copy, true, 31 * KIB, &again);
	assert_true(text.len <= 31 * KIB);
	assert_null(strstr(buf_text(&text), "[done]"));
	assert_non_null(strstr(buf_text(&text), "001000: "));
	assert_string_equal(buf_text(&text), buf_text(&again));
	buf_free(&text);
	buf_free(&again);
	todo_free(&todo);
	todo_free(&copy);
}

static void
test_a_bad_record_is_refused(UNUSED void **state)
{
	struct todo todo = { 0 };
	struct buf record = { 0 };

	fields_add_text(&record, "id", "a");
	assert_false(todo_restore(&todo, buf_str(&record)));
	fields_add_text(&record, "status", "done");
	fields_add_integer(&record, "retries", -1);
	assert_false(todo_restore(&todo, buf_str(&record)));
	assert_int_equal(todo.count, 0);
	buf_free(&record);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_full_list_gives_up_only_finished_items),
		cmocka_unit_test(test_a_bad_record_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
