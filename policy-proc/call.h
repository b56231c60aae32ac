/*
 * A call, and the steps that take it from the model to a tool.
 *
 * A call is queued, then takes the steps of call.c in order, and is finished
 * when one of them stops it.  A step that needs a message returns STEP_WAIT,
 * and is tried again after each one.  Only the first call in its queue may ask
 * the user, or deliver its result.
 */
#ifndef POLICY_CALL_H
#define POLICY_CALL_H

#include "policy-proc/session.h"

enum step {
	STEP_WAIT,
	STEP_NEXT,
	STEP_STOP /* the call has its result */
};

/* What the calls between one message of the user's and the next share. */
struct turn {
	enum turn_kind kind;
	enum outcome outcome;
	bool halted; /* cancelled or at a limit: nothing more may run */
	bool plan_approved;
	bool wrote;
	bool has_checkpoint;
	bool wants_checkpoint; /* a call is waiting for one */
	bool tracks_hidden; /* git's history has a file that the rules hide */
	struct buf checkpoint_error;
	uint64_t refused;     /* calls that lacked an approval */
	struct buf last_call; /* and how it ended, for a summary */
	struct buf mentioned; /* the files that the message names, as blocks */
	struct buf edited;    /* since the hooks last ran, as shell words */
	bool hook_failed;
};

/* What bounds the calls of a delegate's conversation. */
struct delegate {
	uint64_t id; /* of the conversation */
	const char *kind;
	unsigned tools; /* TOOL_BIT() of each that it may call */
	bool tainted;   /* by its own pages, which the session has not seen */
};

/* Who wants a call. */
enum origin {
	ORIGIN_MODEL,
	ORIGIN_COMMAND, /* the user's !command */
	ORIGIN_MENTION, /* the user's @path */
	ORIGIN_HOOK
};

/* A file that the call touches; see struct tool_target. */
struct target {
	struct buf path; /* normal: relative in the project, else absolute */
	/* Outside the project: /tmp or the mount that has it. */
	const char *root;
	size_t source;
	bool quotes;
	bool removes;
	struct buf expect;
};

/* What a write would do, over all its targets. */
struct preview {
	/* Of the targets so far; for a command, of files emptied. */
	size_t count;
	uint64_t added;
	uint64_t removed;
	struct buf diff;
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
	struct buf note;   /* from agentd: a timeout, refused connections */
	struct buf typed;  /* the user's comment or answer */
	struct buf images; /* a source and then a file, each counted */
};

/* It pauses during a question.  Once it expires, the tool gets time to stop. */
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

/* What a call waits for.  From AWAIT_RUN on, the message names its run_id. */
enum awaited {
	AWAIT_NOTHING,
	AWAIT_PREVIEW,
	AWAIT_PLAN,
	AWAIT_DELEGATE,
	AWAIT_RUN,
	AWAIT_FILE,
	AWAIT_SOCKET,
	AWAIT_PAGE,
	AWAIT_MCP
};

struct call {
	struct session *session;
	struct turn *turn;
	struct delegate *delegate; /* NULL in the user's conversation */
	enum origin origin;
	const char *hook; /* the name of its event */
	struct buf id;    /* the model's */
	struct buf name;
	struct buf arguments;  /* as they came; once valid, as they will run */
	struct buf subject;    /* a few words for the screen */
	struct buf error;      /* why it is invalid */
	struct tool_spec tool; /* zeroed if there is none of that name */
	const struct mcp_tool *mcp; /* if it is a server's */
	uint64_t hash;
	bool valid;

	bool is_first;
	bool finished;
	size_t step;
	bool begun; /* this step has sent its message */
	enum awaited awaited;
	uint64_t run_id; /* names the run or fetch to other processes */
	uint64_t started_ms;
	struct timer timer;

	struct target *targets;
	size_t target_count;
	size_t refreshed; /* of the targets so far */
	bool has_given;   /* its one file is hidden, and this is the content */
	struct buf given;
	struct line line;
	bool read_only; /* a command that may not write or use the network */
	unsigned delegated_tools; /* those of the delegate that it starts */
	struct url *url;
	unsigned hops; /* redirects or links so far */
	bool rerouted; /* it has just met one, and is to be decided anew */

	struct decision decision;
	bool may_read; /* its errors may quote its files without an approval */
	enum approval approval;
	bool logged;        /* this decision is */
	bool logged_before; /* an earlier hop's was */
	struct preview preview;
	struct buf plan;
	struct result result;
};

typedef enum step call_step(struct call *);

/* The subject argument, whole: a command, a URL, a pattern or a question. */
static inline struct str
call_argument(const struct call *call)
{
	return call->tool.subject == NULL ?
	    STR("") :
	    fields_string(buf_str(&call->arguments), call->tool.subject);
}

static inline uint64_t
call_conversation(const struct call *call)
{
	return call->delegate != NULL ? call->delegate->id : 0;
}

static inline struct rules
call_rules(const struct call *call)
{
	struct rules rules = call->session->rules;

	rules.tainted |= call->delegate != NULL && call->delegate->tainted;
	return rules;
}

/* The model's commands then run unasked, since what they write is dropped. */
static inline bool
call_is_planning(const struct call *call)
{
	return call->session->conf.mode == MODE_PLAN &&
	    call->origin == ORIGIN_MODEL;
}

static inline bool
call_starts_web_delegate(const struct call *call)
{
	return call->tool.executor == EXECUTOR_DELEGATE &&
	    str_is(fields_string(buf_str(&call->arguments), "kind"), "web");
}

/* call.c */
struct call *call_new(struct session *, struct turn *, struct str id,
    struct str tool, struct str arguments);
/* Take steps until one waits or the call is finished. */
void call_advance(struct call *);
void call_free(struct call *);

/* check.c and files.c: the steps that give a call its verdict. */
call_step check_arguments, check_rules, check_looking, check_intent,
    files_refresh, files_preview, files_give;
bool files_find_targets(struct call *);
void files_decide(struct call *);
/* Outside the project.  A call with files on both sides has been denied. */
bool files_are_outside(const struct call *);
/* Set path to the first operand of a command that the read rules object to. */
bool files_find_guarded_operand(
    const struct call *, const struct rules *, struct buf *path);
void files_take_ready(struct call *, const struct imsg *);
void files_take_preview(struct call *, const struct imsg *);
/* Decide a target again, by the path through a link.  False if it cannot be. */
bool files_follow_link(struct call *, uint64_t target, struct str path);
struct action files_action(
    const struct call *, size_t target, enum action_class);

/* ask.c: the steps that act on the verdict, and ask the user. */
call_step ask_unless_denied, ask_unless_failing, ask_about_plan, ask_permission,
    ask_for_model;
void ask_take_plan(struct call *, const struct imsg *);

/* run.c and fetch.c: the executors in other processes. */
call_step run_tool, fetch_page;
void run_take_result(struct call *, const struct imsg *);
void fetch_take_socket(struct call *, const struct imsg *grant_done);
void fetch_take_page(struct call *, const struct imsg *);

/* limit.c: STEP_STOP halts the turn. */
enum step limit_pass(struct session *, struct turn *, bool is_call);
void limit_count_result(struct call *);

/* replay.c */
void replay_record(struct session *, struct str event, struct str fields);
call_step replay_compare;

/* timer.c: tool-time. */
void timer_start(struct call *, uint64_t seconds); /* 0: the default */
void timer_stop(struct call *);
void timer_follow_question(struct call *);
/* Tell whoever runs the call to stop. */
void timer_interrupt(struct call *);
/* If the call was interrupted, say so in its result. */
bool timer_explain(struct call *);

/* result.c: what the model, the user and the log are told. */
enum step result_refuse(struct call *, const char *summary, const char *, ...)
    PRINTF(3, 4);
/* Add to what agentd itself has to say about the call. */
void result_note(struct call *, const char *, ...) PRINTF(2, 3);
void result_keep_size(struct result *, uint64_t size, struct str hash);
struct buf result_begin_record(const struct call *);
void result_add_image(struct call *, struct str source, struct str file);
/* The call has content from this source on the network. */
void result_taint(struct call *, struct str source);
/* Put the call on the screen, now that it is the first in its queue. */
void result_announce(struct call *);
void result_deliver(struct call *);

#endif
