/* One record of the log, as fields and as a line.  No I/O happens here. */
#ifndef AUDIT_RECORD_H
#define AUDIT_RECORD_H

#include "lib/base/buf.h"

#define RECORD_VERSION 1
#define RECORD_LINE_MAX (32 * MIB)
#define RECORD_FIELDS_MAX (11 * MIB)

struct record {
	int64_t version;
	int64_t seq;
	struct str ts;
	struct str session;
	struct str from;
	struct str event;
	struct str prev;
	struct str fields; /* the event's own */
};

/*
 * NULL if a peer's fields may go into a record, or else why not.  They cannot
 * stand in for the record's own, and whatever passes will read back.
 */
const char *record_check(struct str fields);
/* Append the line, without its newline; or only how line seq must begin. */
void record_format(struct buf *, const struct record *);
void record_format_start(struct buf *, int64_t seq);
/* False if it is no record.  The result points into storage. */
bool record_parse(struct record *, struct buf *storage, struct str line);

#endif
