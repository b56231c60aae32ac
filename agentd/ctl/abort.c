/* agentctl abort: signal the process that holds a session, and see it go. */
#include <sys/syscall.h>

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "agentd/ctl/ctl.h"
#include "agentd/sessions.h"
#include "sandbox/confine.h"

#define ABORT_WAIT_MS 10000

static int
open_holder(const struct places *places, const char *id)
{
	pid_t pid = sessions_holder(places, id);
	int pidfd;

	if (pid < 0)
		fatal(
		    "session %s runs in another pid namespace; abort it there",
		    id);
	if (pid == 0)
		fatal("session %s is not running", id);
	pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
	/* The pid may have passed to a stranger before the pidfd pinned it. */
	if (sessions_holder(places, id) != pid)
		fatal("session %s is not running", id);
	if (pidfd < 0)
		fatal("cannot reach session %s: %m", id);
	return pidfd;
}

static void
send_signal(int pidfd, int number)
{
	if (syscall(SYS_pidfd_send_signal, pidfd, number, NULL, 0) < 0 &&
	    errno != ESRCH)
		fatal("cannot signal the session: %m");
}

int
ctl_abort(struct ctl *ctl)
{
	char *id =
	    sessions_find(&ctl->places, ctl->arguments[0], SESSIONS_ANYWHERE);
	struct pollfd holder = { .fd = open_holder(&ctl->places, id),
		.events = POLLIN };
	bool gone;

	confine(CONFINE_AGENTCTL);
	send_signal(holder.fd, SIGTERM);
	send_signal(holder.fd, SIGCONT); /* in case of Ctrl-Z */
	gone = poll(&holder, 1, ABORT_WAIT_MS) > 0;
	if (gone)
		ctl_printf(ctl, CTL_PLAIN, "%s: aborted\n", id);
	else
		ctl_warn(ctl,
		    "session %s was told to abort, but is not yet gone; a large checkpoint can take longer, and agentctl list shows when it has ended",
		    id);
	free(id);
	return gone ? STATUS_OK : STATUS_FAILED;
}
