/*
 * Serve one of a command's connections: read its request, have agentd-tool open
 * a stream, and relay.  Nothing is decided here, since the runner is not
 * trusted.  A connection from the host to a published port is relayed alike,
 * with the sandbox's server in the client's place.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/io.h"
#include "lib/net/address.h"
#include "lib/net/loopback.h"
#include "lib/net/request.h"
#include "tool-proc/runner/proxy_client.h"
#include "tool-proc/runner/proxy_request.h"

#define HEAD_MS 30000  /* for a client to send its request */
#define LINGER_MS 5000 /* for it to read a last answer */
/* Of silence, once the client has said its last. */
#define HALF_OPEN_MS 120000

enum client_state {
	CLIENT_HEAD,
	CLIENT_WAITING, /* for the decision */
	CLIENT_OPEN,
	CLIENT_LOCAL,   /* relayed to a server on the sandbox's own loopback */
	CLIENT_PARTING, /* nothing is left but to write what is pending */
	CLIENT_GONE     /* agentd-tool has yet to answer our stream_close */
};

struct proxy_client {
	struct proxy *proxy;
	uint64_t slot;
	enum client_state state;
	struct flow flow;
	struct watch watch;
	struct buf early; /* the request, and then what of it goes upstream */
	bool speaks_http; /* so a refusal can be explained */
	bool tunnel;
	bool mark_close; /* the response's first line is yet to end */
	struct flow server;
	struct watch server_watch;
};

static void on_ready(void *, short);

static void
release(struct proxy_client *client)
{
	struct proxy *proxy = client->proxy;

	if (client->state == CLIENT_LOCAL)
		loop_unwatch(proxy->loop, &client->server_watch);
	loop_unwatch(proxy->loop, &client->watch);
	flow_close(&client->flow);
	flow_close(&client->server);
	buf_free(&client->early);
	proxy->slots[client->slot] = NULL;
	free(client);
	proxy_resume(proxy);
}

static short
events_of(const struct flow *flow)
{
	return (short)((flow_can_read(flow) ? POLLIN : 0) |
	    (flow->pending.len > 0 ? POLLOUT : 0));
}

/* Input is read and dropped, since closing on it would reset the answer. */
static void
part(struct proxy_client *client)
{
	struct flow *flow = &client->flow;
	struct str bytes;

	client->state = CLIENT_PARTING;
	client->watch.feeds_stream = false;
	flow->peer_ended = true;
	flow->in_flight = 0;
	flow_read(flow, client->proxy->space, &bytes);
	flow_write(flow);
	if (flow_finished(flow) || flow->broken) {
		release(client);
		return;
	}
	client->watch.events = events_of(flow);
	if (flow->write_ended && client->watch.deadline == 0)
		client->watch.deadline = io_now_ms() + LINGER_MS;
}

static void
give_up(struct proxy_client *client)
{
	loop_send(
	    client->proxy->loop, IMSG(stream_close, .slot = client->slot));
	flow_close(&client->flow);
	client->watch.events = 0;
	client->watch.deadline = 0;
	client->state = CLIENT_GONE;
}

/*
 * Take bytes for the client.  It is told that a plain request's connection will
 * close, which the origin may not say, lest it send the next request here.
 */
static bool
take_response(struct proxy_client *client, struct str bytes)
{
	size_t end = client->mark_close ? str_find(bytes, STR("\n")) : STR_NONE;

	if (end == STR_NONE)
		return flow_take_data(&client->flow, bytes);
	client->mark_close = false;
	if (!flow_take_data(&client->flow, str_slice(bytes, 0, end + 1)))
		return false;
	buf_add_text(&client->flow.pending, "Connection: close\r\n");
	bytes = str_slice(bytes, end + 1, bytes.len);
	return bytes.len == 0 || flow_take_data(&client->flow, bytes);
}

static void
relay(struct proxy_client *client, bool readable)
{
	struct loop *loop = client->proxy->loop;
	struct flow *flow = &client->flow;
	struct str bytes;
	size_t credit;

	if (readable && flow_read(flow, client->proxy->space, &bytes))
		loop_send(loop,
		    IMSG(stream_data, .slot = client->slot, .bytes = bytes));
	if ((credit = flow_write(flow)) > 0)
		loop_send(loop,
		    IMSG(stream_credit, .slot = client->slot, .count = credit));
	/* After a clean end, agentd-tool closes once it has written all. */
	if (flow->broken) {
		give_up(client);
		return;
	}
	client->watch.events = events_of(flow);
	client->watch.deadline =
	    client->watch.events == 0 ? io_now_ms() + HALF_OPEN_MS : 0;
}

static void
relay_local(struct proxy_client *client)
{
	struct flow *near = &client->flow, *far = &client->server;
	struct str bytes;

	if (flow_read(near, client->proxy->space, &bytes))
		flow_take_data(far, bytes);
	if (flow_read(far, client->proxy->space, &bytes))
		take_response(client, bytes);
	flow_take_credit(near, flow_write(far));
	flow_take_credit(far, flow_write(near));
	if (near->broken || (flow_finished(far) && near->write_ended)) {
		release(client);
		return;
	}
	client->watch.events = events_of(near);
	client->server_watch.events = events_of(far);
}

static void
greet(struct proxy_client *client)
{
	if (client->tunnel)
		buf_add_text(&client->flow.pending,
		    "HTTP/1.1 200 Connection established\r\n\r\n");
}

/* Clients that ignore no_proxy still reach the sandbox's own servers. */
static bool
start_local(struct proxy_client *client, const struct authority *to)
{
	int fd = loopback_connect(to->host, to->port);

	if (fd < 0)
		return false;
	client->state = CLIENT_LOCAL;
	client->server.fd = fd;
	buf_set(&client->server.pending, buf_str(&client->early));
	client->server_watch =
	    (struct watch){ .fd = fd, .ready = on_ready, .context = client };
	loop_watch(client->proxy->loop, &client->server_watch);
	greet(client);
	relay_local(client);
	return true;
}

static void
open_stream(struct proxy_client *client, const struct authority *to)
{
	client->state = CLIENT_WAITING;
	client->watch.events = 0;
	loop_send(client->proxy->loop,
	    IMSG(stream_open, .slot = client->slot, .to_broker = to == NULL,
		.port = to != NULL ? to->port : 0,
		.host = str_from(to != NULL ? to->host : NULL)));
}

/*
 * A port on loopback is a forwarded one, a server's here, or else the host's.
 */
static void
route(struct proxy_client *client, const struct authority *to)
{
	const struct proxy_listener *own =
	    proxy_listener(client->proxy, to->port);

	if (!address_host_is_loopback(to->host))
		open_stream(client, to);
	else if (own != NULL && own->kind == LISTENER_FORWARD &&
	    loopback_is_usual(to->host))
		open_stream(client, &own->at);
	else if (!start_local(client, to))
		open_stream(client, to);
}

static void
take_head(struct proxy_client *client, size_t length)
{
	struct buf all = client->early, why = { 0 };
	struct proxy_request request;
	const char *error;

	client->early = (struct buf){ 0 };
	client->watch.deadline = 0;
	error = proxy_request_parse(
	    &request, &client->early, str_slice(buf_str(&all), 0, length));
	buf_add_str(&client->early, str_slice(buf_str(&all), length, all.len));
	buf_free(&all);
	if (error != NULL) {
		buf_printf(&why, "bad request to the proxy: %s", error);
		request_refuse(&client->flow.pending, 400, buf_str(&why));
		buf_free(&why);
		part(client);
		return;
	}
	client->tunnel = request.tunnel;
	client->mark_close = !request.tunnel;
	route(client, &request.to);
}

static void
read_head(struct proxy_client *client)
{
	struct buf *head = &client->early;
	ssize_t count = read(client->flow.fd, client->proxy->space,
	    REQUEST_HEAD_MAX + 1 - head->len);
	size_t length;

	if (count <= 0) {
		if (count == 0 || errno != EAGAIN)
			release(client);
		return;
	}
	buf_add(head, client->proxy->space, (size_t)count);
	if ((length = request_head_length(buf_str(head))) > 0)
		take_head(client, length);
	else if (head->len > REQUEST_HEAD_MAX)
		take_head(client, head->len);
}

static void
on_ready(void *context, short revents)
{
	struct proxy_client *client = context;

	if (revents == 0 && client->state == CLIENT_OPEN)
		give_up(client);
	else if (revents == 0)
		release(client);
	else if (client->state == CLIENT_HEAD)
		read_head(client);
	else if (client->state == CLIENT_OPEN)
		relay(client, (revents & ~POLLOUT) != 0);
	else if (client->state == CLIENT_LOCAL)
		relay_local(client);
	else if (client->state == CLIENT_PARTING)
		part(client);
}

static struct proxy_client *
client_new(struct proxy *proxy, size_t slot, int fd)
{
	struct proxy_client *client = xcalloc(1, sizeof(*client));

	client->proxy = proxy;
	client->slot = slot;
	client->flow.fd = fd;
	client->server.fd = -1;
	client->watch = (struct watch){
		.fd = fd, .events = POLLIN, .ready = on_ready, .context = client
	};
	proxy->slots[slot] = client;
	loop_watch(proxy->loop, &client->watch);
	return client;
}

void
proxy_client_start(const struct proxy_listener *listener, size_t slot, int fd)
{
	struct proxy_client *client = client_new(listener->proxy, slot, fd);

	client->speaks_http = listener->kind != LISTENER_FORWARD;
	if (listener->kind == LISTENER_PROXY)
		client->watch.deadline = io_now_ms() + HEAD_MS;
	else
		open_stream(client,
		    listener->kind == LISTENER_FORWARD ? &listener->at : NULL);
}

static void
on_stream_ready(struct proxy_client *client)
{
	client->state = CLIENT_OPEN;
	client->watch.feeds_stream = true;
	client->flow.in_flight = client->early.len;
	if (client->early.len > 0)
		loop_send(client->proxy->loop,
		    IMSG(stream_data, .slot = client->slot,
			.bytes = buf_str(&client->early)));
	buf_free(&client->early);
	greet(client);
	relay(client, false);
}

static void
on_stream_close(struct proxy_client *client, struct str refusal)
{
	if (client->state == CLIENT_GONE) {
		release(client);
		return;
	}
	loop_send(
	    client->proxy->loop, IMSG(stream_close, .slot = client->slot));
	if (client->state == CLIENT_WAITING && client->speaks_http)
		request_refuse(&client->flow.pending, 403, refusal);
	client->watch.deadline = 0;
	part(client);
}

/* The host is never led to the runner's own ports, which lead out again. */
static bool
on_visit(struct proxy *proxy, uint64_t slot, uint64_t port)
{
	struct proxy_client *client;

	if (slot < FLOW_SLOTS || slot >= FLOW_ALL_SLOTS ||
	    proxy->slots[slot] != NULL || port > UINT16_MAX)
		return false;
	client = client_new(proxy, slot,
	    proxy_has_port(proxy, (unsigned)port) ?
		-1 :
		loopback_connect("localhost", (unsigned)port));
	if (client->flow.fd < 0)
		give_up(client);
	else
		on_stream_ready(client);
	return true;
}

bool
proxy_message(struct proxy *proxy, const struct imsg *message)
{
	struct proxy_client *client;
	bool good;

	if (message->type == MSG_stream_open)
		return on_visit(proxy, message->stream_open.slot,
		    message->stream_open.port);
	/* Every message about a stream starts with its slot. */
	if ((message->type != MSG_stream_ready &&
		message->type != MSG_stream_data &&
		message->type != MSG_stream_credit &&
		message->type != MSG_stream_close) ||
	    message->first >= FLOW_ALL_SLOTS ||
	    (client = proxy->slots[message->first]) == NULL)
		return false;
	if (client->state != CLIENT_WAITING && client->state != CLIENT_OPEN &&
	    client->state != CLIENT_GONE)
		return false;
	if (message->type == MSG_stream_close) {
		on_stream_close(client, message->stream_close.refusal);
		return true;
	}
	if (client->state == CLIENT_GONE)
		return true;
	if ((message->type == MSG_stream_ready) !=
	    (client->state == CLIENT_WAITING))
		return false;
	if (message->type == MSG_stream_ready) {
		on_stream_ready(client);
		return true;
	}
	good = message->type == MSG_stream_data ?
	    take_response(client, message->stream_data.bytes) :
	    flow_take_credit(&client->flow, message->stream_credit.count);
	relay(client, false);
	return good;
}
