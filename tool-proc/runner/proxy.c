/* The listeners on the sandbox's loopback, and the variables that name them. */
#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include "lib/base/fields.h"
#include "lib/base/io.h"
#include "tool-proc/runner/proxy_client.h"

#define BACKLOG 1024
#define ACCEPT_RETRY_MS 100

static const char *const proxy_variables[] = { "http_proxy", "https_proxy",
	"HTTP_PROXY", "HTTPS_PROXY" };

static const char fixed_variables[] =
    "no_proxy=localhost,127.0.0.1,::1,0.0.0.0\0"
    "NO_PROXY=localhost,127.0.0.1,::1,0.0.0.0\0"
    "NODE_USE_ENV_PROXY=1";

void
proxy_resume(struct proxy *proxy)
{
	for (size_t i = 0; i < NITEMS(proxy->listeners); i++)
		proxy->listeners[i].watch.events = POLLIN;
}

/* With no slot free, further clients wait in the backlog. */
static void
on_listener(void *context, short revents UNUSED)
{
	struct proxy_listener *listener = context;
	struct proxy *proxy = listener->proxy;
	size_t slot = 0;
	int fd, on = 1;

	while (slot < FLOW_SLOTS && proxy->slots[slot] != NULL)
		slot++;
	listener->watch.events = slot < FLOW_SLOTS ? POLLIN : 0;
	if (slot == FLOW_SLOTS)
		return;
	fd = accept4(
	    listener->watch.fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
	if (fd >= 0) {
		setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
		proxy_client_start(proxy, slot, fd, listener->to_broker);
	} else if (errno != EAGAIN && errno != ECONNABORTED) {
		listener->watch.events = 0;
		listener->watch.deadline = io_now_ms() + ACCEPT_RETRY_MS;
	}
}

/* Returns the port, which the kernel picks so that it is in nobody's way. */
static unsigned
start_listener(struct proxy *proxy, bool to_broker)
{
	struct proxy_listener *listener = &proxy->listeners[to_broker];
	struct sockaddr_in address = { .sin_family = AF_INET,
		.sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	socklen_t size = sizeof(address);
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd < 0 || bind(fd, (struct sockaddr *)&address, size) != 0 ||
	    listen(fd, BACKLOG) != 0 ||
	    getsockname(fd, (struct sockaddr *)&address, &size) != 0)
		fatal("cannot listen on the sandbox's loopback: %m");
	listener->proxy = proxy;
	listener->to_broker = to_broker;
	listener->watch = (struct watch){ .fd = fd,
		.events = POLLIN,
		.ready = on_listener,
		.context = listener };
	loop_watch(proxy->loop, &listener->watch);
	return ntohs(address.sin_port);
}

struct proxy *
proxy_start(struct loop *loop, struct str config, struct buf *environment)
{
	struct proxy *proxy = xcalloc(1, sizeof(*proxy));
	struct field field;
	unsigned port = 0;

	proxy->loop = loop;
	if (fields_bool(config, "proxy")) {
		unsigned proxy_port = start_listener(proxy, false);

		for (size_t i = 0; i < NITEMS(proxy_variables); i++)
			buf_printf(environment, "%s=http://127.0.0.1:%u%c",
			    proxy_variables[i], proxy_port, '\0');
		buf_add(environment, fixed_variables, sizeof(fixed_variables));
	}
	while (fields_next(&config, &field)) {
		if (!str_is(field.name, "credential"))
			continue;
		if (port == 0)
			port = start_listener(proxy, true);
		buf_printf(environment, "%.*s_URL=http://127.0.0.1:%u/%.*s%c",
		    STR_ARG(fields_string(field.bytes, "variable")), port,
		    STR_ARG(fields_string(field.bytes, "name")), '\0');
	}
	return proxy;
}
