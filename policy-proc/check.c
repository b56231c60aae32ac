/* The steps that give a call its verdict.  None of them changes anything. */
#include "policy-proc/mcp.h"

static bool
parse_url(struct call *call)
{
	const char *error;

	call->url = xmalloc(sizeof(*call->url));
	error = url_parse(call->url, call_argument(call));
	if (error != NULL)
		buf_printf(&call->error, "\"%s\" cannot be used: %s",
		    call->tool.subject, error);
	return error == NULL;
}

static bool
is_valid(struct call *call)
{
	const struct session *session = call->session;
	unsigned offered = call->delegate != NULL ? call->delegate->tools :
						    session->tools.offered;
	struct buf normal = { 0 };
	bool fits;

	if (call->tool.executor == EXECUTOR_MCP && call->delegate == NULL)
		return mcp_call_is_valid(call);
	if (call->tool.name == NULL || call->tool.executor == EXECUTOR_MCP ||
	    (call->origin == ORIGIN_MODEL &&
		(offered & TOOL_BIT(call->tool.id)) == 0)) {
		buf_truncate(&call->error, 0);
		tools_unknown(&call->error, buf_str(&call->name), offered);
		return false;
	}
	if (call->error.len > 0)
		return false;
	fits = tools_check(
	    &call->tool, buf_str(&call->arguments), &normal, &call->error);
	buf_free(&call->arguments);
	call->arguments = normal;
	if (!fits)
		return false;
	if (redact_has_secret(&session->redactor, buf_str(&normal))) {
		buf_add_text(&call->error,
		    "the arguments hold a configured secret, which no tool may be given");
		return false;
	}
	if (call->tool.executor == EXECUTOR_FILES)
		return files_find_targets(call);
	return call->tool.executor != EXECUTOR_WEB || parse_url(call);
}

enum step
check_arguments(struct call *call)
{
	struct buf fields, error = { 0 };

	call->valid = is_valid(call);
	if (call->valid)
		return STEP_NEXT;
	session_clean(call->session, &error, buf_str(&call->error));
	fields = result_begin_record(call);
	fields_add_string(&fields, "error", buf_str(&error));
	child_log(&call->session->hub, "validation_error", &fields);
	decision_raise(
	    &call->decision, VERDICT_DENY, "schema", "%s", buf_text(&error));
	buf_free(&error);
	replay_compare(call);
	return result_refuse(
	    call, "invalid", "Invalid call: %s", buf_text(&call->error));
}

/* Without a sound answer from agentd-shell, the line counts as unanalysed. */
static void
analyse(struct call *call)
{
	struct session *session = call->session;
	struct helper *shell = &session->shell;
	struct buf patterns = { 0 }, start = { 0 };
	struct imsg answer;

	session_locate(session, &start, STR(""));
	line_patterns(&patterns, &session->conf);
	if (helper_ask(shell,
		IMSG(shell_analyse, .line = call_argument(call),
		    .project = str_from(session->setup.project),
		    .home = str_from(session->conf.home),
		    .start = buf_str(&start), .patterns = buf_str(&patterns),
		    .last_ran = session->last_line_ran),
		MSG_shell_line, &answer) &&
	    !line_load(&call->line, &session->conf, &answer))
		helper_drop(shell, "broke the protocol");
	buf_free(&patterns);
	buf_free(&start);
	session->last_line_ran = false;
	if (shell->fault == NULL)
		return;
	buf_printf(&call->line.unanalysed, "%s %s", proc_name(shell->id),
	    shell->fault);
	if (!session->told_of_shell)
		child_notice(&session->hub, NOTICE_WARNING,
		    "%s; until the session is resumed, commands are not analysed and no pattern matches them",
		    buf_text(&call->line.unanalysed));
	session->told_of_shell = true;
}

/* Neither class has "delegate", so a delegate cannot start another. */
static void
choose_delegated_tools(struct call *call)
{
	const struct toolset *set = &call->session->tools;
	enum action_class class =
	    call_starts_web_delegate(call) ? CLASS_FETCH : CLASS_READ;

	for (size_t i = 0; i < set->count; i++)
		if (set->tools[i].class == class)
			call->delegated_tools |= set->offered & TOOL_BIT(i);
	if (call->delegated_tools == 0)
		decision_raise(&call->decision, VERDICT_DENY, "tools",
		    "the setting \"tools\" leaves this kind of delegate none");
}

enum step
check_rules(struct call *call)
{
	const struct session *session = call->session;
	const struct rules rules = call_rules(call);
	struct decision *decision = &call->decision;
	enum action_class class = call->tool.class;

	if (session->conf.mode == MODE_PLAN &&
	    (class == CLASS_WRITE || class == CLASS_CALL))
		decision_raise(decision, VERDICT_DENY, "mode plan",
		    "mode plan changes nothing; give your plan as your answer, and the user can approve it");
	if (class == CLASS_RUN && call_is_planning(call) &&
	    fields_bool(buf_str(&call->arguments), "background"))
		decision_raise(decision, VERDICT_DENY, "mode plan",
		    "mode plan leaves nothing running; start it with & in the command that needs it");
	if (call->tool.executor == EXECUTOR_DELEGATE)
		choose_delegated_tools(call);
	if (class == CLASS_NONE) {
		decision_raise(decision, VERDICT_PERMIT, "always",
		    "this tool is always permitted");
	} else if (class == CLASS_FETCH) {
		decision_add(decision, &rules,
		    &(struct action){ .class = class,
			.at = &call->url->at,
			.typed = typed_has_url(&session->typed, call->url) });
	} else if (class == CLASS_CALL) {
		struct action action = mcp_tools_action(call->mcp);

		decision_add(decision, &rules, &action);
	} else if (class == CLASS_RUN) {
		analyse(call);
		decision_add_line(
		    decision, &rules, &call->line, call_argument(call));
	} else {
		files_decide(call);
	}
	if ((class == CLASS_WRITE || class == CLASS_RUN ||
		class == CLASS_CALL) &&
	    redact_has_marker(&session->redactor, buf_str(&call->arguments)))
		decision_raise(decision, VERDICT_DENY, "redaction",
		    "it holds a redaction marker, which stands for a secret that is still in place; edit around the marker");
	return STEP_NEXT;
}

static bool
only_looks(const struct call *call)
{
	unsigned any = 0, all = COMMAND_HARMLESS;

	for (size_t i = 0; i < call->line.count; i++) {
		any |= call->line.commands[i].flags;
		all &= call->line.commands[i].flags;
	}
	return (any & COMMAND_LOOKS) != 0 && all != 0 &&
	    ((any & COMMAND_HISTORY) == 0 || !call->turn->tracks_hidden) &&
	    call->line.unanalysed.len == 0 &&
	    !fields_bool(buf_str(&call->arguments), "background");
}

/* Only the mode's question is spared, and only if the kernel stands in. */
enum step
check_looking(struct call *call)
{
	const struct session *session = call->session;
	bool checking = session->setup.job == JOB_CHECK;
	struct buf path = { 0 };

	if (call->origin != ORIGIN_MODEL || !call->decision.by_mode ||
	    call->decision.verdict != VERDICT_ASK || !only_looks(call) ||
	    call->hash == session->failed_look)
		return STEP_NEXT;
	if (!checking && !session->sandbox_ready)
		return STEP_WAIT;
	call->read_only = (checking || session->can_read_only) &&
	    !rules_limit_reading_by_taint(&session->rules) &&
	    !files_find_guarded_operand(call, &session->rules, &path);
	if (call->read_only)
		decision_permit_looking(&call->decision, &session->conf);
	buf_free(&path);
	return STEP_NEXT;
}

static bool
is_doubtful(const struct call *call, struct buf *reason)
{
	const struct buf *typed = &call->session->typed;
	struct buf paths = { 0 };
	bool doubtful;

	if (call->tool.class == CLASS_RUN) {
		buf_add_str(reason, buf_str(&call->line.doubt));
		return reason->len > 0 ||
		    (call->line.unanalysed.len > 0 &&
			intent_doubts_place(
			    typed, call_argument(call), reason));
	}
	if (call->url != NULL)
		return intent_doubts_place(
		    typed, str_from(call->url->at.host), reason);
	for (size_t i = 0; i < call->target_count; i++)
		buf_printf(&paths, "/%s\n", buf_text(&call->targets[i].path));
	doubtful = intent_doubts_place(typed, buf_str(&paths), reason);
	buf_free(&paths);
	return doubtful;
}

enum step
check_intent(struct call *call)
{
	struct decision *decision = &call->decision;
	struct buf reason = { 0 }, fields;

	if (call->origin != ORIGIN_MODEL || decision->verdict == VERDICT_DENY ||
	    !is_doubtful(call, &reason))
		return STEP_NEXT;
	fields = result_begin_record(call);
	fields_add_string(&fields, "reason", buf_str(&reason));
	child_log(&call->session->hub, "intent_drift_suspected", &fields);
	if (decision->verdict == VERDICT_ASK && !decision->by_mode) {
		buf_printf(&decision->reason, "; and %s", buf_text(&reason));
		buf_truncate(&decision->remedy, 0);
	}
	decision_raise(decision, VERDICT_ASK, "intent", "intent check: %s",
	    buf_text(&reason));
	buf_free(&reason);
	return STEP_NEXT;
}
