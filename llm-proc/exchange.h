/* One request to the model server, and its reply as it reaches the screen. */
#ifndef LLM_EXCHANGE_H
#define LLM_EXCHANGE_H

#include "imsg/channel.h"
#include "lib/net/http.h"
#include "llm-proc/provider.h"
#include "llm-proc/sse.h"

#define EXCHANGE_STREAM_MAX (128 * MIB)
/* A whole reply may take this many times the limit on silence. */
#define EXCHANGE_TIME_FACTOR 10

struct exchange {
	struct hub *hub;
	const struct conf *conf;
	struct http *http;
	struct str key; /* empty if there is none */
	void (*done)(void *context);
	void *context;

	struct event *timer;
	uint64_t dial_id;
	bool is_dialing;
	bool has_connected; /* at any time in the session */

	/* The request under way, or the last. */
	struct http_transfer *transfer;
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
	struct buf body; /* its start, until it proves to be a stream */
	struct reply reply;
	size_t shown_text;
	size_t shown_reasoning;
};

/* Before confinement. */
void exchange_init(struct exchange *, struct hub *, const struct conf *);
bool exchange_sends_key(const struct exchange *);

/* Forget the last reply. */
void exchange_reset(struct exchange *);
/* Send a closed body, which must stay as it is until done is called. */
void exchange_start(struct exchange *, const struct wire *, uint64_t max_output,
    void (*done)(void *), void *context);
/* In place of that: take the reply from an llm_response record. */
void exchange_play(struct exchange *, struct str record);
/* Without calling done: leave the text shown so far as a cancelled reply. */
void exchange_cancel(struct exchange *);

/* The dialer's answers. */
void exchange_socket(struct exchange *, const struct imsg *);
void exchange_dial_failed(struct exchange *, const struct imsg *);

#endif
