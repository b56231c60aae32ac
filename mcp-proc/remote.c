/*
 * The Streamable HTTP transport.  Sockets come by agentd-policy's grant.  With
 * a credential they lead to agentd-broker, and the token here is a placeholder.
 */
#include <sys/queue.h>

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/events.h"
#include "lib/net/http.h"
#include "lib/net/sse.h"
#include "lib/text/utf8.h"
#include "mcp-proc/limits.h"
#include "mcp-proc/transport.h"

#define EXCHANGES_MAX 16
#define SESSION_ID_MAX KIB
#define QUOTED_MAX 512
#define CLOSE_WAIT_MS 500

/* One POST and its reply. */
struct exchange {
	TAILQ_ENTRY(exchange) link;
	struct remote *remote;
	uint64_t id; /* the request's, or 0 */
	bool opens_session;
	bool has_session;
	struct buf body;
	struct buf headers;
	struct http_transfer *transfer; /* NULL until its turn */
	uint64_t socket_id;             /* while it waits for one */
	bool is_stream;
	struct sse sse;
	struct buf reply; /* unless it is a stream */
	struct buf location;
};

struct remote {
	struct hub *hub;
	struct client *client;
	struct http *http;
	struct url server;
	struct buf url;     /* the server's, or its place at the broker */
	struct buf headers; /* for every request */
	bool brokered;
	struct buf session;
	TAILQ_HEAD(, exchange) exchanges; /* the oldest first */
	size_t count;
	uint64_t last_socket_id;
	/* Events that libcurl's callbacks have left for the client, counted. */
	struct buf events;
	struct event *deliver;
};

static const struct http_handlers handlers;

/* A notification must arrive before whatever follows it. */
static void
start_waiting(struct remote *remote)
{
	struct exchange *exchange;

	TAILQ_FOREACH (exchange, &remote->exchanges, link) {
		if (exchange->transfer == NULL)
			exchange->transfer = http_start(remote->http,
			    &(struct http_request){ .method = "POST",
				.url = remote->url.ptr,
				.headers = buf_str(&exchange->headers),
				.body = buf_str(&exchange->body),
				.reuse = !remote->brokered },
			    -1, &handlers, exchange);
		if (exchange->id == 0)
			break;
	}
}

static void
detach(struct exchange *exchange)
{
	if (exchange->transfer != NULL)
		http_cancel(exchange->transfer);
	TAILQ_REMOVE(&exchange->remote->exchanges, exchange, link);
	exchange->remote->count--;
	start_waiting(exchange->remote);
}

static void
release(struct exchange *exchange)
{
	buf_free(&exchange->body);
	buf_free(&exchange->headers);
	buf_free(&exchange->reply);
	buf_free(&exchange->location);
	sse_free(&exchange->sse);
	free(exchange);
}

static void
deliver(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct remote *remote = context;
	struct buf events = remote->events;
	struct cursor cursor = { .rest = buf_str(&events) };

	remote->events = (struct buf){ 0 };
	while (cursor.rest.len > 0)
		client_take(remote->client, cursor_counted(&cursor));
	buf_free(&events);
}

static void
on_event(void *context, struct str data)
{
	struct remote *remote = context;

	buf_add_counted(&remote->events, data);
	event_active(remote->deliver, EV_TIMEOUT, 0);
}

static void
on_need_socket(void *context)
{
	struct exchange *exchange = context;
	struct remote *remote = exchange->remote;

	exchange->socket_id = ++remote->last_socket_id;
	SEND(remote->hub, PROC_POLICY, connect, .id = exchange->socket_id,
	    .to_broker = remote->brokered, .port = remote->server.at.port,
	    .host = str_from(remote->server.at.host));
}

static bool
is_session_id(struct str value)
{
	for (size_t i = 0; i < value.len; i++)
		if (value.ptr[i] <= ' ' || value.ptr[i] > '~')
			return false;
	return value.len <= SESSION_ID_MAX;
}

static void
on_header(void *context, struct str name, struct str value)
{
	struct exchange *exchange = context;

	if (str_is_nocase(name, "Content-Type"))
		exchange->is_stream = str_is_nocase(
		    str_trim(str_slice(value, 0, str_find(value, STR(";")))),
		    "text/event-stream");
	else if (str_is_nocase(name, "Location"))
		buf_set(&exchange->location, utf8_head(value, QUOTED_MAX));
	else if (str_is_nocase(name, "Mcp-Session-Id") &&
	    exchange->opens_session && is_session_id(value))
		buf_set(&exchange->remote->session, value);
}

/* A stream's bytes count as well as its events, since it need have none. */
static enum http_flow
on_data(void *context, struct str bytes)
{
	struct exchange *exchange = context;
	struct remote *remote = exchange->remote;
	bool fits;

	if (exchange->is_stream) {
		fits = sse_feed(&exchange->sse, bytes, on_event, remote) &&
		    (remote->client->heard += bytes.len) <= FLOOD_MAX;
	} else {
		buf_add_str(&exchange->reply, bytes);
		fits = exchange->reply.len <= MESSAGE_MAX;
	}
	return fits ? HTTP_GO_ON : HTTP_STOP;
}

static void
explain(struct buf *why, const struct exchange *exchange,
    const struct http_result *result)
{
	struct str said =
	    utf8_head(str_trim(buf_str(&exchange->reply)), QUOTED_MAX);

	if (result->failure == HTTP_STOPPED) {
		buf_add_text(why, "the reply is too long");
	} else if (result->failure != HTTP_OK) {
		buf_add_text(why, result->error);
	} else if (result->status < 300) {
		buf_add_text(why, "the reply has no answer in it");
	} else if (exchange->location.len > 0) {
		buf_printf(why,
		    "HTTP %d, a redirect to %s, which is not followed; change the url",
		    result->status, exchange->location.ptr);
	} else {
		buf_printf(why, "HTTP %d%s%.*s", result->status,
		    said.len > 0 ? ": " : "", STR_ARG(said));
	}
	if (result->status == 401)
		buf_add_text(why,
		    "; it needs a valid static token, by \"mcp NAME credential\"; OAuth is not supported");
}

static void
on_done(void *context, const struct http_result *result)
{
	struct exchange *exchange = context;
	struct remote *remote = exchange->remote;
	bool expired = result->status == 404 && exchange->has_session;
	struct buf why = { 0 };

	exchange->transfer = NULL;
	detach(exchange);
	if (result->failure == HTTP_OK && !expired && result->status != 401) {
		sse_finish(&exchange->sse, on_event, remote);
		on_event(remote, buf_str(&exchange->reply));
	}
	deliver(-1, 0, remote);
	explain(&why, exchange, result);
	client_unanswered(remote->client, exchange->id, buf_str(&why), expired);
	release(exchange);
	buf_free(&why);
}

static const struct http_handlers handlers = { .need_socket = on_need_socket,
	.header = on_header,
	.data = on_data,
	.done = on_done };

static void
add_session(struct buf *headers, const struct remote *remote)
{
	buf_add_str(headers, buf_str(&remote->headers));
	if (remote->session.len > 0)
		buf_printf(
		    headers, "Mcp-Session-Id: %s\n", remote->session.ptr);
}

void
remote_send(struct remote *remote, const struct outgoing *message)
{
	struct exchange *exchange;

	/* Only answers to a server that floods us with requests get here. */
	if (message->id == 0 && remote->count >= EXCHANGES_MAX)
		return;
	if (message->opens_session)
		buf_truncate(&remote->session, 0);
	exchange = xmalloc(sizeof(*exchange));
	*exchange = (struct exchange){ .remote = remote,
		.id = message->id,
		.opens_session = message->opens_session,
		.has_session = remote->session.len > 0 };
	buf_set(&exchange->body, message->body);
	add_session(&exchange->headers, remote);
	buf_add_str(&exchange->headers, message->headers);
	TAILQ_INSERT_TAIL(&remote->exchanges, exchange, link);
	remote->count++;
	start_waiting(remote);
}

void
remote_forget(struct remote *remote, uint64_t id)
{
	struct exchange *exchange = TAILQ_FIRST(&remote->exchanges);

	while (exchange != NULL && exchange->id != id)
		exchange = TAILQ_NEXT(exchange, link);
	if (exchange != NULL) {
		detach(exchange);
		release(exchange);
	}
}

void
remote_take_socket(struct remote *remote, const struct imsg *message)
{
	struct exchange *exchange = TAILQ_FIRST(&remote->exchanges);
	uint64_t id = message->type == MSG_socket ? message->socket.id :
						    message->refusal.id;

	while (exchange != NULL && exchange->socket_id != id)
		exchange = TAILQ_NEXT(exchange, link);
	if (exchange == NULL) {
		if (message->type == MSG_socket)
			close(message->fd);
	} else if (message->type == MSG_socket) {
		exchange->socket_id = 0;
		http_give_socket(exchange->transfer, message->fd);
	} else {
		detach(exchange);
		client_unanswered(remote->client, exchange->id,
		    message->refusal.reason, false);
		release(exchange);
	}
}

static void
on_closed(void *base, const struct http_result *result UNUSED)
{
	event_base_loopbreak(base);
}

void
remote_close(struct remote *remote)
{
	static const struct http_handlers closing = { .done = on_closed };
	struct event_base *base = remote->hub->base;
	struct buf headers = { 0 };

	if (remote->session.len == 0 || remote->client->version == NULL)
		return;
	add_session(&headers, remote);
	buf_printf(
	    &headers, "MCP-Protocol-Version: %s\n", remote->client->version);
	http_start(remote->http,
	    &(struct http_request){ .method = "DELETE",
		.url = remote->url.ptr,
		.headers = buf_str(&headers),
		.reuse = true },
	    -1, &closing, base);
	event_base_loopexit(
	    base, &(struct timeval){ .tv_usec = CLOSE_WAIT_MS * 1000 });
	event_base_dispatch(base);
	buf_free(&headers);
}

struct remote *
remote_new(struct hub *hub, struct client *client, const struct conf *conf,
    const char *token)
{
	const struct conf_server *server = &conf->servers[0];
	struct remote *remote = xcalloc(1, sizeof(*remote));

	remote->hub = hub;
	remote->client = client;
	remote->http = http_new(hub->base);
	remote->deliver = evtimer_new(hub->base, deliver, remote);
	remote->brokered = server->credential_count > 0;
	TAILQ_INIT(&remote->exchanges);
	if (remote->deliver == NULL ||
	    url_parse(&remote->server, str_from(server->url)) != NULL)
		fatal("cannot use the server's url");
	buf_add_text(&remote->headers,
	    "Content-Type: application/json\n"
	    "Accept: application/json, text/event-stream\n"
	    "User-Agent: agentd/" VERSION "\n");
	if (remote->brokered) {
		const struct conf_credential *credential =
		    conf_credential(conf, str_from(server->credentials[0]));

		buf_printf(&remote->url, "http://broker/%s%s", credential->name,
		    server->url + strlen(credential->url));
		buf_printf(
		    &remote->headers, "Authorization: Bearer %s\n", token);
	} else {
		buf_add_text(&remote->url, server->url);
		http_trust(remote->http, conf->ca_file);
	}
	return remote;
}
