/* What a request to the proxy asks for.  Pure. */
#ifndef TOOL_RUNNER_PROXY_REQUEST_H
#define TOOL_RUNNER_PROXY_REQUEST_H

#include "lib/net/url.h"

struct proxy_request {
	struct authority to;
	bool tunnel; /* CONNECT */
};

/*
 * NULL, or a phrase that says what is wrong.  For a plain request, the head
 * that its origin should get is appended to forward.
 */
const char *proxy_request_parse(
    struct proxy_request *, struct buf *forward, struct str head);

#endif
