/* What git's subcommands destroy, reach and run. */
#include "parse-proc/shell/internal.h"

static const char valued_options[] =
    "-C -c --git-dir --work-tree --namespace "
    "--config-env --attr-source --super-prefix";

size_t
shell_git_subcommand(const struct shell_command *command)
{
	size_t at = 1;

	while (at < command->word_count &&
	    str_starts(command->words[at].text, "-"))
		at += shell_listed(command->words[at].text, valued_options) ?
		    2 :
		    1;
	return at < command->word_count ? at : command->word_count;
}

static bool
push_is_forced(const struct shell_command *command, size_t first)
{
	struct shell_options options = shell_options(command, first, "o:",
	    "force=f force-with-lease=f mirror=f dry-run=n no-dry-run=N push-option=o "
	    "repo=: receive-pack=: exec=:");
	bool forced = false, dry = false;

	while (shell_option(&options)) {
		forced |= options.letter == 'f' ||
		    (options.letter == 0 &&
			str_starts(options.value.text, "+"));
		dry = (dry || options.letter == 'n') && options.letter != 'N';
	}
	return forced && !dry;
}

static bool
clean_is_forced(const struct shell_command *command, size_t first)
{
	struct shell_options options = shell_options(
	    command, first, "e:", "force=f dry-run=n no-dry-run=N exclude=e");
	bool forced = shell_has_option(options, "f");

	for (size_t i = 1; i < first; i++)
		forced |=
		    str_is_nocase(str_slice(command->words[i].text, 0, 18),
			"clean.requireForce");
	return forced &&
	    (!shell_has_option(options, "n") || shell_has_option(options, "N"));
}

static bool
is_forced(
    const struct shell_command *command, struct str subcommand, size_t first)
{
	if (str_is(subcommand, "push"))
		return push_is_forced(command, first);
	if (str_is(subcommand, "clean"))
		return clean_is_forced(command, first);
	return str_is(subcommand, "reset") &&
	    shell_has_option(shell_options(command, first, "", "hard=H"), "H");
}

/*
 * An alias given with -c is a script after a '!', or else more of git's words.
 */
static void
unwrap_alias(struct shell_analysis *analysis, struct shell_node *node,
    struct shell_word setting, size_t first)
{
	const struct shell_command *command = &node->command;
	size_t equals = str_find(setting.text, STR("="));
	struct shell_builder builder = { 0 };
	struct shell_word value;

	if (equals == STR_NONE || !str_starts(setting.text, "alias.") ||
	    !str_equal(str_slice(setting.text, 6, equals),
		command->words[first - 1].text))
		return;
	value = shell_slice(setting, equals + 1, SIZE_MAX);
	if (str_starts(value.text, "!"))
		value = shell_slice(value, 1, SIZE_MAX);
	else
		shell_put(&builder, STR("git "), SHELL_QUOTED);
	shell_put_word(&builder, value);
	shell_put_byte(&builder, ' ', SHELL_QUOTED);
	shell_put_word(&builder,
	    shell_join(analysis, command->words + first,
		command->word_count - first, ' '));
	shell_examine_script(analysis, node, shell_finish(analysis, &builder));
}

static void
unwrap_subcommand(struct shell_analysis *analysis, struct shell_node *node,
    struct str subcommand, size_t first)
{
	const struct shell_command *command = &node->command;
	struct shell_options options =
	    shell_options(command, first, "x:", "exec=x");
	bool each = false;

	while (shell_option(&options)) {
		size_t count = command->word_count;

		if (options.letter == 'x' && str_is(subcommand, "rebase"))
			shell_examine_script(analysis, node, options.value);
		if (options.letter != 0)
			continue;
		if (each) {
			shell_examine_script(analysis, node,
			    shell_join(analysis,
				command->words + options.next - 1,
				count - options.next + 1, ' '));
			return;
		}
		if (str_is(subcommand, "bisect") &&
		    shell_word_is(options.value, "run")) {
			shell_unwrap_words(
			    analysis, node, options.next, count, STR(""));
			return;
		}
		each = str_is(subcommand, "submodule") &&
		    shell_word_is(options.value, "foreach");
	}
}

void
shell_examine_git(struct shell_analysis *analysis, struct shell_node *node)
{
	struct shell_command *command = &node->command;
	struct str subcommand = str_slice(command->program, 4, SIZE_MAX);
	size_t first = 1;

	if (str_is(command->program, "git")) {
		first = shell_git_subcommand(command) + 1;
		if (first > command->word_count)
			return;
		subcommand = command->words[first - 1].text;
	} else if (!str_starts(command->program, "git-"))
		return;
	if (is_forced(command, subcommand, first))
		shell_add_class(command, NAMED_GIT_FORCE);
	if (shell_listed(
		subcommand, "clone fetch pull push ls-remote send-email"))
		shell_add_class(command, NAMED_NETWORK_CLIENTS);
	for (size_t i = 1; i + 1 < first && !analysis->exhausted; i++)
		unwrap_alias(analysis, node, command->words[i], first);
	unwrap_subcommand(analysis, node, subcommand, first);
}
