/* From actions to a verdict and a reason, by the rules and the mode.  Pure. */
#ifndef POLICY_DECISION_H
#define POLICY_DECISION_H

#include "policy-proc/rules.h"

/* It starts zeroed, as VERDICT_NONE.  Whatever is added can only tighten it. */
struct decision {
	enum verdict verdict;
	bool by_mode;       /* the mode alone gave it, so a grant may lift it */
	bool allow_private; /* a permit names the very host and port */
	struct buf rule;    /* "FILE:LINE", "mode NAME", "scope", "intent" */
	struct buf reason;  /* a phrase that names the rule too */
	struct buf remedy;  /* a statement that would permit it, or empty */
	struct buf wanted;  /* the grants that would lift the mode's asks */
	/* The permits that would lift them for good, each on a line. */
	struct buf always;
	bool not_always; /* one of those asks has no such permit */
};

void decision_add(
    struct decision *, const struct rules *, const struct action *);
/* Only the rules that ask or deny count, and not the mode. */
void decision_add_objections(
    struct decision *, const struct rules *, const struct action *);
/* Each simple command of the line, and whatever could not be analysed. */
void decision_add_line(struct decision *, const struct rules *,
    const struct line *, struct str text);
/* Raise the verdict for a cause that is neither a rule nor the mode. */
void decision_raise(struct decision *, enum verdict, const char *rule,
    const char *reason, ...) PRINTF(4, 5);
/* In place of the mode's ask, for a command that will run read-only. */
void decision_permit_looking(struct decision *, const struct conf *);
void decision_free(struct decision *); /* leaves it zeroed */

#endif
