/*
 * The gate's decision: from three listings (what the sides last agreed on, the
 * user's and the agent's) to what is done with each path.  Pure.
 */
#ifndef TREE_GATE_PLAN_H
#define TREE_GATE_PLAN_H

#include "tree-proc/changes.h"
#include "tree-proc/gate/agreed.h"
#include "tree-proc/gate/side.h"

enum gate_action {
	GATE_STAY,  /* each side keeps its own */
	GATE_AGREE, /* the two are the same, or are to count as that */
	GATE_IN,    /* the user's replaces the agent's */
	GATE_OUT    /* the agent's work: it crosses, unless it is held */
};

/* A path at which a side is not as agreed. */
struct difference {
	const char *path;
	/* From plan_compare(). */
	struct entry user, agent;
	bool user_changed, agent_changed;
	bool has_omitted, has_git; /* beneath it, on the user's side */
	struct difference *parent; /* the nearest above it, or NULL */

	/* Facts that the caller adds.  Lengths are as in struct change. */
	bool is_same;
	bool is_discarded;
	bool is_quiet; /* it never crosses, and nobody is told */
	bool is_left;  /* "apply source" leaves it in the workspace */
	enum hold objection, obstacle;
	uint16_t ignored, unit;

	/* From plan_decide(). */
	enum gate_action action;
	enum hold hold;
};

/* In path_order().  Zero it before use. */
struct plan {
	struct difference *each;
	size_t count, room;
};

/* scope is that of both scans.  The plan points into all three listings. */
void plan_compare(struct plan *, const struct agreed *,
    const struct inventory *user, const struct inventory *agent,
    const char *scope);
void plan_decide(struct plan *);
/* Hold what depends on something that is held.  Call it after adding a hold. */
void plan_spread(struct plan *);

#endif
