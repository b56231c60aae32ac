/*
 * The front end's state.  Handlers only note what happened and draw it; the
 * flow of a session is straight-line code that calls session_wait().
 */
#ifndef AGENTD_CORE_SESSION_H
#define AGENTD_CORE_SESSION_H

#include "agentd/children.h"
#include "agentd/core/options.h"
#include "agentd/term/editor.h"
#include "agentd/term/markdown.h"

#define SET_ASIDE_MAX 32 /* offered back after one turn */

/* Something that waits for the user's answer. */
struct question {
	bool open;
	uint64_t id;
	enum ask_kind kind;
	struct buf title;
	struct buf body;
	struct buf reason;
	struct buf grant;
};

/* What is under way, as the screen shows it. */
struct view {
	struct event *tick;
	uint64_t since; /* io_now_ms() when this activity began */
	const char *doing;
	struct buf tool; /* of the running call */
	struct buf subject;
	struct buf tail; /* of its output, or of the model's reasoning */
	bool in_reply;
	bool is_summary;
	struct markdown markdown;
	struct margin reasoning;
	struct buf reply; /* held back, until it proves to be the answer */
	struct buf diff;  /* an unfinished line of /diff */
	struct buf todo;  /* the list as it was last shown */
};

struct order {
	uint64_t clock;
	uint64_t awaited[PROC_COUNT];
};

struct notices {
	struct buf waiting; /* for the end of the model's line */
	struct event *timer;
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
	int self_pidfd;

	struct screen screen;
	struct keyboard keyboard;
	struct editor editor;
	struct view view;
	struct notices notices;
	struct order order;
	bool answers_apart; /* the answer goes to standard output, unstyled */
	bool answer_lost;

	/* From the log: each prompt to replay, or the last one when resuming.
	 */
	struct buf prompts; /* text, then attachment, as counted strings */
	struct buf last_reply;

	bool ready;
	struct buf project_rules;
	char *engine; /* NULL until the sandbox is up */
	bool in_turn;
	enum turn_kind turn_kind;
	bool had_turn;
	bool changed;          /* a turn has changed the project */
	struct imsg turn_end;  /* the latest; it has only numbers */
	uint64_t input_tokens; /* of all turns since this start */
	uint64_t output_tokens;
	bool in_job;
	enum tree_job job;
	enum status job_status;
	struct question question;      /* the policy process's */
	const struct question *asking; /* the one on the screen */
	uint64_t asking_id;
	bool ask_again; /* the shell has had the screen since it was shown */
	struct question set_aside[SET_ASIDE_MAX];
	size_t set_aside_count;
	size_t notice_bytes[PROC_COUNT];
	char *log_hash;

	unsigned interrupts; /* Ctrl-C, since the user last entered a line */
	bool interrupted;    /* one has not yet been acted on */
	int signal;          /* that ends the session, or 0 */
	unsigned lost;       /* the children that went away unasked */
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
void session_log_config(struct session *, size_t first_statement);

/* events.c */
void session_listen(struct session *);
bool session_is_over(const struct session *);
void session_wait(struct session *);
void session_wait_ms(struct session *, uint64_t most);

/* turn.c */
enum status session_turn(
    struct session *, enum turn_kind, struct str text, struct str attachment);
enum status session_job(struct session *, enum tree_job, uint64_t argument);

/* batch.c and prompt.c: the ways to run.  Each returns the exit status. */
enum status batch_task(struct session *);
enum status batch_replay(struct session *);
enum status prompt_loop(struct session *);

/* commands.c */
/* False if the line is no command.  Sets *quit for /exit. */
bool commands_run(struct session *, struct str line, bool *quit);
const char *commands_completion(size_t index);

/* ask.c */
enum answer ask_user(struct session *, struct question *, struct buf *comment);
void ask_for_policy(struct session *);
void ask_put_back(struct session *);
void ask_free(struct question *);

/* view.c: what is under way */
void view_busy(struct session *, const char *doing);
void view_idle(struct session *);
void view_end_reply(struct session *, enum reply_kind);
imsg_handler view_reply_begin, view_reply_text, view_reply_end;
imsg_handler view_call, view_tail, view_result;

/* order.c.  Update after a change to asking, or when a turn or session ends. */
void order_update(struct session *);
void order_tick(struct session *);
void order_await(struct session *, enum proc_id, uint64_t clock);
void order_catch_up(struct session *);
imsg_handler order_show_after;

/* notice.c */
void notice_show(struct session *, enum notice_level, struct str);
void notice_say(struct session *, enum notice_level, const char *, ...)
    PRINTF(3, 4);
void notice_release(struct session *);

/* report.c: lists and summaries */
void report_banner(struct session *);
void report_weakened(struct session *);
void report_turn(struct session *);
void report_status(struct session *);
imsg_handler report_todo, report_changes, report_output;

/* finish.c: ends the session in order, and returns the exit status. */
int session_finish(struct session *, enum status);

#endif
