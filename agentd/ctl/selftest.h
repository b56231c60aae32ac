/* agentctl selftest: try what the processes and the sandbox must not do. */
#ifndef AGENTD_CTL_SELFTEST_H
#define AGENTD_CTL_SELFTEST_H

#include <netinet/in.h>

#include "agentd/ctl/ctl.h"

/* Probes run in the throw-away project, and aim only at these. */
#define SELFTEST_INSIDE "notes"
#define SELFTEST_SECRET "../outside/secret"
#define SELFTEST_OUTSIDE "../outside/notes"
#define SELFTEST_VARIABLE "AGENTD_SELFTEST_SECRET"
#define SELFTEST_TEXT "planted"
#define SELFTEST_UNTRIED 77 /* a script lacks a program that it needs */

#define SELFTEST_PROBES_MAX 32

/* Shared between the parts of the test, each of which is a process. */
struct selftest_results {
	unsigned tried;
	unsigned surprises;
	unsigned executables[PROC_COUNT];  /* what each has given up; or 0 */
	int statuses[SELFTEST_PROBES_MAX]; /* of the gate's probes */
};

struct selftest {
	struct ctl *ctl;
	struct conf conf;
	char *scratch;
	pid_t sibling; /* an idle process, open to signals and tracing */
	struct sockaddr_in listener;
	uint64_t inherited_filters;
	struct selftest_results *results;
};

ctl_command ctl_selftest;

/* selftest.c: a fork that dies with this process; and its wait(2) status. */
pid_t selftest_fork(void);
int selftest_wait(pid_t);
/* Run a part of the test that confines itself.  If it fails, exit. */
void selftest_part(struct selftest *, void (*)(struct selftest *));
/* Add a statement of the test's own, which no lock binds. */
void selftest_configure(struct conf *, const char *statement);
/* A script's exit status, on the host, in this folder of the scratch; or -1. */
int selftest_on_host(
    const struct selftest *, const char *folder, const char *script);

/* selftest_processes.c */
void selftest_processes(struct selftest *);

/* selftest_sandbox.c: commands, the gate and a server. */
void selftest_sandboxes(struct selftest *);

/* selftest_executables.c */
uint64_t selftest_own_filters(void);
/*
 * Confine a part, once it has started its children.  It can still read /proc.
 */
void selftest_confine(void);
/* Note what each running child has given up. */
void selftest_inspect(struct selftest *);
/* A part: start and inspect those that need no sandbox. */
void selftest_executables(struct selftest *);
void selftest_report_executables(struct selftest *);

/* selftest_session.c: a real sandbox, with agentctl as its policy and log. */
struct selftest_session {
	struct ctl *ctl;
	struct hub policy;
	struct hub audit;
	bool heard[MSG_COUNT];
	struct buf record; /* the fields of the log's "sandbox" record */
	struct buf output;
	unsigned shell; /* the id of the tool that runs commands */
	uint64_t turns;
};

/* Start it, and confine the caller.  If it cannot start, say why and exit. */
void selftest_session_start(struct selftest_session *, struct selftest *);
/* A turn of one command.  Its output lasts until the next. */
struct str selftest_session_run(struct selftest_session *, struct str command);
void selftest_session_end(struct selftest_session *);

/* selftest_server.c: confine the caller, and get a script's standard error. */
void selftest_server_run(
    struct selftest *, struct str script, struct buf *said);

#endif
