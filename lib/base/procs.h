/* The processes, and sets of them. */
#ifndef LIB_BASE_PROCS_H
#define LIB_BASE_PROCS_H

enum proc_id {
	PROC_AGENTD, /* the front end: agentd or agentctl */
	PROC_AUDIT,
	PROC_POLICY,
	PROC_LLM,
	PROC_TOOL,
	PROC_TREE,
	PROC_DIAL,
	PROC_WEB,
	PROC_BROKER,
	PROC_RUNNER,
	PROC_COUNT
};

#define PROC_BIT(id) (1U << (id))
#define P(name) PROC_BIT(PROC_##name)
#define P_CHILDREN                                                     \
	(P(AUDIT) | P(POLICY) | P(LLM) | P(TOOL) | P(TREE) | P(DIAL) | \
	    P(WEB) | P(BROKER))

const char *proc_name(enum proc_id); /* "agentd-llm" */

#endif
