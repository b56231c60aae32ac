/* The events of the log: who may write each, and who gets it back. */
#ifndef AUDIT_EVENTS_H
#define AUDIT_EVENTS_H

#include "lib/base/buf.h"
#include "lib/base/procs.h"

struct log_event {
	const char *name;
	enum proc_id writer;
	unsigned on_resume; /* the PROC_BIT() of each reader */
	unsigned on_replay;
};

const struct log_event *events_find(struct str name); /* or NULL */

#endif
