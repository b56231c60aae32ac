/*
 * The supervisor's state.  Handlers only note what happened and pass it to the
 * front end; the flow of a session is straight-line code that calls
 * session_wait().
 */
#ifndef AGENTD_CORE_SESSION_H
#define AGENTD_CORE_SESSION_H

#include "agentd/children.h"
#include "agentd/core/options.h"
#include "agentd/front.h"

#define OFFERS_MAX 256 /* after one turn or job; the rest go on waiting */

/*
 * A session is STARTING until agentd-policy is ready, and IDLE from then on,
 * except during a TURN or a JOB of agentd-tree's.  Within a turn it is in REPLY
 * while the model speaks.  However it ends, a last JOB follows, and it is then
 * CLOSING while agentd-audit, the only child left, closes the log.
 */
enum phase {
	PHASE_STARTING,
	PHASE_IDLE,
	PHASE_TURN,
	PHASE_REPLY,
	PHASE_JOB,
	PHASE_CLOSING
};

/* Something that waits for the user's answer. */
struct question {
	bool open;
	uint64_t id;
	struct front_question text;
};

/* See order.c. */
struct order {
	uint64_t clock;
	uint64_t awaited[PROC_COUNT];
};

/* See queue.c. */
struct queue {
	struct buf lines; /* counted strings */
	size_t steered;   /* so many of the first have gone to agentd-policy */
	size_t dropped;   /* those that had gone when the queue was cleared */
};

/* See history.c. */
struct history {
	struct buf awaited; /* a byte for each answer to come: where it goes */
	int title_fd;
	bool has_title;
	struct buf recent; /* other sessions: id, time and title, counted */
};

struct session {
	struct options options;
	struct places places;
	struct conf conf;
	char *id;
	unsigned procs;
	unsigned flags;
	struct hub hub;
	struct children children;
	struct front *front;
	enum phase phase;
	struct order order;

	/*
	 * From the log: each prompt to replay, or the last one when resuming.
	 */
	struct buf prompts; /* text, then attachment, as counted strings */
	struct buf last_reply;

	struct queue queue;
	struct history history;
	struct {
		enum conf_mode
		    chosen; /* by Shift-Tab; set with the next line */
		enum conf_mode working; /* the latest other than plan */
	} mode;
	struct buf messages; /* those that /rewind can go back to */
	struct buf images;   /* -i: name, then content, as counted strings */
	struct buf skills;   /* as in the message show_skills */
	struct buf names;    /* agentd-tree's latest answer for Tab */
	unsigned names_awaited;
	int order_fd;            /* for sessions_touch() */
	struct buf left_waiting; /* lines about other sessions' work */
	int rules_fd;            /* for "always"; or -1 */

	struct buf project_rules;
	char *engine; /* NULL until the sandbox is up */
	char *log_hash;

	enum turn_kind turn_kind;
	bool is_summary; /* the reply is a summary of the conversation */
	bool answered;   /* the latest reply has words in it */
	bool quiet_call; /* the running call needs no mention if it succeeds */
	bool declined;   /* the user has said no to a question about it */
	bool is_command; /* it is a shell's */
	size_t notice_bytes[PROC_COUNT];
	bool had_turn;
	bool changed;           /* a turn has changed the project */
	bool answer_lost;       /* it could not be written */
	struct imsg turn_end;   /* the latest; it has only numbers */
	const char *turn_model; /* conf.model as it was then */
	uint64_t input_tokens;  /* of all turns since this start */
	uint64_t output_tokens;

	enum tree_job job;
	enum status job_status;
	struct buf job_output; /* an unfinished line */

	struct question question;      /* agentd-policy's */
	const struct question *asking; /* the one that the user is facing */
	uint64_t asking_id;
	struct question *offers;
	size_t offer_count;

	unsigned interrupts; /* since the user last entered a line */
	bool interrupted;    /* one has not yet been acted on */
	int signal;          /* that ends the session, or 0 */
	unsigned lost;       /* the children that went away unasked */
	bool reading_ahead;  /* the user may type, during a turn */
	bool leaving;        /* the user has asked to */
	bool finishing;
};

/* start.c */
void session_start(struct session *);

/* check.c */
int session_check(struct session *);

/* record.c.  These do not wait for the log, and session_log() frees fields. */
void session_read_log(struct session *);
void session_log_start(struct session *);
void session_log(struct session *, const char *event, struct buf *fields);
void session_log_turn_end(struct session *);
void session_log_config(struct session *, size_t first_statement);

/* events.c */
/* Set up the event loop, the signals and the front end. */
void session_listen(struct session *);
bool session_is_over(const struct session *);
void session_wait(struct session *);
void session_wait_ms(struct session *, uint64_t most);

/* handlers.c */
extern const struct handler session_handlers[MSG_COUNT];

/* turn.c */
bool session_in_turn(const struct session *);
/* Wait for agentd-policy to be ready.  False if the session is over. */
bool session_await_ready(struct session *);
enum status session_turn(struct session *, const struct imsg *turn_start);
void session_end_reply(struct session *, enum reply_kind);
enum status session_job(
    struct session *, enum tree_job, uint64_t argument, struct str paths);

/* message.c */
void message_read_images(struct session *); /* before confinement */
enum status message_send(struct session *, struct str text,
    struct str attachment, bool plan_approved);
void message_steer(struct session *, struct str text);
void message_note(struct session *, uint64_t turn, struct str text);
void message_forget(struct session *, uint64_t first_turn);
void message_rewind(struct session *, struct str argument);

/* queue.c */
void queue_append(struct session *, struct str line);
void queue_steer(struct session *);
/* Take the first line, and show it. */
bool queue_take(struct session *, struct buf *line);
void queue_clear(struct session *);
imsg_handler queue_on_taken;

/* history.c */
void history_open(struct session *); /* before confinement */
void history_add(struct session *, struct str line);
void history_set_title(struct session *, struct str message);
void history_wait(struct session *);
void history_list_sessions(struct session *, struct str argument);
imsg_handler history_on_entry;

/* mode.c */
void mode_init(struct session *);
void mode_set(struct session *, struct str name);
void mode_plan(struct session *, struct str task);
void mode_choose_next(struct session *);
bool mode_commit(struct session *);
struct str mode_hint(const struct session *);
/* Send a message and, in plan mode, put the plan to the user. */
enum status mode_converse(struct session *, struct str text);

/* complete.c */
struct str complete_line(void *session, struct str line, struct buf *list);
imsg_handler complete_on_names;

/* batch.c and prompt.c: the ways to run.  Each returns the exit status. */
enum status batch_task(struct session *);
enum status batch_replay(struct session *);
enum status prompt_loop(struct session *);

/* commands.c */
/* Is the line for the model?  One that starts with a skill's /name is. */
bool commands_is_message(const struct session *, struct str line);
/* Is it one that only shows something, and so may run during a turn? */
bool commands_only_shows(struct str line);
void commands_run(struct session *, struct str line);
/* The words that may follow, each with a space; false if it is a path. */
bool commands_choices(
    const struct session *, struct str before, struct str word, struct buf *);
/* Apply the statement that a command such as "/model" stands for. */
bool commands_set(struct session *, const char *command, struct str value);

/* ask.c */
enum front_answer ask_user(
    struct session *, struct question *, struct buf *comment);
void ask_log(struct session *, const struct question *, const char *kind,
    enum front_answer);
/* Is there a question, and has the user stopped typing? */
bool ask_is_due(const struct session *);
void ask_for_policy(struct session *);
void ask_offers(struct session *);
void ask_free(struct question *);

/* order.c.  Update after a change to asking, or when a turn or session ends. */
void order_update(struct session *);
void order_tick(struct session *);
void order_await(struct session *, enum proc_id, uint64_t clock);
void order_catch_up(struct session *);
void order_end_turn(struct session *);

/* report.c */
void notice_say(struct session *, enum notice_level, const char *, ...)
    PRINTF(3, 4);
void report_banner(struct session *);
void report_weakened(struct session *);
void report_left_waiting(struct session *);
void report_turn(struct session *);
void report_status(struct session *);

/* finish.c: ends the session in order, and returns the exit status. */
int session_finish(struct session *, enum status);

#endif
