/* What a request to the proxy asks for.  Pure. */
#ifndef RUNNER_PROXY_REQUEST_H
#define RUNNER_PROXY_REQUEST_H

#include "lib/url.h"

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
