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
	const char *folder; /* -C, or NULL */
	const char *search; /* -s, or NULL */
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

/* A line of standard input, trimmed.  False at its end. */
bool ctl_read_line(struct ctl *, struct buf *line);

/* The commands.  Each returns the exit status. */
typedef int ctl_command(struct ctl *);
ctl_command ctl_list, ctl_show, ctl_verify;                       /* logs.c */
ctl_command ctl_diff, ctl_undo, ctl_redo, ctl_apply, ctl_discard; /* store.c */
ctl_command ctl_abort, ctl_prune, ctl_check, ctl_rules, ctl_home, ctl_setup;

/*
 * logs.c: make the session's project and store the current ones, or exit.  If
 * the project is gone, an empty folder can stand in for it.
 */
void ctl_enter_project(struct ctl *, const char *id, bool needs_files);

/* store.c: start agentd-tree for one job, confine, and show what it says. */
struct ctl_job {
	const char *session;
	const struct conf *conf; /* or NULL */
	enum tree_job kind;
	uint64_t argument;
	struct str paths;
};

int ctl_tree_job(struct ctl *, const struct ctl_job *);

/* usage.c: append what the state takes on disk, or nothing if that is none. */
void ctl_disk_usage(const struct ctl *, struct buf *);

#endif
