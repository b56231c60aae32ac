/*
 * What the system's and the project's rules say of the addresses that a name
 * may resolve to.  Only agentd-dial learns those, so a grant carries the
 * answer for all of them.  Nobody can be asked by then: "ask" forbids.  Pure.
 */
#ifndef POLICY_ADDRESSES_H
#define POLICY_ADDRESSES_H

#include "policy-proc/rules.h"

/*
 * The rule that forbids the permitted action to reach this address, or NULL.
 * An empty address stands for any that is not public.
 */
const struct conf_rule *addresses_rule(
    const struct rules *, const struct action *, const char *address);
/* Append each address that a rule names and forbids, with a NUL. */
void addresses_forbidden(
    struct buf *, const struct rules *, const struct action *);

#endif
