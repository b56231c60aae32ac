/* agentctl: a supervisor that starts processes for one job. */
#ifndef AGENTD_CTL_CTL_H
#define AGENTD_CTL_CTL_H

#include "agentd/children.h"
#include "agentd/settings.h"

/*
 * A command is WAITING from each request until its answer, and has then been
 * ANSWERED.  check begins by STARTING, until agentd-policy is ready.
 */
enum ctl_phase {
	CTL_STARTING,
	CTL_WAITING,
	CTL_ANSWERED
};

struct ctl {
	struct places places;
	struct settings settings;
	bool verbose;
	char **arguments; /* after the command and its flags; ends with NULL */

	struct hub hub;
	enum ctl_phase phase;
	void *command; /* the command's own state, for its handlers */
	struct children children;
	unsigned procs;
	bool lost; /* a child has gone */

	struct buf out;
	bool terminal; /* standard output is one */
	bool colour;
};

enum ctl_style {
	CTL_PLAIN = 0,
	CTL_BOLD = 1,
	CTL_DIM = 2,
	CTL_RED = 31,
	CTL_GREEN = 32,
	CTL_YELLOW = 33,
	CTL_CYAN = 36
};

/* ctl.c */
void ctl_init(struct ctl *);
/* launch.places is filled in, and the phase becomes CTL_WAITING. */
void ctl_start(struct ctl *, const struct handler *, struct launch);
imsg_handler ctl_notice;
/* Handle messages until CTL_ANSWERED.  If a child dies first, exit. */
void ctl_wait(struct ctl *);
/* Stop the children and flush.  Their failure, if any, replaces status. */
int ctl_finish(struct ctl *, int status);
/* Append to standard output, made inert.  Newlines and tabs are kept. */
void ctl_put(struct ctl *, enum ctl_style, struct str);
void ctl_printf(struct ctl *, enum ctl_style, const char *, ...) PRINTF(3, 4);
void ctl_flush(struct ctl *);
/* One inert line on standard error. */
void ctl_warn(struct ctl *, const char *, ...) PRINTF(2, 3);

/* The commands.  Each returns the exit status. */
typedef int ctl_command(struct ctl *);
ctl_command ctl_list, ctl_show, ctl_verify; /* logs.c */
ctl_command ctl_diff, ctl_undo, ctl_redo;   /* store.c */
ctl_command ctl_abort, ctl_prune, ctl_check;

/* logs.c: make the session's project the current one, or exit. */
void ctl_enter_project(struct ctl *, const char *id);
/* store.c: start agentd-tree for one job, confine, and show what it says. */
int ctl_tree_job(
    struct ctl *, const char *id, enum tree_job, uint64_t argument);

#endif
