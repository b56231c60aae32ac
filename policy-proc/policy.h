/*
 * The state of agentd-policy, and the parts of it that talk to its peers.
 *
 * A handler checks that its message was expected and stores it.  Then
 * policy_advance() takes each flow as far as it can go.  A flow is a list of
 * steps, and a step that must wait is tried again after the next message.
 */
#ifndef POLICY_POLICY_H
#define POLICY_POLICY_H

#include "imsg/child.h"
#include "lib/base/fields.h"
#include "lib/tools/tools.h"
#include "policy-proc/budget.h"
#include "policy-proc/decide.h"
#include "policy-proc/intent.h"
#include "lib/text/redact.h"
#include "policy-proc/wrap.h"

#define EGRESS_WAITING_MAX 320 /* connections behind a question */
#define EGRESS_DIALING_MAX 320 /* and being connected */
#define EGRESS_SEEN_MAX 256    /* destinations asked or refused, in a command */

enum step {
	STEP_NEXT,
	STEP_WAIT,
	STEP_STOP /* go no further; a call now has its result */
};

/* How an ask was settled. */
enum approval {
	APPROVAL_NONE,
	APPROVAL_NO,
	APPROVAL_UNAVAILABLE, /* there is nobody to ask */
	APPROVAL_WITHDRAWN,
	/* The rest permit. */
	APPROVAL_ONCE,
	APPROVAL_SESSION,
	APPROVAL_GRANT, /* an earlier "for this session" */
	APPROVAL_TYPED  /* the user's own !command */
};

enum asker {
	ASKER_NONE,
	ASKER_TURN,
	ASKER_EGRESS
};

struct start {
	unsigned documents; /* a bit for each kind that has come */
	unsigned
	    holders; /* PROC_BIT() of those yet to end their fingerprints */
	struct buf instructions[DOCUMENT_PROJECT_CONF];
	bool scanning;
	bool scanned;
	bool ready;
	bool sandbox_ready;
};

struct question {
	enum asker asker;
	uint64_t id;
	bool grant_offered;
	enum approval approval; /* APPROVAL_NONE until it is answered */
	struct buf comment;
};

struct turn {
	uint64_t number;
	enum {
		TURN_IDLE,
		TURN_WORKING,
		TURN_CLOSING, /* tree is taking the last checkpoint */
		TURN_CLOSED
	} phase;
	enum turn_kind kind;
	enum outcome outcome;
	bool halted;     /* cancelled or at a limit: nothing more may run */
	bool request;    /* llm waits for a go-ahead */
	bool is_summary; /* of the latest request */
	bool usage_due;  /* the latest was granted, and is not yet paid for */
	bool plan_approved;
	bool wrote;
	uint64_t refused;
	uint64_t late_calls;  /* since it was halted */
	struct buf last_call; /* and how it ended, for a summary */
};

struct checkpoint {
	unsigned pending; /* requests that tree has not answered */
	bool ready;
	struct buf error;
};

struct preview {
	bool had_content; /* for a command, this is all that is kept */
	bool empties;
	uint64_t added;
	uint64_t removed;
	struct buf diff;
	struct buf expect;
	struct buf error;
};

struct result {
	bool failed;
	bool ran;     /* text is the tool's, not ours */
	bool network; /* text holds content from the network */
	bool is_page;
	bool exited;
	uint64_t exit_status;
	uint64_t full_size;
	struct buf full_hash;
	struct buf summary;
	struct buf text;
	struct buf note;  /* from agentd: a timeout, refused connections */
	struct buf typed; /* the user's comment or answer */
};

/* What a call waits for from another process. */
enum awaited {
	AWAIT_NOTHING,
	AWAIT_PREVIEW,
	AWAIT_PLAN,
	AWAIT_RUN,
	AWAIT_SOCKET,
	AWAIT_PAGE
};

struct call {
	bool active;
	bool by_user;
	size_t step;
	bool begun; /* this step has sent its message */
	enum awaited awaited;
	uint64_t serial; /* of the run or fetch */
	uint64_t started_ms;

	struct buf id;
	struct buf name;
	struct buf arguments; /* as they came; once valid, as they will run */
	struct buf error;     /* why it is invalid */
	uint64_t hash;
	bool valid;
	enum tool_id tool;
	struct buf path;
	struct shell_line line;
	size_t emptied;  /* how many of the line's have been judged */
	struct url *url; /* of this hop */
	unsigned hops;

	struct decision decision;
	bool may_read; /* an edit may quote its file without asking */
	enum approval approval;
	bool logged;
	struct preview preview;
	struct buf plan;
	struct result result;
};

struct timer {
	struct event *event;
	enum {
		TIMER_OFF,
		TIMER_RUNNING,
		TIMER_PAUSED,
		TIMER_GRACE /* the tool was told to stop */
	} state;
	uint64_t seconds;
	uint64_t left_ms;
	uint64_t since_ms;
	bool expired;
};

struct egress {
	struct passage *waiting[EGRESS_WAITING_MAX];
	size_t waiting_count;
	/* What was settled during this command, so as to ask and tell once. */
	struct {
		char *subject;
		enum approval approval;
	} seen[EGRESS_SEEN_MAX];
	size_t seen_count;
	struct passage *dialing[EGRESS_DIALING_MAX];
	size_t dialing_count;
	bool granted; /* ever, in this session */
};

struct replay {
	struct logged_verdict *verdicts;
	size_t count;
	size_t next;
};

struct policy {
	struct hub hub;
	struct setup setup;
	struct conf conf;
	struct helper conf_parser;
	struct rules rules; /* with the taint */
	struct redactor redactor;
	struct intent intent;
	struct budget budget;
	struct buf grants;
	struct buf pending; /* blocks that the model has yet to see */
	struct buf masks;   /* masked paths, each with a NUL */
	bool ran_command;
	bool lingering; /* something that a command started may be alive */
	uint64_t serial;
	uint64_t clock; /* show_call and show_result messages so far */

	struct start start;
	struct question question;
	struct turn turn;
	struct checkpoint checkpoint;
	struct call call;
	struct timer timer;
	struct egress egress;
	struct replay replay;
};

typedef void policy_handler(struct policy *, const struct imsg *);
typedef enum step policy_step(struct policy *);

/* start.c: from the documents and fingerprints to ready. */
policy_handler start_on_document, start_on_fingerprint,
    start_on_fingerprints_end, start_on_protect, start_on_sandbox_ready;
void start_init(struct policy *);
policy_step start_await_sandbox;

/* turn.c: from turn_start to turn_end, and the model's requests. */
policy_handler turn_on_start, turn_on_statement, turn_on_cancel,
    turn_on_request, turn_on_usage, turn_on_prompt_done, turn_on_note;
void policy_advance(struct policy *);
void turn_finish(struct policy *, enum outcome);
void turn_keep_for_model(struct policy *, struct str blocks);

/* checkpoint.c: no change without a way back. */
policy_handler checkpoint_on_ready, checkpoint_on_ended;
void checkpoint_open(struct policy *);
void checkpoint_close(struct policy *);
policy_step checkpoint_await;

/* limit.c: stopping at a limit, or extending it. */
enum step limit_pass(struct policy *, bool is_call);
void limit_count_result(struct policy *);

/* call.c: the steps of a call, in order. */
policy_handler call_on_call;
void call_begin(
    struct policy *, struct str id, struct str tool, struct str arguments);
void call_advance(struct policy *);
/* Decide again from the start, for a redirect. */
void call_redirect(struct policy *);
enum action_class call_class(const struct call *);
struct str call_subject(const struct call *);
/* Take the message that the call waits for, or end the session. */
void call_receive(struct policy *, const struct imsg *, enum awaited);

/* judge.c: the steps that give a call its verdict. */
policy_handler judge_on_preview;
policy_step judge_validate, judge_decide, judge_preview, judge_emptying,
    judge_intent;
struct action judge_file_action(const struct call *, enum action_class);

/* approve.c: the steps that put a call to the user. */
policy_step approve_verdict, approve_call, approve_preview, approve_question;

/* plan.c: approve-plan. */
policy_handler plan_on_plan;
policy_step plan_approve;

/* run.c, fetch.c: the last step. */
policy_handler run_on_result, fetch_on_grant_done, fetch_on_page;
policy_step run_tool, fetch_hop;

/* result.c: what the model, the user and the log are told. */
enum step result_refuse(struct policy *, const char *summary, const char *, ...)
    PRINTF(3, 4);
/* Add to what agentd itself has to say about the call under way. */
void result_note(struct policy *, const char *, ...) PRINTF(2, 3);
void result_keep_size(struct result *, uint64_t size, struct str hash);
void result_deliver(struct policy *);
/* Append text, redacted and revealed; and the same as a block. */
void result_clean(const struct policy *, struct buf *, struct str);
void result_wrap(const struct policy *, struct buf *, enum wrap_kind,
    struct str source, struct str);

/* hints.c: notes on what a result does not show as it is. */
void hints_learn_mask(struct policy *, struct str path);
void hints_for_command(struct policy *);
void hints_for_file(struct policy *);

/* question.c: one at a time. */
policy_handler question_on_answer;
bool question_possible(const struct policy *);
bool question_is_free(const struct policy *);
void question_ask(struct policy *, enum asker, struct imsg *ask);
/* The answer, once; APPROVAL_NONE until there is one. */
enum approval question_take(struct policy *, enum asker);
void question_withdraw(struct policy *, enum asker);
/* Settle an ask without the user if that can be done, or else put it. */
enum approval question_settle(const struct policy *, const struct decision *);
void question_ask_decision(
    struct policy *, enum asker, const struct decision *, struct imsg *ask);
/* Append why a decision that was settled like this does not permit. */
void question_explain(const struct policy *, const struct decision *,
    enum approval, struct buf *);

/* timer.c: tool-time. */
void timer_start(struct policy *, uint64_t seconds);
void timer_stop(struct policy *);
void timer_follow_question(struct policy *);
/* Tell whoever runs the call to stop. */
void timer_interrupt(struct policy *);
/* If the call was interrupted, say so in its result. */
bool timer_explain(struct policy *);

/* egress.c: connections through the proxy, and requests with a credential. */
policy_handler egress_on_connect, egress_on_use, egress_on_grant_done;
void egress_advance(struct policy *);
void egress_forget(struct policy *);
void egress_withdraw(struct policy *);
/* Append why a grant gave no socket, and what would allow one. */
void egress_explain_failure(struct buf *, enum action_class,
    const struct authority *, const struct imsg *grant_done);

/* record.c: the log's records, and taint. */
struct buf record_begin(const struct policy *);
struct buf record_begin_call(const struct policy *);
void record_add_redacted(
    const struct policy *, struct buf *, const char *name, struct str);
void record_add_grounds(const struct policy *, struct buf *,
    const struct decision *, enum approval, bool permitted);
void record_decision(struct policy *, bool permitted);
void record_size(struct result *, struct str whole);
void record_result(struct policy *, struct str content);
void record_taint(struct policy *, struct str source);
const char *record_verdict_name(const struct call *);

/* resume.c, replay.c: reading them back. */
imsg_handler resume_on_record, replay_on_record;
void resume_learn_result(struct policy *, struct str fields);
policy_step replay_compare;

#endif
