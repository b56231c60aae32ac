/*
 * MCP servers, as the monitor knows them.
 *
 * Only pinned definitions come here, from the supervisor, so nothing that a
 * running server says can become a tool.  Its results are data from the
 * network, its connections are decided by its own statements, and its end
 * costs only its tools.
 */
#ifndef POLICY_MCP_H
#define POLICY_MCP_H

#include "policy-proc/call.h"

#define MCP_NAME_MAX 64 /* what every provider takes */
/* Of definitions; more are found by search. */
#define MCP_OFFER_MAX (16 * KIB)
#define MCP_DIALING_MAX 64 /* connections being made for one server */

struct mcp_server {
	struct mcp *mcp;
	const struct conf_server *conf;
	enum proc_id client; /* its agentd-mcp */
	enum {
		MCP_ABSENT, /* it is not trusted */
		MCP_PINNED,
		MCP_STARTED,
		MCP_READY,
		MCP_WITHDRAWN
	} state;
	struct buf hash;
	struct buf pinned;
	struct buf engine;
	struct call *call; /* the one that it is working on */

	struct buf decided; /* since its latest call began, each with a NUL */
	size_t decided_count;
	struct buf announced; /* the refusals that the user was told of */
	size_t announced_count;
	struct mcp_dialing {
		enum proc_id holder;
		uint64_t id;
	} dialing[MCP_DIALING_MAX];
	size_t dialing_count;
};

/* Its strings point into its server's pin. */
struct mcp_tool {
	struct mcp_server *server;
	char offered[MCP_NAME_MAX + 1]; /* the name that the model knows */
	struct str name;
	struct str description;
	struct str schema;
	bool denied; /* by a rule, whatever happens, so it is not offered */
};

struct mcp {
	struct session *session;
	struct helper schema;
	struct mcp_server servers[SERVERS_MAX];
	struct mcp_tool *tools;
	size_t tool_count;
	bool by_search;
};

/* mcp.c: the life of each server. */
void mcp_take(struct mcp *, const struct imsg *);
void mcp_take_end(struct mcp *, enum proc_id);
/* Start those whose time has come, once the project's rules are known. */
void mcp_advance(struct mcp *, const struct turn *);

/* mcp_tools.c: what the model is offered. */
void mcp_tools_init(struct mcp *);
void mcp_tools_offer(const struct mcp *);
const struct mcp_tool *mcp_tools_find(const struct mcp *, struct str offered);
void mcp_tools_search(const struct mcp *, struct str query, struct buf *);
struct action mcp_tools_action(const struct mcp_tool *);

/* mcp_call.c: the steps of a call that differ from a built-in tool's. */
/* Fill in the call's tool, if its name is one of these. */
void mcp_call_adopt(struct call *);
/* False with call->error set. */
bool mcp_call_is_valid(struct call *);
bool mcp_call_uses_workspace(const struct call *);
/* Append the whole of what the server will get. */
void mcp_call_describe(struct buf *, const struct call *);
call_step mcp_call_run;
void mcp_call_take_result(struct call *, const struct imsg *);
void mcp_call_take_withdrawal(struct call *);

/* mcp_release.c: the call waits no more; and the same with a cancel. */
void mcp_release(struct call *);
void mcp_call_interrupt(struct call *);

/*
 * mcp_egress.c: a connect, use or grant_done.  False unless it is a server's.
 */
bool mcp_egress_take(struct mcp *, const struct imsg *);

#endif
