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
endpoint_start(
    struct endpoint *endpoint, const struct endpoint_request *request)
{
	struct buf url = { 0 }, headers = { 0 };

	buf_printf(&url, "%s%s", request->url, endpoint->conf->url_query);
	add_headers(&headers, endpoint, request);
	endpoint->unreachable = request->unreachable;
	endpoint->context = request->context;
	endpoint->transfer = http_start(endpoint->http,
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
endpoint_dial(struct endpoint *endpoint)
{
	endpoint->is_dialing = true;
	SEND(endpoint->hub, PROC_DIAL, dial_model, .id = ++endpoint->dial_id);
}

void
endpoint_done(struct endpoint *endpoint)
{
	endpoint->transfer = NULL;
	endpoint->is_dialing = false;
}

void
endpoint_cancel(struct endpoint *endpoint)
{
	if (endpoint->transfer != NULL)
		http_cancel(endpoint->transfer);
	endpoint_done(endpoint);
}

/* An answer may be for a request that has since been given up. */
static bool
is_awaited(struct endpoint *endpoint, const struct imsg *message, uint64_t id)
{
	if (id == 0 || id > endpoint->dial_id)
		channel_violation(message, "nothing was dialed");
	if (!endpoint->is_dialing || id != endpoint->dial_id)
		return false;
	endpoint->is_dialing = false;
	return true;
}

void
endpoint_socket(struct endpoint *endpoint, const struct imsg *message)
{
	if (is_awaited(endpoint, message, message->socket.id))
		http_give_socket(endpoint->transfer, message->fd);
	else
		close(message->fd);
}

void
endpoint_dial_failed(struct endpoint *endpoint, const struct imsg *message)
{
	if (!is_awaited(endpoint, message, message->dial_failed.id))
		return;
	endpoint_cancel(endpoint);
	endpoint->unreachable(endpoint->context, message);
}
