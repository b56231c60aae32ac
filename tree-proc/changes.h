/* What differs between two snapshots, and lists of such changes. */
#ifndef TREE_CHANGES_H
#define TREE_CHANGES_H

#include "tree-proc/listing.h"
#include "tree-proc/paths.h"

/* Why a change does not cross by itself.  These numbers are stored. */
enum hold {
	HOLD_NONE,
	/* Objections: to what the change is. */
	HOLD_HOST_RUN,
	HOLD_REPOSITORY,
	HOLD_HIDDEN,
	HOLD_SETUID,
	HOLD_LINK,
	HOLD_GIT_UNKNOWN,
	HOLD_RULE,
	/* It would replace or spoil the user's work. */
	HOLD_CONFLICT,
	HOLD_OPEN,
	HOLD_NOT_COPIED,
	/* Obstacles: it is the wrong moment. */
	HOLD_SWITCHED,
	HOLD_STASHED,
	HOLD_GIT_BUSY,
	HOLD_WHOLE,
	HOLD_CHANGING,
	HOLD_FAILED,
	HOLD_UNSTORED,
	HOLD_CONTENTS, /* a folder cannot go while something in it waits */
	HOLDS
};

struct change {
	char *path;
	bool has_old, has_new;
	struct node old, new; /* with no names, and no hash for a folder */

	/* The gate's.  Both lengths are of the start of path. */
	enum hold hold;
	size_t unit;    /* the shortest path by which the user can name it */
	size_t ignored; /* the ignored file or folder, or 0 */
	uint64_t turn;  /* in which new was made */
	uint64_t user, agent; /* the stamps of old and new */
	bool chosen;
};

/* In path_order(), once merged.  Zero it before use. */
struct changes {
	struct change *each;
	size_t count, room;
};

static inline const struct node *
change_old(const struct change *change)
{
	return change->has_old ? &change->old : NULL;
}

static inline const struct node *
change_new(const struct change *change)
{
	return change->has_new ? &change->new : NULL;
}

/* Whether it takes a folder away. */
static inline bool
change_empties(const struct change *change)
{
	return node_is_folder(change_old(change)) &&
	    !node_is_folder(change_new(change));
}

/*
 * One of the nodes may be NULL.  A folder comes before what it holds, and is
 * passed only if it came, went or changed its mode.  The project's path is ".".
 */
typedef void changes_visitor(void *context, struct str path,
    const struct node *old, const struct node *new);

bool changes_walk(struct store *, const struct hash *before,
    const struct hash *after, changes_visitor *, void *context);

/* Append a copy; or all that differs between two snapshots. */
void changes_add(struct changes *, const struct change *);
bool changes_add_step(struct changes *, struct store *,
    const struct hash *before, const struct hash *after);
/* Sort, and take each path from its first state to its last, if they differ. */
void changes_merge(struct changes *);
/* Whether one is worth listing: a folder is not, if what it holds is listed. */
bool changes_is_notable(const struct changes *, size_t index);
/* Drop the chosen ones. */
void changes_drop(struct changes *);
void changes_free(struct changes *);

void changes_encode(struct buf *, const struct changes *);
bool changes_decode(struct changes *, struct str);
bool changes_load(struct changes *, struct store *, const struct hash *);

#endif
