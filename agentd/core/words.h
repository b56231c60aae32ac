/* The paths in a typed line.  Pure. */
#ifndef AGENTD_CORE_WORDS_H
#define AGENTD_CORE_WORDS_H

#include "lib/base/buf.h"

/* Take the next word, without its quotes and backslashes. */
bool words_next(struct str *rest, struct buf *word);
/* The last word as it was typed; empty after a blank. */
struct str words_last(struct str line);
/* Append a path so that it reads back as one word. */
void words_escape(struct buf *, struct str path);
/* Append each @path once, with a NUL.  False if there are too many. */
bool words_mentions(struct str text, struct buf *paths);

#endif
