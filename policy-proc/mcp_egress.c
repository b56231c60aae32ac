/*
 * A server's connections, and its requests with a credential.  Nobody is asked.
 * Only its own statements permit one, in any mode, and the rules can forbid it.
 */
#include <stdlib.h>
#include <string.h>

#include "policy-proc/egress.h"
#include "policy-proc/mcp.h"

#define DECIDED_MAX 1024 /* destinations, from one call to the next */
#define ANNOUNCED_MAX 8  /* refusals, in a session */
#define METHOD_MAX 32
#define REASON_MAX (15 * KIB) /* within the refusal message's bound */
#define FLOOD "Refused: too many connections or destinations at once."

struct request {
	struct mcp_server *server;
	enum proc_id holder;
	uint64_t id;
	struct action action;
	struct authority at;
	struct buf subject; /* "host:port", or "NAME METHOD PATH" */
	struct decision decision;
};

/* False if the set, whose members each end in NUL, has it already. */
static bool
insert(struct buf *set, size_t *count, struct str member)
{
	struct str rest = buf_str(set), held;

	while (str_split(&rest, '\0', &held))
		if (str_equal(held, member))
			return false;
	buf_add_str(set, member);
	buf_add_byte(set, '\0');
	++*count;
	return true;
}

/* The statement that lets the server go there, as a rule.  False if none. */
static bool
find_grant(struct conf_rule *grant, const struct request *request)
{
	const struct conf_server *conf = request->server->conf;
	struct url url;
	bool found = false;

	for (size_t i = 0; i < conf->connect_count; i++)
		if (conf_rule_matches_host(&conf->connects[i], &request->at) &&
		    (!found ||
			host_pattern_is_exact(&conf->connects[i].host))) {
			*grant = conf->connects[i];
			found = true;
		}
	if (conf->url == NULL || conf->credential_count > 0 ||
	    url_parse(&url, str_from(conf->url)) != NULL)
		return found;
	*grant = (struct conf_rule){ .verdict = VERDICT_PERMIT,
		.class = CLASS_CONNECT,
		.layer = conf->origin.layer,
		.file = conf->origin.file,
		.line = conf->origin.line,
		.text = "the server's url",
		.host = { .kind = HOST_EXACT, .at = url.at } };
	return authority_equal(&url.at, &request->at);
}

/*
 * The user's "permit connect" is for commands.  So is the built-in rule on use,
 * and for a server with a url any of the user's, since it can ask for no other.
 */
static bool
binds(const struct conf_rule *rule, const struct request *request)
{
	if (rule->layer == LAYER_SYSTEM || rule->layer == LAYER_PROJECT)
		return true;
	if (request->action.class == CLASS_CONNECT)
		return rule->verdict != VERDICT_PERMIT;
	return rule->layer != LAYER_DEFAULT &&
	    request->server->conf->url == NULL;
}

/* A grant that names its host comes last, and so outweighs the user's rules. */
static void
apply_rules(struct request *request, const struct conf_rule *grant)
{
	const struct session *session = request->server->mcp->session;
	struct conf view = session->conf;
	struct rules rules = session->rules;
	bool is_wide = grant != NULL && grant->named == NAMED_NONE &&
	    grant->host.kind != HOST_EXACT;

	rules.conf = &view;
	view.rules = xcalloc(view.rule_count + 1, sizeof(*view.rules));
	view.rule_count = 0;
	if (is_wide)
		view.rules[view.rule_count++] = *grant;
	for (size_t i = 0; i < session->conf.rule_count; i++)
		if (binds(&session->conf.rules[i], request))
			view.rules[view.rule_count++] = session->conf.rules[i];
	if (grant != NULL && !is_wide)
		view.rules[view.rule_count++] = *grant;
	(grant != NULL ? decision_add : decision_add_objections)(
	    &request->decision, &rules, &request->action);
	free(view.rules);
}

static void
record(const struct request *request, bool permitted)
{
	const struct call *call = request->server->call;
	struct session *session = request->server->mcp->session;
	struct buf fields = record_begin(session);

	fields_add_string(
	    &fields, "call", call != NULL ? buf_str(&call->id) : STR(""));
	fields_add_text(&fields, "tool", "");
	fields_add_text(&fields, "server", request->server->conf->name);
	fields_add_text(
	    &fields, "class", action_class_name(request->action.class));
	record_add_redacted(
	    session, &fields, "subject", buf_str(&request->subject));
	record_decision(session, &fields, &request->decision,
	    request->decision.verdict == VERDICT_ASK ? APPROVAL_UNAVAILABLE :
						       APPROVAL_NONE,
	    permitted, true);
}

/* Programs often hide a proxy's answer, so the user is told too. */
static void
refuse(struct mcp_server *server, enum proc_id holder, uint64_t id,
    struct buf *why)
{
	struct hub *hub = &server->mcp->session->hub;

	wrap_cap(why, REASON_MAX);
	if (server->announced_count < ANNOUNCED_MAX &&
	    insert(&server->announced, &server->announced_count, buf_str(why)))
		child_notice(hub, NOTICE_WARNING, "MCP server %s: %s",
		    server->conf->name, why->ptr);
	SEND(hub, holder, refusal, .id = id, .reason = buf_str(why));
	buf_free(why);
}

/* A destination is logged once for each call, so a flood costs no more. */
static void
settle(struct request *request)
{
	struct mcp_server *server = request->server;
	struct session *session = server->mcp->session;
	bool permitted = request->decision.verdict == VERDICT_PERMIT;
	struct buf text = { 0 };

	buf_printf(&text, "%s %s: ", action_class_name(request->action.class),
	    buf_text(&request->subject));
	if (!permitted)
		buf_printf(
		    &text, "Denied: %s", buf_text(&request->decision.reason));
	if (server->decided_count == DECIDED_MAX ||
	    server->dialing_count == MCP_DIALING_MAX) {
		buf_set(&text, STR(FLOOD));
		permitted = false;
	} else if (insert(&server->decided, &server->decided_count,
		       buf_str(&text))) {
		record(request, permitted);
	}
	if (permitted) {
		server->dialing[server->dialing_count++] =
		    (struct mcp_dialing){ request->holder, request->id };
		if (request->holder == PROC_BROKER)
			SEND(&session->hub, PROC_BROKER, use_permit,
			    .id = request->id);
		request->action.at = &request->at;
		egress_grant(&session->hub, &session->rules, &request->action,
		    &request->decision, request->holder, request->id);
	} else {
		refuse(server, request->holder, request->id, &text);
	}
	buf_free(&text);
	buf_free(&request->subject);
	decision_free(&request->decision);
}

static void
take_connect(struct mcp_server *server, const struct imsg *message)
{
	struct request request = { .server = server,
		.holder = message->peer,
		.id = message->connect.id,
		.action = { .class = CLASS_CONNECT, .at = &request.at } };
	struct conf_rule grant;

	if (message->connect.to_broker != 0 &&
	    server->conf->credential_count > 0) {
		SEND(&server->mcp->session->hub, PROC_DIAL, grant_broker,
		    .id = request.id, .holder = request.holder);
		return;
	}
	if (message->connect.to_broker != 0 ||
	    authority_set(&request.at, message->connect.host,
		message->connect.port) != NULL)
		channel_violation(message, "no such destination");
	authority_format(&request.subject, &request.at);
	if (find_grant(&grant, &request))
		apply_rules(&request, &grant);
	else
		decision_raise(&request.decision, VERDICT_DENY, "mcp",
		    "no statement grants it; the user can allow it with: mcp %s connect %s",
		    server->conf->name, request.subject.ptr);
	settle(&request);
}

static bool
has_credential(const struct conf_server *server, const char *name)
{
	for (size_t i = 0; i < server->credential_count; i++)
		if (strcmp(server->credentials[i], name) == 0)
			return true;
	return false;
}

/* For a server with a url, the credential goes to that url and no other. */
static bool
is_own_path(const struct conf_server *server,
    const struct conf_credential *credential, struct str path)
{
	struct buf normal = { 0 };
	struct str own;
	bool same;

	if (server->url == NULL)
		return true;
	own = str_from(server->url + strlen(credential->url));
	own = str_slice(own, 0, str_find(own, STR("?")));
	same = url_normal_path(&normal, own.len > 0 ? own : STR("/")) == NULL &&
	    str_equal(buf_str(&normal), path);
	buf_free(&normal);
	return same;
}

static void
take_use(struct mcp_server *server, const struct imsg *message)
{
	const struct conf_credential *credential =
	    conf_credential(&server->mcp->session->conf, message->use.name);
	struct request request = { .server = server,
		.holder = PROC_BROKER,
		.id = message->use.id,
		.action = { .class = CLASS_USE,
		    .credential = message->use.name,
		    .method = message->use.method,
		    .path = message->use.path } };
	struct url upstream;

	if (credential == NULL ||
	    url_parse(&upstream, str_from(credential->url)) != NULL)
		channel_violation(message, "no such credential");
	request.at = upstream.at;
	buf_printf(&request.subject, "%s %.*s %s", credential->name, METHOD_MAX,
	    message->use.method.ptr, message->use.path.ptr);
	if (has_credential(server->conf, credential->name) &&
	    is_own_path(server->conf, credential, message->use.path))
		decision_raise(&request.decision, VERDICT_PERMIT, "mcp",
		    "mcp %s credential %s", server->conf->name,
		    credential->name);
	else
		decision_raise(&request.decision, VERDICT_DENY, "mcp",
		    "no statement grants it");
	apply_rules(&request, NULL);
	/* The user's credential statement names this host and port. */
	request.decision.allow_private = true;
	settle(&request);
}

static bool
take_socket(struct mcp_server *server, const struct imsg *message)
{
	struct mcp_dialing *dialing = server->dialing;
	struct buf why = { 0 };

	for (size_t i = 0; i < server->dialing_count; i++) {
		if (dialing[i].holder != message->grant_done.holder ||
		    dialing[i].id != message->grant_done.id)
			continue;
		if (message->grant_done.error.len > 0) {
			buf_add_str(&why, message->grant_done.error);
			refuse(server, dialing[i].holder, dialing[i].id, &why);
		}
		dialing[i] = dialing[--server->dialing_count];
		return true;
	}
	return false;
}

bool
mcp_egress_take(struct mcp *mcp, const struct imsg *message)
{
	uint64_t holder =
	    message->type == MSG_use ? message->use.holder : message->peer;
	struct mcp_server *server;

	if (message->type == MSG_grant_done) {
		for (size_t i = 0; i < SERVERS_MAX; i++)
			if (take_socket(&mcp->servers[i], message))
				return true;
		return false;
	}
	if (holder < PROC_COUNT || holder >= PEER_COUNT)
		return false;
	server = &mcp->servers[proc_server((enum proc_id)holder)];
	if (server->state < MCP_STARTED)
		channel_violation(message, "before its server was started");
	if (server->state == MCP_WITHDRAWN)
		SEND(&mcp->session->hub, message->peer, refusal,
		    .id = message->type == MSG_use ? message->use.id :
						     message->connect.id,
		    .reason = STR("Refused: the server has been withdrawn."));
	else if (message->type == MSG_use)
		take_use(server, message);
	else
		take_connect(server, message);
	return true;
}
