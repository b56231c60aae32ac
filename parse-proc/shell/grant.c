/*
 * How much of a command an approval "for this session", or a rule, should name.
 */
#include "parse-proc/shell/internal.h"

/* Programs whose first argument says what they do. */
static const char *const with_subcommands[] = { "apt", "apt-get", "bazel",
	"bundle", "cargo", "composer", "dotnet", "gem", "gh", "git", "go",
	"gradle", "kubectl", "mvn", "npm", "npx", "pip", "pip3", "pnpm",
	"poetry", "terraform", "uv", "yarn", NULL };

/* Programs whose arguments can make them do anything, or destroy anything. */
static const char *const with_no_prefix[] = { ".", "awk", "bash", "bun",
	"chmod", "cp", "dash", "dd", "deno", "eval", "find", "lua", "mv",
	"node", "perl", "php", "python", "python3", "rm", "ruby", "sed", "sh",
	"source", "tee", "truncate", "xargs", "zsh", NULL };

static bool
is_listed(struct str word, const char *const *list)
{
	while (*list != NULL && !str_is(word, *list))
		list++;
	return *list != NULL;
}

static bool
is_plain(const struct shell_word *word)
{
	for (size_t i = 0; i < word->text.len; i++)
		if (str_has_byte(STR(" \t\n*?[\\'\""), word->text.ptr[i]))
			return false;
	return word->literal && word->text.len > 0 && word->text.ptr[0] != '-';
}

/* How many leading words stand for the command in a grant; 0 for all. */
static size_t
prefix_words(const struct shell_command *command)
{
	if (command->word_count == 0 || command->assignment_count > 0 ||
	    command->writes || !is_plain(&command->words[0]) ||
	    is_listed(command->program, with_no_prefix))
		return 0;
	if (!is_listed(command->program, with_subcommands))
		return 1;
	return command->word_count > 1 && is_plain(&command->words[1]) ? 2 : 0;
}

static void
add_pattern(struct buf *out, const struct shell_command *command,
    struct str program, size_t count)
{
	buf_add_str(out, program);
	for (size_t i = 1; i < (count > 0 ? count : command->word_count); i++)
		buf_printf(out, " %.*s", STR_ARG(command->words[i].text));
	buf_add_text(out, count > 0 ? " *" : "");
}

void
shell_suggest_pattern(struct buf *out, const struct shell_command *command)
{
	if (!command->opaque && command->word_count > 0)
		add_pattern(
		    out, command, command->program, prefix_words(command));
}

/* Whether the command's own text says all that it does. */
static bool
stands_alone(const struct shell_command *command)
{
	for (size_t i = 0; i < command->word_count; i++)
		if (!command->words[i].literal)
			return false;
	/* An interpreter with no argument runs whatever it is fed. */
	return command->word_count > 1 && command->redirect_count == 0 &&
	    !command->wrapped &&
	    !str_is(command->words[command->word_count - 1].text, "-");
}

void
shell_name_grant(struct buf *out, const struct shell_command *command)
{
	if (command->opaque || command->altered)
		return;
	if (prefix_words(command) > 0)
		add_pattern(out, command, command->words[0].text,
		    prefix_words(command));
	else if (stands_alone(command))
		buf_printf(out, "exactly `%.*s`", STR_ARG(command->text));
}
