/*
 * agentd-dial: the only process that can make a socket.  It connects agentd-llm
 * to the configured endpoint, and anyone else to what agentd-policy grants.
 */
#include <errno.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "imsg/child.h"
#include "lib/conf/conf.h"
#include "net-proc/dial/dial.h"
#include "sandbox/dial.h"

/* Connections under way for each holder; one cannot use up another's. */
static const size_t calls_max[PROC_COUNT] = {
	[PROC_LLM] = 16,
	[PROC_TOOL] = 256,
	[PROC_WEB] = 16,
	[PROC_BROKER] = 64,
};

struct dial {
	struct hub hub;
	struct dialer dialer;
	struct authority endpoint;
	size_t calls[PROC_COUNT];
};

struct order {
	struct dial *dial;
	enum proc_id holder;
	uint64_t id;
};

static void
deliver(void *context, const struct dial_result *result)
{
	struct order *order = context;
	struct hub *hub = &order->dial->hub;

	if (result->fd >= 0)
		channel_send_fd(hub, order->holder,
		    IMSG(socket, .id = order->id), result->fd);
	if (order->holder != PROC_LLM)
		SEND(hub, PROC_POLICY, grant_done, .holder = order->holder,
		    .id = order->id, .not_public = result->not_public,
		    .address = str_from(result->address),
		    .error = str_from(result->error));
	else if (result->fd < 0)
		SEND(hub, PROC_LLM, dial_failed, .id = order->id,
		    .error_number = (uint64_t)result->error_number,
		    .error = str_from(result->error));
	order->dial->calls[order->holder]--;
	free(order);
}

static void
take_order(struct dial *dial, enum proc_id holder, uint64_t id,
    const struct authority *to, bool allow_private)
{
	static const struct dial_result busy = { .fd = -1,
		.error_number = EAGAIN,
		.error = "too many connections are being made at once" };
	struct order *order = xmalloc(sizeof(*order));

	*order = (struct order){ dial, holder, id };
	if (++dial->calls[holder] > calls_max[holder])
		deliver(order, &busy);
	else
		dial_start(&dial->dialer, to, allow_private, deliver, order);
}

static void
on_dial_model(void *context, const struct imsg *message)
{
	struct dial *dial = context;

	take_order(
	    dial, PROC_LLM, message->dial_model.id, &dial->endpoint, true);
}

static void
on_grant(void *context, const struct imsg *message)
{
	uint64_t holder = message->grant.holder;
	struct authority to;

	if (holder != PROC_TOOL && holder != PROC_WEB && holder != PROC_BROKER)
		channel_violation(message, "no such holder");
	if (authority_set(&to, message->grant.host, message->grant.port) !=
		NULL ||
	    !str_is(message->grant.host, to.host))
		channel_violation(message, "the host is not canonical");
	take_order(context, (enum proc_id)holder, message->grant.id, &to,
	    message->grant.allow_private != 0);
}

static void
on_grant_broker(void *context, const struct imsg *message)
{
	struct dial *dial = context;
	int pair[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0,
		pair) != 0)
		fatal("cannot make a socket pair: %m");
	channel_send_fd(
	    &dial->hub, PROC_BROKER, IMSG(broker_client, 0), pair[0]);
	channel_send_fd(&dial->hub, PROC_TOOL,
	    IMSG(socket, .id = message->grant_broker.id), pair[1]);
}

static const struct handler handlers[MSG_COUNT] = {
	[MSG_dial_model] = { on_dial_model, ANY_PHASE, MANY },
	[MSG_grant] = { on_grant, ANY_PHASE, MANY },
	[MSG_grant_broker] = { on_grant_broker, ANY_PHASE, MANY },
};

static struct authority
authority_of(const char *text)
{
	struct url url;
	const char *error = url_parse(&url, str_from(text));

	if (error != NULL)
		fatal_status(STATUS_USAGE, "bad URL %s: %s", text, error);
	return url.at;
}

/* Each connection under way may be trying several addresses. */
static void
allow_many_sockets(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

int
main(void)
{
	static struct dial dial;
	struct setup setup;
	struct conf conf;

	child_init(&dial.hub, &setup, &conf, PROC_DIAL, handlers, &dial);
	dial.endpoint = authority_of(conf.url);
	dial.dialer.has_proxy = conf.proxy != NULL;
	if (conf.proxy != NULL)
		dial.dialer.proxy = authority_of(conf.proxy);
	dial.dialer.base = dial.hub.base;
	allow_many_sockets();
	resolve_prepare();
	confine_dial();
	dial.dialer.resolver = resolve_new(dial.hub.base);
	return hub_loop(&dial.hub);
}
