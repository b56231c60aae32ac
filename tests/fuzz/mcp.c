/*
 * An MCP server's output, a message on each line.  Whatever it is, the client
 * sends only whole lines and headers, and passes on only what fits its
 * messages.
 */
#include <stdlib.h>

#include "imsg/mcp.h"
#include "lib/base/fields.h"
#include "lib/text/escape.h"
#include "mcp-proc/client.h"

int LLVMFuzzerTestOneInput(const uint8_t *, size_t);

static void
require(bool condition)
{
	if (!condition)
		abort();
}

static void
on_send(void *context UNUSED, const struct outgoing *message)
{
	struct str rest = message->headers, line;

	require(str_ends(message->body, "}") &&
	    !str_has_byte(message->body, '\n') && !str_has_byte(rest, '\r'));
	while (str_split(&rest, '\n', &line))
		require(str_is_nocase(str_slice(line, 0, 4), "Mcp-"));
}

static void
on_forget(void *context UNUSED, uint64_t id)
{
	require(id != 0);
}

static void
on_listed(void *context UNUSED, const struct listing *listing)
{
	struct str tools = buf_str(&listing->tools), rest = tools;
	struct buf text = { 0 };
	struct field tool;

	require(fields_valid(tools) && !listing_differs(tools, tools, &text));
	while (fields_next(&rest, &tool)) {
		struct str schema = fields_string(tool.bytes, "schema");

		escape_reveal(&text, schema);
		require(str_equal(buf_str(&text), schema) &&
		    mcp_is_tool_name(fields_string(tool.bytes, "name")));
		buf_free(&text);
	}
}

static void
on_words(void *context UNUSED, struct str words)
{
	require(words.len > 0);
}

static void
on_result(void *calling, const struct content *content)
{
	require(*(bool *)calling && fields_valid(buf_str(&content->images)) &&
	    content->text.len <= CONTENT_TEXT_MAX);
	*(bool *)calling = false;
}

/* A line that is one of these letters stands for something else's doing. */
static void
take_line(struct client *client, struct str line, bool *calling)
{
	if (str_is(line, "c") && !*calling) {
		*calling = true;
		client_call(client, STR("t"),
		    STR("{\"a\":\"x\\ny\",\"b\":{\"c\":1},\"d\":true}"));
	} else if (str_is(line, "x")) {
		*calling = false;
		client_cancel(client);
	} else if (str_is(line, "i") && client->state == CLIENT_PROBING) {
		client_initialize(client);
	} else if (str_is(line, "u") || str_is(line, "e")) {
		client_unanswered(
		    client, client->last_id, STR("lost"), str_is(line, "e"));
	} else {
		client_take(client, line);
	}
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct client_handlers handlers = { on_send, on_forget,
		on_listed, on_words, on_result, on_words };
	struct str rest = { (const char *)data, size }, line;
	bool calling = false;
	struct client client = {
		.handlers = &handlers, .context = &calling, .over_http = true
	};

	client_probe(&client);
	while (client.state != CLIENT_DOWN && str_split(&rest, '\n', &line))
		take_line(&client, line, &calling);
	client_free(&client);
	return 0;
}
