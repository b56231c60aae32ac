/* Deciding a command's connections, and its requests with a credential. */
#include <stdlib.h>
#include <string.h>

#include "lib/conf/registries.h"
#include "policy-proc/addresses.h"
#include "policy-proc/egress.h"

#define METHOD_MAX 32
#define NOTES_MAX (16 * KIB)  /* of refusals, in one result */
#define REASON_MAX (15 * KIB) /* within the refusal message's bound */
#define FLOOD "Refused: too many connections or destinations at once."

struct connection {
	enum proc_id holder; /* tool for connect, broker for use */
	enum action_class class;
	uint64_t id;
	struct authority at;
	struct buf subject; /* "host:port", or "NAME METHOD PATH" */
	struct decision decision;
};

static void
release(struct connection *connection)
{
	buf_free(&connection->subject);
	decision_free(&connection->decision);
	free(connection);
}

/* The registry that one answer covers, if it is only the mode that asks. */
static enum named_class
registry_of(const struct connection *connection)
{
	return connection->class == CLASS_CONNECT &&
		connection->decision.by_mode ?
	    registry_find(&connection->at) :
	    NAMED_NONE;
}

static const char *
destination(const struct connection *connection)
{
	enum named_class registry = registry_of(connection);

	return registry != NAMED_NONE ? named_class_name(registry) :
					buf_text(&connection->subject);
}

/* How the destination was settled earlier in this command, if it was. */
static enum approval
look_up(const struct egress *egress, const struct connection *connection)
{
	for (size_t i = 0; i < egress->seen_count; i++)
		if (strcmp(destination(connection), egress->seen[i].subject) ==
		    0)
			return egress->seen[i].approval;
	return APPROVAL_NONE;
}

/* False if the destination is known already, or there is no more room. */
static bool
remember(struct egress *egress, const struct connection *connection,
    enum approval approval)
{
	if (look_up(egress, connection) != APPROVAL_NONE ||
	    egress->seen_count == EGRESS_SEEN_MAX)
		return false;
	egress->seen[egress->seen_count].subject =
	    xstrdup(destination(connection));
	egress->seen[egress->seen_count++].approval = approval;
	return true;
}

static struct buf
begin_record(const struct egress *egress)
{
	struct buf fields = record_begin(egress->session);

	fields_add_string(&fields, "call",
	    egress->command != NULL ? buf_str(&egress->command->id) : STR(""));
	fields_add_text(&fields, "tool", "");
	return fields;
}

static void
record(struct egress *egress, const struct connection *connection,
    enum approval approval, bool permitted)
{
	const struct decision *decision = &connection->decision;
	struct session *session = egress->session;
	struct buf fields = begin_record(egress);

	if (str_is(buf_str(&decision->rule), "intent")) {
		fields_add_string(
		    &fields, "reason", buf_str(&decision->reason));
		child_log(&session->hub, "intent_drift_suspected", &fields);
		fields = begin_record(egress);
	}
	fields_add_text(&fields, "class", action_class_name(connection->class));
	record_add_redacted(
	    session, &fields, "subject", buf_str(&connection->subject));
	record_decision(session, &fields, decision, approval, permitted, true);
}

/* Programs often hide a proxy's answer, so both user and model are told. */
static void
announce(struct egress *egress, struct str text)
{
	child_notice(
	    &egress->session->hub, NOTICE_WARNING, "%.*s", STR_ARG(text));
	if (egress->command == NULL)
		session_note(egress->session, text);
	else if (egress->command->result.note.len < NOTES_MAX)
		result_note(egress->command, "%.*s", STR_ARG(text));
}

/* This ends the connection. */
static void
send_refusal(struct egress *egress, struct connection *connection,
    struct str why, bool announced)
{
	struct buf text = { 0 };

	if (connection->subject.len > 0)
		buf_printf(&text,
		    "%s %s: ", action_class_name(connection->class),
		    buf_text(&connection->subject));
	buf_add_str(&text, why);
	wrap_cap(&text, REASON_MAX);
	if (announced)
		announce(egress, buf_str(&text));
	if (announced && egress->seen_count == EGRESS_SEEN_MAX)
		announce(egress,
		    STR("further destinations of this command are refused without a report"));
	SEND(&egress->session->hub, connection->holder, refusal,
	    .id = connection->id, .reason = buf_str(&text));
	buf_free(&text);
	release(connection);
}

static void
refuse(struct egress *egress, struct connection *connection,
    enum approval approval)
{
	bool is_new = remember(egress, connection,
	    approval == APPROVAL_NONE ? APPROVAL_NO : approval);
	struct buf why = { 0 };

	if (is_new) {
		record(egress, connection, approval, false);
		egress->turn->refused += approval == APPROVAL_UNAVAILABLE;
	}
	question_explain(
	    egress->session, &connection->decision, approval, &why);
	send_refusal(egress, connection, buf_str(&why), is_new);
	buf_free(&why);
}

void
egress_grant(struct hub *hub, const struct rules *rules,
    const struct action *action, const struct decision *decision,
    enum proc_id holder, uint64_t id)
{
	struct buf forbidden = { 0 };

	addresses_forbidden(&forbidden, rules, action);
	SEND(hub, PROC_DIAL, grant, .holder = holder, .id = id,
	    .port = action->at->port, .host = str_from(action->at->host),
	    .allow_private = decision->allow_private &&
		addresses_rule(rules, action, "") == NULL,
	    .forbidden = buf_str(&forbidden));
	buf_free(&forbidden);
}

static void
permit(struct egress *egress, struct connection *connection,
    enum approval approval)
{
	if (egress->dialing_count == EGRESS_DIALING_MAX) {
		send_refusal(egress, connection, STR(FLOOD), false);
		return;
	}
	record(egress, connection, approval, true);
	/* The socket goes straight to its holder, so the taint cannot wait. */
	record_taint(egress->session, str_from(connection->at.host));
	if (egress->command != NULL)
		egress->command->result.network = true;
	egress->granted = true;
	egress->dialing[egress->dialing_count++] = connection;
	if (connection->class == CLASS_USE)
		SEND(&egress->session->hub, PROC_BROKER, use_permit,
		    .id = connection->id);
	egress_grant(&egress->session->hub, &egress->session->rules,
	    &(struct action){
		.class = connection->class, .at = &connection->at },
	    &connection->decision, connection->holder, connection->id);
}

static void
decide(const struct session *session, struct connection *connection)
{
	struct decision *decision = &connection->decision;
	struct action action = { .class = connection->class };
	struct buf reason = { 0 };

	decision_free(decision);
	if (action.class == CLASS_CONNECT) {
		action.at = &connection->at;
	} else {
		action.path = buf_str(&connection->subject);
		str_split(&action.path, ' ', &action.credential);
		str_split(&action.path, ' ', &action.method);
	}
	decision_add(decision, &session->rules, &action);
	if (action.class == CLASS_USE)
		/* The user's credential statement names this host and port. */
		decision->allow_private = true;
	else if (intent_doubts_place(
		     &session->typed, str_from(connection->at.host), &reason))
		decision_raise(decision, VERDICT_ASK, "intent",
		    "intent check: %s", buf_text(&reason));
	buf_free(&reason);
}

/* Permit it, refuse it, or queue it.  Taint may have come since it last was. */
static void
settle(struct egress *egress, struct connection *connection)
{
	const struct decision *decision = &connection->decision;
	enum approval approval = APPROVAL_NONE;

	decide(egress->session, connection);
	if (decision->verdict == VERDICT_ASK &&
	    (approval = look_up(egress, connection)) == APPROVAL_NONE)
		approval = question_settle(egress->session, decision);
	if (decision->verdict == VERDICT_PERMIT || approval >= APPROVAL_ONCE)
		permit(egress, connection, approval);
	else if (decision->verdict != VERDICT_ASK || approval != APPROVAL_NONE)
		refuse(egress, connection, approval);
	else if (egress->waiting_count == EGRESS_WAITING_MAX ||
	    egress->seen_count == EGRESS_SEEN_MAX)
		send_refusal(egress, connection, STR(FLOOD), false);
	else
		egress->waiting[egress->waiting_count++] = connection;
}

static enum approval
ask(struct egress *egress, const struct connection *connection)
{
	enum named_class registry = registry_of(connection);
	struct buf body = { 0 };
	enum approval approval;

	buf_add_str(&body, buf_str(&connection->subject));
	if (registry != NAMED_NONE) {
		buf_printf(&body, "\nand all of %s: ", destination(connection));
		registry_hosts(&body, registry);
	}
	approval = question_ask_permission(egress->session, egress,
	    &connection->decision,
	    IMSG(ask, .kind = ASK_CALL,
		.title = connection->class == CLASS_USE ?
		    STR("Let a command use this credential?") :
		    STR("Let a command connect to this host?"),
		.body = buf_str(&body)));
	buf_free(&body);
	return approval;
}

void
egress_advance(struct egress *egress)
{
	const struct buf *comment = &egress->session->question.comment;

	while (egress->waiting_count > 0) {
		struct connection *first = egress->waiting[0];
		size_t count = egress->waiting_count;
		enum approval approval = ask(egress, first);

		if (approval == APPROVAL_NONE)
			return;
		if (approval >= APPROVAL_ONCE) {
			/* With a credential, "once" is one request. */
			if (first->class == CLASS_CONNECT)
				remember(egress, first, APPROVAL_ONCE);
			permit(egress, first, approval);
		} else {
			refuse(egress, first, approval);
			if (egress->command != NULL && comment->len > 0)
				buf_set(&egress->command->result.typed,
				    buf_str(comment));
		}
		/* The answer may hold for others too. */
		egress->waiting_count = 0;
		for (size_t i = 1; i < count; i++)
			settle(egress, egress->waiting[i]);
	}
}

void
egress_withdraw(struct egress *egress)
{
	question_withdraw(egress->session, egress);
	for (size_t i = 0; i < egress->waiting_count; i++)
		refuse(egress, egress->waiting[i], APPROVAL_WITHDRAWN);
	egress->waiting_count = 0;
}

void
egress_begin_command(struct egress *egress, struct call *call)
{
	while (egress->seen_count > 0)
		free(egress->seen[--egress->seen_count].subject);
	egress->command = call;
}

void
egress_end_command(struct egress *egress)
{
	/* Nothing is left to want the connections that are still waiting. */
	if (!egress->session->lingering)
		egress_withdraw(egress);
	egress_begin_command(egress, NULL);
}

static struct connection *
begin(const struct egress *egress, const struct imsg *message,
    enum action_class class, uint64_t id)
{
	struct connection *connection;

	if (!egress->session->ran_command)
		channel_violation(message, "before any command");
	connection = xmalloc(sizeof(*connection));
	*connection = (struct connection){
		.holder = message->from, .class = class, .id = id
	};
	return connection;
}

void
egress_connect(struct egress *egress, const struct imsg *message)
{
	struct connection *connection =
	    begin(egress, message, CLASS_CONNECT, message->connect.id);
	struct hub *hub = &egress->session->hub;
	const char *error = "no credential is configured";
	struct buf why = { 0 };

	if (message->connect.to_broker != 0 &&
	    channel_is_open(hub, PROC_BROKER)) {
		SEND(hub, PROC_DIAL, grant_broker, .id = connection->id,
		    .holder = message->peer);
		release(connection);
	} else if (message->connect.to_broker == 0 &&
	    (error = authority_set(&connection->at, message->connect.host,
		 message->connect.port)) == NULL) {
		authority_format(&connection->subject, &connection->at);
		settle(egress, connection);
	} else {
		buf_printf(&why, "Refused: the destination cannot be used: %s.",
		    error);
		send_refusal(egress, connection, buf_str(&why), false);
		buf_free(&why);
	}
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
egress_use(struct egress *egress, const struct imsg *message)
{
	const struct conf_credential *credential =
	    conf_credential(&egress->session->conf, message->use.name);
	struct connection *connection;
	struct url upstream;

	if (credential == NULL ||
	    url_parse(&upstream, str_from(credential->url)) != NULL ||
	    !is_word(message->use.method, METHOD_MAX) ||
	    !is_word(message->use.path, 2 * URL_MAX))
		channel_violation(message, "no such credential or request");
	connection = begin(egress, message, CLASS_USE, message->use.id);
	connection->at = upstream.at;
	buf_printf(&connection->subject, "%s %s %s", credential->name,
	    message->use.method.ptr, message->use.path.ptr);
	settle(egress, connection);
}

void
egress_explain_failure(struct buf *out, const struct rules *rules,
    const struct action *action, const struct imsg *done)
{
	const struct conf_rule *rule;

	buf_add_str(out, done->grant_done.error);
	if (done->grant_done.not_public == 0)
		return;
	if (!str_ends(done->grant_done.error, "."))
		buf_add_byte(out, '.');
	rule = addresses_rule(rules, action, done->grant_done.address.ptr);
	if (rule != NULL) {
		buf_printf(out, " Denied: %s:%u: %s.", rule->file, rule->line,
		    rule->text);
		return;
	}
	buf_printf(out, " The user can allow it with: permit %s ",
	    action_class_name(action->class));
	authority_format(out, action->at);
}

void
egress_take_socket(struct egress *egress, const struct imsg *message)
{
	struct connection *connection, failure = { 0 };
	struct buf why = { 0 };
	size_t i = 0;

	while (i < egress->dialing_count &&
	    (egress->dialing[i]->holder != message->grant_done.holder ||
		egress->dialing[i]->id != message->grant_done.id))
		i++;
	if (i == egress->dialing_count)
		channel_violation(message, "for no grant");
	connection = egress->dialing[i];
	egress->dialing[i] = egress->dialing[--egress->dialing_count];
	if (message->grant_done.error.len == 0) {
		release(connection);
		return;
	}
	/* Remembered under another name, so as not to stand for an answer. */
	buf_printf(
	    &failure.subject, "%s failed", buf_text(&connection->subject));
	egress_explain_failure(&why, &egress->session->rules,
	    &(struct action){
		.class = connection->class, .at = &connection->at },
	    message);
	send_refusal(egress, connection, buf_str(&why),
	    remember(egress, &failure, APPROVAL_NO));
	buf_free(&failure.subject);
	buf_free(&why);
}
