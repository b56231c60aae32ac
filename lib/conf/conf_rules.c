/* The permit, ask and deny statements. */
#include <string.h>

#include "lib/base/procs.h"
#include "lib/conf/conf_private.h"
#include "lib/conf/registries.h"
#include "lib/net/address.h"

static bool
parse_class(struct conf_line *line, struct conf_rule *rule)
{
	const char *names[CLASS_NONE + 1] = { 0 };
	unsigned index;

	for (unsigned i = 0; i < CLASS_NONE; i++)
		names[i] = action_class_name(i);
	if (!conf_choose(line, "class", line->words[1], names, &index))
		return false;
	rule->class = index;
	return true;
}

static bool
parse_named(struct conf_line *line, struct conf_rule *rule)
{
	const char *names[NAMED_COUNT + 1] = { 0 };
	enum named_class fitting[NAMED_COUNT];
	unsigned count = 0, index;

	for (unsigned i = 0; i < NAMED_COUNT; i++) {
		if (named_class_actions(i) & 1U << rule->class) {
			fitting[count] = i;
			names[count++] = named_class_name(i);
		}
	}
	if (count == 0)
		return conf_fail(line, "the class %s has no named classes",
		    action_class_name(rule->class));
	if (!conf_choose(line, "named class", rule->pattern, names, &index))
		return false;
	rule->named = fitting[index];
	return true;
}

/* A rule that could never match would give a false sense of safety. */
static bool
parse_files(struct conf_line *line, struct conf_rule *rule)
{
	struct str rest = str_from(rule->pattern), part;

	if (str_starts(rest, "!"))
		return conf_fail(line,
		    "a pattern cannot start with \"!\"; add a later rule with another verdict");
	if (str_starts(rest, "~/"))
		return conf_fail(line,
		    "file tools reach only the project; give a pattern relative to it");
	if (str_starts(rest, "./"))
		rest = str_slice(rest, 2, rest.len);
	while (str_split(&rest, '/', &part)) {
		if (str_is(part, ".") || str_is(part, ".."))
			return conf_fail(line,
			    "a pattern with \"%.*s\" in its path matches nothing; start with / for the top of the project",
			    STR_ARG(part));
	}
	return true;
}

static bool
parse_host(struct conf_line *line, struct conf_rule *rule)
{
	const char *why;

	why = host_pattern_parse(&rule->host, str_from(rule->pattern));
	if (why == NULL)
		return true;
	return conf_fail(line,
	    "bad host pattern \"%.200s\": %s; use host, *.domain or *, with :port if needed",
	    rule->pattern, why);
}

/* False unless the pattern has just that many words, or is a lone "*". */
static bool
split_pattern(
    struct conf *conf, const char *pattern, const char **parts, size_t wanted)
{
	struct str rest = str_from(pattern), part;
	size_t count = 0;

	while (str_split(&rest, ' ', &part)) {
		if (part.len > 0 && count++ < wanted)
			parts[count - 1] = conf_keep(conf, part);
	}
	return count == wanted || strcmp(pattern, "*") == 0;
}

static bool
parse_call(struct conf_line *line, struct conf_rule *rule)
{
	const char *parts[2] = { "*", "*" };

	if (!split_pattern(line->conf, rule->pattern, parts, NITEMS(parts)))
		return conf_fail(line,
		    "bad pattern \"%.200s\"; use \"SERVER TOOL\" in quotes, such as \"git git_log\" or \"git *\"",
		    rule->pattern);
	rule->server = parts[0];
	rule->tool = parts[1];
	return true;
}

static bool
parse_use(struct conf_line *line, struct conf_rule *rule)
{
	const char *parts[3] = { "*", "*", "*" };

	if (!split_pattern(line->conf, rule->pattern, parts, NITEMS(parts)) ||
	    strchr("/*", parts[2][0]) == NULL)
		return conf_fail(line,
		    "bad pattern \"%.200s\"; use \"NAME METHOD PATH\", such as \"github GET /repos/*\"",
		    rule->pattern);
	if (strpbrk(parts[1], "abcdefghijklmnopqrstuvwxyz") != NULL)
		return conf_fail(line,
		    "bad method \"%.80s\"; write it in capitals", parts[1]);
	rule->credential = parts[0];
	rule->method = parts[1];
	rule->path = parts[2];
	return true;
}

static bool
parse_pattern(struct conf_line *line, struct conf_rule *rule, bool quoted)
{
	static bool (*const parsers[CLASS_NONE])(
	    struct conf_line *, struct conf_rule *) = {
		[CLASS_READ] = parse_files,
		[CLASS_WRITE] = parse_files,
		[CLASS_RUN] = NULL, /* any glob will do */
		[CLASS_FETCH] = parse_host,
		[CLASS_CONNECT] = parse_host,
		[CLASS_USE] = parse_use,
		[CLASS_CALL] = parse_call,
	};

	if (str_trim(str_from(rule->pattern)).len == 0)
		return conf_fail(line, "the pattern is empty; * matches all");
	if (rule->pattern[0] == '@' && !quoted)
		return parse_named(line, rule);
	return parsers[rule->class] == NULL || parsers[rule->class](line, rule);
}

static const char *
spell(struct conf *conf, const struct conf_rule *rule)
{
	struct buf text = { 0 };
	const char *kept;

	buf_printf(&text, "%s %s ", verdict_name(rule->verdict),
	    action_class_name(rule->class));
	if (rule->named != NAMED_NONE)
		buf_add_text(&text, rule->pattern);
	else
		conf_quote(&text, str_from(rule->pattern));
	if (rule->when_tainted)
		buf_add_text(&text, " when tainted");
	kept = conf_keep(conf, buf_str(&text));
	buf_free(&text);
	return kept;
}

static struct conf_rule
begin_rule(const struct conf_line *line, enum verdict verdict)
{
	return (struct conf_rule){ .verdict = verdict,
		.layer = line->origin.layer,
		.file = line->origin.file,
		.line = line->origin.line };
}

static void
append_rule(struct conf *conf, const struct conf_rule *rule)
{
	conf->rules =
	    xreallocarray(conf->rules, conf->rule_count + 1, sizeof(*rule));
	conf->rules[conf->rule_count++] = *rule;
}

bool
conf_add_rule(struct conf_line *line)
{
	struct conf_rule rule =
	    begin_rule(line, VERDICT_PERMIT + (line->keyword - CONF_PERMIT));

	rule.pattern = line->words[2];
	rule.when_tainted = line->count == 5 && conf_word_is(line, 3, "when") &&
	    conf_word_is(line, 4, "tainted");
	if (!parse_class(line, &rule))
		return false;
	if (line->count > 3 && !rule.when_tainted)
		return conf_fail(line,
		    "only \"when tainted\" may follow the pattern; put a pattern that has spaces in quotes");
	if (!parse_pattern(line, &rule, line->quoted[2]))
		return false;
	/* At the gate, a permit would lift what is held. */
	if ((rule.class == CLASS_READ || rule.class == CLASS_WRITE) &&
	    rule.layer != LAYER_ALWAYS)
		line->needed_by |= P(TREE);
	if (rule.class == CLASS_CONNECT && rule.verdict == VERDICT_PERMIT)
		line->needed_by |= P(TOOL);
	rule.text = spell(line->conf, &rule);
	append_rule(line->conf, &rule);
	return true;
}

bool
conf_connect_rule(struct conf_line *line, size_t index, struct conf_rule *rule)
{
	*rule = begin_rule(line, VERDICT_PERMIT);
	rule->class = CLASS_CONNECT;
	rule->pattern = line->words[index];
	rule->text = conf_keep(line->conf, line->text);
	return parse_pattern(line, rule, line->quoted[index]);
}

void
conf_add_forward_rule(struct conf_line *line, unsigned port)
{
	struct conf_rule rule = begin_rule(line, VERDICT_PERMIT);
	struct buf text = { 0 };

	rule.class = CLASS_CONNECT;
	buf_printf(&text, "localhost:%u", port);
	rule.pattern = conf_keep(line->conf, buf_str(&text));
	host_pattern_parse(&rule.host, buf_str(&text));
	buf_truncate(&text, 0);
	buf_printf(&text, "forward %u", port);
	rule.text = conf_keep(line->conf, buf_str(&text));
	buf_free(&text);
	append_rule(line->conf, &rule);
}

bool
conf_rule_matches_host(const struct conf_rule *rule, const struct authority *at)
{
	if (rule->named == NAMED_NON_PUBLIC)
		return address_host_not_public(at->host) != NULL;
	if (rule->named != NAMED_NONE)
		return registry_find(at) == rule->named;
	return host_pattern_match(&rule->host, at);
}
