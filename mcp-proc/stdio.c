/* The stdio transport.  The server itself runs in agentd-mcp-tool's sandbox. */
#include <inttypes.h>

#include "imsg/mcp.h"
#include "mcp-proc/limits.h"
#include "mcp-proc/transport.h"

#define STATUS_NOT_FOUND 127

void
stdio_start(struct stdio *stdio)
{
	buf_truncate(&stdio->line, 0);
	SEND(stdio->hub, PROC_MCP_TOOL, server_start, .words = STR(""));
}

void
stdio_send(struct stdio *stdio, const struct outgoing *message)
{
	struct buf line = { 0 };

	buf_printf(&line, "%.*s\n", STR_ARG(message->body));
	for (size_t at = 0; at < line.len; at += MCP_CHUNK)
		SEND(stdio->hub, PROC_MCP_TOOL, server_data,
		    .bytes = str_slice(buf_str(&line), at, at + MCP_CHUNK));
	buf_free(&line);
}

void
stdio_take_data(struct stdio *stdio, struct str rest)
{
	while (rest.len > 0 && stdio->client->state != CLIENT_DOWN) {
		size_t end = str_find(rest, STR("\n"));

		buf_add_str(&stdio->line, str_slice(rest, 0, end));
		if (stdio->line.len > MESSAGE_MAX)
			client_give_up(stdio->client,
			    "it sent a message of more than %zu MiB",
			    MESSAGE_MAX / MIB);
		if (end == STR_NONE)
			return;
		client_take(stdio->client, buf_str(&stdio->line));
		buf_free(&stdio->line);
		rest = str_slice(rest, end + 1, rest.len);
	}
}

void
stdio_take_end(struct stdio *stdio, const struct imsg *message)
{
	struct str errors = str_trim(message->server_ended.errors);
	uint64_t status = message->server_ended.status;
	struct client *client = stdio->client;

	/* Some older servers die of a request that they do not know. */
	if (client->state <= CLIENT_INITIALIZING && !stdio->restarted) {
		stdio->restarted = true;
		client->probe = 0;
		stdio_start(stdio);
		client_initialize(client);
		return;
	}
	client_give_up(client, "it exited with status %" PRIu64 "%s%.*s%s",
	    status, errors.len > 0 ? ", saying:\n" : "", STR_ARG(errors),
	    status == STATUS_NOT_FOUND ?
		"\nIts sandbox has only system software, toolchains, and what \"mcp NAME mount PATH\" adds." :
		"");
}
