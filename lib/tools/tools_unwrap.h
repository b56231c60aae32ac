/* The one step of normalising that needs a JSON parser, for agentd-llm. */
#ifndef LIB_TOOLS_TOOLS_UNWRAP_H
#define LIB_TOOLS_TOOLS_UNWRAP_H

#include "lib/tools/tools.h"

/* If the tool's list came as a string of JSON, replace it with its value. */
void tools_unwrap(const struct tool_spec *, struct buf *arguments);

#endif
