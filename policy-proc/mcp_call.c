/* A call of a pinned tool: its arguments, its way out, and its result. */
#include <stdlib.h>

#include "imsg/mcp.h"
#include "lib/text/json.h"
#include "policy-proc/mcp.h"

#define VALUES_MAX 32000
_Static_assert(VALUES_MAX + 64 < JSON_RECORD_VALUES_MAX,
    "the record of the call has more");

static const struct tool_spec search = { .name = "mcp_search",
	.class = CLASS_NONE,
	.subject = "query",
	.executor = EXECUTOR_MCP };

/* A call that is still this, once adopted, has named no tool. */
static const struct tool_spec call_by_name = { .name = "mcp_call",
	.class = CLASS_CALL,
	.subject = "name",
	.executor = EXECUTOR_MCP };

static void
unwrap(struct call *call)
{
	struct buf outer = call->arguments;
	struct field inner = { .type = FIELD_OBJECT };

	call->mcp = mcp_tools_find(call->session->mcp, call_argument(call));
	fields_find(buf_str(&outer), "arguments", &inner);
	if (inner.type != FIELD_OBJECT)
		call->mcp = NULL;
	if (call->mcp == NULL)
		return;
	call->arguments = (struct buf){ 0 };
	buf_set(&call->arguments, inner.bytes);
	buf_set(&call->name, str_from(call->mcp->offered));
	buf_free(&outer);
}

void
mcp_call_adopt(struct call *call)
{
	const struct mcp *mcp = call->session->mcp;
	struct str name = buf_str(&call->name);

	if (mcp->by_search && str_is(name, search.name)) {
		call->tool = search;
	} else if (mcp->by_search && str_is(name, call_by_name.name)) {
		call->tool = call_by_name;
		unwrap(call);
	} else {
		call->mcp = mcp_tools_find(mcp, name);
	}
	if (call->mcp != NULL)
		call->tool = (struct tool_spec){ .name = call->mcp->offered,
			.class = CLASS_CALL,
			.executor = EXECUTOR_MCP,
			.question = "Call this tool of an MCP server?" };
	if (call->mcp != NULL && fields_valid(buf_str(&call->arguments)))
		json_from_fields(&call->subject, buf_str(&call->arguments));
	else
		buf_set(&call->subject, call_argument(call));
}

static size_t
count_values(struct str list)
{
	struct field field;
	size_t count = 0;

	for (; fields_next(&list, &field); count++)
		if (field.type == FIELD_ARRAY || field.type == FIELD_OBJECT)
			count += count_values(field.bytes);
	return count;
}

static bool
can_be_logged(struct str arguments)
{
	struct buf record = { 0 };
	bool fits;

	fields_add_object(&record, "args", arguments);
	fits = fields_valid(buf_str(&record)) &&
	    count_values(arguments) <= VALUES_MAX;
	buf_free(&record);
	return fits;
}

static bool
fits_schema(struct call *call)
{
	struct helper *helper = &call->session->mcp->schema;
	struct imsg verdict;

	if (!helper_ask(helper,
		IMSG(schema_check, .schema = call->mcp->schema,
		    .arguments = buf_str(&call->subject)),
		MSG_schema_verdict, &verdict)) {
		buf_printf(&call->error,
		    "the arguments cannot be checked, since %s %s",
		    proc_name(helper->id), helper->fault);
		return false;
	}
	if (verdict.schema_verdict.fits == 0)
		buf_add_str(&call->error, verdict.schema_verdict.error);
	return verdict.schema_verdict.fits != 0;
}

/* The subject is the arguments' JSON: what is checked, shown and sent. */
bool
mcp_call_is_valid(struct call *call)
{
	struct str arguments = buf_str(&call->arguments);
	const char *error;

	if (call->error.len > 0)
		return false;
	if (!can_be_logged(arguments) || call->subject.len > MCP_ARGUMENTS_MAX)
		error = "the arguments are too large or too deeply nested";
	else if (redact_has_secret(&call->session->redactor, arguments))
		error =
		    "the arguments hold a configured secret, which no tool may be given";
	else if (call->tool.class == CLASS_NONE)
		return true;
	else if (call->mcp == NULL)
		error =
		    "give a \"name\" that mcp_search found, and \"arguments\" as an object";
	else if (call->mcp->server->state == MCP_WITHDRAWN)
		error = "its MCP server has been withdrawn from this session";
	else
		return fits_schema(call);
	buf_add_text(&call->error, error);
	return false;
}

bool
mcp_call_uses_workspace(const struct call *call)
{
	return call->mcp != NULL &&
	    call->mcp->server->conf->project != ACCESS_NONE;
}

void
mcp_call_describe(struct buf *body, const struct call *call)
{
	buf_printf(body, "%s %.*s\n%s", call->mcp->server->conf->name,
	    STR_ARG(call->mcp->name), buf_text(&call->subject));
}

static enum step
refuse_withdrawn(struct call *call, const char *outcome)
{
	return result_refuse(call, "withdrawn",
	    "MCP server %s has been withdrawn from this session, and the user has been told why. %s",
	    call->mcp->server->conf->name, outcome);
}

static enum step
send_call(struct call *call, struct mcp_server *server)
{
	struct session *session = call->session;

	if (server->state == MCP_WITHDRAWN)
		return refuse_withdrawn(call, "The call was not made.");
	if (server->state == MCP_PINNED || server->call != NULL)
		return STEP_WAIT;
	server->call = call;
	server->decided_count = 0;
	buf_free(&server->decided);
	call->begun = call->result.ran = true;
	call->awaited = AWAIT_MCP;
	call->run_id = ++session->last_id;
	SEND(&session->hub, server->client, mcp_call, .id = call->run_id,
	    .tool = call->mcp->name, .arguments = buf_str(&call->subject));
	timer_start(call, 0);
	return STEP_WAIT;
}

enum step
mcp_call_run(struct call *call)
{
	struct result *result = &call->result;

	if (call->mcp == NULL) {
		mcp_tools_search(
		    call->session->mcp, call_argument(call), &result->text);
		buf_add_text(&result->summary, "done");
	} else if (!call->begun) {
		return send_call(call, call->mcp->server);
	} else if (result->summary.len == 0) {
		result->failed = true;
		timer_explain(call);
	}
	return STEP_STOP;
}

void
mcp_call_take_result(struct call *call, const struct imsg *message)
{
	struct str images = message->mcp_result.images;
	char *source = xasprintf("mcp %s", call->mcp->server->conf->name);
	struct result *result = &call->result;
	struct field image;

	result_taint(call, str_from(source));
	result->is_page = true;
	result->failed = message->mcp_result.failed != 0;
	buf_set(&result->text, message->mcp_result.content);
	result_keep_size(result, message->mcp_result.full_size,
	    message->mcp_result.full_hash);
	for (int i = 0; i < MCP_IMAGES_MAX && fields_next(&images, &image); i++)
		result_add_image(call, buf_str(&call->name), image.bytes);
	if (result->failed)
		buf_add_text(&result->summary, "failed");
	else
		buf_printf(&result->summary, "%zu bytes", result->text.len);
	mcp_release(call);
	free(source);
}

void
mcp_call_take_withdrawal(struct call *call)
{
	refuse_withdrawn(call, "The call may or may not have taken effect.");
	mcp_release(call);
}
