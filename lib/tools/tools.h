/*
 * The tools, declared once.  The schema that the model sees and the validator
 * both come from this table.
 */
#ifndef LIB_TOOLS_TOOLS_H
#define LIB_TOOLS_TOOLS_H

#include "lib/base/buf.h"
#include "lib/conf/classes.h"

#define TOOLS_MAX 32 /* rows of the table: a set of tools is an unsigned */
#define TOOL_BIT(id) (1U << (id))
#define TOOLS_ALL tools_usual()

/* Bounds on strings are in bytes. */
#define TOOL_PATH_MAX 4095
#define TOOL_PATTERN_MAX (4 * KIB)
#define TOOL_CONTENT_MAX MIB /* content, old_string and new_string */
#define TOOL_COMMAND_MAX (64 * KIB)
#define TOOL_URL_MAX (4 * KIB)
#define TOOL_TODO_ID_MAX 64
#define TOOL_TODO_MAX KIB
#define TOOL_SCRATCHPAD_MAX (16 * KIB)
#define TOOL_QUESTION_MAX (4 * KIB)
#define TOOL_TASK_MAX (32 * KIB)
#define TOOL_WORD_MAX 256
#define TOOL_LINES_DEFAULT 200
#define TOOL_LINES_MAX 2000
#define TOOL_MATCHES_DEFAULT 100
#define TOOL_MATCHES_MAX 1000
#define TOOL_CONTEXT_MAX 50
#define TOOL_ITEMS_MAX 100    /* in a list */
#define TOOL_SECONDS_MAX 1800 /* unless "limit tool-time" is set */
#define TOOL_RESULT_MAX (32 * KIB)
#define TOOL_ARGUMENTS_MAX 7

enum tool_type {
	TOOL_TYPE_BOOL,
	TOOL_TYPE_POSITION, /* an integer; 0 means the start */
	TOOL_TYPE_AMOUNT,   /* an integer; 0, if below min, means the default */
	TOOL_TYPE_SECONDS,  /* likewise; lowered to tools_seconds_max() */
	TOOL_TYPE_BYTES,    /* any string */
	TOOL_TYPE_TEXT,     /* a string without NUL */
	TOOL_TYPE_ID,       /* likewise; an integer means its digits */
	TOOL_TYPE_PATH,     /* likewise; policy checks its scope */
	TOOL_TYPE_GLOB,     /* likewise, and not absolute */
	TOOL_TYPE_URL,      /* likewise, starting with http:// or https:// */
	TOOL_TYPE_CHOICE,   /* one of the argument's values */
	TOOL_TYPE_WORDS,    /* an array of short strings without NUL */
	TOOL_TYPE_LIST      /* see struct tool_argument */
};

/*
 * A tool may have one list, which does the work of several calls.  Each item
 * is an object of the arguments that are marked per_item, and a call gives
 * either the list or those arguments themselves.
 */
struct tool_argument {
	const char *name; /* NULL after the last */
	enum tool_type type;
	bool required;
	int64_t min; /* a value, a length in bytes, or a number of items */
	int64_t max;
	const char *description; /* or NULL */
	int64_t preset;          /* the default that the schema names, or 0 */
	bool per_item;
	const char *const *values; /* of a choice; NULL after the last */
};

/* Who carries a call out. */
enum tool_executor {
	EXECUTOR_NONE,
	EXECUTOR_FILES, /* agentd-runner, on the call's targets */
	EXECUTOR_SHELL, /* agentd-runner: subject, timeout and background */
	EXECUTOR_NOTES, /* agentd-tool */
	EXECUTOR_WEB,   /* agentd-web: subject is the URL; offset */
	EXECUTOR_USER,  /* subject is a question */
	/* A conversation: subject is its task; kind, choices. */
	EXECUTOR_DELEGATE,
	EXECUTOR_MCP
};

/* What a reading tool's path names.  A search gets the rules as a filter. */
enum tool_search {
	SEARCH_NONE, /* one file */
	SEARCH_FOLDER,
	SEARCH_FILE_OR_FOLDER
};

/* A file that a call of EXECUTOR_FILES touches. */
struct tool_target {
	/* As the model spelt it.  It points into the arguments. */
	struct str path;
	/* The target whose old content it starts from: itself, unless moved. */
	size_t source;
	bool quotes;  /* success or failure tells what the source holds */
	bool removes; /* it is deleted or moved away, so no link is followed */
};

#define TOOL_TARGETS_MAX 128

struct conf;
struct toolset;

/* A tool's descriptor. */
struct tool_spec {
	const char *name;
	enum action_class class;
	const char *subject; /* the argument that sums up a call, or NULL */
	const char *description;
	struct tool_argument arguments[TOOL_ARGUMENTS_MAX + 1];
	enum tool_executor executor;
	const char *question; /* an approval's title; {} stands for the paths */
	enum tool_search search;
	bool quotes; /* as in struct tool_target, for its "path" argument */
	bool quiet;  /* the screen shows its effect, so success gets no line */
	/*
	 * Its one argument is plain text, which an API may pass without JSON.
	 */
	bool freeform;
	/* Lists the targets that subject names.  NULL: "path" is the target. */
	size_t (*targets)(struct str, struct tool_target *, struct buf *error);
	/* If set: it is offered only when named, or when this says so. */
	bool (*suits)(const struct toolset *, const struct conf *);
	const char *advice; /* for the system prompt, or NULL */
	unsigned id;        /* how messages name it: its row in the table */
};

/* The descriptors for one session, with its limits in their schemas. */
struct toolset {
	struct tool_spec tools[TOOLS_MAX];
	size_t count;
	unsigned offered; /* TOOL_BIT() of each that the model may call */
};

/* Again after the model or a limit has changed. */
void toolset_init(struct toolset *, const struct conf *);
/* The longest timeout: "limit tool-time" if that is set or locked. */
uint64_t tools_seconds_max(const struct conf *);
/* NULL if there is none of that name; it may not be offered. */
const struct tool_spec *toolset_find(const struct toolset *, struct str name);
/* The first tool with this executor, whether or not it is offered. */
const struct tool_spec *toolset_executed_by(
    const struct toolset *, enum tool_executor);

/*
 * Put arguments that have only one meaning into their normal form, appended to
 * normal, and validate that.  On failure a message is appended to error.
 */
bool tools_check(const struct tool_spec *, struct str arguments,
    struct buf *normal, struct buf *error);
/* Append a few words on a call, valid or not, for the screen. */
void tools_summarise(
    struct buf *, const struct tool_spec *, struct str arguments);
/* List a valid call's targets.  Returns how many, or 0 with an error. */
size_t tools_targets(const struct tool_spec *, struct str arguments,
    struct tool_target[TOOL_TARGETS_MAX], struct buf *error);

/* Append the JSON Schema of the tool's arguments: {"type":"object",...} */
void tools_add_schema(struct buf *, const struct tool_spec *);
/* Append the error for a name that is not among the offered TOOL_BIT()s. */
void tools_unknown(struct buf *error, struct str name, unsigned offered);

/* The tool's argument of type TOOL_TYPE_LIST, or NULL. */
const struct tool_argument *tools_list(const struct tool_spec *);
/*
 * Append a valid call's items as a list of objects.  A call that does not give
 * its list has one item: its own arguments.
 */
void tools_items(struct buf *, const struct tool_spec *, struct str arguments);

/* A row of the table, without a session's limits or id.  NULL past the last. */
const struct tool_spec *tools_row(uint64_t id);
/* The row's name; NULL past the last. */
const char *tools_name(uint64_t id);
/* The TOOL_BIT()s that "tools all" stands for. */
unsigned tools_usual(void);

/* pending, in_progress, done, cancelled, failed, NULL */
extern const char *const tools_statuses[];

#endif
