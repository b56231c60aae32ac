/*
 * The head of an HTTP/1 request, for the proxy and the broker.  Pure, and
 * strict wherever two readers could disagree.
 */
#ifndef LIB_NET_REQUEST_H
#define LIB_NET_REQUEST_H

#include "lib/base/buf.h"

#define REQUEST_HEAD_MAX (32 * KIB)
#define REQUEST_METHOD_MAX 32

/* All of it points into the parsed bytes. */
struct request {
	struct str method; /* capital letters and - */
	struct str target;
	bool old_version;   /* HTTP/1.0 */
	struct str headers; /* checked lines, for request_next_header() */
};

/* The length of the head, with its blank line, or 0 if it is not all there. */
size_t request_head_length(struct str);
/* NULL, or a phrase that says what is wrong. */
const char *request_parse(struct request *, struct str head);
/* The value is trimmed. */
bool request_next_header(struct str *rest, struct str *name, struct str *value);
/* Whether a name is in a list that ends with NULL, in any case. */
bool request_name_in(struct str name, const char *const *);

/* Append a whole response that explains a failure and ends the connection. */
void request_refuse(struct buf *, unsigned status, struct str why);

#endif
