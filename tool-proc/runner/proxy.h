/* The HTTP proxy and the broker's door, on the sandbox's own loopback. */
#ifndef TOOL_PROC_RUNNER_PROXY_H
#define TOOL_PROC_RUNNER_PROXY_H

#include "imsg/imsg.h"

struct proxy;

/* Queue a message for agentd-tool. */
typedef void proxy_sender(void *context, const struct imsg *);

struct proxy *proxy_new(proxy_sender *, void *context);
void proxy_free(struct proxy *);

/* Handle a message if it is one of imsg/net.def; otherwise return false. */
bool proxy_message(struct proxy *, const struct imsg *);

/*
 * One descriptor stands for all of the proxy's.  Poll it for input while less
 * than PROXY_QUEUE_MAX bytes wait for agentd-tool, and then call proxy_work(),
 * which does a bounded amount and never blocks.
 */
#define PROXY_QUEUE_MAX (128 * KIB)
int proxy_fd(const struct proxy *);
void proxy_work(struct proxy *);

#endif
