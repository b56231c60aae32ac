/* The steps that give a call its verdict.  None of them changes anything. */
#include "lib/text/utf8.h"
#include "policy-proc/policy.h"
#include "policy-proc/scope.h"

#define QUOTED_MAX 256

static struct str
argument(const struct call *call, const char *name)
{
	return fields_string(buf_str(&call->arguments), name);
}

static bool
parse_url(struct call *call)
{
	const char *error;

	call->url = xmalloc(sizeof(*call->url));
	error = url_parse(call->url, argument(call, "url"));
	if (error != NULL)
		buf_printf(&call->error, "\"url\" cannot be used: %s", error);
	return error == NULL;
}

static bool
is_valid(struct policy *policy)
{
	struct call *call = &policy->call;
	unsigned offered = call->by_user ? TOOLS_ALL : policy->conf.tools;

	if (!tools_find(buf_str(&call->name), &call->tool) ||
	    (offered & TOOL_BIT(call->tool)) == 0) {
		buf_truncate(&call->error, 0);
		tools_unknown(&call->error, buf_str(&call->name), offered);
		return false;
	}
	if (call->error.len > 0 ||
	    !tools_validate(
		call->tool, buf_str(&call->arguments), &call->error))
		return false;
	if (redact_has_secret(&policy->redactor, buf_str(&call->arguments))) {
		buf_add_text(&call->error,
		    "the arguments hold a configured secret, which no tool may be given");
		return false;
	}
	return call->tool != TOOL_WEBFETCH || parse_url(call);
}

enum step
judge_validate(struct policy *policy)
{
	struct call *call = &policy->call;
	struct buf fields, error = { 0 };

	call->valid = is_valid(policy);
	if (call->valid)
		return STEP_NEXT;
	result_clean(policy, &error, buf_str(&call->error));
	fields = record_begin_call(policy);
	fields_add_string(&fields, "error", buf_str(&error));
	child_log(&policy->hub, "validation_error", &fields);
	decide_raise(
	    &call->decision, VERDICT_DENY, "schema", "%s", buf_text(&error));
	buf_free(&error);
	replay_compare(policy);
	return result_refuse(
	    policy, "invalid", "Invalid call: %s", buf_text(&call->error));
}

/* From here on, the arguments are the very bytes that the tool will get. */
static bool
normalise_path(struct policy *policy)
{
	struct call *call = &policy->call;
	struct str rest = buf_str(&call->arguments);
	struct buf normal = { 0 };
	struct field field;

	if (!scope_path(str_from(policy->setup.project), argument(call, "path"),
		&call->path))
		return false;
	if (call->tool == TOOL_WRITE_FILE &&
	    str_ends(argument(call, "path"), "/"))
		buf_add_text(&call->preview.error,
		    "the path names a folder; write a file in it, and the folder is made too");
	while (fields_next(&rest, &field)) {
		if (str_is(field.name, "path"))
			field.bytes = buf_str(&call->path);
		fields_add(&normal, &field);
	}
	buf_free(&call->arguments);
	call->arguments = normal;
	return true;
}

/*
 * Whether a search's path is a folder is a guess from its name.  A wrong guess
 * reveals nothing, since the search also gets the rules as a filter.
 */
struct action
judge_file_action(const struct call *call, enum action_class class)
{
	struct str path = buf_str(&call->path), rest = path, name = { 0 };

	while (str_split(&rest, '/', &name) && rest.len > 0)
		continue;
	return (struct action){ .class = class,
		.path = str_is(path, ".") ? STR("") : path,
		.is_folder = call->tool == TOOL_GLOB_FILES ||
		    (call->tool == TOOL_GREP &&
			(str_is(path, ".") || !str_has_byte(name, '.'))),
		.empties = call->preview.empties };
}

static void
decide_file(struct policy *policy)
{
	struct call *call = &policy->call;
	struct action action;

	/* An edit tells the model what the file holds. */
	if (call->tool == TOOL_EDIT_FILE) {
		action = judge_file_action(call, CLASS_READ);
		decide_action(&call->decision, &policy->rules, &action);
	}
	call->may_read = call->decision.verdict <= VERDICT_PERMIT;
	if (call->may_read)
		decide_free(&call->decision);
	action = judge_file_action(call, call_class(call));
	decide_action(&call->decision, &policy->rules, &action);
}

static void
refuse_marker(struct policy *policy)
{
	if (redact_has_marker(
		&policy->redactor, buf_str(&policy->call.arguments)))
		decide_raise(&policy->call.decision, VERDICT_DENY, "redaction",
		    "it holds a redaction marker, which stands for a secret that is still in place; edit around the marker with edit_file");
}

enum step
judge_decide(struct policy *policy)
{
	struct call *call = &policy->call;
	struct decision *decision = &call->decision;
	enum action_class class = call_class(call);

	if (class == CLASS_NONE) {
		decide_raise(decision, VERDICT_PERMIT, "always",
		    "this tool is always permitted");
	} else if (class == CLASS_FETCH) {
		decide_action(decision, &policy->rules,
		    &(struct action){ .class = class,
			.at = &call->url->at,
			.typed =
			    intent_typed_url(&policy->intent, call->url) });
	} else if (class == CLASS_RUN) {
		shell_analyse(&call->line, argument(call, "command"),
		    policy->setup.project, policy->conf.home);
		decide_line(decision, &policy->rules, &call->line,
		    argument(call, "command"));
	} else if (normalise_path(policy)) {
		decide_file(policy);
	} else {
		decide_raise(decision, VERDICT_DENY, "scope",
		    "%.*s is outside the project, %s; only run_bash reaches the sandbox's own /tmp and /usr",
		    STR_ARG(utf8_head(argument(call, "path"), QUOTED_MAX)),
		    policy->setup.project);
	}
	if (class == CLASS_WRITE || class == CLASS_RUN)
		refuse_marker(policy);
	return STEP_NEXT;
}

enum step
judge_preview(struct policy *policy)
{
	struct call *call = &policy->call;

	if (call_class(call) != CLASS_WRITE || call->preview.error.len > 0 ||
	    call->decision.verdict == VERDICT_DENY)
		return STEP_NEXT;
	if (!call->begun) {
		call->begun = true;
		call->awaited = AWAIT_PREVIEW;
		SEND(&policy->hub, PROC_TREE, preview_get, .tool = call->tool,
		    .path = buf_str(&call->path),
		    .source = buf_str(&call->path),
		    .arguments = buf_str(&call->arguments));
		return STEP_WAIT;
	}
	if (call->preview.empties) {
		decide_free(&call->decision);
		decide_file(policy);
	}
	return STEP_NEXT;
}

/* A command that only empties a file meets the rules as that write would. */
enum step
judge_emptying(struct policy *policy)
{
	struct call *call = &policy->call;
	struct buf arguments = { 0 };

	if (call->preview.had_content)
		decide_objections(&call->decision, &policy->rules,
		    &(struct action){ .class = CLASS_WRITE,
			.path = buf_str(&call->path),
			.empties = true });
	do {
		if (call->emptied == call->line.emptied_count)
			return STEP_NEXT;
	} while (!scope_path(str_from(policy->setup.project),
	    call->line.emptied[call->emptied++], &call->path));
	fields_add_string(&arguments, "path", buf_str(&call->path));
	fields_add_text(&arguments, "content", "");
	call->awaited = AWAIT_PREVIEW;
	SEND(&policy->hub, PROC_TREE, preview_get, .tool = TOOL_WRITE_FILE,
	    .size_only = true, .path = buf_str(&call->path),
	    .arguments = buf_str(&arguments));
	buf_free(&arguments);
	return STEP_WAIT;
}

void
judge_on_preview(struct policy *policy, const struct imsg *message)
{
	struct preview *preview = &policy->call.preview;

	call_receive(policy, message, AWAIT_PREVIEW);
	if (call_class(&policy->call) == CLASS_RUN) {
		preview->had_content = message->preview.old_size > 0;
		return;
	}
	preview->empties = message->preview.error.len == 0 &&
	    message->preview.old_size > 0 && message->preview.new_size == 0;
	preview->added = message->preview.added;
	preview->removed = message->preview.removed;
	buf_set(&preview->diff, message->preview.diff);
	buf_set(&preview->expect, message->preview.expect);
	buf_set(&preview->error, message->preview.error);
}

static bool
is_doubtful(const struct policy *policy, struct buf *reason)
{
	const struct intent *intent = &policy->intent;
	const struct call *call = &policy->call;
	struct buf path = { 0 };
	bool doubtful;

	if (call_class(call) == CLASS_RUN)
		return intent_doubts_line(
		    intent, &call->line, call_subject(call), reason);
	if (call_class(call) == CLASS_FETCH)
		return intent_doubts_place(
		    intent, str_from(call->url->at.host), reason);
	buf_printf(&path, "/%s", buf_text(&call->path));
	doubtful = intent_doubts_place(intent, buf_str(&path), reason);
	buf_free(&path);
	return doubtful;
}

enum step
judge_intent(struct policy *policy)
{
	struct call *call = &policy->call;
	struct buf reason = { 0 }, fields;

	if (call->by_user || call->decision.verdict == VERDICT_DENY ||
	    !is_doubtful(policy, &reason))
		return STEP_NEXT;
	fields = record_begin_call(policy);
	fields_add_string(&fields, "reason", buf_str(&reason));
	child_log(&policy->hub, "intent_drift_suspected", &fields);
	if (call->decision.verdict == VERDICT_ASK && !call->decision.by_mode) {
		buf_printf(
		    &call->decision.reason, "; and %s", buf_text(&reason));
		buf_truncate(&call->decision.remedy, 0);
	}
	decide_raise(&call->decision, VERDICT_ASK, "intent", "intent check: %s",
	    buf_text(&reason));
	buf_free(&reason);
	return STEP_NEXT;
}
