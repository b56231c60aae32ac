/* Run a task on a thread, and send its messages from the main one. */
#include <errno.h>
#include <event2/event.h>
#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include "lib/text/utf8.h"
#include "tree-proc/worker.h"

#define NOTICE_MAX (32 * KIB)

/*
 * Unlike child_log(), this survives the loss of audit: the last sweep must
 * run even then.
 */
static bool
deliver(struct hub *hub, enum proc_id peer, const struct imsg *message)
{
	struct imsg answer;

	channel_send(hub, peer, message);
	if (peer != PROC_AUDIT) {
		if (channel_queued(hub, peer) > CHANNEL_HIGH_WATER / 2)
			channel_flush(hub, peer);
		return channel_is_open(hub, peer);
	}
	if (!channel_receive(hub, peer, &answer))
		return hub->channels[peer] == NULL;
	if (answer.type != MSG_log_ack)
		channel_violation(&answer, "in place of log_ack");
	return true;
}

static void
serve(int fd, short events UNUSED, void *context)
{
	struct worker *worker = context;
	const struct imsg *message;
	char byte;

	if (read(fd, &byte, 1) != 1)
		return;
	if ((message = worker->message) != NULL) {
		worker->delivered = deliver(worker->hub, worker->peer, message);
		sem_post(&worker->served);
		return;
	}
	pthread_join(worker->thread, NULL);
	worker->task = NULL;
	worker->finished(worker->hub->context);
}

static void
ring(struct worker *worker, const struct imsg *message)
{
	worker->message = message;
	if (write(worker->bell[1], "", 1) != 1)
		fatal("cannot wake the main thread: %m");
}

static void *
run(void *context)
{
	struct worker *worker = context;

	worker->task(worker->hub->context);
	ring(worker, NULL);
	return NULL;
}

void
worker_init(struct worker *worker, struct hub *hub, worker_function *finished)
{
	struct event *event;

	*worker = (struct worker){ .hub = hub, .finished = finished };
	if (pipe2(worker->bell, O_CLOEXEC) < 0 ||
	    sem_init(&worker->served, 0, 0) < 0 ||
	    (event = event_new(hub->base, worker->bell[0], EV_READ | EV_PERSIST,
		 serve, worker)) == NULL ||
	    event_add(event, NULL) < 0)
		fatal("cannot prepare a thread: %m");
}

void
worker_begin(struct worker *worker, worker_function *task)
{
	worker->task = task;
	if ((errno = pthread_create(&worker->thread, NULL, run, worker)) != 0)
		fatal("cannot start a thread: %m");
}

size_t
worker_cores(void)
{
	cpu_set_t cpus;

	if (sched_getaffinity(0, sizeof(cpus), &cpus) < 0)
		return 1;
	return (size_t)CPU_COUNT(&cpus);
}

void
worker_wait(struct worker *worker)
{
	while (worker->task != NULL)
		serve(worker->bell[0], 0, worker);
}

bool
worker_send(
    struct worker *worker, enum proc_id peer, const struct imsg *message)
{
	int error = errno;

	worker->peer = peer;
	ring(worker, message);
	while (sem_wait(&worker->served) < 0)
		continue;
	errno = error;
	return worker->delivered;
}

void
worker_notice(
    struct worker *worker, enum notice_level level, const char *format, ...)
{
	struct buf text = { 0 };
	va_list arguments;

	va_start(arguments, format);
	buf_vprintf(&text, format, arguments);
	va_end(arguments);
	worker_send(worker, PROC_AGENTD,
	    IMSG(notice, .level = level,
		.text = utf8_head(buf_str(&text), NOTICE_MAX)));
	buf_free(&text);
}

bool
worker_log(struct worker *worker, const char *event, struct buf *fields)
{
	bool ok = worker_send(worker, PROC_AUDIT,
	    IMSG(log, .event = str_from(event), .fields = buf_str(fields)));

	buf_free(fields);
	return ok;
}
