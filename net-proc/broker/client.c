/*
 * Carry one request upstream and its reply back.  The secret is added only
 * once policy has permitted the request, and leaves only over verified TLS.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lib/base/events.h"
#include "lib/net/http.h"
#include "lib/net/request.h"
#include "net-proc/broker/client.h"

#define BUFFER_MAX (64 * KIB) /* each way; then the other side must wait */
#define SILENCE_SECONDS 300

struct client {
	TAILQ_ENTRY(client) link;
	struct broker *broker;
	uint64_t id;
	uint64_t holder; /* the process at the socket's other end */
	enum client_phase phase;
	int fd;
	int upstream; /* the socket, until the transfer takes it */
	struct event *readable;
	struct event *writable;
	struct event *silence;
	struct buf input;
	struct buf output;
	bool input_ended;
	struct use use;
	struct http_transfer *transfer;
	bool paused;
	struct buf reply_headers;
	bool replying; /* the reply has begun, so a failure can only cut it */
	bool chunked;
	/* The reply's encoding would hide a secret from the scrubber. */
	bool unreadable;
	struct scrubber scrubber;
};

static void
update_events(struct client *client)
{
	bool waiting =
	    client->phase >= CLIENT_QUEUED && client->phase < CLIENT_FORWARDING;

	events_enable(client->readable,
	    !waiting && !client->input_ended && client->input.len < BUFFER_MAX);
	events_enable(client->writable,
	    client->output.len > 0 || client->phase == CLIENT_CLOSING);
	if (waiting)
		events_enable(client->silence, false);
	else
		events_delay(client->silence, SILENCE_SECONDS * 1000);
}

static void
ask_for_queued(struct broker *broker)
{
	struct client *client;

	TAILQ_FOREACH (client, &broker->clients, link) {
		if (client->phase != CLIENT_QUEUED ||
		    broker->active == CLIENTS_ACTIVE_MAX)
			continue;
		client->phase = CLIENT_DECIDING;
		broker->active++;
		SEND(&broker->hub, PROC_POLICY, use, .id = client->id,
		    .holder = client->holder,
		    .name = str_from(client->use.credential->conf->name),
		    .method = buf_str(&client->use.method),
		    .path = buf_str(&client->use.path));
	}
}

static void
begin_closing(struct client *client)
{
	bool was_active = client->phase >= CLIENT_DECIDING &&
	    client->phase <= CLIENT_FORWARDING;

	if (client->transfer != NULL)
		http_cancel(client->transfer);
	client->transfer = NULL;
	client->phase = CLIENT_CLOSING;
	update_events(client);
	if (was_active) {
		client->broker->active--;
		ask_for_queued(client->broker);
	}
}

static void
release(struct client *client)
{
	begin_closing(client);
	TAILQ_REMOVE(&client->broker->clients, client, link);
	client->broker->count--;
	event_free(client->readable);
	event_free(client->writable);
	event_free(client->silence);
	close(client->fd);
	buf_free(&client->input);
	buf_free(&client->output);
	buf_free(&client->reply_headers);
	use_free(&client->use);
	credential_scrubber_free(&client->scrubber);
	free(client);
}

static void
refuse(struct client *client, unsigned status, struct str why)
{
	if (!client->replying)
		request_refuse(&client->output, status, why);
	begin_closing(client);
}

static void
on_header(void *context, struct str name, struct str value)
{
	struct client *client = context;

	if (str_is_nocase(name, "Transfer-Encoding") &&
	    !str_is_nocase(value, "chunked"))
		client->unreadable = true;
	use_reply_header(&client->reply_headers, &client->use, name, value);
}

static enum http_flow
on_head(void *context, int status)
{
	struct client *client = context;

	if (client->unreadable)
		return HTTP_STOP;
	client->replying = true;
	client->chunked = !client->use.old_version && status != 204 &&
	    status != 304 && !str_is(buf_str(&client->use.method), "HEAD");
	buf_printf(&client->output,
	    "HTTP/1.1 %d \r\n%s%sConnection: close\r\n\r\n", status,
	    buf_text(&client->reply_headers),
	    client->chunked ? "Transfer-Encoding: chunked\r\n" : "");
	update_events(client);
	return HTTP_GO_ON;
}

static void
add_content(struct client *client, struct str bytes, bool last)
{
	struct buf clean = { 0 };

	credential_scrub_part(
	    &clean, client->use.credential, &client->scrubber, bytes, last);
	if (client->chunked && clean.len > 0) {
		buf_printf(&client->output, "%zx\r\n", clean.len);
		buf_add_text(&clean, "\r\n");
	}
	buf_add_str(&client->output, buf_str(&clean));
	if (client->chunked && last)
		buf_add_text(&client->output, "0\r\n\r\n");
	buf_free(&clean);
}

static enum http_flow
on_data(void *context, struct str bytes)
{
	struct client *client = context;

	if (client->output.len >= BUFFER_MAX) {
		client->paused = true;
		return HTTP_PAUSE;
	}
	add_content(client, bytes, false);
	update_events(client);
	return HTTP_GO_ON;
}

/* A body that is malformed or cut short must never look whole upstream. */
static size_t
on_pull(void *context, char *space, size_t size)
{
	struct client *client = context;
	struct body *body = &client->use.body;
	struct str rest = buf_str(&client->input);
	struct str content = body_take(body, &rest, size);

	if (content.len > 0)
		memcpy(space, content.ptr, content.len);
	buf_consume(&client->input, client->input.len - rest.len);
	update_events(client);
	if (content.len > 0 || body->state == BODY_NONE)
		return content.len;
	if (client->input_ended)
		body->state = BODY_BAD;
	if (body->state == BODY_BAD)
		events_delay(client->silence, 0);
	client->paused = true;
	return HTTP_PULL_PAUSE;
}

static void
on_done(void *context, const struct http_result *result)
{
	struct client *client = context;
	const struct credential *credential = client->use.credential;
	struct buf why = { 0 };

	client->transfer = NULL;
	if (result->failure == HTTP_OK && client->replying) {
		add_content(client, STR(""), true);
		begin_closing(client);
		return;
	}
	buf_printf(&why, "no good reply from %s: ", credential->url.at.host);
	credential_scrub(&why, credential,
	    str_from(client->unreadable ? "its encoding is not supported" :
					  result->error));
	refuse(client, 502, buf_str(&why));
	buf_free(&why);
}

static void
on_silence(evutil_socket_t fd UNUSED, short what UNUSED, void *argument)
{
	struct client *client = argument;

	if (client->phase != CLIENT_FORWARDING)
		release(client);
	else if (client->use.body.state == BODY_BAD)
		refuse(client, 400, STR("the body is malformed or cut short"));
	else
		refuse(client, 504, STR("nothing moved for 300 seconds"));
}

/* libcurl may call back, but never finishes a transfer from within. */
static void
resume(struct client *client)
{
	if (client->transfer == NULL || !client->paused)
		return;
	client->paused = false;
	http_resume(client->transfer);
}

static void
take_head(struct client *client, size_t length)
{
	struct buf why = { 0 };
	unsigned status = use_parse(&client->use, &client->broker->vault,
	    str_slice(buf_str(&client->input), 0, length), &why);

	buf_consume(&client->input, length);
	if (status != 0) {
		refuse(client, status, buf_str(&why));
	} else {
		client->phase = CLIENT_QUEUED;
		ask_for_queued(client->broker);
	}
	buf_free(&why);
}

static void
on_readable(evutil_socket_t fd, short what UNUSED, void *argument)
{
	struct client *client = argument;
	struct buf *input = &client->input;
	ssize_t count = read(fd, buf_reserve(input, BUFFER_MAX), BUFFER_MAX);
	size_t length;

	if (count < 0 && errno == EAGAIN)
		return;
	buf_commit(input, count > 0 ? (size_t)count : 0);
	client->input_ended = count <= 0;
	if (client->phase == CLIENT_HEAD) {
		length = request_head_length(buf_str(input));
		if (length > 0 || input->len > REQUEST_HEAD_MAX)
			take_head(client, length > 0 ? length : input->len);
		else if (client->input_ended)
			begin_closing(client);
	} else if (client->phase == CLIENT_CLOSING ||
	    client->use.body.state == BODY_NONE) {
		buf_truncate(input, 0); /* there is no second request */
	}
	update_events(client);
	resume(client);
}

static void
on_writable(evutil_socket_t fd, short what UNUSED, void *argument)
{
	struct client *client = argument;
	struct buf *output = &client->output;
	ssize_t count = send(fd, buf_text(output), output->len, MSG_NOSIGNAL);

	if (count < 0 && errno == EAGAIN)
		return;
	buf_consume(output, count > 0 ? (size_t)count : 0);
	if (count < 0 ||
	    (client->phase == CLIENT_CLOSING && output->len == 0)) {
		release(client);
		return;
	}
	update_events(client);
	if (output->len < BUFFER_MAX)
		resume(client);
}

void
client_on_new(void *context, const struct imsg *message)
{
	struct broker *broker = context;
	struct event_base *base = broker->hub.base;
	struct client *client;

	if (broker->count == CLIENTS_MAX) {
		close(message->fd);
		return;
	}
	client = xcalloc(1, sizeof(*client));
	client->broker = broker;
	client->id = ++broker->last_id;
	client->holder = message->broker_client.holder;
	client->phase = CLIENT_HEAD;
	client->fd = message->fd;
	client->readable =
	    events_socket(base, client->fd, EV_READ, on_readable, client);
	client->writable =
	    events_socket(base, client->fd, EV_WRITE, on_writable, client);
	client->silence = evtimer_new(base, on_silence, client);
	TAILQ_INSERT_TAIL(&broker->clients, client, link);
	broker->count++;
	update_events(client);
}

static struct client *
find(const struct broker *broker, uint64_t id)
{
	struct client *client;

	TAILQ_FOREACH (client, &broker->clients, link)
		if (client->id == id)
			break;
	return client;
}

unsigned
client_phase(void *context, const struct imsg *message)
{
	const struct client *client = NULL;

	if (message->type == MSG_use_permit)
		client = find(context, message->use_permit.id);
	else if (message->type == MSG_socket)
		client = find(context, message->socket.id);
	else if (message->type == MSG_refusal)
		client = find(context, message->refusal.id);
	return client != NULL ? client->phase : CLIENT_NONE;
}

static void
forward(struct client *client)
{
	static const struct http_handlers handlers = { .header = on_header,
		.head = on_head,
		.data = on_data,
		.pull = on_pull,
		.done = on_done };
	struct use *use = &client->use;
	struct http_request request = { .method = buf_text(&use->method),
		.url = buf_text(&use->url),
		.streamed = use->has_body,
		.streamed_length = use->length,
		.decompress = true };

	buf_printf(&use->headers, "%s: %s%.*s\n", use->credential->conf->header,
	    use->credential->conf->prefix, STR_ARG(use->credential->secret));
	request.headers = buf_str(&use->headers);
	client->transfer = http_start(client->broker->http, &request,
	    client->upstream, &handlers, client);
	explicit_bzero(use->headers.ptr, use->headers.len);
	client->phase = CLIENT_FORWARDING;
	if (use->expects_continue)
		buf_add_text(&client->output, "HTTP/1.1 100 Continue\r\n\r\n");
	update_events(client);
}

void
client_on_permit(void *context, const struct imsg *message)
{
	struct client *client = find(context, message->use_permit.id);

	if (client->phase == CLIENT_CONNECTED)
		forward(client);
	else
		client->phase = CLIENT_PERMITTED;
}

void
client_on_socket(void *context, const struct imsg *message)
{
	struct client *client = find(context, message->socket.id);

	client->upstream = message->fd;
	if (client->phase == CLIENT_PERMITTED)
		forward(client);
	else
		client->phase = CLIENT_CONNECTED;
}

void
client_on_refusal(void *context, const struct imsg *message)
{
	refuse(
	    find(context, message->refusal.id), 403, message->refusal.reason);
}
