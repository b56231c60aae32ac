/* Shells and other interpreters: where the program that they run comes from. */
#include <ctype.h>
#include <string.h>

#include "parse-proc/shell/internal.h"

static const char shells[] =
    "sh bash rbash dash ash hush ksh mksh zsh csh tcsh fish";
static const char standard_input[] = "- /dev/stdin /dev/fd/0 /proc/self/fd/0";

static const struct interpreter {
	const char *programs; /* without any version */
	const char *letters;
	const char *names;
	const char *code; /* options whose value is, or names, the program */
} interpreters[] = {
	{ "python pypy", "c:m:W:X:", NULL, "cm" },
	{ "perl", "e:E:I:M::m::i::F::", NULL, "eE" },
	{ "ruby", "e:I:r:C:", NULL, "e" },
	{ "node nodejs", "e:p:r:", "eval=e print=p require=r", "ep" },
	{ "php", "r:R:f:d:c:", NULL, "rRf" },
	{ "lua", "e:l:", NULL, "e" },
};

/* The best-known fork bombs of those languages, without their blanks. */
static const char *const bombs[] = { "forkwhilefork", "forkwhile1",
	"fork()while1", "loop{fork", "while(1){fork", "whileTrue:os.fork()",
	"while1:os.fork()" };

/* The redirection that gives a command its input, or NULL. */
static const struct shell_redirect *
input_redirect(const struct shell_node *node)
{
	for (size_t i = node != NULL ? node->command.redirect_count : 0;
	     i-- > 0;)
		if (node->command.redirects[i].fd == 0)
			return &node->command.redirects[i];
	return NULL;
}

/* printf's format with each \n decoded, then its arguments, a line each. */
static struct shell_word
printf_output(
    struct shell_analysis *analysis, const struct shell_command *command)
{
	struct shell_word all = shell_join(
	    analysis, command->words + 1, command->word_count - 1, '\n');
	struct shell_builder builder = { 0 };

	for (size_t i = 0; i < all.text.len; i++) {
		struct str rest = str_slice(all.text, i, all.text.len);

		if (str_starts(rest, "\\n") || str_starts(rest, "%s")) {
			shell_put_byte(&builder, '\n', SHELL_QUOTED);
			i++;
		} else
			shell_put_word(&builder, shell_slice(all, i, i + 1));
	}
	return shell_finish(analysis, &builder);
}

bool
shell_output(struct shell_analysis *analysis, const struct shell_node *node,
    struct shell_word *output)
{
	const struct shell_command *command = &node->command;
	const struct shell_redirect *input = input_redirect(node);
	size_t first = 1;

	if (str_is(command->program, "cat") && command->word_count == 1 &&
	    input != NULL && input->kind == SHELL_FEEDS) {
		*output = input->target;
		return true;
	}
	if (str_is(command->program, "printf")) {
		*output = printf_output(analysis, command);
		return true;
	}
	/* which(1) and the like print a path; the bare name stands for it. */
	if (!shell_listed(command->program, "echo which type command"))
		return false;
	while (first < command->word_count &&
	    shell_listed(
		command->words[first].text, "-n -e -E -ne -en -v -p -P"))
		first++;
	*output = shell_join(
	    analysis, command->words + first, command->word_count - first, ' ');
	return true;
}

static void
check_download(struct shell_node *node, const struct shell_scope *source)
{
	if (source != NULL && source->downloads)
		shell_add_class(&node->command, NAMED_PIPE_TO_SHELL);
}

/* The script is what some command prints: at best, it can be guessed. */
static void
run_output(struct shell_analysis *analysis, struct shell_node *node,
    struct shell_node *source)
{
	struct shell_node guess = *node;
	struct shell_word script;

	shell_unanalysed(analysis, "a script comes from a pipe");
	if (source == NULL || source->consumed ||
	    !shell_output(analysis, source, &script))
		return;
	source->consumed = true;
	guess.guessed = true;
	shell_examine_script(analysis, &guess, script);
}

/* The program is in a file, which may be a process substitution. */
static void
run_file(struct shell_analysis *analysis, struct shell_node *node,
    struct shell_word file, bool is_shell)
{
	if (file.scope == NULL || !str_starts(file.text, "<("))
		return;
	check_download(node, file.scope);
	if (is_shell)
		run_output(analysis, node, file.scope->output);
}

/* The program is on standard input.  True if all of it was examined. */
static bool
run_input(
    struct shell_analysis *analysis, struct shell_node *node, bool is_shell)
{
	struct shell_scope *scope = node->scope;
	const struct shell_redirect *input;

	while ((input = input_redirect(scope->node)) == NULL &&
	    scope->upstream == NULL && !scope->reads_parent)
		if ((scope = scope->parent) == NULL)
			return false;
	if (input == NULL) {
		/* The command that writes to >(...) is examined after it. */
		if (scope->reads_parent) {
			scope = scope->parent;
			scope->feeds_script = true;
		}
		for (const struct shell_scope *source = scope->upstream;
		     source != NULL && shell_spend(analysis, 1);
		     source = source->upstream)
			check_download(node, source);
		if (is_shell)
			run_output(analysis, node,
			    scope->upstream != NULL ? scope->upstream->node :
						      NULL);
		return false;
	}
	if (input->kind != SHELL_FEEDS) {
		run_file(analysis, node, input->target, is_shell);
		return false;
	}
	check_download(node, input->target.scope);
	if (!is_shell || scope->node->consumed)
		return false;
	scope->node->consumed = true;
	shell_examine_script(analysis, node, input->target);
	return true;
}

/* Other shells read some text otherwise than bash, and than this parser. */
static bool
reads_otherwise(struct str program, struct str script)
{
	static const char *const extensions[] = { "$'", "[[", "((", "&>",
		"$[" };

	if (str_is(program, "bash"))
		return false;
	for (size_t i = 0; i < NITEMS(extensions); i++)
		if (str_find(script, str_from(extensions[i])) != STR_NONE)
			return true;
	return !shell_listed(program, "sh dash ash");
}

static void
run_shell(struct shell_analysis *analysis, struct shell_node *node)
{
	struct shell_command *command = &node->command;
	struct shell_options options = shell_options(command, 1, "o:O:",
	    "rcfile=: init-file=: login=l norc=e noprofile=e command=c version=n help=n");
	bool inline_script = false, from_input = false, pure = true,
	     has_operand;

	while ((has_operand = shell_option(&options))) {
		if (options.letter == 0 && str_starts(options.value.text, "+"))
			options.next += str_ends(options.value.text, "o") ||
			    str_ends(options.value.text, "O");
		else if (options.letter == 0 &&
		    !shell_word_is(options.value, "-"))
			break;
		if (options.letter == 'n' && !inline_script &&
		    command->word_count <= 3)
			return;
		inline_script |= options.letter == 'c';
		from_input |= options.letter == 's';
		pure &= options.letter != 0 &&
		    strchr("ceosuvx", options.letter) != NULL &&
		    options.value.literal &&
		    !str_is(options.value.text, "keyword");
	}
	if (inline_script) {
		if (!has_operand)
			return;
		/* As in "curl ... | xargs sh -c". */
		if (command->wrapped &&
		    shell_listed(options.value.text, "$@ {}"))
			run_input(analysis, node, false);
		analysis->altered |=
		    reads_otherwise(command->program, options.value.text);
		shell_examine_script(analysis, node, options.value);
		command->transparent = pure;
	} else if (has_operand && !from_input &&
	    !shell_listed(options.value.text, standard_input))
		run_file(analysis, node, options.value, true);
	else
		command->transparent = run_input(analysis, node, true) &&
		    pure && str_is(command->program, "bash");
}

static void
run_source(struct shell_analysis *analysis, struct shell_node *node)
{
	struct shell_options options =
	    shell_options(&node->command, 1, "p:", NULL);

	if (!shell_option(&options))
		return;
	if (shell_listed(options.value.text, standard_input))
		run_input(analysis, node, true);
	else
		run_file(analysis, node, options.value, true);
}

static bool
is_bomb(struct str code)
{
	struct buf packed = { 0 };
	bool found = false;

	for (size_t i = 0; i < code.len; i++)
		if (!isspace((unsigned char)code.ptr[i]))
			buf_add_byte(&packed, code.ptr[i]);
	for (size_t i = 0; i < NITEMS(bombs); i++)
		found |=
		    str_find(buf_str(&packed), str_from(bombs[i])) != STR_NONE;
	buf_free(&packed);
	return found;
}

static void
run_interpreter(struct shell_analysis *analysis, struct shell_node *node,
    const struct interpreter *interpreter)
{
	struct shell_options options = shell_options(
	    &node->command, 1, interpreter->letters, interpreter->names);

	while (shell_option(&options)) {
		if (options.letter == 0 &&
		    shell_listed(options.value.text, standard_input))
			break;
		if (options.letter == 0) {
			run_file(analysis, node, options.value, false);
			return;
		}
		if (strchr(interpreter->code, options.letter) != NULL) {
			check_download(node, options.value.scope);
			if (is_bomb(options.value.text))
				shell_add_class(
				    &node->command, NAMED_FORK_BOMB);
			return;
		}
	}
	run_input(analysis, node, false);
}

void
shell_interpret(struct shell_analysis *analysis, struct shell_node *node)
{
	struct shell_command *command = &node->command;
	struct str program = command->program;

	/* Whether as $(curl ...) or in a script, its output is the command. */
	if (command->opaque && shell_has_mark(command->words[0], SHELL_FIELDS))
		check_download(node, command->words[0].scope);
	if (shell_listed(program, shells) ||
	    (command->opaque &&
		shell_listed(program, "$SHELL ${SHELL} $BASH $0")))
		run_shell(analysis, node);
	else if (shell_listed(program, "source ."))
		run_source(analysis, node);
	while (program.len > 0 &&
	    str_has_byte(STR("0123456789."), program.ptr[program.len - 1]))
		program.len--;
	for (size_t i = 0; i < NITEMS(interpreters); i++)
		if (shell_listed(program, interpreters[i].programs))
			run_interpreter(analysis, node, &interpreters[i]);
}
