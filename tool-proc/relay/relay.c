/* Passing calls to the runner, and its answers back.  It is not trusted. */
#include <errno.h>
#include <event2/event.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/io.h"
#include "lib/image/image.h"
#include "tool-proc/relay/relay.h"

#define CANCEL_SECONDS 5
#define STALL_SECONDS 30
#define TAIL_INTERVAL_MS 50
#define COMPLAINTS_MAX (8 * KIB)
#define HASH_DIGITS 64
#define SUMMARY_MAX 64
#define LINK_MAX (2 * TOOL_PATH_MAX) /* a path, and a link's target */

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
	for (size_t i = 0; i < NITEMS(relay->runs); i++) {
		relay->runs[i].cancel_timer =
		    evtimer_new(hub->base, on_cancel_ignored, relay);
		if (relay->runs[i].cancel_timer == NULL)
			fatal("out of memory");
	}
	relay->stall_timer = evtimer_new(hub->base, on_stall, relay);
	relay->complaints = event_new(hub->base, started->launch.errors,
	    EV_READ | EV_PERSIST, on_complaint, relay);
	/* A pipe's writing end reports an error once its reader is gone. */
	relay->reaper_gone = event_new(hub->base, started->launch.lifeline,
	    EV_READ, on_reaper_gone, relay);
	if (relay->stall_timer == NULL || relay->complaints == NULL ||
	    relay->reaper_gone == NULL ||
	    event_add(relay->complaints, NULL) == -1 ||
	    event_add(relay->reaper_gone, NULL) == -1)
		fatal("cannot watch the sandbox");
}

const struct tool_spec *
relay_running(const struct relay *relay)
{
	for (size_t i = 0; i < NITEMS(relay->runs); i++)
		if (relay->runs[i].tool != NULL)
			return relay->runs[i].tool;
	return NULL;
}

static struct relay_run *
find_run(struct relay *relay, uint64_t id)
{
	for (size_t i = 0; i < NITEMS(relay->runs); i++)
		if (relay->runs[i].tool != NULL && relay->runs[i].id == id)
			return &relay->runs[i];
	return NULL;
}

void
relay_run(struct relay *relay, const struct tool_spec *tool,
    const struct imsg *message)
{
	struct relay_run *run = relay->runs;

	if (find_run(relay, message->run.id) != NULL)
		channel_violation(message, "its id is in use");
	while (run->tool != NULL)
		if (++run == relay->runs + NITEMS(relay->runs))
			channel_violation(
			    message, "too many calls are running");
	run->tool = tool;
	run->id = message->run.id;
	channel_send(relay->hub, PROC_RUNNER, message);
	if (channel_queued(relay->hub, PROC_RUNNER) > CHANNEL_HIGH_WATER)
		evtimer_add(relay->stall_timer,
		    &(struct timeval){ .tv_sec = STALL_SECONDS });
}

void
relay_cancel(struct relay *relay, uint64_t id)
{
	const struct timeval patience = { .tv_sec = CANCEL_SECONDS };

	for (size_t i = 0; i < NITEMS(relay->runs); i++) {
		struct relay_run *run = &relay->runs[i];

		if (run->tool == NULL || (id != 0 && id != run->id) ||
		    evtimer_pending(run->cancel_timer, NULL))
			continue;
		SEND(relay->hub, PROC_RUNNER, cancel, .id = run->id);
		evtimer_add(run->cancel_timer, &patience);
	}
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
	struct relay_run *run = find_run(relay, message->run_result.id);

	if (run == NULL)
		channel_violation(message, "no such call is running");
	if (message->run_result.outcome > OUTCOME_LIMIT ||
	    message->run_result.content.len > TOOL_RESULT_MAX ||
	    message->run_result.image.len > IMAGE_MAX ||
	    message->run_result.summary.len > SUMMARY_MAX ||
	    message->run_result.link.len > LINK_MAX ||
	    message->run_result.target >= TOOL_TARGETS_MAX ||
	    (hash.len > 0 && !is_hash(hash)))
		channel_violation(message, "a field is out of bounds");
	run->tool = NULL;
	relay->lingering = message->run_result.lingering != 0;
	evtimer_del(run->cancel_timer);
	evtimer_del(relay->stall_timer);
	channel_send(relay->hub, PROC_POLICY, message);
}

void
relay_tail(struct relay *relay, const struct imsg *message)
{
	uint64_t now = io_now_ms();

	if (now - relay->tail_ms < TAIL_INTERVAL_MS ||
	    channel_queued(relay->hub, PROC_AGENTD) > 0)
		return;
	relay->tail_ms = now;
	channel_send(relay->hub, PROC_AGENTD, message);
}
