/* The records of decisions, results and taint.  Each is written before it acts.
 */
#include <sodium.h>

#include "lib/base/io.h"
#include "policy-proc/policy.h"

static const char *const approval_names[] = {
	[APPROVAL_NO] = "no",
	[APPROVAL_UNAVAILABLE] = "unavailable",
	[APPROVAL_WITHDRAWN] = "withdrawn",
	[APPROVAL_ONCE] = "once",
	[APPROVAL_SESSION] = "session",
	[APPROVAL_GRANT] = "grant",
	[APPROVAL_TYPED] = "typed",
};

void
record_add_redacted(const struct policy *policy, struct buf *fields,
    const char *name, struct str text)
{
	struct buf redacted = { 0 };

	redact_text(&policy->redactor, &redacted, text);
	fields_add_string(fields, name, buf_str(&redacted));
	buf_free(&redacted);
}

struct buf
record_begin(const struct policy *policy)
{
	struct buf fields = { 0 };

	fields_add_integer(&fields, "turn", (int64_t)policy->turn.number);
	return fields;
}

struct buf
record_begin_call(const struct policy *policy)
{
	struct buf fields = record_begin(policy);

	fields_add_string(&fields, "call", buf_str(&policy->call.id));
	record_add_redacted(
	    policy, &fields, "tool", buf_str(&policy->call.name));
	if (policy->call.by_user)
		fields_add_bool(&fields, "by_user", true);
	return fields;
}

const char *
record_verdict_name(const struct call *call)
{
	return str_is(buf_str(&call->decision.rule), "schema") ?
	    "invalid" :
	    verdict_name(call->decision.verdict);
}

void
record_add_grounds(const struct policy *policy, struct buf *fields,
    const struct decision *decision, enum approval approval, bool permitted)
{
	fields_add_string(fields, "rule", buf_str(&decision->rule));
	record_add_redacted(
	    policy, fields, "reason", buf_str(&decision->reason));
	if (approval != APPROVAL_NONE)
		fields_add_text(fields, "answer", approval_names[approval]);
	fields_add_bool(fields, "permitted", permitted);
}

void
record_decision(struct policy *policy, bool permitted)
{
	struct call *call = &policy->call;
	enum action_class class = call_class(call);
	struct buf fields = record_begin_call(policy), url = { 0 };

	if (call->valid) {
		fields_add_object(&fields, "args", buf_str(&call->arguments));
		fields_add_text(&fields, "class", action_class_name(class));
	}
	if (call->hops > 0) {
		url_format(&url, call->url);
		record_add_redacted(policy, &fields, "subject", buf_str(&url));
		buf_free(&url);
	}
	fields_add_text(&fields, "verdict", record_verdict_name(call));
	record_add_grounds(
	    policy, &fields, &call->decision, call->approval, permitted);
	if (permitted && class != CLASS_READ && class != CLASS_NONE)
		child_log_durable(&policy->hub, "permission_decision", &fields);
	else
		child_log(&policy->hub, "permission_decision", &fields);
	call->logged = true;
}

void
record_size(struct result *result, struct str whole)
{
	unsigned char hash[crypto_hash_sha256_BYTES];

	crypto_hash_sha256(hash, (const unsigned char *)whole.ptr, whole.len);
	result->full_size = whole.len;
	buf_add_hex(&result->full_hash, hash, sizeof(hash));
}

void
record_result(struct policy *policy, struct str content)
{
	const struct call *call = &policy->call;
	const struct result *result = &call->result;
	struct buf fields = record_begin_call(policy);

	fields_add_bool(&fields, "is_error", result->failed);
	fields_add_string(&fields, "content", content);
	fields_add_string(&fields, "summary", buf_str(&result->summary));
	fields_add_integer(
	    &fields, "ms", (int64_t)(io_now_ms() - call->started_ms));
	if (result->exited)
		fields_add_integer(
		    &fields, "exit_status", (int64_t)result->exit_status);
	if (result->full_hash.len > 0) {
		fields_add_integer(
		    &fields, "full_size", (int64_t)result->full_size);
		fields_add_string(
		    &fields, "full_hash", buf_str(&result->full_hash));
	}
	if (result->network)
		fields_add_bool(&fields, "network", true);
	/* An answer is intent; the comment on a refusal is not. */
	if (!result->failed && result->typed.len > 0)
		record_add_redacted(
		    policy, &fields, "typed", buf_str(&result->typed));
	resume_learn_result(policy, buf_str(&fields));
	child_log(&policy->hub, "tool_result", &fields);
}

/* Taint is for good: neither /clear nor a resume takes it away. */
void
record_taint(struct policy *policy, struct str source)
{
	struct buf fields;

	if (policy->rules.tainted)
		return;
	policy->rules.tainted = true;
	fields = record_begin(policy);
	record_add_redacted(policy, &fields, "source", source);
	child_log_durable(&policy->hub, "taint", &fields);
}
