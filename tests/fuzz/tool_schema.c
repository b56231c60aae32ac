/* MCP tools' schemas.  What is sent to a provider is always an object's. */
#include <stdlib.h>

#include "lib/text/value.h"
#include "llm-proc/extra_tools.h"

int LLVMFuzzerTestOneInput(const uint8_t *, size_t);

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct extra_tool tool = { 0 };

	buf_add(&tool.schema, data, size);
	for (enum dialect each = DIALECT_OPENAI; each <= DIALECT_GEMINI;
	     each++) {
		struct buf description = { 0 }, schema = { 0 };
		json_object *value;

		extra_tools_describe(&description, &schema, &tool, each);
		value = value_parse(buf_str(&schema));
		if (!str_is(value_string(value, "type"), "object") ||
		    value_object(value, "properties") == NULL ||
		    value_at(value, "anyOf") != NULL || schema.len > SCHEMA_MAX)
			abort();
		json_object_put(value);
		buf_free(&description);
		buf_free(&schema);
	}
	buf_free(&tool.schema);
	return 0;
}
