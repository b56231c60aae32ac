/* Letting go of the server that a call has been sent to. */
#include "policy-proc/mcp.h"

void
mcp_release(struct call *call)
{
	struct mcp_server *server = call->mcp->server;

	server->call = NULL;
	call->awaited = AWAIT_NOTHING;
	if (server->conf->project == ACCESS_WRITABLE)
		SEND(&call->session->hub, PROC_TREE, sweep, .lingering = true);
}

/* Nothing waits for a server to agree. */
void
mcp_call_interrupt(struct call *call)
{
	SEND(&call->session->hub, call->mcp->server->client, cancel,
	    .id = call->run_id);
	mcp_release(call);
}
