/*
 * Variables: which ones can change what a command does, and a guess at their
 * values, so that "x=sudo; $x id" is seen.  A guess is one more command for the
 * rules to match.  It never stands in for the real one, so it may be wrong.
 */
#include <ctype.h>

#include "parse-proc/shell/internal.h"

struct shell_variable {
	struct shell_variable *older;
	struct str name;
	struct shell_word value;
};

/* These choose among a program's own behaviours, and name no code to run. */
static const char harmless[] =
    "CI DEBUG VERBOSE V TZ LANG LANGUAGE LC_ALL LC_COLLATE LC_CTYPE LC_MESSAGES "
    "LC_NUMERIC LC_TIME TERM COLUMNS LINES NO_COLOR FORCE_COLOR CLICOLOR "
    "CLICOLOR_FORCE NODE_ENV RAILS_ENV RUST_BACKTRACE RUST_LOG CARGO_TERM_COLOR "
    "GOOS GOARCH CGO_ENABLED PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE "
    "PYTHONHASHSEED SOURCE_DATE_EPOCH REPLY";

/* Built-in commands that set variables: by their operands, or by an option. */
static const struct setter {
	const char *programs;
	const char *letters;
	const char *naming; /* options whose value is a variable */
	const char *subtle; /* options that make later assignments do more */
	bool by_operand;
} setters[] = {
	{ "export declare typeset local readonly", "", "", "in", true },
	{ "unset", "", "", "", true },
	{ "read", "a:d:i:n:N:p:t:u:", "a", "", true },
	{ "mapfile readarray", "C:c:d:n:O:s:u:", "", "C", true },
	{ "printf", "v:", "v", "", false },
	{ "wait", "p:", "p", "", false },
	{ "set", "o:", "", "k", false },
	{ "hash", "p:", "", "p", false },
};

size_t
shell_name_length(struct str text)
{
	size_t len = 0;

	while (len < text.len &&
	    (isalnum((unsigned char)text.ptr[len]) || text.ptr[len] == '_'))
		len++;
	return len > 0 && isdigit((unsigned char)text.ptr[0]) ? 0 : len;
}

size_t
shell_assignment_length(struct shell_word word)
{
	size_t at = shell_name_length(word.text);
	const char *text = word.text.ptr;

	for (size_t i = 0; i < at; i++)
		if (word.marks[i] != SHELL_PLAIN)
			return 0;
	if (at == 0)
		return 0;
	/* The parser marks a subscript as it would a set. */
	while (at < word.text.len && word.marks[at] == SHELL_GLOB)
		at++;
	at += at < word.text.len && text[at] == '+' &&
	    word.marks[at] == SHELL_PLAIN;
	return at < word.text.len && text[at] == '=' &&
		word.marks[at] == SHELL_PLAIN ?
	    at + 1 :
	    0;
}

bool
shell_variable_harmless(struct str name)
{
	if (name.len == 0 || shell_name_length(name) != name.len)
		return false;
	/* By convention, names in lower case belong to the script itself. */
	for (size_t i = 0; i < name.len; i++)
		if (isupper((unsigned char)name.ptr[i]))
			return shell_listed(name, harmless);
	return !str_ends(name, "_proxy") && !str_starts(name, "npm_") &&
	    !str_starts(name, "yarn_") && !str_starts(name, "pnpm_");
}

bool
shell_assignment_harmless(struct shell_word word)
{
	struct str name =
	    str_slice(word.text, 0, str_find(word.text, STR("=")));

	name.len -= str_ends(name, "+");
	return shell_variable_harmless(name);
}

static void
assign(struct shell_analysis *analysis, struct shell_word word)
{
	size_t len = shell_name_length(word.text);
	struct shell_variable *variable;

	if (!shell_assignment_harmless(word))
		analysis->altered = true;
	if (len == 0 || len == word.text.len || word.text.ptr[len] != '=')
		return;
	variable = shell_alloc(analysis, sizeof(*variable));
	variable->name = str_slice(word.text, 0, len);
	variable->value = shell_slice(word, len + 1, SIZE_MAX);
	variable->older = analysis->variables;
	analysis->variables = variable;
}

static void
track_setter(struct shell_analysis *analysis,
    const struct shell_command *command, const struct setter *setter)
{
	struct shell_options options =
	    shell_options(command, 1, setter->letters, NULL);

	while (shell_option(&options)) {
		int letter = options.letter;

		if (letter == 0 && !setter->by_operand) {
			/*
			 * An expansion here could yet turn out to be an option.
			 */
			analysis->altered |= options.value.text.len > 0 &&
			    options.value.marks[0] > SHELL_PLAIN &&
			    !options.ended;
			return;
		}
		if (letter == 0 ||
		    str_has_byte(str_from(setter->naming), letter))
			assign(analysis, options.value);
		else if (letter == '?' ||
		    str_has_byte(str_from(setter->subtle), letter))
			analysis->altered = true;
	}
}

void
shell_track_variables(
    struct shell_analysis *analysis, const struct shell_node *node)
{
	const struct shell_command *command = &node->command;

	for (size_t i = 0;
	     i < command->assignment_count && command->word_count == 0; i++)
		assign(analysis, command->assignments[i]);
	for (size_t i = 0; i < NITEMS(setters); i++)
		if (shell_listed(command->program, setters[i].programs))
			track_setter(analysis, command, &setters[i]);
	if (shell_listed(command->program, "alias enable let getopts"))
		analysis->altered = true;
	/* "test -v 'a[$(x)]'" runs x. */
	if (shell_listed(command->program, "test ["))
		for (size_t i = 1; i < command->word_count; i++)
			analysis->altered |=
			    shell_word_is(command->words[i], "-v");
}

/* The value of the "$name" or "${name}" that starts text, and its length. */
static size_t
look_up(
    struct shell_analysis *analysis, struct str text, struct shell_word *value)
{
	bool braced = str_starts(text, "${");
	struct str name = str_slice(text, 1 + braced, text.len);

	name.len = shell_name_length(name);
	if (!str_starts(text, "$") ||
	    (braced &&
		!str_starts(str_slice(text, name.len + 2, text.len), "}")))
		return 0;
	for (const struct shell_variable *variable = analysis->variables;
	     variable != NULL && shell_spend(analysis, 1);
	     variable = variable->older) {
		if (str_equal(variable->name, name)) {
			*value = variable->value;
			return name.len + (braced ? 3 : 1);
		}
	}
	return 0;
}

/* The likely value of the expansion that starts a word, and its length. */
static size_t
guess_value(struct shell_analysis *analysis, struct shell_word run,
    struct shell_word *value)
{
	if ((str_starts(run.text, "$(") || str_starts(run.text, "`")) &&
	    run.scope != NULL && run.scope->output != NULL &&
	    shell_output(analysis, run.scope->output, value))
		return run.text.len;
	return look_up(analysis, run.text, value);
}

static void
put_fields(struct shell_analysis *analysis, struct shell_command *command,
    struct shell_builder *builder, struct shell_word value)
{
	for (size_t i = 0; i < value.text.len; i++) {
		if (value.marks[i] > SHELL_GLOB ||
		    !isspace((unsigned char)value.text.ptr[i]))
			shell_put_word(builder, shell_slice(value, i, i + 1));
		else if (builder->text.len > 0)
			shell_add_word(
			    analysis, command, shell_finish(analysis, builder));
	}
}

/* Add what a word is likely to become.  False if nothing could be guessed. */
static bool
guess_word(struct shell_analysis *analysis, struct shell_command *command,
    struct shell_word word)
{
	struct shell_builder builder = { 0 };
	bool changed = false;

	for (size_t at = 0, end; at < word.text.len; at = end) {
		struct shell_word value;
		size_t len = 0;

		for (end = at;
		     end < word.text.len && word.marks[end] == word.marks[at];)
			end++;
		if (word.marks[at] > SHELL_GLOB &&
		    shell_spend(analysis, end - at))
			len = guess_value(
			    analysis, shell_slice(word, at, end), &value);
		if (len == 0 || !shell_spend(analysis, value.text.len)) {
			shell_put_word(&builder, shell_slice(word, at, end));
			continue;
		}
		if (word.marks[at] == SHELL_FIELDS)
			put_fields(analysis, command, &builder, value);
		else
			shell_put_word(&builder, value);
		end = at + len;
		changed = true;
	}
	if (builder.text.len > 0 || !changed)
		shell_add_word(
		    analysis, command, shell_finish(analysis, &builder));
	shell_discard(&builder);
	return changed;
}

struct shell_node *
shell_guess(struct shell_analysis *analysis, const struct shell_node *node)
{
	const struct shell_command *command = &node->command;
	struct shell_node *guess;
	bool literal = true, changed = false;

	for (size_t i = 0; i < command->word_count; i++)
		literal &= command->words[i].literal;
	if (literal)
		return NULL;
	guess = shell_node_within(analysis, node);
	guess->guessed = true;
	for (size_t i = 0; i < command->word_count; i++)
		changed |=
		    guess_word(analysis, &guess->command, command->words[i]);
	return changed && guess->command.word_count > 0 ? guess : NULL;
}
