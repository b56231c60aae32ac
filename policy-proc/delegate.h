/*
 * Delegates: conversations that each carry out one call of the user's
 * conversation.  They have its budgets and rules, and only some of its tools.
 */
#ifndef POLICY_DELEGATE_H
#define POLICY_DELEGATE_H

#include "policy-proc/conversation.h"

struct delegation {
	struct call *call; /* that it answers; NULL while this slot is free */
	struct delegate delegate;
	struct conversation conversation;
};

/* The open one with this id, or NULL. */
struct delegation *delegate_find(
    struct delegation[DELEGATES_MAX], uint64_t conversation);
/* Open one for each of the user's conversation's calls that waits for it. */
void delegate_open_waiting(
    struct delegation[DELEGATES_MAX], const struct conversation *);
void delegate_take_answer(struct delegation *, const struct imsg *prompt_done);

#endif
