/* JSON-RPC with one server: the handshake, the list of tools, and calls. */
#include <inttypes.h>
#include <string.h>

#include "lib/text/json.h"
#include "lib/text/utf8.h"
#include "mcp-proc/client.h"
#include "mcp-proc/headers.h"
#include "mcp-proc/limits.h"

#define META "\"io.modelcontextprotocol/"
#define OURSELVES "{\"name\":\"agentd\",\"version\":\"" VERSION "\"}"
#define NO_SUCH_METHOD (-32601)
#define WRONG_VERSION (-32022)
#define QUOTED_MAX (2 * KIB) /* of the server's words, in an error */

static const char modern[] = "2026-07-28";
/* The newest first. */
static const char *const legacy[] = { "2025-11-25", "2025-06-18", "2025-03-26",
	"2024-11-05" };

void
client_give_up(struct client *client, const char *format, ...)
{
	struct buf reason = { 0 };
	va_list arguments;

	if (client->state == CLIENT_DOWN)
		return;
	client->state = CLIENT_DOWN;
	va_start(arguments, format);
	buf_vprintf(&reason, format, arguments);
	va_end(arguments);
	client->handlers->down(client->context, buf_str(&reason));
	buf_free(&reason);
}

/* body is freed. */
static void
transmit(struct client *client, struct buf *body, struct outgoing message,
    const char *version)
{
	struct buf headers = { 0 };

	if (version != NULL)
		headers_add(
		    &headers, "MCP-Protocol-Version", str_from(version));
	buf_add_str(&headers, message.headers);
	message.body = buf_str(body);
	message.headers = buf_str(&headers);
	client->handlers->send(client->context, &message);
	buf_free(&headers);
	buf_free(body);
}

/* members are those of params, with no braces.  Returns the request's id. */
static uint64_t
request(struct client *client, const char *method, struct str members)
{
	const char *version =
	    client->state == CLIENT_PROBING ? modern : client->version;
	bool is_call = strcmp(method, "tools/call") == 0;
	struct buf body = { 0 }, headers = { 0 }, meta = { 0 };
	uint64_t id = ++client->last_id;

	if (is_call)
		buf_printf(&meta, ",\"progressToken\":%" PRIu64, id);
	if (version == modern) {
		buf_printf(&meta,
		    "," META "protocolVersion\":\"%s\"," META
		    "clientCapabilities\":{}," META "clientInfo\":" OURSELVES,
		    modern);
		headers_add(&headers, "Mcp-Method", str_from(method));
	}
	if (version == modern && is_call && client->over_http) {
		headers_add(&headers, "Mcp-Name", buf_str(&client->tool));
		headers_add_arguments(&headers,
		    listing_schema(buf_str(&client->listing.tools),
			buf_str(&client->tool)),
		    buf_str(&client->arguments));
	}
	buf_printf(&body,
	    "{\"jsonrpc\":\"2.0\",\"id\":%" PRIu64
	    ",\"method\":\"%s\",\"params\":{%.*s",
	    id, method, STR_ARG(members));
	if (meta.len > 0)
		buf_printf(&body, "%s\"_meta\":{%s}",
		    members.len > 0 ? "," : "", meta.ptr + 1);
	buf_add_text(&body, "}}");
	transmit(client, &body,
	    (struct outgoing){ .id = id,
		.headers = buf_str(&headers),
		.opens_session = client->state == CLIENT_INITIALIZING },
	    version);
	buf_free(&headers);
	buf_free(&meta);
	return id;
}

/* A notification, or an answer to the server. */
static void PRINTF(2, 3) tell(struct client *client, const char *format, ...)
{
	struct buf body = { 0 };
	va_list arguments;

	buf_add_text(&body, "{\"jsonrpc\":\"2.0\",");
	va_start(arguments, format);
	buf_vprintf(&body, format, arguments);
	va_end(arguments);
	buf_add_byte(&body, '}');
	transmit(client, &body, (struct outgoing){ 0 }, client->version);
}

void
client_probe(struct client *client)
{
	client->state = CLIENT_PROBING;
	client->probe = request(client, "server/discover", STR(""));
}

void
client_initialize(struct client *client)
{
	struct buf members = { 0 };

	client->state = CLIENT_INITIALIZING;
	client->version = NULL;
	buf_printf(&members,
	    "\"protocolVersion\":\"%s\",\"capabilities\":{},\"clientInfo\":" OURSELVES,
	    legacy[0]);
	client->awaited = request(client, "initialize", buf_str(&members));
	buf_free(&members);
}

static void
list_page(struct client *client, json_object *cursor)
{
	struct buf members = { 0 };

	if (cursor == NULL) {
		listing_clear(&client->listing);
		client->pages = 0;
		client->stale = false;
	} else {
		buf_add_text(&members, "\"cursor\":");
		value_print(&members, cursor);
	}
	client->state = CLIENT_LISTING;
	client->awaited = request(client, "tools/list", buf_str(&members));
	buf_free(&members);
}

static void
end_call(struct client *client, struct content *content)
{
	if (client->state == CLIENT_CALLING)
		client->state = CLIENT_READY;
	buf_free(&client->tool);
	buf_free(&client->arguments);
	buf_free(&client->request_state);
	if (content == NULL)
		return;
	client->handlers->result(client->context, content);
	content_free(content);
}

static void
fail_call(struct client *client, struct str why)
{
	struct content content = { .failed = true };

	buf_printf(&content.text, "The call failed: %.*s", STR_ARG(why));
	end_call(client, &content);
}

static void
send_call(struct client *client)
{
	struct buf members = { 0 };

	if (client->tool.len == 0 || client->state != CLIENT_READY)
		return;
	if (++client->rounds > ROUNDS_MAX) {
		fail_call(client, STR("the server keeps asking for it again"));
		return;
	}
	buf_add_text(&members, "\"name\":");
	json_add_string(&members, buf_str(&client->tool));
	buf_printf(&members, ",\"arguments\":%s", buf_text(&client->arguments));
	if (client->request_state.len > 0)
		buf_printf(&members, ",\"requestState\":%s",
		    client->request_state.ptr);
	client->state = CLIENT_CALLING;
	client->awaited = request(client, "tools/call", buf_str(&members));
	buf_free(&members);
}

void
client_call(struct client *client, struct str tool, struct str arguments)
{
	buf_set(&client->tool, tool);
	buf_set(&client->arguments, arguments);
	client->rounds = 0;
	client->heard = 0;
	if (client->state == CLIENT_READY && client->stale)
		list_page(client, NULL);
	send_call(client);
}

void
client_cancel(struct client *client)
{
	if (client->state == CLIENT_CALLING) {
		/* The newer generation takes a closed stream for this. */
		if (client->version != modern || !client->over_http)
			tell(client,
			    "\"method\":\"notifications/cancelled\",\"params\":{\"requestId\":%" PRIu64
			    "}",
			    client->awaited);
		client->handlers->forget(client->context, client->awaited);
		client->awaited = 0;
	}
	end_call(client, NULL);
}

static void
take_probe(struct client *client, json_object *result)
{
	bool is_modern = false;

	client->probe = 0;
	for (size_t i = 0; i < value_length(result, "supportedVersions"); i++)
		is_modern |=
		    str_is(value_string(
			       value_item(result, "supportedVersions", i), ""),
			modern);
	if (!is_modern) {
		/* Unless that is under way already. */
		if (client->awaited == 0)
			client_initialize(client);
		return;
	}
	if (client->awaited != 0)
		client->handlers->forget(client->context, client->awaited);
	client->version = modern;
	list_page(client, NULL);
	if (json_object_get_boolean(
		value_at(result, "capabilities.tools.listChanged")))
		request(client, "subscriptions/listen",
		    STR("\"notifications\":{\"toolsListChanged\":true}"));
}

static void
take_handshake(struct client *client, json_object *result)
{
	struct str version = value_string(result, "protocolVersion");

	client->probe = 0;
	for (size_t i = 0; i < NITEMS(legacy); i++)
		if (str_is(version, legacy[i]))
			client->version = legacy[i];
	if (client->version == NULL) {
		client_give_up(client,
		    "it speaks protocol \"%.*s\", and agentd speaks %s to %s",
		    STR_ARG(utf8_head(version, 32)), legacy[NITEMS(legacy) - 1],
		    modern);
		return;
	}
	tell(client, "\"method\":\"notifications/initialized\"");
	list_page(client, NULL);
}

static void
take_page(struct client *client, json_object *result)
{
	json_object *cursor = value_at(result, "nextCursor");

	if (!listing_add_page(&client->listing, result, client->over_http) ||
	    ++client->pages > PAGES_MAX) {
		client_give_up(client,
		    "its list of tools passes %d tools, %d pages or %zu MiB",
		    LISTING_TOOLS_MAX, PAGES_MAX, LISTING_SIZE_MAX / MIB);
	} else if (json_object_is_type(cursor, json_type_string)) {
		list_page(client, cursor);
	} else {
		client->state = CLIENT_READY;
		client->handlers->listed(client->context, &client->listing);
		send_call(client);
	}
}

static void
take_result(struct client *client, json_object *result)
{
	json_object *wanted = value_object(result, "inputRequests");
	struct content content = { 0 };

	if (!str_is(value_string(result, "resultType"), "input_required")) {
		content_from_result(&content, result);
		end_call(client, &content);
	} else if (wanted != NULL && json_object_object_length(wanted) > 0) {
		fail_call(client,
		    STR("the server wants input from the user or the model, which agentd does not give it"));
	} else {
		buf_truncate(&client->request_state, 0);
		if (value_at(result, "requestState") != NULL)
			value_print(&client->request_state,
			    value_at(result, "requestState"));
		client->state = CLIENT_READY;
		send_call(client);
	}
}

static void
take_failure(struct client *client, int code, struct str why)
{
	/* A slow probe may have tied the server to the newer generation. */
	if (code == WRONG_VERSION && client->probe != 0)
		return;
	if (client->state == CLIENT_CALLING)
		fail_call(client, why);
	else if (client->state == CLIENT_LISTING && code == NO_SUCH_METHOD)
		client_give_up(client, "it offers no tools");
	else
		client_give_up(client, "%s failed: %.*s",
		    client->state == CLIENT_LISTING ? "tools/list" :
						      "initialize",
		    STR_ARG(why));
}

static void
take_answer(struct client *client, uint64_t id, json_object *message)
{
	json_object *result = value_object(message, "result");
	int code = json_object_get_int(value_at(message, "error.code"));
	struct buf why = { 0 };

	if (id == 0 || (id != client->probe && id != client->awaited))
		return;
	client->handlers->forget(client->context, id);
	if (id == client->probe) {
		take_probe(client, result);
		return;
	}
	client->awaited = 0;
	if (result == NULL) {
		buf_printf(&why, "%.*s (error %d)",
		    STR_ARG(utf8_head(
			value_string(message, "error.message"), QUOTED_MAX)),
		    code);
		take_failure(client, code, buf_str(&why));
	} else if (client->state == CLIENT_INITIALIZING) {
		take_handshake(client, result);
	} else if (client->state == CLIENT_LISTING) {
		take_page(client, result);
	} else {
		take_result(client, result);
	}
	buf_free(&why);
}

void
client_unanswered(
    struct client *client, uint64_t id, struct str why, bool expired)
{
	if (client->state == CLIENT_DOWN || id == 0)
		return;
	if (id == client->probe) {
		take_probe(client, NULL);
	} else if (id == client->awaited) {
		client->awaited = 0;
		if (expired && client->rounds++ < ROUNDS_MAX)
			client_initialize(client);
		else
			take_failure(client, 0, why);
	}
}

static void
take_progress(struct client *client, json_object *params)
{
	struct str words = value_string(params, "message");
	struct buf line = { 0 };
	double done, total;

	if (client->state != CLIENT_CALLING ||
	    value_count(params, "progressToken") != client->awaited ||
	    !value_amount(params, "progress", &done))
		return;
	buf_printf(&line, "%g", done);
	if (value_amount(params, "total", &total))
		buf_printf(&line, "/%g", total);
	buf_printf(&line, "%s%.*s", words.len > 0 ? " " : "",
	    STR_ARG(utf8_head(words, KIB)));
	client->handlers->progress(client->context, buf_str(&line));
	buf_free(&line);
}

static void
answer_server(struct client *client, json_object *id, struct str method)
{
	struct buf spelt = { 0 };

	value_print(&spelt, id);
	if (str_is(method, "ping"))
		tell(client, "\"id\":%s,\"result\":{}", spelt.ptr);
	else
		tell(client,
		    "\"id\":%s,\"error\":{\"code\":%d,\"message\":\"Method not found\"}",
		    spelt.ptr, NO_SUCH_METHOD);
	buf_free(&spelt);
}

static void
take_message(struct client *client, json_object *message)
{
	struct str method = value_string(message, "method");
	json_object *id = value_at(message, "id");

	if ((client->heard += MESSAGE_COST) > FLOOD_MAX)
		client_give_up(client, "it floods its output");
	if (client->state == CLIENT_DOWN)
		return;
	if (method.len == 0)
		take_answer(client, value_count(message, "id"), message);
	else if (id != NULL)
		answer_server(client, id, method);
	else if (str_is(method, "notifications/progress"))
		take_progress(client, value_at(message, "params"));
	else if (str_is(method, "notifications/tools/list_changed"))
		client->stale = true;
}

void
client_take(struct client *client, struct str text)
{
	json_object *value =
	    value_parse_within(text, MESSAGE_ITEMS_MAX, MESSAGE_DEPTH_MAX);

	client->heard += text.len;
	take_message(client, value);
	for (size_t i = 0; i < value_length(value, ""); i++)
		take_message(client, value_item(value, "", i));
	/* A stray line of logging is common, but this was meant for us. */
	if (value == NULL && str_starts(text, "{") &&
	    str_find(text, STR("\"jsonrpc\"")) != STR_NONE)
		client_unanswered(client, client->awaited,
		    STR("the server's message is not JSON, or has too many values or levels"),
		    false);
	json_object_put(value);
}

void
client_free(struct client *client)
{
	end_call(client, NULL);
	listing_clear(&client->listing);
}
