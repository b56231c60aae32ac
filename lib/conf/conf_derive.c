/*
 * Rules on files are matched within the project, and the user chooses the
 * project.  So each of the system's restrictions is also read from the root of
 * the file system, and from the top of a repository above the project.  What it
 * then says of the project is added as a rule of its own: in /srv/customers,
 * "deny read customers/" gives "deny read *".
 */
#include <string.h>

#include "lib/conf/conf_private.h"
#include "lib/path/ignore.h"
#include "lib/text/wild.h"

static bool
add(struct conf *conf, const struct conf_rule *from, struct str pattern,
    struct buf *error)
{
	struct buf text = { 0 };
	bool ok;

	if (str_is(pattern, from->pattern))
		return true;
	buf_printf(&text, "%s %s ", verdict_name(from->verdict),
	    action_class_name(from->class));
	conf_quote(&text, pattern);
	buf_add_text(&text, from->when_tainted ? " when tainted" : "");
	ok = conf_apply(
	    conf, from->layer, from->file, from->line, buf_str(&text), error);
	if (ok)
		conf->rules[conf->rule_count - 1].derived = true;
	buf_free(&text);
	return ok;
}

/*
 * way is the project's path, relative to the folder that the rule is read in.
 */
static bool
derive(struct conf *conf, const struct conf_rule *rule, struct str way,
    struct buf *error)
{
	struct str pattern = str_from(rule->pattern);

	if (ignore_pattern_covers(pattern, way, true))
		return add(conf, rule, STR("*"), error);
	pattern = str_slice(pattern, str_starts(pattern, "./"), pattern.len);
	pattern = str_slice(pattern, str_starts(pattern, "/"), pattern.len);
	for (size_t slash = 1; slash + 1 < pattern.len; slash++) {
		struct str head = str_slice(pattern, 0, slash);
		/* A "**" that reaches the project may go on within it. */
		size_t spans = str_is(head, "**") || str_ends(head, "/**");

		if (pattern.ptr[slash] == '/' && wild_match_path(head, way) &&
		    !add(conf, rule,
			str_slice(pattern, slash - 2 * spans, pattern.len),
			error))
			return false;
	}
	return true;
}

bool
conf_derive_rules(struct conf *conf, struct conf_rule rule, struct buf *error)
{
	struct str project = str_from(conf->project);
	size_t top = str_from(conf->repository).len, count = conf->rule_count;

	if ((rule.class != CLASS_READ && rule.class != CLASS_WRITE) ||
	    rule.named != NAMED_NONE || rule.verdict == VERDICT_PERMIT ||
	    project.len <= 1)
		return true;
	if (!derive(conf, &rule, str_slice(project, 1, project.len), error))
		return false;
	/* Nothing more can be said once the whole project is covered. */
	if (top <= 1 ||
	    (conf->rule_count > count &&
		strcmp(conf->rules[count].pattern, "*") == 0))
		return true;
	return derive(
	    conf, &rule, str_slice(project, top + 1, project.len), error);
}
