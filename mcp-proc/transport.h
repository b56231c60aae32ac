/* How messages reach a server.  What comes back is given to the client. */
#ifndef MCP_TRANSPORT_H
#define MCP_TRANSPORT_H

#include "imsg/child.h"
#include "lib/conf/conf.h"
#include "mcp-proc/client.h"

/* stdio.c: by way of agentd-mcp-tool, a message on each line. */
struct stdio {
	struct hub *hub;
	struct client *client;
	struct buf line; /* unfinished */
	bool restarted;
};

void stdio_start(struct stdio *);
void stdio_send(struct stdio *, const struct outgoing *);
void stdio_take_data(struct stdio *, struct str bytes);
void stdio_take_end(struct stdio *, const struct imsg *server_ended);

/* remote.c: Streamable HTTP, a POST for each message. */
struct remote;

/* Before confinement. */
struct remote *remote_new(
    struct hub *, struct client *, const struct conf *, const char *token);
void remote_send(struct remote *, const struct outgoing *);
void remote_forget(struct remote *, uint64_t id);
/* A socket or a refusal. */
void remote_take_socket(struct remote *, const struct imsg *);
/* End the server's session, if that needs no new connection. */
void remote_close(struct remote *);

#endif
