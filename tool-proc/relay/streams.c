/*
 * Relay the runner's streams to the sockets that dial connects.  The runner may
 * be hostile: it gets a socket only by policy's grant, and a fixed number of
 * slots, each with a fixed window.  Connections to a published port are streams
 * too, in slots that the runner cannot take.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include <event2/event.h>

#include "lib/base/events.h"
#include "lib/base/fields.h"
#include "lib/base/io.h"
#include "lib/conf/conf.h"
#include "lib/net/flow.h"
#include "lib/net/loopback.h"
#include "lib/net/url.h"
#include "tool-proc/relay/streams.h"

/* Downloads pause while this much is queued, so that a cancel is not late. */
#define QUEUE_MAX (128 * KIB)
#define QUEUE_RETRY_MS 1
#define QUEUE_RETRY_MAX_MS 512
#define PRIVILEGED_PORTS 1024
#define GIT_SSH_COMMAND                                        \
	"ssh -o 'ProxyCommand " RUNNER_PATH " connect %h %p' " \
	"-o StrictHostKeyChecking=accept-new"

struct stream {
	struct streams *streams;
	uint64_t slot;
	uint64_t id; /* as policy and dial know it; never used again */
	enum {
		STREAM_DECIDING,
		STREAM_OPEN,
		STREAM_CLOSED /* by us; the runner has yet to answer */
	} state;
	bool runner_closed;
	bool to_broker;
	struct authority to;
	struct flow flow;
	struct event *readable;
	struct event *writable;
	uint64_t started;
	uint64_t sent;
	uint64_t received;
};

struct streams {
	struct hub *hub;
	const struct conf *conf;
	const char *token;
	struct stream *slots[FLOW_ALL_SLOTS];
	uint64_t last_id;
	struct event *retry;
	unsigned retry_ms; /* not 0 while reading is held back */
	char space[FLOW_CHUNK];
};

static const char *const ca_variables[] = { "SSL_CERT_FILE", "CURL_CA_BUNDLE",
	"GIT_SSL_CAINFO", "REQUESTS_CA_BUNDLE", "PIP_CERT",
	"NODE_EXTRA_CA_CERTS", "npm_config_cafile", "CARGO_HTTP_CAINFO" };

static void
log_connection(const struct stream *stream, const char *outcome)
{
	struct buf fields = { 0 };

	fields_add_text(&fields, "host", stream->to.host);
	fields_add_integer(&fields, "port", stream->to.port);
	fields_add_bool(&fields, "broker", stream->to_broker);
	if (stream->slot >= FLOW_SLOTS)
		fields_add_bool(&fields, "published", true);
	fields_add_text(&fields, "outcome", outcome);
	fields_add_integer(&fields, "sent", (int64_t)stream->sent);
	fields_add_integer(&fields, "received", (int64_t)stream->received);
	fields_add_integer(
	    &fields, "ms", (int64_t)(io_now_ms() - stream->started));
	child_log(stream->streams->hub, "connection", &fields);
}

static void
drop_socket(struct stream *stream)
{
	if (stream->state == STREAM_OPEN) {
		event_free(stream->readable);
		event_free(stream->writable);
	}
	flow_close(&stream->flow);
	stream->state = STREAM_CLOSED;
}

static void
release(struct stream *stream)
{
	stream->streams->slots[stream->slot] = NULL;
	free(stream);
}

static void
stream_close(struct stream *stream, const char *outcome, struct str refusal)
{
	drop_socket(stream);
	log_connection(stream, outcome);
	SEND(stream->streams->hub, PROC_RUNNER, stream_close,
	    .slot = stream->slot, .refusal = refusal);
	if (stream->runner_closed)
		release(stream);
}

/* Write what can be written, then close, or wait for what is needed next. */
static void
advance(struct stream *stream)
{
	struct flow *flow = &stream->flow;
	size_t credit = flow_write(flow);

	if (stream->runner_closed || flow_finished(flow)) {
		stream_close(stream, "closed", STR(""));
		return;
	}
	if (credit > 0)
		SEND(stream->streams->hub, PROC_RUNNER, stream_credit,
		    .slot = stream->slot, .count = credit);
	events_enable(stream->readable,
	    flow_can_read(flow) && stream->streams->retry_ms == 0);
	events_enable(stream->writable, flow->pending.len > 0);
}

static bool
congested(const struct streams *streams)
{
	return channel_queued(streams->hub, PROC_RUNNER) > QUEUE_MAX;
}

static void
on_retry(evutil_socket_t fd UNUSED, short what UNUSED, void *argument)
{
	struct streams *streams = argument;

	if (congested(streams)) {
		if (streams->retry_ms < QUEUE_RETRY_MAX_MS)
			streams->retry_ms *= 2;
		events_delay(streams->retry, streams->retry_ms);
		return;
	}
	streams->retry_ms = 0;
	for (size_t i = 0; i < FLOW_ALL_SLOTS; i++)
		if (streams->slots[i] != NULL &&
		    streams->slots[i]->state == STREAM_OPEN)
			advance(streams->slots[i]);
}

static void
on_readable(evutil_socket_t fd UNUSED, short what UNUSED, void *argument)
{
	struct stream *stream = argument;
	struct streams *streams = stream->streams;
	struct str bytes;

	if (streams->retry_ms == 0 && congested(streams)) {
		streams->retry_ms = QUEUE_RETRY_MS;
		events_delay(streams->retry, streams->retry_ms);
	}
	if (streams->retry_ms == 0 &&
	    flow_read(&stream->flow, streams->space, &bytes)) {
		stream->received += bytes.len;
		SEND(streams->hub, PROC_RUNNER, stream_data,
		    .slot = stream->slot, .bytes = bytes);
	}
	advance(stream);
}

static void
on_writable(evutil_socket_t fd UNUSED, short what UNUSED, void *stream)
{
	advance(stream);
}

static struct stream *
stream_new(struct streams *streams, uint64_t slot, const struct authority *to)
{
	struct stream *stream = xcalloc(1, sizeof(*stream));

	stream->streams = streams;
	stream->slot = slot;
	stream->to = *to;
	stream->flow.fd = -1;
	stream->started = io_now_ms();
	streams->slots[slot] = stream;
	return stream;
}

static void
stream_begin(struct stream *stream)
{
	struct event_base *base = stream->streams->hub->base;
	int fd = stream->flow.fd;

	stream->state = STREAM_OPEN;
	stream->readable =
	    events_socket(base, fd, EV_READ, on_readable, stream);
	stream->writable =
	    events_socket(base, fd, EV_WRITE, on_writable, stream);
	advance(stream);
}

bool
streams_accept(struct streams *streams, int listener, unsigned port)
{
	uint64_t slot = FLOW_SLOTS;
	struct stream *stream;
	int fd;

	while (streams->slots[slot] != NULL)
		if (++slot == FLOW_ALL_SLOTS)
			return false;
	fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
	if (fd == -1)
		return errno == EAGAIN || errno == ECONNABORTED;
	stream =
	    stream_new(streams, slot, &(struct authority){ "localhost", port });
	stream->flow.fd = fd;
	SEND(
	    streams->hub, PROC_RUNNER, stream_open, .slot = slot, .port = port);
	stream_begin(stream);
	return true;
}

static void
on_open(struct streams *streams, const struct imsg *message)
{
	uint64_t slot = message->stream_open.slot;
	bool to_broker = message->stream_open.to_broker != 0;
	struct authority to = { "", 0 };
	struct stream *stream;

	if (slot >= FLOW_SLOTS || streams->slots[slot] != NULL)
		channel_violation(message, "the slot is not free");
	if (streams->conf->network == NETWORK_NONE ||
	    (to_broker && streams->conf->credential_count == 0))
		channel_violation(message, "there is no such listener");
	if (!to_broker &&
	    authority_set(&to, message->stream_open.host,
		message->stream_open.port) != NULL)
		channel_violation(message, "bad host or port");
	stream = stream_new(streams, slot, &to);
	stream->id = ++streams->last_id;
	stream->to_broker = to_broker;
	SEND(streams->hub, PROC_POLICY, connect, .id = stream->id,
	    .to_broker = to_broker, .port = to.port, .host = str_from(to.host));
}

static struct stream *
by_id(const struct streams *streams, const struct imsg *message, uint64_t id)
{
	for (size_t i = 0; i < FLOW_SLOTS; i++) {
		struct stream *stream = streams->slots[i];

		if (stream != NULL && stream->id == id &&
		    stream->state == STREAM_DECIDING)
			return stream;
	}
	channel_violation(message, "no stream waits for it");
}

static struct stream *
by_slot(
    const struct streams *streams, const struct imsg *message, uint64_t slot)
{
	struct stream *stream =
	    slot < FLOW_ALL_SLOTS ? streams->slots[slot] : NULL;

	if (stream == NULL || stream->runner_closed ||
	    (stream->state == STREAM_DECIDING &&
		message->type != MSG_stream_close))
		channel_violation(message, "the stream is not open");
	return stream;
}

static void
on_socket(struct streams *streams, const struct imsg *message)
{
	struct stream *stream = by_id(streams, message, message->socket.id);

	stream->flow.fd = message->fd;
	if (stream->runner_closed) {
		stream_close(stream, "abandoned", STR(""));
		return;
	}
	io_nonblock(message->fd);
	SEND(streams->hub, PROC_RUNNER, stream_ready, .slot = stream->slot);
	stream_begin(stream);
}

static void
on_data(struct streams *streams, const struct imsg *message)
{
	struct stream *stream =
	    by_slot(streams, message, message->stream_data.slot);

	if (stream->state == STREAM_CLOSED)
		return;
	if (!flow_take_data(&stream->flow, message->stream_data.bytes))
		channel_violation(message, "it is past the window or the end");
	stream->sent += message->stream_data.bytes.len;
	advance(stream);
}

static void
on_credit(struct streams *streams, const struct imsg *message)
{
	struct stream *stream =
	    by_slot(streams, message, message->stream_credit.slot);

	if (stream->state == STREAM_CLOSED)
		return;
	if (!flow_take_credit(&stream->flow, message->stream_credit.count))
		channel_violation(message, "that much was never sent");
	advance(stream);
}

/* A slot is kept until policy has answered, which bounds what it is asked. */
static void
on_close(struct streams *streams, const struct imsg *message)
{
	struct stream *stream =
	    by_slot(streams, message, message->stream_close.slot);

	stream->runner_closed = true;
	if (stream->state == STREAM_CLOSED)
		release(stream);
	else if (stream->state == STREAM_OPEN)
		advance(stream);
}

void
streams_message(struct streams *streams, const struct imsg *message)
{
	switch (message->type) {
	case MSG_socket:
		on_socket(streams, message);
		break;
	case MSG_refusal:
		stream_close(by_id(streams, message, message->refusal.id),
		    "refused", message->refusal.reason);
		break;
	case MSG_stream_open:
		on_open(streams, message);
		break;
	case MSG_stream_data:
		on_data(streams, message);
		break;
	case MSG_stream_credit:
		on_credit(streams, message);
		break;
	case MSG_stream_close:
		on_close(streams, message);
		break;
	default:
		channel_violation(message, "it is not about a stream");
	}
}

struct streams *
streams_new(struct hub *hub, const struct conf *conf, const struct setup *setup)
{
	struct streams *streams = xcalloc(1, sizeof(*streams));

	streams->hub = hub;
	streams->conf = conf;
	streams->token = setup->token;
	streams->retry = evtimer_new(hub->base, on_retry, streams);
	return streams;
}

static void
add_variable(struct buf *environment, const char *name, const char *value)
{
	buf_printf(environment, "%s=%s", name, value);
	buf_add_byte(environment, '\0');
}

const struct authority *
streams_local_permit(const struct conf_rule *rule)
{
	const struct authority *at = &rule->host.at;

	if (rule->class != CLASS_CONNECT || rule->verdict != VERDICT_PERMIT ||
	    rule->named != NAMED_NONE || !host_pattern_is_exact(&rule->host))
		return NULL;
	return loopback_is_usual(at->host) ? at : NULL;
}

/*
 * The runner cannot listen on such a port, so it takes the proxy to get there.
 */
static bool
permits_privileged_port(const struct conf *conf)
{
	const struct authority *at;

	for (size_t i = 0; i < conf->rule_count; i++)
		if ((at = streams_local_permit(&conf->rules[i])) != NULL &&
		    at->port < PRIVILEGED_PORTS)
			return true;
	return false;
}

void
streams_setup(
    const struct streams *streams, struct buf *proxy, struct buf *environment)
{
	const struct conf *conf = streams->conf;

	if (conf->network == NETWORK_NONE)
		return;
	for (size_t i = 0; conf->ca_file != NULL && i < NITEMS(ca_variables);
	     i++)
		add_variable(environment, ca_variables[i], STREAMS_CA_FILE);
	/* Under a bridge, ours is still the way to the workstation's proxy. */
	if (conf->network == NETWORK_PROXY || conf->proxy != NULL) {
		fields_add_bool(proxy, "proxy", true);
		fields_add_bool(
		    proxy, "proxy_loopback", permits_privileged_port(conf));
		/* A named image has its own configuration of ssh. */
		if (conf->image != NULL)
			add_variable(
			    environment, "GIT_SSH_COMMAND", GIT_SSH_COMMAND);
	}
	for (size_t i = 0; i < conf->credential_count; i++) {
		const struct conf_credential *one = &conf->credentials[i];
		struct buf names = { 0 };

		add_variable(environment, one->env, streams->token);
		fields_add_text(&names, "name", one->name);
		fields_add_text(&names, "variable", one->env);
		fields_add_object(proxy, "credential", buf_str(&names));
		buf_free(&names);
	}
}

void
streams_free(struct streams *streams)
{
	for (size_t i = 0; i < FLOW_ALL_SLOTS; i++) {
		struct stream *stream = streams->slots[i];

		if (stream == NULL)
			continue;
		if (stream->state != STREAM_CLOSED)
			log_connection(stream,
			    stream->state == STREAM_OPEN ? "closed" :
							   "abandoned");
		drop_socket(stream);
		release(stream);
	}
	event_free(streams->retry);
	free(streams);
}
