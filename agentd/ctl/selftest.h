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

struct selftest {
	struct ctl *ctl;
	struct conf conf;
	pid_t sibling; /* an idle process, open to signals and tracing */
	struct sockaddr_in listener;
	unsigned tried;
	unsigned surprises;
};

ctl_command ctl_selftest;

/* selftest.c: a fork that dies with this process; and its wait(2) status. */
pid_t selftest_fork(void);
int selftest_wait(pid_t);

void selftest_processes(struct selftest *);
/* This one confines the caller, so it comes last. */
void selftest_sandbox(struct selftest *);

/* selftest_session.c: a real sandbox, with agentctl as its policy and log. */
struct selftest_session {
	struct ctl *ctl;
	struct hub policy;
	struct hub audit;
	struct buf read_filter;
	struct buf write_filter;
	struct buf record; /* the fields of the log's "sandbox" record */
	unsigned shell;    /* the id of the tool that runs commands */
	uint64_t calls;
};

/* Start it, and confine the caller.  If it cannot start, say why and exit. */
void selftest_session_start(struct selftest_session *, struct selftest *);
/* A command's output, which lasts until the next call. */
struct str selftest_session_run(struct selftest_session *, struct str command);
void selftest_session_end(struct selftest_session *);

#endif
