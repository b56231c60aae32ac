/* Nothing is written or run until agentd-tree can undo it. */
#include "policy-proc/policy.h"

void
checkpoint_open(struct policy *policy)
{
	struct checkpoint *checkpoint = &policy->checkpoint;

	checkpoint->ready = false;
	checkpoint->pending++;
	buf_truncate(&checkpoint->error, 0);
	SEND(&policy->hub, PROC_TREE, checkpoint_begin,
	    .turn = policy->turn.number);
}

void
checkpoint_on_ready(struct policy *policy, const struct imsg *message)
{
	struct checkpoint *checkpoint = &policy->checkpoint;

	if (checkpoint->pending == 0)
		channel_violation(message, "not asked for");
	checkpoint->pending--;
	if (message->checkpoint_ready.turn != policy->turn.number)
		return;
	checkpoint->ready = message->checkpoint_ready.error.len == 0;
	buf_set(&checkpoint->error, message->checkpoint_ready.error);
}

/* A failure refuses one call.  The next one tries again. */
enum step
checkpoint_await(struct policy *policy)
{
	struct checkpoint *checkpoint = &policy->checkpoint;
	enum action_class class = call_class(&policy->call);

	if (checkpoint->ready || (class != CLASS_WRITE && class != CLASS_RUN))
		return STEP_NEXT;
	if (checkpoint->error.len > 0) {
		result_refuse(policy, "no checkpoint",
		    "Not run, since it could not be undone: %s",
		    buf_text(&checkpoint->error));
		buf_truncate(&checkpoint->error, 0);
		return STEP_STOP;
	}
	if (checkpoint->pending == 0)
		checkpoint_open(policy);
	return STEP_WAIT;
}

/* The runner's word that nothing lingers is not trusted to skip a checkpoint.
 */
void
checkpoint_close(struct policy *policy)
{
	SEND(&policy->hub, PROC_TREE, checkpoint_end,
	    .turn = policy->turn.number, .clock = policy->clock,
	    .changed = policy->lingering ?
		2 :
		policy->turn.wrote || policy->ran_command);
}

void
checkpoint_on_ended(struct policy *policy, const struct imsg *message)
{
	if (policy->turn.phase != TURN_CLOSING)
		channel_violation(message, "not asked for");
	policy->turn.phase = TURN_CLOSED;
}
