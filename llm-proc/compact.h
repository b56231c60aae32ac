/* Making room: what to drop, and what to say in its place.  No I/O. */
#ifndef LLM_COMPACT_H
#define LLM_COMPACT_H

#include "llm-proc/history.h"

#define COMPACT_SUMMARY_MAX (16 * KIB)

struct compaction {
	size_t room; /* bytes that the whole conversation may take */
	size_t cut;  /* entries before this one go */
	size_t
	    clip; /* results that stay are cut to this; 0 leaves them whole */
};

/* Keep about keep bytes of recent work.  False if there is nothing to gain. */
bool compact_plan(
    struct compaction *, const struct history *, size_t room, size_t keep);
/* The message that asks the model for a summary. */
void compact_ask(struct buf *, const struct compaction *);
/*
 * Append the fields that history_trim() needs.  If the model's summary is
 * blank, one is made from the entries themselves.
 */
void compact_record(struct buf *, const struct compaction *,
    const struct history *, struct str summary);

#endif
