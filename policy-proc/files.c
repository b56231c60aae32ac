/* The files that a call touches: real paths, rules and previews. */
#include <string.h>

#include "lib/path/normal.h"
#include "lib/text/escape.h"
#include "lib/text/utf8.h"
#include "policy-proc/call.h"

#define QUOTED_MAX 256
#define OPERANDS_MAX 512   /* of a line that are compared with the rules */
#define LINKS_MAX 16       /* for each target */
#define DIFF_MAX (7 * MIB) /* of one call, so that it fits a question */

/* From here on, the "path" argument is the one that is decided and opened. */
static void
set_path(struct call *call, size_t index, struct str path)
{
	struct str rest = buf_str(&call->arguments);
	struct target *target = &call->targets[index];
	struct buf normal = { 0 };
	struct field field;

	path_normalise(
	    &target->path, str_from(call->session->setup.project), path);
	buf_free(&target->expect);
	while (fields_next(&rest, &field)) {
		if (str_is(field.name, "path"))
			field.bytes = buf_str(&target->path);
		fields_add(&normal, &field);
	}
	buf_free(&call->arguments);
	call->arguments = normal;
}

bool
files_find_targets(struct call *call)
{
	struct tool_target found[TOOL_TARGETS_MAX];
	struct buf arguments = { 0 };

	buf_set(&arguments, buf_str(&call->arguments));
	call->target_count = tools_targets(
	    &call->tool, buf_str(&arguments), found, &call->error);
	call->targets = xcalloc(call->target_count + 1, sizeof(*call->targets));
	for (size_t i = 0; i < call->target_count; i++) {
		call->targets[i].source = found[i].source;
		call->targets[i].quotes =
		    found[i].quotes || found[i].source != i;
		call->targets[i].removes = found[i].removes;
		set_path(call, i, found[i].path);
		if (call->tool.class == CLASS_WRITE &&
		    str_ends(found[i].path, "/"))
			buf_set(&call->preview.error,
			    STR("the path names a folder; write a file in it, and the folder is made too"));
	}
	buf_free(&arguments);
	return call->target_count > 0;
}

bool
files_follow_link(struct call *call, uint64_t index, struct str path)
{
	if (index >= call->target_count || call->targets[index].removes ||
	    path.len == 0 || path.len > TOOL_PATH_MAX ||
	    str_has_byte(path, '\0') || !utf8_valid(path) ||
	    call->hops >= LINKS_MAX * call->target_count ||
	    redact_has_secret(&call->session->redactor, path))
		return false;
	set_path(call, index, path);
	call->hops++;
	call->rerouted = true;
	return true;
}

/*
 * Whether a search's path is a folder is a guess from its name.  A wrong guess
 * reveals nothing, since the search also gets the rules as a filter.
 */
struct action
files_action(const struct call *call, size_t index, enum action_class class)
{
	const struct target *target = &call->targets[index];
	struct str path = buf_str(&target->path), rest, name = { 0 };

	if (str_is(path, ".") || str_starts(path, "/"))
		path = str_slice(path, 1, path.len);
	for (rest = path; str_split(&rest, '/', &name) && rest.len > 0;)
		continue;
	return (struct action){ .class = class,
		.path = path,
		.root = target->root,
		.is_folder = call->tool.search == SEARCH_FOLDER ||
		    (call->tool.search != SEARCH_NONE &&
			!str_has_byte(name, '.')) };
}

/*
 * The sandbox's /tmp is its own.  A project in the host's /tmp has parents
 * there too, but they are not the host's folders, so they are left out.
 */
static bool
is_in_tmp(struct str project, struct str path)
{
	struct str rest = str_slice(project, sizeof("/tmp"), project.len);
	size_t slash = str_find(rest, STR("/"));

	return path_is_within(path, STR("/tmp")) &&
	    (!str_starts(project, "/tmp/") || slash == STR_NONE ||
		!path_is_within(
		    path, str_slice(project, 0, sizeof("/tmp") + slash)));
}

/* Why the target is out of reach, or NULL.  This finds its root. */
static const char *
locate(const struct call *call, struct target *target)
{
	const struct conf *conf = &call->session->conf;
	const struct conf_mount *nearest = NULL;
	struct str path = buf_str(&target->path);

	target->root = NULL;
	/* Whoever wrote ~ meant a home folder. */
	if (!str_starts(path, "/") && !path_is_within(path, STR("~")))
		return NULL;
	for (size_t i = 0; i < conf->mount_count; i++)
		if (path_is_within(path, str_from(conf->mounts[i].path)) &&
		    (nearest == NULL ||
			strlen(conf->mounts[i].path) > strlen(nearest->path)))
			nearest = &conf->mounts[i];
	if (nearest == NULL &&
	    !is_in_tmp(str_from(call->session->setup.project), path))
		return "file tools reach only the project, /tmp and declared mounts, but a command can read system files";
	target->root = nearest != NULL ? nearest->path : "/tmp";
	return call->tool.class == CLASS_WRITE && nearest != NULL &&
		!nearest->writable ?
	    "it is mounted read-only" :
	    NULL;
}

static void
check_scope(struct call *call, size_t index)
{
	const struct session *session = call->session;
	struct str path = buf_str(&call->targets[index].path);
	const char *why = locate(call, &call->targets[index]);

	if (why != NULL)
		decision_raise(&call->decision, VERDICT_DENY, "scope",
		    "%s%.*s%s is outside the project, %s; %s",
		    call->hops > 0 ? "a link leads to " : "",
		    STR_ARG(utf8_head(path, QUOTED_MAX)),
		    call->hops > 0 ? ", which" : "", session->setup.project,
		    why);
	if (call->delegate != NULL && call->targets[index].root != NULL)
		decision_raise(&call->decision, VERDICT_DENY, "scope",
		    "a delegate reads only the project");
	/* Otherwise a file in /tmp would take the diff out of the approval. */
	if ((call->targets[index].root == NULL) !=
	    (call->targets[0].root == NULL))
		decision_raise(&call->decision, VERDICT_DENY, "scope",
		    "it names files both in the project and outside it; use a call for each kind, and a command to move a file between them");
	for (size_t i = 0; i < index; i++)
		if (str_equal(path, buf_str(&call->targets[i].path)))
			decision_raise(&call->decision, VERDICT_DENY, "scope",
			    "it names %.*s twice; change each file in one section",
			    STR_ARG(utf8_head(path, QUOTED_MAX)));
}

bool
files_are_outside(const struct call *call)
{
	return call->targets[0].root != NULL;
}

/* An approval gives a call one file, so a hidden folder is not asked about. */
static void
check_hidden_folder(struct call *call)
{
	const struct conf *conf = &call->session->conf;
	struct action folder = files_action(call, 0, CLASS_READ), file = folder;

	file.is_folder = false;
	if (rules_hide(conf, &folder) &&
	    (call->tool.search == SEARCH_FOLDER || !rules_hide(conf, &file)))
		decision_raise(&call->decision, VERDICT_DENY, "hidden",
		    "a read rule hides the folder %.*s, so it cannot be searched; name one file in it, and the user is asked",
		    STR_ARG(utf8_head(folder.path, QUOTED_MAX)));
}

void
files_decide(struct call *call)
{
	const struct rules rules = call_rules(call);
	struct action action;
	bool is_held = false;

	for (size_t i = 0; i < call->target_count; i++)
		check_scope(call, i);
	/* An edit tells the model what the file holds, so it reads too. */
	for (size_t i = 0; i < call->target_count; i++) {
		if (!call->targets[i].quotes)
			continue;
		action =
		    files_action(call, call->targets[i].source, CLASS_READ);
		decision_add_objections(&call->decision, &rules, &action);
		if (rules_hide(rules.conf, &action))
			decision_raise(&call->decision, VERDICT_DENY, "hidden",
			    "a read rule hides %.*s, so it can be read with the user's approval, but only the user can change it",
			    STR_ARG(utf8_head(action.path, QUOTED_MAX)));
	}
	call->may_read = call->decision.verdict == VERDICT_NONE;
	for (size_t i = 0; i < call->target_count; i++) {
		action = files_action(call, i, call->tool.class);
		decision_add(&call->decision, &rules, &action);
		is_held |= action.class == CLASS_WRITE && action.root == NULL &&
		    rules_object(&rules, &action) &&
		    pathfilter_rule_matches(
			NAMED_HOST_RUN, STR(""), action.path, false);
	}
	if (call->tool.search != SEARCH_NONE)
		check_hidden_folder(call);
	/* The gate does not take this process's word that the user agreed. */
	if (is_held && call->decision.verdict == VERDICT_ASK)
		buf_add_text(&call->decision.reason,
		    "; this writes only the workspace, and the file then waits to be applied");
}

bool
files_find_guarded_operand(
    const struct call *call, const struct rules *rules, struct buf *path)
{
	struct str operands = buf_str(&call->line.operands), word;
	struct action read = { .class = CLASS_READ };
	struct buf whole = { 0 };
	bool found = false;

	for (int i = 0;
	     !found && i < OPERANDS_MAX && str_split(&operands, '\0', &word);
	     i++) {
		bool inside;

		buf_truncate(&whole, 0);
		session_locate(call->session, &whole, word);
		inside = path_normalise(path,
		    str_from(call->session->setup.project), buf_str(&whole));
		read.path = str_slice(buf_str(path), !inside, path->len);
		found = rules_object(rules, &read);
	}
	buf_free(&whole);
	return found;
}

static enum step
ask_tree_for(struct call *call, size_t index, bool give)
{
	call->awaited = AWAIT_FILE;
	call->run_id = ++call->session->last_id;
	SEND(&call->session->hub, PROC_TREE, file_refresh, .id = call->run_id,
	    .give = give, .path = buf_str(&call->targets[index].path));
	return STEP_WAIT;
}

enum step
files_refresh(struct call *call)
{
	if (call->refreshed == call->target_count ||
	    call->decision.verdict == VERDICT_DENY || files_are_outside(call))
		return STEP_NEXT;
	return ask_tree_for(call, call->refreshed++, false);
}

/* The file goes from the user's tree to this call, and not to the workspace. */
enum step
files_give(struct call *call)
{
	struct action read;

	if (call->result.failed)
		return STEP_STOP;
	if (call->begun || call->tool.class != CLASS_READ)
		return STEP_NEXT;
	read = files_action(call, 0, CLASS_READ);
	if (!rules_hide(&call->session->conf, &read))
		return STEP_NEXT;
	call->begun = true;
	return ask_tree_for(call, 0, true);
}

/* An edit keeps what the user has just saved, but a whole new file does not. */
static void
refuse_unread(struct call *call, const struct target *target)
{
	struct buf *error = &call->preview.error;

	if (call->tool.class != CLASS_WRITE || target->quotes || error->len > 0)
		return;
	escape_line(error, buf_str(&target->path));
	buf_add_text(
	    error, ": the user has just changed it; read it again first");
}

void
files_take_ready(struct call *call, const struct imsg *message)
{
	if (!call->begun) {
		if (message->file_ready.is_news != 0)
			refuse_unread(
			    call, &call->targets[call->refreshed - 1]);
		return;
	}
	call->has_given = message->file_ready.given != 0;
	buf_set(&call->given, message->file_ready.content);
	if (message->file_ready.error.len > 0)
		result_refuse(
		    call, "failed", "%.*s", STR_ARG(message->file_ready.error));
}

/* The path of the nth file that a command empties; empty if it is outside. */
static bool
find_emptied(const struct call *call, size_t nth, struct buf *path)
{
	struct str rest = buf_str(&call->line.emptied), item = { 0 };

	for (size_t i = 0; i <= nth; i++)
		if (i == LINE_EMPTIED_MAX || !str_split(&rest, '\0', &item))
			return false;
	if (!path_normalise(path, str_from(call->session->setup.project),
		utf8_head(item, TOOL_PATH_MAX)))
		buf_truncate(path, 0);
	return true;
}

/* A command that only empties a file meets the rules as that write would. */
static enum step
preview_emptying(struct call *call)
{
	struct buf path = { 0 };

	while (path.len == 0 && find_emptied(call, call->preview.count, &path))
		call->preview.count += path.len == 0;
	if (path.len > 0) {
		call->awaited = AWAIT_PREVIEW;
		SEND(&call->session->hub, PROC_TREE, preview_get,
		    .size_only = true, .path = buf_str(&path));
	}
	buf_free(&path);
	return call->awaited == AWAIT_PREVIEW ? STEP_WAIT : STEP_NEXT;
}

static struct str
destination(const struct call *call, size_t index)
{
	for (size_t i = 0; i < call->target_count; i++)
		if (i != index && call->targets[i].source == index)
			return buf_str(&call->targets[i].path);
	return STR("");
}

/* agentd-tree sees only the project, so other files have no preview. */
enum step
files_preview(struct call *call)
{
	size_t index = call->preview.count;
	const struct target *target;

	if (call->tool.class == CLASS_RUN)
		return preview_emptying(call);
	if (call->tool.class != CLASS_WRITE || call->preview.error.len > 0 ||
	    call->decision.verdict == VERDICT_DENY || files_are_outside(call) ||
	    index == call->target_count)
		return STEP_NEXT;
	target = &call->targets[index];
	call->awaited = AWAIT_PREVIEW;
	SEND(&call->session->hub, PROC_TREE, preview_get, .tool = call->tool.id,
	    .arguments = buf_str(&call->arguments), .target = index,
	    .path = buf_str(&target->path),
	    .source = buf_str(&call->targets[target->source].path),
	    .removes = target->removes, .moves_to = destination(call, index));
	return STEP_WAIT;
}

void
files_take_preview(struct call *call, const struct imsg *message)
{
	struct preview *preview = &call->preview;
	size_t index = preview->count++;
	struct buf path = { 0 };

	if (call->tool.class == CLASS_RUN) {
		find_emptied(call, index, &path);
	} else if (!files_follow_link(call, index, message->preview.link)) {
		buf_set(&path, buf_str(&call->targets[index].path));
		buf_set(&call->targets[index].expect,
		    utf8_head(message->preview.expect, KIB));
		buf_set(&preview->error, message->preview.error);
		buf_add_str(&preview->diff, message->preview.diff);
		preview->added += message->preview.added;
		preview->removed += message->preview.removed;
		if (preview->diff.len > DIFF_MAX) {
			buf_free(&preview->diff);
			buf_set(&preview->error,
			    STR("the change is too large to show; make it in parts"));
		}
	}
	if (path.len > 0 && preview->error.len == 0 &&
	    message->preview.old_size > 0 && message->preview.new_size == 0 &&
	    message->preview.removes == 0)
		decision_add_objections(&call->decision, &call->session->rules,
		    &(struct action){ .class = CLASS_WRITE,
			.path = buf_str(&path),
			.empties = true });
	buf_free(&path);
}
