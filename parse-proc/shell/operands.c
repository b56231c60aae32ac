/* The words of a line that may name a file or host, for the intent check. */
#include <string.h>

#include "parse-proc/shell/internal.h"

static bool
has_option(struct str word, char letter, const char *name)
{
	return str_starts(word, "--") ?
	    (str_is(word, name) ||
		(str_starts(word, name) && word.ptr[strlen(name)] == '=')) :
	    str_has_byte(word, letter);
}

/* Whether the word is only text to the program: a message or a pattern. */
static bool
is_data(const struct shell_command *command, size_t index)
{
	struct str program = command->program;
	struct str before = command->words[index > 0 ? index - 1 : 0].text;

	if (str_is(program, "echo") || str_is(program, "printf"))
		return command->words[index].literal;
	if (str_is(program, "git"))
		return str_starts(before, "-") && str_ends(before, "m");
	if (!str_ends(program, "grep") && !str_is(program, "rg"))
		return false;
	/* The pattern is the first operand, unless an option gives it. */
	for (size_t i = 1; i < index; i++) {
		struct str word = command->words[i].text;

		if (!str_starts(word, "-") || has_option(word, 'f', "--file") ||
		    (has_option(word, 'e', "--regexp") && i + 1 < index))
			return false;
	}
	return true;
}

void
shell_list_add(struct buf *list, struct str item)
{
	buf_add_str(list, str_slice(item, 0, str_find(item, STR("\0"))));
	buf_add_byte(list, '\0');
}

void
shell_list_operands(struct buf *list, const struct shell_command *command)
{
	bool copies = shell_listed(command->program, "cat tee");

	/* A wrapper's words are listed with the command that they make up. */
	for (size_t i = 0; i < command->word_count && !command->transparent;
	     i++)
		if (!is_data(command, i))
			shell_list_add(list, command->words[i].text);
	for (size_t i = 0; i < command->assignment_count; i++)
		shell_list_add(list, command->assignments[i].text);
	for (size_t i = 0; i < command->redirect_count; i++)
		if (!copies || command->redirects[i].kind != SHELL_FEEDS)
			shell_list_add(list, command->redirects[i].target.text);
}

/* The list of a for loop belongs to no command, so it is sought in the text. */
void
shell_list_loops(struct buf *list, struct str text)
{
	struct str line, part;

	while (str_split(&text, '\n', &line))
		while (str_split(&line, ';', &part))
			if (str_starts(str_trim(part), "for ") ||
			    str_find(part, STR("&& for ")) != STR_NONE)
				shell_list_add(list, part);
}
