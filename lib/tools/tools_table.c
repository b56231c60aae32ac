/*
 * The tool table.  A row's number is the tool's id in messages, so a new row
 * goes last.  Every description is sent with every request.
 */
#include <string.h>

#include "lib/conf/conf.h"
#include "lib/tools/patch.h"
#include "lib/tools/tools.h"

#define OFFSET_MAX 999999999

static const char *const delegate_kinds[] = { "explore", "web", NULL };

/* OpenAI's models are trained to edit with patches. */
static bool
suits_openai(const struct toolset *set, const struct conf *conf)
{
	struct str model = str_from(conf->model);

	if (!(set->offered & TOOL_BIT(toolset_find(set, STR("edit_file"))->id)))
		return false;
	if (str_starts(model, "openai/"))
		model = str_slice(model, strlen("openai/"), model.len);
	return str_starts(model, "gpt-") || str_starts(model, "codex") ||
	    (model.len > 1 && model.ptr[0] == 'o' && model.ptr[1] >= '1' &&
		model.ptr[1] <= '9');
}

/* clang-format off */
#define NEED(name, type, ...) { name, TOOL_TYPE_##type, true, __VA_ARGS__, .preset = 0 }
#define MAY(name, type, ...) { name, TOOL_TYPE_##type, false, __VA_ARGS__, .preset = 0 }
#define COUNT(name, max, text, preset) { name, TOOL_TYPE_AMOUNT, false, 1, max, text, preset, false, NULL }
#define EACH .per_item = true
#define STATUS MAY("status", CHOICE, 0, 0, NULL, EACH, .values = tools_statuses)
#define FILE_PATH NEED("path", PATH, 1, TOOL_PATH_MAX, NULL)

static const struct tool_spec tools_table[] = {
	{ "read_file", CLASS_READ, "path",
	    "Read a text file, or see an image. Each line comes after its number and a tab, which are not in the file.", {
		FILE_PATH,
		MAY("offset", POSITION, 1, OFFSET_MAX, "First line to read"),
		COUNT("limit", TOOL_LINES_MAX, "How many lines", TOOL_LINES_DEFAULT) },
	    .executor = EXECUTOR_FILES, .question = "Read {}?" },

	{ "glob_files", CLASS_READ, "pattern",
	    "Find files by name, at any depth. Skips what git ignores.", {
		NEED("pattern", GLOB, 1, TOOL_PATTERN_MAX, "Like *.py or src/**/*.{c,h}; * lists all files"),
		MAY("path", PATH, 0, TOOL_PATH_MAX, "Folder; default the project") },
	    .executor = EXECUTOR_FILES, .search = SEARCH_FOLDER,
	    .question = "Search {} for names that match this?" },

	{ "grep", CLASS_READ, "pattern",
	    "Search inside files. Gives path:line: text for each matching line. Skips what git ignores.", {
		NEED("pattern", TEXT, 1, TOOL_PATTERN_MAX, "Perl-style regular expression; escape a literal ( or ["),
		MAY("path", PATH, 0, TOOL_PATH_MAX, "File or folder; default the project"),
		MAY("include", GLOB, 0, TOOL_PATTERN_MAX, "A glob for files, like *.c"),
		MAY("context", AMOUNT, 0, TOOL_CONTEXT_MAX, "Lines around each match"),
		MAY("ignore_case", BOOL, 0, 0, NULL),
		MAY("files_only", BOOL, 0, 0, NULL),
		COUNT("limit", TOOL_MATCHES_MAX, "Most to show", TOOL_MATCHES_DEFAULT) },
	    .executor = EXECUTOR_FILES, .search = SEARCH_FILE_OR_FOLDER,
	    .question = "Search {} for lines that match this?" },

	{ "write_file", CLASS_WRITE, "path",
	    "Create a file, or replace all of one. Missing folders are made.", {
		FILE_PATH,
		NEED("content", BYTES, 0, TOOL_CONTENT_MAX, NULL) },
	    .executor = EXECUTOR_FILES, .question = "Write {}?" },

	{ "edit_file", CLASS_WRITE, "path",
	    "Replace old_string with new_string in a file. For several changes, give edits instead.", {
		FILE_PATH,
		NEED("old_string", BYTES, 1, TOOL_CONTENT_MAX,
		    "Text copied exactly from the file, with its indentation but no line numbers. "
		    "It must occur once, so include nearby lines if need be", EACH),
		NEED("new_string", BYTES, 0, TOOL_CONTENT_MAX, NULL, EACH),
		MAY("replace_all", BOOL, 0, 0, NULL, EACH),
		MAY("edits", LIST, 1, TOOL_ITEMS_MAX, "Applied in order; if one fails, none is") },
	    .executor = EXECUTOR_FILES, .question = "Write {}?", .quotes = true,
	    .advice = "Read a file before you edit it, and change only what the task needs." },

	{ "run_bash", CLASS_RUN, "command",
	    "Run a bash command, and get its output and exit status. Each call starts a fresh shell in the project, "
	    "with no stdin, so cd and variables do not last. Long output is cut for you; a pipe into tail hides the exit status.", {
		NEED("command", TEXT, 1, TOOL_COMMAND_MAX, NULL),
		MAY("timeout", SECONDS, 1, TOOL_SECONDS_MAX, "Seconds until it is killed"),
		MAY("background", BOOL, 0, 0,
		    "Leave it running, as for a server. Then run agentd-job list, "
		    "or agentd-job output N, wait N [SECONDS] or stop N") },
	    .executor = EXECUTOR_SHELL, .question = "Run this command?",
	    .advice = "Build or test your work before you call it done." },

	{ "webfetch", CLASS_FETCH, "url",
	    "Fetch an http(s) page as text.", {
		NEED("url", URL, 1, TOOL_URL_MAX, NULL),
		MAY("offset", POSITION, 0, OFFSET_MAX, "To continue a long page") },
	    .executor = EXECUTOR_WEB, .question = "Fetch this page?" },

	{ "todo_append", CLASS_NONE, "content",
	    "Add to your to-do list, which the user sees. Give content, or several items.", {
		MAY("id", ID, 1, TOOL_TODO_ID_MAX, "Default the next free number", EACH),
		NEED("content", TEXT, 1, TOOL_TODO_MAX, NULL, EACH),
		STATUS,
		MAY("items", LIST, 1, TOOL_ITEMS_MAX, NULL) },
	    .executor = EXECUTOR_NOTES, .quiet = true,
	    .advice = "Keep a to-do list current for a long task, not a short one." },

	{ "todo_update", CLASS_NONE, "id",
	    "Change a to-do item's status or content. Give id, or several items.", {
		NEED("id", ID, 1, TOOL_TODO_ID_MAX, NULL, EACH),
		MAY("content", TEXT, 1, TOOL_TODO_MAX, NULL, EACH),
		STATUS,
		MAY("items", LIST, 1, TOOL_ITEMS_MAX, NULL) },
	    .executor = EXECUTOR_NOTES, .quiet = true },

	{ "todo_list", CLASS_NONE, NULL,
	    "List the open to-do items.", {
		MAY("include_completed", BOOL, 0, 0, NULL) },
	    .executor = EXECUTOR_NOTES },

	{ "read_scratchpad", CLASS_NONE, NULL,
	    "Read your notes.", { { 0 } },
	    .executor = EXECUTOR_NOTES },

	{ "write_scratchpad", CLASS_NONE, NULL,
	    "Replace your notes and plan. They last the session, and are not a file.", {
		NEED("content", TEXT, 0, TOOL_SCRATCHPAD_MAX, NULL) },
	    .executor = EXECUTOR_NOTES },

	{ "ask_question", CLASS_NONE, "question",
	    "Ask the user, when you cannot go on without an answer and no tool can find it.", {
		NEED("question", TEXT, 1, TOOL_QUESTION_MAX, NULL) },
	    .executor = EXECUTOR_USER },

	{ "apply_patch", CLASS_WRITE, "input",
	    "Add, change, move or delete files with one patch. Give about 3 unchanged lines around each change.\n"
	    "*** Begin Patch\n"
	    "*** Update File: PATH\n"
	    "*** Move to: PATH (optional)\n"
	    "@@ a line above, such as the function's (optional)\n"
	    " unchanged\n"
	    "-old\n"
	    "+new\n"
	    "*** Add File: PATH\n"
	    "+line\n"
	    "*** Delete File: PATH\n"
	    "*** End Patch", {
		NEED("input", BYTES, 1, TOOL_CONTENT_MAX, NULL) },
	    .executor = EXECUTOR_FILES, .question = "Write {}?", .freeform = true,
	    .targets = patch_targets, .suits = suits_openai },

	{ "delegate", CLASS_NONE, "task",
	    "Have a fresh conversation research something and report. It knows only the task. "
	    "explore reads the project; web fetches pages. Four can run at once.", {
		NEED("task", TEXT, 1, TOOL_TASK_MAX, NULL),
		NEED("kind", CHOICE, 0, 0, NULL, .values = delegate_kinds),
		MAY("choices", WORDS, 1, TOOL_ITEMS_MAX, "Get only one of these, and no untrusted text") },
	    .executor = EXECUTOR_DELEGATE },
};
/* clang-format on */

_Static_assert(NITEMS(tools_table) <= TOOLS_MAX, "too many tools");

const char *const tools_statuses[] = { "pending", "in_progress", "done",
	"cancelled", "failed", NULL };

const struct tool_spec *
tools_row(uint64_t id)
{
	return id < NITEMS(tools_table) ? &tools_table[id] : NULL;
}
