/* The state of agentd-tree, and its tasks. */
#ifndef TREE_TREE_H
#define TREE_TREE_H

#include "imsg/child.h"
#include "lib/conf/conf.h"
#include "tree-proc/guard.h"
#include "tree-proc/journal.h"
#include "tree-proc/worker.h"

/* In the order in which they are taken, when several are wanted. */
enum task {
	TASK_RESUME,
	TASK_SCAN,
	TASK_DROP,
	TASK_BEGIN,
	TASK_END,
	TASK_JOB,
	TASK_FINISH,
	TASK_SWEEP,
	TASK_COUNT
};

/*
 * A session starts with policy's limits and scan, and is then idle.  Each turn
 * goes from there through taking, turn and ending, and back.  The supervisor
 * can finish it from any phase.  The other two jobs have one phase each.
 */
enum phase {
	PHASE_STARTING,
	PHASE_IDLE,
	PHASE_TAKING,    /* checkpoint_begin awaits its answer */
	PHASE_TURN,      /* it is answered; a failure may be retried */
	PHASE_ENDING,    /* checkpoint_end awaits its answer */
	PHASE_FINISHING, /* what policy had already sent is dropped */
	PHASE_CHECK,     /* JOB_CHECK: previews only */
	PHASE_STORE      /* JOB_STORE: agentctl's jobs only */
};

struct request {
	uint64_t turn;
	bool lingering; /* a command may outlive the turn */
	enum tree_job job;
	uint64_t argument;
};

/* What was set aside in this session, and can be put back. */
struct aside {
	char *path;
	uint64_t number; /* of its folder; 0 if it is not in the store */
	bool replaces;
	struct hash original; /* the digest of what it would replace */
};

/* Paths for a message: the first few, and how many in all. */
struct mention {
	struct buf text;
	uint64_t count;
};

struct tree {
	/* Fixed before any task reads them. */
	struct setup setup;
	struct conf conf;
	int project;
	int sandbox; /* a pipe that hangs up once it is gone, or -1 */
	struct worker worker;

	/* Any thread's. */
	struct pathfilter *_Atomic read_filter; /* NULL until scan */
	struct shared_helper diff, git;

	/* The main thread's. */
	struct hub hub;
	enum phase phase;
	unsigned wanted; /* a bit for each task */
	enum task running;
	struct request next;
	bool instructions_wait; /* for read_filter, since AGENTS.md is a link */
	bool
	    diff_saw_private; /* agentd-diff has seen a file under "ask read" */
	bool scanned;         /* masked is complete */
	bool watching;        /* a command may be running */
	struct event *timer;
	uint64_t started_ms, sweep_cost_ms, swept_ms;

	/* The main thread sets these, and the running task reads them. */
	atomic_bool cancel;
	atomic_bool orphaned; /* the supervisor has gone */

	/* The running task's. */
	struct request request;
	enum status status;
	struct buf error;
	struct store store;
	struct journal journal;
	struct guard guard;
	bool armed; /* guard is filled in, and saved */
	bool began; /* the open step is this turn's */
	bool told;  /* policy holds a note of an undo, for the next turn */
	bool lingering;
	struct identities mounted, masked;
	struct aside *asides;
	size_t aside_count;
	uint64_t aside_number;
	struct mention uncovered; /* to be listed, once */
	bool listed_uncovered;
};

/* documents.c, git_state.c and preview.c: on the main thread. */
void documents_send(struct tree *);
void documents_send_instructions(struct tree *);
void git_state_describe(struct buf *, struct tree *);
void preview_answer(struct tree *, const struct imsg *);

/* Tasks.  Those that can fail set status and error. */
void scan_task(void *tree);
void turn_resume_task(void *tree);
void turn_begin_task(void *tree);
void turn_end_task(void *tree);
void turn_drop_task(void *tree);
void turn_finish_task(void *tree);
void turn_sweep_task(void *tree);
void job_task(void *tree);

/* scan.c: whether the model may read a file.  Outside a session it may. */
enum verdict scan_may_read(const struct tree *, struct str path);

/* turn.c.  Here and below, failure sets error. */
bool turn_open_journal(struct tree *);
/* End the open step, if any; then with next, begin another from there. */
bool turn_checkpoint(struct tree *, struct journal *, const struct step *next);
/* End the open step as if it had changed nothing. */
bool turn_discard(struct tree *);

/* recover.c: sweep and end the turns of sessions that crashed. */
void recover_sessions(struct tree *);

/* aside.c */
bool aside_arm(struct tree *);
void aside_disarm(struct tree *);
bool aside_save_guard(struct tree *);
/* False if something that the host would run may remain. */
bool aside_sweep(struct tree *, struct guard *, bool thorough);
bool aside_put_back(struct tree *, uint64_t id);

/* aside_show.c: what the user sees when asked to put something back. */
void aside_show_add(struct buf *, int at, const char *name, struct str path);

/* job.c: tell the model of each undo and redo that it has not heard of. */
void job_tell_model(struct tree *);

/* explain.c */
/* Set error to "what: cause; fix" from errno.  path may be empty.  False. */
bool explain_failure(struct tree *, const char *what, struct str path);
/* detail may be empty. */
void mention_add(struct mention *, struct str path, const char *detail);
/* The list so far, which this ends. */
const char *mention_end(struct mention *);
void mention_free(struct mention *);

#endif
