/* An MCP server's program, whose standard input and output are relayed. */
#ifndef TOOL_RUNNER_SERVER_H
#define TOOL_RUNNER_SERVER_H

#include "tool-proc/runner/jobs.h"

struct server;

/* Each of words ends in NUL.  NULL if it has ended already. */
struct server *server_start(struct jobs *, struct str words);
/* Bytes for its standard input.  Empty is the end of file. */
void server_feed(struct server *, struct str);
/* True if that was the server: server_ended has been sent, and it is freed. */
bool server_reaped(struct server *, pid_t, int wait_status);

#endif
