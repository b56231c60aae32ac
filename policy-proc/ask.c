/* The steps that act on a call's verdict, and put it to the user. */
#include <inttypes.h>

#include "policy-proc/mcp.h"

#define PLAN_MAX (256 * KIB)

static enum step
refuse(struct call *call)
{
	struct buf *why = &call->result.text;

	if (call->url != NULL && call->hops > 0) {
		buf_add_text(why, "The page redirects to ");
		url_format(why, call->url);
		buf_add_text(why, "\n");
	}
	question_explain(call->session, &call->decision, call->approval, why);
	if (call->approval == APPROVAL_UNAVAILABLE)
		call->turn->refused++;
	return result_refuse(call,
	    call->decision.verdict == VERDICT_DENY ? "denied" : "refused", "%s",
	    "");
}

enum step
ask_unless_denied(struct call *call)
{
	return call->decision.verdict == VERDICT_DENY ? refuse(call) :
							STEP_NEXT;
}

/* The error may quote the file, so it waits for any approval to read that. */
enum step
ask_unless_failing(struct call *call)
{
	if (call->preview.error.len == 0 ||
	    (!call->may_read && call->approval < APPROVAL_ONCE))
		return STEP_NEXT;
	return result_refuse(
	    call, "failed", "%s", buf_text(&call->preview.error));
}

/* Put a question of this call's, and keep the comment that comes with a no. */
static enum approval
ask(struct call *call, struct imsg *message, const struct decision *decision)
{
	struct session *session = call->session;
	enum approval approval = decision != NULL ?
	    question_ask_permission(session, call, decision, message) :
	    question_ask(session, call, message);

	if (approval == APPROVAL_NO)
		buf_set(
		    &call->result.typed, buf_str(&session->question.comment));
	return approval;
}

static void
add_title(struct buf *title, const struct call *call)
{
	struct str text = str_from(call->tool.question);
	size_t hole = str_find(text, STR("{}"));

	if (call->delegate != NULL)
		buf_printf(title, "Delegate %" PRIu64 ": ", call->delegate->id);
	if (call->url != NULL && call->hops > 0)
		text = STR("Follow this redirect?");
	if (hole != STR_NONE) {
		buf_printf(title, "%.*s%s", (int)hole, text.ptr,
		    buf_text(&call->targets[0].path));
		if (call->target_count > 1)
			buf_printf(
			    title, " and %zu more", call->target_count - 1);
		text = str_slice(text, hole + 2, text.len);
	}
	buf_printf(title, "%.*s%s?", (int)text.len - 1, text.ptr,
	    call->tool.class == CLASS_RUN &&
		    fields_bool(buf_str(&call->arguments), "background") ?
		" in the background" :
		"");
}

static void
add_arguments(struct buf *body, struct str list)
{
	struct field field;

	while (fields_next(&list, &field))
		if (field.type == FIELD_ARRAY || field.type == FIELD_OBJECT)
			add_arguments(body, field.bytes);
		else if (field.type != FIELD_STRING)
			buf_printf(body, "\n%s: %d", field.name.ptr,
			    (int)field.integer);
		else {
			buf_printf(body, "\n%s:\n", field.name.ptr);
			buf_add_str(body, field.bytes);
		}
}

/* The whole of what will run, never cut and never redacted. */
static void
add_body(struct buf *body, const struct call *call)
{
	if (call->url != NULL) {
		url_format(body, call->url);
	} else if (call->mcp != NULL) {
		mcp_call_describe(body, call);
	} else if (call->tool.class != CLASS_WRITE) {
		buf_add_str(body, call_argument(call));
	} else if (call->preview.diff.len > 0) {
		buf_add_str(body, buf_str(&call->preview.diff));
	} else {
		for (size_t i = 0; i < call->target_count; i++)
			buf_printf(body, "%s%s", i > 0 ? "\n" : "",
			    buf_text(&call->targets[i].path));
		if (files_are_outside(call))
			add_arguments(body, buf_str(&call->arguments));
	}
}

enum step
ask_permission(struct call *call)
{
	struct buf title = { 0 }, body = { 0 };

	if (call->decision.verdict == VERDICT_PERMIT)
		return STEP_NEXT;
	if (call->origin == ORIGIN_COMMAND)
		call->approval = APPROVAL_TYPED;
	else if (call->origin == ORIGIN_HOOK)
		call->approval = APPROVAL_HOOK;
	else
		call->approval =
		    question_settle(call->session, &call->decision);
	if (call->approval == APPROVAL_NONE && call->is_first) {
		add_title(&title, call);
		add_body(&body, call);
		call->approval = ask(call,
		    IMSG(ask,
			.kind =
			    call->preview.diff.len > 0 ? ASK_DIFF : ASK_CALL,
			.title = buf_str(&title), .body = buf_str(&body)),
		    &call->decision);
		buf_free(&title);
		buf_free(&body);
	}
	if (call->approval == APPROVAL_NONE)
		return STEP_WAIT;
	return call->approval >= APPROVAL_ONCE ? STEP_NEXT : refuse(call);
}

void
ask_take_plan(struct call *call, const struct imsg *message)
{
	session_clean(call->session, &call->plan, str_trim(message->plan.text));
	wrap_cap(&call->plan, PLAN_MAX);
	call->begun = true;
}

static enum step
settle_plan(struct call *call, enum approval approval)
{
	struct session *session = call->session;
	struct buf fields = record_begin(session);

	fields_add_string(&fields, "plan", buf_str(&call->plan));
	if (approval >= APPROVAL_ONCE) {
		child_log(&session->hub, "plan_approved", &fields);
		call->turn->plan_approved = true;
		return STEP_NEXT;
	}
	record_add_redacted(
	    session, &fields, "comment", buf_str(&call->result.typed));
	child_log(&session->hub, "plan_rejected", &fields);
	if (approval == APPROVAL_NO)
		return result_refuse(call, "plan rejected",
		    "Not run: the user rejected the plan. Revise the scratchpad and the to-do list before you act.");
	call->turn->refused++;
	return result_refuse(call, "refused",
	    "Not run: the plan needs the user's approval, and nobody can be asked. The user can allow it with: approve-plan no");
}

/* A web delegate has no plan to show, so its start stands for its fetches. */
static bool
needs_plan(const struct call *call)
{
	const struct conf *conf = &call->session->conf;

	if (!conf->approve_plan || conf->mode == MODE_PLAN ||
	    call->turn->plan_approved || call->origin != ORIGIN_MODEL ||
	    call->read_only)
		return false;
	return call_starts_web_delegate(call) ||
	    (call->tool.class != CLASS_READ && call->tool.class != CLASS_NONE);
}

/* The user sees the plan before a turn's first write, command or fetch. */
enum step
ask_about_plan(struct call *call)
{
	struct session *session = call->session;
	struct buf reason = { 0 };
	enum approval approval;

	if (!needs_plan(call))
		return STEP_NEXT;
	if (!call->begun) {
		/* A fetch has not waited for the sandbox. */
		if (session->sandbox_ready && call->is_first) {
			call->awaited = AWAIT_PLAN;
			SEND(&session->hub, PROC_TOOL, plan_get, 0);
		}
		return STEP_WAIT;
	}
	if (call->plan.len == 0 && question_possible(session))
		return result_refuse(call, "no plan",
		    "Not run: the user wants to approve a plan first. Write it in the to-do list or the scratchpad, then make this call again.");
	buf_printf(&reason, "approve-plan: the first action is %s %.200s",
	    buf_text(&call->name), buf_text(&call->subject));
	approval = ask(call,
	    IMSG(ask, .kind = ASK_PLAN,
		.title = STR("Go ahead with this plan?"),
		.body = buf_str(&call->plan), .reason = buf_str(&reason)),
	    NULL);
	buf_free(&reason);
	return approval == APPROVAL_NONE ? STEP_WAIT :
					   settle_plan(call, approval);
}

/* The model's own question.  The answer counts as the user's typed words. */
enum step
ask_for_model(struct call *call)
{
	struct result *result = &call->result;
	enum approval approval = question_ask(call->session, call,
	    IMSG(ask, .kind = ASK_QUESTION, .title = STR("The model asks"),
		.body = call_argument(call)));

	if (approval == APPROVAL_NONE)
		return STEP_WAIT;
	if (approval == APPROVAL_UNAVAILABLE)
		return result_refuse(call, "nobody to ask",
		    "Nobody is there to answer. Make a reasonable choice and say which, or stop and say what you need to know.");
	buf_set(&result->typed, buf_str(&call->session->question.comment));
	buf_add_text(&result->text,
	    result->typed.len > 0 ? "The user's answer follows." :
				    "The user gave no answer.");
	buf_add_text(
	    &result->summary, result->typed.len > 0 ? "answered" : "no answer");
	return STEP_STOP;
}
