/* One connection from a command to the proxy or to the broker's port. */
#ifndef TOOL_RUNNER_PROXY_CLIENT_H
#define TOOL_RUNNER_PROXY_CLIENT_H

#include "lib/net/flow.h"
#include "tool-proc/runner/proxy.h"

struct proxy_client;

struct proxy_listener {
	struct proxy *proxy;
	struct watch watch;
	bool to_broker;
};

struct proxy {
	struct loop *loop;
	struct proxy_listener listeners[2];
	struct proxy_client *slots[FLOW_SLOTS];
	char space[FLOW_CHUNK];
};

/* Serve a socket that was just accepted, in a free slot. */
void proxy_client_start(struct proxy *, size_t slot, int fd, bool to_broker);
/* A slot has come free. */
void proxy_resume(struct proxy *);

#endif
