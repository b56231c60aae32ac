/* The hash chain: extending it, and checking it.  No I/O happens here. */
#ifndef AUDIT_CHAIN_H
#define AUDIT_CHAIN_H

#include <sodium.h>

#include "audit-proc/record.h"

#define CHAIN_HASH_SIZE (2 * crypto_hash_sha256_BYTES + 1)

struct chain {
	uint64_t lines;
	int64_t records;
	char prev[CHAIN_HASH_SIZE]; /* the last line's hash */
	char hash[CHAIN_HASH_SIZE]; /* the last record's */
	bool ended;                 /* that record is session_end */
	bool unterminated;          /* the last line has no newline */

	/* The lines since that record, which a crash cut short. */
	uint64_t torn;
	crypto_hash_sha256_state torn_hash;
	bool torn_looks_whole;

	struct buf session;
	struct buf problem; /* the first sign of change; empty while sound */
	struct buf storage;
};

/* If session is empty, the first record gives it. */
void chain_init(struct chain *, struct str session);
void chain_free(struct chain *);

/*
 * Check the next line, given without its newline.  True if it is a record,
 * sound or not, which then lasts until the next call.
 */
bool chain_check(
    struct chain *, struct str line, bool terminated, struct record *);
/* There are no more lines. */
void chain_finish(struct chain *);
/* Note a problem, unless there already is one. */
void chain_fail(struct chain *, const char *, ...) PRINTF(2, 3);

/* Move past a record that was just written. */
void chain_extend(struct chain *, struct str line, struct str event);
/* Append the fields of the torn_line record that must come next. */
void chain_torn_fields(const struct chain *, struct buf *fields);

#endif
