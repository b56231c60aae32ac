/* Give up on blocked output once the session has been told to end. */
#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include "agentd/shutdown.h"

#define WRITE_WAIT_MS 1000

/* Global, because a signal handler needs them. */
static volatile sig_atomic_t begun;
static void (*libevent_handler)(int);

static void
on_signal(int number)
{
	begun = 1;
	libevent_handler(number);
}

void
shutdown_on_signal(int number)
{
	struct sigaction action;

	if (sigaction(number, NULL, &action) < 0 ||
	    action.sa_handler == SIG_IGN)
		return;
	libevent_handler = action.sa_handler;
	action.sa_handler = on_signal;
	action.sa_flags &= ~SA_RESTART;
	sigaction(number, &action, NULL);
}

bool
shutdown_has_begun(void)
{
	return begun != 0;
}

static bool
wait_for_room(int fd, int ms)
{
	return poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, ms) > 0;
}

/* A reader that has once been too slow is not waited for again. */
static bool
has_room(int fd)
{
	static int wait_ms = WRITE_WAIT_MS;

	if (wait_for_room(fd, wait_ms))
		return true;
	wait_ms = 0;
	errno = ETIMEDOUT;
	return false;
}

bool
shutdown_write(int fd, struct str rest)
{
	while (rest.len > 0) {
		size_t len = begun && rest.len > PIPE_BUF ? PIPE_BUF : rest.len;
		ssize_t n;

		if (begun && !has_room(fd))
			return false;
		if ((n = write(fd, rest.ptr, len)) >= 0)
			rest = str_slice(rest, (size_t)n, rest.len);
		else if (errno == EAGAIN)
			wait_for_room(fd, begun ? 0 : -1);
		else if (errno != EINTR)
			return false;
	}
	return true;
}
