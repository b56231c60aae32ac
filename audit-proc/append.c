/* Writing the session's log. */
#include <sys/file.h>

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "audit-proc/audit.h"
#include "audit-proc/events.h"
#include "lib/base/io.h"

#define LOCK_TRIES 200 /* 10 ms apart */
#define TIME_SIZE 40
#define LINE_KEPT (128 * KIB)

void
audit_hear_children(struct audit *audit, bool hear)
{
	for (enum proc_id peer = PROC_AGENTD + 1; peer < PROC_COUNT; peer++)
		channel_pause(&audit->hub, peer, !hear);
}

static struct str
format_now(char text[static TIME_SIZE])
{
	struct timespec now;
	struct tm parts;
	size_t len;

	clock_gettime(CLOCK_REALTIME, &now);
	len = strftime(text, TIME_SIZE, "%Y-%m-%dT%H:%M:%S",
	    gmtime_r(&now.tv_sec, &parts));
	snprintf(
	    text + len, TIME_SIZE - len, ".%06dZ", (int)(now.tv_nsec / 1000));
	return str_from(text);
}

/* Nothing is acknowledged after this, so nothing goes unrecorded. */
_Noreturn static void
fail_to_write(struct audit *audit)
{
	int error = errno;

	audit_witness(audit);
	errno = error;
	fatal("cannot write the log: %m; nothing more will run%s",
	    error == ENOSPC || error == EDQUOT ?
		"; free some space (agentctl prune can), then resume" :
		"");
}

static void
compose(
    struct audit *audit, enum proc_id from, struct str event, struct str fields)
{
	char now[TIME_SIZE];

	/*
	 * End a torn line in the same write, so that a crash cannot split them.
	 */
	if (audit->chain.unterminated)
		buf_add_byte(&audit->line, '\n');
	record_format(&audit->line,
	    &(struct record){ .seq = audit->chain.records + 1,
		.ts = format_now(now),
		.session = str_from(audit->setup.session),
		.from = str_from(proc_name(from)),
		.event = event,
		.prev = str_from(audit->chain.prev),
		.fields = fields });
	buf_add_byte(&audit->line, '\n');
	if (audit->line.len > RECORD_LINE_MAX)
		fatal("%s sent a record of more than %zu MiB", proc_name(from),
		    RECORD_LINE_MAX / MIB);
	if (from != PROC_AGENTD &&
	    audit->size + (off_t)audit->line.len > AUDIT_LOG_MAX)
		fatal("the log has reached %d GiB; start a new session",
		    (int)(AUDIT_LOG_MAX >> 30));
}

static void
append(struct audit *audit, enum proc_id from, struct str event,
    struct str fields, enum log_mode mode)
{
	struct str line;

	compose(audit, from, event, fields);
	line = buf_str(&audit->line);
	if (!io_write_all(audit->log, line) ||
	    (mode == LOG_DURABLE && fdatasync(audit->log) < 0))
		fail_to_write(audit);
	audit->size += (off_t)line.len;
	line = str_slice(line, audit->chain.unterminated, line.len);
	if (audit->setup.flags & FLAG_STREAM) {
		for (size_t sent = 0; sent < line.len; sent += MIB)
			SEND(&audit->hub, PROC_AGENTD, log_line,
			    .bytes = str_slice(line, sent, sent + MIB));
	}
	/* Acknowledge first, so that the sender need not wait for the hash. */
	if (from != PROC_AUDIT && mode != LOG_UNANSWERED)
		SEND(&audit->hub, from, log_ack, 0);
	chain_extend(&audit->chain, str_slice(line, 0, line.len - 1), event);
	buf_truncate(&audit->line, 0);
	if (audit->line.cap > LINE_KEPT)
		buf_free(&audit->line);
}

/* The audit process of a session that was just killed may still be leaving. */
static void
lock(const struct audit *audit)
{
	for (int tries = 1; flock(audit->log, LOCK_EX | LOCK_NB) < 0; tries++) {
		if (errno != EWOULDBLOCK)
			fatal("cannot lock the log: %m");
		if (tries == LOCK_TRIES)
			fatal("session %s is being written by another process",
			    audit->setup.session);
		poll(NULL, 0, 10);
	}
}

static void
adopt_chain(struct audit *audit)
{
	const char *session = audit->setup.session;
	struct scan scan;

	scan_init(&scan, audit->log, audit->size, str_from(session));
	scan_verify(&scan);
	if (scan.chain.problem.len > 0)
		fatal("the log of session %s is %s; it cannot be resumed",
		    session, buf_text(&scan.chain.problem));
	buf_free(&scan.pending);
	buf_free(&scan.chain.storage);
	audit->chain = scan.chain;
}

void
audit_on_open(void *context, const struct imsg *message)
{
	struct audit *audit = context;
	struct buf fields = { 0 };

	audit->phase = AUDIT_OPEN;
	audit->log = message->fd;
	lock(audit);
	audit->size = scan_size(audit->log);
	adopt_chain(audit);
	if ((audit->setup.flags & (FLAG_RESUME | FLAG_REPLAY)) == FLAG_RESUME) {
		audit->earlier = audit->log;
		audit->earlier_size = audit->size;
	}
	if (audit->chain.torn == 0)
		return;
	chain_torn_fields(&audit->chain, &fields);
	append(
	    audit, PROC_AUDIT, STR("torn_line"), buf_str(&fields), LOG_DURABLE);
	buf_free(&fields);
	child_notice(&audit->hub, NOTICE_WARNING,
	    "the log's last line was cut short; it is recorded and passed over");
}

void
audit_on_log(void *context, const struct imsg *message)
{
	struct audit *audit = context;
	struct str name = message->log.event;
	const struct log_event *event = events_find(name);
	bool starts = str_is(name, "session_start");
	const char *why;

	if (event == NULL || event->writer != message->from)
		channel_violation(message, "an event that is not its own");
	/* session_start is the first event, and comes only then. */
	if (starts != (audit->phase == AUDIT_OPEN))
		channel_violation(message, "out of order");
	/* A child waits for each acknowledgement, so none can pile up. */
	if (message->from != PROC_AGENTD &&
	    channel_queued(&audit->hub, message->from) > 0)
		channel_violation(message, "without reading the answers");
	if ((why = record_check(message->log.fields)) != NULL)
		channel_violation(message, why);
	append(audit, message->from, name, message->log.fields,
	    (enum log_mode)message->log.mode);
	if (str_is(name, "turn_end"))
		audit_witness_turn(audit);
	if (starts || audit->chain.ended) {
		audit->phase = starts ? AUDIT_RUNNING : AUDIT_ENDED;
		audit_hear_children(audit, starts);
	}
}

void
audit_on_close(void *context, const struct imsg *message UNUSED)
{
	struct audit *audit = context;

	audit_hear_children(audit, false);
	if (fdatasync(audit->log) < 0)
		fail_to_write(audit);
	audit_witness(audit);
	audit->phase = AUDIT_CLOSED;
	SEND(&audit->hub, PROC_AGENTD, log_closed,
	    .hash = str_from(audit->chain.hash));
}
