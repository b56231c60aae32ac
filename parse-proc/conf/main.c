/*
 * agentd-conf: turns the project's .agentd.conf into values for agentd-policy.
 */
#include "imsg/helper.h"
#include "lib/base/fields.h"
#include "lib/conf/conf.h"

static void
add_rule(struct buf *item, const struct conf_rule *rule)
{
	fields_add_integer(item, "verdict", rule->verdict);
	fields_add_integer(item, "class", rule->class);
	fields_add_integer(item, "named", rule->named);
	fields_add_text(item, "pattern", rule->pattern);
	fields_add_bool(item, "when_tainted", rule->when_tainted);
}

static void
add_limit(struct buf *item, const struct conf *conf, unsigned line)
{
	for (enum conf_limit limit = 0; limit < LIMIT_COUNT; limit++) {
		if (conf->limit_origins[limit].line != line)
			continue;
		fields_add_integer(item, "limit", limit);
		fields_add_integer(item, "value", (int64_t)conf->limits[limit]);
	}
}

/* Append the statement that was applied last. */
static void
add_statement(struct buf *list, const struct conf *conf)
{
	const struct conf_statement *statement =
	    &conf->statements[conf->statement_count - 1];
	struct buf item = { 0 };

	fields_add_integer(&item, "line", statement->line);
	if (statement->keyword == CONF_LIMIT)
		add_limit(&item, conf, statement->line);
	else
		add_rule(&item, &conf->rules[conf->rule_count - 1]);
	fields_add_object(list, "", buf_str(&item));
	buf_free(&item);
}

static void
on_parse(const struct imsg *request)
{
	struct str rest = request->conf_parse.text, line;
	struct buf list = { 0 }, error = { 0 };
	struct conf conf;

	conf_init(&conf, NULL);
	if (str_starts(rest, "\xef\xbb\xbf"))
		rest = str_slice(rest, 3, rest.len);
	for (unsigned number = 1; str_split(&rest, '\n', &line); number++) {
		size_t count = conf.statement_count;

		if (!conf_apply(&conf, LAYER_PROJECT, CONF_PROJECT_FILE, number,
			line, &error))
			break;
		if (conf.statement_count > count)
			add_statement(&list, &conf);
	}
	helper_answer(request,
	    IMSG(conf_restrictions, .list = buf_str(&list),
		.error = buf_str(&error)));
	conf_free(&conf);
	buf_free(&list);
	buf_free(&error);
}

int
main(void)
{
	return helper_serve(PROC_CONF, on_parse);
}
