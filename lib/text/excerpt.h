/*
 * Cutting text between words.  Results are redacted after they are cut, and
 * half of a secret would not be known for one.
 */
#ifndef LIB_TEXT_EXCERPT_H
#define LIB_TEXT_EXCERPT_H

#include "lib/base/buf.h"

/* A word that goes on for longer than this past the cut is split after all. */
#define EXCERPT_REACH ((size_t)512)

/* size bytes from either end, and the rest of the word that they stop in. */
struct str excerpt_head(struct str, size_t size);
struct str excerpt_tail(struct str, size_t size);

#endif
