/* Dispatch each peer's messages to their handlers, with back-pressure. */
#include <event2/event.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "imsg/channel.h"
#include "imsg/stream.h"
#include "lib/base/io.h"

/* Enough reads to empty a socket's buffer, but not to follow a flood. */
#define DRAIN_READS 64

struct channel {
	struct hub *hub;
	struct imsg_stream stream;
	struct event *readable;
	struct event *writable;
	bool open;
	bool paused;
	bool reading;  /* neither paused, nor held back by a full queue */
	bool handling; /* a handler is looking into the stream's buffer */
};

static struct channel *
find(const struct hub *hub, enum proc_id peer)
{
	struct channel *channel = hub->channels[peer];

	return channel != NULL && channel->open ? channel : NULL;
}

bool
channel_is_open(const struct hub *hub, enum proc_id peer)
{
	return find(hub, peer) != NULL;
}

size_t
channel_queued(const struct hub *hub, enum proc_id peer)
{
	const struct channel *channel = find(hub, peer);

	return channel == NULL ? 0 :
				 channel->stream.out.len - channel->stream.sent;
}

/* Messages that are already buffered raise no event, so raise one. */
static void
revisit(struct channel *channel)
{
	if (channel->reading && channel->stream.taken < channel->stream.in.len)
		event_active(channel->readable, EV_READ, 0);
}

static void
choose_readers(struct hub *hub)
{
	uint64_t congested = 0;

	for (enum proc_id peer = 0; peer < PROC_COUNT; peer++)
		if (channel_queued(hub, peer) > CHANNEL_HIGH_WATER)
			congested |= PEER_BIT(peer);
	for (enum proc_id peer = 0; peer < hub->end; peer++) {
		struct channel *channel = find(hub, peer);
		bool reading;

		if (channel == NULL)
			continue;
		reading = !channel->paused &&
		    (congested == 0 ||
			((congested | P(AGENTD)) & PEER_BIT(peer)) != 0);
		if (reading == channel->reading)
			continue;
		channel->reading = reading;
		if (reading)
			event_add(channel->readable, NULL);
		else
			event_del(channel->readable);
		revisit(channel);
	}
}

static void
write_queued(struct channel *channel)
{
	imsg_stream_write(&channel->stream);
	if (channel_queued(channel->hub, channel->stream.peer) > 0)
		event_add(channel->writable, NULL);
	choose_readers(channel->hub);
}

static void
handle(struct channel *channel, const struct imsg *message)
{
	struct hub *hub = channel->hub;
	const struct handler *row = &hub->handlers[message->type];
	unsigned *senders = &hub->senders[message->type];
	unsigned phase;

	if (row->run == NULL)
		channel_violation(message, "unexpected");
	phase = hub->phase != NULL ? hub->phase(hub->context, message) : 0;
	if ((row->phases & IN(phase)) == 0)
		channel_violation(message,
		    hub->phase_names == NULL ?
			"out of order" :
			xasprintf(
			    "out of order, while %s", hub->phase_names[phase]));
	if (row->times == ONCE && (*senders & PROC_BIT(message->from)) != 0)
		channel_violation(message, "twice, which is out of order");
	*senders |= PROC_BIT(message->from);
	channel->handling = true;
	row->run(hub->context, message);
	if (hub->handled != NULL)
		hub->handled(hub->context);
	channel->handling = false;
}

/* Handle every whole message; false if the channel stopped being read. */
static bool
handle_buffered(struct channel *channel)
{
	struct imsg message;

	while (channel->reading && imsg_stream_take(&channel->stream, &message))
		handle(channel, &message);
	imsg_stream_trim(&channel->stream);
	return channel->reading;
}

static void
ended(struct channel *channel)
{
	struct hub *hub = channel->hub;
	enum proc_id peer = channel->stream.peer;
	void (*closed)(void *, enum proc_id) =
	    peer < PROC_COUNT ? hub->closed : hub->server_closed;

	channel_close(hub, peer);
	if (closed != NULL)
		closed(hub->context, peer);
	if (peer == PROC_AGENTD)
		event_base_loopbreak(hub->base);
}

/* Read once and handle what came; false if there is no more for now. */
static bool
step(struct channel *channel)
{
	if (channel->handling || !handle_buffered(channel))
		return false;
	if (imsg_stream_read(&channel->stream))
		return handle_buffered(channel);
	if (channel->stream.ended)
		ended(channel);
	return false;
}

static void
on_readable(int fd UNUSED, short events UNUSED, void *channel)
{
	step(channel);
}

static void
on_writable(int fd UNUSED, short events UNUSED, void *channel)
{
	write_queued(channel);
}

void
hub_init(struct hub *hub, enum proc_id self, const struct handler *handlers,
    void *context)
{
	struct event_config *config = event_config_new();

	*hub = (struct hub){
		.self = self, .handlers = handlers, .context = context
	};
	signal(SIGPIPE, SIG_IGN);
	if (config == NULL ||
	    event_config_set_flag(config,
		EVENT_BASE_FLAG_IGNORE_ENV | EVENT_BASE_FLAG_NOLOCK) < 0 ||
	    (hub->base = event_base_new_with_config(config)) == NULL)
		fatal("cannot start the event loop");
	event_config_free(config);
}

int
hub_loop(struct hub *hub)
{
	if (hub->channels[PROC_AGENTD] != NULL &&
	    !channel_is_open(hub, PROC_AGENTD))
		return STATUS_OK;
	if (event_base_dispatch(hub->base) < 0)
		fatal("the event loop failed");
	return STATUS_OK;
}

void
channel_open(struct hub *hub, enum proc_id peer, int fd)
{
	struct channel *channel = xcalloc(1, sizeof(*channel));

	io_nonblock(fd);
	channel->hub = hub;
	/* A runner knows only agentd-tool, whose part agentd-mcp-tool plays. */
	channel->stream = (struct imsg_stream){ .fd = fd,
		.self = peer == PROC_RUNNER ? PROC_TOOL : hub->self,
		.peer = peer };
	channel->readable = event_new(
	    hub->base, fd, EV_READ | EV_PERSIST, on_readable, channel);
	channel->writable =
	    event_new(hub->base, fd, EV_WRITE, on_writable, channel);
	if (channel->readable == NULL || channel->writable == NULL)
		fatal("out of memory");
	channel->open = true;
	hub->channels[peer] = channel;
	if (peer >= hub->end)
		hub->end = peer + 1;
	choose_readers(hub);
}

/* The struct is never freed, since a caller further up may be using it. */
void
channel_close(struct hub *hub, enum proc_id peer)
{
	struct channel *channel = find(hub, peer);

	if (channel == NULL)
		return;
	channel->open = channel->reading = false;
	event_free(channel->readable);
	event_free(channel->writable);
	imsg_stream_close(&channel->stream);
	choose_readers(hub);
}

void
channel_send_fd(
    struct hub *hub, enum proc_id peer, const struct imsg *message, int fd)
{
	struct channel *channel = find(hub, peer);

	if (channel == NULL) {
		if (fd >= 0)
			close(fd);
		return;
	}
	if (channel_queued(hub, peer) > CHANNEL_QUEUE_MAX ||
	    channel->stream.fds_out_count == STREAM_FDS_OUT) {
		if (peer < PROC_COUNT)
			fatal("%s has stopped reading", proc_name(peer));
		channel->stream.ended = true;
		event_active(channel->readable, EV_READ, 0);
		if (fd >= 0)
			close(fd);
		return;
	}
	imsg_stream_put(&channel->stream, message, fd);
	write_queued(channel);
}

void
channel_send(struct hub *hub, enum proc_id peer, const struct imsg *message)
{
	channel_send_fd(hub, peer, message, -1);
}

void
channel_broadcast(
    struct hub *hub, enum proc_id kind, const struct imsg *message)
{
	for (unsigned server = 0; server < SERVERS_MAX; server++)
		channel_send(hub, PROC_OF(kind, server), message);
}

/* False if instead the other channel, which may be NULL, has hung up. */
static bool
wait_for(
    const struct channel *channel, short events, const struct channel *other)
{
	struct pollfd fds[] = { { .fd = channel->stream.fd, .events = events },
		{ .fd = other != NULL ? other->stream.fd : -1 } };

	poll(fds, NITEMS(fds), -1);
	return fds[0].revents != 0 || fds[1].revents == 0;
}

void
channel_flush(struct hub *hub, enum proc_id peer)
{
	while (channel_queued(hub, peer) > 0) {
		wait_for(hub->channels[peer], POLLOUT, NULL);
		write_queued(hub->channels[peer]);
	}
}

void
channel_pause(struct hub *hub, enum proc_id peer, bool paused)
{
	if (channel_is_open(hub, peer)) {
		hub->channels[peer]->paused = paused;
		choose_readers(hub);
	}
}

void
channel_drain(struct hub *hub, enum proc_id peer)
{
	for (int i = 0; i < DRAIN_READS && channel_is_open(hub, peer); i++)
		if (!step(hub->channels[peer]))
			break;
}

/* If the supervisor's channel is given, its end is the end of the wait too. */
static bool
receive(struct hub *hub, enum proc_id peer, struct imsg *message,
    const struct channel *supervisor)
{
	struct channel *channel = find(hub, peer);

	if (channel == NULL)
		return false;
	if (channel->handling)
		fatal("cannot wait for %s within its own handler",
		    proc_name(peer));
	while (!imsg_stream_take(&channel->stream, message)) {
		bool queued = channel_queued(hub, peer) > 0;

		/* The loop will find the end too, and tell hub->closed. */
		if (channel->stream.ended)
			return false;
		if (!wait_for(channel, queued ? POLLIN | POLLOUT : POLLIN,
			supervisor)) {
			channel_close(hub, PROC_AGENTD);
			return false;
		}
		if (queued)
			write_queued(channel);
		imsg_stream_read(&channel->stream);
	}
	revisit(channel);
	return true;
}

bool
channel_receive(struct hub *hub, enum proc_id peer, struct imsg *message)
{
	return receive(hub, peer, message, NULL);
}

bool
channel_await(struct hub *hub, enum proc_id peer, enum imsg_type type,
    struct imsg *message)
{
	while (receive(hub, peer, message, find(hub, PROC_AGENTD))) {
		if (message->type == type)
			return true;
		handle(hub->channels[peer], message);
	}
	return false;
}

void
channel_violation(const struct imsg *message, const char *why)
{
	fatal("protocol violation: %s sent %s: %s", proc_name(message->from),
	    imsg_name(message->type), why);
}
