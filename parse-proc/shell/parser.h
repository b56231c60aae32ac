/*
 * The parser of bash's grammar.  After an error every read gives SHELL_END, so
 * each loop ends of itself; parsing then starts again where the error was.
 */
#ifndef PARSE_SHELL_PARSER_H
#define PARSE_SHELL_PARSER_H

#include "parse-proc/shell/internal.h"

/* A here-document whose text starts at the next newline. */
struct shell_heredoc {
	struct shell_heredoc *next;
	struct shell_node *node;
	size_t redirect;
	bool quoted;
	bool strip_tabs;
};

/* What is shared with the parsers of backquotes and here-documents. */
struct shell_script {
	struct shell_node *first;
	struct shell_node *last;
};

struct shell_parser {
	struct shell_analysis *analysis;
	struct shell_script *script;
	struct shell_scope *scope;
	struct shell_heredoc *heredocs; /* the latest first */
	struct str text;
	size_t at;
	unsigned depth;
	bool substituting; /* within $(...) */
	bool guessed;
	const char *error;
};

/* scan.c.  These pass over a backslash and newline, as the shell does. */
int shell_peek(struct shell_parser *);
bool shell_sees(struct shell_parser *, const char *);
bool shell_take(struct shell_parser *, const char *);
/* The same for a whole word, after any blanks. */
bool shell_sees_keyword(struct shell_parser *, const char *);
bool shell_take_keyword(struct shell_parser *, const char *);
bool shell_at_word(struct shell_parser *);
void shell_skip_blanks(struct shell_parser *); /* and a comment */
void shell_skip_lines(struct shell_parser *);  /* and here-documents */
void shell_fail(struct shell_parser *, const char *why);
/* Go one level deeper; if true, the caller decrements depth afterwards. */
bool shell_descend(struct shell_parser *);
/* A parser of some other text, as if it stood here. */
struct shell_parser shell_parser_for(const struct shell_parser *, struct str);

/* word.c */
struct shell_word shell_read_word(struct shell_parser *);
/* is_prefix: an assignment may stand here. */
void shell_build_word(
    struct shell_parser *, struct shell_builder *, bool is_prefix);
/* One character, quoted string or expansion of a word. */
void shell_read_part(struct shell_parser *, struct shell_builder *);
/* Text as within double quotes, up to closer, which may be SHELL_END. */
void shell_read_quoted(
    struct shell_parser *, struct shell_builder *, int closer);

/* expansion.c.  False if no expansion starts here. */
bool shell_read_expansion(
    struct shell_parser *, struct shell_builder *, bool quoted);
/* "((...))"; false, with nothing read, if that is not what stands here. */
bool shell_read_arithmetic(struct shell_parser *, struct shell_builder *);
/* What follows a '[', with the ']'. */
void shell_read_subscript(struct shell_parser *, struct shell_builder *);

/* parse.c and compound.c */
void shell_parse_all(struct shell_parser *);
/*
 * Commands, up to whatever cannot start one.  Returns whether there were any.
 */
bool shell_parse_list(struct shell_parser *);
void shell_parse_command(struct shell_parser *);
bool shell_parse_compound(struct shell_parser *);
void shell_parse_function(struct shell_parser *, struct str name);

#endif
