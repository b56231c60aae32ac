/*
 * A conversation: its requests to the model, and its queue of calls.  The
 * user's lasts the session.  A delegate's lasts one call of the user's, and
 * shares that turn.
 */
#ifndef POLICY_CONVERSATION_H
#define POLICY_CONVERSATION_H

#include "policy-proc/call.h"

/*
 * A turn goes from idle to working, round through requesting and replying or
 * through calling, and back to idle by way of closing and closed.  A delegate
 * has only the phases from idle to calling.
 */
enum phase {
	PHASE_STARTING, /* the project's rules or a secret is yet to come */
	PHASE_IDLE,
	PHASE_WORKING,    /* llm has the prompt, and waits for nothing */
	PHASE_REQUESTING, /* llm waits for leave to make a request */
	PHASE_REPLYING,   /* it has leave, and owes that request's usage */
	PHASE_CALLING,    /* some of its calls have no result yet */
	/* From here on, llm has no part. */
	PHASE_COMMAND,   /* the user's own !command */
	PHASE_ATTACHING, /* mentioned files are being read */
	PHASE_FINISHING, /* the model has answered, and the hooks run */
	PHASE_CLOSING,   /* the gate is finishing */
	PHASE_CLOSED /* the turn's end waits for the sandbox to have started */
};

struct conversation {
	struct session *session;
	struct turn *turn;
	struct delegate *delegate; /* NULL for the user's */
	enum phase phase;
	struct call *calls[CALLS_AHEAD_MAX]; /* the oldest first */
	size_t call_count;
	struct requests requests;
	bool is_summary;     /* the latest request is for one */
	uint64_t late_calls; /* since the turn was halted */
};

/* Each takes the message of its name. */
typedef void conversation_handler(struct conversation *, const struct imsg *);
conversation_handler conversation_request, conversation_usage,
    conversation_call;
/* Stop the calls that are running. */
void conversation_interrupt(struct conversation *);
/* Do all that can be done without another message. */
void conversation_advance(struct conversation *);

/* queue.c */
struct call *queue_add(struct conversation *, struct str id, struct str tool,
    struct str arguments);
/* With 0 seconds, it has the usual time. */
struct call *queue_add_command(
    struct conversation *, struct str command, uint64_t seconds);
void queue_advance(struct conversation *);

#endif
