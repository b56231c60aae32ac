/*
 * Staggered connection attempts, in the manner of RFC 8305.  These are the only
 * TCP sockets that agentd makes.
 */
#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/diag.h"
#include "lib/base/events.h"
#include "net-proc/dial/race.h"

#define STAGGER_MS 250

struct race {
	struct event_base *base;
	struct resolved to;
	unsigned port;
	struct event *attempts[RESOLVE_ADDRESSES_MAX];
	size_t started;
	size_t running;
	int error;
	struct event *stagger;
	struct event *deadline;
	race_done *done;
	void *context;
};

static int
take_socket(struct race *race, size_t index)
{
	int fd = event_get_fd(race->attempts[index]);

	event_free(race->attempts[index]);
	race->attempts[index] = NULL;
	race->running--;
	return fd;
}

static void
finish(struct race *race, int fd, const struct address *peer)
{
	for (size_t i = 0; i < race->started; i++)
		if (race->attempts[i] != NULL)
			close(take_socket(race, i));
	event_free(race->stagger);
	event_free(race->deadline);
	race->done(race->context, fd, peer, fd < 0 ? race->error : 0);
	free(race);
}

/* A refusal says more than a missing route for the other family does. */
static void
note_error(struct race *race, int error)
{
	if (race->error == 0 || error == ECONNREFUSED)
		race->error = error;
}

static int
begin_connect(const struct address *address, unsigned port)
{
	union address_socket to;
	socklen_t size = address_to_socket(&to, address, port);
	int fd, error, on = 1;

	fd = socket(
	    to.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (fd < 0)
		return -1;
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
	if (connect(fd, &to.any, size) == 0 || errno == EINPROGRESS)
		return fd;
	error = errno;
	close(fd);
	errno = error;
	return -1;
}

static void
on_connected(evutil_socket_t fd, short what UNUSED, void *argument)
{
	struct race *race = argument;
	size_t index = 0;
	int error;
	socklen_t size = sizeof(error);

	while (race->attempts[index] == NULL ||
	    event_get_fd(race->attempts[index]) != fd)
		index++;
	take_socket(race, index);
	if (getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &size) != 0)
		error = errno;
	if (error == 0) {
		finish(race, fd, &race->to.addresses[index]);
		return;
	}
	close(fd);
	note_error(race, error);
	events_delay(race->stagger, 0);
}

static void
on_stagger(evutil_socket_t fd, short what UNUSED, void *argument)
{
	struct race *race = argument;

	while (race->started < race->to.count) {
		size_t index = race->started++;

		fd = begin_connect(&race->to.addresses[index], race->port);
		if (fd >= 0) {
			race->attempts[index] = events_socket(
			    race->base, fd, EV_WRITE, on_connected, race);
			race->running++;
			events_delay(race->stagger, STAGGER_MS);
			return;
		}
		note_error(race, errno);
	}
	if (race->running == 0)
		finish(race, -1, NULL);
}

static void
on_deadline(evutil_socket_t fd UNUSED, short what UNUSED, void *argument)
{
	struct race *race = argument;

	race->error = ETIMEDOUT;
	finish(race, -1, NULL);
}

/* Make the second attempt in the other family, in case the first is broken. */
static void
mix_families(struct resolved *list)
{
	struct address *all = list->addresses;

	for (size_t i = 1; i < list->count; i++) {
		struct address other = all[i];

		if (address_is_ipv4(&other) != address_is_ipv4(&all[0])) {
			memmove(all + 2, all + 1, (i - 1) * sizeof(*all));
			all[1] = other;
			return;
		}
	}
}

void
race_start(struct event_base *base, const struct resolved *to, unsigned port,
    race_done *done, void *context)
{
	struct race *race = xcalloc(1, sizeof(*race));

	race->base = base;
	race->to = *to;
	race->port = port;
	race->done = done;
	race->context = context;
	mix_families(&race->to);
	race->stagger = events_timer(base, 0, on_stagger, race);
	race->deadline =
	    events_timer(base, RACE_SECONDS * 1000, on_deadline, race);
}
