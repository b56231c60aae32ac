/* Ask a local server the questions of server.h.  No failure is an error. */
#ifndef LLM_PROBE_H
#define LLM_PROBE_H

#include "llm-proc/endpoint.h"
#include "llm-proc/server.h"

/* For all the GETs together; for Ollama to read a model's file; to load it. */
#define PROBE_WAIT_MS 1000
#define PROBE_MODEL_WAIT_MS 5000
#define PROBE_LOAD_WAIT_MS 300000
#define PROBE_ANSWER_MAX (2 * MIB)

struct probe {
	struct endpoint *endpoint;
	struct conf *conf; /* its server_context is set */
	struct transfer transfer;
	struct event *timer;

	/* Of the present model. */
	struct server server;
	unsigned rounds; /* of questions */
	bool was_early;  /* the model may not have been loaded yet */

	/* Of the round under way. */
	enum question question;
	struct buf body;
	struct buf answer;
	void (*done)(void *context);
	void *context;
};

void probe_init(struct probe *, struct endpoint *, struct conf *);
/* The model has changed. */
void probe_forget(struct probe *);
/*
 * There is one round before the model's first request.  If that was too early,
 * there is one more, once the model has replied.
 */
bool probe_is_due(const struct probe *, bool has_replied);
/* must_know: to guess the context would mean compacting or refusing. */
void probe_start(
    struct probe *, bool must_know, void (*done)(void *), void *context);
/* done is not called, and the round is still due. */
void probe_cancel(struct probe *);

#endif
