/* Tool arguments, as JSON from a model and as a list from a hostile peer. */
#include <stdlib.h>

#include "lib/base/fields.h"
#include "lib/text/json.h"
#include "lib/tools/tools.h"

int LLVMFuzzerTestOneInput(const uint8_t *, size_t);

static void
validate(struct str list)
{
	for (unsigned tool = 0; tool < TOOL_COUNT; tool++) {
		struct buf error = { 0 };

		if (tools_validate(tool, list, &error) != (error.len == 0))
			abort();
		buf_free(&error);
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
