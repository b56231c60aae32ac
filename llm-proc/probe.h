/* Ask a local server the questions of server.h.  No failure is an error. */
#ifndef LLM_PROBE_H
#define LLM_PROBE_H

#include "llm-proc/endpoint.h"
#include "llm-proc/server.h"

#define PROBE_WAIT_MS 1000        /* for all the answers together */
#define PROBE_OLLAMA_WAIT_MS 5000 /* for Ollama to read the model's file */
#define PROBE_ANSWER_MAX (2 * MIB)

struct probe {
	struct endpoint *endpoint;
	struct conf *conf; /* its server_context is set */
	struct event *timer;

	/* Of the present model. */
	struct server server;
	unsigned rounds; /* of questions */
	bool was_early;  /* the server was down, or may not have had the model
	                    loaded */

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
void probe_start(struct probe *, void (*done)(void *), void *context);
/* done is not called, and the round is still due. */
void probe_cancel(struct probe *);

#endif
