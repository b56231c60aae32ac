/* The runner's listeners on the sandbox's loopback. */
#include <errno.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include "lib/base/fields.h"
#include "lib/base/io.h"
#include "lib/net/loopback.h"
#include "tool-proc/runner/proxy_client.h"
#include "tool-proc/runner/proxy_variables.h"

#define ACCEPT_RETRY_MS 100

void
proxy_resume(struct proxy *proxy)
{
	struct proxy_listener *listener;

	SLIST_FOREACH(listener, &proxy->listeners, entry)
	listener->watch.events = POLLIN;
}

const struct proxy_listener *
proxy_listener(const struct proxy *proxy, unsigned port)
{
	const struct proxy_listener *listener;

	SLIST_FOREACH(listener, &proxy->listeners, entry)
	{
		if (listener->at.port == port)
			return listener;
	}
	return NULL;
}

bool
proxy_has_port(const struct proxy *proxy, unsigned port)
{
	return proxy_listener(proxy, port) != NULL;
}

/* With no slot free, further clients wait in the backlog. */
static void
on_listener(void *context, short revents UNUSED)
{
	struct proxy_listener *listener = context;
	struct proxy *proxy = listener->proxy;
	size_t slot = 0;
	int fd;

	while (slot < FLOW_SLOTS && proxy->slots[slot] != NULL)
		slot++;
	listener->watch.events = slot < FLOW_SLOTS ? POLLIN : 0;
	if (slot == FLOW_SLOTS)
		return;
	fd = accept4(
	    listener->watch.fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
	if (fd >= 0) {
		proxy_client_start(listener, slot, fd);
	} else if (errno != EAGAIN && errno != ECONNABORTED) {
		listener->watch.events = 0;
		listener->watch.deadline = io_now_ms() + ACCEPT_RETRY_MS;
	}
}

static void
add_listener(struct proxy *proxy, int fd, enum listener_kind kind,
    const struct authority *at)
{
	struct proxy_listener *listener = xcalloc(1, sizeof(*listener));

	listener->proxy = proxy;
	listener->kind = kind;
	listener->at = *at;
	listener->watch = (struct watch){ .fd = fd,
		.events = POLLIN,
		.ready = on_listener,
		.context = listener };
	SLIST_INSERT_HEAD(&proxy->listeners, listener, entry);
	loop_watch(proxy->loop, &listener->watch);
}

/* Returns the port, which the kernel picks so that it is in nobody's way. */
static unsigned
start_listener(struct proxy *proxy, enum listener_kind kind)
{
	struct sockaddr_in address = { 0 };
	socklen_t size = sizeof(address);
	int fd = loopback_listen(0);
	struct authority at = { "", 0 };

	if (fd < 0 || getsockname(fd, (struct sockaddr *)&address, &size) != 0)
		fatal("cannot listen on the sandbox's loopback: %m");
	at.port = ntohs(address.sin_port);
	add_listener(proxy, fd, kind, &at);
	return at.port;
}

struct proxy *
proxy_start(struct loop *loop, struct str config, struct buf *environment)
{
	struct proxy *proxy = xcalloc(1, sizeof(*proxy));
	struct field field;
	unsigned port = 0;

	proxy->loop = loop;
	if (fields_bool(config, "proxy"))
		proxy_variables(environment,
		    start_listener(proxy, LISTENER_PROXY),
		    fields_bool(config, "proxy_loopback"));
	while (fields_next(&config, &field)) {
		if (!str_is(field.name, "credential"))
			continue;
		if (port == 0)
			port = start_listener(proxy, LISTENER_BROKER);
		proxy_variables_broker(environment, port,
		    fields_string(field.bytes, "variable"),
		    fields_string(field.bytes, "name"));
	}
	return proxy;
}

void
proxy_forward(struct proxy *proxy, const struct imsg *message)
{
	int fds[LOOPBACK_FAMILIES];
	struct authority at;
	size_t count;

	if (authority_set(&at, message->port_forward.host,
		message->port_forward.port) != NULL)
		fatal("agentd-tool sent port_forward: bad host or port");
	if ((count = loopback_listen_all(fds, at.port)) == 0)
		loop_send(proxy->loop,
		    IMSG(port_failed, .port = at.port,
			.error_number = (uint64_t)errno));
	for (size_t i = 0; i < count; i++)
		add_listener(proxy, fds[i], LISTENER_FORWARD, &at);
}
