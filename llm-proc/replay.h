/* --replay: the model's replies come from an earlier log.  No I/O. */
#ifndef LLM_REPLAY_H
#define LLM_REPLAY_H

#include "lib/base/buf.h"

struct replay {
	/* Counted llm_response records, with an empty one before each turn. */
	struct buf script;
	size_t played; /* bytes of it */
};

void replay_add_record(struct replay *, struct str event, struct str fields);
/* Skip whatever is left of this turn. */
void replay_next_turn(struct replay *);
bool replay_has_reply(const struct replay *);
/* The fields of the turn's next reply. */
struct str replay_next_reply(struct replay *);

#endif
