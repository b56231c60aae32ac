/* libcurl on libevent, on sockets that another process connected. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <curl/curl.h>
#include <event2/event.h>

#include "lib/base/io.h"
#include "lib/net/http.h"

/* Never dialed: being numeric, it keeps libcurl away from the resolver. */
#define ANY_HOST_TO_DUMMY "::127.0.0.1:"

#define SET(transfer, option, value) \
	check(curl_easy_setopt((transfer)->easy, option, value), #option)

struct http {
	struct event_base *base;
	CURLM *multi;
	struct event *timer;
	struct curl_slist *connect_to;
	struct buf certificates;
	int system_bundle; /* -1, or open and not read yet */
};

struct http_transfer {
	struct http *http;
	const struct http_handlers *handlers;
	void *context;
	CURL *easy;
	struct curl_slist *headers;
	struct event *failed_resume;
	int fd; /* until libcurl takes it */
	bool wants_socket;
	bool head_done;
	size_t head_size;
	/* Why a callback of ours ended the transfer, if one did. */
	enum http_failure failure;
	char error[CURL_ERROR_SIZE];
};

static void
check(CURLcode code, const char *what)
{
	if (code != CURLE_OK)
		fatal("libcurl: %s: %s", what, curl_easy_strerror(code));
}

static int
status_of(const struct http_transfer *transfer)
{
	long status = 0;

	curl_easy_getinfo(transfer->easy, CURLINFO_RESPONSE_CODE, &status);
	return (int)status;
}

static enum http_failure
failure_of(CURLcode code)
{
	switch (code) {
	case CURLE_OK:
		return HTTP_OK;
	case CURLE_PEER_FAILED_VERIFICATION:
	case CURLE_SSL_CACERT_BADFILE:
		return HTTP_CERTIFICATE;
	case CURLE_SSL_CONNECT_ERROR:
		return HTTP_TLS;
	case CURLE_UNSUPPORTED_PROTOCOL:
	case CURLE_WEIRD_SERVER_REPLY:
	case CURLE_BAD_CONTENT_ENCODING:
	case CURLE_OUT_OF_MEMORY: /* its word for a header that is too long */
		return HTTP_MALFORMED;
	default:
		return HTTP_BROKEN;
	}
}

static void
finish(struct http_transfer *transfer, CURLcode code)
{
	const struct http_handlers *handlers = transfer->handlers;
	void *context = transfer->context;
	char error[CURL_ERROR_SIZE];
	struct http_result result = { transfer->failure, status_of(transfer),
		error };

	if (transfer->wants_socket && handlers->need_socket != NULL) {
		curl_multi_remove_handle(transfer->http->multi, transfer->easy);
		handlers->need_socket(context);
		return;
	}
	memcpy(error, transfer->error, sizeof(error));
	if (result.failure == HTTP_MALFORMED)
		result.error = "the response's headers are too long";
	else if (error[0] == '\0')
		result.error = curl_easy_strerror(code);
	if (result.failure == HTTP_OK)
		result.failure = failure_of(code);
	http_cancel(transfer);
	handlers->done(context, &result);
}

static void
act(struct http *http, curl_socket_t fd, int ready)
{
	CURLMsg *message;
	char *transfer;
	int count;

	curl_multi_socket_action(http->multi, fd, ready, &count);
	while ((message = curl_multi_info_read(http->multi, &count)) != NULL) {
		if (message->msg != CURLMSG_DONE)
			continue;
		curl_easy_getinfo(
		    message->easy_handle, CURLINFO_PRIVATE, &transfer);
		finish((void *)transfer, message->data.result);
	}
}

static void
on_ready(evutil_socket_t fd, short what, void *http)
{
	act(http, fd,
	    (what & EV_READ ? CURL_CSELECT_IN : 0) |
		(what & EV_WRITE ? CURL_CSELECT_OUT : 0));
}

static void
on_timer(evutil_socket_t fd UNUSED, short what UNUSED, void *http)
{
	act(http, CURL_SOCKET_TIMEOUT, 0);
}

static int
watch_socket(CURL *easy UNUSED, curl_socket_t fd, int what, void *argument,
    void *watcher)
{
	struct http *http = argument;
	short events = EV_PERSIST | (what & CURL_POLL_IN ? EV_READ : 0) |
	    (what & CURL_POLL_OUT ? EV_WRITE : 0);

	if (watcher != NULL)
		event_free(watcher);
	watcher = NULL;
	if (what != CURL_POLL_REMOVE) {
		watcher = event_new(http->base, fd, events, on_ready, http);
		if (watcher == NULL || event_add(watcher, NULL) != 0)
			fatal("cannot watch a socket");
	}
	curl_multi_assign(http->multi, fd, watcher);
	return 0;
}

static int
set_timer(CURLM *multi UNUSED, long ms, void *argument)
{
	struct http *http = argument;
	struct timeval delay = { ms / 1000, ms % 1000 * 1000 };

	return ms < 0 ? evtimer_del(http->timer) :
			evtimer_add(http->timer, &delay);
}

/* With no socket to give, the attempt fails, and finish() asks for one. */
static curl_socket_t
open_socket(void *argument, curlsocktype kind UNUSED,
    struct curl_sockaddr *address UNUSED)
{
	struct http_transfer *transfer = argument;
	int fd = transfer->fd;

	transfer->fd = -1;
	transfer->wants_socket = fd < 0;
	return fd < 0 ? CURL_SOCKET_BAD : fd;
}

static int
already_connected(
    void *argument UNUSED, curl_socket_t fd UNUSED, curlsocktype kind UNUSED)
{
	return CURL_SOCKOPT_ALREADY_CONNECTED;
}

/* A count that differs from libcurl's own ends the transfer. */
static size_t
refuse(struct http_transfer *transfer, enum http_failure failure, size_t size)
{
	transfer->failure = failure;
	return size == 0 ? 1 : 0;
}

static size_t
on_header(char *bytes, size_t one UNUSED, size_t size, void *argument)
{
	struct http_transfer *transfer = argument;
	const struct http_handlers *handlers = transfer->handlers;
	struct str line = { bytes, size };
	size_t colon = str_find(line, STR(":"));
	int status = status_of(transfer);

	transfer->head_size += size;
	if (transfer->head_size > HTTP_HEAD_MAX)
		return refuse(transfer, HTTP_MALFORMED, size);
	if (transfer->head_done || status < 200 || str_starts(line, "HTTP/"))
		return size;
	if (str_is(line, "\r\n") || str_is(line, "\n")) {
		transfer->head_done = true;
		if (handlers->head != NULL &&
		    handlers->head(transfer->context, status) == HTTP_STOP)
			return refuse(transfer, HTTP_STOPPED, size);
	} else if (colon != STR_NONE && bytes[0] != ' ' && bytes[0] != '\t' &&
	    handlers->header != NULL) {
		handlers->header(transfer->context,
		    str_trim(str_slice(line, 0, colon)),
		    str_trim(str_slice(line, colon + 1, size)));
	}
	return size;
}

static size_t
on_data(char *bytes, size_t one UNUSED, size_t size, void *argument)
{
	struct http_transfer *transfer = argument;
	enum http_flow flow = HTTP_GO_ON;

	if (transfer->failure != HTTP_OK)
		return refuse(transfer, transfer->failure, size);
	if (transfer->handlers->data != NULL && size > 0)
		flow = transfer->handlers->data(
		    transfer->context, (struct str){ bytes, size });
	if (flow == HTTP_STOP)
		return refuse(transfer, HTTP_STOPPED, size);
	return flow == HTTP_PAUSE ? CURL_WRITEFUNC_PAUSE : size;
}

static size_t
on_pull(char *bytes, size_t one UNUSED, size_t size, void *argument)
{
	struct http_transfer *transfer = argument;
	size_t count = transfer->handlers->pull(transfer->context, bytes, size);

	return count == HTTP_PULL_PAUSE ? CURL_READFUNC_PAUSE : count;
}

/*
 * As GNUTLS_SKIP_GLOBAL_INIT does.  libcurl links GnuTLS for protocols that we
 * never use, and one that needs it for TLS initialises it by itself.
 */
int _gnutls_global_init_skip(void);

int
_gnutls_global_init_skip(void)
{
	return 1;
}

struct http *
http_new(struct event_base *base)
{
	struct http *http = xcalloc(1, sizeof(*http));

	check(curl_global_init(CURL_GLOBAL_DEFAULT), "curl_global_init");
	http->base = base;
	http->system_bundle = -1;
	http->multi = curl_multi_init();
	http->timer = evtimer_new(base, on_timer, http);
	http->connect_to = curl_slist_append(NULL, ANY_HOST_TO_DUMMY);
	if (http->multi == NULL || http->timer == NULL ||
	    http->connect_to == NULL)
		fatal("cannot set up libcurl");
	curl_multi_setopt(http->multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
	curl_multi_setopt(http->multi, CURLMOPT_SOCKETDATA, http);
	curl_multi_setopt(http->multi, CURLMOPT_TIMERFUNCTION, set_timer);
	curl_multi_setopt(http->multi, CURLMOPT_TIMERDATA, http);
	return http;
}

static bool
read_certificates(struct buf *out, const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	bool ok = fd >= 0 && io_read_all(fd, out, HTTP_CA_MAX);

	if (ok)
		close(fd);
	return ok;
}

void
http_trust(struct http *http, const char *ca_file)
{
	const char *system_file = curl_version_info(CURLVERSION_NOW)->cainfo;

	if (ca_file == NULL || ca_file[0] == '\0') {
		if (system_file != NULL)
			http->system_bundle =
			    open(system_file, O_RDONLY | O_CLOEXEC | O_NOCTTY);
		return;
	}
	if (!read_certificates(&http->certificates, ca_file))
		fatal_status(
		    STATUS_USAGE, "cannot read ca-file %s: %m", ca_file);
	if (str_find(buf_str(&http->certificates), STR("CERTIFICATE-----")) ==
	    STR_NONE)
		fatal_status(STATUS_USAGE,
		    "ca-file %s holds no certificate; it must be in PEM format",
		    ca_file);
}

static void
set_connection(struct http_transfer *transfer, bool reuse)
{
	SET(transfer, CURLOPT_OPENSOCKETFUNCTION, open_socket);
	SET(transfer, CURLOPT_OPENSOCKETDATA, transfer);
	SET(transfer, CURLOPT_SOCKOPTFUNCTION, already_connected);
	SET(transfer, CURLOPT_CONNECT_TO, transfer->http->connect_to);
	SET(transfer, CURLOPT_IPRESOLVE, (long)CURL_IPRESOLVE_V4);
	SET(transfer, CURLOPT_PROXY, "");
	SET(transfer, CURLOPT_NOSIGNAL, 1L);
	SET(transfer, CURLOPT_PROTOCOLS_STR, "http,https");
	SET(transfer, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
	SET(transfer, CURLOPT_FRESH_CONNECT, (long)!reuse);
	SET(transfer, CURLOPT_FORBID_REUSE, (long)!reuse);
}

/*
 * The system's bundle is large and many sessions never need it, so it is read
 * on first use.  Without it nothing is trusted, and plain HTTP still works.
 */
static struct buf *
trusted_certificates(struct http *http)
{
	if (http->system_bundle >= 0) {
		if (!io_read_all(
			http->system_bundle, &http->certificates, HTTP_CA_MAX))
			buf_free(&http->certificates);
		close(http->system_bundle);
		http->system_bundle = -1;
	}
	return &http->certificates;
}

static void
set_tls(struct http_transfer *transfer)
{
	struct buf *certificates = trusted_certificates(transfer->http);
	struct curl_blob blob = { certificates->ptr, certificates->len,
		CURL_BLOB_NOCOPY };

	SET(transfer, CURLOPT_SSL_VERIFYPEER, 1L);
	SET(transfer, CURLOPT_SSL_VERIFYHOST, 2L);
	SET(transfer, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
	SET(transfer, CURLOPT_CAINFO, NULL);
	SET(transfer, CURLOPT_CAPATH, NULL);
	if (blob.len > 0)
		SET(transfer, CURLOPT_CAINFO_BLOB, &blob);
}

static void
add_header(struct http_transfer *transfer, struct str line)
{
	char *text = str_dup(line);

	transfer->headers = curl_slist_append(transfer->headers, text);
	if (transfer->headers == NULL)
		fatal("out of memory");
	explicit_bzero(text, line.len);
	free(text);
}

static void
set_request(struct http_transfer *transfer, const struct http_request *request)
{
	struct str rest = request->headers, line;

	add_header(transfer, STR("Expect:"));
	while (str_split(&rest, '\n', &line))
		add_header(transfer, line);
	SET(transfer, CURLOPT_HTTPHEADER, transfer->headers);
	SET(transfer, CURLOPT_URL, request->url);
	SET(transfer, CURLOPT_PATH_AS_IS, 1L);
	SET(transfer, CURLOPT_CUSTOMREQUEST, request->method);
	if (request->decompress)
		SET(transfer, CURLOPT_ACCEPT_ENCODING, "");
	if (str_is(str_from(request->method), "HEAD")) {
		SET(transfer, CURLOPT_NOBODY, 1L);
	} else if (request->streamed) {
		SET(transfer, CURLOPT_UPLOAD, 1L);
		SET(transfer, CURLOPT_INFILESIZE_LARGE,
		    (curl_off_t)request->streamed_length);
		SET(transfer, CURLOPT_READFUNCTION, on_pull);
		SET(transfer, CURLOPT_READDATA, transfer);
	} else if (request->body.ptr != NULL) {
		SET(transfer, CURLOPT_POSTFIELDSIZE_LARGE,
		    (curl_off_t)request->body.len);
		SET(transfer, CURLOPT_POSTFIELDS, request->body.ptr);
	}
}

struct http_transfer *
http_start(struct http *http, const struct http_request *request, int fd,
    const struct http_handlers *handlers, void *context)
{
	struct http_transfer *transfer = xcalloc(1, sizeof(*transfer));

	transfer->http = http;
	transfer->handlers = handlers;
	transfer->context = context;
	transfer->fd = -1;
	if ((transfer->easy = curl_easy_init()) == NULL)
		fatal("cannot set up libcurl");
	SET(transfer, CURLOPT_PRIVATE, transfer);
	SET(transfer, CURLOPT_ERRORBUFFER, transfer->error);
	SET(transfer, CURLOPT_HEADERFUNCTION, on_header);
	SET(transfer, CURLOPT_HEADERDATA, transfer);
	SET(transfer, CURLOPT_WRITEFUNCTION, on_data);
	SET(transfer, CURLOPT_WRITEDATA, transfer);
	set_connection(transfer, request->reuse);
	if (!str_starts(str_from(request->url), "http:"))
		set_tls(transfer);
	set_request(transfer, request);
	http_give_socket(transfer, fd);
	return transfer;
}

void
http_give_socket(struct http_transfer *transfer, int fd)
{
	transfer->fd = fd;
	transfer->wants_socket = false;
	if (curl_multi_add_handle(transfer->http->multi, transfer->easy) !=
	    CURLM_OK)
		fatal("libcurl refused a transfer");
}

static void
on_failed_resume(evutil_socket_t fd UNUSED, short what UNUSED, void *transfer)
{
	finish(transfer, CURLE_RECV_ERROR);
}

void
http_resume(struct http_transfer *transfer)
{
	/* libcurl reports a failure here to us alone, and would carry on. */
	if (curl_easy_pause(transfer->easy, CURLPAUSE_CONT) == CURLE_OK ||
	    transfer->failure == HTTP_OK || transfer->failed_resume != NULL)
		return;
	transfer->failed_resume =
	    evtimer_new(transfer->http->base, on_failed_resume, transfer);
	if (transfer->failed_resume == NULL)
		fatal("out of memory");
	event_active(transfer->failed_resume, EV_TIMEOUT, 0);
}

void
http_cancel(struct http_transfer *transfer)
{
	static const struct http_handlers none;

	/* A paused transfer may still hand over what it holds. */
	transfer->handlers = &none;
	curl_multi_remove_handle(transfer->http->multi, transfer->easy);
	curl_easy_cleanup(transfer->easy);
	curl_slist_free_all(transfer->headers);
	if (transfer->failed_resume != NULL)
		event_free(transfer->failed_resume);
	if (transfer->fd >= 0)
		close(transfer->fd);
	free(transfer);
}
