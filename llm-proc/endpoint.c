/* Send a request to the model server.  Only here is the key put on the wire. */
#include <string.h>
#include <unistd.h>

#include "llm-proc/endpoint.h"

void
endpoint_init(
    struct endpoint *endpoint, struct hub *hub, const struct conf *conf)
{
	*endpoint = (struct endpoint){
		.hub = hub, .conf = conf, .http = http_new(hub->base)
	};
	if (strncasecmp(conf->url, "https:", STR("https:").len) == 0)
		http_trust(endpoint->http, conf->ca_file);
}

bool
endpoint_sends_key(const struct endpoint *endpoint)
{
	return endpoint->key.len > 0 && conf_may_send_key(endpoint->conf);
}

/* The key comes last, so that a growing buffer leaves no copy of it behind. */
static void
add_headers(struct buf *out, const struct endpoint *endpoint,
    const struct endpoint_request *request)
{
	const struct conf *conf = endpoint->conf;
	const char *name =
	    conf->key_header != NULL ? conf->key_header : request->key_header;

	if (request->body.len > 0)
		buf_add_text(out, "Content-Type: application/json\n");
	buf_add_text(out, "User-Agent: agentd/" VERSION "\n");
	buf_add_str(out, request->headers);
	for (size_t i = 0; i < conf->header_count; i++)
		buf_printf(out, "%s: %s\n", conf->headers[i].name,
		    conf->headers[i].value);
	if (endpoint_sends_key(endpoint))
		buf_printf(out, "%s: %s%.*s\n", name,
		    strcasecmp(name, "Authorization") == 0 ? "Bearer " : "",
		    STR_ARG(endpoint->key));
}

void
transfer_init(struct transfer *transfer, struct endpoint *endpoint)
{
	*transfer = (struct transfer){ .endpoint = endpoint,
		.next = endpoint->transfers };
	endpoint->transfers = transfer;
}

void
transfer_start(
    struct transfer *transfer, const struct endpoint_request *request)
{
	struct endpoint *endpoint = transfer->endpoint;
	struct buf url = { 0 }, headers = { 0 };

	buf_printf(&url, "%s%s", request->url, endpoint->conf->url_query);
	add_headers(&headers, endpoint, request);
	transfer->unreachable = request->unreachable;
	transfer->context = request->context;
	transfer->http = http_start(endpoint->http,
	    &(struct http_request){
		.method = request->body.len > 0 ? "POST" : NULL,
		.url = url.ptr,
		.headers = buf_str(&headers),
		.body =
		    request->body.len > 0 ? request->body : (struct str){ 0 },
		.reuse = true },
	    -1, request->handlers, request->context);
	explicit_bzero(headers.ptr, headers.len);
	buf_free(&headers);
	buf_free(&url);
}

void
transfer_dial(struct transfer *transfer)
{
	struct endpoint *endpoint = transfer->endpoint;

	transfer->dial_id = ++endpoint->last_dial_id;
	SEND(endpoint->hub, PROC_DIAL, dial_model, .id = transfer->dial_id);
}

void
transfer_done(struct transfer *transfer)
{
	transfer->http = NULL;
	transfer->dial_id = 0;
}

void
transfer_cancel(struct transfer *transfer)
{
	if (transfer->http != NULL)
		http_cancel(transfer->http);
	transfer_done(transfer);
}

/* NULL if the answer is for a request that has since been given up. */
static struct transfer *
take_answer(struct endpoint *endpoint, const struct imsg *message, uint64_t id)
{
	struct transfer *transfer = endpoint->transfers;

	if (id == 0 || id > endpoint->last_dial_id)
		channel_violation(message, "nothing was dialed");
	while (transfer != NULL && transfer->dial_id != id)
		transfer = transfer->next;
	if (transfer != NULL)
		transfer->dial_id = 0;
	return transfer;
}

void
endpoint_socket(struct endpoint *endpoint, const struct imsg *message)
{
	struct transfer *transfer =
	    take_answer(endpoint, message, message->socket.id);

	if (transfer != NULL)
		http_give_socket(transfer->http, message->fd);
	else
		close(message->fd);
}

void
endpoint_dial_failed(struct endpoint *endpoint, const struct imsg *message)
{
	struct transfer *transfer =
	    take_answer(endpoint, message, message->dial_failed.id);

	if (transfer == NULL)
		return;
	transfer_cancel(transfer);
	transfer->unreachable(transfer->context, message);
}
