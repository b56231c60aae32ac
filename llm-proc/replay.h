/* --replay: the model's replies come from an earlier log.  No I/O. */
#ifndef LLM_REPLAY_H
#define LLM_REPLAY_H

#include "lib/base/buf.h"

/* Of one conversation. */
struct replay {
	uint64_t conversation; /* its number in the log */
	/* Counted llm_response records, with an empty one before each turn. */
	struct buf script;
	size_t played; /* bytes of it */
};

/*
 * The user's conversation, then the delegates in the order in which they began.
 */
struct replays {
	struct replay *each;
	size_t count;
	size_t taken;
	struct replay none;
};

void replays_add_record(struct replays *, struct str event, struct str fields);
/* Once all records are in: that of the next conversation.  It may be empty. */
struct replay *replays_take(struct replays *);

/* Skip whatever is left of this turn. */
void replay_next_turn(struct replay *);
bool replay_has_reply(const struct replay *);
/* The fields of the turn's next reply. */
struct str replay_next_reply(struct replay *);

#endif
