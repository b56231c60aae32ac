/* A conversation with the model, and the steps that work on one. */
#ifndef LLM_CONVERSATION_H
#define LLM_CONVERSATION_H

#include "imsg/child.h"
#include "llm-proc/estimate.h"
#include "llm-proc/exchange.h"
#include "llm-proc/probe.h"
#include "llm-proc/replay.h"
#include "llm-proc/skills.h"
#include "llm-proc/summary.h"

#define OVERFLOWS_MAX 3 /* in a row; each is answered by compacting */

/*
 * A prompt takes a conversation from IDLE to ASKING, by way of PROBING if a
 * local server has yet to be asked about its model, and of LOADING if it needs
 * a skill or a folder's instructions.  Once policy grants the
 * request it is REQUESTING.  A reply with calls leads to CALLING, and a failure
 * that is worth a retry to WAITING; both lead back to ASKING.  An answer, a
 * final failure, a refusal or a cancel ends the turn, and it is IDLE again.
 * A delegate has only one turn, and is CLOSED before and after it.
 */
enum phase {
	PHASE_KEYING,     /* the process waits for the API key */
	PHASE_STARTING,   /* and then for the instructions */
	PHASE_IDLE,       /* between turns */
	PHASE_CLOSED,     /* it is room for a delegate */
	PHASE_PROBING,    /* a local server, for its context size */
	PHASE_LOADING,    /* a file of instructions */
	PHASE_ASKING,     /* policy, whether a request may be made */
	PHASE_REQUESTING, /* the server is replying */
	PHASE_WAITING,    /* for the time to retry */
	PHASE_CALLING     /* policy has calls to answer */
};

/* Of one request. */
struct retries {
	unsigned count;
	unsigned of_kind[FAILURE_COUNT];
	int64_t waited_ms;
};

/* Zeroed by each prompt.  A call or an answer zeroes all but its kind. */
struct turn {
	enum turn_kind kind;
	bool cancelled;
	unsigned nudges;
	unsigned pauses;
	bool wrote_call; /* as text, and was nudged for it */
	struct retries retries;
	unsigned overflows;
	bool compacted;
	/* While a summary is being sought: the reason, and what it replaces. */
	const char *compacting;
	struct summary_plan plan;
	/* Of the reply's calls. */
	size_t proposed;
	size_t answered;
	uint64_t clock; /* from policy, for the supervisor */
};

/* The skills and folders that this turn has called for. */
struct wanted {
	struct buf list; /* objects with path, is_skill and perhaps call */
	size_t loaded;   /* bytes of the list */
};

struct conversation {
	uint64_t id; /* 0 is the user's; policy chooses a delegate's */
	enum phase phase;
	struct turn turn;
	struct event *retry_timer;

	struct exchange exchange;

	struct buf system;
	struct toolset toolset;
	struct extra_tools extra;
	enum conf_mode
	    first_mode; /* the one that the system prompt describes */
	struct history history;
	struct wanted wanted;
	struct buf todo; /* the latest todo_text */
	struct estimate estimate;
	bool warned_of_cut;

	bool settings_changed;  /* since request_configure() */
	bool has_replied;       /* likewise */
	unsigned proven_quirks; /* with which a request last succeeded */
	struct wire wire;
	struct wire summary_wire;
	size_t open_length; /* of the body being sent, before it was closed */

	/* These belong to the process, and outlive the conversation. */
	struct hub *hub;
	const struct conf *conf;
	const struct setup *setup;
	const struct skills *skills;
	struct probe *probe;   /* only the user's conversation starts it */
	struct replay *replay; /* NULL unless the replies come from a log */
};

/* The estimated size of the next request. */
static inline uint64_t
conversation_tokens(const struct conversation *conv)
{
	return estimate_tokens(&conv->estimate, conv->history.weight);
}

static inline bool
conversation_is_delegate(const struct conversation *conv)
{
	return conv->id != 0;
}

/* conversation.c.  What a delegate logs and says is marked as its own. */
void conversation_log(struct conversation *, const char *event, struct buf *);
/* Change the history as the record says, and log it. */
void conversation_apply(struct conversation *, const char *event, struct buf *);
void conversation_notice(
    struct conversation *, enum notice_level, const char *, ...) PRINTF(3, 4);
/* Record the system prompt and the tools, as they now stand. */
void conversation_record_prefix(struct conversation *);
/* Forget all of a delegate. */
void conversation_close(struct conversation *);

/* guidance.c: the mode, skills and folders' instructions, when they apply. */
void guidance_begin_turn(struct conversation *);
void guidance_see_words(struct conversation *, struct str content);
void guidance_see_call(struct conversation *, const struct reply_call *);
/* False if nothing more is wanted.  Otherwise policy will answer. */
bool guidance_load_next(struct conversation *);
bool guidance_is_wanted(const struct conversation *);
void guidance_found(struct conversation *, const struct imsg *);
void guidance_tell_mode(struct conversation *);

/* turn.c: one turn, from policy's prompt to our prompt_done. */
void turn_init(struct conversation *);
void turn_begin(struct conversation *, const struct imsg *prompt);
void turn_request_answer(struct conversation *, const struct imsg *);
void turn_call_result(struct conversation *, const struct imsg *);
void turn_instructions_found(struct conversation *, const struct imsg *);
void turn_cancel(struct conversation *);

/* request.c: one granted request, and what it leaves in the log and history. */
void request_configure(struct conversation *);
/* Catch up with changes to the settings, the tools or earlier messages. */
void request_refresh(struct conversation *);
void request_send(struct conversation *, void (*done)(void *conversation));
/* Keep the reply.  A note, unless NULL, follows it in the conversation. */
void request_accept(struct conversation *, const char *note, enum reply_kind);
/* Account for a request whose reply is not kept. */
void request_discard(struct conversation *);

/* recover.c: log a failed request, tell the user, and choose what to do. */
enum recovery {
	RECOVER_NOW, /* with a changed request, or by compacting */
	RECOVER_LATER,
	RECOVER_OWN_SUMMARY, /* finish compacting without the model */
	RECOVER_NOT
};
enum recovery recover(struct conversation *, int64_t *delay_ms);

/* compact.c: replace the older entries by a summary. */
/* False if there is nothing to gain by it. */
bool compact_begin(struct conversation *, const char *reason);
/* Whether a request for the summary would itself fit in the context. */
bool compact_can_ask_model(const struct conversation *);
/* If the model's summary is empty, one is made without it. */
void compact_finish(struct conversation *, struct str summary);

#endif
