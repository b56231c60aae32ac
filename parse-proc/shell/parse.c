/* The grammar of lists, pipelines, simple commands and redirections. */
#include <ctype.h>

#include "parse-proc/shell/parser.h"

/* Where one operator starts another, the longer comes first. */
static const struct redirection {
	const char *text;
	enum shell_redirect_kind kind;
	int fd;
} operators[] = {
	{ "<<<", SHELL_FEEDS, 0 },
	{ "<<-", SHELL_FEEDS, 0 },
	{ "<<", SHELL_FEEDS, 0 },
	{ "<>", SHELL_APPENDS, 0 },
	{ "<&", SHELL_COPIES, 0 },
	{ "<", SHELL_READS, 0 },
	{ "&>>", SHELL_APPENDS, 1 },
	{ "&>", SHELL_WRITES, 1 },
	{ ">>", SHELL_APPENDS, 1 },
	{ ">&", SHELL_COPIES, 1 },
	{ ">|", SHELL_WRITES, 1 },
	{ ">", SHELL_WRITES, 1 },
};

static const char *const closers[] = { "then", "elif", "else", "fi", "do",
	"done", "esac", "}" };

static struct shell_node *
node_new(struct shell_parser *parser)
{
	struct shell_node *node = shell_alloc(parser->analysis, sizeof(*node));

	node->scope = parser->scope;
	node->depth = parser->depth;
	node->guessed = parser->guessed;
	return node;
}

/* Add a node to the script, after those of its substitutions. */
static bool
node_append(struct shell_parser *parser, struct shell_node *node)
{
	const struct shell_command *command = &node->command;
	struct shell_script *script = parser->script;

	if (command->word_count + command->assignment_count +
		command->redirect_count ==
	    0)
		return false;
	*(script->last != NULL ? &script->last->next : &script->first) = node;
	script->last = node->scope->node = node;
	return true;
}

/* The "2" of 2>file or the "{name}" of {name}>file, which may be empty. */
static struct str
descriptor_prefix(struct shell_parser *parser)
{
	struct str rest = str_slice(parser->text, parser->at, SIZE_MAX);
	size_t len = 0;

	if (str_starts(rest, "{")) {
		len = shell_name_length(str_slice(rest, 1, rest.len)) + 2;
		if (len == 2 || len > rest.len || rest.ptr[len - 1] != '}')
			len = 0;
	} else
		while (len < rest.len && len < 9 &&
		    isdigit((unsigned char)rest.ptr[len]))
			len++;
	return str_slice(rest, 0, len);
}

static const struct redirection *
take_operator(struct shell_parser *parser, int *fd)
{
	struct str prefix = descriptor_prefix(parser);
	size_t start = parser->at;
	uint64_t number;

	parser->at += prefix.len;
	for (size_t i = 0; i < NITEMS(operators) && !shell_at_word(parser);
	     i++) {
		if ((prefix.len > 0 && operators[i].text[0] == '&') ||
		    !shell_take(parser, operators[i].text))
			continue;
		*fd =
		    str_number(prefix, &number) ? (int)number : operators[i].fd;
		if (str_starts(prefix, "{")) {
			*fd = -1;
			parser->analysis->altered |= !shell_variable_harmless(
			    str_slice(prefix, 1, prefix.len - 1));
		}
		return &operators[i];
	}
	parser->at = start;
	return NULL;
}

static bool
names_descriptor(struct shell_word word)
{
	uint64_t number;

	return shell_word_is(word, "-") ||
	    str_number(str_slice(word.text, 0,
			   word.text.len - str_ends(word.text, "-")),
		&number);
}

static void
expect_heredoc(struct shell_parser *parser, struct shell_node *node,
    bool quoted, bool strip_tabs)
{
	struct shell_heredoc *heredoc =
	    shell_alloc(parser->analysis, sizeof(*heredoc));

	*heredoc = (struct shell_heredoc){ .next = parser->heredocs,
		.node = node,
		.redirect = node->command.redirect_count,
		.quoted = quoted,
		.strip_tabs = strip_tabs };
	parser->heredocs = heredoc;
}

static bool
parse_redirect(struct shell_parser *parser, struct shell_node *node)
{
	struct shell_command *command = &node->command, expanded = { 0 };
	struct shell_builder builder = { 0 };
	struct shell_redirect redirect = { 0 };
	const struct redirection *found;
	struct str text;

	shell_skip_blanks(parser);
	if ((found = take_operator(parser, &redirect.fd)) == NULL)
		return false;
	text = str_from(found->text);
	shell_skip_blanks(parser);
	if (!shell_at_word(parser))
		shell_fail(parser, "a redirection has no target");
	shell_build_word(parser, &builder, false);
	if (shell_listed(text, "<< <<-"))
		expect_heredoc(
		    parser, node, builder.quoted, str_ends(text, "-"));
	redirect.kind = found->kind;
	redirect.target = shell_finish(parser->analysis, &builder);
	if (redirect.kind != SHELL_FEEDS)
		shell_add_expanded(
		    parser->analysis, &expanded, redirect.target);
	if (expanded.word_count == 1)
		redirect.target = expanded.words[0];
	if (str_is(text, ">&") && !names_descriptor(redirect.target))
		redirect.kind = SHELL_WRITES;
	command->redirects = shell_grow(parser->analysis, command->redirects,
	    command->redirect_count, sizeof(redirect));
	command->redirects[command->redirect_count++] = redirect;
	return true;
}

static void
parse_simple(struct shell_parser *parser)
{
	struct shell_node *node = node_new(parser);
	struct shell_command *command = &node->command;
	bool is_prefix = true;

	for (;;) {
		struct shell_builder builder = { 0 };
		struct shell_word word;

		if (parse_redirect(parser, node))
			continue;
		if (!shell_at_word(parser))
			break;
		shell_build_word(parser, &builder, is_prefix);
		word = shell_finish(parser->analysis, &builder);
		is_prefix = is_prefix && shell_assignment_length(word) > 0;
		if (is_prefix)
			shell_add_assignment(parser->analysis, command, word);
		else
			shell_add_expanded(parser->analysis, command, word);
	}
	if (command->word_count == 1 && command->assignment_count == 0 &&
	    command->redirect_count == 0 && shell_sees(parser, "("))
		shell_parse_function(parser, command->words[0].text);
	else if (!node_append(parser, node) && is_prefix)
		shell_fail(parser, "a command is missing");
}

static bool
at_closer(struct shell_parser *parser)
{
	int byte;

	shell_skip_blanks(parser);
	byte = shell_peek(parser);
	if (byte == SHELL_END || byte == ')' || shell_sees(parser, ";;") ||
	    shell_sees(parser, ";&"))
		return true;
	for (size_t i = 0; i < NITEMS(closers); i++)
		if (byte == closers[i][0] &&
		    shell_sees_keyword(parser, closers[i]))
			return true;
	return false;
}

void
shell_parse_command(struct shell_parser *parser)
{
	if (!shell_descend(parser))
		return;
	if (at_closer(parser) || shell_sees_keyword(parser, "!"))
		shell_fail(parser, "a command is missing");
	else if (shell_parse_compound(parser)) {
		struct shell_node *node = node_new(parser);

		node->of_compound = true;
		while (parse_redirect(parser, node))
			continue;
		node_append(parser, node);
	} else
		parse_simple(parser);
	parser->depth--;
}

/* "!" and "time".  Before an option, time is left to be read as a wrapper. */
static bool
take_pipeline_prefix(struct shell_parser *parser)
{
	size_t start = parser->at;

	if (shell_take_keyword(parser, "!"))
		return true;
	if (!shell_take_keyword(parser, "time"))
		return false;
	shell_take_keyword(parser, "-p");
	shell_skip_blanks(parser);
	if (shell_at_word(parser) ? !shell_sees(parser, "-") :
				    shell_sees(parser, "("))
		return true;
	parser->at = start;
	return false;
}

static void
parse_pipeline(struct shell_parser *parser)
{
	struct shell_scope *outer = parser->scope, *upstream = NULL;

	while (take_pipeline_prefix(parser))
		continue;
	for (;;) {
		struct shell_scope *scope =
		    shell_scope_new(parser->analysis, outer);

		scope->upstream = upstream;
		scope->piped = upstream != NULL;
		parser->scope = upstream = scope;
		shell_parse_command(parser);
		shell_skip_blanks(parser);
		if (shell_sees(parser, "||") || !shell_take(parser, "|"))
			break;
		shell_take(parser, "&");
		scope->piped = true;
		shell_skip_lines(parser);
	}
	parser->scope = outer;
}

/* Pipelines joined by && and ||.  True if a separator follows them. */
static bool
parse_and_or(struct shell_parser *parser)
{
	struct shell_scope *scope =
	    shell_scope_new(parser->analysis, parser->scope);

	parser->scope = scope;
	parse_pipeline(parser);
	while (shell_take(parser, "&&") || shell_take(parser, "||")) {
		shell_skip_lines(parser);
		parse_pipeline(parser);
	}
	parser->scope = scope->parent;
	scope->background = shell_take(parser, "&");
	return scope->background || shell_sees(parser, "\n") ||
	    (!at_closer(parser) && shell_take(parser, ";"));
}

bool
shell_parse_list(struct shell_parser *parser)
{
	bool any = false;

	for (shell_skip_lines(parser); !at_closer(parser);
	     shell_skip_lines(parser)) {
		any = true;
		if (!parse_and_or(parser))
			break;
	}
	return any;
}

/*
 * The shell runs what comes before an error, and may accept what this parser
 * does not, so the text after one is still searched for commands.
 */
void
shell_parse_all(struct shell_parser *parser)
{
	while (parser->at < parser->text.len && !parser->analysis->exhausted) {
		size_t start = parser->at;

		parser->error = NULL;
		shell_parse_list(parser);
		if (shell_peek(parser) != SHELL_END)
			shell_fail(parser, "it has a syntax error");
		if (parser->error != NULL)
			shell_unanalysed(parser->analysis, parser->error);
		if (parser->at == start)
			parser->at++;
	}
}

struct shell_node *
shell_parse(struct shell_analysis *analysis, struct str text,
    const struct shell_node *outer)
{
	struct shell_script script = { 0 };
	struct shell_parser parser = { .analysis = analysis,
		.script = &script,
		.scope = outer->scope,
		.text = text,
		.depth = outer->depth,
		.guessed = outer->guessed };

	shell_parse_all(&parser);
	return script.first;
}
