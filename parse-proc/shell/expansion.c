/*
 * Reading expansions.  Their values are not known, so a word gets each one as
 * it was written; what matters here is to find every command within them.
 */
#include <ctype.h>

#include "parse-proc/shell/parser.h"

static struct shell_scope *
word_scope(struct shell_parser *parser, struct shell_builder *builder)
{
	if (builder->scope == NULL)
		builder->scope =
		    shell_scope_new(parser->analysis, parser->scope);
	return builder->scope;
}

/* The commands of $(...), <(...) or ${ ...; }, and the closer. */
static void
read_substitution(struct shell_parser *parser, struct shell_builder *builder,
    const char *closer)
{
	struct shell_parser inner = shell_parser_for(parser, parser->text);

	inner.at = parser->at;
	inner.substituting = true;
	inner.scope = word_scope(parser, builder);
	if (shell_parse_list(&inner))
		inner.scope->output = parser->script->last;
	if (!shell_take(&inner, closer))
		shell_fail(&inner, "a substitution is not closed");
	if (inner.heredocs != NULL)
		shell_fail(&inner, "a here-document outlasts its substitution");
	parser->at = inner.at;
	shell_fail(parser, inner.error);
}

static void
read_backquotes(
    struct shell_parser *parser, struct shell_builder *builder, bool quoted)
{
	struct shell_node *before = parser->script->last;
	struct shell_parser inner;
	struct buf text = { 0 };
	int byte;

	while ((byte = shell_peek(parser)) != '`' && byte != SHELL_END) {
		parser->at++;
		if (byte == '\\' && parser->at < parser->text.len) {
			byte = (unsigned char)parser->text.ptr[parser->at++];
			if (!str_has_byte(STR("$`\\"), byte) &&
			    !(quoted && byte == '"'))
				buf_add_byte(&text, '\\');
		}
		buf_add_byte(&text, byte);
	}
	inner = shell_parser_for(parser, buf_str(&text));
	inner.scope = word_scope(parser, builder);
	shell_parse_all(&inner);
	if (parser->script->last != before)
		inner.scope->output = parser->script->last;
	buf_free(&text);
	if (!shell_take(parser, "`"))
		shell_fail(parser, "a backquote is not closed");
}

/*
 * One piece of the inside of an expansion, where single quotes delimit but may
 * not keep what they hold from being expanded.
 */
static void
read_inner_part(struct shell_parser *parser, struct shell_builder *builder)
{
	struct shell_builder quoted = { 0 };
	struct shell_parser inner;

	if (!shell_sees(parser, "'") && !shell_sees(parser, "$'")) {
		if (!shell_sees(parser, "${") ||
		    !shell_read_expansion(parser, builder, true))
			shell_read_part(parser, builder);
		return;
	}
	shell_read_part(parser, &quoted);
	inner = shell_parser_for(parser, buf_str(&quoted.text));
	shell_read_quoted(&inner, builder, SHELL_END);
	if (inner.error != NULL)
		parser->analysis->altered = true;
	shell_discard(&quoted);
}

/* Bash takes a variable's value as arithmetic too, and "a[$(x)]" runs x. */
static void
note_arithmetic(struct shell_parser *parser, size_t start)
{
	for (size_t i = start; i < parser->at; i++) {
		unsigned char byte = (unsigned char)parser->text.ptr[i];

		if (isalpha(byte) || byte == '_' || byte == '$' || byte == '`')
			parser->analysis->altered = true;
	}
}

/* Arithmetic, up to and with the closer that matches an opener already read. */
static void
read_balanced(struct shell_parser *parser, struct shell_builder *builder,
    int opener, int closer)
{
	struct shell_builder inside = { .scope = builder->scope };
	size_t open = 1, start = parser->at;

	while (open > 0) {
		int byte = shell_peek(parser);

		if (byte == SHELL_END) {
			shell_fail(parser, "a bracket is not closed");
			break;
		}
		open += byte == opener;
		open -= byte == closer;
		/* Here "<(" is a comparison. */
		if (byte == '<' || byte == '>')
			parser->at++;
		else
			read_inner_part(parser, &inside);
	}
	note_arithmetic(parser, start);
	builder->scope = inside.scope;
	shell_discard(&inside);
}

void
shell_read_subscript(struct shell_parser *parser, struct shell_builder *builder)
{
	read_balanced(parser, builder, '[', ']');
}

bool
shell_read_arithmetic(
    struct shell_parser *parser, struct shell_builder *builder)
{
	struct shell_parser attempt = *parser;
	struct shell_script script = *parser->script;
	bool altered = parser->analysis->altered;

	if (!shell_take(&attempt, "(("))
		return false;
	read_balanced(&attempt, builder, '(', ')');
	if (shell_take(&attempt, ")")) {
		parser->at = attempt.at;
		return true;
	}
	/* It is a subshell after all, as in $((a); b). */
	*parser->script = script;
	if (script.last != NULL)
		script.last->next = NULL;
	parser->analysis->altered = altered;
	return false;
}

/* A name, a number or a special parameter; empty if there is none. */
static struct str
read_parameter(struct shell_parser *parser, bool braced)
{
	int byte = shell_peek(parser);
	size_t start = parser->at;

	if (byte == SHELL_END)
		return STR("");
	if (str_has_byte(STR("@*#?-$!"), byte) || (isdigit(byte) && !braced))
		parser->at++;
	else
		for (; byte != SHELL_END && (isalnum(byte) || byte == '_');
		     byte = shell_peek(parser))
			parser->at++;
	return str_slice(parser->text, start, parser->at);
}

/* What follows "${", up to any operator's argument.  True if it is a list. */
static bool
read_braced_name(struct shell_parser *parser, struct shell_builder *builder)
{
	bool indirect = !shell_sees(parser, "!}") && shell_take(parser, "!");
	struct str name;
	bool is_list;

	if (!shell_sees(parser, "#}"))
		shell_take(parser, "#");
	/* In ${${...}}, which is an error, the second $ is no parameter. */
	name = shell_sees(parser, "${") || shell_sees(parser, "$(") ?
	    STR("") :
	    read_parameter(parser, true);
	is_list = str_is(name, "@") || shell_take(parser, "[@]");
	if (!is_list && shell_take(parser, "["))
		shell_read_subscript(parser, builder);
	if (shell_sees(parser, "@P"))
		shell_unanalysed(
		    parser->analysis, "a variable is expanded as a prompt");
	if (indirect ||
	    ((shell_sees(parser, "=") || shell_sees(parser, ":=")) &&
		!shell_variable_harmless(name)))
		parser->analysis->altered = true;
	return is_list || indirect;
}

/* What follows "${".  True if it may be several words even within quotes. */
static bool
read_braced(
    struct shell_parser *parser, struct shell_builder *builder, bool quoted)
{
	struct shell_builder inside = { 0 };
	bool is_list, is_range;
	size_t start;
	int byte = shell_peek(parser);

	if (byte == ' ' || byte == '\t' || byte == '\n' ||
	    shell_take(parser, "|")) {
		read_substitution(parser, builder, "}");
		return false;
	}
	is_list = read_braced_name(parser, builder);
	is_range = shell_take(parser, ":") &&
	    !str_has_byte(STR("-=?+"), shell_peek(parser));
	inside.scope = builder->scope;
	start = parser->at;
	while ((byte = shell_peek(parser)) != '}' && byte != SHELL_END) {
		if (quoted || is_range)
			read_inner_part(parser, &inside);
		else
			shell_read_part(parser, &inside);
	}
	if (is_range)
		note_arithmetic(parser, start);
	is_list |= str_has_byte(buf_str(&inside.text), '@');
	builder->scope = inside.scope;
	shell_discard(&inside);
	if (!shell_take(parser, "}"))
		shell_fail(parser, "a ${ is not closed");
	return is_list;
}

/* What follows a '$'.  SHELL_PLAIN if that is only a dollar sign. */
static enum shell_mark
read_dollar(
    struct shell_parser *parser, struct shell_builder *builder, bool quoted)
{
	bool is_list = false;

	if (shell_read_arithmetic(parser, builder))
		return SHELL_VALUE;
	if (shell_take(parser, "("))
		read_substitution(parser, builder, ")");
	else if (shell_take(parser, "["))
		shell_read_subscript(parser, builder);
	else if (shell_take(parser, "{"))
		is_list = read_braced(parser, builder, quoted);
	else {
		struct str name = read_parameter(parser, false);

		if (name.len == 0)
			return SHELL_PLAIN;
		is_list = str_is(name, "@");
	}
	return quoted && !is_list ? SHELL_VALUE : SHELL_FIELDS;
}

bool
shell_read_expansion(
    struct shell_parser *parser, struct shell_builder *builder, bool quoted)
{
	enum shell_mark mark = quoted ? SHELL_VALUE : SHELL_FIELDS;
	int byte = shell_peek(parser);
	size_t start = parser->at;

	if (byte != '$' && byte != '`' &&
	    (quoted ||
		(!shell_sees(parser, "<(") && !shell_sees(parser, ">("))))
		return false;
	if (!shell_descend(parser))
		return true;
	parser->at++;
	if (byte == '$')
		mark = read_dollar(parser, builder, quoted);
	else if (byte == '`')
		read_backquotes(parser, builder, quoted);
	else {
		shell_take(parser, "(");
		word_scope(parser, builder)->reads_parent = byte == '>';
		read_substitution(parser, builder, ")");
		mark = SHELL_VALUE;
	}
	parser->depth--;
	if (mark == SHELL_PLAIN)
		shell_put_byte(builder, '$', SHELL_QUOTED);
	else
		shell_put(
		    builder, str_slice(parser->text, start, parser->at), mark);
	return true;
}
