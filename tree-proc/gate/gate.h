/*
 * The gate.  A pass lists both sides, plans, and then either brings the user's
 * changes in or carries the agent's out.  It runs in a task; failure sets the
 * tree's error.
 */
#ifndef TREE_GATE_GATE_H
#define TREE_GATE_GATE_H

#include "lib/path/ignore.h"
#include "tree-proc/gate/plan.h"
#include "tree-proc/tree.h"

/* Zero it, and set the first group. */
struct pass {
	struct tree *tree;
	const char *scope; /* as in struct scan; NULL for the whole project */
	/* In: drop the agent's changes at exactly these paths.  Or NULL. */
	const struct paths *discard;
	bool resets;        /* in: drop all but what "apply source" leaves */
	bool skips_ignored; /* in: for a background job */
	bool crosses;       /* out: what is not held crosses */
	bool settles; /* out: the rest is stored, as the work that waits */
	bool yields;  /* it stops when other work is waiting */

	struct inventory user, agent;
	struct plan plan;
};

/* pass.c.  Both free the pass. */
bool pass_in(struct pass *);
bool pass_out(struct pass *);
/* With no workspace: find the user's repositories and links. */
bool pass_survey(struct tree *);
/* On any thread: whether the user's file is as it was last agreed. */
bool pass_is_current(struct tree *, const char *path);
bool pass_hides(const void *tree, struct str path, bool is_folder);
void pass_agree(struct tree *, struct agreed *updates);

/* holds.c */
void holds_note_links(struct paths *, const struct inventory *);
/* Find what the host would run, from those links and from git. */
void holds_learn(struct tree *);
/* What can be said against any change to a path.  *unit is as in a change. */
enum hold holds_of_path(
    struct tree *, struct str path, bool is_folder, size_t *unit);
/* Likewise against putting this there.  target is a link's, and else empty. */
enum hold holds_of_entry(
    struct tree *, struct str path, unsigned mode, struct str target);
/* Whether the user has a hidden file here, whatever the agent has. */
bool holds_has_hidden(struct tree *, struct position *user, const char *path);
/* Set the objection to each change of the agent's. */
void holds_object(struct tree *, struct plan *);
bool holds_is_quiet(struct str path);
/* It completes "waits, as ...". */
const char *holds_reason(enum hold);

/* ignored.c.  Zero it, set tree, and ask for paths in order. */
struct ignored {
	struct tree *tree;
	bool by_user;      /* the workspace's ignore files do not count */
	struct buf prefix; /* the project's path in the repository above it */
	struct buf folder; /* the deepest level's path */
	struct ignored_level {
		size_t len; /* of its path */
		struct ignore *rules;
		bool matched; /* a pattern matches it, or a folder above */
		size_t ignored;
	} levels[FOLDER_DEPTH_MAX + 2];
	size_t depth;
};

/* The length of the ignored file or folder that a path is or is in, or 0. */
size_t ignored_length(struct ignored *, struct str path, bool is_folder);
void ignored_free(struct ignored *);

/* inward.c.  What is done becomes GATE_AGREE. */
bool inward_folders(struct pass *); /* removals too */
bool inward_files(struct pass *);

/* outward.c.  Likewise; and what cannot be done is held. */
bool outward_carry(struct pass *);
bool outward_settle(struct pass *);
/*
 * With the store locked for writing: put what is at a path into it, and
 * describe that.  Without keeps, a file is only hashed.
 */
bool outward_capture(struct store_writer *, struct position *, const char *path,
    bool keeps, bool *exists, struct node *, uint64_t *stamp);

/* cross.c, with the store locked for writing. */
/*
 * Record the chosen changes for undo, and then make them in the user's tree.
 * Afterwards, only those that arrived are chosen, and the others are held.
 */
bool cross_changes(struct tree *, struct changes *);
/* Make them in the workspace instead, whatever it has there. */
bool cross_back(struct tree *, struct changes *);

/* waiting.c */
bool waiting_load(struct tree *);
/* With the store locked for writing. */
bool waiting_save(struct tree *);
/* Leave a file that names what waits, git's work included. */
void waiting_announce(struct tree *);
bool waiting_is_stored(const struct tree *);
/* Put the work that waits back into the workspace. */
bool waiting_resume(struct tree *);
/* Choose by paths, as in tree_job.  False if one of them names nothing. */
bool waiting_choose(struct tree *, struct str paths, bool with_held);
/* These two settle what is chosen. */
bool waiting_apply(struct tree *);
bool waiting_discard(struct tree *);

#endif
