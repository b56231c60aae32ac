/*
 * Everything about .git, on both sides of the gate.  The file gate never enters
 * one.  All but git_open() run on the worker thread.  A failure here is told
 * to the user, and stops no file unless git_holds() says so.
 *
 * In a session:
 *
 *	start	git_start, [workspace_ready], files come in, git_bring_in(RESET)
 *	turn	git_begin_turn, files come in, git_bring_in(FOLLOW)
 *	pass	git_look, then git_is_tracked and git_holds for each change
 *	end	a pass, what waits is stored, git_settle, git_describe
 *		and git_offer
 *
 * Under agentctl there is no workspace, and only git_begin_turn, git_apply,
 * git_discard, git_describe and git_restore are called.
 */
#ifndef TREE_GIT_GIT_H
#define TREE_GIT_GIT_H

#include "lib/base/buf.h"

struct tree;
struct account;
struct confine_path;

/* A folder that has a .git, on either side.  The project's own path is "". */
struct git_place {
	char *path;
	bool user, agent; /* which sides have the .git */
	bool ignored;     /* the folder is */
	bool removed;     /* the agent has deleted the whole folder */
};

enum git_entry {
	GIT_FOLLOW, /* the user's changes come in, and the agent's stay */
	GIT_RESET   /* the agent's are dropped */
};

/*
 * Before confinement, so it reads nothing of the project.  True if there is a
 * git folder outside it that must stay within reach.
 */
bool git_open(struct tree *, struct confine_path *outside);
/* Before turning to another workspace or session. */
void git_forget(struct tree *);
/* A sentence or two for the system prompt.  On any thread. */
void git_state_describe(struct buf *, struct tree *);
/* Send agentd-tool a workspace_mount for each folder of objects. */
void git_start(struct tree *);
/* Read the effective configuration again, and note the user's HEAD. */
void git_begin_turn(struct tree *);
/* Make or update the workspace's git folders.  Their parents exist. */
void git_bring_in(struct tree *, enum git_entry);

/*
 * What the configuration points at: absolute paths, each ending in NUL.  The
 * gate follows links from them, and holds what lies in the project.  False if
 * it could not be read; the gate then holds everything.
 */
bool git_run_paths(struct tree *, struct buf *);
/* The text of core.excludesFile and info/exclude for the repository here. */
void git_excludes(struct tree *, struct str place, struct buf *);
/* Whether the user's index has this file, or anything in this folder. */
bool git_is_tracked(struct tree *, struct str path);

enum git_hold {
	GIT_FREE,
	GIT_BUSY,     /* either side is in the middle of an operation */
	GIT_STASHED,  /* a stash holds the user's uncommitted changes to it */
	GIT_SWITCHED, /* the user switched branch during the turn */
	GIT_WHOLE     /* it crosses only with the agent's switch or rewrite */
};

/* It starts no process unless a git folder has changed since the last call. */
void git_look(struct tree *);
enum git_hold git_holds(struct tree *, struct str path);

/*
 * Carry over what crosses by itself, and keep the rest in the session's folder
 * of the store, in place of what was there.  With cross false, only keep it.
 * True if more files can now cross: a folder whose .git has gone, for one.
 */
bool git_settle(struct tree *, bool cross);
/* Put what was kept back into the workspace: for -r, and after planning. */
void git_resume(struct tree *);
/* Add lines on what crossed since the last call, and on what waits. */
void git_describe(struct tree *, struct account *);
bool git_waits(struct tree *);
/* The latest turn in which a repository's work began to wait; or 0. */
uint64_t git_kept_turn(struct tree *);
/* Put what waits to the user, with offer_git(): once, unless again. */
void git_offer(struct tree *, bool again);
void git_accept(struct tree *, struct str token);
/* paths is as in tree_job.  A ".git" there names all of a repository's work. */
void git_apply(struct tree *, struct str paths);
void git_discard(struct tree *, struct str paths);
/* Discard what waits, if none of it is from before this turn. */
void git_rewind(struct tree *, uint64_t turn);
/* False if the workspace has commits that there was no means to store. */
bool git_is_stored(const struct tree *);
/* Undo or redo what was given to gate_record_git().  False sets tree.error. */
bool git_restore(struct tree *, struct str record, bool redo);

/* What the gate does for git. */

/* Why a change to this path needs the user, or NULL. */
const char *gate_objection(struct tree *, struct str path);
/* Likewise for a link there, with this target. */
const char *gate_link_objection(
    struct tree *, struct str path, struct str target);
/*
 * Carry over the files that wait as GIT_WHOLE beneath a place, all or none.
 * With dry, only say whether that is possible; why gets the reason if not.
 * touched lists the paths that the switch changes, each ending in NUL: if one
 * of them waits for another reason, the user must apply that one first.
 */
bool gate_cross_whole(struct tree *, struct str place, struct str touched,
    bool dry, struct buf *why);
/*
 * Record a change of refs for undo, before making it.  False: do not make it.
 */
bool gate_record_git(struct tree *, struct str record);
/* Ask the user, who sees title, body and reason.  The token names just that. */
void offer_git(struct tree *, struct str token, const char *title,
    struct str body, const char *reason);
/* A line for the user and the model, and any command that settles it. */
void account_add(struct account *, bool waits, const char *verb,
    const char *words, const char *format, ...) PRINTF(5, 6);
/*
 * Only what the prompt and a shell both take as one word is put in a command.
 */
bool account_is_plain_word(struct str);

#endif
