/*
 * Commands that are only for looking at things.  Such a line runs where the
 * kernel refuses its writes, so a mistake here costs a failed command and
 * nothing more.
 */
#include "parse-proc/shell/internal.h"

static const char lookers[] =
    "ls pwd cat head tail wc nl tac tree stat file du df realpath readlink "
    "grep egrep fgrep rg find fd diff cmp which od hexdump strings jq "
    "md5sum sha1sum sha256sum";
/* They shape a looker's output, or say where it looks. */
static const char companions[] =
    "cd echo printf true test [ basename dirname cut tr sort uniq column sed";

static const char git_lookers[] =
    "status diff log show blame grep shortlog describe ls-files ls-tree "
    "cat-file rev-parse rev-list merge-base show-ref diff-tree check-ignore";
/* With no other arguments than these, they only list. */
static const char git_listers[] = "branch tag remote";
static const char git_list_options[] =
    "-a -l -r -v -vv --all --list --remotes --show-current";
/* With no other arguments than these, they show no committed content. */
static const char git_summaries[] = "status diff log";
static const char git_summary_options[] =
    "-s -b -sb --short --branch --porcelain --stat --name-only --oneline";
static const char git_namers[] =
    "branch tag remote ls-files ls-tree rev-parse merge-base show-ref";

/* Options that make a listed program write a file, or run another. */
static const struct {
	const char *program;
	const char *prefixes;
} acting_options[] = {
	{ "fd", "-x -X --exec" },
	{ "find", "-delete -exec -ok -fprint -fls" },
	{ "git", "--output --config-env --exec-path --open-files-in-pager" },
	{ "rg", "--pre" },
	{ "sed", "-i --in-place" },
	{ "sort", "-o --output" },
	{ "tree", "-o" },
};

static bool
has_prefix(const struct shell_command *command, const char *prefixes)
{
	struct str rest = str_from(prefixes), prefix;

	while (str_split(&rest, ' ', &prefix))
		for (size_t i = 1; i < command->word_count; i++)
			if (str_equal(prefix,
				str_slice(
				    command->words[i].text, 0, prefix.len)))
				return true;
	return false;
}

static bool
has_only(const struct shell_command *command, size_t after, const char *words)
{
	while (++after < command->word_count)
		if (!shell_listed(command->words[after].text, words))
			return false;
	return true;
}

static bool
git_looks(const struct shell_command *command)
{
	size_t at = shell_git_subcommand(command);
	struct str subcommand;

	for (size_t i = 1; i < at; i++)
		if (str_is(command->words[i].text, "-c"))
			return false;
	if (at == command->word_count)
		return false;
	subcommand = command->words[at].text;
	if (shell_listed(subcommand, "stash worktree"))
		return at + 1 < command->word_count &&
		    str_is(command->words[at + 1].text, "list");
	if (!shell_listed(subcommand, git_listers))
		return shell_listed(subcommand, git_lookers);
	return has_only(command, at, git_list_options);
}

static bool
git_shows_history(const struct shell_command *command)
{
	size_t at = shell_git_subcommand(command);
	struct str subcommand = command->words[at].text;

	return !shell_listed(subcommand, git_namers) &&
	    !(shell_listed(subcommand, git_summaries) &&
		has_only(command, at, git_summary_options));
}

/* "sed -n 10,20p file" is how models read a part of a file. */
static bool
sed_prints(const struct shell_command *command)
{
	return command->word_count > 2 &&
	    str_is(command->words[1].text, "-n") &&
	    str_ends(command->words[2].text, "p");
}

static bool
may_act(const struct shell_command *command)
{
	for (size_t i = 0; i < command->assignment_count; i++)
		if (!shell_assignment_harmless(command->assignments[i]))
			return true;
	for (size_t i = 0; i < NITEMS(acting_options); i++)
		if (str_is(command->program, acting_options[i].program) &&
		    has_prefix(command, acting_options[i].prefixes))
			return true;
	return command->writes || command->altered || command->classes != 0;
}

unsigned
shell_look_flags(const struct shell_command *command)
{
	struct str program = command->program;

	if (may_act(command))
		return 0;
	if (command->transparent)
		return COMMAND_HARMLESS;
	if (command->word_count == 0 || !shell_is_system_program(command))
		return 0;
	if (str_is(program, "git") && git_looks(command))
		return COMMAND_HARMLESS | COMMAND_LOOKS |
		    (git_shows_history(command) ? COMMAND_HISTORY : 0);
	if (shell_listed(program, lookers) ||
	    (str_is(program, "sed") && sed_prints(command)))
		return COMMAND_HARMLESS | COMMAND_LOOKS;
	return shell_listed(program, companions) ? COMMAND_HARMLESS : 0;
}
