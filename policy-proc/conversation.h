/* A conversation: its turn, its requests to the model, and its queue of calls.
 */
#ifndef POLICY_CONVERSATION_H
#define POLICY_CONVERSATION_H

#include "policy-proc/call.h"

/*
 * A turn goes from idle to working, round through requesting and replying or
 * through calling, and back to idle by way of closing and closed.
 */
enum phase {
	PHASE_STARTING, /* the project's rules and the secrets are not all known
	                 */
	PHASE_IDLE,
	PHASE_WORKING,    /* llm has the prompt, and waits for nothing */
	PHASE_REQUESTING, /* llm waits for leave to make a request */
	PHASE_REPLYING,   /* it has leave, and owes that request's usage */
	PHASE_CALLING,    /* some of its calls have no result yet */
	PHASE_COMMAND,    /* the user's own !command, with no model */
	PHASE_CLOSING,    /* tree is taking the last checkpoint */
	PHASE_CLOSED /* the turn's end waits for the sandbox to have started */
};

struct conversation {
	uint64_t id;
	struct session *session;
	enum phase phase;
	struct turn turn;
	struct call *calls[CALLS_AHEAD_MAX]; /* the oldest first */
	size_t call_count;
	bool is_summary;          /* the latest request is for one */
	unsigned checkpoints_due; /* requests that tree has not answered */
	uint64_t late_calls;      /* since the turn was halted */
};

/* Each takes the message of its name. */
typedef void conversation_handler(struct conversation *, const struct imsg *);
conversation_handler conversation_turn_start, conversation_request,
    conversation_usage, conversation_call, conversation_prompt_done,
    conversation_checkpoint_ready;
void conversation_cancel(struct conversation *);
/* Do all that can be done without another message. */
void conversation_advance(struct conversation *);

/* queue.c */
struct call *queue_add(struct conversation *, struct str id, struct str tool,
    struct str arguments);
void queue_advance(struct conversation *);

#endif
