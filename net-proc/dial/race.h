/* Connecting to whichever of several addresses answers first. */
#ifndef NET_DIAL_RACE_H
#define NET_DIAL_RACE_H

#include "net-proc/dial/resolve.h"

#define RACE_SECONDS 20

/* A socket that does not block, and its peer; or -1, NULL and an errno. */
typedef void race_done(
    void *context, int fd, const struct address *, int error);

/* done is called once, and never before this returns. */
void race_start(struct event_base *, const struct resolved *, unsigned port,
    race_done *, void *context);

#endif
