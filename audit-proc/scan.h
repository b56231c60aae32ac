/* Reading a log from a descriptor, one line in memory at a time. */
#ifndef AUDIT_SCAN_H
#define AUDIT_SCAN_H

#include <sys/types.h>

#include "audit-proc/chain.h"

struct scan {
	int fd;
	off_t offset;
	off_t end;
	struct buf pending;
	size_t taken;
	struct chain chain;
};

/* The size of a file; fatal if it is something else, such as a pipe. */
off_t scan_size(int fd);
/* Read the first end bytes, which belong to session unless that is empty. */
void scan_init(struct scan *, int fd, off_t end, struct str session);
/* The next record; see scan->chain.problem for whether it can be trusted. */
bool scan_next(struct scan *, struct record *);
/* Read on to the end, or to the first problem. */
void scan_verify(struct scan *);
void scan_free(struct scan *);

/* Whether the last line is a session_end, judging by that line alone. */
bool scan_has_ended(int fd);

#endif
