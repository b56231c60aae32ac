/* An MCP server's program.  Its bytes are relayed without being read. */
#include <sys/ioctl.h>

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/io.h"
#include "tool-proc/runner/server.h"

#define CHUNK (64 * KIB)
#define UNREAD_MAX (8 * MIB)
#define ERRORS_KEPT (4 * KIB)
#define STATUS_CANNOT_RUN 126

struct server {
	struct loop *loop;
	pid_t pid;
	struct watch pipes[3]; /* by its own descriptors; fd is -1 if closed */
	struct buf unread;
	bool input_ended;
	struct buf errors;
};

static void
close_pipe(struct server *server, int which)
{
	struct watch *pipe = &server->pipes[which];

	if (pipe->fd == -1)
		return;
	loop_unwatch(server->loop, pipe);
	close(pipe->fd);
	pipe->fd = -1;
}

static void
on_input(void *context, short revents UNUSED)
{
	struct server *server = context;
	struct watch *pipe = &server->pipes[STDIN_FILENO];
	ssize_t count = write(pipe->fd, server->unread.ptr, server->unread.len);

	if (count > 0)
		buf_consume(&server->unread, (size_t)count);
	pipe->events = server->unread.len > 0 ? POLLOUT : 0;
	if ((count == -1 && errno != EAGAIN) ||
	    (server->input_ended && server->unread.len == 0))
		close_pipe(server, STDIN_FILENO);
}

/* Returns the number of bytes that it took. */
static size_t
take(struct server *server, int which)
{
	char space[CHUNK];
	ssize_t count = read(server->pipes[which].fd, space, sizeof(space));
	struct str bytes = { space, count > 0 ? (size_t)count : 0 };

	if (count == 0 || (count == -1 && errno != EAGAIN))
		close_pipe(server, which);
	else if (which == STDERR_FILENO)
		buf_add_str(&server->errors, bytes);
	else if (count > 0)
		loop_send(server->loop, IMSG(server_data, .bytes = bytes));
	if (server->errors.len > ERRORS_KEPT)
		buf_consume(&server->errors, server->errors.len - ERRORS_KEPT);
	return bytes.len;
}

static void
on_output(void *server, short revents UNUSED)
{
	take(server, STDOUT_FILENO);
}

static void
on_errors(void *server, short revents UNUSED)
{
	take(server, STDERR_FILENO);
}

/* Take what is in the pipe now: a child of the server may go on writing. */
static void
drain(struct server *server, int which)
{
	int waiting = 0;
	size_t count;

	ioctl(server->pipes[which].fd, FIONREAD, &waiting);
	while (waiting > 0 && (count = take(server, which)) > 0)
		waiting -= (int)count;
	close_pipe(server, which);
}

/* What it started goes too, since it may be started again. */
static void
finish(struct server *server, int status)
{
	kill(-1, SIGKILL);
	close_pipe(server, STDIN_FILENO);
	drain(server, STDOUT_FILENO);
	drain(server, STDERR_FILENO);
	loop_send(server->loop,
	    IMSG(server_ended, .status = (uint64_t)status,
		.errors = buf_str(&server->errors)));
	buf_free(&server->unread);
	buf_free(&server->errors);
	free(server);
}

/* Returns the server's own end. */
static int
open_pipe(struct server *server, int which)
{
	static void (*const handlers[])(
	    void *, short) = { on_input, on_output, on_errors };
	bool writes = which == STDIN_FILENO;
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) == -1)
		fatal("cannot make a pipe: %m");
	io_nonblock(ends[writes]);
	server->pipes[which] = (struct watch){ .fd = ends[writes],
		.events = writes ? 0 : POLLIN,
		.feeds_stream = which == STDOUT_FILENO,
		.ready = handlers[which],
		.context = server };
	loop_watch(server->loop, &server->pipes[which]);
	return ends[!writes];
}

struct server *
server_start(struct jobs *jobs, struct str words)
{
	struct server *server = xcalloc(1, sizeof(*server));
	struct spawn spawn = { .words = xcalloc(words.len + 1, sizeof(char *)),
		.mark = jobs->spawner.families.next_mark-- };
	struct str word;

	if (words.len == 0)
		fatal("agentd-tool sent server_start: no program");
	for (size_t i = 0; str_split(&words, '\0', &word); i++)
		spawn.words[i] = (char *)word.ptr;
	server->loop = jobs->loop;
	for (int i = 0; i < (int)NITEMS(spawn.fds); i++)
		spawn.fds[i] = open_pipe(server, i);
	if ((server->pid = spawn_start(&jobs->spawner, &spawn)) == -1) {
		buf_printf(&server->errors, "cannot start a process: %s",
		    strerror(errno));
		finish(server, STATUS_CANNOT_RUN);
		server = NULL;
	}
	for (size_t i = 0; i < NITEMS(spawn.fds); i++)
		close(spawn.fds[i]);
	free(spawn.words);
	jobs_watch_quota(jobs);
	return server;
}

void
server_feed(struct server *server, struct str bytes)
{
	if (server->pipes[STDIN_FILENO].fd == -1)
		return;
	if (server->unread.len + bytes.len > UNREAD_MAX) {
		buf_add_text(&server->errors,
		    "\nkilled, since it does not read its input");
		kill(server->pid, SIGKILL);
		close_pipe(server, STDIN_FILENO);
		return;
	}
	server->input_ended |= bytes.len == 0;
	buf_add_str(&server->unread, bytes);
	on_input(server, POLLOUT);
}

bool
server_reaped(struct server *server, pid_t pid, int wait_status)
{
	if (pid != server->pid)
		return false;
	finish(server, spawn_status(wait_status));
	return true;
}
