/* Reading one word, and removing its quotes. */
#include <ctype.h>
#include <string.h>

#include "lib/text/utf8.h"
#include "parse-proc/shell/parser.h"

/* The next byte as it stands, even if a line continuation starts there. */
static int
take_raw(struct shell_parser *parser)
{
	if (parser->at >= parser->text.len || !shell_spend(parser->analysis, 1))
		return SHELL_END;
	return (unsigned char)parser->text.ptr[parser->at++];
}

/* What follows an opening quote, as written.  escapes: \' does not close it. */
static struct str
read_to_quote(struct shell_parser *parser, bool escapes)
{
	size_t start = parser->at;
	int byte;

	while ((byte = take_raw(parser)) != '\'') {
		if (byte == SHELL_END) {
			shell_fail(parser, "a quote is not closed");
			return str_slice(parser->text, start, parser->at);
		}
		if (byte == '\\' && escapes)
			take_raw(parser);
	}
	return str_slice(parser->text, start, parser->at - 1);
}

/* Up to max digits; -1 if there is none. */
static int64_t
take_digits(struct str text, size_t *at, int base, int max)
{
	static const char digits[] = "0123456789abcdef";
	int64_t value = -1;

	for (; max > 0 && *at < text.len; max--, ++*at) {
		const char *digit = memchr(digits,
		    tolower((unsigned char)text.ptr[*at]), (size_t)base);

		if (digit == NULL)
			break;
		value = (value < 0 ? 0 : value * base) + (digit - digits);
	}
	return value;
}

/* Decode what follows a backslash in $'...'.  Returns where it ends. */
static size_t
decode_escape(struct buf *out, struct str text, size_t at)
{
	static const char letters[] = "abeEfnrtv\\'\"?";
	static const char bytes[] = "\a\b\033\033\f\n\r\t\v\\'\"?";
	char letter = text.ptr[at];
	const char *known = memchr(letters, letter, sizeof(letters) - 1);
	size_t end = at + 1;
	int64_t code = -1;

	if (known != NULL)
		code = (unsigned char)bytes[known - letters];
	else if (letter == 'c' && end < text.len)
		code = text.ptr[end++] & 0x1f;
	else if (letter == 'x')
		code = take_digits(text, &end, 16, 2);
	else if (letter == 'u' || letter == 'U')
		code = take_digits(text, &end, 16, letter == 'u' ? 4 : 8);
	else if (letter >= '0' && letter <= '7') {
		end = at;
		code = take_digits(text, &end, 8, 3);
	}
	if (code < 0 || code > 0x10ffff)
		buf_add_str(out, str_slice(text, at - 1, end));
	else if (letter == 'u' || letter == 'U')
		utf8_encode(out, (uint32_t)code);
	else
		buf_add_byte(out, (int)(code & 0xff));
	return end;
}

static void
read_dollar_quoted(struct shell_parser *parser, struct shell_builder *builder)
{
	struct str text = read_to_quote(parser, true);
	struct buf decoded = { 0 };

	for (size_t at = 0; at < text.len;) {
		if (text.ptr[at] == '\\' && at + 1 < text.len)
			at = decode_escape(&decoded, text, at + 1);
		else
			buf_add_byte(&decoded, text.ptr[at++]);
	}
	/* As in bash, a NUL ends the string. */
	shell_put(builder, str_from(buf_text(&decoded)), SHELL_QUOTED);
	buf_free(&decoded);
}

void
shell_read_quoted(
    struct shell_parser *parser, struct shell_builder *builder, int closer)
{
	int byte;

	while ((byte = shell_peek(parser)) != closer && byte != SHELL_END) {
		if (shell_read_expansion(parser, builder, true))
			continue;
		parser->at++;
		if (byte == '\\' && parser->at < parser->text.len) {
			int next = (unsigned char)parser->text.ptr[parser->at];

			if (next == closer || str_has_byte(STR("$`\\"), next))
				byte = take_raw(parser);
		}
		shell_put_byte(builder, byte, SHELL_QUOTED);
	}
	if (byte != closer)
		shell_fail(parser, "a quote is not closed");
	else if (closer != SHELL_END)
		parser->at++;
}

void
shell_read_part(struct shell_parser *parser, struct shell_builder *builder)
{
	int byte = shell_peek(parser);

	if (shell_take(parser, "'"))
		shell_put(builder, read_to_quote(parser, false), SHELL_QUOTED);
	else if (shell_take(parser, "$'"))
		read_dollar_quoted(parser, builder);
	else if (shell_take(parser, "\"") || shell_take(parser, "$\""))
		shell_read_quoted(parser, builder, '"');
	else if (shell_take(parser, "\\")) {
		byte = take_raw(parser);
		shell_put_byte(
		    builder, byte == SHELL_END ? '\\' : byte, SHELL_QUOTED);
	} else {
		if (!shell_read_expansion(parser, builder, false) &&
		    byte != SHELL_END) {
			shell_put_byte(builder, byte, SHELL_PLAIN);
			parser->at++;
		}
		return;
	}
	builder->quoted = true;
}

/* The "(a|b)" of an extended pattern such as @(a|b). */
static void
read_pattern_list(struct shell_parser *parser, struct shell_builder *builder)
{
	size_t open = 0;

	builder->marks.ptr[builder->marks.len - 1] = SHELL_GLOB;
	do {
		int byte = shell_peek(parser);

		if (byte == SHELL_END) {
			shell_fail(parser, "a ( is not closed");
			return;
		}
		open += byte == '(';
		open -= byte == ')';
		if (byte == '(' || byte == ')' || byte == '|') {
			shell_put_byte(builder, byte, SHELL_GLOB);
			parser->at++;
		} else
			shell_read_part(parser, builder);
	} while (open > 0);
}

/* The "(a b)" of name=(a b). */
static void
read_array(struct shell_parser *parser, struct shell_builder *builder)
{
	size_t start = parser->at++;

	if (!shell_descend(parser))
		return;
	for (shell_skip_lines(parser); shell_at_word(parser);
	     shell_skip_lines(parser)) {
		if (shell_take(parser, "["))
			shell_read_subscript(parser, builder);
		shell_read_word(parser);
	}
	parser->depth--;
	if (!shell_take(parser, ")"))
		shell_fail(parser, "an array is not closed");
	shell_put(
	    builder, str_slice(parser->text, start, parser->at), SHELL_VALUE);
}

static struct shell_word
word_so_far(const struct shell_builder *builder)
{
	return (struct shell_word){ .text = buf_str(&builder->text),
		.marks = builder->marks.ptr };
}

static bool
ends_in_plain(const struct shell_builder *builder, struct str bytes)
{
	size_t len = builder->text.len;

	return len > 0 && builder->marks.ptr[len - 1] == SHELL_PLAIN &&
	    str_has_byte(bytes, builder->text.ptr[len - 1]);
}

/* The start of name[subscript]=value, where blanks do not end the word. */
static void
read_element_name(struct shell_parser *parser, struct shell_builder *builder)
{
	struct str rest = str_slice(parser->text, parser->at, SIZE_MAX);
	size_t name = shell_name_length(rest), start = parser->at + name;

	if (name == 0 || name == rest.len || rest.ptr[name] != '[')
		return;
	shell_put(builder, str_slice(rest, 0, name), SHELL_PLAIN);
	parser->at = start + 1;
	shell_read_subscript(parser, builder);
	shell_put(
	    builder, str_slice(parser->text, start, parser->at), SHELL_GLOB);
}

void
shell_build_word(
    struct shell_parser *parser, struct shell_builder *builder, bool is_prefix)
{
	if (is_prefix)
		read_element_name(parser, builder);
	for (;;) {
		bool opens = shell_peek(parser) == '(';

		if (opens && ends_in_plain(builder, STR("?*+@!")))
			read_pattern_list(parser, builder);
		else if (opens && ends_in_plain(builder, STR("=")) &&
		    shell_assignment_length(word_so_far(builder)) ==
			builder->text.len)
			read_array(parser, builder);
		else if (shell_at_word(parser))
			shell_read_part(parser, builder);
		else
			return;
	}
}

struct shell_word
shell_read_word(struct shell_parser *parser)
{
	struct shell_builder builder = { 0 };

	shell_skip_blanks(parser);
	if (!shell_at_word(parser))
		shell_fail(parser, "a word is missing");
	shell_build_word(parser, &builder, false);
	return shell_finish(parser->analysis, &builder);
}
