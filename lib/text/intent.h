/*
 * What the user has typed, and whether some text reaches for a sensitive place
 * that they never mentioned.  Pure.
 */
#ifndef LIB_TEXT_INTENT_H
#define LIB_TEXT_INTENT_H

#include "lib/base/buf.h"

/* Older words are forgotten, which only ever leads to more questions. */
#define INTENT_TYPED_MAX (128 * KIB)

void intent_note_typed(struct buf *typed, struct str);
/* True, with a reason appended, if the user should be asked. */
bool intent_doubts_place(
    const struct buf *typed, struct str text, struct buf *reason);
/* Whether text has the phrase, and not as part of a longer word. */
bool intent_has_phrase(struct str text, struct str phrase);
/* Hidden characters and punctuation alike part one word from the next. */
bool intent_is_word_byte(char);

#endif
