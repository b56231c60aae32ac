/* The list of an MCP server's tools, as messages and pins hold it. */
#include <ctype.h>

#include "imsg/mcp.h"
#include "lib/base/fields.h"

bool
mcp_is_tool_name(struct str name)
{
	for (size_t i = 0; i < name.len; i++)
		if (!isalnum((unsigned char)name.ptr[i]) &&
		    !str_has_byte(STR("_.-"), name.ptr[i]))
			return false;
	return name.len > 0 && name.len <= MCP_TOOL_NAME_MAX;
}

struct str
mcp_find_tool(struct str tools, struct str name)
{
	struct field tool;

	while (fields_next(&tools, &tool))
		if (str_equal(fields_string(tool.bytes, "name"), name))
			return tool.bytes;
	return STR("");
}
