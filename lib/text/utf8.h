/* Strict UTF-8: no overlong form, no surrogate, nothing past U+10FFFF. */
#ifndef LIB_TEXT_UTF8_H
#define LIB_TEXT_UTF8_H

#include "lib/base/buf.h"

/* The length of the first character, or 0 if it is invalid or cut short. */
size_t utf8_decode(struct str, uint32_t *code);
void utf8_encode(struct buf *, uint32_t code);
bool utf8_valid(struct str);
/* How many bytes at the end are the start of an unfinished character. */
size_t utf8_unfinished(struct str);
/* At most max bytes from either end, splitting no character. */
struct str utf8_head(struct str, size_t max);
struct str utf8_tail(struct str, size_t max);
/* Controls, and bidirectional, zero-width, tag and other unseen characters. */
bool utf8_is_hidden(uint32_t code);
/* No-break and other spaces that look like U+0020. */
bool utf8_is_false_space(uint32_t code);

#endif
