/* The processes, and sets of them. */
#ifndef LIB_BASE_PROCS_H
#define LIB_BASE_PROCS_H

enum proc_id {
	PROC_AGENTD, /* the supervisor: agentd or agentctl */
	PROC_AUDIT,
	PROC_POLICY,
	PROC_LLM,
	PROC_TOOL,
	PROC_TREE,
	PROC_DIAL,
	PROC_WEB,
	PROC_BROKER,
	PROC_RUNNER,
	/* The helpers; see imsg/helper.h. */
	PROC_SHELL,
	PROC_CONF,
	PROC_DIFF,
	PROC_DOOR, /* like a helper to agentd-tree, but it runs git */
	PROC_MARKDOWN,
	PROC_HTML,
	PROC_SCHEMA,
	/* Each MCP server has its own of these two. */
	PROC_MCP,
	PROC_MCP_TOOL,
	PROC_COUNT
};

/*
 * The others know a server's processes by ids past PROC_COUNT, since there are
 * several of each kind.  Sets of processes hold kinds only.
 */
#define SERVERS_MAX 16
#define PEER_COUNT (PROC_COUNT + 2 * SERVERS_MAX)
#define PROC_OF(kind, server) \
	((enum proc_id)(PROC_COUNT + 2 * (server) + ((kind) == PROC_MCP_TOOL)))
#define PEER_BIT(id) (1ULL << (id))

#define PROC_BIT(id) (1U << (id))
#define P(name) PROC_BIT(PROC_##name)
#define P_CHILDREN                                                     \
	(P(AUDIT) | P(POLICY) | P(LLM) | P(TOOL) | P(TREE) | P(DIAL) | \
	    P(WEB) | P(BROKER))
#define P_HELPERS                                                         \
	(P(SHELL) | P(CONF) | P(DIFF) | P(DOOR) | P(MARKDOWN) | P(HTML) | \
	    P(SCHEMA))
#define P_MCP (P(MCP) | P(MCP_TOOL))

/* The inverse of PROC_OF().  Any other id is its own kind. */
enum proc_id proc_kind(enum proc_id);
unsigned proc_server(enum proc_id);

const char *proc_name(enum proc_id); /* "agentd-llm" */
/* The one process that a helper serves. */
enum proc_id proc_client(enum proc_id helper);

#endif
