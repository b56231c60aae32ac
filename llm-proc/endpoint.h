/*
 * The way to the model server: one HTTP request at a time, over a socket from
 * agentd-dial, with the key and the user's own headers.
 */
#ifndef LLM_ENDPOINT_H
#define LLM_ENDPOINT_H

#include "imsg/channel.h"
#include "lib/conf/conf.h"
#include "lib/net/http.h"

struct endpoint_request {
	const char *url;        /* at the configured origin, without a query */
	struct str headers;     /* besides those that every request has */
	const char *key_header; /* unless "key-header" names another */
	struct str body;        /* it must last; empty for a GET */
	/* need_socket must call endpoint_dial(), and done endpoint_done(). */
	const struct http_handlers *handlers;
	/* Called in place of done if there is no connection. */
	void (*unreachable)(void *context, const struct imsg *dial_failed);
	void *context;
};

struct endpoint {
	struct hub *hub;
	const struct conf *conf;
	struct http *http;
	struct str key; /* empty if there is none */
	uint64_t dial_id;
	bool is_dialing;

	/* Of the request under way. */
	struct http_transfer *transfer;
	void (*unreachable)(void *context, const struct imsg *);
	void *context;
};

/* Before confinement. */
void endpoint_init(struct endpoint *, struct hub *, const struct conf *);
bool endpoint_sends_key(const struct endpoint *);

void endpoint_start(struct endpoint *, const struct endpoint_request *);
void endpoint_dial(struct endpoint *);
void endpoint_done(struct endpoint *);
/* Give up the request, if there is one.  No handler is called. */
void endpoint_cancel(struct endpoint *);

/* The dialer's answers. */
void endpoint_socket(struct endpoint *, const struct imsg *);
void endpoint_dial_failed(struct endpoint *, const struct imsg *);

#endif
