/* Buffered output to the terminal, with styles and a transient footer. */
#ifndef AGENTD_TERM_SCREEN_H
#define AGENTD_TERM_SCREEN_H

#include "lib/base/buf.h"

enum style {
	STYLE_PLAIN,
	STYLE_BOLD,
	STYLE_DIM,
	STYLE_CODE,
	STYLE_GOOD,
	STYLE_BAD,
	STYLE_WARNING,
	STYLE_QUESTION /* reverse video, which no other text can get */
};

enum glyph {
	GLYPH_CALL,
	GLYPH_FAILED,
	GLYPH_BAR,
	GLYPH_FOLD,
	GLYPH_BULLET,
	GLYPH_DOT,
	GLYPH_MORE
};

/* What is shown below the output.  The text is escaped when it is drawn. */
struct footer {
	struct buf status;
	struct buf queued;  /* lines */
	const char *prompt; /* NULL: no line is being typed */
	struct buf line;
	size_t cursor; /* an offset in the line */
	bool hidden;
	bool bare;  /* only the line is shown */
	bool stale; /* draw it again, even if it is the same */

	/* What is on the terminal now. */
	struct buf shown;
	unsigned above; /* rows of it that are above the cursor */
	/* The output's last row, if that has not ended. */
	struct buf unfinished;
};

struct screen {
	int fd;
	int size_fd; /* the terminal that the output ends up on */
	bool cursor; /* a terminal whose cursor can be moved */
	bool colour;
	bool unicode;
	unsigned width; /* 0: not a terminal, so never wrap */
	unsigned height;
	struct buf out;
	enum style style;
	bool midline;
	bool held; /* by screen_defer() */
	struct buf deferred;
	struct footer footer;
};

/* Also sets the locale.  Call it before confinement. */
void screen_init(struct screen *, int fd);
/*
 * For output that is piped: wrap it for this terminal, where it may be shown.
 */
void screen_wrap_for(struct screen *, int fd);
void screen_measure(struct screen *);
const char *screen_glyph(const struct screen *, enum glyph);
/* The sequence that selects a style; empty without colour. */
const char *screen_style(const struct screen *, enum style);
/* The columns that a character takes; if unknown, the most it could. */
unsigned screen_columns(uint32_t code);
unsigned screen_text_columns(struct str inert);

void screen_set_style(struct screen *, enum style);
/* Only for our own words and for escaped text. */
void screen_put(struct screen *, enum style, struct str inert);
void screen_printf(struct screen *, enum style, const char *, ...) PRINTF(3, 4);
/* Escape the text, and cut it to one line of so many columns; 0: no cut. */
void screen_clip(
    const struct screen *, struct buf *, struct str, unsigned columns);
void screen_end_line(struct screen *);

/* Keep back what work() writes, until screen_release(). */
void screen_defer(struct screen *, void (*work)(void *), void *context);
void screen_release(struct screen *);
/* Write a control sequence at once, held or not. */
void screen_control(const struct screen *, const char *);

/* footer.c */
/* Write what has gathered, and the footer as it now stands, unless held. */
void screen_flush(struct screen *);
/* Show a line below the output; empty removes it. */
void screen_status(struct screen *, struct str);
/* Something else has had the terminal, and the cursor is on a fresh row. */
void screen_forget(struct screen *);

#endif
