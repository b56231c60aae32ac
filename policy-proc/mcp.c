/* Each MCP server, from its pin to its end. */
#include "policy-proc/mcp.h"
#include "lib/text/utf8.h"

#define WORD_MAX 32
#define PROGRESS_MAX 512

static void
record(struct mcp_server *server, const char *state, const char *name,
    struct str value)
{
	struct session *session = server->mcp->session;
	struct buf fields = record_begin(session);

	fields_add_text(&fields, "server", server->conf->name);
	fields_add_text(&fields, "state", state);
	if (server->hash.len > 0)
		fields_add_string(&fields, "pin", buf_str(&server->hash));
	if (server->engine.len > 0)
		fields_add_string(&fields, "engine", buf_str(&server->engine));
	if (name != NULL)
		record_add_redacted(session, &fields, name, value);
	child_log(&session->hub, "mcp_server", &fields);
}

static void
start(struct mcp_server *server)
{
	struct session *session = server->mcp->session;

	server->state = MCP_STARTED;
	if (server->conf->project == ACCESS_WRITABLE)
		session->lingering = session->has_writer = true;
	record(server, "started", NULL, STR(""));
	SEND(&session->hub, server->client, mcp_start, 0);
}

/* The reason may quote the server, so only the user and the log get it. */
static void
withdraw(struct mcp_server *server, bool changed, struct str reason)
{
	struct session *session = server->mcp->session;
	const char *name = server->conf->name;
	struct buf clean = { 0 };

	server->state = MCP_WITHDRAWN;
	if (session->setup.job != JOB_SESSION)
		return;
	record(server, changed ? "changed" : "failed", "reason", reason);
	redact_text(&session->redactor, &clean, reason);
	if (changed)
		child_notice(&session->hub, NOTICE_WARNING,
		    "MCP server %s is withdrawn, since it has changed: %s; to see how: agentctl mcp trust %s",
		    name, buf_text(&clean), name);
	else
		child_notice(&session->hub, NOTICE_WARNING,
		    "MCP server %s is withdrawn: %s", name, buf_text(&clean));
	buf_free(&clean);
	if (server->call != NULL)
		mcp_call_take_withdrawal(server->call);
	if (server->mcp->tool_count > 0 && !server->mcp->by_search)
		mcp_tools_offer(server->mcp);
}

static void
take_pin(struct mcp *mcp, const struct imsg *message)
{
	struct session *session = mcp->session;
	uint64_t index = message->mcp_pin.server;
	struct str untrusted = message->mcp_pin.untrusted;
	struct mcp_server *server;

	if (index >= session->conf.server_count ||
	    mcp->servers[index].conf != NULL ||
	    !fields_valid(message->mcp_pin.tools))
		channel_violation(message, "no such server, or its second pin");
	server = &mcp->servers[index];
	server->mcp = mcp;
	server->conf = &session->conf.servers[index];
	server->client = PROC_OF(PROC_MCP, index);
	if (untrusted.len > 0) {
		record(server, "untrusted", "reason", untrusted);
		child_notice(&session->hub, NOTICE_WARNING,
		    "MCP server %s is not started, since %.*s; run: agentctl mcp trust %s",
		    server->conf->name, STR_ARG(untrusted), server->conf->name);
		return;
	}
	server->state = MCP_PINNED;
	buf_set(&server->hash, message->mcp_pin.hash);
	buf_set(&server->pinned, message->mcp_pin.tools);
	if (session->setup.job == JOB_MCP)
		start(server);
}

static bool
is_for_call(const struct mcp_server *server, uint64_t id)
{
	return server->call != NULL && server->call->run_id == id;
}

static void
show_progress(struct session *session, struct str line)
{
	struct buf clean = { 0 };

	session_clean(session, &clean, line);
	if (channel_queued(&session->hub, PROC_AGENTD) == 0)
		SEND(&session->hub, PROC_AGENTD, show_tail,
		    .line = utf8_head(buf_str(&clean), PROGRESS_MAX));
	buf_free(&clean);
}

/* What comes late, for a call that was cancelled, is dropped. */
void
mcp_take(struct mcp *mcp, const struct imsg *message)
{
	struct mcp_server *server;

	if (message->type == MSG_mcp_pin) {
		take_pin(mcp, message);
		return;
	}
	server = &mcp->servers[proc_server(message->peer)];
	if (server->state != MCP_STARTED && server->state != MCP_READY)
		return;
	if (message->type == MSG_mcp_sandbox) {
		buf_set(&server->engine,
		    utf8_head(message->mcp_sandbox.engine, WORD_MAX));
	} else if (message->type == MSG_mcp_down) {
		withdraw(server, message->mcp_down.changed != 0,
		    message->mcp_down.reason);
	} else if (message->type == MSG_mcp_ready) {
		if (server->state == MCP_STARTED)
			record(server, "ready", "protocol",
			    utf8_head(message->mcp_ready.version, WORD_MAX));
		server->state = MCP_READY;
	} else if (message->type == MSG_mcp_progress) {
		if (is_for_call(server, message->mcp_progress.id))
			show_progress(mcp->session, message->mcp_progress.line);
	} else if (is_for_call(server, message->mcp_result.id)) {
		mcp_call_take_result(server->call, message);
	}
}

void
mcp_take_end(struct mcp *mcp, enum proc_id peer)
{
	struct mcp_server *server = &mcp->servers[proc_server(peer)];

	if (peer == server->client &&
	    (server->state == MCP_STARTED || server->state == MCP_READY))
		withdraw(server, false, STR("agentd-mcp has ended"));
}

/* One that sees the project waits until the workspace has been filled. */
void
mcp_advance(struct mcp *mcp, const struct turn *turn)
{
	if (mcp->session->setup.job != JOB_SESSION)
		return;
	for (size_t i = 0; i < mcp->session->conf.server_count; i++) {
		struct mcp_server *server = &mcp->servers[i];

		if (server->state != MCP_PINNED ||
		    (server->conf->project != ACCESS_NONE &&
			!turn->has_checkpoint))
			continue;
		start(server);
		if (!channel_is_open(&mcp->session->hub, server->client))
			withdraw(server, false, STR("it could not be set up"));
	}
}
