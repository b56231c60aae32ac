/* Start-up: the project's rules, and the instructions. */
#include "policy-proc/start.h"
#include "lib/text/utf8.h"
#include "policy-proc/mcp.h"

#define SKILLS_MAX MIB
#define DOCUMENT_MAX (64 * KIB) /* of each, once revealed */

static const char *const document_names[DOCUMENT_COUNT] = {
	[DOCUMENT_USER_INSTRUCTIONS] = "the user's AGENTS.md",
	[DOCUMENT_PROJECT_INSTRUCTIONS] = "the project's AGENTS.md",
	[DOCUMENT_GIT_STATE] = "git",
};

void
start_init(struct start *start)
{
	struct session *session = start->session;

	session->rules.conf = &session->conf;
	redact_init(&session->redactor, str_from(session->setup.session),
	    session->setup.hash_key);
	start->holders = session->setup.peers & (P(LLM) | P(BROKER));
	if (session->conf.network == NETWORK_BRIDGE)
		record_taint(session, STR("network bridge"));
}

static void
send_instructions(struct start *start)
{
	struct session *session = start->session;
	struct buf content = { 0 }, text = { 0 };

	for (size_t kind = 0; kind < DOCUMENT_SKILLS; kind++) {
		struct buf *raw = &start->documents[kind];
		const char *name = document_names[kind];

		if (kind != DOCUMENT_GIT_STATE &&
		    redact_has_secret(&session->redactor, buf_str(raw)))
			fatal_status(STATUS_USAGE,
			    "%s holds a configured secret, which would reach the system prompt; take it out",
			    name);
		buf_truncate(&text, 0);
		session_clean(session, &text, str_trim(buf_str(raw)));
		if (wrap_cap(&text, DOCUMENT_MAX))
			child_notice(&session->hub, NOTICE_WARNING,
			    "%s is over %zu KiB; its middle is left out", name,
			    DOCUMENT_MAX / KIB);
		if (text.len > 0)
			wrap_block(&content,
			    kind == DOCUMENT_GIT_STATE ? WRAP_NOTE :
							 WRAP_INSTRUCTIONS,
			    str_from(name), buf_str(&text));
		buf_free(raw);
	}
	buf_truncate(&text, 0);
	session_clean(
	    session, &text, buf_str(&start->documents[DOCUMENT_SKILLS]));
	buf_free(&start->documents[DOCUMENT_SKILLS]);
	SEND(&session->hub, PROC_LLM, instructions,
	    .content = buf_str(&content),
	    .skills = utf8_head(buf_str(&text), SKILLS_MAX));
	buf_free(&content);
	buf_free(&text);
}

/* "permit write *" is easily written to save questions, and does more. */
static void
warn_of_wide_permit(struct session *session, enum action_class class,
    struct str guarded, const char *effect)
{
	struct action action = { .class = class, .path = guarded };
	struct decision decision = { 0 };
	const struct conf_rule *rule =
	    rules_last_match(&session->rules, PATHFILTER_RULES, &action);

	decision_add(&decision, &session->rules, &action);
	if (decision.verdict == VERDICT_PERMIT && rule != NULL &&
	    pathfilter_rule_matches(
		rule->named, str_from(rule->pattern), STR("any-name"), false))
		child_notice(&session->hub, NOTICE_WARNING, "%s also %s",
		    buf_text(&decision.reason), effect);
	decision_free(&decision);
}

bool
start_finish(struct start *start)
{
	struct session *session = start->session;
	const struct conf *conf = &session->conf;
	struct buf rules = { 0 };

	if (start->kinds != (1U << DOCUMENT_COUNT) - 1 || start->holders != 0)
		return false;
	toolset_init(&session->tools, conf);
	mcp_tools_init(session->mcp);
	if (session->setup.job == JOB_SESSION) {
		send_instructions(start);
		resume_report_delegates(session);
		warn_of_wide_permit(session, CLASS_READ, STR(".env"),
		    "uncovers secret files; follow it with: deny read @secret-files");
		warn_of_wide_permit(session, CLASS_WRITE, STR(".envrc"),
		    "opens files that the host would run; follow it with: deny write @host-run");
	}
	for (size_t i = 0; i < conf->statement_count; i++)
		if (conf->statements[i].layer == LAYER_PROJECT)
			buf_printf(&rules, "%s\n", conf->statements[i].text);
	wrap_cap(&rules, CONF_FILE_MAX);
	SEND(&session->hub, PROC_AGENTD, ready, .rules = buf_str(&rules));
	buf_free(&rules);
	return true;
}

/* Other processes enforce some of the limits that the project may lower. */
static void
forward_limits(struct session *session)
{
	static const enum proc_id enforcers[] = { PROC_LLM, PROC_TOOL,
		PROC_TREE };

	for (enum conf_limit limit = 0; limit < LIMIT_COUNT; limit++)
		for (size_t i = 0; i < NITEMS(enforcers); i++)
			if (session->conf.limit_origins[limit].layer ==
			    LAYER_PROJECT)
				SEND(&session->hub, enforcers[i], limit,
				    .limit = limit,
				    .value = session->conf.limits[limit]);
}

static void
read_project_conf(struct start *start, struct str text)
{
	struct session *session = start->session;
	struct buf error = { 0 }, read = { 0 }, write = { 0 };

	if (!project_restrict(
		&session->conf, &start->conf_parser, text, &error))
		fatal_status(STATUS_USAGE, "%s", buf_text(&error));
	if (session->setup.job != JOB_SESSION)
		return;
	forward_limits(session);
	pathfilter_from_conf(&read, &session->conf, CLASS_READ);
	pathfilter_from_conf(&write, &session->conf, CLASS_WRITE);
	SEND(&session->hub, PROC_TREE, project_rules,
	    .read_filter = buf_str(&read), .write_filter = buf_str(&write));
	buf_free(&read);
	buf_free(&write);
}

static void
take_document(struct start *start, const struct imsg *message)
{
	uint64_t kind = message->document.kind;

	if (kind >= DOCUMENT_COUNT || (start->kinds & (1U << kind)) != 0 ||
	    (kind == DOCUMENT_USER_INSTRUCTIONS) !=
		(message->from == PROC_AGENTD))
		channel_violation(message, "not one that is awaited");
	start->kinds |= 1U << kind;
	if (kind == DOCUMENT_PROJECT_CONF)
		read_project_conf(start, message->document.content);
	else
		buf_set(&start->documents[kind], message->document.content);
}

static void
take_fingerprint(struct start *start, const struct imsg *message)
{
	struct fingerprint print = { .length = message->fingerprint.length,
		.rolling = message->fingerprint.rolling,
		.hash = message->fingerprint.hash };

	if ((start->holders & PROC_BIT(message->from)) == 0)
		channel_violation(message, "after the last");
	if (message->type == MSG_fingerprints_end)
		start->holders &= ~PROC_BIT(message->from);
	else if (print.length >= SECRET_REDACT_MIN &&
	    !redact_learn(&start->session->redactor, &print))
		channel_violation(message, "too many, or too long");
}

void
start_take(struct start *start, const struct imsg *message)
{
	if (message->type == MSG_document) {
		take_document(start, message);
	} else if (message->type == MSG_sandbox_ready) {
		start->session->sandbox_ready = true;
		start->session->can_read_only =
		    message->sandbox_ready.can_read_only != 0;
	} else {
		take_fingerprint(start, message);
	}
}
