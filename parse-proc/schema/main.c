/*
 * agentd-schema: validate the arguments of an MCP tool, for agentd-policy.
 *
 * A schema is its server's own text.  So each is read by a new child, and
 * cannot affect the answer about another server's call.
 */
#include "imsg/helper.h"
#include "parse-proc/schema/schema.h"

/* In the child.  The answer is "y", or else "n" and the fault. */
static bool
validate(const struct imsg *request, struct buf *answer)
{
	buf_add_byte(answer, 'n');
	if (schema_validate(request->schema_check.schema,
		request->schema_check.arguments, answer))
		buf_set(answer, STR("y"));
	return true;
}

static void
on_request(const struct imsg *request)
{
	struct buf answer = { 0 };

	if (!helper_isolate(validate, request, &answer, SCHEMA_ERROR_MAX + 1))
		buf_set(&answer,
		    STR("nthe arguments could not be checked against the tool's schema"));
	helper_answer(request,
	    IMSG(schema_verdict, .fits = str_is(buf_str(&answer), "y"),
		.error = str_slice(buf_str(&answer), 1, answer.len)));
	buf_free(&answer);
}

int
main(void)
{
	return helper_serve(PROC_SCHEMA, on_request);
}
