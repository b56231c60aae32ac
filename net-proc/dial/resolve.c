/*
 * getaddrinfo(3) on a few threads.  A lookup travels to a thread and back as a
 * pointer in a pipe; meanwhile the thread alone touches its answer.
 */
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <netdb.h>
#include <nss.h>
#include <pthread.h>
#include <resolv.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <unistd.h>

#include <event2/event.h>

#include "lib/base/buf.h"
#include "lib/base/events.h"
#include "net-proc/dial/resolve.h"

#define THREADS 8
#define THREAD_STACK (256 * KIB)
#define LOOKUPS_MAX 500 /* their pointers fit the smallest pipe */

struct waiter {
	LIST_ENTRY(waiter) link;
	struct event *timer;
	resolve_done *done;
	void *context;
};

/* Those who want one name share a lookup, so a slow name takes one thread. */
struct lookup {
	LIST_ENTRY(lookup) link;
	LIST_HEAD(, waiter) waiters;
	char *host;
	struct resolved answer;
};

struct resolver {
	struct event_base *base;
	LIST_HEAD(, lookup) lookups;
	size_t lookup_count;
	int questions[2];
	int answers[2];
};

static void
put_lookup(int fd, void *lookup)
{
	if (write(fd, &lookup, sizeof(lookup)) != sizeof(lookup))
		fatal("cannot pass on a lookup: %m");
}

static struct lookup *
take_lookup(int fd)
{
	void *lookup;

	while (read(fd, &lookup, sizeof(lookup)) != sizeof(lookup))
		if (errno != EINTR)
			fatal("cannot take a lookup: %m");
	return lookup;
}

/* Landlock's rule for a file does not pass to one that replaces it. */
static bool
is_lost(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return errno == EACCES;
	close(fd);
	return false;
}

const char *
resolve_lost_file(void)
{
	if (is_lost(_PATH_RESCONF))
		return _PATH_RESCONF;
	return is_lost(_PATH_HOSTS) ? _PATH_HOSTS : NULL;
}

/* The C library would take a lost file for empty, and forget its servers. */
static void
follow_configuration(void)
{
	if (is_lost(_PATH_RESCONF))
		_res.options |= RES_NORELOAD;
	else
		_res.options &= ~(unsigned long)RES_NORELOAD;
}

static void
look_up(const char *host, struct resolved *answer)
{
	const struct addrinfo hints = { .ai_socktype = SOCK_STREAM };
	struct addrinfo *list;
	int status = getaddrinfo(host, NULL, &hints, &list);

	answer->error =
	    status == EAI_NONAME || status == EAI_NODATA ? ENOENT : EAGAIN;
	if (status != 0)
		return;
	for (const struct addrinfo *one = list;
	     one != NULL && answer->count < RESOLVE_ADDRESSES_MAX;
	     one = one->ai_next)
		if (address_from_sockaddr(
			&answer->addresses[answer->count], one->ai_addr))
			answer->count++;
	freeaddrinfo(list);
}

static void *
work(void *argument)
{
	const struct resolver *resolver = argument;

	res_init();
	for (;;) {
		struct lookup *lookup = take_lookup(resolver->questions[0]);

		follow_configuration();
		look_up(lookup->host, &lookup->answer);
		put_lookup(resolver->answers[1], lookup);
	}
	return NULL;
}

static void
tell(struct waiter *waiter, const struct resolved *answer)
{
	LIST_REMOVE(waiter, link);
	event_free(waiter->timer);
	waiter->done(waiter->context, answer);
	free(waiter);
}

static void
on_timeout(evutil_socket_t fd UNUSED, short what UNUSED, void *waiter)
{
	tell(waiter, &(struct resolved){ .error = ETIMEDOUT });
}

static void
on_answer(evutil_socket_t fd, short what UNUSED, void *argument)
{
	struct resolver *resolver = argument;
	struct lookup *lookup = take_lookup(fd);
	struct waiter *waiter, *next;

	LIST_REMOVE(lookup, link);
	resolver->lookup_count--;
	for (waiter = LIST_FIRST(&lookup->waiters); waiter != NULL;
	     waiter = next) {
		next = LIST_NEXT(waiter, link);
		tell(waiter, &lookup->answer);
	}
	free(lookup->host);
	free(lookup);
}

void
resolve_prepare(void)
{
	/* Other sources need plug-ins and UNIX sockets, which are denied. */
	if (__nss_configure_lookup("hosts", "files dns") != 0)
		fatal("cannot set up the resolver");
	mallopt(M_ARENA_MAX, 1);
	res_init();
}

struct resolver *
resolve_new(struct event_base *base)
{
	struct resolver *resolver = xcalloc(1, sizeof(*resolver));
	pthread_attr_t attributes;
	pthread_t thread;

	resolver->base = base;
	if (pipe2(resolver->questions, O_CLOEXEC) != 0 ||
	    pipe2(resolver->answers, O_CLOEXEC) != 0)
		fatal("cannot make a pipe: %m");
	events_socket(base, resolver->answers[0], EV_READ, on_answer, resolver);
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, THREAD_STACK);
	for (int i = 0; i < THREADS; i++)
		if ((errno = pthread_create(
			 &thread, &attributes, work, resolver)) != 0)
			fatal("cannot start a resolver thread: %m");
	pthread_attr_destroy(&attributes);
	return resolver;
}

/* Addresses and localhost never reach a name server. */
static bool
answer_at_once(const char *host, struct resolved *answer)
{
	if (address_parse(&answer->addresses[0], host)) {
		answer->count = 1;
	} else if (address_host_is_loopback(host)) {
		address_parse(&answer->addresses[0], "127.0.0.1");
		address_parse(&answer->addresses[1], "::1");
		answer->count = 2;
	}
	return answer->count > 0;
}

static struct lookup *
find_or_start(struct resolver *resolver, const char *host)
{
	struct lookup *lookup;

	LIST_FOREACH (lookup, &resolver->lookups, link)
		if (strcmp(lookup->host, host) == 0)
			return lookup;
	if (resolver->lookup_count == LOOKUPS_MAX)
		return NULL;
	lookup = xcalloc(1, sizeof(*lookup));
	lookup->host = xstrdup(host);
	LIST_INSERT_HEAD(&resolver->lookups, lookup, link);
	resolver->lookup_count++;
	put_lookup(resolver->questions[1], lookup);
	return lookup;
}

void
resolve_host(struct resolver *resolver, const char *host, unsigned seconds,
    resolve_done *done, void *context)
{
	struct resolved answer = { .error = EAGAIN };
	struct lookup *lookup;
	struct waiter *waiter;

	if (answer_at_once(host, &answer) ||
	    (lookup = find_or_start(resolver, host)) == NULL) {
		done(context, &answer);
		return;
	}
	waiter = xcalloc(1, sizeof(*waiter));
	waiter->done = done;
	waiter->context = context;
	waiter->timer =
	    events_timer(resolver->base, seconds * 1000, on_timeout, waiter);
	LIST_INSERT_HEAD(&lookup->waiters, waiter, link);
}
