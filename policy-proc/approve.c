/* The steps that act on a call's verdict, and put it to the user. */
#include "policy-proc/grants.h"
#include "policy-proc/policy.h"

static enum step
refuse(struct policy *policy)
{
	struct call *call = &policy->call;
	struct buf why = { 0 };

	if (call->hops > 0) {
		buf_add_text(&why, "The page redirects to ");
		url_format(&why, call->url);
		buf_add_text(&why, "\n");
	}
	question_explain(policy, &call->decision, call->approval, &why);
	if (call->approval == APPROVAL_UNAVAILABLE)
		policy->turn.refused++;
	result_refuse(policy,
	    call->decision.verdict == VERDICT_DENY ? "denied" : "refused", "%s",
	    buf_text(&why));
	buf_free(&why);
	return STEP_STOP;
}

enum step
approve_verdict(struct policy *policy)
{
	return policy->call.decision.verdict == VERDICT_DENY ? refuse(policy) :
							       STEP_NEXT;
}

/* A write that would fail is no matter for the user. */
enum step
approve_preview(struct policy *policy)
{
	const struct call *call = &policy->call;

	if (call->preview.error.len == 0 ||
	    (!call->may_read && call->approval < APPROVAL_ONCE))
		return STEP_NEXT;
	return result_refuse(
	    policy, "failed", "%s", buf_text(&call->preview.error));
}

/* The body is the whole of what will run, never cut and never redacted. */
static void
ask(struct policy *policy)
{
	const struct call *call = &policy->call;
	enum action_class class = call_class(call);
	struct buf title = { 0 }, body = { 0 };
	bool diff = call->preview.diff.len > 0;

	if (class == CLASS_RUN) {
		buf_printf(&title, "Run this command%s?",
		    fields_bool(buf_str(&call->arguments), "background") ?
			" in the background" :
			"");
		buf_add_str(&body, call_subject(call));
	} else if (class == CLASS_FETCH) {
		buf_add_text(&title,
		    call->hops > 0 ? "Follow this redirect?" :
				     "Fetch this page?");
		url_format(&body, call->url);
	} else if (call->tool == TOOL_GREP || call->tool == TOOL_GLOB_FILES) {
		buf_printf(&title, "Search %s for %s that match this?",
		    buf_text(&call->path),
		    call->tool == TOOL_GREP ? "lines" : "names");
		buf_add_str(&body, call_subject(call));
	} else {
		buf_printf(&title, "%s %s?",
		    class == CLASS_WRITE ? "Write" : "Read",
		    buf_text(&call->path));
		buf_add_str(
		    &body, buf_str(diff ? &call->preview.diff : &call->path));
	}
	question_ask_decision(policy, ASKER_TURN, &call->decision,
	    IMSG(ask, .kind = diff ? ASK_DIFF : ASK_CALL,
		.title = buf_str(&title), .body = buf_str(&body)));
	buf_free(&title);
	buf_free(&body);
}

enum step
approve_call(struct policy *policy)
{
	struct call *call = &policy->call;

	if (call->decision.verdict == VERDICT_PERMIT)
		return STEP_NEXT;
	if (call->by_user)
		call->approval = APPROVAL_TYPED;
	else if (call->begun)
		call->approval = question_take(policy, ASKER_TURN);
	else
		call->approval = question_settle(policy, &call->decision);

	if (call->approval == APPROVAL_NONE) {
		if (question_is_free(policy)) {
			call->begun = true;
			ask(policy);
		}
		return STEP_WAIT;
	}
	if (call->approval == APPROVAL_SESSION)
		grants_add(&policy->grants, &call->decision.wanted);
	if (call->approval == APPROVAL_NO)
		buf_set(
		    &call->result.typed, buf_str(&policy->question.comment));
	return call->approval >= APPROVAL_ONCE ? STEP_NEXT : refuse(policy);
}

/* ask_question.  The answer is the user's own words, and counts as intent. */
enum step
approve_question(struct policy *policy)
{
	struct result *result = &policy->call.result;

	if (!question_possible(policy))
		return result_refuse(policy, "nobody to ask",
		    "Nobody is there to answer. Make a reasonable choice and say which, or stop and say what you need to know.");
	if (question_take(policy, ASKER_TURN) == APPROVAL_NONE) {
		if (question_is_free(policy))
			question_ask(policy, ASKER_TURN,
			    IMSG(ask, .kind = ASK_QUESTION,
				.title = STR("The model asks"),
				.body = call_subject(&policy->call)));
		return STEP_WAIT;
	}
	buf_set(&result->typed, buf_str(&policy->question.comment));
	buf_add_text(&result->text,
	    result->typed.len > 0 ? "The user's answer follows." :
				    "The user gave no answer.");
	buf_add_text(
	    &result->summary, result->typed.len > 0 ? "answered" : "no answer");
	return STEP_STOP;
}
