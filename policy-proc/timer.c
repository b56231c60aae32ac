/* The tool-time limit.  Time spent waiting for the user does not count. */
#include <inttypes.h>

#include "lib/base/events.h"
#include "lib/base/io.h"
#include "policy-proc/mcp.h"

#define GRACE_SECONDS 30          /* for a tool to stop, once told to */
#define TIMER_SECONDS_MAX 2000000 /* three weeks; anything longer is none */

static void
expire(int fd UNUSED, short events UNUSED, void *context)
{
	struct call *call = context;
	struct hub *hub = &call->session->hub;
	struct buf fields;

	if (call->timer.state == TIMER_GRACE)
		fatal("%s did not stop within %d seconds of being told to",
		    call->awaited == AWAIT_PAGE ? proc_name(PROC_WEB) :
						  "the sandbox",
		    GRACE_SECONDS);
	call->timer.state = TIMER_OFF;
	call->timer.expired = true;
	timer_interrupt(call);
	fields = result_begin_record(call);
	fields_add_integer(&fields, "seconds", (int64_t)call->timer.seconds);
	child_log(hub, "tool_timeout", &fields);
	hub->handled(hub->context);
}

static void
arm(struct call *call, uint64_t ms)
{
	struct timer *timer = &call->timer;

	timer->left_ms = ms;
	timer->since_ms = io_now_ms();
	if (timer->event == NULL)
		timer->event = events_timer(
		    call->session->hub.base, (unsigned)ms, expire, call);
	else
		events_delay(timer->event, (unsigned)ms);
}

void
timer_start(struct call *call, uint64_t seconds)
{
	if (seconds == 0)
		seconds = conf_limit(&call->session->conf, LIMIT_TOOL_TIME);
	/* A redirect does not start the time again. */
	if (seconds > TIMER_SECONDS_MAX || call->timer.event != NULL)
		return;
	call->timer.state = TIMER_RUNNING;
	call->timer.seconds = seconds;
	arm(call, seconds * 1000);
}

void
timer_stop(struct call *call)
{
	if (call->timer.event != NULL)
		event_free(call->timer.event);
	call->timer = (struct timer){ 0 };
}

void
timer_follow_question(struct call *call)
{
	struct timer *timer = &call->timer;
	bool asking = call->session->question.asker != NULL;

	if (timer->state == TIMER_RUNNING && asking) {
		uint64_t spent = io_now_ms() - timer->since_ms;

		timer->left_ms -=
		    spent < timer->left_ms ? spent : timer->left_ms;
		timer->state = TIMER_PAUSED;
		event_del(timer->event);
	} else if (timer->state == TIMER_PAUSED && !asking) {
		timer->state = TIMER_RUNNING;
		arm(call, timer->left_ms);
	}
}

void
timer_interrupt(struct call *call)
{
	enum awaited awaited = call->awaited;

	if (awaited == AWAIT_SOCKET)
		call->awaited = AWAIT_NOTHING;
	if (awaited == AWAIT_MCP)
		mcp_call_interrupt(call);
	if ((awaited != AWAIT_RUN && awaited != AWAIT_PAGE) ||
	    call->timer.state == TIMER_GRACE)
		return;
	SEND(&call->session->hub, awaited == AWAIT_RUN ? PROC_TOOL : PROC_WEB,
	    cancel, .id = call->run_id);
	call->timer.state = TIMER_GRACE;
	arm(call, GRACE_SECONDS * UINT64_C(1000));
}

bool
timer_explain(struct call *call)
{
	struct buf *summary = &call->result.summary;

	if (call->timer.expired) {
		buf_add_text(summary, "timed out");
		result_note(call,
		    "The call timed out after %" PRIu64
		    " s, and was stopped.%s",
		    call->timer.seconds,
		    call->tool.class == CLASS_RUN ?
			" Give a longer \"timeout\", or for a server use \"background\"." :
			"");
	} else if (call->turn->halted) {
		buf_add_text(summary, "cancelled");
		result_note(call, "The user cancelled the call while it ran.");
	}
	return call->timer.expired || call->turn->halted;
}
