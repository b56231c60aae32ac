/*
 * A command's connections through the proxy, and its requests with a
 * credential.  They come at any time and many at once.  Each gets one grant or
 * one refusal, and the user is asked and told once for each destination.
 */
#include <stdlib.h>
#include <string.h>

#include "policy-proc/grants.h"
#include "policy-proc/policy.h"

#define METHOD_MAX 32
#define NOTES_MAX (16 * KIB)  /* of refusals, in one result */
#define REASON_MAX (15 * KIB) /* within the refusal message's bound */

struct passage {
	enum proc_id holder; /* tool for connect, broker for use */
	uint64_t id;
	struct authority at;
	struct buf subject; /* "host:port", or "NAME METHOD PATH" */
	struct decision decision;
};

static enum action_class
class_of(const struct passage *passage)
{
	return passage->holder == PROC_TOOL ? CLASS_CONNECT : CLASS_USE;
}

static void
release(struct passage *passage)
{
	buf_free(&passage->subject);
	decide_free(&passage->decision);
	free(passage);
}

static bool
command_is_running(const struct policy *policy)
{
	return policy->call.active && policy->call.result.ran &&
	    call_class(&policy->call) == CLASS_RUN;
}

/* How the destination was settled earlier in this command, if it was. */
static enum approval
recall(const struct egress *egress, const struct passage *passage)
{
	for (size_t i = 0; i < egress->seen_count; i++)
		if (str_is(buf_str(&passage->subject), egress->seen[i].subject))
			return egress->seen[i].approval;
	return APPROVAL_NONE;
}

/* False if the destination is known already, or there is no more room. */
static bool
remember(struct egress *egress, const struct passage *passage,
    enum approval approval)
{
	if (recall(egress, passage) != APPROVAL_NONE ||
	    egress->seen_count == EGRESS_SEEN_MAX)
		return false;
	egress->seen[egress->seen_count].subject =
	    str_dup(buf_str(&passage->subject));
	egress->seen[egress->seen_count++].approval = approval;
	return true;
}

void
egress_forget(struct policy *policy)
{
	while (policy->egress.seen_count > 0)
		free(policy->egress.seen[--policy->egress.seen_count].subject);
}

static struct buf
begin_record(const struct policy *policy)
{
	struct buf fields = record_begin(policy);

	fields_add_string(&fields, "call",
	    command_is_running(policy) ? buf_str(&policy->call.id) : STR(""));
	fields_add_text(&fields, "tool", "");
	return fields;
}

static void
record(struct policy *policy, const struct passage *passage,
    enum approval approval, bool permitted)
{
	struct buf fields;

	if (str_is(buf_str(&passage->decision.rule), "intent")) {
		fields = begin_record(policy);
		fields_add_string(
		    &fields, "reason", buf_str(&passage->decision.reason));
		child_log(&policy->hub, "intent_drift_suspected", &fields);
	}
	fields = begin_record(policy);
	fields_add_text(&fields, "class", action_class_name(class_of(passage)));
	record_add_redacted(
	    policy, &fields, "subject", buf_str(&passage->subject));
	fields_add_text(
	    &fields, "verdict", verdict_name(passage->decision.verdict));
	record_add_grounds(
	    policy, &fields, &passage->decision, approval, permitted);
	if (permitted)
		child_log_durable(&policy->hub, "permission_decision", &fields);
	else
		child_log(&policy->hub, "permission_decision", &fields);
}

/* Programs often hide a proxy's answer, so both user and model are told. */
static void
announce(struct policy *policy, struct str text)
{
	struct buf block = { 0 };

	child_notice(&policy->hub, NOTICE_WARNING, "%.*s", STR_ARG(text));
	if (command_is_running(policy)) {
		if (policy->call.result.note.len < NOTES_MAX)
			result_note(policy, "%.*s", STR_ARG(text));
	} else {
		result_wrap(policy, &block, WRAP_NOTE, STR(""), text);
		turn_keep_for_model(policy, buf_str(&block));
		buf_free(&block);
	}
}

static void
begin_refusal(struct buf *text, const struct passage *passage)
{
	buf_printf(text, "%s %s: ", action_class_name(class_of(passage)),
	    buf_text(&passage->subject));
}

static void
send_refusal(
    struct policy *policy, const struct passage *passage, struct buf *text)
{
	wrap_cap(text, REASON_MAX);
	SEND(&policy->hub, passage->holder, refusal, .id = passage->id,
	    .reason = buf_str(text));
	buf_free(text);
}

static void
refuse(struct policy *policy, struct passage *passage, enum approval approval)
{
	struct buf text = { 0 };

	begin_refusal(&text, passage);
	question_explain(policy, &passage->decision, approval, &text);
	if (remember(&policy->egress, passage,
		approval == APPROVAL_NONE ? APPROVAL_NO : approval)) {
		record(policy, passage, approval, false);
		announce(policy, buf_str(&text));
		if (approval == APPROVAL_UNAVAILABLE)
			policy->turn.refused++;
		if (policy->egress.seen_count == EGRESS_SEEN_MAX)
			announce(policy,
			    STR("further destinations of this command are refused without a report"));
	}
	send_refusal(policy, passage, &text);
	release(passage);
}

static void
refuse_flood(struct policy *policy, struct passage *passage)
{
	struct buf text = { 0 };

	begin_refusal(&text, passage);
	buf_add_text(
	    &text, "Refused: too many connections or destinations at once.");
	send_refusal(policy, passage, &text);
	release(passage);
}

static void
permit(struct policy *policy, struct passage *passage, enum approval approval)
{
	struct egress *egress = &policy->egress;

	if (egress->dialing_count == EGRESS_DIALING_MAX) {
		refuse_flood(policy, passage);
		return;
	}
	record(policy, passage, approval, true);
	/* The socket goes straight to its holder, so this cannot wait. */
	record_taint(policy, str_from(passage->at.host));
	if (command_is_running(policy))
		policy->call.result.network = true;
	egress->granted = true;
	egress->dialing[egress->dialing_count++] = passage;
	SEND(&policy->hub, PROC_DIAL, grant, .holder = passage->holder,
	    .id = passage->id, .port = passage->at.port,
	    .allow_private = passage->decision.allow_private,
	    .host = str_from(passage->at.host));
}

static void
decide(const struct policy *policy, struct passage *passage)
{
	struct action action = { .class = class_of(passage) };
	struct buf reason = { 0 };

	decide_free(&passage->decision);
	if (action.class == CLASS_CONNECT) {
		action.at = &passage->at;
	} else {
		action.path = buf_str(&passage->subject);
		str_split(&action.path, ' ', &action.credential);
		str_split(&action.path, ' ', &action.method);
	}
	decide_action(&passage->decision, &policy->rules, &action);
	if (action.class == CLASS_USE)
		/* The user's credential statement names this host and port. */
		passage->decision.allow_private = true;
	else if (intent_doubts_place(
		     &policy->intent, str_from(passage->at.host), &reason))
		decide_raise(&passage->decision, VERDICT_ASK, "intent",
		    "intent check: %s", buf_text(&reason));
	buf_free(&reason);
}

/* False if it has to wait.  It is decided each time, as taint may have come. */
static bool
settle(struct policy *policy, struct passage *passage)
{
	enum approval approval = APPROVAL_NONE;
	enum verdict verdict;

	decide(policy, passage);
	verdict = passage->decision.verdict;

	if (verdict == VERDICT_ASK) {
		approval = recall(&policy->egress, passage);
		if (approval == APPROVAL_NONE)
			approval = question_settle(policy, &passage->decision);
		if (approval == APPROVAL_NONE &&
		    policy->egress.seen_count < EGRESS_SEEN_MAX)
			return false;
	}
	if (verdict == VERDICT_PERMIT || approval >= APPROVAL_ONCE)
		permit(policy, passage, approval);
	else if (verdict == VERDICT_ASK && approval == APPROVAL_NONE)
		refuse_flood(policy, passage);
	else
		refuse(policy, passage, approval);
	return true;
}

static void
admit(struct policy *policy, struct passage *passage)
{
	struct egress *egress = &policy->egress;

	if (settle(policy, passage))
		return;
	if (egress->waiting_count == EGRESS_WAITING_MAX)
		refuse_flood(policy, passage);
	else
		egress->waiting[egress->waiting_count++] = passage;
}

/* The user has answered for the first in the queue, and for all like it. */
static void
take_answer(struct policy *policy, enum approval approval)
{
	struct egress *egress = &policy->egress;
	struct passage *first = egress->waiting[0];
	struct buf *comment = &policy->question.comment;
	size_t kept = 0;

	if (approval == APPROVAL_SESSION)
		grants_add(&policy->grants, &first->decision.wanted);
	if (approval >= APPROVAL_ONCE) {
		remember(egress, first, APPROVAL_ONCE);
		permit(policy, first, approval);
	} else {
		refuse(policy, first, approval);
		if (command_is_running(policy) && comment->len > 0)
			buf_set(&policy->call.result.typed, buf_str(comment));
	}
	for (size_t i = 1; i < egress->waiting_count; i++)
		if (!settle(policy, egress->waiting[i]))
			egress->waiting[kept++] = egress->waiting[i];
	egress->waiting_count = kept;
}

void
egress_advance(struct policy *policy)
{
	struct egress *egress = &policy->egress;
	enum approval approval = question_take(policy, ASKER_EGRESS);
	const struct passage *first;

	if (approval != APPROVAL_NONE)
		take_answer(policy, approval);
	if (egress->waiting_count == 0 || !question_is_free(policy))
		return;
	first = egress->waiting[0];
	question_ask_decision(policy, ASKER_EGRESS, &first->decision,
	    IMSG(ask, .kind = ASK_CALL,
		.title = class_of(first) == CLASS_USE ?
		    STR("Let a command use this credential?") :
		    STR("Let a command connect to this host?"),
		.body = buf_str(&first->subject)));
}

void
egress_withdraw(struct policy *policy)
{
	struct egress *egress = &policy->egress;

	question_withdraw(policy, ASKER_EGRESS);
	for (size_t i = 0; i < egress->waiting_count; i++)
		refuse(policy, egress->waiting[i], APPROVAL_WITHDRAWN);
	egress->waiting_count = 0;
}

static struct passage *
begin(const struct policy *policy, const struct imsg *message, uint64_t id)
{
	struct passage *passage;

	/* Only a command can want the network, and none has run. */
	if (!policy->ran_command)
		channel_violation(message, "before any command");
	passage = xcalloc(1, sizeof(*passage));
	passage->holder = message->from;
	passage->id = id;
	return passage;
}

void
egress_on_connect(struct policy *policy, const struct imsg *message)
{
	struct passage *passage = begin(policy, message, message->connect.id);
	struct buf text = { 0 };
	const char *error;

	if (message->connect.to_broker == 0) {
		error = authority_set(
		    &passage->at, message->connect.host, message->connect.port);
	} else if (channel_is_open(&policy->hub, PROC_BROKER)) {
		SEND(&policy->hub, PROC_DIAL, grant_broker, .id = passage->id);
		release(passage);
		return;
	} else {
		error = "no credential is configured";
	}
	if (error != NULL) {
		buf_printf(&text,
		    "Refused: the destination cannot be used: %s.", error);
		send_refusal(policy, passage, &text);
		release(passage);
		return;
	}
	authority_format(&passage->subject, &passage->at);
	admit(policy, passage);
}

static bool
is_word(struct str text, size_t max)
{
	for (size_t i = 0; i < text.len; i++)
		if (text.ptr[i] <= ' ' || text.ptr[i] > '~')
			return false;
	return text.len > 0 && text.len <= max;
}

void
egress_on_use(struct policy *policy, const struct imsg *message)
{
	const struct conf_credential *credential =
	    conf_credential(&policy->conf, message->use.name);
	struct passage *passage;
	struct url upstream;

	if (credential == NULL ||
	    url_parse(&upstream, str_from(credential->url)) != NULL ||
	    !is_word(message->use.method, METHOD_MAX) ||
	    !is_word(message->use.path, 2 * URL_MAX))
		channel_violation(message, "no such credential or request");
	passage = begin(policy, message, message->use.id);
	passage->at = upstream.at;
	buf_printf(&passage->subject, "%s %s %s", credential->name,
	    message->use.method.ptr, message->use.path.ptr);
	admit(policy, passage);
}

void
egress_explain_failure(struct buf *out, enum action_class class,
    const struct authority *at, const struct imsg *done)
{
	buf_add_str(out, done->grant_done.error);
	if (done->grant_done.not_public == 0)
		return;
	buf_printf(out, "%s The user can allow it with: permit %s ",
	    str_ends(done->grant_done.error, ".") ? "" : ".",
	    action_class_name(class));
	authority_format(out, at);
}

void
egress_on_grant_done(struct policy *policy, const struct imsg *message)
{
	struct egress *egress = &policy->egress;
	struct passage *passage;
	struct buf text = { 0 };
	size_t i = 0;

	while (i < egress->dialing_count &&
	    (egress->dialing[i]->holder != message->grant_done.holder ||
		egress->dialing[i]->id != message->grant_done.id))
		i++;
	if (i == egress->dialing_count)
		channel_violation(message, "for no grant");
	passage = egress->dialing[i];
	egress->dialing[i] = egress->dialing[--egress->dialing_count];
	if (message->grant_done.error.len > 0) {
		begin_refusal(&text, passage);
		egress_explain_failure(
		    &text, class_of(passage), &passage->at, message);
		/* Marked apart, so as not to stand for an answer. */
		buf_add_text(&passage->subject, " failed");
		if (remember(egress, passage, APPROVAL_NO))
			announce(policy, buf_str(&text));
		send_refusal(policy, passage, &text);
	}
	release(passage);
}
