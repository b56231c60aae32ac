/*
 * Text with a left margin: each row begins with a prefix.  We wrap the text
 * ourselves, since the terminal would wrap it into the first column.  That
 * column is kept for agentd's own words, so no other text can pass for them.
 */
#ifndef AGENTD_TERM_MARGIN_H
#define AGENTD_TERM_MARGIN_H

#include "agentd/term/screen.h"

#define MARGIN_WORD_MAX 128

struct margin {
	/* Set by the caller. */
	struct screen *screen;
	const char *prefix;       /* of each row, except: */
	const char *first_prefix; /* of the first row, unless NULL */
	const char *fold_prefix;  /* of a row that continues a line, likewise */
	enum style prefix_style;
	bool exact;    /* keep every space, and wrap at any character */
	unsigned hang; /* more indentation when this line wraps */

	unsigned column; /* 0 until the row's prefix is written */
	unsigned start;  /* the column after the prefix */
	/* Held back until we know whether the word fits on this row. */
	unsigned spaces;
	struct cell {
		uint32_t code;
		enum style style;
	} word[MARGIN_WORD_MAX];
	size_t word_len;
};

/* Add text that is already escaped. */
void margin_inert(struct margin *, enum style, struct str inert);
/* Escape and add any bytes. */
void margin_text(struct margin *, enum style, struct str);
/* Write what is held back, and end the line. */
void margin_end(struct margin *);

/* A whole paragraph of any bytes: a label, then lines indented by two. */
void margin_paragraph(
    struct screen *, enum style, const char *label, struct str);
/* Lines that a program wrote, which may end in CRLF. */
void margin_output(struct margin *, enum style, struct str);
/* Lines of a unified diff, each in its colour. */
void margin_diff(struct margin *, struct str);
enum style margin_diff_style(struct str line);

#endif
