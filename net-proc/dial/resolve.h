/* Looking names up, several at a time, without holding up the event loop. */
#ifndef NET_DIAL_RESOLVE_H
#define NET_DIAL_RESOLVE_H

#include <stddef.h>

#include "lib/net/address.h"

#define RESOLVE_ADDRESSES_MAX 16

struct event_base;
struct resolver;

struct resolved {
	struct address addresses[RESOLVE_ADDRESSES_MAX]; /* the best first */
	size_t count;
	int error; /* if there is none: ENOENT, EAGAIN or ETIMEDOUT */
};

typedef void resolve_done(void *context, const struct resolved *);

/* Load what the C library will need, before confinement. */
void resolve_prepare(void);
/* Start the threads, after confinement, so that they inherit it. */
struct resolver *resolve_new(struct event_base *);
/* host is canonical.  done is called once, perhaps before this returns. */
void resolve_host(struct resolver *, const char *host, unsigned seconds,
    resolve_done *, void *context);
/* The resolver's file that is out of reach since it was replaced, or NULL. */
const char *resolve_lost_file(void);

#endif
