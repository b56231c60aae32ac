/*
 * The to-do list as the model's own successful calls left it.  agentd-tool has
 * the real one; this copy is what survives a compaction.  No I/O.
 */
#ifndef LLM_AGENDA_H
#define LLM_AGENDA_H

#include "lib/base/buf.h"

#define AGENDA_ITEMS_MAX 256

struct agenda_item {
	struct buf id;
	struct buf content;
	struct buf status;
};

struct agenda {
	struct agenda_item items[AGENDA_ITEMS_MAX];
	size_t count;
};

/* Take note of a call, if it is one that changes the list. */
void agenda_observe(struct agenda *, struct str tool, struct str arguments);
/* A line an item, open ones first, in at most max bytes. */
void agenda_print(struct buf *, const struct agenda *, size_t max);
void agenda_free(struct agenda *);

#endif
