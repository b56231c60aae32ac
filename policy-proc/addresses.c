/* The system's and the project's rules, applied to resolved addresses. */
#include "policy-proc/addresses.h"
#include "lib/net/address.h"

static bool
matches_address(const struct conf_rule *rule, const struct action *action,
    const char *address)
{
	struct authority named = rule->host.at;

	if (rule->named == NAMED_NON_PUBLIC)
		return *address == '\0' ||
		    address_host_not_public(address) != NULL;
	named.port = action->at->port;
	return rule->named == NAMED_NONE &&
	    address_hosts_are_one(named.host, address) &&
	    host_pattern_match(&rule->host, &named);
}

/* As for a name, the last match wins, whether it is of the name or address. */
static const struct conf_rule *
last_match(const struct rules *rules, const struct action *action,
    const char *address, bool of_project)
{
	for (size_t i = rules->conf->rule_count; i-- > 0;) {
		const struct conf_rule *rule = &rules->conf->rules[i];

		if (rule->class != action->class ||
		    (rule->when_tainted && !rules->tainted) ||
		    !(of_project ? rule->layer == LAYER_PROJECT :
				   conf_rule_is_floor(rules->conf, rule)))
			continue;
		if (conf_rule_matches_host(rule, action->at))
			break;
		if (matches_address(rule, action, address))
			return rule->verdict == VERDICT_PERMIT ? NULL : rule;
	}
	return NULL;
}

const struct conf_rule *
addresses_rule(
    const struct rules *rules, const struct action *action, const char *address)
{
	const struct conf_rule *rule =
	    last_match(rules, action, address, false);

	return rule != NULL ? rule : last_match(rules, action, address, true);
}

void
addresses_forbidden(
    struct buf *out, const struct rules *rules, const struct action *action)
{
	for (size_t i = 0; i < rules->conf->rule_count; i++) {
		const struct conf_rule *rule = &rules->conf->rules[i];
		const char *host = rule->host.at.host;

		if (rule->class == action->class && rule->named == NAMED_NONE &&
		    matches_address(rule, action, host) &&
		    addresses_rule(rules, action, host) != NULL)
			buf_printf(out, "%s%c", host, '\0');
	}
}
