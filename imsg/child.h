/* What every child of the supervisor does alike: start, log and notify. */
#ifndef IMSG_CHILD_H
#define IMSG_CHILD_H

#include "imsg/channel.h"
#include "imsg/helper.h"

/* A child finds its channel to peer N at this descriptor plus N. */
#define CHILD_FD_BASE 3
/* With -p, some also have a pipe that hangs up as the first request begins. */
#define CHILD_HOLD_FD (CHILD_FD_BASE + PEER_COUNT)

struct conf;

/* The setup message, kept for the life of the process. */
struct setup {
	enum job job;
	unsigned flags;
	uint64_t peers; /* the PEER_BIT() of each that it has a channel to */
	char *session;
	char *project;
	char *home;
	char *folder;
	char *store;
	char *workspaces;
	char *libexec;
	char *token;
	char *state;
	char *private_home;
	struct str environment;
	struct str toolchains;
	struct str hash_key;
};

/*
 * Open the channels, and read the supervisor's setup and statements up to
 * start.  Nothing from any other peer is read.  conf may be NULL.
 */
void child_init(struct hub *, struct setup *, struct conf *, enum proc_id self,
    const struct handler *, void *context);
/* Wait on that pipe, though not for long, and close it. */
void child_hold_back(void);
/* Take the channel to one of this process's helpers, before confine(). */
void child_helper(struct helper *, const struct setup *, enum proc_id);
/* Apply a statement, which the supervisor has already checked. */
void child_statement(struct conf *, const struct imsg *);
/* Apply one of the project's limits.  It can only be lower. */
void child_limit(struct conf *, const struct imsg *);

void child_notice(struct hub *, enum notice_level, const char *, ...)
    PRINTF(3, 4);

/*
 * Write a record and wait until it is in the log, or on disk if durable.  If
 * that fails the process exits, so what follows cannot go unrecorded.  fields
 * is freed.  Without a channel to audit (JOB_CHECK, JOB_STORE) nothing is
 * written.
 */
void child_log(struct hub *, const char *event, struct buf *fields);
void child_log_durable(struct hub *, const char *event, struct buf *fields);
/* Without the wait: no tool may run before the caller's next child_log(). */
void child_log_ahead(struct hub *, const char *event, struct buf *fields);

/* Under FLAG_RESUME or FLAG_REPLAY: pass each earlier record to a handler. */
void child_records(struct hub *, imsg_handler *);

#endif
