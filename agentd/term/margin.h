/*
 * Text behind a margin, wrapped by us rather than by the terminal.  So nothing
 * from a model, file or page ever reaches the first column, where agentd
 * speaks.
 */
#ifndef AGENTD_TERM_MARGIN_H
#define AGENTD_TERM_MARGIN_H

#include "agentd/term/screen.h"

#define MARGIN_WORD_MAX 128

struct margin {
	struct screen *screen;
	const char *first;  /* the first line's margin; NULL: as margin */
	const char *margin; /* each other line's */
	const char *fold;   /* a wrapped line's; NULL: as margin */
	enum style margin_style;
	bool exact;    /* keep every space, and wrap at any character */
	unsigned hang; /* more indentation when this line wraps */

	unsigned column; /* 0 until the margin is out */
	unsigned start;  /* the column after the margin */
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
/* Lines of a unified diff, each in its colour. */
void margin_diff(struct margin *, struct str);

#endif
