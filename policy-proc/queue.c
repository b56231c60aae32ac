/*
 * A conversation's calls.  Reading calls run at the same time, and any other
 * runs alone.  Decisions are logged, and results delivered, in the calls'
 * order.
 */
#include <string.h>

#include "lib/text/utf8.h"
#include "policy-proc/conversation.h"

#define SUBJECT_MAX (4 * KIB)
#define REASON_MAX (32 * KIB)

struct call *
queue_add(struct conversation *conversation, struct str id, struct str tool,
    struct str arguments)
{
	return conversation->calls[conversation->call_count++] =
		   call_new(conversation->session, &conversation->turn, id,
		       tool, arguments);
}

static void
show(struct call *call)
{
	call->is_first = true;
	if (call->session->setup.job == JOB_CHECK)
		return;
	call->session->clock++;
	SEND(&call->session->hub, PROC_AGENTD, show_call,
	    .tool = buf_str(&call->name),
	    .subject = utf8_head(buf_str(&call->subject), SUBJECT_MAX));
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
		result_deliver(call, conversation->id);
	}
	call_free(call);
	memmove(conversation->calls, conversation->calls + 1,
	    --conversation->call_count * sizeof(struct call *));
}

static bool
may_overlap(const struct call *earlier, const struct call *later)
{
	return earlier->tool.class == CLASS_READ && earlier->logged &&
	    later->tool.class == CLASS_READ;
}

void
queue_advance(struct conversation *conversation)
{
	struct call **calls = conversation->calls;

	while (conversation->call_count > 0) {
		if (!calls[0]->is_first)
			show(calls[0]);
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
