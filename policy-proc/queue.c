/*
 * A conversation's calls.  Reading calls and delegates run at the same time,
 * and any other runs alone.  Decisions are logged, and results delivered, in
 * the calls' order.
 */
#include <string.h>

#include "lib/text/utf8.h"
#include "policy-proc/conversation.h"

#define REASON_MAX (32 * KIB)

struct call *
queue_add(struct conversation *conversation, struct str id, struct str tool,
    struct str arguments)
{
	struct call *call = call_new(
	    conversation->session, conversation->turn, id, tool, arguments);

	call->delegate = conversation->delegate;
	return conversation->calls[conversation->call_count++] = call;
}

struct call *
queue_add_command(
    struct conversation *conversation, struct str command, uint64_t seconds)
{
	const struct tool_spec *tool =
	    toolset_executed_by(&conversation->session->tools, EXECUTOR_SHELL);
	struct buf arguments = { 0 };
	struct call *call;

	fields_add_string(&arguments, tool->subject, command);
	if (seconds > 0)
		fields_add_integer(&arguments, "timeout", (int64_t)seconds);
	call = queue_add(
	    conversation, STR(""), str_from(tool->name), buf_str(&arguments));
	buf_free(&arguments);
	return call;
}

static void
deliver_first(struct conversation *conversation)
{
	struct call *call = conversation->calls[0];

	if (call->session->setup.job == JOB_CHECK) {
		SEND(&call->session->hub, PROC_AGENTD, call_verdict,
		    .verdict = str_from(record_verdict_name(&call->decision)),
		    .reason =
			utf8_head(buf_str(call->valid ? &call->decision.reason :
							&call->error),
			    REASON_MAX));
	} else {
		limit_count_result(call);
		result_deliver(call);
	}
	call_free(call);
	memmove(conversation->calls, conversation->calls + 1,
	    --conversation->call_count * sizeof(struct call *));
}

static bool
changes_nothing(const struct call *call)
{
	return call->tool.class == CLASS_READ ||
	    call->tool.executor == EXECUTOR_DELEGATE;
}

static bool
may_overlap(const struct call *earlier, const struct call *later)
{
	return changes_nothing(earlier) && earlier->logged &&
	    changes_nothing(later);
}

void
queue_advance(struct conversation *conversation)
{
	struct call **calls = conversation->calls;

	while (conversation->call_count > 0) {
		if (!calls[0]->is_first &&
		    conversation->session->setup.job != JOB_CHECK)
			result_announce(calls[0]);
		calls[0]->is_first = true;
		call_advance(calls[0]);
		if (!calls[0]->finished)
			break;
		deliver_first(conversation);
	}
	for (size_t i = 1; i < conversation->call_count &&
	     may_overlap(calls[i - 1], calls[i]);
	     i++)
		call_advance(calls[i]);
}
