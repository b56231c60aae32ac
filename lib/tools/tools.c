/* The tool table, and the JSON Schema that is published from it. */
#include <inttypes.h>

#include "lib/base/fields.h"
#include "lib/conf/conf.h"
#include "lib/text/json.h"
#include "lib/tools/tools.h"

#define OFFSET_MAX 999999999
#define TIMEOUT_MAX 999999

/* clang-format off */
#define NEED(name, type, min, max, text) { name, TOOL_TYPE_##type, true, min, max, text }
#define MAY(name, type, min, max, text) { name, TOOL_TYPE_##type, false, min, max, text }

/* Every byte of this is sent with every request, so the words are few. */
const struct tool_spec tools_table[TOOL_COUNT] = {
	[TOOL_READ_FILE] = { "read_file", CLASS_READ, "path",
	    "Read a project file as numbered lines.", {
		NEED("path", PATH, 1, TOOL_PATH_MAX, NULL),
		MAY("offset", INTEGER, 1, OFFSET_MAX, "First line"),
		MAY("limit", INTEGER, 1, TOOL_LINES_MAX, "Lines, default 200") },
	    .executor = EXECUTOR_FILES, "Read {}?" },
	[TOOL_GLOB_FILES] = { "glob_files", CLASS_READ, "pattern",
	    "List files that match a relative glob, at any depth.", {
		NEED("pattern", GLOB, 1, TOOL_PATTERN_MAX, NULL),
		MAY("path", PATH, 0, TOOL_PATH_MAX, "Folder") },
	    .executor = EXECUTOR_FILES, "Search {} for names that match this?", SEARCH_FOLDER },
	[TOOL_GREP] = { "grep", CLASS_READ, "pattern",
	    "Search file contents with a PCRE pattern.", {
		NEED("pattern", TEXT, 1, TOOL_PATTERN_MAX, NULL),
		MAY("path", PATH, 0, TOOL_PATH_MAX, "File or folder"),
		MAY("include", GLOB, 0, TOOL_PATTERN_MAX, "Glob, like *.c") },
	    .executor = EXECUTOR_FILES, "Search {} for lines that match this?", SEARCH_FILE_OR_FOLDER },
	[TOOL_WRITE_FILE] = { "write_file", CLASS_WRITE, "path",
	    "Create or replace a file, making its folders.", {
		NEED("path", PATH, 1, TOOL_PATH_MAX, NULL),
		NEED("content", BYTES, 0, TOOL_CONTENT_MAX, NULL) },
	    .executor = EXECUTOR_FILES, "Write {}?" },
	[TOOL_EDIT_FILE] = { "edit_file", CLASS_WRITE, "path",
	    "Replace exact text, without line numbers. It must match once, unless replace_all.", {
		NEED("path", PATH, 1, TOOL_PATH_MAX, NULL),
		NEED("old_string", BYTES, 1, TOOL_CONTENT_MAX, NULL),
		NEED("new_string", BYTES, 0, TOOL_CONTENT_MAX, NULL),
		MAY("replace_all", BOOL, 0, 0, NULL) },
	    .executor = EXECUTOR_FILES, "Write {}?", .quotes = true },
	[TOOL_RUN_BASH] = { "run_bash", CLASS_RUN, "command",
	    "Run a command in a fresh shell in the project, with no stdin.", {
		NEED("command", TEXT, 1, TOOL_COMMAND_MAX, NULL),
		MAY("timeout", INTEGER, 1, TIMEOUT_MAX, "Seconds"),
		MAY("background", BOOL, 0, 0,
		    "For servers. Manage with the command agentd-job list|output N|stop N") },
	    .executor = EXECUTOR_SHELL, "Run this command?" },
	[TOOL_WEBFETCH] = { "webfetch", CLASS_FETCH, "url",
	    "Fetch an http(s) page as text.", {
		NEED("url", URL, 1, TOOL_URL_MAX, NULL),
		MAY("offset", INTEGER, 0, OFFSET_MAX, "To continue a long page") },
	    .executor = EXECUTOR_WEB, "Fetch this page?" },
	[TOOL_TODO_APPEND] = { "todo_append", CLASS_NONE, "content",
	    "Add a to-do item.", {
		NEED("id", TEXT, 1, TOOL_TODO_ID_MAX, NULL),
		NEED("content", TEXT, 1, TOOL_TODO_MAX, NULL),
		NEED("status", STATUS, 0, 0, NULL) },
	    .executor = EXECUTOR_NOTES },
	[TOOL_TODO_UPDATE] = { "todo_update", CLASS_NONE, "id",
	    "Change a to-do item.", {
		NEED("id", TEXT, 1, TOOL_TODO_ID_MAX, NULL),
		MAY("content", TEXT, 1, TOOL_TODO_MAX, NULL),
		MAY("status", STATUS, 0, 0, NULL) },
	    .executor = EXECUTOR_NOTES },
	[TOOL_TODO_LIST] = { "todo_list", CLASS_NONE, NULL,
	    "List to-do items.", {
		MAY("include_completed", BOOL, 0, 0, NULL) },
	    .executor = EXECUTOR_NOTES },
	[TOOL_READ_SCRATCHPAD] = { "read_scratchpad", CLASS_NONE, NULL,
	    "Read your notes.", { { 0 } },
	    .executor = EXECUTOR_NOTES },
	[TOOL_WRITE_SCRATCHPAD] = { "write_scratchpad", CLASS_NONE, NULL,
	    "Replace your notes and plan.", {
		NEED("content", TEXT, 0, TOOL_SCRATCHPAD_MAX, NULL) },
	    .executor = EXECUTOR_NOTES },
	[TOOL_ASK_QUESTION] = { "ask_question", CLASS_NONE, "question",
	    "Ask the user, when you cannot go on without an answer.", {
		NEED("question", TEXT, 1, TOOL_QUESTION_MAX, NULL) },
	    .executor = EXECUTOR_USER },
};
/* clang-format on */

const char *const tools_statuses[] = { "pending", "in_progress", "done",
	"cancelled", "failed", NULL };

bool
tools_find(struct str name, enum tool_id *id)
{
	for (unsigned i = 0; i < TOOL_COUNT; i++) {
		if (str_is(name, tools_table[i].name)) {
			*id = i;
			return true;
		}
	}
	return false;
}

const char *
tools_name(enum tool_id id)
{
	return tools_table[id].name;
}

/*
 * Strings get no maxLength, which counts characters where our bounds count
 * bytes, and no pattern: local servers compile both into sampling grammars.
 */
static void
add_property(struct buf *out, const struct tool_argument *argument)
{
	buf_printf(out, "\"%s\":{\"type\":", argument->name);
	switch (argument->type) {
	case TOOL_TYPE_BOOL:
		buf_add_text(out, "\"boolean\"");
		break;
	case TOOL_TYPE_INTEGER:
		buf_printf(out,
		    "\"integer\",\"minimum\":%" PRId64 ",\"maximum\":%" PRId64,
		    argument->min, argument->max);
		break;
	case TOOL_TYPE_STATUS:
		buf_add_text(out, "\"string\",\"enum\":[");
		for (size_t i = 0; tools_statuses[i] != NULL; i++)
			buf_printf(out, "%s\"%s\"", i > 0 ? "," : "",
			    tools_statuses[i]);
		buf_add_byte(out, ']');
		break;
	default:
		buf_add_text(out, "\"string\"");
		if (argument->min > 0)
			buf_add_text(out, ",\"minLength\":1");
	}
	if (argument->description != NULL) {
		buf_add_text(out, ",\"description\":");
		json_add_string(out, str_from(argument->description));
	}
	buf_add_byte(out, '}');
}

void
tools_schema(struct buf *out, enum tool_id id)
{
	const struct tool_argument *arguments = tools_table[id].arguments;
	size_t required = 0;

	buf_add_text(out, "{\"type\":\"object\",\"properties\":{");
	for (size_t i = 0; arguments[i].name != NULL; i++) {
		if (i > 0)
			buf_add_byte(out, ',');
		add_property(out, &arguments[i]);
	}
	buf_add_byte(out, '}');
	for (size_t i = 0; arguments[i].name != NULL; i++) {
		if (arguments[i].required)
			buf_printf(out, "%s\"%s\"",
			    required++ == 0 ? ",\"required\":[" : ",",
			    arguments[i].name);
	}
	if (required > 0)
		buf_add_byte(out, ']');
	buf_add_text(out, ",\"additionalProperties\":false}");
}

void
toolset_init(struct toolset *set, const struct conf *conf)
{
	*set = (struct toolset){ .count = TOOL_COUNT, .offered = conf->tools };
	for (unsigned id = 0; id < TOOL_COUNT; id++) {
		set->tools[id] = tools_table[id];
		set->tools[id].id = id;
	}
}

const struct tool_spec *
toolset_find(const struct toolset *set, struct str name)
{
	for (size_t i = 0; i < set->count; i++)
		if (str_is(name, set->tools[i].name))
			return &set->tools[i];
	return NULL;
}

const struct tool_spec *
toolset_executed_by(const struct toolset *set, enum tool_executor executor)
{
	for (size_t i = 0; i < set->count; i++)
		if (set->tools[i].executor == executor)
			return &set->tools[i];
	return NULL;
}

bool
tools_check(const struct tool_spec *tool, struct str arguments,
    struct buf *normal, struct buf *error)
{
	buf_add_str(normal, arguments);
	return tools_validate(tool->id, arguments, error);
}

void
tools_summarise(
    struct buf *out, const struct tool_spec *tool, struct str arguments)
{
	if (tool->subject != NULL)
		buf_add_str(out, fields_string(arguments, tool->subject));
}

size_t
tools_targets(const struct tool_spec *tool, struct str arguments,
    struct tool_target targets[TOOL_TARGETS_MAX], struct buf *error UNUSED)
{
	targets[0] =
	    (struct tool_target){ .path = fields_string(arguments, "path"),
		    .quotes = tool->quotes };
	return 1;
}
