/* Start-up: the project's rules, the instructions, and what to protect. */
#include "policy-proc/policy.h"
#include "policy-proc/project.h"

#define PROJECT_CONF ".agentd.conf"
#define INSTRUCTIONS_MAX (64 * KIB) /* of each file, once revealed */
/* For dial and web, llm's timer and ours already stop what is slow. */
#define ENFORCERS (P(LLM) | P(TOOL) | P(TREE))
#define ALL_DOCUMENTS ((1U << DOCUMENT_COUNT) - 1)

static const char *const instruction_names[] = {
	[DOCUMENT_USER_INSTRUCTIONS] = "the user's AGENTS.md",
	[DOCUMENT_PROJECT_INSTRUCTIONS] = "the project's AGENTS.md",
};

void
start_init(struct policy *policy)
{
	policy->rules.conf = &policy->conf;
	redact_init(&policy->redactor, str_from(policy->setup.session),
	    policy->setup.hash_key);
	if (policy->setup.job == JOB_SESSION)
		policy->start.holders = P(LLM) |
		    (channel_is_open(&policy->hub, PROC_BROKER) ? P(BROKER) :
								  0);
	if ((policy->setup.flags & FLAG_RESUME) != 0)
		child_records(&policy->hub, resume_on_record);
	else if ((policy->setup.flags & FLAG_REPLAY) != 0)
		child_records(&policy->hub, replay_on_record);
	if (policy->conf.network == NETWORK_BRIDGE)
		record_taint(policy, STR("network bridge"));
}

static void
send_instructions(struct policy *policy)
{
	struct buf content = { 0 }, text = { 0 };

	for (size_t kind = 0; kind < NITEMS(instruction_names); kind++) {
		struct buf *raw = &policy->start.instructions[kind];
		const char *name = instruction_names[kind];

		if (redact_has_secret(&policy->redactor, buf_str(raw)))
			fatal_status(STATUS_USAGE,
			    "%s holds a configured secret, which would reach the system prompt; take it out",
			    name);
		buf_truncate(&text, 0);
		result_clean(policy, &text, str_trim(buf_str(raw)));
		if (wrap_cap(&text, INSTRUCTIONS_MAX))
			child_notice(&policy->hub, NOTICE_WARNING,
			    "%s is over %zu KiB; its middle is left out", name,
			    INSTRUCTIONS_MAX / KIB);
		if (text.len > 0)
			wrap_block(&content, WRAP_INSTRUCTIONS, str_from(name),
			    buf_str(&text));
		buf_free(raw);
	}
	SEND(
	    &policy->hub, PROC_LLM, instructions, .content = buf_str(&content));
	buf_free(&content);
	buf_free(&text);
}

/* "permit write *" is easily written to save questions, and does more. */
static void
warn_of_wide_permit(struct policy *policy, enum action_class class,
    struct str guarded, const char *effect)
{
	struct action action = { .class = class, .path = guarded };
	struct decision decision = { 0 };
	const struct conf_rule *rule =
	    rules_last_match(&policy->rules, PATHFILTER_RULES, &action);

	decide_action(&decision, &policy->rules, &action);
	if (decision.verdict == VERDICT_PERMIT && rule != NULL &&
	    pathfilter_rule_matches(
		rule->named, str_from(rule->pattern), STR("any-name"), false))
		child_notice(&policy->hub, NOTICE_WARNING, "%s also %s",
		    buf_text(&decision.reason), effect);
	decide_free(&decision);
}

static void
warn_of_wide_permits(struct policy *policy)
{
	warn_of_wide_permit(policy, CLASS_READ, STR(".env"),
	    "uncovers secret files; follow it with: deny read @secret-files");
	warn_of_wide_permit(policy, CLASS_WRITE, STR(".envrc"),
	    "opens files that the host would run; follow it with: deny write @host-run");
}

static void
finish(struct policy *policy)
{
	const struct conf *conf = &policy->conf;
	struct buf rules = { 0 };

	if (policy->start.documents != ALL_DOCUMENTS ||
	    policy->start.holders != 0)
		return;
	if (policy->setup.job == JOB_SESSION) {
		send_instructions(policy);
		warn_of_wide_permits(policy);
	}
	for (size_t i = 0; i < conf->statement_count; i++)
		if (conf->statements[i].layer == LAYER_PROJECT)
			buf_printf(&rules, "%s\n", conf->statements[i].text);
	policy->start.ready = true;
	SEND(&policy->hub, PROC_AGENTD, ready, .rules = buf_str(&rules));
	buf_free(&rules);
}

/* Others enforce some of the limits that the project may lower. */
static void
forward_limits(struct policy *policy)
{
	for (enum conf_limit limit = 0; limit < LIMIT_COUNT; limit++)
		for (enum proc_id id = 0; id < PROC_COUNT; id++)
			if (policy->conf.limit_origins[limit].layer ==
				LAYER_PROJECT &&
			    (ENFORCERS & PROC_BIT(id)) != 0)
				SEND(&policy->hub, id, limit, .limit = limit,
				    .value = policy->conf.limits[limit]);
}

static void
read_project_conf(struct policy *policy, struct str text)
{
	struct buf error = { 0 }, read = { 0 }, write = { 0 };

	if (!project_restrict(
		&policy->conf, &policy->conf_parser, text, &error))
		fatal_status(STATUS_USAGE, "%s", buf_text(&error));
	if (policy->setup.job != JOB_SESSION)
		return;
	forward_limits(policy);
	rules_filter(&policy->rules, CLASS_READ, NULL, &read);
	rules_filter(&policy->rules, CLASS_WRITE, NULL, &write);
	policy->start.scanning = true;
	SEND(&policy->hub, PROC_TREE, scan, .read_filter = buf_str(&read),
	    .write_filter = buf_str(&write));
	buf_free(&read);
	buf_free(&write);
}

void
start_on_document(struct policy *policy, const struct imsg *message)
{
	uint64_t kind = message->document.kind;

	if (kind >= DOCUMENT_COUNT ||
	    (policy->start.documents & (1U << kind)) != 0 ||
	    (kind == DOCUMENT_USER_INSTRUCTIONS) !=
		(message->from == PROC_AGENTD))
		channel_violation(message, "not one that is awaited");
	policy->start.documents |= 1U << kind;
	if (kind == DOCUMENT_PROJECT_CONF)
		read_project_conf(policy, message->document.content);
	else if (kind != DOCUMENT_GIT_STATE)
		buf_set(&policy->start.instructions[kind],
		    message->document.content);
	finish(policy);
}

void
start_on_fingerprint(struct policy *policy, const struct imsg *message)
{
	struct fingerprint print = { .length = message->fingerprint.length,
		.rolling = message->fingerprint.rolling,
		.hash = message->fingerprint.hash };

	if ((policy->start.holders & PROC_BIT(message->from)) == 0)
		channel_violation(message, "after the last");
	if (print.length >= SECRET_REDACT_MIN &&
	    !redact_learn(&policy->redactor, &print))
		channel_violation(message, "too many, or too long");
}

void
start_on_fingerprints_end(struct policy *policy, const struct imsg *message)
{
	if ((policy->start.holders & PROC_BIT(message->from)) == 0)
		channel_violation(message, "twice");
	policy->start.holders &= ~PROC_BIT(message->from);
	finish(policy);
}

/* protect and protect_end alike are passed on as they are. */
void
start_on_protect(struct policy *policy, const struct imsg *message)
{
	if (!policy->start.scanning)
		channel_violation(message, "with no scan under way");
	if (message->type == MSG_protect_end) {
		policy->start.scanning = false;
		policy->start.scanned = true;
	} else if (message->protect.kind == PROTECT_MASK) {
		hints_learn_mask(policy, message->protect.path);
	}
	channel_send(&policy->hub, PROC_TOOL, message);
}

void
start_on_sandbox_ready(struct policy *policy, const struct imsg *message)
{
	if (!policy->start.scanned || policy->start.sandbox_ready)
		channel_violation(message, "out of order");
	policy->start.sandbox_ready = true;
}

enum step
start_await_sandbox(struct policy *policy)
{
	const struct call *call = &policy->call;

	return policy->start.sandbox_ready || call->tool == TOOL_WEBFETCH ||
		call->tool == TOOL_ASK_QUESTION ?
	    STEP_NEXT :
	    STEP_WAIT;
}
