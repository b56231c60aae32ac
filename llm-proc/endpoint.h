/*
 * The way to the model server: HTTP requests over sockets from agentd-dial,
 * with the key and the user's own headers.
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
	/* need_socket must call transfer_dial(), and done transfer_done(). */
	const struct http_handlers *handlers;
	/* Called in place of done if there is no connection. */
	void (*unreachable)(void *context, const struct imsg *dial_failed);
	void *context;
};

struct endpoint {
	struct hub *hub;
	const struct conf *conf;
	struct http *http;
	struct str key;     /* empty if there is none */
	bool has_connected; /* at any time in the session */
	uint64_t last_dial_id;
	struct transfer *transfers; /* a list of all, idle ones too */
};

/* It carries one request at a time, and lasts as long as the process. */
struct transfer {
	struct endpoint *endpoint;
	struct transfer *next;
	struct http_transfer *http;
	uint64_t dial_id; /* of the socket that it waits for, or 0 */
	void (*unreachable)(void *context, const struct imsg *);
	void *context;
};

/* Before confinement. */
void endpoint_init(struct endpoint *, struct hub *, const struct conf *);
bool endpoint_sends_key(const struct endpoint *);

void transfer_init(struct transfer *, struct endpoint *);
void transfer_start(struct transfer *, const struct endpoint_request *);
void transfer_dial(struct transfer *);
void transfer_done(struct transfer *);
/* Give up the request, if there is one.  No handler is called. */
void transfer_cancel(struct transfer *);

/* The dialer's answers. */
void endpoint_socket(struct endpoint *, const struct imsg *);
void endpoint_dial_failed(struct endpoint *, const struct imsg *);

#endif
