/* The analysis of a line, as the values of imsg/shell_line.h. */
#include "parse-proc/shell/report.h"
#include "parse-proc/shell/internal.h"

#define REPORT_MAX (8 * MIB) /* past this, the rest counts as unanalysed */

static void
add_matches(
    struct buf *out, const struct shell_command *command, struct str patterns)
{
	struct cursor cursor = { .rest = patterns };

	while (cursor.rest.len > 0 && !cursor.failed) {
		uint64_t index = cursor_uint(&cursor, 2);
		bool permit = cursor_uint(&cursor, 1) != 0;

		if ((permit ? shell_surely_matches : shell_matches)(
			command, cursor_counted(&cursor)))
			buf_add_uint(out, index, 2);
	}
}

static void
add_and_empty(struct buf *out, struct buf *text)
{
	buf_add_counted(out, buf_str(text));
	buf_free(text);
}

static void
add_command(
    struct buf *out, const struct shell_command *command, struct str patterns)
{
	struct buf text = { 0 };

	buf_add_uint(out,
	    (command->transparent ? COMMAND_TRANSPARENT : 0) |
		(command->opaque ? COMMAND_OPAQUE : 0) |
		(str_is(command->program, "agentd-job") ? COMMAND_JOBS : 0) |
		shell_look_flags(command),
	    1);
	buf_add_uint(out, command->classes, 4);
	buf_add_counted(out, command->text);
	shell_name_grant(&text, command);
	add_and_empty(out, &text);
	shell_suggest_pattern(&text, command);
	add_and_empty(out, &text);
	add_matches(&text, command, patterns);
	add_and_empty(out, &text);
}

const struct imsg *
shell_report(struct shell_report *report, struct doubt *doubt,
    const struct imsg *request)
{
	struct str text = request->shell_analyse.line;
	struct shell_line line;

	shell_analyse(&line, text, request->shell_analyse.project.ptr,
	    request->shell_analyse.start.ptr, request->shell_analyse.home.ptr);
	for (size_t i = 0; i < line.count; i++) {
		size_t commands = report->commands.len;
		size_t operands = report->operands.len;

		add_command(&report->commands, line.commands[i],
		    request->shell_analyse.patterns);
		shell_list_operands(&report->operands, line.commands[i]);
		if (report->commands.len + report->operands.len > REPORT_MAX) {
			buf_truncate(&report->commands, commands);
			buf_truncate(&report->operands, operands);
			line.unanalysed = "it stands for too much text";
			break;
		}
	}
	shell_list_loops(&report->operands, text);
	if (request->shell_analyse.last_ran != 0)
		doubt_note_ran(doubt);
	doubt_line(doubt, &line, buf_str(&report->operands), &report->doubt);
	for (size_t i = 0; i < line.emptied_count; i++)
		shell_list_add(&report->emptied, line.emptied[i]);
	report->answer =
	    *IMSG(shell_line, .unanalysed = str_from(line.unanalysed),
		.doubt = buf_str(&report->doubt),
		.commands = buf_str(&report->commands),
		.operands = buf_str(&report->operands),
		.emptied = buf_str(&report->emptied));
	shell_free(&line);
	return &report->answer;
}

void
shell_report_free(struct shell_report *report)
{
	buf_free(&report->commands);
	buf_free(&report->operands);
	buf_free(&report->emptied);
	buf_free(&report->doubt);
}
