/*
 * Ports.  A published one has sockets that agentd-dial has bound, and each
 * connection to them becomes a stream.  For a forwarded one the runner listens,
 * and policy decides each connection like any other.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "lib/base/events.h"
#include "lib/base/io.h"
#include "lib/conf/conf.h"
#include "lib/net/loopback.h"
#include "tool-proc/relay/ports.h"

#define ACCEPT_RETRY_MS 100
#define ANNOUNCED_MAX 32 /* ports that are mentioned, in a session */

enum {
	PORT_PUBLISHED = 1,
	PORT_FORWARDED = 2,
	PORT_ANNOUNCED = 4,
	PORT_IN_PROMPT = 8, /* the system prompt says that it is published */
	PORT_EXPLAINED = 16
};

struct listener {
	struct ports *ports;
	unsigned port;
	struct event *readable;
	struct event *retry;
};

struct ports {
	struct hub *hub;
	struct conf *conf;
	struct streams *streams;
	bool interactive;
	struct listener listeners[CONF_PORTS_MAX * LOOPBACK_FAMILIES];
	size_t listener_count;
	size_t announced;
	uint8_t states[UINT16_MAX + 1];
};

PRINTF(2, 3)
static void
tell_model(const struct ports *ports, const char *format, ...)
{
	struct buf text = { 0 };
	va_list arguments;

	va_start(arguments, format);
	buf_vprintf(&text, format, arguments);
	va_end(arguments);
	SEND(ports->hub, PROC_POLICY, note, .text = buf_str(&text));
	buf_free(&text);
}

static unsigned
port_of(const struct imsg *message, uint64_t port)
{
	if (port == 0 || port > UINT16_MAX)
		channel_violation(message, "no such port");
	return (unsigned)port;
}

static void
on_retry(evutil_socket_t fd UNUSED, short what UNUSED, void *listener)
{
	events_enable(((struct listener *)listener)->readable, true);
}

/* With no slot or descriptor free, further clients wait in the backlog. */
static void
on_client(evutil_socket_t fd, short what UNUSED, void *argument)
{
	struct listener *listener = argument;

	if (streams_accept(listener->ports->streams, fd, listener->port))
		return;
	events_enable(listener->readable, false);
	events_delay(listener->retry, ACCEPT_RETRY_MS);
}

static void
on_listener(struct ports *ports, const struct imsg *message)
{
	unsigned port = port_of(message, message->listener.port);
	struct listener *listener = &ports->listeners[ports->listener_count];
	struct event_base *base = ports->hub->base;

	if (ports->listener_count++ == NITEMS(ports->listeners))
		channel_violation(message, "too many ports are published");
	*listener = (struct listener){ ports, port,
		events_socket(base, message->fd, EV_READ, on_client, listener),
		events_timer(base, ACCEPT_RETRY_MS, on_retry, listener) };
	if ((ports->states[port] & PORT_PUBLISHED) != 0)
		return;
	child_notice(ports->hub, NOTICE_WARNING,
	    "published http://localhost:%u/; this weakens no-egress, since a browser runs what the sandbox serves",
	    port);
	if ((ports->states[port] & PORT_IN_PROMPT) == 0)
		tell_model(ports,
		    "The user has published port %u, and can now open http://localhost:%u/.",
		    port, port);
	ports->states[port] |= PORT_PUBLISHED;
}

static void
announce_unpublished(const struct ports *ports, unsigned port)
{
	if (ports->conf->network == NETWORK_NONE ||
	    conf_is_locked(ports->conf, CONF_PUBLISH)) {
		tell_model(ports,
		    "Port %u is listening in the sandbox. The user cannot reach it: this session cannot publish ports.",
		    port);
		return;
	}
	child_notice(ports->hub, NOTICE_INFO,
	    ports->interactive ?
		"port %u is listening in the sandbox; /publish %u opens it on localhost" :
		"port %u is listening in the sandbox; -o 'publish %u', or /publish %u at the prompt, opens it on localhost",
	    port, port, port);
	tell_model(ports,
	    "Port %u is listening in the sandbox. The user cannot reach it until they type /publish %u.",
	    port, port);
}

/* Only the number is the runner's, so it can say nothing else to either. */
static void
on_listening(struct ports *ports, const struct imsg *message)
{
	unsigned port = port_of(message, message->port_listening.port);

	if ((ports->states[port] & PORT_ANNOUNCED) != 0 ||
	    ports->announced == ANNOUNCED_MAX)
		return;
	ports->states[port] |= PORT_ANNOUNCED;
	ports->announced++;
	if ((ports->states[port] & PORT_PUBLISHED) == 0) {
		announce_unpublished(ports, port);
		return;
	}
	child_notice(ports->hub, NOTICE_INFO,
	    "port %u is listening in the sandbox: http://localhost:%u/", port,
	    port);
	tell_model(ports,
	    "Port %u is listening in the sandbox, and is published: the user can open http://localhost:%u/.",
	    port, port);
}

static void
on_failed(struct ports *ports, const struct imsg *message)
{
	unsigned port = port_of(message, message->port_failed.port);
	const char *why = message->port_failed.error_number == EADDRINUSE ?
	    "something in the sandbox is listening on it" :
	    "the sandbox cannot listen on it, so only clients of the proxy reach it";

	if ((ports->states[port] & PORT_FORWARDED) == 0)
		channel_violation(message, "it was not forwarded");
	ports->states[port] &= ~PORT_FORWARDED;
	if (!conf_has_port(&ports->conf->forwarded, port))
		return;
	child_notice(ports->hub, NOTICE_WARNING, "cannot forward port %u: %s",
	    port, why);
	tell_model(ports, "Port %u could not be forwarded: %s.", port, why);
}

static void
forward(struct ports *ports, const struct authority *at)
{
	if (ports->conf->network == NETWORK_NONE ||
	    (ports->states[at->port] & PORT_FORWARDED) != 0 ||
	    conf_has_port(&ports->conf->published, at->port))
		return;
	ports->states[at->port] |= PORT_FORWARDED;
	SEND(ports->hub, PROC_RUNNER, port_forward, .port = at->port,
	    .host = str_from(at->host));
}

/* For "publish", the listener follows from agentd-dial. */
static void
on_statement(struct ports *ports, const struct imsg *message)
{
	const struct conf *conf = ports->conf;
	size_t rule_count = conf->rule_count;
	const struct authority *at;

	child_statement(ports->conf, message);
	if (conf->rule_count == rule_count ||
	    (at = streams_local_permit(&conf->rules[rule_count])) == NULL)
		return;
	child_notice(ports->hub, NOTICE_INFO,
	    "forwarding port %u: commands can now reach this machine's localhost:%u",
	    at->port, at->port);
	tell_model(ports,
	    "The user has forwarded port %u: localhost:%u in the sandbox now leads to that port of their machine.",
	    at->port, at->port);
	forward(ports, at);
}

void
ports_explain(struct ports *ports, struct str output)
{
	if (str_find(output, STR("ddress already in use")) == STR_NONE)
		return;
	for (size_t i = 0; i < ports->conf->rule_count; i++) {
		const struct conf_rule *rule = &ports->conf->rules[i];
		const struct authority *at = streams_local_permit(rule);

		if (at == NULL ||
		    (ports->states[at->port] &
			(PORT_FORWARDED | PORT_EXPLAINED)) != PORT_FORWARDED)
			continue;
		ports->states[at->port] |= PORT_EXPLAINED;
		child_notice(ports->hub, NOTICE_INFO,
		    "no command can listen on port %u, because of \"%s\"",
		    at->port, rule->text);
		tell_model(ports,
		    "Port %u of the sandbox leads to the user's machine, so a server here needs another.",
		    at->port);
	}
}

void
ports_message(struct ports *ports, const struct imsg *message)
{
	if (message->type == MSG_statement)
		on_statement(ports, message);
	else if (message->type == MSG_listener)
		on_listener(ports, message);
	else if (message->type == MSG_port_listening)
		on_listening(ports, message);
	else
		on_failed(ports, message);
}

struct ports *
ports_start(struct hub *hub, struct conf *conf, const struct setup *setup,
    struct streams *streams)
{
	struct ports *ports = xcalloc(1, sizeof(*ports));
	const struct authority *at;

	ports->hub = hub;
	ports->conf = conf;
	ports->streams = streams;
	ports->interactive = (setup->flags & FLAG_INTERACTIVE) != 0;
	for (size_t i = 0; i < conf->published.count; i++)
		ports->states[conf->published.ports[i]] = PORT_IN_PROMPT;
	/* "forward" has added such a rule too. */
	for (size_t i = 0; i < conf->rule_count; i++)
		if ((at = streams_local_permit(&conf->rules[i])) != NULL)
			forward(ports, at);
	return ports;
}
