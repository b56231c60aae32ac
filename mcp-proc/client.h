/*
 * The client's side of MCP, in both generations.  No I/O happens here.
 *
 * It probes with server/discover, which the newer generation answers.  Any
 * other outcome leads to the older handshake.  Then it lists the tools, and is
 * ready for one call at a time.  It offers the server no capability.
 */
#ifndef MCP_CLIENT_H
#define MCP_CLIENT_H

#include "mcp-proc/content.h"
#include "mcp-proc/listing.h"

struct outgoing {
	uint64_t id;        /* of a request; otherwise 0 */
	struct str body;    /* one line of JSON */
	struct str headers; /* for HTTP, each ending in LF */
	bool opens_session;
};

/* None of these may call back into the client, but for client_give_up(). */
struct client_handlers {
	void (*send)(void *context, const struct outgoing *);
	/* Nothing more is wanted in reply to this request. */
	void (*forget)(void *context, uint64_t id);
	/* Once at the start, and again if the tools may have changed. */
	void (*listed)(void *context, const struct listing *);
	void (*progress)(void *context, struct str line);
	void (*result)(void *context, const struct content *);
	void (*down)(void *context, struct str reason);
};

struct client {
	const struct client_handlers *handlers;
	void *context;
	bool over_http;

	enum {
		CLIENT_PROBING,
		CLIENT_INITIALIZING,
		CLIENT_LISTING,
		CLIENT_READY,
		CLIENT_CALLING,
		CLIENT_DOWN
	} state;
	const char *version; /* NULL until it is agreed */
	uint64_t last_id;
	uint64_t probe;   /* until it is answered, however late; then 0 */
	uint64_t awaited; /* the request of the present state, or 0 */
	size_t heard;     /* see FLOOD_MAX */
	size_t pages;
	bool stale; /* list again before the next call */
	struct listing listing;

	/* The call that waits or is under way, if tool is not empty. */
	struct buf tool;
	struct buf arguments;
	struct buf request_state; /* JSON, to be echoed */
	unsigned rounds;
};

void client_probe(struct client *);
/* The probe is slow, or has ended the server: try the older handshake. */
void client_initialize(struct client *);
/* arguments is one line of JSON.  It waits until the client is ready. */
void client_call(struct client *, struct str tool, struct str arguments);
void client_cancel(struct client *);

/* What the server has sent: a message, or a batch.  Other text is ignored. */
void client_take(struct client *, struct str text);
/* A request will get no answer.  If expired, the server never saw it. */
void client_unanswered(
    struct client *, uint64_t id, struct str why, bool expired);
void client_give_up(struct client *, const char *, ...) PRINTF(2, 3);
void client_free(struct client *);

#endif
