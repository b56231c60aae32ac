/* The values that travel in the numeric fields of messages.def. */
#ifndef IMSG_PROTOCOL_H
#define IMSG_PROTOCOL_H

/* setup.job */
enum job {
	JOB_SESSION,
	/* Policy and tree: decide and preview, with no log or store. */
	JOB_CHECK,
	JOB_READ,  /* audit alone: read logs */
	JOB_STORE, /* tree alone: diff, undo, redo, prune */
	JOB_MCP    /* policy, dial and one MCP server: list its tools */
};

/* setup.flags */
#define FLAG_INTERACTIVE 0x1 /* someone can answer a question */
#define FLAG_RESUME 0x2      /* records_get reads this session's log */
#define FLAG_REPLAY 0x4      /* records_get reads the log being replayed */
#define FLAG_STREAM 0x8      /* audit copies each line to the supervisor */
#define FLAG_PROMPT 0x10     /* commands may come, if only from a pipe */

/* log.mode */
enum log_mode {
	LOG_ACKNOWLEDGED, /* once it is written */
	LOG_DURABLE,      /* once it is on disk */
	LOG_UNANSWERED    /* nothing waits on it */
};

/* How many of a reply's calls llm may propose before it has their results. */
#define CALLS_AHEAD_MAX 8
/* How many delegates may be open at once. */
#define DELEGATES_MAX 4

/* Where a price or a context size came from. */
enum figure_source {
	FIGURE_GUESSED,
	FIGURE_CONFIGURED,
	FIGURE_SERVER,
	FIGURE_TABLE,
	FIGURE_LOCAL /* a loopback endpoint costs nothing */
};

enum document_kind {
	DOCUMENT_USER_INSTRUCTIONS,
	DOCUMENT_PROJECT_INSTRUCTIONS,
	DOCUMENT_PROJECT_CONF,
	DOCUMENT_GIT_STATE, /* a sentence or two for the system prompt */
	DOCUMENT_SKILLS,    /* their paths and front matter */
	DOCUMENT_COUNT
};

/* workspace_mount.kind.  Both are read-only. */
enum workspace_mount {
	WORKSPACE_SHOWN,  /* a part of the user's tree, too large to copy */
	WORKSPACE_OBJECTS /* git's objects; tool must check the folder */
};

/* turn_start.kind and prompt.kind */
enum turn_kind {
	TURN_MESSAGE,
	TURN_COMMAND, /* !command: the user's own, and no model request */
	TURN_COMPACT,
	TURN_CLEAR,
	TURN_REWIND,
	TURN_CONTINUE /* prompt only: a hook has sent the model back to work */
};

/* turn_end, prompt_done and run_result */
enum outcome {
	OUTCOME_DONE,
	OUTCOME_FAILED,
	OUTCOME_CANCELLED,
	OUTCOME_LIMIT
};

enum notice_level {
	NOTICE_INFO,
	NOTICE_WARNING,
	NOTICE_ERROR
};

/* reply_end.kind */
enum reply_kind {
	REPLY_ANSWER,
	REPLY_CALLS,
	REPLY_BROKEN /* cut, failed or cancelled */
};

enum ask_kind {
	ASK_CALL,    /* body is the command, path, URL or host, whole */
	ASK_DIFF,    /* body is a unified diff */
	ASK_PLAN,    /* body is the scratchpad and the to-do list */
	ASK_LIMIT,   /* body is where things stand; yes extends the limit */
	ASK_QUESTION /* body is the model's; the reply comes as the comment */
};

enum answer {
	ANSWER_NO,
	ANSWER_ONCE,
	ANSWER_SESSION,
	ANSWER_ALWAYS /* the supervisor has stored ask.rules */
};

/* tree_job.kind */
enum tree_job {
	TREE_DIFF,
	TREE_UNDO,
	TREE_REDO,
	TREE_APPLY, /* what waits at these paths; with none, what is not held */
	TREE_DISCARD, /* likewise; with none, all that waits */
	TREE_REWIND,  /* put the files back as they were before this turn */
	TREE_ACCEPT,  /* the user approved the offer with this id */
	TREE_SPLIT,   /* the user wants to choose among its files */
	TREE_FINISH, /* the sandbox is gone: carry over or store what is left */
	TREE_PRUNE
};

/* tree_job.argument, besides a turn's number */
#define TURN_LAST 0
#define TURN_ALL UINT64_MAX

#endif
