/* The invisible characters that ordinary writing needs. */
#ifndef LIB_TEXT_SEQUENCE_H
#define LIB_TEXT_SEQUENCE_H

#include "lib/base/buf.h"

/* The most bytes that sequence_length() reads. */
#define SEQUENCE_MAX 24

/*
 * How many bytes at the start of text are invisible characters that belong to
 * base, the visible character right before them; 0 if none do.
 */
size_t sequence_length(uint32_t base, struct str text);
/* The same for a direction mark beside a right-to-left letter. */
size_t sequence_mark_length(uint32_t base, struct str text);

#endif
