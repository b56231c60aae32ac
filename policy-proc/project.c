/* The project's .agentd.conf, which agentd-conf parses.  It only tightens. */
#include "lib/base/fields.h"
#include "lib/text/escape.h"
#include "lib/text/utf8.h"
#include "policy-proc/start.h"

#define ERROR_MAX (4 * KIB)

static bool
apply(struct conf *conf, struct str item, struct buf *error)
{
	struct conf_restriction restriction = {
		.line = (unsigned)fields_integer(item, "line", 0),
		.verdict = (enum verdict)fields_integer(item, "verdict", 0),
		.class = (enum action_class)fields_integer(item, "class", 0),
		.named = (enum named_class)fields_integer(item, "named", 0),
		.pattern = fields_string(item, "pattern"),
		.when_tainted = fields_bool(item, "when_tainted"),
		.limit = (enum conf_limit)fields_integer(item, "limit", 0),
		.value = (uint64_t)fields_integer(item, "value", 0),
	};

	return conf_restrict(conf, &restriction, error);
}

bool
project_restrict(struct conf *conf, struct helper *parser, struct str text,
    struct buf *error)
{
	struct imsg answer;
	struct field item;
	struct str list;

	if (text.len == 0)
		return true;
	/* To go on without the file would loosen the rules. */
	if (!helper_ask(parser, IMSG(conf_parse, .text = text),
		MSG_conf_restrictions, &answer) ||
	    (!fields_valid(answer.conf_restrictions.list) &&
		!helper_drop(parser, "broke the protocol"))) {
		buf_printf(error, "%s cannot be read: %s %s", CONF_PROJECT_FILE,
		    proc_name(parser->id), parser->fault);
		return false;
	}
	for (list = answer.conf_restrictions.list; fields_next(&list, &item);)
		if (!apply(conf, item.bytes, error))
			return false;
	escape_line(
	    error, utf8_head(answer.conf_restrictions.error, ERROR_MAX));
	return error->len == 0;
}
