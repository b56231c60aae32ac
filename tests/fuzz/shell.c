/* The first line is a rule's pattern, and the rest a line of shell. */
#include <stdlib.h>

#include "parse-proc/shell/shell.h"

int LLVMFuzzerTestOneInput(const uint8_t *, size_t);

static void
check_command(const struct shell_command *command, struct str pattern)
{
	for (size_t i = 0; i < command->word_count; i++) {
		const struct shell_word *word = &command->words[i];

		for (size_t at = 0; at < word->text.len; at++)
			if (word->marks[at] >
			    (word->literal ? SHELL_PLAIN : SHELL_FIELDS))
				abort();
	}
	/* What a permit would match, a deny must. */
	if (shell_surely_matches(command, pattern) &&
	    !shell_matches(command, pattern))
		abort();
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct str text = { (const char *)data, size }, pattern = { 0 };
	struct shell_line line;

	str_split(&text, '\n', &pattern);
	shell_analyse(&line, text, "/home/me/project", NULL, "/home/me");
	if (line.count > LINE_COMMANDS_MAX)
		abort();
	for (size_t i = 0; i < line.count; i++) {
		check_command(line.commands[i], str_slice(pattern, 0, 64));
		if (line.commands[i]->opaque && line.unanalysed == NULL)
			abort();
	}
	shell_free(&line);
	return 0;
}
