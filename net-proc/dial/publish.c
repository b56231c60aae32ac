/* Listening on the host's loopback for the ports that the user publishes. */
#include <errno.h>
#include <string.h>

#include "lib/base/fields.h"
#include "lib/net/loopback.h"
#include "net-proc/dial/publish.h"

static const char *
explain(int error)
{
	if (error == EADDRINUSE)
		return "another program on this machine is listening on it; stop that, or use another port";
	if (error == EACCES)
		return "only a privileged program may listen on it; use a port from 1024 up";
	return strerror(error);
}

static void
publish(struct hub *hub, struct conf_ports *open, unsigned port)
{
	int fds[LOOPBACK_FAMILIES];
	struct buf fields = { 0 };
	size_t count;

	if ((count = loopback_listen_all(fds, port)) == 0) {
		child_notice(hub, NOTICE_WARNING, "cannot publish port %u: %s",
		    port, explain(errno));
		return;
	}
	open->ports[open->count++] = port;
	fields_add_integer(&fields, "port", port);
	child_log_durable(hub, "publish", &fields);
	for (size_t i = 0; i < count; i++)
		channel_send_fd(
		    hub, PROC_TOOL, IMSG(listener, .port = port), fds[i]);
}

bool
publish_ports(
    struct hub *hub, const struct conf_ports *wanted, struct conf_ports *open)
{
	bool any = open->count < wanted->count;

	for (size_t i = 0; i < wanted->count; i++)
		if (!conf_has_port(open, wanted->ports[i]))
			publish(hub, open, wanted->ports[i]);
	return any;
}
