/*
 * HTTP and verified HTTPS, by libcurl on libevent, for a process that can open
 * nothing and is handed connected sockets.  A socket always leads to the URL's
 * origin.  No name is resolved, no proxy used and no redirect followed.
 */
#ifndef LIB_NET_HTTP_H
#define LIB_NET_HTTP_H

#include "lib/base/buf.h"

#define HTTP_HEAD_MAX (64 * KIB) /* a response's headers, all together */
#define HTTP_CA_MAX (4 * MIB)

/* What pull may return besides a count. */
#define HTTP_PULL_PAUSE SIZE_MAX

struct event_base;
struct http;
struct http_transfer;

enum http_flow {
	HTTP_GO_ON,
	/* Not taken: the same bytes come again after http_resume(). */
	HTTP_PAUSE,
	HTTP_STOP /* end the transfer with HTTP_STOPPED */
};

enum http_failure {
	HTTP_OK, /* a whole response, of any status */
	HTTP_STOPPED,
	HTTP_CERTIFICATE, /* not trusted, expired, or for another name */
	HTTP_TLS,         /* any other failure of the handshake */
	HTTP_MALFORMED,   /* not HTTP, or a bad encoding, or too many headers */
	HTTP_BROKEN       /* closed or reset too early */
};

struct http_result {
	enum http_failure failure;
	int status;        /* 0 if no response began */
	const char *error; /* libcurl's words; may quote the server */
};

/*
 * Only done is required.  None is called from within http_start(), and only
 * need_socket and done may call the functions below.
 */
struct http_handlers {
	/* No open connection will do: answer with http_give_socket(), or
	 * cancel. */
	void (*need_socket)(void *context);
	/* Each header of the final response, trimmed; then head; then data. */
	void (*header)(void *context, struct str name, struct str value);
	enum http_flow (*head)(void *context, int status); /* cannot pause */
	enum http_flow (*data)(void *context, struct str);
	/* For a streamed body: fill up to size bytes.  0 is the end. */
	size_t (*pull)(void *context, char *, size_t size);
	/* The transfer is gone by now. */
	void (*done)(void *context, const struct http_result *);
};

struct http_request {
	const char *method; /* NULL is GET */
	const char *url;    /* sent as it is, dot segments included */
	/* "Name: value" lines, each ending in LF.  "Name:" drops a default. */
	struct str headers;
	/* If ptr is set; not copied, so it must last until done. */
	struct str body;
	bool streamed;           /* the body comes from pull */
	int64_t streamed_length; /* or -1, to send it in chunks */
	bool decompress;         /* offer compression, and undo it */
	/* Use an idle connection to the origin, and leave this one open. */
	bool reuse;
};

/* Both before confinement.  Without http_trust(), HTTPS fails. */
struct http *http_new(struct event_base *);
/* Read the certificates to trust; NULL or "" is the system's.  Or fatal. */
void http_trust(struct http *, const char *ca_file);

/*
 * fd is a connected socket, which the transfer then owns, or -1.  There is no
 * timeout.  handlers must outlast the transfer.
 */
struct http_transfer *http_start(struct http *, const struct http_request *,
    int fd, const struct http_handlers *, void *context);
void http_give_socket(struct http_transfer *, int fd);
/* Go on after either kind of pause.  data or pull may be called at once. */
void http_resume(struct http_transfer *);
/* Close the connection and free the transfer.  done is not called. */
void http_cancel(struct http_transfer *);

#endif
