/* Hear what the children write to standard error, and see them to their end. */
#include <sys/syscall.h>
#include <sys/wait.h>

#include <errno.h>
#include <event2/event.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "agentd/spawn.h"
#include "imsg/reaper.h"
#include "lib/base/io.h"
#include "lib/text/escape.h"

#define HEARD_MAX (256 * KIB) /* from each child; the rest is dropped */
#define LESSER_HEARD_MAX (4 * KIB)
#define EXIT_WAIT_MS 5000

static void
complain(const struct children *children, struct str line)
{
	struct buf text = { 0 };

	if (children->complaint != NULL) {
		children->complaint(children->hub->context, line);
		return;
	}
	escape_text(&text, line);
	buf_add_byte(&text, '\n');
	io_write_all(STDERR_FILENO, buf_str(&text));
	buf_free(&text);
}

/* A helper, or a process of an MCP server. */
static bool
is_lesser(const struct child *child)
{
	return child->server != NULL ||
	    (P_HELPERS & PEER_BIT(child - child->all->each)) != 0;
}

/* Such a line always begins with its name, so it passes for no other's. */
static void
pass_on(const struct child *child, struct str line)
{
	struct buf named = { 0 };

	if (child->server != NULL) {
		buf_printf(&named, "MCP server %s: ", child->server);
	} else if (is_lesser(child)) {
		buf_printf(&named, "%s: ",
		    proc_name((enum proc_id)(child - child->all->each)));
		if (str_starts(line, named.ptr))
			buf_truncate(&named, 0);
	}
	buf_add_str(&named, line);
	complain(child->all, buf_str(&named));
	buf_free(&named);
}

static void
stop_listening(struct child *child)
{
	int fd = event_get_fd(child->said);

	if (child->line.len > 0)
		pass_on(child, buf_str(&child->line));
	buf_free(&child->line);
	event_free(child->said);
	child->said = NULL;
	close(fd);
}

static void
on_said(int fd, short events UNUSED, void *context)
{
	struct child *child = context;
	char bytes[4 * KIB];
	ssize_t n = read(fd, bytes, sizeof(bytes));
	size_t end;

	if (n == 0 || (n < 0 && errno != EAGAIN && errno != EINTR))
		stop_listening(child);
	if (n <= 0 ||
	    child->heard > (is_lesser(child) ? LESSER_HEARD_MAX : HEARD_MAX))
		return;
	child->heard += (size_t)n;
	buf_add(&child->line, bytes, (size_t)n);
	while ((end = str_find(buf_str(&child->line), STR("\n"))) != STR_NONE) {
		pass_on(child, str_slice(buf_str(&child->line), 0, end));
		buf_consume(&child->line, end + 1);
	}
}

void
children_listen(struct child *child, int fd)
{
	io_nonblock(fd);
	child->said = event_new(
	    child->all->hub->base, fd, EV_READ | EV_PERSIST, on_said, child);
	if (child->said == NULL || event_add(child->said, NULL) < 0)
		fatal("cannot listen to a child");
}

/* False once the deadline has passed. */
static bool
wait_readable(int fd, uint64_t deadline)
{
	struct pollfd watched = { .fd = fd, .events = POLLIN };
	uint64_t now;

	while ((now = io_now_ms()) < deadline)
		if (poll(&watched, 1, (int)(deadline - now)) > 0)
			return true;
	return false;
}

static void
collect(struct child *child, uint64_t start)
{
	if (!wait_readable(child->pidfd, start + EXIT_WAIT_MS) &&
	    !wait_readable(child->pidfd, io_now_ms() + 2)) {
		syscall(SYS_pidfd_send_signal, child->pidfd, SIGKILL, NULL, 0);
		child->killed = true;
	}
	while (waitpid(child->pid, &child->status, 0) < 0 && errno == EINTR)
		continue;
	close(child->pidfd);
	child->pid = 0;
}

/* The reaper keeps tool's standard error open until the sandbox is gone. */
static void
hear_out(struct child *child, uint64_t start)
{
	while (child->said != NULL) {
		int fd = event_get_fd(child->said);

		if (wait_readable(fd, start + REAPER_WAIT_MS)) {
			on_said(fd, EV_READ, child);
			continue;
		}
		complain(child->all,
		    STR("agentd: the engine has not yet removed the sandbox; agentd-reaper goes on trying"));
		stop_listening(child);
	}
}

void
children_release(struct children *children)
{
	if (children->holding)
		close(children->hold);
	children->holding = false;
}

void
children_stop(struct children *children, unsigned kinds)
{
	uint64_t start = io_now_ms(), procs = kinds;

	children_release(children);
	if ((procs & P(POLICY)) != 0)
		procs |= PEER_BIT(PEER_COUNT) - PEER_BIT(PROC_COUNT);
	for (enum proc_id id = 0; id < PEER_COUNT; id++)
		if ((procs & PEER_BIT(id)) != 0 && children->each[id].pid != 0)
			channel_close(children->hub, id);
	/* A helper ends after its client, which may use it until it exits. */
	for (enum proc_id id = 0; id < PEER_COUNT; id++) {
		struct child *child = &children->each[id];
		bool helps = (P_HELPERS & PEER_BIT(id)) != 0;

		if (helps && (procs & PEER_BIT(proc_client(id))) != 0)
			procs |= PEER_BIT(id);
		if ((procs & PEER_BIT(id)) == 0 || child->pid == 0)
			continue;
		if (helps)
			syscall(SYS_pidfd_send_signal, child->pidfd, SIGKILL,
			    NULL, 0);
		collect(child, start);
	}
	for (enum proc_id id = 0; id < PEER_COUNT; id++)
		if ((procs & PEER_BIT(id)) != 0)
			hear_out(&children->each[id], start);
}

static enum status
report_ending(const struct child *child, enum proc_id id)
{
	struct buf line = { 0 };
	int code = WEXITSTATUS(child->status);
	enum status status = STATUS_FAILED;

	if (child->killed) {
		buf_printf(&line, "agentd: %s did not stop, and was killed",
		    proc_name(id));
		status = STATUS_OK;
	} else if (WIFSIGNALED(child->status)) {
		buf_printf(&line, "agentd: %s was killed by signal %d (SIG%s)",
		    proc_name(id), WTERMSIG(child->status),
		    WTERMSIG(child->status) < SIGRTMIN ?
			sigabbrev_np(WTERMSIG(child->status)) :
			"RT");
	} else if (code == STATUS_OK || code == STATUS_PEER) {
		status = STATUS_OK;
	} else if (child->heard == 0) {
		buf_printf(&line, "agentd: %s exited with status %d",
		    proc_name(id), code);
	} else if (code == STATUS_USAGE) {
		status = STATUS_USAGE;
	}
	if (line.len > 0)
		complain(child->all, buf_str(&line));
	buf_free(&line);
	return status;
}

enum status
children_verdict(struct children *children, unsigned procs)
{
	enum status worst = STATUS_OK;

	for (enum proc_id id = 0; id < PROC_COUNT; id++)
		if ((procs & ~P_HELPERS & PROC_BIT(id)) != 0) {
			enum status status =
			    report_ending(&children->each[id], id);

			if (status > worst)
				worst = status;
		}
	return worst;
}
