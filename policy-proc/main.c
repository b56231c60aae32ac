/* agentd-policy: validates and decides each call, and holds every budget. */
#include "policy-proc/policy.h"
#include "sandbox/confine.h"

static policy_handler on_grant_done;

/* The message table has already checked who may send each of these. */
static const struct {
	policy_handler *handler;
	bool in_check; /* also in JOB_CHECK */
} messages[MSG_COUNT] = {
	[MSG_document] = { start_on_document, true },
	[MSG_fingerprint] = { start_on_fingerprint, false },
	[MSG_fingerprints_end] = { start_on_fingerprints_end, false },
	[MSG_protect] = { start_on_protect, false },
	[MSG_protect_end] = { start_on_protect, false },
	[MSG_sandbox_ready] = { start_on_sandbox_ready, false },
	[MSG_statement] = { turn_on_statement, false },
	[MSG_turn_start] = { turn_on_start, false },
	[MSG_cancel] = { turn_on_cancel, false },
	[MSG_request] = { turn_on_request, false },
	[MSG_usage] = { turn_on_usage, false },
	[MSG_prompt_done] = { turn_on_prompt_done, false },
	[MSG_note] = { turn_on_note, false },
	[MSG_checkpoint_ready] = { checkpoint_on_ready, false },
	[MSG_checkpoint_ended] = { checkpoint_on_ended, false },
	[MSG_call] = { call_on_call, true },
	[MSG_preview] = { judge_on_preview, true },
	[MSG_plan] = { plan_on_plan, false },
	[MSG_answer] = { question_on_answer, false },
	[MSG_run_result] = { run_on_result, false },
	[MSG_page] = { fetch_on_page, false },
	[MSG_connect] = { egress_on_connect, false },
	[MSG_use] = { egress_on_use, false },
	[MSG_grant_done] = { on_grant_done, false },
};

static void
on_grant_done(struct policy *policy, const struct imsg *message)
{
	if (message->grant_done.holder == PROC_WEB)
		fetch_on_grant_done(policy, message);
	else
		egress_on_grant_done(policy, message);
}

static void
dispatch(void *context, const struct imsg *message)
{
	messages[message->type].handler(context, message);
	policy_advance(context);
}

int
main(void)
{
	static struct handler handlers[MSG_COUNT];
	static struct policy policy;

	child_init(&policy.hub, &policy.setup, &policy.conf, PROC_POLICY,
	    handlers, &policy);
	child_helper(&policy.conf_parser, &policy.setup, PROC_CONF);
	confine(CONFINE_POLICY);

	for (size_t type = 0; type < MSG_COUNT; type++)
		if (messages[type].handler != NULL &&
		    (messages[type].in_check || policy.setup.job != JOB_CHECK))
			handlers[type] =
			    (struct handler){ dispatch, ANY_PHASE, MANY };
	start_init(&policy);
	return hub_loop(&policy.hub);
}
