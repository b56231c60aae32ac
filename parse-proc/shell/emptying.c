/* Commands whose whole work is to empty a file. */
#include "parse-proc/shell/internal.h"

static bool
prints_nothing(const struct shell_command *command)
{
	struct str program = command->program;
	struct str last = command->word_count > 1 ?
	    command->words[command->word_count - 1].text :
	    STR("");

	if (command->word_count == 0 || shell_listed(program, ": true false"))
		return true;
	if (str_is(program, "cat"))
		return command->word_count == 2 && str_is(last, "/dev/null");
	if (str_is(program, "printf"))
		return command->word_count == 2 && last.len == 0;
	return str_is(program, "echo") && command->word_count > 1 &&
	    shell_word_is(command->words[1], "-n") &&
	    (command->word_count == 2 ||
		(command->word_count == 3 && last.len == 0));
}

static void
note(struct shell_analysis *analysis, struct shell_word word)
{
	struct shell_line *line = analysis->line;
	struct buf path = { 0 };

	if (word.literal && line->emptied_count < LINE_EMPTIED_MAX &&
	    shell_resolve(analysis, word, &path))
		line->emptied[line->emptied_count++] =
		    shell_keep(analysis, buf_str(&path));
	buf_free(&path);
}

static void
check_truncate(
    struct shell_analysis *analysis, const struct shell_command *command)
{
	struct shell_options options =
	    shell_options(command, 1, "r:s:", "reference=r size=s");
	struct shell_options again = options;
	bool to_nothing = false;

	while (shell_option(&options))
		if (options.letter == 's')
			to_nothing = shell_word_is(options.value, "0");
	while (to_nothing && shell_option(&again))
		if (again.letter == 0)
			note(analysis, again.value);
}

void
shell_find_emptied(
    struct shell_analysis *analysis, const struct shell_node *node)
{
	const struct shell_command *command = &node->command;

	if (str_is(command->program, "truncate"))
		check_truncate(analysis, command);
	if (str_is(command->program, "cp") && command->word_count == 3 &&
	    shell_word_is(command->words[1], "/dev/null"))
		note(analysis, command->words[2]);
	if (node->of_compound || !prints_nothing(command))
		return;
	for (size_t i = 0; i < command->redirect_count; i++)
		if (command->redirects[i].kind == SHELL_WRITES)
			note(analysis, command->redirects[i].target);
}
