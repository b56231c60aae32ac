/* One connection that passes through the runner. */
#ifndef TOOL_RUNNER_PROXY_CLIENT_H
#define TOOL_RUNNER_PROXY_CLIENT_H

#include <sys/queue.h>

#include "lib/net/flow.h"
#include "lib/net/url.h"
#include "tool-proc/runner/proxy.h"

struct proxy_client;

struct proxy_listener {
	SLIST_ENTRY(proxy_listener) entry;
	struct proxy *proxy;
	struct watch watch;
	enum listener_kind {
		LISTENER_PROXY,
		LISTENER_BROKER,
		LISTENER_FORWARD
	} kind;
	/*
	 * Its port; and if it forwards, the host's name for its own loopback.
	 */
	struct authority at;
};

struct proxy {
	struct loop *loop;
	SLIST_HEAD(, proxy_listener) listeners;
	struct proxy_client *slots[FLOW_ALL_SLOTS];
	char space[FLOW_CHUNK];
};

/* Serve a socket that was just accepted, in a free slot. */
void proxy_client_start(const struct proxy_listener *, size_t slot, int fd);
/* A slot has come free. */
void proxy_resume(struct proxy *);
/* The runner's own listener on this port, or NULL. */
const struct proxy_listener *proxy_listener(
    const struct proxy *, unsigned port);

#endif
