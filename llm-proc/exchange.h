/* One request to the model server, and its reply as it reaches the screen. */
#ifndef LLM_EXCHANGE_H
#define LLM_EXCHANGE_H

#include "lib/net/sse.h"
#include "llm-proc/endpoint.h"
#include "llm-proc/provider.h"

#define EXCHANGE_STREAM_MAX (128 * MIB)
/* A whole reply may take this many times the limit on silence. */
#define EXCHANGE_TIME_FACTOR 10

struct exchange {
	struct hub *hub;
	struct endpoint *endpoint;
	void (*done)(void *context);
	void *context;

	struct transfer transfer;
	struct event *timer;
	bool is_silent; /* nothing of it goes to the screen */

	/* The request under way, or the last. */
	const struct provider *provider;
	uint64_t max_output;
	uint64_t started_ms;
	int status;
	int should_retry; /* the server's word: 1, -1, or 0 if it gave none */
	int64_t retry_after_ms;
	bool has_precise_delay;
	struct sse sse;
	size_t received;
	size_t events;
	struct buf body;     /* its start, until it proves to be a stream */
	bool asked_for_call; /* the last message asks for one, by itself */
	struct reply reply;
	size_t shown_text;
	size_t shown_reasoning;
};

void exchange_init(struct exchange *, struct endpoint *);

/* Forget the last reply. */
void exchange_reset(struct exchange *);
/* Send a closed body, which must stay as it is until done is called. */
void exchange_start(struct exchange *, const struct wire *, uint64_t max_output,
    void (*done)(void *), void *context);
/* In place of that: take the reply from an llm_response record. */
void exchange_play(struct exchange *, struct str record);
/* Without calling done: leave the text shown so far as a cancelled reply. */
void exchange_cancel(struct exchange *);

#endif
