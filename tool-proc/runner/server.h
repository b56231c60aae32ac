/* An MCP server's program, whose standard input and output are relayed. */
#ifndef TOOL_RUNNER_SERVER_H
#define TOOL_RUNNER_SERVER_H

#include "tool-proc/runner/jobs.h"

struct server;

/* Each of words ends in NUL.  server_ended follows, however it goes. */
struct server *server_start(struct jobs *, struct str words);
/* Bytes for its standard input.  Empty is the end of file. */
void server_feed(struct server *, struct str);
void server_reaped(struct server *, pid_t, int wait_status);

#endif
