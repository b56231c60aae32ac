/*
 * What a line of shell would run.  Nothing here runs anything or does any I/O.
 *
 * To decide a line, decide each of its commands and take the strictest verdict;
 * if unanalysed is set, there is one more part, which no rule matches.  A line
 * may have no command at all, as "[[ -f x ]]" has not.
 */
#ifndef PARSE_SHELL_SHELL_H
#define PARSE_SHELL_SHELL_H

#include "imsg/shell_line.h"
#include "lib/base/buf.h"
#include "lib/conf/classes.h"

/* Past these, or LINE_COMMANDS_MAX, the line counts as unanalysed. */
#define SHELL_DEPTH_MAX 64 /* nested constructs, wrappers and scripts */
#define SHELL_MEMORY_MAX (24 * MIB)

/* What the shell makes of one byte of a word. */
enum shell_mark {
	SHELL_QUOTED, /* itself */
	SHELL_PLAIN,  /* itself, and it was not quoted */
	SHELL_GLOB,   /* part of a wildcard */
	SHELL_VALUE,  /* part of an expansion that stays within the word */
	SHELL_FIELDS  /* part of one that may become any number of words */
};

struct shell_word {
	struct str text;   /* quotes removed; expansions as they were written */
	const char *marks; /* an enum shell_mark for each byte */
	bool literal;      /* no wildcard and no expansion, a tilde apart */
	struct shell_scope *scope; /* of the commands substituted in it */
};

enum shell_redirect_kind {
	SHELL_READS,
	SHELL_WRITES,  /* > >| &> */
	SHELL_APPENDS, /* >> &>> <> */
	SHELL_COPIES,  /* 2>&1, and closing */
	SHELL_FEEDS    /* a here-document or here-string; target is its text */
};

struct shell_redirect {
	enum shell_redirect_kind kind;
	int fd;
	struct shell_word target;
};

struct shell_command {
	/* For people and grants: the words, quoted where they need it. */
	struct str text;
	struct str program; /* the first word without its folder */
	struct shell_word *words;
	size_t word_count; /* 0 for "X=1", or the redirections of a loop */
	struct shell_word *assignments; /* its own, and its wrappers' */
	size_t assignment_count;
	struct shell_redirect *redirects;
	size_t redirect_count;
	unsigned
	    classes; /* NAMED_BIT()s; NETWORK_CLIENTS whatever the network */
	/*
	 * It does nothing of its own: "timeout 5 make" or "sh -c make", where
	 * make is listed too, or "x=1".  Rules may match it, but if none does
	 * it needs no verdict from the mode.
	 */
	bool transparent;
	bool writes; /* it redirects output to a file, /dev/null and the like
	                apart */
	bool opaque; /* its program is not known, so no permit matches it */
	/*
	 * Something in the line can change what its commands do: it sets PATH
	 * or the like, or evaluates a variable as arithmetic.  Only the permit
	 * "*" matches.
	 */
	bool altered;
	bool wrapped; /* found in another command's words, not by the grammar */
};

struct shell_line {
	struct shell_command **commands;
	size_t count;
	/* NULL, or why some part could not be analysed. */
	const char *unanalysed;
	/* Absolute paths that ": >path", "truncate -s 0" and the like empty. */
	struct str emptied[LINE_EMPTIED_MAX];
	size_t emptied_count;
	struct shell_arena *arena;
};

/*
 * Never fails: what could be analysed is listed, even after a syntax error.
 * start is the folder that the line starts in, or NULL for the project.
 * project and home are absolute paths or NULL; they let "rm -r /home/me" be
 * known for what it is.  The result does not point into text.
 */
void shell_analyse(struct shell_line *, struct str text, const char *project,
    const char *start, const char *home);
void shell_free(struct shell_line *);

/* Whether it sends output to a file, /dev/null and the like apart. */
bool shell_redirect_writes(const struct shell_redirect *);

static inline bool
shell_in_class(const struct shell_command *command, enum named_class named)
{
	return (command->classes & NAMED_BIT(named)) != 0;
}

/*
 * Match the glob of a run rule.  For ask and deny, shell_matches() is generous:
 * it looks past assignments, and past the options before a subcommand of git.
 * For permit, shell_surely_matches() is strict: only a '*' matches an expansion
 * or a wildcard, a space matches only between words, and an assignment that
 * could change what runs must be spelled out in the pattern.  A permit that
 * names a class should hold only if the command is not opaque.
 */
bool shell_matches(const struct shell_command *, struct str pattern);
bool shell_surely_matches(const struct shell_command *, struct str pattern);

#endif
