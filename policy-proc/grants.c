/* What the user has allowed "for this session". */
#include <string.h>

#include "policy-proc/grants.h"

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
grants_command_pattern(struct buf *out, const struct shell_command *command)
{
	add_pattern(out, command, command->program, prefix_words(command));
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

static void
name_command(
    struct buf *out, const struct shell_command *command, struct str line)
{
	bool known = command != NULL && !command->opaque && !command->altered;
	size_t count = known ? prefix_words(command) : 0;

	if (count > 0) {
		buf_add_text(out, "run ");
		add_pattern(out, command, command->words[0].text, count);
	} else {
		buf_printf(out, "run exactly `%.*s`",
		    STR_ARG(
			known && stands_alone(command) ? command->text : line));
	}
}

static void
name_grant(struct buf *out, const struct action *action, struct str line)
{
	if (action->class == CLASS_RUN) {
		name_command(out, action->command, line);
	} else if (action->class == CLASS_USE) {
		buf_printf(out, "use %.*s %.*s %.*s",
		    STR_ARG(action->credential), STR_ARG(action->method),
		    STR_ARG(str_is(action->method, "GET") ? STR("*") :
							    action->path));
	} else if (action->at != NULL) {
		buf_printf(out, "%s ", action_class_name(action->class));
		authority_format(out, action->at);
	} else {
		buf_printf(out, "%s any file in the project",
		    action_class_name(action->class));
	}
}

static bool
holds(const struct buf *set, struct str grant)
{
	struct str rest = buf_str(set), held;

	while (str_split(&rest, '\0', &held))
		if (str_equal(held, grant))
			return true;
	return false;
}

static void
insert(struct buf *set, struct str grant)
{
	if (holds(set, grant))
		return;
	buf_add_str(set, grant);
	buf_add_byte(set, '\0');
}

void
grants_want(struct buf *wanted, const struct action *action, struct str line)
{
	struct buf grant = { 0 };

	/* Past this size a set is neither offered nor covered. */
	if (wanted->len > GRANTS_OFFER_MAX)
		return;
	name_grant(&grant, action, line);
	insert(wanted, buf_str(&grant));
	buf_free(&grant);
}

bool
grants_cover(const struct buf *held, const struct buf *wanted)
{
	struct str rest = buf_str(wanted), grant;

	while (str_split(&rest, '\0', &grant))
		if (!holds(held, grant))
			return false;
	return wanted->len > 0 && wanted->len <= GRANTS_OFFER_MAX;
}

void
grants_offer(const struct buf *held, const struct buf *wanted, struct buf *out)
{
	struct str rest = buf_str(wanted), grant;

	if (wanted->len > GRANTS_OFFER_MAX ||
	    held->len + wanted->len > GRANTS_MAX)
		return;
	while (str_split(&rest, '\0', &grant))
		if (!holds(held, grant))
			buf_printf(out, "%s%.*s", out->len > 0 ? ", " : "",
			    STR_ARG(grant));
}

void
grants_add(struct buf *held, const struct buf *wanted)
{
	struct str rest = buf_str(wanted), grant;

	while (str_split(&rest, '\0', &grant))
		insert(held, grant);
}
