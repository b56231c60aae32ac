/*
 * What the user has allowed "for this session".  A grant is the very phrase
 * that they were shown, and an action is covered if it gives the same phrase.
 * A set of grants is a buf of phrases, each ending in NUL.
 */
#ifndef POLICY_GRANTS_H
#define POLICY_GRANTS_H

#include "policy-proc/rules.h"

#define GRANTS_MAX (256 * KIB)     /* in a session */
#define GRANTS_OFFER_MAX (2 * KIB) /* in one question */

/* Add the grant that would cover the action.  line is a whole command. */
void grants_want(struct buf *wanted, const struct action *, struct str line);
/* The name of the registry that a connection is to, such as @pypi; or NULL. */
const char *grants_registry(const struct action *);
bool grants_cover(const struct buf *held, const struct buf *wanted);
/* Append what a grant would add; nothing if it is too long to offer. */
void grants_offer(
    const struct buf *held, const struct buf *wanted, struct buf *);
void grants_add(struct buf *held, const struct buf *wanted);

#endif
