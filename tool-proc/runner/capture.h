/* Keeping the head and the tail of output of any length.  No I/O. */
#ifndef TOOL_RUNNER_CAPTURE_H
#define TOOL_RUNNER_CAPTURE_H

#include <sodium.h>

#include "imsg/protocol.h"
#include "lib/base/buf.h"

/* More output than this is cut.  The rest of 31 KiB is for our own remarks. */
#define CAPTURE_MAX (30 * KIB)

/* A zeroed capture is empty. */
struct capture {
	struct buf kept;        /* the head, then the latest bytes */
	uint64_t size;          /* of all that was added */
	uint64_t dropped_lines; /* LFs that are no longer in kept */
	bool unhashed;          /* set it if no reply will need the hash */
	/* In use once size is past CAPTURE_MAX. */
	crypto_hash_sha256_state hash;
};

/* The answer to a call.  A zeroed one is an empty success. */
struct reply {
	enum outcome outcome;
	int exit_status;
	struct buf content;
	struct buf image; /* the whole file, if it is one */
	char summary[64]; /* a few words for the screen and the log, or empty */
	/*
	 * If a link stopped the call: the path through it, and which target's.
	 */
	struct buf link;
	uint64_t target;
	uint64_t full_size; /* these two are set if content was cut */
	char full_hash[2 * crypto_hash_sha256_BYTES + 1];
};

/* It frees the reply. */
typedef void reply_handler(void *context, struct reply *);

void capture_add(struct capture *, struct str);
void capture_free(struct capture *);
/* The last line that is not blank, as a terminal would leave it. */
struct str capture_last_line(const struct capture *);
/* Append the output to a reply.  advice says how to get what is cut. */
void capture_reply(const struct capture *, struct reply *, const char *advice);

/*
 * Take text's size, as it will be once policy has escaped it, out of *room.
 * False, with *room unchanged, if it does not fit.
 */
bool reply_fits(size_t *room, struct str text);

/* Leaves it an empty success. */
void reply_clear(struct reply *);
void reply_summarise(struct reply *, const char *, ...) PRINTF(2, 3);
/* Add a line of our own, in brackets. */
void reply_remark(struct reply *, const char *, ...) PRINTF(2, 3);
void reply_fail(struct reply *, const char *, ...) PRINTF(2, 3);
/* Fail with "path: message". */
void reply_fail_at(struct reply *, struct str path, const char *, ...)
    PRINTF(3, 4);

#endif
