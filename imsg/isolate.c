/* A helper's work on one input, in a child that no other input meets. */
#include <sys/prctl.h>
#include <sys/wait.h>

#include <signal.h>
#include <time.h>
#include <unistd.h>

#include "imsg/helper.h"
#include "lib/base/io.h"
#include "sandbox/confine.h"

_Static_assert(HELPER_CHILD_SECONDS * 1000 < HELPER_WAIT_MS,
    "a slow input must not make the client drop its helper");

/*
 * SIGKILL, because even a child that its input has taken over cannot block it.
 */
static bool
limit_lifetime(void)
{
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL,
		.sigev_signo = SIGKILL };
	struct itimerspec delay = { .it_value.tv_sec = HELPER_CHILD_SECONDS };
	timer_t timer;

	return prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 &&
	    timer_create(CLOCK_MONOTONIC, &event, &timer) == 0 &&
	    timer_settime(timer, 0, &delay, NULL) == 0;
}

static bool
work_in_child(helper_work *work, const struct imsg *request, int fd)
{
	struct buf output = { 0 };

	close(STDIN_FILENO);
	close(STDERR_FILENO);
	if (!limit_lifetime())
		return false;
	confine_further(CONFINE_HELPER);
	return work(request, &output) && io_write_all(fd, buf_str(&output));
}

bool
helper_isolate(helper_work *work, const struct imsg *request,
    struct buf *output, size_t max)
{
	int ends[2], status = -1;
	bool whole;
	pid_t child;

	if (pipe(ends) < 0)
		return false;
	if ((child = fork()) == 0) {
		close(ends[0]);
		_exit(work_in_child(work, request, ends[1]) ? STATUS_OK :
							      STATUS_FAILED);
	}
	close(ends[1]);
	whole = io_read_all(ends[0], output, max);
	close(ends[0]);
	if (child > 0)
		waitpid(child, &status, 0);
	return whole && status == 0;
}
