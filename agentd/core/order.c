/*
 * Show things in the order in which they happened, although they come by
 * several channels, and however far behind we are, as after being suspended.
 *
 * The clock is the number of show_call and show_result messages that the policy
 * process has sent.  Another process says what the clock stood at when it was
 * set to work, and its channel is not read until ours has got that far.
 */
#include "agentd/core/session.h"

void
order_update(struct session *session)
{
	const struct order *order = &session->order;
	bool in_turn = session_in_turn(session) && !session->finishing;

	/*
	 * While a question is up, what cannot be shown waits with its sender.
	 */
	for (enum proc_id id = 0; id < PROC_COUNT; id++)
		if (id != PROC_POLICY && id != PROC_AUDIT)
			channel_pause(&session->hub, id,
			    session->asking != NULL ||
				(in_turn && order->awaited[id] > order->clock));
}

void
order_tick(struct session *session)
{
	session->order.clock++;
	order_update(session);
}

void
order_await(struct session *session, enum proc_id id, uint64_t clock)
{
	session->order.awaited[id] = clock;
	if (clock > session->order.clock)
		order_update(session);
}

/* What the others said before the policy process spoke is shown before it. */
void
order_catch_up(struct session *session)
{
	channel_drain(&session->hub, PROC_LLM);
	channel_drain(&session->hub, PROC_TOOL);
	channel_drain(&session->hub, PROC_TREE);
}

/* A turn's last words must be read within it, even if a question is up. */
void
order_end_turn(struct session *session)
{
	channel_pause(&session->hub, PROC_LLM, false);
	order_catch_up(session);
}
