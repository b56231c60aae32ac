/* Frames and descriptors over a stream socket that does not block. */
#ifndef IMSG_STREAM_H
#define IMSG_STREAM_H

#include "imsg/imsg.h"

/* One read can end one frame's bytes and bring the next frame's descriptor. */
#define STREAM_FDS_IN 2
#define STREAM_FDS_OUT 256

struct imsg_stream {
	int fd;
	enum proc_id self;
	enum proc_id peer;

	struct buf in;
	size_t taken; /* bytes of in already decoded */
	int fds_in[STREAM_FDS_IN];
	size_t fds_in_count;
	bool ended; /* the peer has closed */

	struct buf out;
	size_t sent; /* bytes of out already written */
	struct imsg_passing {
		size_t offset; /* of its frame in out */
		int fd;
	} * fds_out;
	size_t fds_out_count;
};

/* Read once.  False if nothing came: the socket is empty, or has ended. */
bool imsg_stream_read(struct imsg_stream *);
/* Take the next whole message.  A broken protocol is fatal. */
bool imsg_stream_take(struct imsg_stream *, struct imsg *);
/* Give back the memory of messages that were taken. */
void imsg_stream_trim(struct imsg_stream *);

void imsg_stream_put(struct imsg_stream *, const struct imsg *, int fd);
/* Write what the socket accepts.  If the peer has gone, drop it all. */
void imsg_stream_write(struct imsg_stream *);

/* The last message taken stays readable. */
void imsg_stream_close(struct imsg_stream *);

#endif
