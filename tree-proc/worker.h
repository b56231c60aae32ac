/*
 * One slow task at a time, on a thread of its own, while the main thread goes
 * on answering.  Only the main thread touches the channels: a task asks it to.
 */
#ifndef TREE_WORKER_H
#define TREE_WORKER_H

#include <pthread.h>
#include <semaphore.h>

#include "imsg/channel.h"

typedef void worker_function(void *context);

struct worker {
	struct hub *hub;
	worker_function *finished; /* called on the main thread */
	worker_function *task;     /* NULL when idle */
	pthread_t thread;

	int bell[2];
	sem_t served;
	/* What the task wants sent.  NULL: it has returned. */
	const struct imsg *_Atomic message;
	enum proc_id peer;
	bool delivered;
};

/* Before confinement.  Both functions get the hub's context. */
void worker_init(struct worker *, struct hub *, worker_function *finished);
void worker_begin(struct worker *, worker_function *task);
/* Outside the event loop: serve until no task is running. */
void worker_wait(struct worker *);
/* How many threads can run at once. */
size_t worker_cores(void);

/* From a task.  They wait for a slow peer, and are false if it has gone. */
bool worker_send(struct worker *, enum proc_id peer, const struct imsg *);
void worker_notice(struct worker *, enum notice_level, const char *, ...)
    PRINTF(3, 4);
/* Frees fields.  True if there is no log to write, as under agentctl. */
bool worker_log(struct worker *, const char *event, struct buf *fields);

#endif
