/* What every command of agentctl does: run children, and print inertly. */
#include <errno.h>
#include <event2/event.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "agentd/ctl/ctl.h"
#include "lib/base/io.h"
#include "lib/text/escape.h"

#define FLUSH_AT (32 * KIB)
#define ANSWER_MAX (4 * KIB)

void
ctl_notice(void *context, const struct imsg *message)
{
	ctl_warn(context, "%.*s", STR_ARG(message->notice.text));
}

static void
on_closed(void *context, enum proc_id peer UNUSED)
{
	struct ctl *ctl = context;

	ctl->lost = true;
}

static unsigned
current_phase(void *context, const struct imsg *message UNUSED)
{
	const struct ctl *ctl = context;

	return ctl->phase;
}

void
ctl_init(struct ctl *ctl)
{
	places_init(&ctl->places, ctl->folder);
	ctl->terminal = isatty(STDOUT_FILENO);
	ctl->colour = ctl->terminal && str_from(getenv("NO_COLOR")).len == 0 &&
	    !str_is(str_from(getenv("TERM")), "dumb");
	tzset(); /* while files can still be opened */
}

void
ctl_start(struct ctl *ctl, const struct handler *handlers, struct launch launch)
{
	if (ctl->hub.base == NULL)
		hub_init(&ctl->hub, PROC_AGENTD, handlers, ctl);
	/* A command may run one job after another, each with its own table. */
	ctl->hub.handlers = handlers;
	memset(ctl->hub.senders, 0, sizeof(ctl->hub.senders));
	ctl->hub.phase = current_phase;
	ctl->hub.closed = on_closed;
	ctl->phase = CTL_WAITING;
	ctl->procs = launch.procs;
	launch.places = &ctl->places;
	children_start(&ctl->children, &ctl->hub, &launch);
}

void
ctl_wait(struct ctl *ctl)
{
	while (ctl->phase != CTL_ANSWERED && !ctl->lost) {
		if (event_base_loop(ctl->hub.base, EVLOOP_ONCE) != 0)
			fatal("the event loop failed");
	}
	if (ctl->phase != CTL_ANSWERED)
		exit(ctl_finish(ctl, STATUS_FAILED));
}

int
ctl_finish(struct ctl *ctl, int status)
{
	enum status theirs;

	ctl_flush(ctl);
	children_stop(&ctl->children, ctl->procs);
	theirs = children_verdict(&ctl->children, ctl->procs);
	ctl->procs = 0;
	return theirs != STATUS_OK ? (int)theirs : status;
}

void
ctl_flush(struct ctl *ctl)
{
	if (!io_write_all(STDOUT_FILENO, buf_str(&ctl->out))) {
		if (errno == EPIPE)
			exit(128 + SIGPIPE);
		fatal("standard output: %m");
	}
	buf_truncate(&ctl->out, 0);
}

void
ctl_put(struct ctl *ctl, enum ctl_style style, struct str text)
{
	bool styled = ctl->colour && style != CTL_PLAIN;

	if (styled)
		buf_printf(&ctl->out, "\033[%dm", (int)style);
	escape_text(&ctl->out, text);
	if (styled)
		buf_add_text(&ctl->out, "\033[0m");
	if (ctl->out.len >= FLUSH_AT)
		ctl_flush(ctl);
}

void
ctl_printf(struct ctl *ctl, enum ctl_style style, const char *format, ...)
{
	struct buf text = { 0 };
	va_list arguments;

	va_start(arguments, format);
	buf_vprintf(&text, format, arguments);
	va_end(arguments);
	ctl_put(ctl, style, buf_str(&text));
	buf_free(&text);
}

void
ctl_warn(struct ctl *ctl, const char *format, ...)
{
	struct buf text = { 0 }, line = { 0 };
	va_list arguments;

	va_start(arguments, format);
	buf_vprintf(&text, format, arguments);
	va_end(arguments);
	buf_add_text(&line, "agentctl: ");
	escape_line(&line, buf_str(&text));
	buf_add_byte(&line, '\n');
	ctl_flush(ctl);
	io_write_all(STDERR_FILENO, buf_str(&line));
	buf_free(&text);
	buf_free(&line);
}

/* A byte at a time, so that nothing is read ahead of the next question. */
bool
ctl_read_line(struct ctl *ctl, struct buf *line)
{
	struct buf read_so_far = { 0 };
	ssize_t n;
	char byte;
	bool any;

	ctl_flush(ctl);
	while ((n = read(STDIN_FILENO, &byte, 1)) > 0 && byte != '\n') {
		if (read_so_far.len == ANSWER_MAX)
			fatal_status(STATUS_USAGE,
			    "an answer is longer than %zu KiB",
			    ANSWER_MAX / KIB);
		buf_add_byte(&read_so_far, byte);
	}
	any = n > 0 || read_so_far.len > 0;
	buf_set(line, str_trim(buf_str(&read_so_far)));
	buf_free(&read_so_far);
	return any;
}
