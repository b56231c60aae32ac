/* Carry one request over HTTP, within limits on silence, time and size. */
#include <errno.h>
#include <inttypes.h>

#include <event2/event.h>

#include "lib/base/io.h"
#include "lib/base/secret.h"
#include "lib/text/utf8.h"
#include "llm-proc/exchange.h"
#include "llm-proc/textcall.h"

#define SHOW_MAX (32 * KIB)
/* After the last event, wait this long for the response to end, to reuse it. */
#define LINGER_MS 250
#define SILENCE_SECONDS_MAX 100000000

static void
show(struct exchange *exchange, const struct buf *all, size_t *shown,
    bool is_whole)
{
	struct str fresh = str_slice(buf_str(all), *shown, all->len), rest;
	struct buf clean = { 0 };

	/* Hold back what the next chunk may turn into the key. */
	if (!is_whole)
		fresh.len -= secret_overhang(fresh, exchange->endpoint->key);
	*shown += fresh.len;
	secret_scrub(&clean, fresh, exchange->endpoint->key);
	for (rest = buf_str(&clean); rest.len > 0;) {
		struct str piece = utf8_head(rest, SHOW_MAX);

		SEND(exchange->hub, PROC_AGENTD, reply_text,
		    .is_reasoning = all == &exchange->reply.reasoning,
		    .text = piece);
		rest = str_slice(rest, piece.len, rest.len);
	}
	buf_free(&clean);
}

static void
show_news(struct exchange *exchange, bool is_whole)
{
	struct reply *reply = &exchange->reply;

	if (exchange->is_silent)
		return;
	show(exchange, &reply->reasoning, &exchange->shown_reasoning, is_whole);
	/* Text that may turn out to be calls waits for the end. */
	if (is_whole || !textcall_may_begin(buf_str(&reply->text)))
		show(exchange, &reply->text, &exchange->shown_text, is_whole);
	if (channel_queued(exchange->hub, PROC_AGENTD) > CHANNEL_HIGH_WATER)
		channel_flush(exchange->hub, PROC_AGENTD);
}

static uint64_t
silence_seconds(const struct exchange *exchange)
{
	uint64_t limit = conf_limit(exchange->endpoint->conf, LIMIT_MODEL_TIME);

	return limit > SILENCE_SECONDS_MAX ? SILENCE_SECONDS_MAX : limit;
}

static void
set_timer(struct exchange *exchange, uint64_t ms)
{
	struct timeval delay = { (time_t)(ms / 1000),
		(suseconds_t)(ms % 1000 * 1000) };

	event_base_update_cache_time(exchange->hub->base);
	evtimer_add(exchange->timer, &delay);
}

static void
hang_up(struct exchange *exchange)
{
	transfer_cancel(&exchange->transfer);
	evtimer_del(exchange->timer);
}

static void
finish(struct exchange *exchange)
{
	struct reply *reply = &exchange->reply;

	hang_up(exchange);
	if (reply_is_whole(reply) &&
	    (reply->stop == STOP_NONE || reply->stop == STOP_END))
		textcall_convert(reply, exchange->asked_for_call);
	show_news(exchange, reply_is_whole(reply));
	provider_finish(exchange->provider, reply, exchange->max_output,
	    exchange->endpoint->key);
	if (exchange->retry_after_ms > 0)
		reply->failure.delay_ms = exchange->retry_after_ms;
	exchange->done(exchange->context);
}

static void
on_timer(evutil_socket_t fd UNUSED, short what UNUSED, void *argument)
{
	struct exchange *exchange = argument;

	if (!exchange->reply.ended)
		failure_set(&exchange->reply.failure, FAILURE_SILENCE,
		    "the model server was silent for %" PRIu64 " s",
		    silence_seconds(exchange));
	finish(exchange);
}

static void
on_need_socket(void *argument)
{
	transfer_dial(&((struct exchange *)argument)->transfer);
}

/* A server that has never answered is more likely absent than busy. */
static void
on_unreachable(void *argument, const struct imsg *message)
{
	struct exchange *exchange = argument;
	bool is_there = exchange->endpoint->has_connected ||
	    message->dial_failed.error_number == ECONNRESET;

	failure_set(&exchange->reply.failure,
	    is_there ? FAILURE_TRANSIENT : FAILURE_NO_SERVER, "%.*s",
	    STR_ARG(message->dial_failed.error));
	finish(exchange);
}

static void
on_header(void *argument, struct str name, struct str value)
{
	struct exchange *exchange = argument;

	if (str_is_nocase(name, "x-should-retry")) {
		exchange->should_retry =
		    str_is(value, "true") - str_is(value, "false");
	} else if (str_is_nocase(name, "retry-after-ms")) {
		exchange->retry_after_ms =
		    (failure_retry_after(value, 0) + 999) / 1000;
		exchange->has_precise_delay = exchange->retry_after_ms > 0;
	} else if (str_is_nocase(name, "retry-after") &&
	    !exchange->has_precise_delay) {
		exchange->retry_after_ms =
		    failure_retry_after(value, time(NULL));
	}
}

static enum http_flow
on_head(void *argument, int status)
{
	struct exchange *exchange = argument;

	exchange->status = status;
	return HTTP_GO_ON;
}

static void
on_event(void *argument, struct str data)
{
	struct exchange *exchange = argument;

	exchange->events++;
	provider_feed(exchange->provider, &exchange->reply, data);
}

static void
read_stream(struct exchange *exchange, struct str bytes)
{
	struct failure *failure = &exchange->reply.failure;

	if (!sse_feed(&exchange->sse, bytes, on_event, exchange))
		failure_set(failure, FAILURE_OTHER,
		    "the model server sent an event larger than %zu MiB",
		    SSE_EVENT_MAX / MIB);
	if (exchange->received > EXCHANGE_STREAM_MAX)
		failure_set(failure, FAILURE_OTHER,
		    "the model server sent %zu MiB without ending its reply",
		    EXCHANGE_STREAM_MAX / MIB);
	show_news(exchange, false);
}

static enum http_flow
on_data(void *argument, struct str bytes)
{
	struct exchange *exchange = argument;
	struct reply *reply = &exchange->reply;
	uint64_t seconds = silence_seconds(exchange);

	if (reply->ended)
		return HTTP_GO_ON;
	exchange->received += bytes.len;
	if (exchange->events == 0)
		buf_add_str(&exchange->body,
		    str_slice(
			bytes, 0, FAILURE_DETAIL_MAX - exchange->body.len));
	if (exchange->status == 200)
		read_stream(exchange, bytes);
	else if (exchange->received > FAILURE_DETAIL_MAX)
		return HTTP_STOP;

	if (!reply->ended &&
	    (io_now_ms() - exchange->started_ms) / 1000 >=
		seconds * EXCHANGE_TIME_FACTOR)
		failure_set(&reply->failure, FAILURE_TOO_SLOW,
		    "the model's reply was not over after %" PRIu64 " s",
		    seconds * EXCHANGE_TIME_FACTOR);
	set_timer(exchange, reply->ended ? LINGER_MS : seconds * 1000);
	return reply->failure.kind == FAILURE_NONE ? HTTP_GO_ON : HTTP_STOP;
}

static void
fail_in_transport(struct exchange *exchange, const struct http_result *result)
{
	static const struct {
		enum failure_kind kind;
		const char *what;
	} table[] = {
		[HTTP_STOPPED] = { FAILURE_OTHER, "the reply was abandoned" },
		[HTTP_CERTIFICATE] = { FAILURE_CERTIFICATE,
		    "the model server's certificate is not trusted" },
		[HTTP_TLS] = { FAILURE_TLS,
		    "no TLS connection to the model server" },
		[HTTP_MALFORMED] = { FAILURE_URL,
		    "the model server does not speak HTTP" },
		[HTTP_BROKEN] = { FAILURE_TRANSIENT,
		    "the connection to the model server broke" },
	};
	enum failure_kind kind = table[result->failure].kind;

	/* If a handshake has worked before, this failure is likely to pass. */
	if (kind == FAILURE_TLS && exchange->endpoint->has_connected)
		kind = FAILURE_TRANSIENT;
	failure_set(&exchange->reply.failure, kind, "%s (%s)",
	    table[result->failure].what, result->error);
}

/* Status 200 and no event: the body is an error, or not from a model server. */
static void
fail_without_events(struct exchange *exchange)
{
	struct failure *failure = &exchange->reply.failure;
	struct str body = str_trim(buf_str(&exchange->body));
	json_object *value = value_parse(body);

	if (value_at(value, "error") != NULL)
		failure_from_event(failure, value);
	else if (body.len > 0 && !str_starts(body, ":") &&
	    !str_starts(body, "event:"))
		failure_set(failure, FAILURE_URL,
		    "the model server's answer is not an event stream");
	json_object_put(value);
}

static void
on_done(void *argument, const struct http_result *result)
{
	struct exchange *exchange = argument;
	struct str body = buf_str(&exchange->body);

	transfer_done(&exchange->transfer);
	exchange->endpoint->has_connected |= exchange->status != 0;
	if (exchange->status != 0 && exchange->status != 200) {
		if (result->failure != HTTP_OK)
			body.len -=
			    secret_overhang(body, exchange->endpoint->key);
		failure_from_body(
		    &exchange->reply.failure, exchange->status, body);
	} else if (result->failure == HTTP_OK) {
		sse_finish(&exchange->sse, on_event, exchange);
		if (exchange->events == 0)
			fail_without_events(exchange);
	} else if (!exchange->reply.ended) {
		fail_in_transport(exchange, result);
	}
	finish(exchange);
}

void
exchange_init(struct exchange *exchange, struct endpoint *endpoint)
{
	*exchange = (struct exchange){ .endpoint = endpoint,
		.hub = endpoint->hub,
		.timer = evtimer_new(endpoint->hub->base, on_timer, exchange) };
	if (exchange->timer == NULL)
		fatal("out of memory");
	transfer_init(&exchange->transfer, endpoint);
}

void
exchange_reset(struct exchange *exchange)
{
	reply_free(&exchange->reply);
	sse_free(&exchange->sse);
	buf_free(&exchange->body);
	exchange->status = exchange->should_retry = 0;
	exchange->retry_after_ms = 0;
	exchange->has_precise_delay = false;
	exchange->received = exchange->events = 0;
	exchange->shown_text = exchange->shown_reasoning = 0;
	exchange->started_ms = io_now_ms();
}

void
exchange_start(struct exchange *exchange, const struct wire *wire,
    uint64_t max_output, void (*done)(void *), void *context)
{
	static const struct http_handlers handlers = {
		.need_socket = on_need_socket,
		.header = on_header,
		.head = on_head,
		.data = on_data,
		.done = on_done,
	};
	struct buf url = { 0 }, headers = { 0 };

	exchange->done = done;
	exchange->context = context;
	exchange->provider = wire->provider;
	exchange->max_output = max_output;
	buf_printf(
	    &url, "%s%s", exchange->endpoint->conf->url, wire->provider->path);
	buf_add_text(&headers, "Accept: text/event-stream\n");
	if (wire->provider->headers != NULL)
		wire->provider->headers(&headers, wire);
	transfer_start(&exchange->transfer,
	    &(struct endpoint_request){ .url = url.ptr,
		.headers = buf_str(&headers),
		.key_header = wire->provider->key_header,
		.body = buf_str(&wire->body),
		.handlers = &handlers,
		.unreachable = on_unreachable,
		.context = exchange });
	set_timer(exchange, silence_seconds(exchange) * 1000);
	buf_free(&headers);
	buf_free(&url);
}

void
exchange_play(struct exchange *exchange, struct str record)
{
	reply_from_record(&exchange->reply, record);
	show_news(exchange, true);
	reply_settle(&exchange->reply, exchange->endpoint->key);
}

void
exchange_cancel(struct exchange *exchange)
{
	struct reply *reply = &exchange->reply;

	hang_up(exchange);
	buf_truncate(&reply->text, exchange->shown_text);
	buf_truncate(&reply->reasoning, exchange->shown_reasoning);
	reply->stop = STOP_CANCELLED;
	reply_settle(reply, exchange->endpoint->key);
}
