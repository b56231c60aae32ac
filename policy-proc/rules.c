/* Matching rules against one action. */
#include <string.h>

#include "lib/text/wild.h"
#include "policy-proc/rules.h"

bool
rules_writes_mount(const struct action *action)
{
	return action->class == CLASS_WRITE && action->root != NULL &&
	    strcmp(action->root, "/tmp") != 0;
}

static bool
matches_path(const struct conf_rule *rule, const struct action *action)
{
	if (rule->named == NAMED_TRUNCATE)
		return action->empties;
	/* A permit that was written for the project does not open a mount. */
	if (rule->verdict == VERDICT_PERMIT && rules_writes_mount(action) &&
	    !str_starts(str_from(rule->pattern), action->root))
		return false;
	return pathfilter_rule_matches(rule->named, str_from(rule->pattern),
	    action->path, action->is_folder);
}

static bool
matches_command(const struct conf_rule *rule, const struct action *action)
{
	const struct command *command = action->command;
	bool permit = rule->verdict == VERDICT_PERMIT;

	if (command == NULL)
		return !permit && strcmp(rule->pattern, "*") == 0;
	if (permit && (command->flags & COMMAND_OPAQUE) != 0)
		return false;
	return rule->named != NAMED_NONE ?
	    (command->classes & NAMED_BIT(rule->named)) != 0 :
	    line_matches(command, rule);
}

static bool
matches_host(const struct conf_rule *rule, const struct action *action)
{
	return conf_rule_matches_host(rule, action->at);
}

static bool
matches_use(const struct conf_rule *rule, const struct action *action)
{
	if (rule->named == NAMED_MUTATING)
		return !str_is(action->method, "GET") &&
		    !str_is(action->method, "HEAD");
	return wild_match(str_from(rule->credential), action->credential) &&
	    wild_match(str_from(rule->method), action->method) &&
	    wild_match(str_from(rule->path), action->path);
}

static bool
matches_call(const struct conf_rule *rule, const struct action *action)
{
	return wild_match(str_from(rule->server), action->server) &&
	    wild_match(str_from(rule->tool), action->tool);
}

static bool (*const matchers[])(
    const struct conf_rule *, const struct action *) = {
	[CLASS_READ] = matches_path,
	[CLASS_WRITE] = matches_path,
	[CLASS_RUN] = matches_command,
	[CLASS_FETCH] = matches_host,
	[CLASS_CONNECT] = matches_host,
	[CLASS_USE] = matches_use,
	[CLASS_CALL] = matches_call,
};

static bool
in_force(const struct rules *rules, const struct conf_rule *rule,
    enum action_class class)
{
	return rule->class == class &&
	    (rules->tainted || !rule->when_tainted) &&
	    (rule->named != NAMED_NETWORK_CLIENTS ||
		rules->conf->network == NETWORK_BRIDGE);
}

static bool
matches(const struct rules *rules, const struct conf_rule *rule,
    const struct action *action)
{
	return in_force(rules, rule, action->class) &&
	    matchers[action->class](rule, action);
}

static bool
in_list(const struct rules *rules, enum pathfilter_list list,
    const struct conf_rule *rule)
{
	if (list == PATHFILTER_SYSTEM_FLOOR)
		return conf_rule_is_floor(rules->conf, rule);
	return rule->layer != LAYER_ALWAYS &&
	    (rule->layer == LAYER_PROJECT) ==
	    (list == PATHFILTER_PROJECT_FLOOR);
}

const struct conf_rule *
rules_last_match(const struct rules *rules, enum pathfilter_list list,
    const struct action *action)
{
	for (size_t i = rules->conf->rule_count; i-- > 0;) {
		const struct conf_rule *rule = &rules->conf->rules[i];

		if (in_list(rules, list, rule) && matches(rules, rule, action))
			return rule;
	}
	return NULL;
}

const struct conf_rule *
rules_always(const struct rules *rules, const struct action *action)
{
	for (size_t i = 0; i < rules->conf->rule_count; i++) {
		const struct conf_rule *rule = &rules->conf->rules[i];

		if (rule->layer == LAYER_ALWAYS && matches(rules, rule, action))
			return rule;
	}
	return NULL;
}

bool
rules_object(const struct rules *rules, const struct action *action)
{
	for (enum pathfilter_list list = 0; list < PATHFILTER_LISTS; list++) {
		const struct conf_rule *rule =
		    rules_last_match(rules, list, action);

		if (rule != NULL && rule->verdict != VERDICT_PERMIT)
			return true;
	}
	return false;
}

bool
rules_hide(const struct conf *conf, const struct action *read)
{
	return read->root == NULL &&
	    rules_object(&(struct rules){ .conf = conf }, read);
}

bool
rules_limit_reading_by_taint(const struct rules *rules)
{
	for (size_t i = 0; i < rules->conf->rule_count; i++) {
		const struct conf_rule *rule = &rules->conf->rules[i];

		if (rule->when_tainted && rule->verdict != VERDICT_PERMIT &&
		    in_force(rules, rule, CLASS_READ))
			return true;
	}
	return false;
}

bool
rules_name_host(
    const struct rules *rules, const struct action *action, bool port)
{
	for (size_t i = 0; i < rules->conf->rule_count; i++) {
		const struct conf_rule *rule = &rules->conf->rules[i];

		if (rule->verdict == VERDICT_PERMIT &&
		    rule->layer != LAYER_ALWAYS && rule->named == NAMED_NONE &&
		    matches(rules, rule, action) &&
		    (port ? host_pattern_is_exact(&rule->host) :
			    rule->host.kind == HOST_EXACT))
			return true;
	}
	return false;
}

const struct conf_rule *
rules_address_guard(const struct rules *rules, const struct action *action)
{
	for (size_t i = 0; i < rules->conf->rule_count; i++) {
		const struct conf_rule *rule = &rules->conf->rules[i];

		if (rule->layer == LAYER_DEFAULT &&
		    rule->named == NAMED_NON_PUBLIC &&
		    matches(rules, rule, action))
			return rule;
	}
	return NULL;
}

const struct conf_rule *
rules_floor_on_commands(const struct rules *rules)
{
	for (size_t i = 0; i < rules->conf->rule_count; i++) {
		const struct conf_rule *rule = &rules->conf->rules[i];

		if (rule->class == CLASS_RUN &&
		    (rule->layer == LAYER_SYSTEM ||
			rule->layer == LAYER_PROJECT))
			return rule;
	}
	return NULL;
}

void
rules_filter(const struct rules *rules, enum action_class class,
    const struct action *approved, struct buf *out)
{
	pathfilter_begin(out, VERDICT_PERMIT);
	for (enum pathfilter_list list = 0; list < PATHFILTER_LISTS; list++) {
		for (size_t i = 0; i < rules->conf->rule_count; i++) {
			const struct conf_rule *rule = &rules->conf->rules[i];
			enum verdict verdict = rule->verdict;

			if (!in_list(rules, list, rule) ||
			    !in_force(rules, rule, class))
				continue;
			if (approved != NULL && verdict == VERDICT_ASK &&
			    rule == rules_last_match(rules, list, approved))
				verdict = VERDICT_PERMIT;
			pathfilter_add(out, list, verdict, rule->named,
			    str_from(rule->pattern));
		}
	}
}
