/* From actions to a verdict and a reason, by the rules and the mode.  Pure. */
#include "policy-proc/decision.h"
#include "lib/text/utf8.h"
#include "policy-proc/grants.h"

#define QUOTED_MAX 120 /* of a command, within a reason */

/* The first mode, in order of leniency, that permits each class. */
static const enum conf_mode permitted_from[] = {
	[CLASS_READ] = MODE_DEFAULT,
	[CLASS_WRITE] = MODE_ACCEPT_EDITS,
	[CLASS_RUN] = MODE_CONTAINED,
	[CLASS_FETCH] = MODE_SKIP_PERMISSIONS,
	[CLASS_CONNECT] = MODE_SKIP_PERMISSIONS,
	[CLASS_USE] = MODE_SKIP_PERMISSIONS,
	[CLASS_CALL] = MODE_SKIP_PERMISSIONS,
};

static const char *const doings[] = {
	[CLASS_READ] = "reading files",
	[CLASS_WRITE] = "writing files",
	[CLASS_RUN] = "running commands",
	[CLASS_FETCH] = "fetching pages",
	[CLASS_CONNECT] = "connecting to a host",
	[CLASS_USE] = "using a credential",
	[CLASS_CALL] = "calling a tool of an MCP server",
};

/* Take the verdict if it is stricter; a rule is stricter than the mode. */
static bool
take(struct decision *decision, enum verdict verdict, bool by_mode)
{
	if (verdict < decision->verdict ||
	    (verdict == decision->verdict && (by_mode || !decision->by_mode)))
		return false;
	decision->verdict = verdict;
	decision->by_mode = by_mode;
	buf_truncate(&decision->rule, 0);
	buf_truncate(&decision->reason, 0);
	buf_truncate(&decision->remedy, 0);
	return true;
}

void
decision_raise(struct decision *decision, enum verdict verdict,
    const char *rule, const char *format, ...)
{
	va_list arguments;

	if (!take(decision, verdict, false))
		return;
	buf_add_text(&decision->rule, rule);
	va_start(arguments, format);
	buf_vprintf(&decision->reason, format, arguments);
	va_end(arguments);
}

/* The narrowest rule that would permit the action, if there can be one. */
static void
suggest_rule(struct buf *out, const struct action *action)
{
	struct buf pattern = { 0 };

	if (grants_registry(action) != NULL) {
		buf_printf(out, "permit connect %s", grants_registry(action));
		return;
	}
	if (action->class == CLASS_RUN) {
		if (action->command == NULL ||
		    action->command->pattern.len == 0)
			return;
		buf_add_str(&pattern, action->command->pattern);
	} else if (action->class == CLASS_USE) {
		buf_printf(&pattern, "%.*s %.*s %.*s",
		    STR_ARG(action->credential), STR_ARG(action->method),
		    STR_ARG(action->path));
	} else if (action->at != NULL) {
		authority_format(&pattern, action->at);
	} else if (action->class == CLASS_CALL) {
		buf_printf(&pattern, "%.*s %.*s", STR_ARG(action->server),
		    STR_ARG(action->tool));
	} else {
		buf_printf(&pattern, "/%.*s", STR_ARG(action->path));
	}
	buf_printf(out, "permit %s ", action_class_name(action->class));
	conf_quote(out, buf_str(&pattern));
	buf_free(&pattern);
}

/*
 * Such a permit only stands in for the mode.  So one for all files opens none
 * that a rule guards, and no mount.
 */
static void
want_always(struct decision *decision, const struct action *action)
{
	struct buf rule = { 0 };

	if (action->class != CLASS_WRITE)
		suggest_rule(&rule, action);
	else if (!rules_writes_mount(action))
		buf_add_text(&rule, "permit write *");
	decision->not_always |= rule.len == 0 ||
	    str_has_byte(buf_str(&rule), '\n') ||
	    decision->always.len + rule.len > GRANTS_OFFER_MAX;
	buf_add_byte(&rule, '\n');
	if (!decision->not_always &&
	    str_find(buf_str(&decision->always), buf_str(&rule)) == STR_NONE)
		buf_add_str(&decision->always, buf_str(&rule));
	buf_free(&rule);
}

static void
add_origin(struct buf *out, const struct conf_rule *rule)
{
	buf_add_text(out, rule->file);
	if (rule->line > 0)
		buf_printf(out, ":%u", rule->line);
}

static void
by_rule(struct decision *decision, const struct rules *rules,
    const struct conf_rule *rule, const struct action *action)
{
	struct buf *reason = &decision->reason;

	if (!take(decision, rule->verdict, false))
		return;
	add_origin(&decision->rule, rule);
	buf_printf(reason, "%s: %s", buf_text(&decision->rule), rule->text);
	if (rule->named != NAMED_NONE)
		buf_printf(reason, " (%s)", named_class_meaning(rule->named));
	if (action->command != NULL)
		buf_printf(reason, " matches `%.*s`",
		    STR_ARG(utf8_head(action->command->text, QUOTED_MAX)));
	/* The user cannot override a floor. */
	if (!conf_rule_is_floor(rules->conf, rule) &&
	    rule->layer != LAYER_PROJECT)
		suggest_rule(&decision->remedy, action);
}

static void
by_mode(struct decision *decision, const struct rules *rules,
    const struct action *action, struct str line)
{
	const struct conf *conf = rules->conf;
	const struct conf_rule *always;
	const char *mode = conf_choice_name(CONF_MODE, conf->mode);
	enum conf_mode from = action->typed || rules_writes_mount(action) ?
	    MODE_CONTAINED :
	    permitted_from[action->class];
	bool permit =
	    (conf->mode == MODE_PLAN ? MODE_CONTAINED : conf->mode) >= from;

	if (!permit && (always = rules_always(rules, action)) != NULL) {
		by_rule(decision, rules, always, action);
		return;
	}
	if (!permit) {
		grants_want(&decision->wanted, action, line);
		want_always(decision, action);
	}
	if (!take(decision, permit ? VERDICT_PERMIT : VERDICT_ASK, true))
		return;
	buf_printf(&decision->rule, "mode %s", mode);
	buf_printf(&decision->reason, "mode %s %s %s", mode,
	    permit ? "permits" : "asks before",
	    action->typed ? "fetching a URL that the user typed" :
			    doings[action->class]);
	if (permit)
		return;
	suggest_rule(&decision->remedy, action);
	if (from < MODE_SKIP_PERMISSIONS)
		buf_printf(&decision->remedy, "%smode %s",
		    decision->remedy.len > 0 ? ", or with: " : "",
		    conf_choice_name(CONF_MODE, from));
}

static bool
is_model_endpoint(const struct conf *conf, const struct authority *at)
{
	struct url endpoint;

	return url_parse(&endpoint, str_from(conf->url)) == NULL &&
	    authority_equal(&endpoint.at, at);
}

/* A private address, or the model's endpoint, needs a permit that names it. */
static void
guard_host(struct decision *decision, const struct rules *rules,
    const struct action *action)
{
	const struct conf_rule *guard = rules_address_guard(rules, action);

	decision->allow_private = rules_name_host(rules, action, true);
	if (guard != NULL && !decision->allow_private) {
		by_rule(decision, rules, guard, action);
	} else if (decision->verdict != VERDICT_DENY &&
	    is_model_endpoint(rules->conf, action->at) &&
	    !rules_name_host(rules, action, false)) {
		decision_raise(decision, VERDICT_DENY, "endpoint",
		    "tools may not reach the model's own endpoint");
		suggest_rule(&decision->remedy, action);
	}
}

/*
 * The system's and the project's rules are floors: they only ask or deny.
 * Returns whether one of the other rules matched.
 */
static bool
by_rules(struct decision *decision, const struct rules *rules,
    const struct action *action, enum verdict least)
{
	const struct conf_rule *rule;

	/* The floors come first, so that one is named if it binds. */
	for (enum pathfilter_list list = PATHFILTER_SYSTEM_FLOOR;
	     list < PATHFILTER_LISTS; list++) {
		rule = rules_last_match(rules, list, action);
		if (rule != NULL && rule->verdict != VERDICT_PERMIT)
			by_rule(decision, rules, rule, action);
	}
	rule = rules_last_match(rules, PATHFILTER_RULES, action);
	if (rule != NULL && rule->verdict >= least)
		by_rule(decision, rules, rule, action);
	return rule != NULL;
}

static void
by_rules_or_mode(struct decision *decision, const struct rules *rules,
    const struct action *action, struct str line)
{
	if (!by_rules(decision, rules, action, VERDICT_PERMIT) &&
	    (action->command == NULL ||
		(action->command->flags & COMMAND_TRANSPARENT) == 0))
		by_mode(decision, rules, action, line);
}

void
decision_add(struct decision *decision, const struct rules *rules,
    const struct action *action)
{
	bool network = action->at != NULL || action->class == CLASS_USE;

	if (network && rules->conf->network == NETWORK_NONE)
		decision_raise(decision, VERDICT_DENY, "network none",
		    "the setting \"network none\" allows no network access");
	by_rules_or_mode(decision, rules, action, STR(""));
	if (action->at != NULL)
		guard_host(decision, rules, action);
}

void
decision_add_objections(struct decision *decision, const struct rules *rules,
    const struct action *action)
{
	by_rules(decision, rules, action, VERDICT_ASK);
}

void
decision_add_line(struct decision *decision, const struct rules *rules,
    const struct line *line, struct str text)
{
	struct action action = { .class = CLASS_RUN };
	const char *unanalysed =
	    line->unanalysed.len > 0 ? line->unanalysed.ptr : NULL;
	const struct conf_rule *floor;

	for (size_t i = 0; i < line->count; i++) {
		action.command = &line->commands[i];
		by_rules_or_mode(decision, rules, &action, text);
		if ((action.command->flags & COMMAND_OPAQUE) != 0 &&
		    unanalysed == NULL)
			unanalysed = "a program's name is not known";
	}
	action.command = NULL;
	if (unanalysed != NULL || decision->verdict == VERDICT_NONE)
		by_rules_or_mode(decision, rules, &action, text);
	if (unanalysed != NULL &&
	    (floor = rules_floor_on_commands(rules)) != NULL &&
	    take(decision, VERDICT_ASK, false)) {
		add_origin(&decision->rule, floor);
		buf_printf(&decision->reason,
		    "%s: a rule on commands cannot be checked: %s",
		    buf_text(&decision->rule), unanalysed);
	}
}

void
decision_permit_looking(struct decision *decision, const struct conf *conf)
{
	const char *mode = conf_choice_name(CONF_MODE, conf->mode);

	decision_free(decision);
	take(decision, VERDICT_PERMIT, true);
	buf_printf(&decision->rule, "mode %s", mode);
	buf_printf(&decision->reason,
	    "mode %s permits commands that only look, and keeps them from writing and from the network",
	    mode);
}

void
decision_free(struct decision *decision)
{
	buf_free(&decision->rule);
	buf_free(&decision->reason);
	buf_free(&decision->remedy);
	buf_free(&decision->wanted);
	buf_free(&decision->always);
	*decision = (struct decision){ 0 };
}
