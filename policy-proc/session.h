/*
 * What every call and conversation shares: the rules, the budgets, the log and
 * the user.  Nothing here knows of a particular call.
 */
#ifndef POLICY_SESSION_H
#define POLICY_SESSION_H

#include "imsg/child.h"
#include "lib/base/fields.h"
#include "lib/text/intent.h"
#include "lib/text/redact.h"
#include "lib/text/wrap.h"
#include "lib/tools/tools.h"
#include "policy-proc/budget.h"
#include "policy-proc/decision.h"

/* How a verdict of ask was settled. */
enum approval {
	APPROVAL_NONE,
	APPROVAL_NO,
	APPROVAL_UNAVAILABLE, /* there is nobody to ask */
	APPROVAL_WITHDRAWN,
	/* The rest permit. */
	APPROVAL_ONCE,
	APPROVAL_SESSION,
	APPROVAL_ALWAYS,
	APPROVAL_HOOK,  /* the user configured the command */
	APPROVAL_GRANT, /* an earlier "for this session" */
	APPROVAL_TYPED  /* the user's own !command */
};

/*
 * The one question that the user can have before them.  It is free, then open,
 * then answered, and free again once its asker has taken the answer.
 */
struct question {
	const void *asker; /* NULL while it is free */
	uint64_t id;
	bool grant_offered;
	bool always_offered;
	enum approval approval; /* APPROVAL_NONE until it is answered */
	struct buf comment;
};

struct session {
	struct hub hub;
	struct setup setup;
	struct conf conf;
	struct toolset tools;
	struct helper shell;
	struct rules rules; /* with the taint */
	struct redactor redactor;
	struct buf typed; /* the user's own words, for the intent check */
	struct budget budget;
	struct question question;
	struct egress *egress;
	struct mcp *mcp;
	struct replay *replay; /* NULL without --replay */
	struct buf grants;
	struct buf pending;  /* blocks that the model has yet to see */
	struct buf steering; /* typed during this turn, and likewise */
	uint64_t steering_count;
	struct buf unreported; /* while resuming: see resume.c */
	bool sandbox_ready;
	bool can_read_only;   /* the kernel can keep a command from writing */
	uint64_t failed_look; /* the hash of the last call that it stopped */
	bool told_of_shell;   /* that it was dropped */
	unsigned runs;        /* that agentd-tool has yet to answer */
	const void *fetcher;  /* the one call that agentd-web is working for */
	bool ran_command;
	bool last_line_ran; /* the latest that agentd-shell analysed */
	bool lingering;     /* something that a command started may be alive */
	bool has_writer; /* an MCP server can write the workspace at any time */
	uint64_t turn;   /* the number of the latest */
	uint64_t last_delegate; /* likewise */
	uint64_t last_id;       /* of a run or a fetch */
	uint64_t clock;         /* show_call and show_result messages so far */
};

/* session.c: text for the model, and what the intent check learns. */
/* Append text, redacted and revealed; and the same as a block. */
void session_clean(const struct session *, struct buf *, struct str);
void session_wrap(
    const struct session *, struct buf *, enum wrap_kind, struct str);
/* Tell the model, along with the next result, message or request. */
void session_note(struct session *, struct str text);
/* Append the absolute path that a command, or the user, means by this one. */
void session_locate(const struct session *, struct buf *, struct str path);
void session_learn_typed(struct session *, struct str);
/* Take in a tool_result record, whether it is new or being resumed. */
void session_learn_result(struct session *, struct str fields);

/*
 * input.c: each logs what the model is to be told, and appends that.  mentioned
 * has the files that the words name, and is emptied.
 */
void input_message(struct session *, struct buf *content, struct str text,
    struct str attachment, struct buf *mentioned);
/* Within a turn: the notes and the typed words that have come, if any. */
void input_interject(
    struct session *, struct buf *content, struct buf *mentioned);
/* Log an image and send it ahead of its message or result; or say why not. */
const char *input_image(struct session *, uint64_t conversation,
    struct str source, struct str file);

/* typed.c */
bool typed_has_url(const struct buf *typed, const struct url *);

/* record.c: the log.  A record is written before what it permits happens. */
struct buf record_begin(const struct session *);
/* The same for a record of this conversation's. */
struct buf record_begin_for(const struct session *, uint64_t conversation);
void record_add_redacted(
    const struct session *, struct buf *, const char *name, struct str);
/* Finish a permission_decision and log it; on disk, if it is durable. */
void record_decision(struct session *, struct buf *fields,
    const struct decision *, enum approval, bool permitted, bool durable);
const char *record_verdict_name(const struct decision *);
void record_taint(struct session *, struct str source);

/* question.c */
bool question_possible(const struct session *);
/*
 * Put the question if none is open, and return the asker's answer, once.  Until
 * then it is APPROVAL_NONE, and the asker tries again after the next message.
 */
enum approval question_ask(struct session *, const void *asker, struct imsg *);
/* Likewise for a verdict of ask.  It offers a grant, and keeps one given. */
enum approval question_ask_permission(struct session *, const void *asker,
    const struct decision *, struct imsg *);
/* How such a verdict is settled without the user, or APPROVAL_NONE. */
enum approval question_settle(const struct session *, const struct decision *);
void question_answer(struct session *, const struct imsg *answer);
void question_withdraw(struct session *, const void *asker);
/* Append why a decision that was settled like this does not permit. */
void question_explain(const struct session *, const struct decision *,
    enum approval, struct buf *);

#endif
