/* The tool-time limit.  Time spent waiting for the user does not count. */
#include <inttypes.h>

#include "lib/base/events.h"
#include "lib/base/io.h"
#include "policy-proc/policy.h"

#define GRACE_SECONDS 30          /* for a tool to stop, once told to */
#define TIMER_SECONDS_MAX 2000000 /* three weeks; anything longer is none */

static void
expire(int fd UNUSED, short events UNUSED, void *context)
{
	struct policy *policy = context;
	struct buf fields;

	if (policy->timer.state == TIMER_GRACE)
		fatal("%s did not stop within %d seconds of being told to",
		    policy->call.tool == TOOL_WEBFETCH ? proc_name(PROC_WEB) :
							 "the sandbox",
		    GRACE_SECONDS);
	policy->timer.state = TIMER_OFF;
	policy->timer.expired = true;
	timer_interrupt(policy);
	fields = record_begin_call(policy);
	fields_add_integer(&fields, "seconds", (int64_t)policy->timer.seconds);
	child_log(&policy->hub, "tool_timeout", &fields);
	policy_advance(policy);
}

static void
arm(struct policy *policy, uint64_t ms)
{
	struct timer *timer = &policy->timer;

	timer->left_ms = ms;
	timer->since_ms = io_now_ms();
	if (timer->event == NULL)
		timer->event = events_timer(
		    policy->hub.base, (unsigned)ms, expire, policy);
	else
		events_delay(timer->event, (unsigned)ms);
}

void
timer_start(struct policy *policy, uint64_t seconds)
{
	if (seconds > TIMER_SECONDS_MAX)
		return;
	policy->timer.state = TIMER_RUNNING;
	policy->timer.seconds = seconds;
	arm(policy, seconds * 1000);
}

void
timer_stop(struct policy *policy)
{
	if (policy->timer.event != NULL)
		event_del(policy->timer.event);
	policy->timer.state = TIMER_OFF;
	policy->timer.expired = false;
}

void
timer_follow_question(struct policy *policy)
{
	struct timer *timer = &policy->timer;

	if (timer->state == TIMER_RUNNING && !question_is_free(policy)) {
		uint64_t spent = io_now_ms() - timer->since_ms;

		timer->left_ms -=
		    spent < timer->left_ms ? spent : timer->left_ms;
		timer->state = TIMER_PAUSED;
		event_del(timer->event);
	} else if (timer->state == TIMER_PAUSED && question_is_free(policy)) {
		timer->state = TIMER_RUNNING;
		arm(policy, timer->left_ms);
	}
}

void
timer_interrupt(struct policy *policy)
{
	enum awaited awaited = policy->call.awaited;

	if (awaited == AWAIT_SOCKET)
		policy->call.awaited = AWAIT_NOTHING;
	if ((awaited != AWAIT_RUN && awaited != AWAIT_PAGE) ||
	    policy->timer.state == TIMER_GRACE)
		return;
	SEND(&policy->hub, awaited == AWAIT_RUN ? PROC_TOOL : PROC_WEB, cancel,
	    0);
	policy->timer.state = TIMER_GRACE;
	arm(policy, GRACE_SECONDS * UINT64_C(1000));
}

bool
timer_explain(struct policy *policy)
{
	struct buf *summary = &policy->call.result.summary;

	if (policy->timer.expired) {
		buf_add_text(summary, "timed out");
		result_note(policy,
		    "The call timed out after %" PRIu64
		    " s, and was stopped.%s",
		    policy->timer.seconds,
		    policy->call.tool == TOOL_RUN_BASH ?
			" For a server or a long job, use \"background\"." :
			"");
	} else if (policy->turn.halted) {
		buf_add_text(summary, "cancelled");
		result_note(
		    policy, "The user cancelled the call while it ran.");
	}
	return policy->timer.expired || policy->turn.halted;
}
