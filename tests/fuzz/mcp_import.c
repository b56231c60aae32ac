/* An mcpServers file.  What is printed for it parses, and is only about MCP. */
#include <stdlib.h>

#include "agentd/ctl/mcp.h"

int LLVMFuzzerTestOneInput(const uint8_t *, size_t);

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct buf statements = { 0 }, error = { 0 };
	struct conf conf;

	conf_init(&conf, "/home");
	if (mcp_import(&statements, (struct str){ (const char *)data, size },
		&error) &&
	    !conf_parse(
		&conf, LAYER_USER, "import", buf_str(&statements), &error))
		abort();
	for (size_t i = 0; i < conf.statement_count; i++)
		if (conf.statements[i].keyword != CONF_MCP)
			abort();
	conf_free(&conf);
	buf_free(&statements);
	buf_free(&error);
	return 0;
}
