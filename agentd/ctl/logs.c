/* agentctl list, show and verify.  agentd-audit does the reading. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "agentd/ctl/timeline.h"
#include "agentd/sessions.h"
#include "lib/text/escape.h"
#include "lib/text/utf8.h"
#include "sandbox/confine.h"

#define HASH_DIGITS 64
#define PROMPT_SHOWN 48

struct listing {
	struct session_entry *sessions; /* the latest first */
	bool *running;
	size_t left;
};

struct reading {
	const char *id;
	const char *hash; /* or NULL */
	bool running;
	int status;
	struct timeline *timeline; /* for show */
};

static void
start_audit(struct ctl *ctl, const struct handler *handlers, void *command)
{
	ctl->command = command;
	ctl_start(ctl, handlers,
	    (struct launch){ .job = JOB_READ, .procs = P(AUDIT) });
}

/* Once confined, we can neither open a log nor pass one on. */
static void
send_log(struct ctl *ctl, const char *id, const struct imsg *request)
{
	channel_send_fd(&ctl->hub, PROC_AUDIT, request,
	    sessions_open_log(&ctl->places, id, false));
	channel_flush(&ctl->hub, PROC_AUDIT);
}

static void
add_project(const struct ctl *ctl, struct buf *row, struct str project)
{
	const char *home = ctl->places.home;

	if (strlen(home) > 1 && path_within(project.ptr, home)) {
		buf_add_byte(row, '~');
		project = str_slice(project, strlen(home), project.len);
	}
	escape_line(row, project);
}

static void
on_summary(void *context, const struct imsg *message)
{
	struct ctl *ctl = context;
	struct listing *listing = ctl->command;
	struct str prompt = str_trim(message->log_summary.prompt), shown;
	const char *state = message->log_summary.ended ? "ended" : "crashed";
	const struct session_entry *session;
	struct buf row = { 0 };
	char when[32] = "";
	struct tm parts;

	session = &listing->sessions[--listing->left];
	if (localtime_r(&session->written.tv_sec, &parts) != NULL)
		strftime(when, sizeof(when), "%Y-%m-%d %H:%M", &parts);
	escape_line(&row, str_from(session->id));
	buf_printf(&row, "  %s  %-7s  ", when,
	    listing->running[listing->left] ? "running" : state);
	add_project(ctl, &row, message->log_summary.project);
	shown = utf8_head(
	    str_slice(prompt, 0, str_find(prompt, STR("\n"))), PROMPT_SHOWN);
	buf_add_text(&row, shown.len > 0 ? "  " : "");
	escape_line(&row, shown);
	ctl_printf(ctl, CTL_PLAIN, "%s%s\n", buf_text(&row),
	    shown.len < prompt.len ? "..." : "");
	buf_free(&row);
	if (listing->left == 0)
		ctl->phase = CTL_ANSWERED;
}

static const struct handler list_handlers[MSG_COUNT] = {
	[MSG_notice] = { ctl_notice, ANY_PHASE, MANY },
	[MSG_log_summary] = { on_summary, IN(CTL_WAITING), MANY },
};

int
ctl_list(struct ctl *ctl)
{
	struct listing listing;
	size_t count = sessions_list(&ctl->places, &listing.sessions);

	if (count == 0) {
		ctl_warn(ctl, "there are no sessions");
		return STATUS_OK;
	}
	listing.left = count;
	listing.running = xcalloc(count, sizeof(bool));
	start_audit(ctl, list_handlers, &listing);
	for (size_t i = count; i-- > 0;) {
		const char *id = listing.sessions[i].id;

		listing.running[i] = sessions_holder(&ctl->places, id) != 0;
		send_log(ctl, id, IMSG(log_glance, 0));
	}
	confine(CONFINE_AGENTCTL);
	if (ctl->terminal)
		ctl_printf(ctl, CTL_BOLD, "%-12s  %-16s  %-7s  %s\n", "SESSION",
		    "LAST ACTIVE", "STATE", "PROJECT AND FIRST PROMPT");
	ctl_wait(ctl);
	for (size_t i = 0; i < count; i++)
		free(listing.sessions[i].id);
	free(listing.sessions);
	free(listing.running);
	return STATUS_OK;
}

static void
on_project(void *context, const struct imsg *message)
{
	struct ctl *ctl = context;

	if (!str_starts(message->log_summary.project, "/"))
		fatal("the session's log does not name its project");
	places_set_project(&ctl->places, message->log_summary.project.ptr);
	ctl->phase = CTL_ANSWERED;
}

static const struct handler project_handlers[MSG_COUNT] = {
	[MSG_notice] = { ctl_notice, ANY_PHASE, MANY },
	[MSG_log_summary] = { on_project, IN(CTL_WAITING), ONCE },
};

/*
 * This one answer is read before we confine ourselves, since agentd-tree has
 * yet to be started.  It counts only if it has the hash that the log states.
 */
void
ctl_enter_project(struct ctl *ctl, const char *id)
{
	if (sessions_in_project(&ctl->places, id))
		return;
	start_audit(ctl, project_handlers, NULL);
	send_log(ctl, id, IMSG(log_glance, 0));
	ctl_wait(ctl);
	if (ctl_finish(ctl, STATUS_OK) != STATUS_OK ||
	    !sessions_in_project(&ctl->places, id))
		fatal(
		    "cannot tell the project of session %s; run this in its folder",
		    id);
}

static void
report_state(struct ctl *ctl, const struct imsg *report)
{
	const struct reading *reading = ctl->command;
	const char *state = "the session crashed or was killed";

	if (reading->running)
		state = "the session is running";
	else if (report->log_report.ended && report->log_report.torn == 0)
		state = "the session ended";
	ctl_printf(ctl, CTL_PLAIN, "%s: intact, %" PRIu64 " records; %s%s\n",
	    reading->id, report->log_report.records, state,
	    report->log_report.torn > 0 ? ", and its last line is torn" : "");
	ctl_printf(ctl, CTL_PLAIN, "hash %.*s%s\n",
	    STR_ARG(report->log_report.hash),
	    reading->hash != NULL ? " matches" : "");
}

static void
on_report(void *context, const struct imsg *report)
{
	struct ctl *ctl = context;
	struct reading *reading = ctl->command;
	uint64_t found = report->log_report.hash_line;
	uint64_t lines = report->log_report.lines;

	ctl->phase = CTL_ANSWERED;
	reading->status = STATUS_FAILED;
	if (reading->timeline != NULL)
		timeline_end(reading->timeline);
	if (report->log_report.problem.len > 0) {
		ctl_printf(ctl, CTL_RED, "%s: %.*s\n", reading->id,
		    STR_ARG(report->log_report.problem));
	} else if (reading->hash != NULL && found == 0) {
		ctl_printf(ctl, CTL_RED,
		    "%s: altered: no line has that hash, so the log was cut short or rewritten\n",
		    reading->id);
	} else if (reading->hash != NULL && found < lines) {
		ctl_printf(ctl, CTL_RED,
		    "%s: extended: the hash covers lines 1 to %" PRIu64
		    " of %" PRIu64 "; after a resume, give the latest hash\n",
		    reading->id, found, lines);
	} else {
		report_state(ctl, report);
		reading->status = STATUS_OK;
	}
}

static void
on_record(void *context, const struct imsg *message)
{
	const struct ctl *ctl = context;
	const struct reading *reading = ctl->command;

	timeline_add(reading->timeline, message);
}

static const struct handler verify_handlers[MSG_COUNT] = {
	[MSG_notice] = { ctl_notice, ANY_PHASE, MANY },
	[MSG_log_report] = { on_report, IN(CTL_WAITING), ONCE },
};

static const struct handler show_handlers[MSG_COUNT] = {
	[MSG_notice] = { ctl_notice, ANY_PHASE, MANY },
	[MSG_record] = { on_record, IN(CTL_WAITING), MANY },
	[MSG_log_report] = { on_report, IN(CTL_WAITING), ONCE },
};

static int
read_log(struct ctl *ctl, const char *hash, struct timeline *timeline)
{
	char *id = sessions_find(&ctl->places, ctl->arguments[0], SESSIONS_ANYWHERE);
	struct reading reading = { .id = id,
		.hash = hash,
		.running = sessions_holder(&ctl->places, id) != 0,
		.timeline = timeline };

	start_audit(
	    ctl, timeline != NULL ? show_handlers : verify_handlers, &reading);
	send_log(ctl, id,
	    IMSG(log_read, .with_records = timeline != NULL,
		.session = str_from(id), .hash = str_from(hash)));
	confine(CONFINE_AGENTCTL);
	ctl_wait(ctl);
	free(id);
	return reading.status;
}

int
ctl_show(struct ctl *ctl)
{
	return read_log(ctl, NULL, &(struct timeline){ .ctl = ctl });
}

int
ctl_verify(struct ctl *ctl)
{
	const char *hash = ctl->arguments[1];

	if (hash != NULL &&
	    (strlen(hash) != HASH_DIGITS ||
		strspn(hash, "0123456789abcdefABCDEF") != HASH_DIGITS))
		fatal_status(STATUS_USAGE,
		    "HASH is the %d hexadecimal digits that agentd printed at exit",
		    HASH_DIGITS);
	return read_log(ctl, hash, NULL);
}
