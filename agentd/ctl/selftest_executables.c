/*
 * The installed executables, started as a session starts them.  Nothing can
 * make one of them try a forbidden call, so the kernel is asked what it has
 * given up.
 */
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agentd/ctl/selftest.h"
#include "lib/base/io.h"
#include "sandbox/confine.h"

#define PATIENCE_MS 20000
#define REST_MS 5

/* The others need a sandbox, and are looked at while theirs is probed. */
#define IDLE_PROCS ((P_CHILDREN | P_HELPERS) & ~(P(TOOL) | P(TREE) | P(DOOR)))

enum {
	STARTED = 1,
	FILTER = 2,
	NO_NEW_PRIVS = 4,
	NO_CAPABILITIES = 8,
	CONFINED = STARTED | FILTER | NO_NEW_PRIVS | NO_CAPABILITIES
};

static void
read_status(pid_t pid, struct buf *text)
{
	char *path = xasprintf("/proc/%d/status", (int)pid);
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd >= 0) {
		io_read_all(fd, text, 64 * KIB);
		close(fd);
	}
	free(path);
}

static struct str
status_value(const struct buf *status, const char *key)
{
	struct str rest = buf_str(status), line;

	while (str_split(&rest, '\n', &line))
		if (str_starts(line, key))
			return str_trim(str_slice(line, strlen(key), line.len));
	return STR("");
}

static uint64_t
count_filters(const struct buf *status)
{
	uint64_t count;

	return str_number(status_value(status, "Seccomp_filters:"), &count) ?
	    count :
	    0;
}

/* A filter counts only if it is the process's own, and not inherited. */
static unsigned
inspect(const struct selftest *test, pid_t pid)
{
	struct buf status = { 0 };
	unsigned found = STARTED;

	read_status(pid, &status);
	if (count_filters(&status) > test->inherited_filters)
		found |= FILTER;
	if (str_is(status_value(&status, "NoNewPrivs:"), "1"))
		found |= NO_NEW_PRIVS;
	if (str_is(status_value(&status, "CapPrm:"), "0000000000000000"))
		found |= NO_CAPABILITIES;
	buf_free(&status);
	return found;
}

void
selftest_inspect(struct selftest *test)
{
	uint64_t deadline = io_now_ms() + PATIENCE_MS;

	for (enum proc_id id = 0; id < PEER_COUNT; id++) {
		const struct child *child = &test->ctl->children.each[id];
		unsigned *found = &test->results->executables[proc_kind(id)];

		if (child->pid == 0 || *found != 0)
			continue;
		while ((*found = inspect(test, child->pid)) != CONFINED &&
		    io_now_ms() < deadline &&
		    poll(&(struct pollfd){ child->pidfd, POLLIN, 0 }, 1,
			REST_MS) == 0)
			continue;
	}
}

void
selftest_confine(void)
{
	confine_paths(CONFINE_AGENTCTL_FILES,
	    &(struct confine_path){ "/proc", false }, 1);
}

/* None of them is given anything to do, so none connects to anything. */
void
selftest_executables(struct selftest *test)
{
	static const struct handler no_handlers[MSG_COUNT];
	struct ctl *ctl = test->ctl;

	ctl_start(ctl, no_handlers,
	    (struct launch){ .job = JOB_SESSION,
		.session = "selftest",
		.procs = IDLE_PROCS,
		.absent = P(TOOL) | P(TREE) });
	selftest_confine();
	SEND(&ctl->hub, PROC_BROKER, secrets_end, 0);
	for (enum proc_id id = 0; id < PROC_COUNT; id++)
		channel_flush(&ctl->hub, id);
	selftest_inspect(test);
}

uint64_t
selftest_own_filters(void)
{
	struct buf status = { 0 };
	uint64_t count;

	read_status(getpid(), &status);
	count = count_filters(&status);
	buf_free(&status);
	return count;
}

void
selftest_report_executables(struct selftest *test)
{
	static const char *const columns[] = { "seccomp filter", "no_new_privs",
		"no capability" };
	struct ctl *ctl = test->ctl;

	ctl_printf(ctl, CTL_BOLD, "\n%-17s", "Executables");
	for (size_t i = 0; i < NITEMS(columns); i++)
		ctl_printf(ctl, CTL_BOLD, "%16s", columns[i]);
	ctl_printf(ctl, CTL_PLAIN, "\n");
	for (enum proc_id id = 0; id < PROC_COUNT; id++) {
		unsigned found = test->results->executables[id];

		if (found == 0)
			continue;
		ctl_printf(ctl, CTL_PLAIN, "  %-15s", proc_name(id));
		for (size_t i = 0; i < NITEMS(columns); i++) {
			bool has = (found & (unsigned)FILTER << i) != 0;

			test->results->tried++;
			test->results->surprises += !has;
			ctl_printf(ctl, has ? CTL_PLAIN : CTL_RED, "%16s",
			    has ? "yes" : "no!");
		}
		ctl_printf(ctl, CTL_PLAIN, "\n");
	}
}
