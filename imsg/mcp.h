/* What the processes that handle a list of MCP tools agree on. */
#ifndef IMSG_MCP_H
#define IMSG_MCP_H

#include "lib/base/buf.h"

#define MCP_TOOL_NAME_MAX 128
#define MCP_ARGUMENTS_MAX MIB /* of one call, as JSON */
#define MCP_IMAGES_MAX 8      /* in one result */
#define MCP_CHUNK (64 * KIB)  /* of server_data */

/* It has no blank, and nothing that a pattern would take for a wildcard. */
bool mcp_is_tool_name(struct str);
/* The members of the tool of that name, or the empty string. */
struct str mcp_find_tool(struct str tools, struct str name);

#endif
