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
};

const char *
proc_name(enum proc_id id)
{
	return names[id];
}
