/*
 * The parser's view of its text: operators, keywords, blanks, here-documents.
 */
#include <string.h>

#include "parse-proc/shell/parser.h"

void
shell_fail(struct shell_parser *parser, const char *why)
{
	if (parser->error == NULL)
		parser->error = why;
}

bool
shell_descend(struct shell_parser *parser)
{
	if (parser->depth >= SHELL_DEPTH_MAX) {
		shell_fail(parser, "it is nested too deeply");
		return false;
	}
	parser->depth++;
	return true;
}

struct shell_parser
shell_parser_for(const struct shell_parser *outer, struct str text)
{
	struct shell_parser parser = *outer;

	parser.text = text;
	parser.at = 0;
	parser.heredocs = NULL;
	parser.substituting = false;
	return parser;
}

/* The byte at *at, once that has been moved past any line continuations. */
static int
byte_at(struct shell_parser *parser, size_t *at)
{
	struct str text = parser->text;

	while (*at + 1 < text.len && text.ptr[*at] == '\\' &&
	    text.ptr[*at + 1] == '\n' && shell_spend(parser->analysis, 1))
		*at += 2;
	if (*at >= text.len || parser->error != NULL ||
	    parser->analysis->exhausted)
		return SHELL_END;
	return (unsigned char)text.ptr[*at];
}

int
shell_peek(struct shell_parser *parser)
{
	shell_spend(parser->analysis, 1);
	return byte_at(parser, &parser->at);
}

/* Where the token would end, or 0 if it does not stand here. */
static size_t
token_end(struct shell_parser *parser, const char *token)
{
	size_t at = parser->at;

	for (; *token != '\0'; token++, at++)
		if (byte_at(parser, &at) != *token)
			return 0;
	return at;
}

bool
shell_sees(struct shell_parser *parser, const char *token)
{
	return token_end(parser, token) > 0;
}

bool
shell_take(struct shell_parser *parser, const char *token)
{
	size_t end = token_end(parser, token);

	if (end > 0)
		parser->at = end;
	return end > 0;
}

static bool
ends_word(int byte)
{
	return byte == SHELL_END || str_has_byte(STR(" \t\n;&|()<>"), byte);
}

bool
shell_at_word(struct shell_parser *parser)
{
	return !ends_word(shell_peek(parser)) || shell_sees(parser, "<(") ||
	    shell_sees(parser, ">(");
}

bool
shell_sees_keyword(struct shell_parser *parser, const char *keyword)
{
	size_t end;

	shell_skip_blanks(parser);
	end = token_end(parser, keyword);
	return end > 0 && ends_word(byte_at(parser, &end));
}

bool
shell_take_keyword(struct shell_parser *parser, const char *keyword)
{
	return shell_sees_keyword(parser, keyword) &&
	    shell_take(parser, keyword);
}

static struct str
rest_of_line(struct shell_parser *parser)
{
	struct str rest = str_slice(parser->text, parser->at, SIZE_MAX);
	struct str line = str_slice(rest, 0, str_find(rest, STR("\n")));

	shell_spend(parser->analysis, line.len);
	return line;
}

void
shell_skip_blanks(struct shell_parser *parser)
{
	int byte;

	while ((byte = shell_peek(parser)) == ' ' || byte == '\t')
		parser->at++;
	if (byte == '#')
		parser->at += rest_of_line(parser).len;
}

static bool
is_continued(struct str line)
{
	size_t backslashes = 0;

	while (backslashes < line.len &&
	    line.ptr[line.len - 1 - backslashes] == '\\')
		backslashes++;
	return backslashes % 2 == 1;
}

/* Append one line of a here-document, joining those that are continued. */
static void
read_heredoc_line(struct shell_parser *parser,
    const struct shell_heredoc *heredoc, struct buf *out)
{
	size_t start = out->len;
	struct str line;
	bool continued;

	do {
		while (heredoc->strip_tabs && out->len == start &&
		    parser->at < parser->text.len &&
		    parser->text.ptr[parser->at] == '\t')
			parser->at++;
		line = rest_of_line(parser);
		parser->at += line.len;
		continued = parser->at < parser->text.len && !heredoc->quoted &&
		    is_continued(line);
		parser->at += parser->at < parser->text.len;
		buf_add_str(out, str_slice(line, 0, line.len - continued));
	} while (continued);
}

static void
read_heredoc_text(struct shell_parser *parser,
    const struct shell_heredoc *heredoc, struct str delimiter, struct buf *text)
{
	while (
	    parser->at < parser->text.len && shell_spend(parser->analysis, 1)) {
		size_t start = text->len, source = parser->at;
		struct str line;

		read_heredoc_line(parser, heredoc, text);
		line = str_slice(buf_str(text), start, text->len);
		if (str_equal(line, delimiter)) {
			buf_truncate(text, start);
			return;
		}
		/* Within $(...), bash also lets "EOF)" end it. */
		if (parser->substituting && str_has_byte(line, ')') &&
		    str_equal(str_slice(line, 0, delimiter.len), delimiter)) {
			while (heredoc->strip_tabs &&
			    parser->text.ptr[source] == '\t')
				source++;
			parser->at = source + delimiter.len;
			buf_truncate(text, start);
			return;
		}
		buf_add_byte(text, '\n');
	}
}

/* Replace a redirection's delimiter with the text that it delimits. */
static void
read_heredoc(struct shell_parser *parser, const struct shell_heredoc *heredoc)
{
	struct shell_word *target =
	    &heredoc->node->command.redirects[heredoc->redirect].target;
	struct shell_builder builder = { 0 };
	struct buf text = { 0 };

	read_heredoc_text(parser, heredoc, target->text, &text);
	if (heredoc->quoted)
		shell_put(&builder, buf_str(&text), SHELL_QUOTED);
	else {
		struct shell_parser inner =
		    shell_parser_for(parser, buf_str(&text));

		inner.scope = heredoc->node->scope;
		shell_read_quoted(&inner, &builder, SHELL_END);
		if (inner.error != NULL)
			shell_unanalysed(parser->analysis, inner.error);
	}
	*target = shell_finish(parser->analysis, &builder);
	buf_free(&text);
}

static void
read_heredocs(struct shell_parser *parser)
{
	struct shell_heredoc *oldest = NULL;

	while (parser->heredocs != NULL) {
		struct shell_heredoc *heredoc = parser->heredocs;

		parser->heredocs = heredoc->next;
		heredoc->next = oldest;
		oldest = heredoc;
	}
	for (; oldest != NULL; oldest = oldest->next)
		read_heredoc(parser, oldest);
}

void
shell_skip_lines(struct shell_parser *parser)
{
	for (shell_skip_blanks(parser); shell_take(parser, "\n");
	     shell_skip_blanks(parser))
		read_heredocs(parser);
}
