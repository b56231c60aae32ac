/* What a compaction drops, and the message that takes its place.  No I/O. */
#ifndef LLM_SUMMARY_H
#define LLM_SUMMARY_H

#include "llm-proc/history.h"

#define SUMMARY_MAX (16 * KIB)

struct summary_plan {
	size_t room; /* bytes that the whole conversation may take */
	size_t cut;  /* entries before this one go */
	size_t clip; /* results that stay are cut to this, unless it is 0 */
};

/* Keep about keep bytes of recent work.  False if there is nothing to gain. */
bool summary_plan(
    struct summary_plan *, const struct history *, size_t room, size_t keep);
/* The message that asks the model for a summary. */
void summary_ask(struct buf *, const struct summary_plan *);
/*
 * Append the fields that history_compact() needs.  If the model's summary is
 * blank, one is made from the entries themselves.
 */
void summary_record(struct buf *, const struct summary_plan *,
    const struct history *, struct str todo, struct str summary);

#endif
