/*
 * Typed messages and their frames.  No I/O happens here.
 *
 * A frame is a 4-byte payload length and a 4-byte type, then the fields in the
 * table's order: a NUM as 8 bytes, BYTES as a 4-byte length, the bytes and a
 * NUL.  Integers are little-endian.  A type is its row's index in the table.
 */
#ifndef IMSG_IMSG_H
#define IMSG_IMSG_H

#include "imsg/protocol.h"
#include "lib/base/buf.h"
#include "lib/base/procs.h"

#define IMSG_HEADER 8

enum imsg_type {
#define MSG(name, from, to, bound, fd, fields) MSG_##name,
#include "imsg/messages.def"
#undef MSG
	MSG_COUNT
};

/*
 * A received message's BYTES point into its frame, last until the handler
 * returns, and are followed by a NUL; they may hold NULs too.  The receiver
 * owns fd.
 */
struct imsg {
	enum imsg_type type;
	enum proc_id from; /* known from the channel; always a kind */
	enum proc_id peer; /* the same, unless it is a server's: see procs.h */
	int fd;
	union {
		uint64_t first; /* where each message's fields begin */
#define NUM(name) uint64_t name;
#define BYTES(name) struct str name;
#define NONE char none;
#define MSG(name, from, to, bound, fd, fields) \
	struct {                               \
		fields                         \
	} name;
#include "imsg/messages.def"
#undef MSG
#undef NONE
#undef BYTES
#undef NUM
	};
};

/* IMSG(notice, .level = NOTICE_INFO, .text = text), or IMSG(cancel, 0) */
#define IMSG(name, ...)  \
	(&(struct imsg){ \
	    .type = MSG_##name, .fd = -1, .name = { __VA_ARGS__ } })

enum imsg_result {
	IMSG_COMPLETE,
	IMSG_PARTIAL, /* more bytes are needed */
	IMSG_BAD
};

const char *imsg_name(enum imsg_type);
bool imsg_has_fd(enum imsg_type);
/* Append a frame.  Fatal if the table does not allow it. */
void imsg_encode(
    struct buf *, enum proc_id from, enum proc_id to, const struct imsg *);
/*
 * Take one frame from *input.  The header is judged as soon as it is there, so
 * a bad length is never waited for.  IMSG_BAD sets *error.
 */
enum imsg_result imsg_decode(struct str *input, enum proc_id from,
    enum proc_id to, struct imsg *, const char **error);

#endif
