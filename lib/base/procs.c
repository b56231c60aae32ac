/* The processes' names, which are also those of their executables. */
#include "lib/base/procs.h"

static const char *const names[PROC_COUNT] = {
	[PROC_AGENTD] = "agentd",
	[PROC_AUDIT] = "agentd-audit",
	[PROC_POLICY] = "agentd-policy",
	[PROC_LLM] = "agentd-llm",
	[PROC_TOOL] = "agentd-tool",
	[PROC_TREE] = "agentd-tree",
	[PROC_DIAL] = "agentd-dial",
	[PROC_WEB] = "agentd-web",
	[PROC_BROKER] = "agentd-broker",
	[PROC_RUNNER] = "agentd-runner",
	[PROC_SHELL] = "agentd-shell",
	[PROC_CONF] = "agentd-conf",
	[PROC_DIFF] = "agentd-diff",
	[PROC_DOOR] = "agentd-door",
	[PROC_MARKDOWN] = "agentd-markdown",
	[PROC_HTML] = "agentd-html",
	[PROC_SCHEMA] = "agentd-schema",
	[PROC_MCP] = "agentd-mcp",
	[PROC_MCP_TOOL] = "agentd-mcp-tool",
};

static const enum proc_id clients[PROC_COUNT] = {
	[PROC_SHELL] = PROC_POLICY,
	[PROC_CONF] = PROC_POLICY,
	[PROC_DIFF] = PROC_TREE,
	[PROC_DOOR] = PROC_TREE,
	[PROC_MARKDOWN] = PROC_AGENTD,
	[PROC_HTML] = PROC_WEB,
	[PROC_SCHEMA] = PROC_POLICY,
};

_Static_assert(PROC_COUNT <= 32 && PEER_COUNT <= 64, "the sets are too narrow");

enum proc_id
proc_kind(enum proc_id id)
{
	return id < PROC_COUNT ? id : PROC_MCP + (id - PROC_COUNT) % 2;
}

unsigned
proc_server(enum proc_id id)
{
	return (id - PROC_COUNT) / 2;
}

enum proc_id
proc_client(enum proc_id helper)
{
	return clients[helper];
}

const char *
proc_name(enum proc_id id)
{
	return names[proc_kind(id)];
}
