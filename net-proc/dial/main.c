/*
 * agentd-dial: the only process that can make a socket.  It connects agentd-llm
 * to the configured endpoint, and anyone else to what agentd-policy grants.
 * It listens on the ports that the user publishes, and holds the login of the
 * workstation's proxy.
 */
#include <errno.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "imsg/child.h"
#include "lib/base/secret.h"
#include "net-proc/dial/dial.h"
#include "net-proc/dial/publish.h"
#include "net-proc/dial/tunnel.h"
#include "sandbox/dial.h"

/* Connections under way for each holder; one cannot use up another's. */
static const size_t calls_max[PROC_COUNT] = {
	[PROC_LLM] = 16,
	[PROC_TOOL] = 256,
	[PROC_WEB] = 16,
	[PROC_BROKER] = 64,
	[PROC_MCP] = 8,
	[PROC_MCP_TOOL] = 64,
};

enum phase {
	PHASE_STARTING, /* only the supervisor is heard, until secrets_end */
	PHASE_SERVING   /* making connections, until the session ends */
};

struct dial {
	struct hub hub;
	enum phase phase;
	struct dialer dialer;
	struct conf conf;
	struct conf_ports published; /* those that it has opened */
	struct url endpoint;
	size_t calls[PEER_COUNT];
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
    const struct authority *to, bool tls, struct dial_guard guard)
{
	static const struct dial_result busy = { .fd = -1,
		.error_number = EAGAIN,
		.error = "too many connections are being made at once" };
	struct order *order = xmalloc(sizeof(*order));

	*order = (struct order){ dial, holder, id };
	if (++dial->calls[holder] > calls_max[proc_kind(holder)])
		deliver(order, &busy);
	else
		dial_start(&dial->dialer, to, tls ? SCHEME_HTTPS : SCHEME_HTTP,
		    guard, deliver, order);
}

static void
on_dial_model(void *context, const struct imsg *message)
{
	struct dial *dial = context;

	take_order(dial, PROC_LLM, message->dial_model.id, &dial->endpoint.at,
	    dial->endpoint.tls, (struct dial_guard){ .allow_private = true });
}

static bool
is_server(uint64_t holder)
{
	return holder >= PROC_COUNT && holder < PEER_COUNT;
}

static void
on_grant(void *context, const struct imsg *message)
{
	uint64_t holder = message->grant.holder;
	struct authority to;

	if (holder != PROC_TOOL && holder != PROC_WEB &&
	    holder != PROC_BROKER && !is_server(holder))
		channel_violation(message, "no such holder");
	if (authority_set(&to, message->grant.host, message->grant.port) !=
		NULL ||
	    !str_is(message->grant.host, to.host))
		channel_violation(message, "the host is not canonical");
	take_order(context, (enum proc_id)holder, message->grant.id, &to,
	    to.port != 80,
	    (struct dial_guard){
		message->grant.allow_private != 0, message->grant.forbidden });
}

static void
on_grant_broker(void *context, const struct imsg *message)
{
	struct dial *dial = context;
	uint64_t holder = message->grant_broker.holder;
	int pair[2];

	if (holder != PROC_TOOL && !is_server(holder))
		channel_violation(message, "no such holder");
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0,
		pair) != 0)
		fatal("cannot make a socket pair: %m");
	channel_send_fd(&dial->hub, PROC_BROKER,
	    IMSG(broker_client, .holder = holder), pair[0]);
	channel_send_fd(&dial->hub, (enum proc_id)holder,
	    IMSG(socket, .id = message->grant_broker.id), pair[1]);
}

static void
on_secret(void *context, const struct imsg *message)
{
	struct dial_proxy *proxies = ((struct dial *)context)->dialer.proxies;
	enum conf_scheme i = 0;

	while (i < SCHEME_COUNT &&
	    !str_is(message->secret.name, conf_scheme_name(i)))
		i++;
	if (i == SCHEME_COUNT || proxies[i].login.len > 0)
		channel_violation(
		    message, "no such proxy, or its second login");
	tunnel_login(
	    &proxies[i].login, secret_read(message->fd, "the proxy's login"));
}

/* /publish or /forward.  The supervisor has checked it against the locks. */
static void
on_statement(void *context, const struct imsg *message)
{
	struct dial *dial = context;
	const struct conf *conf = &dial->conf;
	size_t count = conf->statement_count;

	child_statement(&dial->conf, message);
	if (conf->statement_count == count ||
	    (conf->statements[count].keyword != CONF_PUBLISH &&
		conf->statements[count].keyword != CONF_FORWARD))
		channel_violation(message, "it is not about a port");
	if (conf->statements[count].keyword == CONF_PUBLISH &&
	    !publish_ports(&dial->hub, &conf->published, &dial->published))
		child_notice(
		    &dial->hub, NOTICE_INFO, "that port is already published");
}

static const struct handler handlers[MSG_COUNT] = {
	[MSG_statement] = { on_statement, IN(PHASE_SERVING), MANY },
	[MSG_secret] = { on_secret, IN(PHASE_STARTING), MANY },
	[MSG_dial_model] = { on_dial_model, IN(PHASE_SERVING), MANY },
	[MSG_grant] = { on_grant, IN(PHASE_SERVING), MANY },
	[MSG_grant_broker] = { on_grant_broker, IN(PHASE_SERVING), MANY },
};

static unsigned
current_phase(void *context, const struct imsg *message UNUSED)
{
	return ((const struct dial *)context)->phase;
}

static struct url
parse_url(const char *text)
{
	struct url url;
	const char *error = url_parse(&url, str_from(text));

	if (error != NULL)
		fatal_status(STATUS_USAGE, "bad URL %s: %s", text, error);
	return url;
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
	struct conf *conf = &dial.conf;
	struct imsg end;

	child_init(&dial.hub, &setup, conf, PROC_DIAL, handlers, &dial);
	dial.hub.phase = current_phase;
	dial.endpoint = parse_url(conf->url);
	for (enum conf_scheme i = 0; i < SCHEME_COUNT; i++)
		if (conf->proxies[i].url != NULL)
			dial.dialer.proxies[i].at =
			    parse_url(conf->proxies[i].url).at;
	dial.dialer.exceptions = conf->proxy_exceptions;
	dial.dialer.base = dial.hub.base;
	allow_many_sockets();
	resolve_prepare();
	if (setup.job != JOB_SESSION)
		conf->published.count = 0;
	if (conf->published.count > 0 || (setup.flags & FLAG_PROMPT) != 0)
		confine_dial_to_publish();
	else
		confine_dial();
	dial.dialer.resolver = resolve_new(dial.hub.base);
	if (!channel_await(&dial.hub, PROC_AGENTD, MSG_secrets_end, &end))
		return STATUS_OK;
	dial.phase = PHASE_SERVING;
	publish_ports(&dial.hub, &conf->published, &dial.published);
	return hub_loop(&dial.hub);
}
