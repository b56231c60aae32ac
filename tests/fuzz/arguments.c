/* Tool arguments, as JSON from a model and as a list from a hostile peer. */
#include <stdlib.h>

#include "lib/base/fields.h"
#include "lib/text/json.h"
#include "lib/tools/tools_unwrap.h"

int LLVMFuzzerTestOneInput(const uint8_t *, size_t);

/* A call is valid or has an error, and a valid normal form is its own. */
static void
validate(struct str list)
{
	const struct tool_spec *tool;

	for (unsigned id = 0; (tool = tools_row(id)) != NULL; id++) {
		struct buf normal = { 0 }, again = { 0 }, text = { 0 };
		bool valid = tools_check(tool, list, &normal, &text);

		if (valid != (text.len == 0))
			abort();
		if (valid &&
		    (!tools_check(tool, buf_str(&normal), &again, &text) ||
			!str_equal(buf_str(&normal), buf_str(&again))))
			abort();
		tools_summarise(&text, tool, list);
		if (fields_valid(list)) {
			buf_set(&again, list);
			tools_unwrap(tool, &again);
		}
		buf_free(&normal);
		buf_free(&again);
		buf_free(&text);
	}
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct str input = { (const char *)data, size };
	struct buf list = { 0 }, again = { 0 }, text = { 0 }, error = { 0 };

	validate(input);
	if (json_to_fields(&list, input, &error)) {
		validate(buf_str(&list));
		json_from_fields(&text, buf_str(&list));
		if (!json_to_fields(&again, buf_str(&text), &error) ||
		    !str_equal(buf_str(&list), buf_str(&again)))
			abort();
	}
	buf_free(&list);
	buf_free(&again);
	buf_free(&text);
	buf_free(&error);
	return 0;
}
