/* The events of the log: who may write each, and who gets it back. */
#include "audit-proc/events.h"

static const struct log_event events[] = {
	{ "session_start", PROC_AGENTD, P(AGENTD), 0 },
	{ "config", PROC_AGENTD, 0, 0 },
	{ "approval", PROC_AGENTD, 0, 0 },
	{ "turn_end", PROC_AGENTD, 0, 0 },
	{ "session_abort", PROC_AGENTD, 0, 0 },
	{ "session_end", PROC_AGENTD, 0, 0 },

	{ "user_message", PROC_POLICY, P(AGENTD) | P(POLICY) | P(LLM),
	    P(AGENTD) | P(LLM) },
	{ "user_command", PROC_POLICY, P(POLICY), 0 },
	{ "validation_error", PROC_POLICY, P(POLICY), 0 },
	{ "intent_drift_suspected", PROC_POLICY, P(POLICY), 0 },
	{ "permission_decision", PROC_POLICY, P(POLICY), P(POLICY) },
	{ "tool_result", PROC_POLICY, P(POLICY) | P(LLM), 0 },
	{ "tool_timeout", PROC_POLICY, P(POLICY), 0 },
	{ "usage", PROC_POLICY, P(POLICY), 0 },
	{ "taint", PROC_POLICY, P(POLICY), 0 },
	{ "context_cleared", PROC_POLICY, P(POLICY) | P(LLM), 0 },
	{ "iteration_cap_hit", PROC_POLICY, P(POLICY), 0 },
	{ "cost_limit_hit", PROC_POLICY, P(POLICY), 0 },
	{ "plan_approved", PROC_POLICY, P(POLICY), 0 },
	{ "plan_rejected", PROC_POLICY, P(POLICY), 0 },
	{ "image", PROC_POLICY, P(LLM), 0 },
	{ "delegate_start", PROC_POLICY, P(POLICY), 0 },
	{ "delegate_end", PROC_POLICY, P(POLICY), 0 },
	{ "mcp_server", PROC_POLICY, 0, 0 },

	{ "system_prompt", PROC_LLM, P(LLM), P(LLM) },
	{ "llm_request", PROC_LLM, 0, 0 },
	{ "llm_response", PROC_LLM, P(AGENTD) | P(LLM), P(LLM) },
	{ "llm_call_error", PROC_LLM, 0, 0 },
	{ "context_trimmed", PROC_LLM, P(LLM), 0 },
	{ "context_rewound", PROC_LLM, P(AGENTD) | P(LLM), 0 },
	{ "image_dropped", PROC_LLM, P(LLM), 0 },
	{ "instructions", PROC_LLM, P(LLM), 0 },

	{ "sandbox", PROC_TOOL, 0, 0 },
	{ "todo", PROC_TOOL, P(TOOL), 0 },
	{ "scratchpad", PROC_TOOL, P(TOOL), 0 },
	{ "connection", PROC_TOOL, 0, 0 },

	{ "publish", PROC_DIAL, 0, 0 },

	{ "checkpoint", PROC_TREE, 0, 0 },
	{ "crossed", PROC_TREE, 0, 0 },
	{ "waiting", PROC_TREE, 0, 0 },
	{ "discarded", PROC_TREE, 0, 0 },
	{ "restore", PROC_TREE, 0, 0 },
	{ "set_aside", PROC_TREE, 0, 0 },

	{ "torn_line", PROC_AUDIT, 0, 0 },
};

const struct log_event *
events_find(struct str name)
{
	for (size_t i = 0; i < NITEMS(events); i++) {
		if (str_is(name, events[i].name))
			return &events[i];
	}
	return NULL;
}
