/*
 * agentd-web until it is needed.  Most sessions fetch nothing, and libcurl and
 * its libraries cost milliseconds and megabytes to load.  So this waits,
 * without reading any channel, until a peer has written, and then runs
 * agentd-fetch in its place.  That starts like any child, and is confined
 * before it reads them.
 */
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "imsg/child.h"
#include "sandbox/confine.h"
#include "sandbox/read_only.h"

/* Opened now, since an upgrade may replace it during the session. */
static int
open_program(const char *self)
{
	const char *slash = strrchr(self, '/');
	char *path;
	int fd;

	if (slash == NULL)
		fatal("must be started by agentd");
	path = xasprintf("%.*s/agentd-fetch", (int)(slash - self), self);
	if ((fd = open(path, O_PATH | O_CLOEXEC)) == -1)
		fatal("cannot run %s: %m", path);
	free(path);
	return fd;
}

/* False once the supervisor has closed its channel, where the setup waits. */
static bool
await_work(void)
{
	struct pollfd peers[] = {
		{ CHILD_FD_BASE + PROC_AGENTD, POLLRDHUP, 0 },
		{ CHILD_FD_BASE + PROC_POLICY, POLLIN, 0 },
		{ CHILD_FD_BASE + PROC_DIAL, POLLIN, 0 },
	};

	for (;;) {
		if (poll(peers, NITEMS(peers), -1) == -1)
			fatal("poll: %m");
		if (peers[0].revents != 0)
			return false;
		for (size_t i = 1; i < NITEMS(peers); i++) {
			if (peers[i].revents == POLLIN)
				return true;
			/* That peer is gone, so the session is ending. */
			if (peers[i].revents != 0)
				peers[i].fd = -1;
		}
	}
}

int
main(int argc UNUSED, char **argv)
{
	int program = open_program(argv[0]);

	confine_privileges();
	read_only_confine_waiting();
	if (!await_work())
		return STATUS_OK;
	fexecve(program, argv, environ);
	fatal("cannot run agentd-fetch: %m");
}
