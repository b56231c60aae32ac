/* Every step that stands between the model and a tool, in order. */
#include <stdlib.h>

#include "lib/base/io.h"
#include "lib/text/utf8.h"
#include "policy-proc/mcp.h"

#define NAME_MAX_BYTES 128

static call_step count, await_sandbox, await_checkpoint, record, perform, stop,
    await_executor, await_delegate;

static call_step *const session_steps[] = {
	count,              /* the budgets allow another call */
	check_arguments,    /* they fit the schema */
	check_rules,        /* scope, rules and mode */
	await_checkpoint,   /* the workspace is up to date */
	files_refresh,      /* and so are its files, as of now */
	files_preview,      /* what it would write or empty */
	check_looking,      /* a command that only looks needs no question */
	check_intent,       /* whether the user asked for such a thing */
	replay_compare,     /* under --replay, with the logged verdict */
	ask_unless_denied,  /* a deny ends here */
	ask_unless_failing, /* so does a write that would fail */
	await_sandbox,      /* from here on, agentd-tool is listening */
	ask_about_plan,     /* under approve-plan */
	ask_permission,     /* if the verdict is ask */
	ask_unless_failing, /* again, if its file needed approval to read */
	record,             /* the log has the decision */
	files_give,         /* a hidden file that the user lets it read */
	await_executor,     /* other conversations may keep it busy */
	perform,
};

/* agentctl check wants only the verdict. */
static call_step *const check_steps[] = { check_arguments, check_rules,
	files_preview, check_looking, check_intent, stop };

static call_step *const executors[] = {
	[EXECUTOR_NONE] = stop,
	[EXECUTOR_FILES] = run_tool,
	[EXECUTOR_SHELL] = run_tool,
	[EXECUTOR_NOTES] = run_tool,
	[EXECUTOR_WEB] = fetch_page,
	[EXECUTOR_USER] = ask_for_model,
	[EXECUTOR_DELEGATE] = await_delegate,
	[EXECUTOR_MCP] = mcp_call_run,
};

static enum step
count(struct call *call)
{
	struct session *session = call->session;
	enum step step;

	if (call->origin != ORIGIN_MODEL)
		return STEP_NEXT;
	if (!call->is_first &&
	    budget_exhausted(&session->budget, &session->conf, true) !=
		METER_COUNT)
		return STEP_WAIT;
	step = limit_pass(session, call->turn, true);
	if (step == STEP_NEXT)
		session->budget.used[METER_TOOL_CALLS]++;
	/* At a limit the turn is halted, which refuses the call. */
	return step == STEP_WAIT ? STEP_WAIT : STEP_NEXT;
}

static enum step
await_sandbox(struct call *call)
{
	return call->session->sandbox_ready ||
		executors[call->tool.executor] != run_tool ?
	    STEP_NEXT :
	    STEP_WAIT;
}

static enum step
await_executor(struct call *call)
{
	struct session *session = call->session;

	if (call->tool.executor == EXECUTOR_FILES)
		return session->runs < CALLS_AHEAD_MAX ? STEP_NEXT : STEP_WAIT;
	if (call->tool.executor != EXECUTOR_WEB)
		return STEP_NEXT;
	if (session->fetcher != NULL)
		return STEP_WAIT;
	session->fetcher = call;
	return STEP_NEXT;
}

static void
release_executor(struct call *call)
{
	if (call->session->fetcher == call)
		call->session->fetcher = NULL;
}

/* A failure refuses one call, and the next one tries again. */
static enum step
await_checkpoint(struct call *call)
{
	struct turn *turn = call->turn;

	if (turn->has_checkpoint || call->decision.verdict == VERDICT_DENY ||
	    (call->tool.executor != EXECUTOR_FILES &&
		call->tool.executor != EXECUTOR_SHELL &&
		!mcp_call_uses_workspace(call)))
		return STEP_NEXT;
	if (turn->checkpoint_error.len == 0) {
		turn->wants_checkpoint = true;
		return STEP_WAIT;
	}
	result_refuse(call, "no workspace",
	    "Not run, since the workspace is not ready: %s",
	    buf_text(&turn->checkpoint_error));
	buf_free(&turn->checkpoint_error);
	return STEP_STOP;
}

/* A link replaces a "path" argument, but not a path in a patch's text. */
static void
add_paths(struct buf *fields, const struct call *call)
{
	struct buf paths = { 0 };

	for (size_t i = 0; i < call->target_count; i++)
		record_add_redacted(
		    call->session, &paths, "", buf_str(&call->targets[i].path));
	fields_add_array(fields, "paths", buf_str(&paths));
	buf_free(&paths);
}

/* What the user typed may hold a token.  The model's words are logged whole. */
static void
add_arguments(struct buf *fields, const struct call *call)
{
	struct str rest = buf_str(&call->arguments);
	struct buf arguments = { 0 };
	struct field field;

	while (fields_next(&rest, &field))
		if (call->origin != ORIGIN_MODEL && field.type == FIELD_STRING)
			record_add_redacted(call->session, &arguments,
			    field.name.ptr, field.bytes);
		else
			fields_add(&arguments, &field);
	fields_add_object(fields, "args", buf_str(&arguments));
	buf_free(&arguments);
}

static void
log_decision(struct call *call, bool permitted)
{
	struct buf fields = result_begin_record(call), subject = { 0 };
	enum action_class class = call->tool.class;

	if (call->valid) {
		add_arguments(&fields, call);
		fields_add_text(&fields, "class", action_class_name(class));
	}
	if (call->hops > 0 && call->tool.targets != NULL)
		add_paths(&fields, call);
	if (call->logged_before) {
		if (call->url != NULL)
			url_format(&subject, call->url);
		record_add_redacted(call->session, &fields, "subject",
		    buf_str(
			call->url != NULL ? &subject : &call->targets[0].path));
		buf_free(&subject);
	}
	record_decision(call->session, &fields, &call->decision, call->approval,
	    permitted, class != CLASS_READ && class != CLASS_NONE);
	call->logged = true;
}

static enum step
record(struct call *call)
{
	log_decision(call, true);
	return STEP_NEXT;
}

static enum step
perform(struct call *call)
{
	return executors[call->tool.executor](call);
}

/* delegate.c opens a conversation for the call, and gives it its result. */
static enum step
await_delegate(struct call *call)
{
	if (call->result.ran)
		return STEP_STOP;
	call->awaited = AWAIT_DELEGATE;
	return STEP_WAIT;
}

static enum step
stop(struct call *call UNUSED)
{
	return STEP_STOP;
}

static enum step
refuse_halted(struct call *call)
{
	bool limit = call->turn->outcome == OUTCOME_LIMIT;
	const char *cause =
	    limit ? "a limit was reached" : "the user cancelled the turn";

	if (call->decision.verdict == VERDICT_NONE)
		decision_raise(
		    &call->decision, VERDICT_DENY, "halted", "%s", cause);
	else if (call->decision.verdict == VERDICT_ASK &&
	    call->approval == APPROVAL_NONE)
		call->approval = APPROVAL_WITHDRAWN;
	return result_refuse(
	    call, limit ? "limit" : "cancelled", "Not run: %s.", cause);
}

/* Forget the verdict and all that followed from it. */
static void
forget_decision(struct call *call)
{
	decision_free(&call->decision);
	buf_free(&call->preview.diff);
	buf_free(&call->preview.error);
	call->preview = (struct preview){ 0 };
	call->refreshed = 0;
	call->has_given = false;
	buf_free(&call->given);
	call->approval = APPROVAL_NONE;
	call->logged_before |= call->logged;
	call->logged = call->result.ran = call->rerouted = false;
}

void
call_advance(struct call *call)
{
	bool checking = call->session->setup.job == JOB_CHECK;
	call_step *const *steps = checking ? check_steps : session_steps;

	if (call->started_ms == 0)
		call->started_ms = io_now_ms();
	while (!call->finished && call->awaited == AWAIT_NOTHING) {
		enum step step;

		if (call->rerouted) {
			release_executor(call);
			forget_decision(call);
			for (call->step = 0; steps[call->step] != check_rules;)
				call->step++;
			call->begun = false;
		}
		/* What has begun to run reports its own end. */
		step = call->turn->halted && !call->result.ran ?
		    refuse_halted(call) :
		    steps[call->step](call);
		if (step == STEP_WAIT)
			return;
		call->step++;
		call->begun = false;
		call->finished = step == STEP_STOP;
	}
	if (!call->finished)
		return;
	timer_stop(call);
	release_executor(call);
	question_withdraw(call->session, call);
	if (!call->logged)
		log_decision(call, false);
}

struct call *
call_new(struct session *session, struct turn *turn, struct str id,
    struct str name, struct str arguments)
{
	const struct tool_spec *tool = toolset_find(&session->tools, name);
	struct call *call = xcalloc(1, sizeof(*call));

	call->session = session;
	call->turn = turn;
	call->hash = str_hash(str_hash(0, name), arguments);
	buf_set(&call->id, id);
	buf_set(&call->name, utf8_head(name, NAME_MAX_BYTES));
	buf_set(&call->arguments, arguments);
	call->tool =
	    tool != NULL ? *tool : (struct tool_spec){ .class = CLASS_NONE };
	if (tool != NULL)
		tools_summarise(&call->subject, tool, arguments);
	else
		mcp_call_adopt(call);
	return call;
}

void
call_free(struct call *call)
{
	struct buf *bufs[] = { &call->id, &call->name, &call->arguments,
		&call->subject, &call->error, &call->plan,
		&call->result.full_hash, &call->result.summary,
		&call->result.text, &call->result.note, &call->result.typed,
		&call->result.images };

	for (size_t i = 0; i < NITEMS(bufs); i++)
		buf_free(bufs[i]);
	for (size_t i = 0; i < call->target_count; i++) {
		buf_free(&call->targets[i].path);
		buf_free(&call->targets[i].expect);
	}
	forget_decision(call);
	line_free(&call->line);
	free(call->targets);
	free(call->url);
	free(call);
}
