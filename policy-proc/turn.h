/* The user's conversation, and its turns: from a message to the turn's end. */
#ifndef POLICY_TURN_H
#define POLICY_TURN_H

#include "policy-proc/conversation.h"

/* How far the hooks have got in this turn. */
struct hooks {
	size_t next;      /* among conf.hooks; 0 between two rounds */
	struct buf files; /* for this round, as shell words */
	unsigned returns; /* times that they have sent the model back */
};

struct turns {
	struct conversation conversation;
	struct turn turn;         /* the latest */
	unsigned checkpoints_due; /* requests that tree has not answered */
	/* The message, while its mentions are read. */
	struct buf text;
	struct buf attachment;
	/* Its own or steering's, that are yet to be read. */
	struct buf mentions;
	bool had_checkpoint;
	struct hooks hooks;
};

/* Each takes the message of its name. */
typedef void turn_handler(struct turns *, const struct imsg *);
turn_handler turn_start, turn_steer, turn_prompt_done, turn_checkpoint_ready;
void turn_halt(struct turns *);
void turn_advance(struct turns *);

/* hooks.c: queue the event's next hook.  False once the round is over. */
bool hooks_queue(struct hooks *, struct conversation *, enum conf_hook_event);
/* After a round of before-finish: whether the model is to go on. */
bool hooks_send_back(struct hooks *, struct conversation *);

#endif
