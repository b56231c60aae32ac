/*
 * agentd-mcp: the client of one MCP server.  It holds no key and opens nothing.
 *
 * In a session it compares the server's tools with those that the user pinned,
 * and passes on none of their words.  For agentctl it only lists them.
 */
#include <stdlib.h>

#include "lib/base/events.h"
#include "lib/base/io.h"
#include "lib/text/utf8.h"
#include "mcp-proc/limits.h"
#include "mcp-proc/transport.h"
#include "sandbox/confine.h"

#define REASON_MAX (12 * KIB)
#define PROGRESS_MAX 512
#define PROGRESS_INTERVAL_MS 100

enum phase {
	PHASE_WAITING, /* for agentd-policy to know the project's rules */
	PHASE_IDLE,
	PHASE_CALLING
};

struct mcp {
	struct hub hub;
	struct setup setup;
	enum phase phase;
	struct client client;
	struct stdio stdio;
	struct remote *remote; /* NULL for a stdio server */
	struct buf pinned;
	bool has_listed;
	bool changed;
	uint64_t call; /* agentd-policy's id for it */
	uint64_t progress_ms;
};

static void
on_send(void *context, const struct outgoing *message)
{
	struct mcp *mcp = context;

	if (mcp->remote != NULL)
		remote_send(mcp->remote, message);
	else
		stdio_send(&mcp->stdio, message);
}

static void
on_forget(void *context, uint64_t id)
{
	struct mcp *mcp = context;

	if (mcp->remote != NULL)
		remote_forget(mcp->remote, id);
}

static void
on_listed(void *context, const struct listing *listing)
{
	struct mcp *mcp = context;
	struct str version = str_from(mcp->client.version);
	struct buf how = { 0 };

	if (mcp->setup.job == JOB_MCP) {
		SEND(&mcp->hub, PROC_AGENTD, mcp_listed, .version = version,
		    .tools = buf_str(&listing->tools),
		    .left_out = buf_str(&listing->left_out));
	} else if (listing_differs(
		       buf_str(&mcp->pinned), buf_str(&listing->tools), &how)) {
		mcp->changed = true;
		client_give_up(&mcp->client, "%s", how.ptr);
	} else if (!mcp->has_listed) {
		SEND(&mcp->hub, PROC_POLICY, mcp_ready, .version = version);
	}
	mcp->has_listed = true;
	buf_free(&how);
}

static void
on_progress(void *context, struct str line)
{
	struct mcp *mcp = context;
	uint64_t now = io_now_ms();

	if (now - mcp->progress_ms < PROGRESS_INTERVAL_MS)
		return;
	mcp->progress_ms = now;
	SEND(&mcp->hub, PROC_POLICY, mcp_progress, .id = mcp->call,
	    .line = utf8_head(line, PROGRESS_MAX));
}

static void
on_result(void *context, const struct content *content)
{
	struct mcp *mcp = context;

	mcp->phase = PHASE_IDLE;
	SEND(&mcp->hub, PROC_POLICY, mcp_result, .id = mcp->call,
	    .failed = content->failed, .content = buf_str(&content->text),
	    .images = buf_str(&content->images),
	    .full_size = content->full_size,
	    .full_hash = buf_str(&content->full_hash));
}

/* Once we are gone, agentd-mcp-tool removes the sandbox. */
static void
on_down(void *context, struct str reason)
{
	struct mcp *mcp = context;

	reason = utf8_head(reason, REASON_MAX);
	if (mcp->setup.job == JOB_SESSION)
		SEND(&mcp->hub, PROC_POLICY, mcp_down, .changed = mcp->changed,
		    .reason = reason);
	else if (!mcp->has_listed)
		SEND(&mcp->hub, PROC_AGENTD, mcp_listed, .error = reason);
	channel_flush(&mcp->hub, PROC_POLICY);
	channel_flush(&mcp->hub, PROC_AGENTD);
	exit(STATUS_OK);
}

static const struct client_handlers client_handlers = { .send = on_send,
	.forget = on_forget,
	.listed = on_listed,
	.progress = on_progress,
	.result = on_result,
	.down = on_down };

static void
on_probe_late(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct client *client = context;

	if (client->state == CLIENT_PROBING)
		client_initialize(client);
}

static void
on_start_late(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct mcp *mcp = context;

	if (!mcp->has_listed)
		client_give_up(&mcp->client,
		    "it did not list its tools within %d seconds",
		    START_SECONDS);
}

static void
on_start(void *context, const struct imsg *message UNUSED)
{
	struct mcp *mcp = context;

	mcp->phase = PHASE_IDLE;
	if (mcp->remote == NULL)
		stdio_start(&mcp->stdio);
	client_probe(&mcp->client);
	events_timer(
	    mcp->hub.base, PROBE_SECONDS * 1000, on_probe_late, &mcp->client);
	events_timer(mcp->hub.base, START_SECONDS * 1000, on_start_late, mcp);
}

static void
on_call(void *context, const struct imsg *message)
{
	struct mcp *mcp = context;

	mcp->phase = PHASE_CALLING;
	mcp->call = message->mcp_call.id;
	client_call(
	    &mcp->client, message->mcp_call.tool, message->mcp_call.arguments);
}

static void
on_cancel(void *context, const struct imsg *message)
{
	struct mcp *mcp = context;

	if (mcp->phase != PHASE_CALLING || message->cancel.id != mcp->call)
		return;
	mcp->phase = PHASE_IDLE;
	client_cancel(&mcp->client);
}

static void
on_socket(void *context, const struct imsg *message)
{
	struct mcp *mcp = context;

	if (mcp->remote == NULL)
		channel_violation(message, "not asked for");
	remote_take_socket(mcp->remote, message);
}

static void
on_data(void *context, const struct imsg *message)
{
	stdio_take_data(
	    &((struct mcp *)context)->stdio, message->server_data.bytes);
}

static void
on_ended(void *context, const struct imsg *message)
{
	stdio_take_end(&((struct mcp *)context)->stdio, message);
}

/* clang-format off */
static const struct handler handlers[MSG_COUNT] = {
	[MSG_mcp_start] = { on_start, IN(PHASE_WAITING), ONCE },
	[MSG_mcp_call] = { on_call, IN(PHASE_IDLE), MANY },
	[MSG_cancel] = { on_cancel, ANY_PHASE, MANY },
	[MSG_socket] = { on_socket, IN(PHASE_IDLE) | IN(PHASE_CALLING), MANY },
	[MSG_refusal] = { on_socket, IN(PHASE_IDLE) | IN(PHASE_CALLING), MANY },
	[MSG_server_data] = { on_data, IN(PHASE_IDLE) | IN(PHASE_CALLING), MANY },
	[MSG_server_ended] = { on_ended, IN(PHASE_IDLE) | IN(PHASE_CALLING), MANY },
};
/* clang-format on */

static unsigned
current_phase(void *context, const struct imsg *message UNUSED)
{
	return ((const struct mcp *)context)->phase;
}

static void
on_closed(void *context, enum proc_id peer)
{
	if (peer == PROC_MCP_TOOL)
		client_give_up(&((struct mcp *)context)->client,
		    "its sandbox did not start, or has stopped");
}

int
main(void)
{
	static struct mcp mcp;
	static struct conf conf;
	struct imsg pin;

	child_init(&mcp.hub, &mcp.setup, &conf, PROC_MCP, handlers, &mcp);
	/* It is told nothing of a server that agentd-mcp-tool runs. */
	mcp.client = (struct client){ .handlers = &client_handlers,
		.context = &mcp,
		.over_http = conf.server_count > 0 };
	mcp.stdio = (struct stdio){ .hub = &mcp.hub, .client = &mcp.client };
	if (mcp.client.over_http)
		mcp.remote =
		    remote_new(&mcp.hub, &mcp.client, &conf, mcp.setup.token);
	confine(CONFINE_MCP);

	if (!channel_await(&mcp.hub, PROC_AGENTD, MSG_mcp_pin, &pin))
		return STATUS_OK;
	buf_set(&mcp.pinned, pin.mcp_pin.tools);
	mcp.hub.phase = current_phase;
	mcp.hub.closed = on_closed;
	hub_loop(&mcp.hub);
	if (mcp.remote != NULL)
		remote_close(mcp.remote);
	return STATUS_OK;
}
