/*
 * The tools, declared once.  The schema that the model sees and the validator
 * both come from this table.
 */
#ifndef LIB_TOOLS_TOOLS_H
#define LIB_TOOLS_TOOLS_H

#include "lib/base/buf.h"
#include "lib/conf/classes.h"

enum tool_id {
	TOOL_READ_FILE,
	TOOL_GLOB_FILES,
	TOOL_GREP,
	TOOL_WRITE_FILE,
	TOOL_EDIT_FILE,
	TOOL_RUN_BASH,
	TOOL_WEBFETCH,
	TOOL_TODO_APPEND,
	TOOL_TODO_UPDATE,
	TOOL_TODO_LIST,
	TOOL_READ_SCRATCHPAD,
	TOOL_WRITE_SCRATCHPAD,
	TOOL_ASK_QUESTION,
	TOOL_COUNT
};

#define TOOL_BIT(id) (1U << (id))
#define TOOLS_ALL (TOOL_BIT(TOOL_COUNT) - 1)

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
#define TOOL_LINES_DEFAULT 200
#define TOOL_LINES_MAX 2000
#define TOOL_RESULT_MAX (32 * KIB)
#define TOOL_ARGUMENTS_MAX 4

enum tool_type {
	TOOL_TYPE_BOOL,
	TOOL_TYPE_INTEGER,
	TOOL_TYPE_BYTES,  /* any string */
	TOOL_TYPE_TEXT,   /* a string without NUL */
	TOOL_TYPE_PATH,   /* likewise; policy checks its scope */
	TOOL_TYPE_GLOB,   /* likewise, and not absolute */
	TOOL_TYPE_URL,    /* likewise, starting with http:// or https:// */
	TOOL_TYPE_STATUS, /* one of tools_statuses */
};

struct tool_argument {
	const char *name; /* NULL ends the list */
	enum tool_type type;
	bool required;
	int64_t min; /* a value, or a length in bytes */
	int64_t max;
	const char *description; /* or NULL */
};

/* Who carries a call out. */
enum tool_executor {
	EXECUTOR_NONE,
	EXECUTOR_FILES, /* agentd-runner, on the call's targets */
	EXECUTOR_SHELL, /* agentd-runner: subject, timeout and background */
	EXECUTOR_NOTES, /* agentd-tool */
	EXECUTOR_WEB,   /* agentd-web: subject is the URL; offset */
	EXECUTOR_USER   /* subject is a question */
};

/* What a reading tool's path names.  A search gets the rules as a filter. */
enum tool_search {
	SEARCH_NONE, /* one file */
	SEARCH_FOLDER,
	SEARCH_FILE_OR_FOLDER
};

/* A file that a call of EXECUTOR_FILES touches. */
struct tool_target {
	struct str
	    path; /* as the model spelt it; it points into the arguments */
	/* The target whose old content this one is made from: itself, unless
	 * moved. */
	size_t source;
	bool quotes; /* success or failure tells what the source holds */
};

#define TOOL_TARGETS_MAX 128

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
	unsigned id; /* how messages name it: its row in the table */
};

struct conf;

/* The descriptors for one session, with its limits in their schemas. */
struct toolset {
	struct tool_spec tools[TOOL_COUNT];
	size_t count;
	unsigned offered; /* TOOL_BIT() of each that the model may call */
};

/* Again after the model or a limit has changed. */
void toolset_init(struct toolset *, const struct conf *);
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
/* Append a few words on a call for the screen.  The arguments may be invalid.
 */
void tools_summarise(
    struct buf *, const struct tool_spec *, struct str arguments);
/* List a valid call's targets, and return how many; 0 with an error appended.
 */
size_t tools_targets(const struct tool_spec *, struct str arguments,
    struct tool_target[TOOL_TARGETS_MAX], struct buf *error);

extern const struct tool_spec tools_table[TOOL_COUNT];
/* pending, in_progress, done, cancelled, failed, NULL */
extern const char *const tools_statuses[];

bool tools_find(struct str name, enum tool_id *);
const char *tools_name(enum tool_id);

/* Append the JSON Schema of the tool's arguments: {"type":"object",...} */
void tools_schema(struct buf *, enum tool_id);

/*
 * Check a list of fields (lib/base/fields.h), which may be malformed, against
 * the schema.  On failure an inert message for the model is appended to error.
 * A null is not taken for an absent argument.  A timeout above the tool-time
 * limit is valid, and is for policy to lower.
 */
bool tools_validate(enum tool_id, struct str arguments, struct buf *error);
/* Append the error for a name that is not among the offered TOOL_BIT()s. */
void tools_unknown(struct buf *error, struct str name, unsigned offered);

#endif
