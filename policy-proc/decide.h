/* From actions to a verdict and its reason: rules, then the mode, then floors.
 */
#ifndef POLICY_DECIDE_H
#define POLICY_DECIDE_H

#include "policy-proc/rules.h"

/* A zeroed decision permits.  Each action added can only make it stricter. */
struct decision {
	enum verdict verdict;
	bool by_mode;       /* the mode alone gave it, so a grant may lift it */
	bool allow_private; /* a permit names the very host and port */
	struct buf rule;    /* "FILE:LINE", "mode NAME", "scope", "intent" */
	struct buf reason;  /* a phrase that names the rule too */
	struct buf remedy;  /* a statement that would permit it, or empty */
	struct buf wanted;  /* the grants that would lift the mode's asks */
};

void decide_action(
    struct decision *, const struct rules *, const struct action *);
/* Only the rules that ask or deny count, and not the mode. */
void decide_objections(
    struct decision *, const struct rules *, const struct action *);
/* Each simple command of the line, and whatever could not be analysed. */
void decide_line(struct decision *, const struct rules *,
    const struct shell_line *, struct str text);
/* Raise the verdict for a cause that is neither a rule nor the mode. */
void decide_raise(struct decision *, enum verdict, const char *rule,
    const char *reason, ...) PRINTF(4, 5);
void decide_free(struct decision *); /* leaves it zeroed */

/* Append what was decided and why, and how it could be permitted. */
void decide_explain(const struct decision *, struct buf *);

#endif
