/* The state of agentd-audit, and its handlers. */
#ifndef AUDIT_AUDIT_H
#define AUDIT_AUDIT_H

#include "audit-proc/scan.h"
#include "imsg/child.h"

#define AUDIT_LOG_MAX ((off_t)4 << 30)

/* A session's log goes through these in order, and may be closed early. */
enum audit_phase {
	AUDIT_UNOPENED, /* until log_open */
	AUDIT_OPEN,     /* until session_start; only the supervisor is read */
	AUDIT_RUNNING,  /* until session_end; every process is read */
	AUDIT_ENDED,    /* until log_close; only the supervisor is read */
	AUDIT_CLOSED
};

struct audit {
	struct hub hub;
	struct setup setup;
	enum audit_phase phase;
	int log;
	off_t size;
	struct chain chain;
	struct buf line;
	int syslog; /* or -1 */
	bool syslog_failed;

	/* What records_get reads: the log as it was found, or another. */
	int earlier; /* or -1 */
	off_t earlier_size;
};

/* append.c */
void audit_hear_children(struct audit *, bool);
imsg_handler audit_on_open, audit_on_log, audit_on_close;

/* serve.c */
imsg_handler audit_on_replay, audit_on_records_get;
imsg_handler audit_on_read, audit_on_glance;

/* witness.c */
/* Send the latest record's hash to syslog, if it is there. */
void audit_witness_turn(struct audit *);
/* Likewise, for the last time. */
void audit_witness(struct audit *);

#endif
