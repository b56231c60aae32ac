/*
 * One end of a stream: a socket whose bytes travel in messages.  Each side may
 * have FLOW_WINDOW bytes that the other has not yet written to its own socket,
 * so a slow reader holds up its own stream and nothing else.
 */
#ifndef LIB_NET_FLOW_H
#define LIB_NET_FLOW_H

#include "lib/base/buf.h"

/* Streams at once: from commands, and after those, to published ports. */
#define FLOW_SLOTS 256
#define FLOW_ALL_SLOTS (FLOW_SLOTS + 128)
#define FLOW_CHUNK (64 * KIB) /* bytes in a message */
#define FLOW_WINDOW (128 * KIB)

/* Zero it, then set fd, which must not block. */
struct flow {
	int fd;
	struct buf pending; /* for the socket */
	size_t in_flight;   /* sent to the other side, and not yet credited */
	size_t owed;        /* received from it, likewise */
	bool read_ended;    /* the socket has given end of file */
	bool peer_ended;    /* the other side's has */
	bool write_ended;   /* and that has been passed on */
	bool broken;        /* the socket takes nothing more */
};

bool flow_can_read(const struct flow *);
/* Read what the window allows into space; false if there is nothing to send. */
bool flow_read(struct flow *, char space[static FLOW_CHUNK], struct str *bytes);
/* Write what the socket will take.  Returns the credit to send, or 0. */
size_t flow_write(struct flow *);

/* The other side's messages.  False if they break the window or the order. */
bool flow_take_data(struct flow *, struct str bytes);
bool flow_take_credit(struct flow *, uint64_t count);

/* Nothing more can pass in either direction. */
bool flow_finished(const struct flow *);
/* Close the socket and drop what is pending. */
void flow_close(struct flow *);

#endif
