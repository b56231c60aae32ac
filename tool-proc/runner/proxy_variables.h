/*
 * The variables that lead clients to the runner's listeners.  Pure.
 *
 * In an environment each NAME=VALUE ends in NUL, and the last of a name wins.
 * A value that is already there is the user's, and is kept.
 */
#ifndef TOOL_RUNNER_PROXY_VARIABLES_H
#define TOOL_RUNNER_PROXY_VARIABLES_H

#include "lib/base/buf.h"

/* With loopback, requests for localhost go through the proxy too. */
void proxy_variables(struct buf *environment, unsigned port, bool loopback);
/* VARIABLE_URL, for the credential of that name. */
void proxy_variables_broker(struct buf *environment, unsigned port,
    struct str variable, struct str name);

#endif
