/* Buffered output to the terminal, with styles and one transient status line.
 */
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
	bool held;         /* the line editor has the terminal */
	struct buf status; /* as it is now shown */
	struct buf deferred;
};

/* Also sets the locale.  Call it before confinement. */
void screen_init(struct screen *, int fd);
/* For output that is piped: wrap it for this terminal, where it may be shown.
 */
void screen_wrap_for(struct screen *, int fd);
void screen_measure(struct screen *);
const char *screen_glyph(const struct screen *, enum glyph);
/* The columns that a character takes; if unknown, the most it could. */
unsigned screen_columns(uint32_t code);
unsigned screen_text_columns(struct str inert);

/* Only for our own words and for escaped text. */
void screen_put(struct screen *, enum style, struct str inert);
void screen_printf(struct screen *, enum style, const char *, ...) PRINTF(3, 4);
/* Escape the text, and cut it to one line of so many columns; 0: no cut. */
void screen_clip(
    const struct screen *, struct buf *, struct str, unsigned columns);
void screen_end_line(struct screen *);

/* Write what has gathered, unless held.  It replaces the status line. */
void screen_flush(struct screen *);
/* Keep back what work() writes, until screen_release(). */
void screen_defer(struct screen *, void (*work)(void *), void *context);
void screen_release(struct screen *);
/* Show a line below the output until the next output; empty removes it. */
void screen_status(struct screen *, struct str inert);
/* Write a control sequence at once, held or not. */
void screen_control(const struct screen *, const char *);

#endif
