/* One hop of a permitted webfetch: a socket from agentd-dial, then the page. */
#include "policy-proc/policy.h"

#define REDIRECTS_MAX 5

static void
grant(struct policy *policy)
{
	struct call *call = &policy->call;

	call->begun = call->result.ran = true;
	call->awaited = AWAIT_SOCKET;
	call->serial = ++policy->serial;
	SEND(&policy->hub, PROC_DIAL, grant, .holder = PROC_WEB,
	    .id = call->serial, .port = call->url->at.port,
	    .allow_private = call->decision.allow_private,
	    .host = str_from(call->url->at.host));
	if (call->hops == 0)
		timer_start(policy, conf_limit(&policy->conf, LIMIT_TOOL_TIME));
}

enum step
fetch_hop(struct policy *policy)
{
	struct call *call = &policy->call;

	if (!call->begun && !policy->timer.expired) {
		grant(policy);
		return STEP_WAIT;
	}
	/* With no summary, it was interrupted before there was a page. */
	if (call->result.summary.len == 0) {
		call->result.failed = true;
		timer_explain(policy);
	}
	return STEP_STOP;
}

void
fetch_on_grant_done(struct policy *policy, const struct imsg *message)
{
	struct call *call = &policy->call;
	struct buf text = { 0 };

	/* An interrupted fetch does not wait for its socket. */
	if (call->awaited != AWAIT_SOCKET ||
	    message->grant_done.id != call->serial)
		return;
	if (message->grant_done.error.len > 0) {
		call->awaited = AWAIT_NOTHING;
		egress_explain_failure(
		    &text, CLASS_FETCH, &call->url->at, message);
		result_refuse(policy,
		    message->grant_done.not_public != 0 ? "denied" : "failed",
		    "%s", buf_text(&text));
	} else {
		call->awaited = AWAIT_PAGE;
		url_format(&text, call->url);
		SEND(&policy->hub, PROC_WEB, fetch, .id = call->serial,
		    .offset = (uint64_t)fields_integer(
			buf_str(&call->arguments), "offset", 0),
		    .url = buf_str(&text));
	}
	buf_free(&text);
}

static void
follow(struct policy *policy, struct str location)
{
	struct call *call = &policy->call;
	struct url next;
	const char *error = url_parse(&next, location);

	if (error != NULL) {
		result_refuse(policy, "failed",
		    "The page redirects to a URL that cannot be used: %s",
		    error);
	} else if (call->hops == REDIRECTS_MAX) {
		result_refuse(policy, "failed",
		    "The page redirects more than %d times.", REDIRECTS_MAX);
	} else {
		*call->url = next;
		call_redirect(policy);
	}
}

void
fetch_on_page(struct policy *policy, const struct imsg *message)
{
	struct call *call = &policy->call;
	struct result *result = &call->result;

	call_receive(policy, message, AWAIT_PAGE);
	if (message->page.id != call->serial)
		channel_violation(message, "for another fetch");
	record_taint(policy, str_from(call->url->at.host));
	result->network = true;
	if (message->page.location.len > 0) {
		if (policy->timer.state != TIMER_GRACE)
			follow(policy, message->page.location);
		return;
	}
	result->is_page = true;
	result->failed = message->page.failed != 0;
	buf_set(&result->text, message->page.content);
	result_keep_size(
	    result, message->page.full_size, message->page.full_hash);
	if (!result->failed)
		buf_printf(&result->summary, "%zu bytes", result->text.len);
	else if (!timer_explain(policy))
		buf_add_text(&result->summary, "failed");
}
