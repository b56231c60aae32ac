/* The event loop: it hears the children, signals, and the front end. */
#include <event2/event.h>
#include <signal.h>

#include "agentd/core/session.h"
#include "agentd/shutdown.h"

#define TYPING_CHECK_MS 100

static const char *const phase_names[] = { [PHASE_STARTING] = "starting",
	[PHASE_IDLE] = "idle",
	[PHASE_TURN] = "in a turn",
	[PHASE_REPLY] = "in a reply",
	[PHASE_JOB] = "in a job",
	[PHASE_CLOSING] = "closing the log" };

static unsigned
current_phase(void *context, const struct imsg *message UNUSED)
{
	const struct session *session = context;

	return session->phase;
}

static void
on_closed(void *context, enum proc_id peer)
{
	struct session *session = context;

	if (peer != PROC_AUDIT || session->log_hash == NULL)
		session->lost |= PROC_BIT(peer);
}

static void
on_complaint(void *context, struct str line)
{
	struct session *session = context;

	front_complaint(session->front, line);
}

/* The first interrupt stops what is under way; the second ends the session. */
static bool
interrupt_ends_session(struct session *session)
{
	return ++session->interrupts > 1 ||
	    (session->flags & FLAG_INTERACTIVE) == 0 ||
	    (session->flags & FLAG_REPLAY) != 0 || session->engine == NULL;
}

static void
on_signal(int number, short events UNUSED, void *context)
{
	struct session *session = context;

	session->interrupted = true;
	if (session->signal != 0)
		return;
	if (number == SIGINT)
		front_interrupt(session->front);
	if (number != SIGINT || interrupt_ends_session(session))
		session->signal = number;
}

/* Should the front end stop waiting for the user? */
static bool
should_stop(void *context)
{
	const struct session *session = context;

	if (session->interrupted ||
	    (session_is_over(session) && !session->finishing))
		return true;
	if (session->asking == NULL)
		return ask_is_due(session) ||
		    (session->reading_ahead && !session_in_turn(session));
	return !session->asking->open ||
	    session->asking->id != session->asking_id;
}

static void
wait_for_front(void *context, uint64_t most_ms)
{
	struct session *session = context;

	/* No event says that the user has stopped typing. */
	if (session->question.open && session->asking == NULL &&
	    most_ms > TYPING_CHECK_MS)
		most_ms = TYPING_CHECK_MS;
	if (most_ms == FRONT_FOREVER)
		session_wait(session);
	else
		session_wait_ms(session, most_ms);
}

static enum front_use
choose_use(const struct options *options)
{
	if (options->check)
		return FRONT_CHECK;
	if (options->prompt != NULL)
		return FRONT_TASK;
	return options->replay != NULL ? FRONT_REPLAY : FRONT_PROMPT;
}

/* As with nohup, a signal that was ignored stays so. */
static void
catch_signal(struct session *session, int number)
{
	struct sigaction before;
	struct event *event;

	if (number == SIGHUP && sigaction(number, NULL, &before) == 0 &&
	    before.sa_handler == SIG_IGN)
		return;
	event = evsignal_new(session->hub.base, number, on_signal, session);
	if (event == NULL || event_add(event, NULL) < 0)
		fatal("cannot catch signal %d", number);
}

void
session_listen(struct session *session)
{
	static const int signals[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT };

	hub_init(&session->hub, PROC_AGENTD, session_handlers, session);
	session->hub.phase = current_phase;
	session->hub.phase_names = phase_names;
	session->hub.closed = on_closed;
	session->children.complaint = on_complaint;
	session->front = front_open(
	    &(struct front_setup){ .use = choose_use(&session->options),
		.log_stream = session->options.stream,
		.verbose = session->options.verbose,
		.vi = session->conf.editor == EDITOR_VI,
		.base = session->hub.base,
		.context = session,
		.wait = wait_for_front,
		.should_stop = should_stop,
		.complete = complete_line });
	for (size_t i = 0; i < NITEMS(signals); i++) {
		catch_signal(session, signals[i]);
		if (signals[i] != SIGINT || session->options.prompt != NULL)
			shutdown_on_signal(signals[i]);
	}
}

bool
session_is_over(const struct session *session)
{
	return session->signal != 0 || session->lost != 0;
}

void
session_wait(struct session *session)
{
	front_flush(session->front);
	if (event_base_loop(session->hub.base, EVLOOP_ONCE) != 0)
		fatal("the event loop failed");
}

static void
on_timer(int fd UNUSED, short events UNUSED, void *context UNUSED)
{
}

void
session_wait_ms(struct session *session, uint64_t most)
{
	struct event *timer = evtimer_new(session->hub.base, on_timer, NULL);
	struct timeval wait = { (time_t)(most / 1000),
		(suseconds_t)(most % 1000 * 1000) };

	if (timer == NULL || event_add(timer, &wait) < 0)
		fatal("cannot set a timer");
	session_wait(session);
	event_free(timer);
}
