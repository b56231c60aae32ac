/* agentd-job, at both ends of its socket. */
#include <sys/socket.h>
#include <sys/un.h>

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/io.h"
#include "lib/text/escape.h"
#include "tool-proc/runner/jobctl.h"

/* The socket is abstract, so that no command can remove or replace it. */
#define VARIABLE "AGENTD_JOBS"
#define NAME_OFFSET (offsetof(struct sockaddr_un, sun_path) + 1)
#define CLIENTS_MAX 16 /* a further one displaces the oldest */
#define REQUEST_MAX 64
#define ANSWER_MAX (64 * KIB)
#define USAGE \
	"usage: agentd-job list | output N | wait [N [SECONDS]] | stop N\n"
#define WAIT_PERIOD_MS 50
#define STATUS_STILL_RUNNING 124 /* as from timeout(1) */

/*
 * A request is a verb and perhaps a job's number.  The answer is one packet:
 * one of these, an exit status, and text.  agentd-job waits by asking again,
 * so the runner keeps nothing for it.
 */
enum job_answer {
	JOB_ANSWER_OUTPUT,
	JOB_ANSWER_ERROR,
	JOB_ANSWER_NOT_YET
};

struct client {
	struct jobs *jobs;
	struct watch watch;
};

struct jobctl {
	struct jobs *jobs;
	struct watch listener;
	struct client clients[CLIENTS_MAX];
	size_t next;
};

static void
jobctl_describe(struct buf *out, const struct task *job)
{
	buf_printf(out, "job %" PRIu64 "  ", job->number);
	if (job->stopped)
		buf_add_text(out, "stopped");
	else if (job->shell != 0)
		buf_add_text(out, "running");
	else
		buf_printf(out, "exit %d", job->status);
	buf_add_text(out, "  ");
	escape_line(out, str_from(job->command));
}

/* Returns whether any job is running. */
static bool
jobctl_list(const struct jobs *jobs, struct buf *out)
{
	const struct task *job;
	bool running = false;

	TAILQ_FOREACH (job, &jobs->all, entry) {
		if (job->number != 0) {
			jobctl_describe(out, job);
			buf_add_byte(out, '\n');
			running |= job->shell != 0;
		}
	}
	if (out->len == 0)
		buf_add_text(out, "no background jobs\n");
	return running;
}

static enum job_answer
jobctl_serve_job(struct task *job, struct str verb, struct reply *reply)
{
	struct buf state = { 0 };

	if (str_is(verb, "stop"))
		jobs_stop(job);
	else
		jobs_output(job, reply);
	jobctl_describe(&state, job);
	reply_remark(reply, "%s", buf_text(&state));
	buf_free(&state);
	if (!str_is(verb, "wait"))
		return JOB_ANSWER_OUTPUT;
	reply->exit_status = job->status;
	return job->shell != 0 ? JOB_ANSWER_NOT_YET : JOB_ANSWER_OUTPUT;
}

static enum job_answer
jobctl_serve(struct jobs *jobs, struct str request, struct reply *reply)
{
	struct str verb = { 0 };
	uint64_t number;
	struct task *job;

	str_split(&request, ' ', &verb);
	if ((str_is(verb, "list") || str_is(verb, "wait")) && request.len == 0)
		return jobctl_list(jobs, &reply->content) &&
			str_is(verb, "wait") ?
		    JOB_ANSWER_NOT_YET :
		    JOB_ANSWER_OUTPUT;
	if (!(str_is(verb, "output") || str_is(verb, "wait") ||
		str_is(verb, "stop")) ||
	    !str_number(request, &number) || number == 0) {
		reply_fail(reply, USAGE);
		reply->exit_status = STATUS_USAGE;
		return JOB_ANSWER_ERROR;
	}
	TAILQ_FOREACH (job, &jobs->all, entry) {
		if (job->number == number)
			return jobctl_serve_job(job, verb, reply);
	}
	reply_fail(reply,
	    "agentd-job: no job %" PRIu64 "; see agentd-job list\n", number);
	reply->exit_status = STATUS_FAILED;
	return JOB_ANSWER_ERROR;
}

static void
jobctl_hang_up(struct client *client)
{
	if (client->watch.events != 0)
		close(client->watch.fd);
	client->watch.events = 0;
}

static void
jobctl_request(void *context, short revents UNUSED)
{
	struct client *client = context;
	struct buf packet = { 0 };
	struct reply reply = { 0 };
	char request[REQUEST_MAX];
	ssize_t n = read(client->watch.fd, request, sizeof(request));

	if (n > 0) {
		buf_add_byte(&packet,
		    jobctl_serve(client->jobs,
			(struct str){ request, (size_t)n }, &reply));
		buf_add_byte(&packet, reply.exit_status);
		buf_add_str(&packet, buf_str(&reply.content));
		send(client->watch.fd, packet.ptr, packet.len, MSG_NOSIGNAL);
		buf_free(&packet);
		reply_clear(&reply);
	}
	jobctl_hang_up(client);
}

static void
jobctl_accept(void *context, short revents UNUSED)
{
	struct jobctl *jobctl = context;
	int fd = accept4(
	    jobctl->listener.fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
	struct client *client;
	struct ucred peer;

	if (fd == -1)
		return;
	/* Refuse a host process on a shared network: it has no pid here. */
	if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer,
		&(socklen_t){ sizeof(peer) }) == -1 ||
	    peer.pid == 0) {
		close(fd);
		return;
	}
	client = &jobctl->clients[jobctl->next++ % CLIENTS_MAX];
	jobctl_hang_up(client);
	loop_unwatch(jobctl->jobs->loop, &client->watch);
	client->jobs = jobctl->jobs;
	client->watch = (struct watch){ .fd = fd,
		.events = POLLIN,
		.ready = jobctl_request,
		.context = client };
	loop_watch(jobctl->jobs->loop, &client->watch);
}

/* Returns the length of the address, or 0 if the name is too long. */
static socklen_t
jobctl_address(struct sockaddr_un *address, struct str name)
{
	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	if (name.len == 0 || name.len >= sizeof(address->sun_path))
		return 0;
	memcpy(address->sun_path + 1, name.ptr, name.len);
	return (socklen_t)(NAME_OFFSET + name.len);
}

void
jobctl_listen(struct jobs *jobs, struct buf *environment)
{
	struct jobctl *jobctl = xcalloc(1, sizeof(*jobctl));
	int fd =
	    socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	struct sockaddr_un address;
	struct buf name = { 0 };
	unsigned char random[8];
	socklen_t length;

	if (getentropy(random, sizeof(random)) == -1)
		fatal("getentropy: %m");
	buf_add_text(&name, "agentd-job-");
	buf_add_hex(&name, random, sizeof(random));
	length = jobctl_address(&address, buf_str(&name));
	if (fd == -1 || bind(fd, (struct sockaddr *)&address, length) == -1 ||
	    listen(fd, CLIENTS_MAX) == -1)
		fatal("cannot listen for agentd-job: %m");
	buf_printf(environment, VARIABLE "=%s%c", buf_text(&name), '\0');
	buf_free(&name);
	jobctl->jobs = jobs;
	jobctl->listener = (struct watch){ .fd = fd,
		.events = POLLIN,
		.ready = jobctl_accept,
		.context = jobctl };
	loop_watch(jobs->loop, &jobctl->listener);
}

/* Send one request, and return the length of the answer. */
static size_t
jobctl_ask(struct str request, unsigned char answer[ANSWER_MAX])
{
	struct sockaddr_un address;
	socklen_t length = jobctl_address(&address, str_from(getenv(VARIABLE)));
	int fd = socket(AF_UNIX, SOCK_SEQPACKET, 0);
	ssize_t n;

	if (length == 0)
		fatal(VARIABLE
		    " is not set; this works only in agentd's sandbox");
	if (fd == -1 ||
	    connect(fd, (struct sockaddr *)&address, length) == -1 ||
	    !io_write_all(fd, request))
		fatal("cannot reach the runner: %m");
	if ((n = read(fd, answer, ANSWER_MAX)) < 2)
		fatal("the runner did not answer; try again");
	close(fd);
	return (size_t)n;
}

int
jobctl_main(int argc, char **argv)
{
	uint64_t seconds = UINT64_MAX, start = io_now_ms();
	unsigned char answer[ANSWER_MAX];
	struct buf request = { 0 };
	size_t length;

	if (argc == 4 && strcmp(argv[1], "wait") == 0 &&
	    str_number(str_from(argv[3]), &seconds))
		argc--;
	buf_add_text(&request, argc > 1 ? argv[1] : "list");
	for (int i = 2; i < argc; i++)
		buf_printf(&request, " %s", argv[i]);
	for (;;) {
		length = jobctl_ask(buf_str(&request), answer);
		if (answer[0] != JOB_ANSWER_NOT_YET ||
		    (io_now_ms() - start) / 1000 >= seconds)
			break;
		poll(NULL, 0, WAIT_PERIOD_MS);
	}
	buf_free(&request);
	if (!io_write_all(
		answer[0] == JOB_ANSWER_ERROR ? STDERR_FILENO : STDOUT_FILENO,
		(struct str){ (char *)answer + 2, length - 2 }))
		fatal("cannot write: %m");
	return answer[0] == JOB_ANSWER_NOT_YET ? STATUS_STILL_RUNNING :
						 answer[1];
}
