/* Passing calls to the runner, and its answers back.  It is not trusted. */
#include <errno.h>
#include <event2/event.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/io.h"
#include "lib/tools/tools.h"
#include "tool-proc/relay/relay.h"

#define CANCEL_SECONDS 5
#define STALL_SECONDS 30
#define TAIL_INTERVAL_MS 50
#define COMPLAINTS_MAX (8 * KIB)
#define HASH_DIGITS 64

/* Show the engine's and the runner's standard error, up to a bound. */
static bool
show_complaints(struct relay *relay)
{
	char bytes[4 * KIB];
	ssize_t count =
	    read(relay->started->launch.errors, bytes, sizeof(bytes));
	struct str rest = { bytes, count > 0 ? (size_t)count : 0 }, line;

	if (count == 0 || (count == -1 && errno != EAGAIN))
		event_del(relay->complaints);
	if (relay->complaint_size >= COMPLAINTS_MAX)
		return false;
	relay->complaint_size += rest.len;
	while (str_split(&rest, '\n', &line))
		if (line.len > 0)
			child_notice(relay->hub, NOTICE_WARNING,
			    "sandbox: %.*s", STR_ARG(line));
	return count > 0;
}

static void
on_complaint(UNUSED int fd, UNUSED short what, void *relay)
{
	show_complaints(relay);
}

static _Noreturn void
end_session(struct relay *relay, const char *why)
{
	while (show_complaints(relay))
		continue;
	channel_flush(relay->hub, PROC_AGENTD);
	fatal("%s (engine %s)", why, relay->started->engine);
}

void
relay_lost(struct relay *relay)
{
	end_session(
	    relay, "the sandbox has stopped: agentd-runner or its engine died");
}

static void
on_reaper_gone(UNUSED int fd, UNUSED short what, void *context)
{
	end_session(context,
	    "the sandbox has stopped: agentd-reaper or its engine died");
}

static void
on_cancel_ignored(UNUSED int fd, UNUSED short what, void *relay)
{
	end_session(relay,
	    "agentd-runner did not answer a cancel, so the sandbox is being "
	    "removed");
}

/* While a large call waits to be read, a cancel cannot even be heard. */
static void
on_stall(UNUSED int fd, UNUSED short what, void *context)
{
	struct relay *relay = context;

	if (channel_queued(relay->hub, PROC_RUNNER) > CHANNEL_HIGH_WATER)
		end_session(relay, "agentd-runner has stopped reading");
}

void
relay_init(struct relay *relay, struct hub *hub, const struct started *started)
{
	*relay = (struct relay){ .hub = hub, .started = started };
	relay->cancel_timer = evtimer_new(hub->base, on_cancel_ignored, relay);
	relay->stall_timer = evtimer_new(hub->base, on_stall, relay);
	relay->complaints = event_new(hub->base, started->launch.errors,
	    EV_READ | EV_PERSIST, on_complaint, relay);
	/* A pipe's writing end reports an error once its reader is gone. */
	relay->reaper_gone = event_new(hub->base, started->launch.lifeline,
	    EV_READ, on_reaper_gone, relay);
	if (relay->cancel_timer == NULL || relay->stall_timer == NULL ||
	    relay->complaints == NULL || relay->reaper_gone == NULL ||
	    event_add(relay->complaints, NULL) == -1 ||
	    event_add(relay->reaper_gone, NULL) == -1)
		fatal("cannot watch the sandbox");
}

void
relay_run(struct relay *relay, const struct imsg *message)
{
	if (tools_row(message->run.tool) == NULL ||
	    (tools_row(message->run.tool)->executor != EXECUTOR_FILES &&
		tools_row(message->run.tool)->executor != EXECUTOR_SHELL))
		channel_violation(message, "not a tool of the sandbox");
	relay->running = true;
	relay->id = message->run.id;
	channel_send(relay->hub, PROC_RUNNER, message);
	if (channel_queued(relay->hub, PROC_RUNNER) > CHANNEL_HIGH_WATER)
		evtimer_add(relay->stall_timer,
		    &(struct timeval){ .tv_sec = STALL_SECONDS });
}

void
relay_cancel(struct relay *relay)
{
	const struct timeval patience = { .tv_sec = CANCEL_SECONDS };

	if (!relay->running || evtimer_pending(relay->cancel_timer, NULL))
		return;
	SEND(relay->hub, PROC_RUNNER, cancel, 0);
	evtimer_add(relay->cancel_timer, &patience);
}

static bool
is_hash(struct str hash)
{
	return hash.len == HASH_DIGITS &&
	    strspn(hash.ptr, "0123456789abcdef") == HASH_DIGITS;
}

void
relay_result(struct relay *relay, const struct imsg *message)
{
	struct str hash = message->run_result.full_hash;

	if (!relay->running || message->run_result.id != relay->id)
		channel_violation(message, "no such call is running");
	if (message->run_result.outcome > OUTCOME_LIMIT ||
	    message->run_result.content.len > TOOL_RESULT_MAX ||
	    (hash.len > 0 && !is_hash(hash)))
		channel_violation(message, "a field is out of bounds");
	relay->running = false;
	relay->lingering = message->run_result.lingering != 0;
	evtimer_del(relay->cancel_timer);
	evtimer_del(relay->stall_timer);
	channel_send(relay->hub, PROC_POLICY, message);
}

void
relay_tail(struct relay *relay, const struct imsg *message)
{
	uint64_t now = io_now_ms();

	if (!relay->running)
		channel_violation(message, "no call is running");
	if (now - relay->tail_ms < TAIL_INTERVAL_MS ||
	    channel_queued(relay->hub, PROC_AGENTD) > 0)
		return;
	relay->tail_ms = now;
	channel_send(relay->hub, PROC_AGENTD, message);
}
