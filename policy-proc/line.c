/* A line of shell as agentd-shell reports it, checked and copied. */
#include <stdlib.h>

#include "lib/text/utf8.h"
#include "policy-proc/line.h"

#define REASON_MAX 256

void
line_patterns(struct buf *out, const struct conf *conf)
{
	for (size_t i = 0; i < conf->rule_count; i++) {
		const struct conf_rule *rule = &conf->rules[i];

		if (rule->class != CLASS_RUN || rule->named != NAMED_NONE)
			continue;
		buf_add_uint(out, i, 2);
		buf_add_uint(out, rule->verdict == VERDICT_PERMIT, 1);
		buf_add_counted(out, str_from(rule->pattern));
	}
}

/* A NUL would end one grant and begin another, of any class. */
static struct str
take_text(struct cursor *cursor)
{
	struct str text = cursor_counted(cursor);

	return str_slice(text, 0, str_find(text, STR("\0")));
}

bool
line_load(struct line *line, const struct conf *conf, const struct imsg *answer)
{
	struct cursor cursor = { 0 };

	buf_set(&line->bytes, answer->shell_line.commands);
	buf_set(&line->operands, answer->shell_line.operands);
	buf_set(&line->emptied, answer->shell_line.emptied);
	buf_set(&line->unanalysed,
	    utf8_head(answer->shell_line.unanalysed, REASON_MAX));
	buf_set(&line->doubt, utf8_head(answer->shell_line.doubt, REASON_MAX));
	for (cursor.rest = buf_str(&line->bytes); cursor.rest.len > 0;) {
		struct command command = { .rules = conf->rules };

		command.flags = (unsigned)cursor_uint(&cursor, 1);
		command.classes = (unsigned)cursor_uint(&cursor, 4);
		command.text = take_text(&cursor);
		command.grant = take_text(&cursor);
		command.pattern = take_text(&cursor);
		command.matches = cursor_counted(&cursor);
		if (cursor.failed || line->count == LINE_COMMANDS_MAX) {
			line_free(line);
			return false;
		}
		if ((line->count & (line->count - 1)) == 0)
			line->commands = xreallocarray(line->commands,
			    2 * line->count + 1, sizeof(command));
		line->commands[line->count++] = command;
	}
	return true;
}

bool
line_matches(const struct command *command, const struct conf_rule *rule)
{
	struct cursor cursor = { .rest = command->matches };

	while (cursor.rest.len >= 2)
		if (cursor_uint(&cursor, 2) ==
		    (uint64_t)(rule - command->rules))
			return true;
	return false;
}

void
line_free(struct line *line)
{
	free(line->commands);
	buf_free(&line->bytes);
	buf_free(&line->unanalysed);
	buf_free(&line->doubt);
	buf_free(&line->operands);
	buf_free(&line->emptied);
	*line = (struct line){ 0 };
}
