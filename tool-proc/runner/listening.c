/*
 * Telling agentd-tool of the ports on which commands begin to listen.  The
 * kernel is asked through sock_diag(7): /proc/net/tcp takes milliseconds to
 * read, however short it is.
 */
#include <sys/socket.h>

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/io.h"
#include "tool-proc/runner/family.h"
#include "tool-proc/runner/listening.h"

#define PERIOD_MS 250
/* Within a call, a port that is gone by then was only some test's. */
#define SETTLED_MS 3000
#define ANSWER_MAX (32 * KIB)

static struct listening_port *
find(struct listening *listening, unsigned number)
{
	for (size_t i = 0; i < listening->count; i++)
		if (listening->ports[i].number == number)
			return &listening->ports[i];
	return NULL;
}

static void
add(struct listening *listening, unsigned number)
{
	if (listening->count < LISTENING_MAX &&
	    find(listening, number) == NULL &&
	    !proxy_has_port(listening->proxy, number))
		listening->ports[listening->count++] =
		    (struct listening_port){ number, io_now_ms(), false };
}

/* False once the last part of the answer has been read. */
static bool
read_part(struct listening *listening, int fd)
{
	char bytes[ANSWER_MAX];
	ssize_t size = recv(fd, bytes, sizeof(bytes), MSG_DONTWAIT);
	struct {
		struct nlmsghdr header;
		struct inet_diag_msg socket;
	} entry;
	ssize_t at = 0;

	for (; size - at >= (ssize_t)sizeof(entry);
	     at += NLMSG_ALIGN(entry.header.nlmsg_len)) {
		memcpy(&entry, bytes + at, sizeof(entry));
		if (entry.header.nlmsg_type != SOCK_DIAG_BY_FAMILY ||
		    entry.header.nlmsg_len < sizeof(entry))
			return false;
		add(listening, ntohs(entry.socket.id.idiag_sport));
	}
	return at == size && size > 0;
}

static void
list_family(struct listening *listening, uint8_t family)
{
	const struct {
		struct nlmsghdr header;
		struct inet_diag_req_v2 wanted;
	} request = {
		{ .nlmsg_len = sizeof(request),
		    .nlmsg_type = SOCK_DIAG_BY_FAMILY,
		    .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP },
		{ .sdiag_family = family,
		    .sdiag_protocol = IPPROTO_TCP,
		    .idiag_states = 1U << TCP_LISTEN },
	};
	int fd =
	    socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);

	if (fd == -1)
		return;
	if (send(fd, &request, sizeof(request), 0) > 0)
		while (read_part(listening, fd))
			continue;
	close(fd);
}

static void
look(struct listening *listening)
{
	struct listening before = *listening;

	listening->count = 0;
	list_family(listening, AF_INET);
	list_family(listening, AF_INET6);
	for (size_t i = 0; i < listening->count; i++) {
		struct listening_port *port = &listening->ports[i];
		const struct listening_port *known =
		    find(&before, port->number);

		if (known != NULL)
			*port = *known;
		if (port->told ||
		    (listening->in_call &&
			io_now_ms() - port->since < SETTLED_MS))
			continue;
		port->told = true;
		loop_send(listening->loop,
		    IMSG(port_listening, .port = port->number));
	}
}

static void
on_timer(void *context, short revents UNUSED)
{
	struct listening *listening = context;

	look(listening);
	if (!family_is_empty())
		listening->timer.deadline = io_now_ms() + PERIOD_MS;
}

void
listening_init(
    struct listening *listening, struct loop *loop, const struct proxy *proxy)
{
	*listening = (struct listening){ .loop = loop, .proxy = proxy };
	listening->timer =
	    (struct watch){ .fd = -1, .ready = on_timer, .context = listening };
	loop_watch(loop, &listening->timer);
}

void
listening_begin_call(struct listening *listening)
{
	listening->in_call = true;
	if (listening->timer.deadline == 0)
		listening->timer.deadline = io_now_ms() + PERIOD_MS;
}

void
listening_end_call(struct listening *listening, bool lingering)
{
	listening->in_call = false;
	if (lingering)
		look(listening);
}
