/* The grammar of compound commands and functions. */
#include "parse-proc/shell/parser.h"

static void
expect(struct shell_parser *parser, const char *keyword)
{
	if (!shell_take_keyword(parser, keyword))
		shell_fail(parser, "a compound command is incomplete");
}

static void
expect_parenthesis(struct shell_parser *parser)
{
	shell_skip_blanks(parser);
	if (!shell_take(parser, ")"))
		shell_fail(parser, "a ) is missing");
}

static void
parse_body(struct shell_parser *parser)
{
	if (!shell_parse_list(parser))
		shell_fail(parser, "a command is missing");
}

static bool
parse_arithmetic(struct shell_parser *parser)
{
	struct shell_builder unused = { 0 };

	shell_skip_blanks(parser);
	return shell_read_arithmetic(parser, &unused);
}

static void
parse_group(struct shell_parser *parser)
{
	parse_body(parser);
	expect(parser, "}");
}

static void
parse_if(struct shell_parser *parser)
{
	do {
		parse_body(parser);
		expect(parser, "then");
		parse_body(parser);
	} while (shell_take_keyword(parser, "elif"));
	if (shell_take_keyword(parser, "else"))
		parse_body(parser);
	expect(parser, "fi");
}

static void
parse_do(struct shell_parser *parser)
{
	expect(parser, "do");
	parse_body(parser);
	expect(parser, "done");
}

static void
parse_while(struct shell_parser *parser)
{
	parse_body(parser);
	parse_do(parser);
}

static void
parse_for(struct shell_parser *parser)
{
	if (!parse_arithmetic(parser)) {
		if (!shell_variable_harmless(shell_read_word(parser).text))
			parser->analysis->altered = true;
		shell_skip_lines(parser);
		if (shell_take_keyword(parser, "in"))
			for (shell_skip_blanks(parser); shell_at_word(parser);
			     shell_skip_blanks(parser))
				shell_read_word(parser);
	}
	shell_skip_blanks(parser);
	shell_take(parser, ";");
	shell_skip_lines(parser);
	if (shell_take_keyword(parser, "{"))
		parse_group(parser);
	else
		parse_do(parser);
}

static void
parse_case(struct shell_parser *parser)
{
	shell_read_word(parser);
	shell_skip_lines(parser);
	expect(parser, "in");
	do {
		shell_skip_lines(parser);
		if (shell_sees_keyword(parser, "esac"))
			break;
		shell_take(parser, "(");
		do {
			shell_read_word(parser);
			shell_skip_blanks(parser);
		} while (shell_take(parser, "|"));
		expect_parenthesis(parser);
		shell_parse_list(parser);
	} while (shell_take(parser, ";;&") || shell_take(parser, ";;") ||
	    shell_take(parser, ";&"));
	expect(parser, "esac");
}

/* After =~, a word also takes '|', and anything within parentheses. */
static void
parse_regex(struct shell_parser *parser)
{
	struct shell_builder builder = { 0 };
	size_t open = 0;
	int byte;

	shell_skip_blanks(parser);
	while ((byte = shell_peek(parser)) != SHELL_END &&
	    (open > 0 || byte == '(' || byte == '|' || shell_at_word(parser))) {
		open += byte == '(';
		open -= byte == ')';
		shell_read_part(parser, &builder);
	}
	shell_discard(&builder);
}

static bool
is_number(struct shell_word word)
{
	uint64_t number;

	return str_number(word.text, &number) ||
	    shell_listed(word.text, "$? $#");
}

/* [[ ... ]] runs nothing but its substitutions, and some arithmetic. */
static void
parse_condition(struct shell_parser *parser)
{
	bool after_number = false;

	for (shell_skip_lines(parser); !shell_take_keyword(parser, "]]");
	     shell_skip_lines(parser)) {
		struct shell_word word;

		if (!shell_at_word(parser)) {
			if (!str_has_byte(STR("()<>&|"), shell_peek(parser))) {
				shell_fail(parser, "a [[ is not closed");
				return;
			}
			parser->at++;
			continue;
		}
		word = shell_read_word(parser);
		if (shell_word_is(word, "=~"))
			parse_regex(parser);
		else if (shell_word_is(word, "-v"))
			parser->analysis->altered = true;
		else if (shell_listed(word.text, "-eq -ne -lt -le -gt -ge") &&
		    !shell_sees_keyword(parser, "]]") && shell_at_word(parser))
			parser->analysis->altered |=
			    !is_number(shell_read_word(parser)) ||
			    !after_number;
		after_number = is_number(word);
	}
}

void
shell_parse_function(struct shell_parser *parser, struct str name)
{
	struct shell_scope *scope =
	    shell_scope_new(parser->analysis, parser->scope);
	size_t start;

	shell_skip_blanks(parser);
	start = parser->at;
	if (shell_take(parser, "(")) {
		shell_skip_blanks(parser);
		if (!shell_take(parser, ")"))
			parser->at = start;
	}
	shell_skip_lines(parser);
	scope->function = name;
	parser->scope = scope;
	shell_parse_command(parser);
	parser->scope = scope->parent;
}

static void
parse_named_function(struct shell_parser *parser)
{
	shell_parse_function(parser, shell_read_word(parser).text);
}

/* A coprocess has a name only if a compound command follows it. */
static void
parse_coproc(struct shell_parser *parser)
{
	size_t start;

	shell_skip_blanks(parser);
	start = parser->at;
	parser->at +=
	    shell_name_length(str_slice(parser->text, start, SIZE_MAX));
	parser->analysis->altered = true;
	parser->scope->background = true;
	if (!shell_descend(parser))
		return;
	if (shell_at_word(parser) || !shell_parse_compound(parser)) {
		parser->at = start;
		shell_parse_command(parser);
	}
	parser->depth--;
}

static const struct {
	const char *keyword;
	void (*parse)(struct shell_parser *);
} compounds[] = {
	{ "{", parse_group },
	{ "if", parse_if },
	{ "while", parse_while },
	{ "until", parse_while },
	{ "for", parse_for },
	{ "select", parse_for },
	{ "case", parse_case },
	{ "[[", parse_condition },
	{ "function", parse_named_function },
	{ "coproc", parse_coproc },
};

bool
shell_parse_compound(struct shell_parser *parser)
{
	int byte;

	if (parse_arithmetic(parser))
		return true;
	if (shell_take(parser, "(")) {
		parse_body(parser);
		expect_parenthesis(parser);
		return true;
	}
	byte = shell_peek(parser);
	for (size_t i = 0; i < NITEMS(compounds); i++) {
		if (byte == compounds[i].keyword[0] &&
		    shell_take_keyword(parser, compounds[i].keyword)) {
			compounds[i].parse(parser);
			return true;
		}
	}
	return false;
}
