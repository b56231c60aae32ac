/*
 * Make text inert.  The output is valid UTF-8 in which every character can be
 * seen: controls and invalid bytes become \xNN, hidden characters \u{N}.
 * Those that emoji and some scripts are spelt with stay (sequence.h).
 */
#ifndef LIB_TEXT_ESCAPE_H
#define LIB_TEXT_ESCAPE_H

#include "lib/base/buf.h"

/* Plus an invalid byte, this gives a code that no character has. */
#define ESCAPE_INVALID 0xdc00

void escape_text(struct buf *, struct str); /* keeps newlines and tabs */
void escape_line(struct buf *, struct str); /* writes them as \n and \t */
/* As escape_text(), and also the blanks that a shell would read otherwise. */
void escape_code(struct buf *, struct str);
/* For the model: as escape_text(), but CRLF and lone direction marks stay. */
void escape_reveal(struct buf *, struct str);
/* Escape the first character or byte, whatever it is; returns its length. */
size_t escape_character(struct buf *, struct str);
/*
 * If text starts with an escape that the model could have been shown, its
 * length, and in *code what it stands for; else 0.  wrap.h's \x3c counts too.
 */
size_t escape_parse(struct str text, uint32_t *code);
/*
 * For text that arrives in pieces: how many bytes at the end to hold back,
 * since how they are escaped, or what follows them, depends on the other.
 */
size_t escape_unfinished(struct str);

#endif
