/*
 * Analysis has two steps.  The parser (scan, word, parse, compound) turns a
 * script into a list of nodes, one for each simple command.  Each node is then
 * examined: listed, classed, and searched for the commands that it would run,
 * which may take the parser again.
 */
#ifndef PARSE_SHELL_INTERNAL_H
#define PARSE_SHELL_INTERNAL_H

#include "parse-proc/shell/shell.h"

#define SHELL_STEPS_MAX ((size_t)8000000) /* bytes read, rereading included */
#define SHELL_BRACES_MAX 256 /* words that the braces of one may stand for */
#define SHELL_END (-1)

/* Where a command stands: in which pipeline, function or substitution. */
struct shell_scope {
	struct shell_scope *parent;
	struct shell_scope *upstream; /* the part before it in a pipeline */
	struct shell_node *node;      /* what holds its redirections */
	struct shell_node *output;    /* a substitution's last command */
	struct str function;          /* the name, if it is a function's body */
	bool piped;
	bool background;
	bool reads_parent; /* >(...) */
	bool feeds_script; /* it writes to a >(sh) */
	bool downloads;    /* some command within it does */
};

struct shell_node {
	struct shell_command command;
	struct shell_node *next;
	struct shell_scope *scope;
	unsigned depth;
	bool of_compound; /* only the redirections of a loop or a group */
	bool guessed;  /* made by putting in the likely values of expansions */
	bool consumed; /* the text that it supplies was analysed as a script */
};

struct shell_analysis {
	struct shell_line *line;
	struct str project;
	struct str start;
	struct str home;
	struct str folder; /* where the last cd went; empty if not known */
	struct shell_variable *variables;
	size_t steps;
	size_t memory;
	bool exhausted;
	bool altered;
};

/* A word in the making. */
struct shell_builder {
	struct buf text;
	struct buf marks;
	struct shell_scope *scope;
	bool quoted; /* it has quotes, even empty ones */
};

/* budget.c */
void *shell_alloc(struct shell_analysis *, size_t);
/* An array of count items with room for one more; it may have moved. */
void *shell_grow(struct shell_analysis *, void *, size_t count, size_t size);
struct str shell_keep(struct shell_analysis *, struct str);
void shell_arena_free(struct shell_arena *);
/* False once any limit has been passed. */
bool shell_spend(struct shell_analysis *, size_t steps);
void shell_exhaust(struct shell_analysis *, const char *why);
void shell_unanalysed(struct shell_analysis *, const char *why);

/* build.c */
void shell_put(struct shell_builder *, struct str, enum shell_mark);
void shell_put_byte(struct shell_builder *, int, enum shell_mark);
void shell_put_word(struct shell_builder *, struct shell_word);
/* Leaves the builder empty. */
struct shell_word shell_finish(struct shell_analysis *, struct shell_builder *);
void shell_discard(struct shell_builder *);
struct shell_word shell_slice(struct shell_word, size_t from, size_t to);
struct shell_word shell_join(struct shell_analysis *, const struct shell_word *,
    size_t count, int separator);
bool shell_has_mark(struct shell_word, enum shell_mark);
bool shell_word_is(struct shell_word, const char *);
/* Whether name is one of a list of words with spaces between them. */
bool shell_listed(struct str name, const char *list);
void shell_add_word(
    struct shell_analysis *, struct shell_command *, struct shell_word);
void shell_add_assignment(
    struct shell_analysis *, struct shell_command *, struct shell_word);
/* Add what the braces of a word stand for, with the wildcards marked. */
void shell_add_expanded(
    struct shell_analysis *, struct shell_command *, struct shell_word);
struct shell_scope *shell_scope_new(
    struct shell_analysis *, struct shell_scope *parent);
/* An empty command that outer would run. */
struct shell_node *shell_node_within(
    struct shell_analysis *, const struct shell_node *outer);

/* parse.c: the commands of a script that outer runs, in order. */
struct shell_node *shell_parse(
    struct shell_analysis *, struct str script, const struct shell_node *outer);

/* analyse.c */
void shell_examine(struct shell_analysis *, struct shell_node *);
void shell_examine_script(struct shell_analysis *, struct shell_node *outer,
    struct shell_word script);

/* variables.c */
size_t shell_name_length(struct str);
/* The length of the "name=" or "name[1]+=" that starts a word, or 0. */
size_t shell_assignment_length(struct shell_word);
bool shell_variable_harmless(struct str name);
bool shell_assignment_harmless(struct shell_word);
void shell_track_variables(struct shell_analysis *, const struct shell_node *);
/* The command with the likely values of its expansions put in, or NULL. */
struct shell_node *shell_guess(
    struct shell_analysis *, const struct shell_node *);

/*
 * options.c: a command's arguments, as getopt_long(3) would read them.  Only
 * options with values need be in letters.  names is a list of "name=L", where L
 * is the letter that it stands for, or ':' if it has a value but no letter.
 */
struct shell_options {
	const struct shell_command *command;
	const char *letters;
	const char *names;
	size_t next;   /* the index of the next word */
	size_t offset; /* within a cluster of letters */
	bool ended;
	int letter; /* of the last one read: 0 for an operand, '?' if unknown */
	struct shell_word value;
};

struct shell_options shell_options(const struct shell_command *, size_t first,
    const char *letters, const char *names);
bool shell_option(struct shell_options *);
/* Whether any of the rest is one of these letters. */
bool shell_has_option(struct shell_options, const char *letters);

/* grant.c: each appends nothing if it has nothing to offer. */
/* What an approval for the session would cover: "make *", "exactly `ls -l`". */
void shell_name_grant(struct buf *, const struct shell_command *);
/* The pattern of the narrowest useful permit: "git status *". */
void shell_suggest_pattern(struct buf *, const struct shell_command *);

/* look.c: COMMAND_LOOKS and COMMAND_HARMLESS. */
unsigned shell_look_flags(const struct shell_command *);

/* operands.c: lists whose items each end in NUL. */
void shell_list_add(struct buf *, struct str item);
void shell_list_operands(struct buf *, const struct shell_command *);
void shell_list_loops(struct buf *, struct str line);

/* wrappers.c */
void shell_unwrap(struct shell_analysis *, struct shell_node *);
/* Examine the command in words [from, to); hole is where values are put in. */
void shell_unwrap_words(struct shell_analysis *, struct shell_node *,
    size_t from, size_t to, struct str hole);

/* scripts.c: shells and other interpreters. */
void shell_interpret(struct shell_analysis *, struct shell_node *);
/* What echo and the like would print.  False if that is not known. */
bool shell_output(
    struct shell_analysis *, const struct shell_node *, struct shell_word *);

/* classify.c, emptying.c, files.c, git.c */
void shell_classify(struct shell_analysis *, struct shell_node *);
/* It is found in PATH or a system folder, so it is what its name says. */
bool shell_is_system_program(const struct shell_command *);
void shell_classify_files(struct shell_analysis *, struct shell_command *);
/* The absolute path that a word names, after the last cd; false if unknown. */
bool shell_resolve(
    const struct shell_analysis *, struct shell_word, struct buf *);
void shell_find_emptied(struct shell_analysis *, const struct shell_node *);
void shell_track_folder(struct shell_analysis *, const struct shell_command *);
void shell_examine_git(struct shell_analysis *, struct shell_node *);
/* The index of the first word after git's own options. */
size_t shell_git_subcommand(const struct shell_command *);

static inline void
shell_add_class(struct shell_command *command, enum named_class named)
{
	command->classes |= NAMED_BIT(named);
}

#endif
