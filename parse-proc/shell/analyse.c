/* Examining each command of a line, and those that it would run in turn. */
#include <ctype.h>
#include <string.h>

#include "parse-proc/shell/internal.h"

static bool
needs_quotes(struct shell_word word, size_t at)
{
	unsigned char byte = (unsigned char)word.text.ptr[at];

	return word.marks[at] == SHELL_QUOTED && byte < 0x80 &&
	    !isalnum(byte) && !str_has_byte(STR("%+,-./:=@_"), byte);
}

/* Spell a word so that the shell would read it back the same. */
static void
spell_word(struct buf *out, struct shell_word word)
{
	if (out->len > 0)
		buf_add_byte(out, ' ');
	if (word.text.len == 0)
		buf_add_text(out, "''");
	for (size_t at = 0, end; at < word.text.len; at = end) {
		const char *quote = word.marks[at] == SHELL_VALUE &&
			str_has_byte(STR("$`"), word.text.ptr[at]) ?
		    "\"" :
		    "";

		for (end = at;
		     end < word.text.len && word.marks[end] == word.marks[at];
		     end++)
			if (needs_quotes(word, end))
				quote = "'";
		buf_add_text(out, quote);
		for (size_t i = at; i < end; i++) {
			if (word.text.ptr[i] == '\'' && *quote == '\'')
				buf_add_text(out, "'\\''");
			else
				buf_add_byte(out, word.text.ptr[i]);
		}
		buf_add_text(out, quote);
	}
}

static struct str
spell_command(
    struct shell_analysis *analysis, const struct shell_command *command)
{
	struct buf text = { 0 };
	struct str kept;

	for (size_t i = 0; i < command->assignment_count; i++)
		spell_word(&text, command->assignments[i]);
	for (size_t i = 0; i < command->word_count; i++)
		spell_word(&text, command->words[i]);
	for (size_t i = 0; i < command->redirect_count; i++) {
		const struct shell_redirect *redirect = &command->redirects[i];

		if (!shell_redirect_writes(redirect))
			continue;
		buf_printf(&text, "%s%s", text.len > 0 ? " " : "",
		    redirect->kind == SHELL_WRITES ? ">" : ">>");
		spell_word(&text, redirect->target);
	}
	kept = shell_keep(analysis, buf_str(&text));
	buf_free(&text);
	return kept;
}

bool
shell_redirect_writes(const struct shell_redirect *redirect)
{
	struct shell_word target = redirect->target;

	if (redirect->kind != SHELL_WRITES && redirect->kind != SHELL_APPENDS)
		return false;
	if (target.scope != NULL && target.scope->reads_parent &&
	    str_starts(target.text, ">(") && str_ends(target.text, ")"))
		return false;
	return !shell_listed(target.text,
	    "/dev/null /dev/stdout /dev/stderr /dev/tty /dev/fd/1 /dev/fd/2");
}

static void
name_program(struct shell_analysis *analysis, struct shell_command *command)
{
	struct shell_word word = command->words[0], name;
	size_t start = word.text.len;

	while (start > 0 &&
	    (word.text.ptr[start - 1] != '/' ||
		word.marks[start - 1] > SHELL_GLOB))
		start--;
	name = shell_slice(word, start, SIZE_MAX);
	command->program = name.text;
	command->opaque = !name.literal || shell_has_mark(word, SHELL_FIELDS) ||
	    shell_has_mark(word, SHELL_GLOB);
	if (command->opaque)
		shell_unanalysed(
		    analysis, "the name of a program comes from an expansion");
}

static bool
list_command(struct shell_analysis *analysis, struct shell_node *node)
{
	struct shell_line *line = analysis->line;

	if (node->depth > SHELL_DEPTH_MAX) {
		shell_unanalysed(analysis, "it is nested too deeply");
		return false;
	}
	if (line->count == LINE_COMMANDS_MAX) {
		shell_exhaust(analysis, "it has too many commands");
		return false;
	}
	line->commands = shell_grow(analysis, line->commands, line->count,
	    sizeof(struct shell_command *));
	line->commands[line->count++] = &node->command;
	return true;
}

void
shell_examine(struct shell_analysis *analysis, struct shell_node *node)
{
	struct shell_command *command = &node->command;
	struct shell_node *guess = NULL;

	if (!list_command(analysis, node))
		return;
	command->text = spell_command(analysis, command);
	command->transparent = command->word_count == 0;
	if (command->word_count > 0)
		name_program(analysis, command);
	for (size_t i = 0; i < command->redirect_count; i++)
		command->writes |=
		    shell_redirect_writes(&command->redirects[i]);
	shell_classify(analysis, node);
	shell_classify_files(analysis, command);
	if (shell_spend(analysis, command->text.len)) {
		/* The guess made for a wrapper already covers the commands it
		 * wraps. */
		if (!node->guessed && node->scope->node == node)
			guess = shell_guess(analysis, node);
		shell_find_emptied(analysis, node);
		shell_track_variables(analysis, node);
		shell_track_folder(analysis, command);
		shell_examine_git(analysis, node);
		shell_interpret(analysis, node);
		shell_unwrap(analysis, node);
	}
	if (command->writes ||
	    (command->word_count > 0 && !shell_is_system_program(command)))
		command->transparent = false;
	command->transparent |= node->guessed;
	if (guess != NULL)
		shell_examine(analysis, guess);
}

void
shell_examine_script(struct shell_analysis *analysis, struct shell_node *outer,
    struct shell_word script)
{
	if (analysis->exhausted)
		return;
	if (!script.literal)
		shell_unanalysed(analysis, "a script comes from an expansion");
	for (size_t i = 0; i < outer->command.assignment_count; i++)
		if (!shell_assignment_harmless(outer->command.assignments[i]))
			analysis->altered = true;
	for (struct shell_node *node =
		 shell_parse(analysis, script.text, outer);
	     node != NULL; node = node->next) {
		node->command.wrapped = true;
		shell_examine(analysis, node);
	}
}

void
shell_analyse(struct shell_line *line, struct str text, const char *project,
    const char *start, const char *home)
{
	struct shell_analysis analysis = {
		.line = line,
		.project = str_from(project != NULL ? project : "/-/project"),
		.home = str_from(home != NULL ? home : "/-/home"),
	};
	struct shell_node top = { 0 };

	analysis.start = start != NULL ? str_from(start) : analysis.project;
	*line = (struct shell_line){ 0 };
	if (str_has_byte(text, '\0'))
		shell_unanalysed(&analysis, "it holds a NUL");
	top.scope = shell_scope_new(&analysis, NULL);
	for (struct shell_node *node = shell_parse(&analysis, text, &top);
	     node != NULL; node = node->next)
		shell_examine(&analysis, node);
	for (size_t i = 0; i < line->count; i++)
		line->commands[i]->altered = analysis.altered;
}

void
shell_free(struct shell_line *line)
{
	shell_arena_free(line->arena);
	*line = (struct shell_line){ 0 };
}
