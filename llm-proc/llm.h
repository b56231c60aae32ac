/* agentd-llm's state, and what its parts ask of each other. */
#ifndef LLM_LLM_H
#define LLM_LLM_H

#include "imsg/child.h"
#include "llm-proc/compact.h"
#include "llm-proc/estimate.h"
#include "llm-proc/exchange.h"

#define RETRIES_MAX 4
#define RETRY_DELAY_MAX_MS                                \
	120000 /* a server that asks for more has said no \
	        */
#define NUDGES_MAX 2
#define OVERFLOWS_MAX 3

enum phase {
	PHASE_STARTING, /* no instructions yet */
	PHASE_IDLE,
	PHASE_ASKING,     /* policy, for leave to make a request */
	PHASE_REQUESTING, /* the server */
	PHASE_WAITING,    /* to try again */
	PHASE_CALLING
};

/* Zeroed by each prompt. */
struct dialogue {
	enum turn_kind kind;
	bool cancelled;
	unsigned nudges;
	/* Since the last reply. */
	unsigned retries;
	unsigned overflows;
	bool compacted;
	/* While a summary is being sought: why, and of what. */
	const char *compacting;
	struct compaction plan;
	size_t next_call;
	uint64_t clock; /* from policy, for the front end */
};

struct llm {
	struct hub hub;
	struct setup setup;
	struct conf conf;
	bool has_all_secrets;

	enum phase phase;
	struct dialogue turn;
	struct event *retry_timer;

	struct buf system;
	struct history history;
	struct estimate estimate;
	bool warned_of_cut;
	bool model_changed;
	unsigned proven_quirks; /* with which a request last succeeded */
	struct wire wire;
	struct wire summary_wire;
	size_t open_length; /* of the body being sent, before it was closed */
	struct exchange exchange;

	struct buf logged_system; /* resume: the last system_prompt record */
	struct buf script;        /* replay: the records to play */
	struct cursor script_cursor;
};

/* dialogue.c: one turn, from policy's prompt to our prompt_done. */
void dialogue_init(struct llm *);
void dialogue_prompt(void *llm, const struct imsg *);
void dialogue_request_answer(void *llm, const struct imsg *);
void dialogue_call_result(void *llm, const struct imsg *);
void dialogue_cancel(void *llm, const struct imsg *);

/* request.c: one granted request, and what it leaves in the log and history. */
void request_configure(struct llm *);
void request_send(struct llm *);
/* Whatever came of it.  A note follows the reply in the conversation. */
void request_accept(struct llm *, const char *note, enum reply_kind);
/* What to do about a failure, which has been logged and told to the user. */
enum recovery {
	RECOVER_NOW, /* with a changed request, or by compacting */
	RECOVER_LATER,
	RECOVER_NOT
};
enum recovery request_fail(struct llm *, int64_t *delay_ms);

/* trim.c: compaction.  False if there is nothing to gain by it. */
bool trim_plan(struct llm *, const char *reason);
/* Whether a request for the summary would itself fit. */
bool trim_can_ask(const struct llm *);
void trim_apply(struct llm *, struct str summary);

/* resume.c: what comes from a log, on resume or replay. */
void resume_load(struct llm *);
void resume_apply(struct llm *, struct str event, struct str fields);
/* Replay: move to the script's next turn, then take its replies in order. */
void resume_next_turn(struct llm *);
bool resume_has_reply(const struct llm *);
void resume_play_reply(struct llm *);

#endif
