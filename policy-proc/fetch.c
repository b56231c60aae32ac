/* One hop of a permitted fetch: a socket from agentd-dial, then the page. */
#include "policy-proc/egress.h"

#define REDIRECTS_MAX 5

static void
grant(struct call *call)
{
	struct rules rules = call_rules(call);

	call->begun = call->result.ran = true;
	call->awaited = AWAIT_SOCKET;
	call->run_id = ++call->session->last_id;
	egress_grant(&call->session->hub, &rules,
	    &(struct action){ .class = CLASS_FETCH, .at = &call->url->at },
	    &call->decision, PROC_WEB, call->run_id);
	timer_start(call, 0);
}

enum step
fetch_page(struct call *call)
{
	if (!call->begun && !call->timer.expired) {
		grant(call);
		return STEP_WAIT;
	}
	/* With no summary, it was interrupted before there was a page. */
	if (call->result.summary.len == 0) {
		call->result.failed = true;
		timer_explain(call);
	}
	return STEP_STOP;
}

void
fetch_take_socket(struct call *call, const struct imsg *message)
{
	struct rules rules = call_rules(call);
	struct buf text = { 0 };

	if (message->grant_done.error.len > 0) {
		egress_explain_failure(&text, &rules,
		    &(struct action){
			.class = CLASS_FETCH, .at = &call->url->at },
		    message);
		result_refuse(call,
		    message->grant_done.not_public != 0 ? "denied" : "failed",
		    "%s", buf_text(&text));
	} else {
		call->awaited = AWAIT_PAGE;
		url_format(&text, call->url);
		SEND(&call->session->hub, PROC_WEB, fetch, .id = call->run_id,
		    .offset = (uint64_t)fields_integer(
			buf_str(&call->arguments), "offset", 0),
		    .url = buf_str(&text));
	}
	buf_free(&text);
}

static void
follow(struct call *call, struct str location)
{
	struct url next;
	const char *error = url_parse(&next, location);

	if (error != NULL) {
		result_refuse(call, "failed",
		    "The page redirects to a URL that cannot be used: %s",
		    error);
	} else if (call->hops == REDIRECTS_MAX) {
		result_refuse(call, "failed",
		    "The page redirects more than %d times.", REDIRECTS_MAX);
	} else {
		*call->url = next;
		call->hops++;
		call->rerouted = true;
	}
}

void
fetch_take_page(struct call *call, const struct imsg *message)
{
	struct result *result = &call->result;

	result_taint(call, str_from(call->url->at.host));
	if (message->page.location.len > 0) {
		if (call->timer.state != TIMER_GRACE)
			follow(call, message->page.location);
		return;
	}
	result->is_page = true;
	result->failed = message->page.failed != 0;
	buf_set(&result->text, message->page.content);
	result_keep_size(
	    result, message->page.full_size, message->page.full_hash);
	if (!result->failed)
		buf_printf(&result->summary, "%zu bytes", result->text.len);
	else if (!timer_explain(call))
		buf_add_text(&result->summary, "failed");
}
