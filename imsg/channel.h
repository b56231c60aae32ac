/*
 * A process's channels to its peers, on libevent.
 *
 * Sending never blocks.  While more than CHANNEL_HIGH_WATER bytes wait for one
 * peer, only that peer and the supervisor are read; past CHANNEL_QUEUE_MAX the
 * session ends.  An MCP server's process holds nobody up in that way: it only
 * loses its channel.
 */
#ifndef IMSG_CHANNEL_H
#define IMSG_CHANNEL_H

#include "imsg/imsg.h"

#define CHANNEL_HIGH_WATER MIB
#define CHANNEL_QUEUE_MAX (32 * MIB)

struct channel;
struct event_base;

typedef void imsg_handler(void *context, const struct imsg *);

/*
 * A row of a process's table of handlers, which is indexed by message type:
 *
 *	[MSG_prompt] = { on_prompt, IN(PHASE_IDLE), MANY },
 *
 * A message that has no row, comes in another phase, or comes again from the
 * same sender when it may come ONCE, ends the session.
 */
struct handler {
	imsg_handler *run;
	unsigned phases;
	enum {
		ONCE,
		MANY
	} times;
};

#define IN(phase) (1U << (phase))
#define ANY_PHASE (~0U)

struct hub {
	enum proc_id self;
	struct event_base *base;
	struct channel *channels[PEER_COUNT];
	enum proc_id end; /* past the last of them that was ever open */
	const struct handler *handlers; /* MSG_COUNT rows */
	void *context;
	/*
	 * The phase of the process, or of the object that the message names.
	 * NULL if the process has only one.
	 */
	unsigned (*phase)(void *context, const struct imsg *);
	const char *const *phase_names; /* optional: for the error message */
	unsigned senders[MSG_COUNT];    /* the PROC_BIT() of each so far */
	/* Optional: called after each handler. */
	void (*handled)(void *context);
	/*
	 * Optional: a peer closed its end.  Later messages to it are dropped.
	 * A child's loop ends when the supervisor closes; for any other peer it
	 * carries on, since the supervisor is about to end the session.
	 */
	void (*closed)(void *context, enum proc_id);
	/* Optional: the same for an MCP server's process, which may end. */
	void (*server_closed)(void *context, enum proc_id);
};

void hub_init(
    struct hub *, enum proc_id self, const struct handler *, void *context);
/* Run until the supervisor closes its channel.  Returns the exit status. */
int hub_loop(struct hub *);

/* Add a channel on a stream socket, which it then owns. */
void channel_open(struct hub *, enum proc_id peer, int fd);
/* Drop what is queued and close.  Safe in a handler. */
void channel_close(struct hub *, enum proc_id peer);
bool channel_is_open(const struct hub *, enum proc_id peer);

/* The channel takes over fd, and closes it once it is sent. */
void channel_send(struct hub *, enum proc_id peer, const struct imsg *);
void channel_send_fd(
    struct hub *, enum proc_id peer, const struct imsg *, int fd);
/* To each server's process of this kind that there is a channel to. */
void channel_broadcast(struct hub *, enum proc_id kind, const struct imsg *);
/* SEND(hub, PROC_TOOL, cancel, 0) */
#define SEND(hub, peer, ...) channel_send(hub, peer, IMSG(__VA_ARGS__))

/* Bytes still queued; and a wait until there are none. */
size_t channel_queued(const struct hub *, enum proc_id peer);
void channel_flush(struct hub *, enum proc_id peer);

/* Stop or start handling a peer's messages, from the next one on. */
void channel_pause(struct hub *, enum proc_id peer, bool paused);
/* Handle now what the peer has already sent.  Does not wait. */
void channel_drain(struct hub *, enum proc_id peer);

/*
 * Wait for the peer's next message, paused or not; false at end of file.  It
 * lasts until that channel is next read.  Not for use within a handler of the
 * same channel.
 */
bool channel_receive(struct hub *, enum proc_id peer, struct imsg *);
/*
 * Likewise for one type, giving any others to their handlers meanwhile.  Also
 * false once the supervisor has closed.
 */
bool channel_await(
    struct hub *, enum proc_id peer, enum imsg_type, struct imsg *);

/* End the session over a message that is out of order or makes no sense. */
_Noreturn void channel_violation(const struct imsg *, const char *why);

#endif
