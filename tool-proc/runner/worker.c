/* Running a slow file tool in a process of its own, which cancel kills. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "lib/base/io.h"
#include "tool-proc/runner/worker.h"

#define FRAME_MAX (64 * KIB)

/* It keeps the project as standard input, and lets go of the stream. */
static _Noreturn void
worker_main(file_tool *tool, struct request request, int output)
{
	struct reply reply = { 0 };
	struct buf frame = { 0 };

	if (dup2(request.project, STDIN_FILENO) == -1 ||
	    dup2(output, STDOUT_FILENO) == -1)
		_exit(STATUS_FAILED);
	closefrom(STDERR_FILENO + 1);
	request.project = STDIN_FILENO;
	tool(&reply, &request);
	imsg_encode(&frame, PROC_RUNNER, PROC_TOOL,
	    IMSG(run_result, .outcome = reply.outcome,
		.content = buf_str(&reply.content),
		.summary = str_from(reply.summary),
		.image = buf_str(&reply.image), .link = buf_str(&reply.link),
		.full_size = reply.full_size,
		.full_hash = str_from(reply.full_hash)));
	_exit(io_write_all(STDOUT_FILENO, buf_str(&frame)) ? STATUS_OK :
							     STATUS_FAILED);
}

static void
worker_finish(struct worker *worker, struct reply *reply)
{
	if (worker->pid != 0)
		kill(worker->pid, SIGKILL);
	loop_unwatch(worker->loop, &worker->pipe);
	close(worker->pipe.fd);
	buf_free(&worker->frame);
	worker->running = false;
	worker->answer(worker->context, reply);
}

/* False while more is to come. */
static bool
worker_receive(struct worker *worker, struct reply *reply)
{
	ssize_t n = read(
	    worker->pipe.fd, buf_reserve(&worker->frame, FRAME_MAX), FRAME_MAX);
	enum imsg_result result = IMSG_BAD;
	struct imsg message;
	const char *error;
	struct str input;

	if (n == -1 && errno == EAGAIN)
		return false;
	if (n > 0) {
		buf_commit(&worker->frame, (size_t)n);
		input = buf_str(&worker->frame);
		result = imsg_decode(
		    &input, PROC_RUNNER, PROC_TOOL, &message, &error);
	}
	if (result == IMSG_PARTIAL)
		return false;
	if (result == IMSG_BAD || message.type != MSG_run_result) {
		reply_fail(reply,
		    "the tool was killed, by a command or for want of memory");
		return true;
	}
	reply->outcome = (enum outcome)message.run_result.outcome;
	buf_add_str(&reply->content, message.run_result.content);
	reply_summarise(reply, "%s", message.run_result.summary.ptr);
	buf_add_str(&reply->image, message.run_result.image);
	buf_add_str(&reply->link, message.run_result.link);
	reply->full_size = message.run_result.full_size;
	snprintf(reply->full_hash, sizeof(reply->full_hash), "%s",
	    message.run_result.full_hash.ptr);
	return true;
}

static void
worker_ready(void *context, short revents)
{
	struct worker *worker = context;
	struct reply reply = { 0 };

	if (revents == 0)
		reply_fail(&reply,
		    "stopped after %d seconds; narrow the path or simplify the pattern",
		    WORKER_SECONDS_MAX);
	else if (!worker_receive(worker, &reply))
		return;
	worker_finish(worker, &reply);
}

void
worker_start(
    struct worker *worker, file_tool *tool, const struct request *request)
{
	struct reply reply = { 0 };
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) == -1) {
		reply_fail(&reply, "cannot start the tool: %m");
		worker->answer(worker->context, &reply);
		return;
	}
	io_nonblock(ends[0]);
	worker->pipe = (struct watch){ .fd = ends[0],
		.events = POLLIN,
		.deadline = io_now_ms() + WORKER_SECONDS_MAX * UINT64_C(1000),
		.ready = worker_ready,
		.context = worker };
	loop_watch(worker->loop, &worker->pipe);
	worker->running = true;
	if ((worker->pid = fork()) == 0)
		worker_main(tool, *request, ends[1]);
	if (worker->pid == -1) {
		worker->pid = 0;
		reply_fail(&reply,
		    "cannot start the tool: %m; the sandbox may be at its limit of "
		    "processes");
		worker_finish(worker, &reply);
	}
	close(ends[1]);
}

void
worker_cancel(struct worker *worker)
{
	if (worker->running)
		worker_finish(
		    worker, &(struct reply){ .outcome = OUTCOME_CANCELLED });
}

void
worker_reaped(struct worker *worker, pid_t pid)
{
	if (worker->pid == pid)
		worker->pid = 0;
}
