/*
 * The runner's listeners on the sandbox's own loopback: the HTTP proxy, the
 * broker's port, and the ports that are forwarded to the host.
 */
#ifndef TOOL_RUNNER_PROXY_H
#define TOOL_RUNNER_PROXY_H

#include "tool-proc/runner/loop.h"

struct proxy;

/*
 * Listen as config says (see streams_setup()), and add the variables that name
 * the listeners to environment, where each NAME=VALUE ends in NUL.  What it
 * already sets is kept.  Failure is fatal.
 */
struct proxy *proxy_start(
    struct loop *, struct str config, struct buf *environment);
/* Handle port_forward.  A failure is reported to agentd-tool. */
void proxy_forward(struct proxy *, const struct imsg *);
/* Whether the runner itself listens on this port. */
bool proxy_has_port(const struct proxy *, unsigned port);
/* Handle a stream_ message.  False if no stream expects it. */
bool proxy_message(struct proxy *, const struct imsg *);

#endif
