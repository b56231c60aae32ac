/*
 * Comparing text as a model sees it.  Folding gives one form to what looks the
 * same: CRLF and LF; look-alike spaces, dashes and quotes; a letter whole or in
 * parts; and a hidden character and the escape that shows it.
 */
#ifndef LIB_TEXT_FOLD_H
#define LIB_TEXT_FOLD_H

#include "lib/base/buf.h"

/* Fold the first unit of text, which is not empty, and return its length. */
size_t fold_next(struct str text, uint32_t *code);
/* Append each unit's code.  The result is for comparing, not for showing. */
void fold_text(struct buf *, struct str);
/* How many bytes fold_text() gives to a code. */
size_t fold_length(uint32_t code);
bool fold_equal(struct str, struct str);
/* False if nothing that is shown like this name can be spelt otherwise. */
bool fold_may_have_twin(struct str name);

/*
 * If text has characters beyond ASCII that other lacks, append the words and
 * the first few of them, as in "U+00A0, U+0301", and return true.
 */
bool fold_name_missing(
    struct buf *, const char *words, struct str text, struct str other);

#endif
