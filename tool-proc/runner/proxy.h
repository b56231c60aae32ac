/* The ports of the HTTP proxy and the broker, on the sandbox's own loopback. */
#ifndef TOOL_RUNNER_PROXY_H
#define TOOL_RUNNER_PROXY_H

#include "tool-proc/runner/loop.h"

struct proxy;

/*
 * Listen as config says (see streams_setup()), and append the variables that
 * name the listeners, each as NAME=VALUE and a NUL.  Failure is fatal.
 */
struct proxy *proxy_start(
    struct loop *, struct str config, struct buf *environment);
/* Handle a stream_ message.  False if no stream expects it. */
bool proxy_message(struct proxy *, const struct imsg *);

#endif
