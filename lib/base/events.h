/* libevent's events, for callers to whom a failure to make one is fatal. */
#ifndef LIB_BASE_EVENTS_H
#define LIB_BASE_EVENTS_H

#include <stdbool.h>

#include <event2/event.h>

/* A timer that is running; and a new start for one. */
struct event *events_timer(
    struct event_base *, unsigned ms, event_callback_fn, void *context);
void events_delay(struct event *, unsigned ms);

/* A lasting watch for EV_READ or EV_WRITE, enabled; and its switch. */
struct event *events_socket(
    struct event_base *, int fd, short what, event_callback_fn, void *context);
void events_enable(struct event *, bool);

#endif
