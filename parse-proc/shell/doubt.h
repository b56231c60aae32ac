/*
 * The intent check on a line: does it reach for a place that the user never
 * mentioned, or repeat a command out of network content?  Pure.
 */
#ifndef PARSE_SHELL_DOUBT_H
#define PARSE_SHELL_DOUBT_H

#include "parse-proc/shell/shell.h"

#define DOUBT_FILTER_BITS (4 * MIB)
#define DOUBT_KNOWN_MAX 1024

/* What the session has seen.  Zero it before use. */
struct doubt {
	struct buf typed;
	uint8_t *network; /* a Bloom filter of pairs of words; or NULL */
	uint64_t known[DOUBT_KNOWN_MAX]; /* hashes of commands that have run */
	struct buf last; /* those of the latest line's commands */
};

void doubt_note_network(struct doubt *, struct str);
/* The latest line has run, so its commands are no longer new. */
void doubt_note_ran(struct doubt *);
/* Append why the user should be asked, if they should. */
void doubt_line(struct doubt *, const struct shell_line *, struct str operands,
    struct buf *reason);

#endif
