/*
 * Preparing text for the model: visible, bounded, and marked with its source.
 */
#ifndef LIB_TEXT_WRAP_H
#define LIB_TEXT_WRAP_H

#include "lib/base/buf.h"

#define WRAP_RESULT_MAX (32 * KIB)
#define WRAP_SOURCE_MAX 256

enum wrap_kind {
	WRAP_USER,         /* typed by the user */
	WRAP_RESULT,       /* from a tool */
	WRAP_EXTERNAL,     /* a page or an attachment */
	WRAP_INSTRUCTIONS, /* AGENTS.md */
	WRAP_NOTE          /* from agentd itself */
};

/* Append a command's output without colours; a lone CR becomes a newline. */
void wrap_uncolour(struct buf *, struct str);
/* Cut the middle out of valid UTF-8 longer than max.  True if it did. */
bool wrap_cap(struct buf *, size_t max);
/* Append revealed text between tags that it can neither close nor forge. */
void wrap_block(struct buf *, enum wrap_kind, struct str source, struct str);

#endif
