/*
 * The front end: how a session is shown to the user, and how the user is
 * heard.  agentd/core says what happened, and agentd/term decides how it looks.
 *
 * Any text may be hostile; the front end makes it inert.  Things are shown in
 * the order of the calls.  A list of items is text in which each item ends with
 * a NUL.
 */
#ifndef AGENTD_FRONT_H
#define AGENTD_FRONT_H

#include "imsg/protocol.h"
#include "lib/base/buf.h"

#define FRONT_INPUT_MAX MIB /* a line, a paste, or a pipe's whole input */
#define FRONT_FOREVER UINT64_MAX

struct event_base;
struct front;

/* Opening and closing. */

enum front_use {
	FRONT_PROMPT, /* a conversation */
	FRONT_TASK,   /* -p */
	FRONT_REPLAY,
	FRONT_CHECK /* -n: there are only errors to show */
};

struct front_setup {
	enum front_use use;
	bool log_stream; /* standard output is for the log */
	bool verbose;    /* show the model's reasoning in full */
	bool vi;
	struct event_base *base;

	/*
	 * While it waits for the user, the front end calls wait() to keep the
	 * session running, and gives up once should_stop() is true.
	 */
	void *context;
	void (*wait)(void *context, uint64_t most_ms);
	bool (*should_stop)(void *context);
	/*
	 * For Tab: given the line up to the cursor, list what could replace its
	 * last word, and return that word.
	 */
	struct str (*complete)(
	    void *context, struct str line, struct buf *list);
};

/* This and front_start() come before confinement. */
struct front *front_open(const struct front_setup *);
/* Is someone there to answer a question? */
bool front_is_interactive(const struct front *);
/* Are replies styled, so that agentd-markdown is needed? */
bool front_needs_markdown(const struct front *);
/* Takes the channel to agentd-markdown, or -1.  history may be NULL. */
void front_start(struct front *, int markdown_fd, const char *history);
/* Call it before each wait: until then, output may be held back. */
void front_flush(struct front *);
void front_close(struct front *);

/* Hearing the user.  What is shown meanwhile does not disturb what is typed. */

enum front_input {
	FRONT_LINE,
	FRONT_END,      /* of input */
	FRONT_STOPPED,  /* by should_stop() */
	FRONT_ESCAPE,   /* stop what is under way; never at the prompt */
	FRONT_NEXT_MODE /* only at the prompt */
};

enum front_answer {
	FRONT_NO,
	FRONT_YES,
	FRONT_SESSION, /* if there is a grant */
	FRONT_ALWAYS,  /* if there are rules */
	FRONT_SOME     /* if it can be split */
};

struct front_question {
	enum ask_kind kind;
	struct buf title;
	struct buf body;
	struct buf reason;
	struct buf grant; /* what "for this session" permits */
	struct buf rules; /* what "always" adds, one a line */
	bool can_split;   /* the user may choose among its files */
};

/*
 * Read at the prompt, where a hint may be shown; or during a turn.  What is not
 * yet entered is the draft, which lasts from one read to the next.
 */
enum front_input front_read_line(
    struct front *, struct str hint, struct buf *line);
enum front_input front_read_ahead(struct front *, struct buf *line);
/* Returns whether there was one before. */
bool front_set_draft(struct front *, struct str);
/* Was a key pressed so lately that a question should wait? */
bool front_is_typing(const struct front *);
/* Counted strings: the lines that were read ahead, and still wait. */
void front_queued(struct front *, struct str lines);
/* Offer a line for recall.  If that is done, a copy may be saved for good. */
bool front_remember(struct front *, struct str line);
void front_save(struct front *, struct str line);
/*
 * All of standard input, or FRONT_INPUT_MAX bytes and some more.  A terminal is
 * read only if that is asked for.  The text lasts until the next read.
 */
struct str front_read_all(struct front *, bool even_a_terminal);
/*
 * Show a question, whole, and hear only what is typed after it has appeared.
 * Anything but a clear yes is FRONT_NO.  If comment is NULL, none is offered.
 */
enum front_input front_ask(struct front *, const struct front_question *,
    enum front_answer *, struct buf *comment);
/* The user has interrupted: forget what was typed ahead. */
void front_interrupt(struct front *);
/* For messages: what the user does to interrupt, and to end the input. */
const char *front_how_to_interrupt(const struct front *);
const char *front_how_to_leave(const struct front *);

/* What is under way. */

enum front_text {
	FRONT_SPEECH,
	FRONT_REASONING,
	FRONT_SUMMARY /* of the conversation: only its progress is shown */
};

struct front_result {
	bool failed;
	bool quiet; /* a success needs no mention */
	bool whole; /* the user asked for the detail, so none of it is cut */
	bool is_command; /* the end of the detail is shown, even on success */
	struct str summary;
	struct str detail;
	struct str diff;
};

/* A delegate has started, if there is no tool, or else has ended a call. */
struct front_delegate {
	uint64_t number;
	bool failed;
	struct str kind;
	struct str tool;
	struct str subject;
	struct str summary;
};

/* doing is a word or two that must last. */
void front_busy(struct front *, const char *doing);
void front_idle(struct front *);
void front_reply_begin(struct front *);
/* False if the reply is too long to hold. */
bool front_reply_text(struct front *, enum front_text, struct str);
/* False if the answer could not be written. */
bool front_reply_end(struct front *, enum reply_kind);
/* One call at a time: the call, any lines of progress, then its result. */
void front_call(struct front *, struct str tool, struct str subject);
void front_progress(struct front *, struct str line);
void front_result(struct front *, const struct front_result *);
void front_delegate(struct front *, const struct front_delegate *);
/* Show a result whole, or with 0 the latest.  False if it is not kept. */
bool front_show_result(struct front *, uint64_t number);
void front_list_results(struct front *);
/* A copy of the project, which is over when the two numbers are equal. */
void front_copying(struct front *, uint64_t done, uint64_t total);

/* Remarks. */

void front_notice(struct front *, enum notice_level, struct str);
/* A line of a child's standard error. */
void front_complaint(struct front *, struct str line);
/* One short line for the user to copy, such as a command. */
void front_copyable(struct front *, const char *, ...) PRINTF(2, 3);
/* A line of the log, under log_stream.  False if nobody takes it. */
bool front_log_line(struct front *, struct str);

/* Reports. */

void front_banner(struct front *, struct str settings, struct str toolchains,
    struct str session);
/* The last exchange of a session that is resumed. */
void front_recap(struct front *, struct str prompt, struct str reply);
/* A prompt that was not typed just now, such as one that was queued. */
void front_prompt(struct front *, struct str prompt);
/* A list of fields, as in the message show_todo. */
void front_todo(struct front *, struct str todo);
/* The first of so many files, as in the message show_changes. */
void front_changes(struct front *, struct str files, uint64_t total);
/* One more line of that account, and the command that settles it, if any. */
void front_account(
    struct front *, bool waits, struct str text, struct str command);
void front_turn_summary(struct front *, struct str items);
/* The user's line has been dealt with, and the next will be read. */
void front_line_done(struct front *);
void front_status_row(struct front *, const char *label, struct str items);
void front_help_row(struct front *, const char *command, const char *arguments,
    const char *purpose);
void front_help_skill(struct front *, struct str command, struct str purpose);
/* A row of a list: a short key, and text that is cut to fit. */
void front_list_row(struct front *, struct str key, struct str text);
/* The rows of help on how to type. */
void front_help_input(struct front *);
/* Whole lines that a command has produced. */
void front_output(struct front *, struct str lines);
void front_diff(struct front *, struct str lines);

#endif
