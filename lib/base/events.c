/* Make and start libevent's events, or fail. */
#include "lib/base/events.h"
#include "lib/base/diag.h"

void
events_delay(struct event *timer, unsigned ms)
{
	struct timeval delay = { ms / 1000, ms % 1000 * 1000L };

	if (timer == NULL || event_add(timer, &delay) != 0)
		fatal("cannot set a timer");
}

struct event *
events_timer(struct event_base *base, unsigned ms, event_callback_fn callback,
    void *context)
{
	struct event *timer = evtimer_new(base, callback, context);

	events_delay(timer, ms);
	return timer;
}

void
events_enable(struct event *event, bool enabled)
{
	if (event == NULL ||
	    (enabled ? event_add(event, NULL) : event_del(event)) != 0)
		fatal("cannot watch a socket");
}

struct event *
events_socket(struct event_base *base, int fd, short what,
    event_callback_fn callback, void *context)
{
	struct event *event =
	    event_new(base, fd, what | EV_PERSIST, callback, context);

	events_enable(event, true);
	return event;
}
