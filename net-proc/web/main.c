/*
 * agentd-fetch, which agentd-web becomes when it is needed: fetch one page at a
 * time, on a socket that dial has connected, and turn it into text.  It holds
 * no secret, follows no redirect itself, and leaves HTML to agentd-html.
 */
#include <sodium.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "imsg/child.h"
#include "lib/base/events.h"
#include "lib/conf/conf.h"
#include "lib/net/http.h"
#include "lib/net/url.h"
#include "lib/text/utf8.h"
#include "net-proc/web/page.h"
#include "sandbox/confine.h"

#define FETCH_SECONDS 30
#define ERROR_PAGE_MAX (2 * KIB)
#define TYPE_MAX 200

#define REQUEST_HEADERS                    \
	"User-Agent: agentd/" VERSION "\n" \
	"Accept: text/markdown, text/html;q=0.9, text/*;q=0.8, application/json;q=0.8, */*;q=0.5\n"

/*
 * A fetch message begins PHASE_FETCHING, and the page that answers it ends it.
 * The transfer starts once the socket is here too.  That comes from another
 * process, so it may arrive in either phase.
 */
enum phase {
	PHASE_IDLE,
	PHASE_FETCHING
};

struct fetch {
	uint64_t id;
	uint64_t offset;
	struct url url;
	struct buf address; /* the URL as text */
	struct http_transfer *transfer;
	struct event *deadline;
	int status;
	struct buf type;
	struct buf location;
	struct buf body;
	bool cut;
};

struct web {
	struct hub hub;
	struct http *http;
	struct fetch fetch;
	enum phase phase;
	struct helper html;
	/* The latest socket, until its fetch takes it. */
	int socket;
	uint64_t socket_id;
	/* The last long page, so that all its parts come from one download. */
	struct buf kept_address;
	struct buf kept_text;
};

static void
answer(struct web *web, struct imsg *page)
{
	struct fetch *fetch = &web->fetch;

	page->page.id = fetch->id;
	channel_send(&web->hub, PROC_POLICY, page);
	if (fetch->transfer != NULL)
		http_cancel(fetch->transfer);
	event_free(fetch->deadline);
	buf_free(&fetch->address);
	buf_free(&fetch->type);
	buf_free(&fetch->location);
	buf_free(&fetch->body);
	*fetch = (struct fetch){ 0 };
	web->phase = PHASE_IDLE;
}

PRINTF(2, 3)
static void
fail(struct web *web, const char *format, ...)
{
	struct buf text = { 0 };
	va_list arguments;

	buf_printf(&text, "cannot fetch %s: ", buf_text(&web->fetch.address));
	va_start(arguments, format);
	buf_vprintf(&text, format, arguments);
	va_end(arguments);
	answer(web, IMSG(page, .failed = true, .content = buf_str(&text)));
	buf_free(&text);
}

static void
answer_part(struct web *web)
{
	struct str text = buf_str(&web->kept_text);
	unsigned char hash[crypto_hash_sha256_BYTES];
	struct buf part = { 0 }, hex = { 0 };
	uint64_t offset = web->fetch.offset;

	if (offset > 0 && offset >= text.len) {
		fail(web, "offset %ju is past the end of its %zu bytes of text",
		    (uintmax_t)offset, text.len);
		return;
	}
	if (page_part(&part, text, (size_t)offset) < text.len || offset > 0) {
		crypto_hash_sha256(hash, (const void *)text.ptr, text.len);
		buf_add_hex(&hex, hash, sizeof(hash));
		buf_set(&web->kept_address, buf_str(&web->fetch.address));
	}
	if (text.len == 0)
		buf_add_text(&part,
		    "[The page has no text. It may need JavaScript, which is not run.]\n");
	answer(web,
	    IMSG(page, .content = buf_str(&part),
		.full_size = hex.len > 0 ? text.len : 0,
		.full_hash = buf_str(&hex)));
	buf_free(&part);
	buf_free(&hex);
}

static const char *
convert_html(void *context, struct buf *text, struct str html)
{
	struct web *web = context;
	struct imsg reply;

	if (!helper_ask(&web->html,
		IMSG(html_convert, .url = buf_str(&web->fetch.address),
		    .html = html),
		MSG_html_text, &reply))
		return "agentd-html has failed, so this session can no longer read HTML";
	if (reply.html_text.failed || !utf8_valid(reply.html_text.text))
		return "its HTML is too deeply nested or too broken to parse";
	buf_add_str(text, reply.html_text.text);
	return NULL;
}

static void
answer_body(struct web *web)
{
	struct fetch *fetch = &web->fetch;
	struct buf *text = &web->kept_text;
	const char *error;

	buf_free(text);
	buf_free(&web->kept_address);
	if (fetch->cut && fetch->status < 300)
		buf_add_text(text,
		    "[The page is larger than 2 MiB; only the first 2 MiB were read.]\n");
	error = page_text(text, buf_str(&fetch->body), buf_str(&fetch->type),
	    convert_html, web);
	if (fetch->status >= 300)
		fail(web, "the server answered HTTP %d\n%.*s", fetch->status,
		    STR_ARG(utf8_head(buf_str(text), ERROR_PAGE_MAX)));
	else if (error != NULL)
		fail(web, "%s (Content-Type: %s); use run_bash to download it",
		    error, buf_text(&fetch->type));
	else
		answer_part(web);
	if (web->kept_address.len == 0)
		buf_free(text);
}

static void
answer_redirect(struct web *web)
{
	struct buf location = { 0 };
	struct url next;
	const char *error =
	    url_resolve(&next, &web->fetch.url, buf_str(&web->fetch.location));

	if (error != NULL) {
		fail(web, "it redirects to a bad URL: %s", error);
		return;
	}
	url_format(&location, &next);
	answer(web, IMSG(page, .location = buf_str(&location)));
	buf_free(&location);
}

static bool
is_redirect(const struct fetch *fetch)
{
	return fetch->status / 100 == 3 && fetch->location.len > 0;
}

static void
on_header(void *context, struct str name, struct str value)
{
	struct fetch *fetch = &((struct web *)context)->fetch;

	if (str_is_nocase(name, "Content-Type"))
		buf_set(&fetch->type, str_slice(value, 0, TYPE_MAX));
	else if (str_is_nocase(name, "Location"))
		buf_set(&fetch->location, value);
}

static enum http_flow
on_head(void *context, int status)
{
	struct fetch *fetch = &((struct web *)context)->fetch;

	fetch->status = status;
	if (is_redirect(fetch) || !page_type_is_readable(buf_str(&fetch->type)))
		return HTTP_STOP;
	return HTTP_GO_ON;
}

static enum http_flow
on_data(void *context, struct str bytes)
{
	struct fetch *fetch = &((struct web *)context)->fetch;
	size_t room = PAGE_BYTES_MAX - fetch->body.len;

	buf_add_str(&fetch->body, str_slice(bytes, 0, room));
	fetch->cut = bytes.len > room;
	return fetch->cut ? HTTP_STOP : HTTP_GO_ON;
}

static void
on_done(void *context, const struct http_result *result)
{
	struct web *web = context;

	web->fetch.transfer = NULL;
	if (result->failure == HTTP_CERTIFICATE)
		fail(web,
		    "%s; if its authority is private, the user can set ca-file",
		    result->error);
	else if (result->failure != HTTP_OK && result->failure != HTTP_STOPPED)
		fail(web, "%s", result->error);
	else if (is_redirect(&web->fetch))
		answer_redirect(web);
	else
		answer_body(web);
}

static void
on_deadline(evutil_socket_t fd UNUSED, short what UNUSED, void *web)
{
	fail(web, "it took more than %d seconds", FETCH_SECONDS);
}

static void
start_if_ready(struct web *web)
{
	static const struct http_handlers http_handlers = { .header = on_header,
		.head = on_head,
		.data = on_data,
		.done = on_done };
	struct fetch *fetch = &web->fetch;
	struct http_request request = { .url = buf_text(&fetch->address),
		.headers = STR(REQUEST_HEADERS),
		.decompress = true };
	int fd = web->socket;

	if (web->phase == PHASE_IDLE || fetch->transfer != NULL || fd < 0 ||
	    web->socket_id != fetch->id)
		return;
	web->socket = -1;
	if (fetch->offset > 0 &&
	    str_equal(buf_str(&fetch->address), buf_str(&web->kept_address))) {
		close(fd);
		answer_part(web);
		return;
	}
	fetch->transfer =
	    http_start(web->http, &request, fd, &http_handlers, web);
}

static void
on_fetch(void *context, const struct imsg *message)
{
	struct web *web = context;
	struct fetch *fetch = &web->fetch;

	if (url_parse(&fetch->url, message->fetch.url) != NULL)
		channel_violation(message, "bad URL");
	web->phase = PHASE_FETCHING;
	fetch->id = message->fetch.id;
	fetch->offset = message->fetch.offset;
	url_format(&fetch->address, &fetch->url);
	fetch->deadline =
	    events_timer(web->hub.base, FETCH_SECONDS * 1000, on_deadline, web);
	start_if_ready(web);
}

static void
on_socket(void *context, const struct imsg *message)
{
	struct web *web = context;

	/* One for a fetch that was cancelled may come after a later one's. */
	if (message->socket.id < web->socket_id) {
		close(message->fd);
		return;
	}
	if (web->socket >= 0)
		close(web->socket);
	web->socket = message->fd;
	web->socket_id = message->socket.id;
	start_if_ready(web);
}

static void
on_cancel(void *context, const struct imsg *message UNUSED)
{
	struct web *web = context;

	if (web->phase == PHASE_FETCHING)
		fail(web, "cancelled");
}

static unsigned
current_phase(void *context, const struct imsg *message UNUSED)
{
	return ((struct web *)context)->phase;
}

static const struct handler handlers[MSG_COUNT] = {
	[MSG_fetch] = { on_fetch, IN(PHASE_IDLE), MANY },
	[MSG_socket] = { on_socket, ANY_PHASE, MANY },
	[MSG_cancel] = { on_cancel, ANY_PHASE, MANY },
};

int
main(void)
{
	struct web web = { .socket = -1 };
	struct setup setup;
	struct conf conf;

	prctl(PR_SET_NAME, proc_name(PROC_WEB));
	child_init(&web.hub, &setup, &conf, PROC_WEB, handlers, &web);
	web.hub.phase = current_phase;
	child_helper(&web.html, &setup, PROC_HTML);
	web.http = http_new(web.hub.base);
	http_trust(web.http, conf.ca_file);
	confine(CONFINE_WEB);
	return hub_loop(&web.hub);
}
