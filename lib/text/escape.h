/*
 * Make text inert.  The output is valid UTF-8 in which every character can be
 * seen: controls and invalid bytes become \xNN, hidden characters \u{N}.
 */
#ifndef LIB_TEXT_ESCAPE_H
#define LIB_TEXT_ESCAPE_H

#include "lib/base/buf.h"

void escape_text(struct buf *, struct str); /* keeps newlines and tabs */
void escape_line(struct buf *, struct str); /* writes them as \n and \t */
/* As escape_text(), and also the blanks that a shell would read otherwise. */
void escape_code(struct buf *, struct str);

#endif
