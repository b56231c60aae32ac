/* Carry a round of questions to a local server, within a short time. */
#include <event2/event.h>

#include "llm-proc/probe.h"

static void ask(struct probe *);

static void
set_timer(struct probe *probe, int ms)
{
	event_base_update_cache_time(probe->endpoint->hub->base);
	evtimer_add(probe->timer,
	    (&(struct timeval){ ms / 1000, (suseconds_t)(ms % 1000) * 1000 }));
}

static void
finish(struct probe *probe)
{
	probe_cancel(probe);
	probe->rounds++;
	probe->was_early |= probe->server.is_ollama;
	if (probe->server.context > 0)
		probe->conf->server_context = probe->server.context;
	probe->done(probe->context);
}

static void
on_timer(evutil_socket_t fd UNUSED, short what UNUSED, void *probe)
{
	finish(probe);
}

static void
on_unreachable(void *argument, const struct imsg *message UNUSED)
{
	struct probe *probe = argument;

	probe->was_early = true;
	finish(probe);
}

static void
on_need_socket(void *argument)
{
	transfer_dial(&((struct probe *)argument)->transfer);
}

static enum http_flow
on_data(void *argument, struct str bytes)
{
	struct probe *probe = argument;

	if (probe->answer.len + bytes.len > PROBE_ANSWER_MAX)
		return HTTP_STOP;
	buf_add_str(&probe->answer, bytes);
	return HTTP_GO_ON;
}

static void
on_done(void *argument, const struct http_result *result)
{
	struct probe *probe = argument;
	bool is_good = result->failure == HTTP_OK && result->status == 200;

	transfer_done(&probe->transfer);
	/* llama.cpp answers 503 while it loads the model. */
	probe->was_early |= result->status == 503;
	probe->question = server_read_answer(&probe->server, probe->question,
	    probe->conf, is_good ? buf_str(&probe->answer) : STR(""));
	if (probe->question == QUESTION_NONE)
		finish(probe);
	else
		ask(probe);
}

static void
ask(struct probe *probe)
{
	static const struct http_handlers handlers = {
		.need_socket = on_need_socket,
		.data = on_data,
		.done = on_done,
	};
	struct buf url = { 0 };

	if (probe->question == QUESTION_OLLAMA_MODEL)
		set_timer(probe, PROBE_MODEL_WAIT_MS);
	else if (probe->question == QUESTION_OLLAMA_LOAD)
		set_timer(probe, PROBE_LOAD_WAIT_MS);
	buf_free(&probe->body);
	buf_free(&probe->answer);
	server_write_question(&url, &probe->body, probe->question, probe->conf);
	transfer_start(&probe->transfer,
	    &(struct endpoint_request){ .url = url.ptr,
		.key_header = "Authorization",
		.body = buf_str(&probe->body),
		.handlers = &handlers,
		.unreachable = on_unreachable,
		.context = probe });
	buf_free(&url);
}

void
probe_init(struct probe *probe, struct endpoint *endpoint, struct conf *conf)
{
	*probe = (struct probe){ .endpoint = endpoint,
		.conf = conf,
		.timer = evtimer_new(endpoint->hub->base, on_timer, probe) };
	if (probe->timer == NULL)
		fatal("out of memory");
	transfer_init(&probe->transfer, endpoint);
}

void
probe_forget(struct probe *probe)
{
	probe->server = (struct server){ 0 };
	probe->rounds = 0;
	probe->was_early = false;
}

bool
probe_is_due(const struct probe *probe, bool has_replied)
{
	return (probe->rounds == 0 ||
		   (probe->rounds == 1 && probe->was_early && has_replied)) &&
	    server_first_question(probe->conf) != QUESTION_NONE;
}

void
probe_start(
    struct probe *probe, bool must_know, void (*done)(void *), void *context)
{
	probe->server.must_know = must_know;
	probe->done = done;
	probe->context = context;
	probe->question = server_first_question(probe->conf);
	set_timer(probe, PROBE_WAIT_MS);
	ask(probe);
}

void
probe_cancel(struct probe *probe)
{
	transfer_cancel(&probe->transfer);
	evtimer_del(probe->timer);
	buf_free(&probe->body);
	buf_free(&probe->answer);
}
