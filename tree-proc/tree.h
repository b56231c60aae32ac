/* The state of agentd-tree, and its tasks. */
#ifndef TREE_TREE_H
#define TREE_TREE_H

#include "imsg/child.h"
#include "lib/conf/conf.h"
#include "lib/path/pathfilter.h"
#include "sandbox/confine.h"
#include "tree-proc/changes.h"
#include "tree-proc/gate/agreed.h"
#include "tree-proc/gate/side.h"
#include "tree-proc/git/git.h"
#include "tree-proc/helpers.h"
#include "tree-proc/journal.h"
#include "tree-proc/worker.h"

#define ABOVE_MAX 16
#define REFRESHES_MAX 256

/* In the order in which they are taken, when several are wanted. */
enum task {
	TASK_RESUME,
	TASK_START,
	TASK_BEGIN,
	TASK_REFRESH, /* bring one path in */
	TASK_CARRY,   /* carry over what file tools wrote */
	TASK_END,
	TASK_JOB,
	TASK_FINISH,
	TASK_SAVE,
	/* These two wait until they are due, and give way to any other. */
	TASK_SWEEP,  /* carry over what a command did */
	TASK_FOLLOW, /* bring changes in for a background job */
	TASK_COUNT
};

#define TASK_BIT(task) (1U << (task))

/*
 * A session starts with policy's limits and rules, and is then idle.  Each turn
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
	enum tree_job job;
	uint64_t argument;
	struct buf paths; /* each ends in NUL */
};

struct refresh {
	uint64_t id;
	char *path;
};

/* The rules for one class.  The project's can only tighten the user's. */
struct filters {
	struct pathfilter *user;
	struct pathfilter *_Atomic project; /* NULL until project_rules */
};

/* The private copy: WORKSPACES/number/tree, which is tree.agent. */
struct workspace {
	int all;         /* WORKSPACES */
	uint64_t number; /* 0 if there is none */
	int folder;      /* locked; or -1 */
	int root;        /* or -1 */
	bool is_new;     /* the first copy is not complete */
	bool is_stale;   /* it may hold what an earlier session left */
	bool is_mounted; /* agentd-tool has been told of it */
	uint64_t bytes;
	/* What is too large to copy. */
	struct paths shown, caches, left_out;
};

/* What the host would run, besides @host-run. */
struct host_run {
	struct paths links[2]; /* all that the user has, and the agent */
	bool is_known;
	struct paths targets; /* with all that is in them */
	struct paths ways;    /* the folders and links that lead to those */
};

/* Paths for a message: the first few, and how many in all. */
struct mention {
	struct buf text;
	uint64_t count;
};

struct offer;

struct tree {
	/* Fixed before any task reads them. */
	struct setup setup;
	struct conf conf;
	int project;
	int sandbox;  /* a pipe that hangs up once it is gone, or -1 */
	bool is_held; /* it was given CHILD_HOLD_FD */
	struct worker worker;
	struct filters reading, writing;
	/*
	 * The absolute paths of the folders above the project, from its
	 * repository's top down.  Their .gitignore, AGENTS.md and CLAUDE.md can
	 * be read.
	 */
	char *above[ABOVE_MAX];
	size_t above_count;

	/* Any thread's. */
	struct shared_helper diff;
	/* To change the next three, or to read them off the task. */
	pthread_mutex_t mutex;
	struct agreed agreed;
	struct paths toolchains;
	struct paths news; /* came in this turn, and not asked for since */

	/* The main thread's. */
	struct hub hub;
	enum phase phase;
	unsigned wanted; /* a bit for each task */
	enum task running;
	struct request next;
	struct refresh refreshes[REFRESHES_MAX];
	size_t refresh_count;
	struct paths written;   /* by file tools, and not yet carried over */
	bool instructions_wait; /* for the project's rules */
	bool is_dirty;          /* a call has run since the last turn ended */
	bool lingering;         /* a command may still be running */
	bool begin_is_awaited;  /* the running TASK_BEGIN is to be answered */
	struct event *timer;
	uint64_t started_ms, due_ms[TASK_COUNT];

	/* The main thread sets these, and the running task reads them. */
	atomic_bool cancel;
	atomic_bool yield;    /* a scan should stop, as other work is waiting */
	atomic_bool planning; /* mode plan */

	/* The running task's. */
	struct request request;
	enum status status;
	struct buf error;
	const char *session; /* this one, or a crashed one that is recovered */
	uint64_t turn;       /* the latest to begin */
	bool has_begun;      /* a turn has, so a command may have run */
	bool is_finished;
	bool tracks_hidden; /* some repository tracks a hidden file */
	bool planned; /* the workspace may hold what was written in planning */
	uint64_t told_in_turn; /* when the model hears of an undo; or 0 */
	struct store store;
	struct journal journal;
	struct side user, agent;
	struct workspace workspace;
	struct git *git;
	struct git_place *places; /* in path_order() */
	size_t place_count;
	struct host_run host_run;
	struct changes crossed; /* since the last account */
	size_t accounted;       /* the journal's steps, at that time */
	struct changes waiting; /* as the journal has it */
	uint64_t waiting_told;  /* a digest of what the model knows of it */
	/* The user's changes, for the model to hear of. */
	struct mention brought;
	struct paths mentioned; /* what a notice or note has named already */
	struct paths quiet;     /* the ignored folders, for TASK_FOLLOW */
	bool quiet_is_known;
	struct offer *offers;
	size_t offer_count;
	uint64_t offer_id;
};

/* schedule.c: on the main thread. */
void schedule_init(struct tree *);
void schedule_want(struct tree *, enum task);
void schedule_withdraw(struct tree *, enum task);
bool schedule_is_running(const struct tree *, enum task);
/* Answer a file_refresh. */
void schedule_send_ready(
    struct tree *, uint64_t id, const char *path, struct str error);
/* Tell the user, once, if agentd-diff has been dropped. */
void schedule_report_diff(struct tree *);

/* documents.c and preview.c: on the main thread. */
void documents_send(struct tree *);
void documents_send_instructions(struct tree *);
void preview_answer(struct tree *, const struct imsg *);

/* above.c, before confinement.  Returns how many files it adds to the list. */
size_t above_find(struct tree *, struct confine_path[3 * ABOVE_MAX]);

/* rules.c, on any thread: whether the model may read a file or folder. */
enum verdict tree_may_read(const struct tree *, struct str path);
bool tree_hides(const struct tree *, struct str path, bool is_folder);
void rules_init(struct tree *);

/* Tasks.  Those that can fail set status and error. */
worker_function turn_resume_task, turn_start_task, turn_begin_task,
    turn_refresh_task, turn_carry_task, turn_end_task, turn_finish_task,
    turn_save_task, turn_sweep_task, turn_follow_task, job_task;

/* turn.c.  Here and below, failure sets error. */
bool turn_open_journal(struct tree *);
/* Until a turn begins, what is applied belongs to the last that left work. */
void turn_recall(struct tree *);
/* Bring the user's changes in, with git's. */
bool turn_bring_in(struct tree *);
/* Store the agent's work as waiting; with crosses, only what is held. */
void turn_settle(struct tree *, bool crosses);

/* workspace.c */
/* Take a workspace that no other session has. */
bool workspace_open(struct tree *);
/* Put a crashed session's work into its store. */
void workspace_recover(struct tree *);
bool workspace_save(struct tree *);
/* Say on disk whether it may hold work that is nowhere else. */
bool workspace_own(struct tree *, bool);
void workspace_prune(struct tree *, uint64_t idle_seconds);

/* room.c */
/* Whether a path is not copied, being hidden or too large. */
bool workspace_is_absent(const struct tree *, struct str path);
/* Choose what not to copy, and take it out of both inventories. */
void room_fit(struct tree *, struct inventory *user, struct inventory *agent);
/* Tell agentd-tool what to mount. */
void room_mount(struct tree *);
/*
 * False if a folder that is shown has come to hold what the model must not see.
 */
bool room_check(struct tree *);

/* undo.c */
void undo_diff(struct tree *);
void undo_or_redo(struct tree *);
/* Tell the model of each undo and redo that it has not heard of. */
void undo_tell_model(struct tree *);

/* legacy.c: what a session of store version 1 may have left unfinished. */
bool legacy_end_step(struct tree *, struct journal *);
void legacy_recover(struct tree *);
void legacy_mention_set_aside(struct tree *);

/* account.c: tell the user what has crossed, and with_waiting what waits. */
void account_send(struct tree *, bool with_waiting);
/* Log the chosen changes, or all of them. */
bool account_log(
    struct tree *, const char *event, const struct changes *, bool chosen);
/* Append "1,204 changes", and the names that matter most. */
void account_folder(struct buf *, const struct change *, size_t count);

/* offer.c.  With all, also what was offered in an earlier turn. */
void offer_waiting(struct tree *, bool all);
void offer_withdraw(struct tree *);
void offer_answer(struct tree *, uint64_t id, bool split);

/* explain.c */
/* Set error to "what: cause; fix" from errno.  path may be empty.  False. */
bool explain_failure(struct tree *, const char *what, struct str path);
/* Make a warning of the error, if any, and clear it. */
void explain_warn(struct tree *);
/* A line of a job's output. */
void explain_say(struct tree *, const char *format, ...) PRINTF(2, 3);
/* A note for its next request.  False if there will be none. */
bool explain_to_model(struct tree *, struct str);
/* detail may be empty. */
void mention_add(struct mention *, struct str path, const char *detail);
/* The list so far, which this ends. */
const char *mention_end(struct mention *);
void mention_free(struct mention *);

#endif
