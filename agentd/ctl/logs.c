/* agentctl list, show and verify.  agentd-audit does the reading. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agentd/ctl/timeline.h"
#include "agentd/root.h"
#include "agentd/sessions.h"
#include "agentd/waiting.h"
#include "lib/text/escape.h"
#include "lib/text/utf8.h"
#include "sandbox/confine.h"

#define HASH_DIGITS 64
#define PROMPT_SHOWN 48
#define SEARCH_MAX 200

struct row {
	const struct session_entry *session;
	bool running;
	bool renamed;   /* its project is this one, whatever the log says */
	size_t waiting; /* paths */
};

struct listing {
	struct row *rows; /* the latest last */
	size_t count;
	size_t answered;
	size_t shown;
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
put_row(struct ctl *ctl, const struct row *row, const struct imsg *message)
{
	struct str prompt = str_trim(message->log_summary.prompt), shown;
	const char *state = message->log_summary.ended ? "ended" : "crashed";
	struct buf text = { 0 };
	char when[32] = "";
	struct tm parts;

	if (localtime_r(&row->session->written.tv_sec, &parts) != NULL)
		strftime(when, sizeof(when), "%Y-%m-%d %H:%M", &parts);
	escape_line(&text, str_from(row->session->id));
	buf_printf(
	    &text, "  %s  %-7s  ", when, row->running ? "running" : state);
	add_project(ctl, &text,
	    row->renamed ? str_from(ctl->places.project) :
			   message->log_summary.project);
	shown = utf8_head(
	    str_slice(prompt, 0, str_find(prompt, STR("\n"))), PROMPT_SHOWN);
	buf_add_text(&text, shown.len > 0 ? "  " : "");
	escape_line(&text, shown);
	ctl_printf(ctl, CTL_PLAIN, "%s%s", buf_text(&text),
	    shown.len < prompt.len ? "..." : "");
	if (row->waiting > 0)
		ctl_printf(ctl, CTL_YELLOW, "  [%zu waiting]", row->waiting);
	ctl_put(ctl, CTL_PLAIN, STR("\n"));
	buf_free(&text);
}

static void
on_summary(void *context, const struct imsg *message)
{
	struct ctl *ctl = context;
	struct listing *listing = ctl->command;
	const struct row *row = &listing->rows[listing->answered++];

	if (listing->answered == listing->count)
		ctl->phase = CTL_ANSWERED;
	if (ctl->search != NULL && message->log_summary.prompt.len == 0)
		return;
	if (listing->shown++ == 0 && ctl->terminal)
		ctl_printf(ctl, CTL_BOLD,
		    "%-12s  %-16s  %-7s  PROJECT AND %s\n", "SESSION",
		    "LAST ACTIVE", "STATE",
		    ctl->search != NULL ? "TEXT" : "FIRST PROMPT");
	put_row(ctl, row, message);
}

static const struct handler list_handlers[MSG_COUNT] = {
	[MSG_notice] = { ctl_notice, ANY_PHASE, MANY },
	[MSG_log_summary] = { on_summary, IN(CTL_WAITING), MANY },
};

static struct row
make_row(const struct places *places, const struct session_entry *session)
{
	char *store = sessions_store(places, session->id);
	struct row row = { .session = session,
		.running = sessions_holder(places, session->id) != 0 };
	struct buf paths = { 0 };

	if (store != NULL) {
		row.waiting = waiting_read(places, store, session->id, &paths);
		row.renamed = strcmp(store, places->project_id) != 0 &&
		    sessions_in_project(places, session->id);
	}
	buf_free(&paths);
	free(store);
	return row;
}

int
ctl_list(struct ctl *ctl)
{
	struct session_entry *sessions;
	size_t count = sessions_list(&ctl->places, &sessions);
	struct listing listing = { xcalloc(count + 1, sizeof(struct row)), 0, 0,
		0 };
	struct buf usage = { 0 };

	if (ctl->search != NULL &&
	    (ctl->search[0] == '\0' || strlen(ctl->search) > SEARCH_MAX))
		fatal_status(
		    STATUS_USAGE, "-s takes 1 to %d bytes of text", SEARCH_MAX);
	for (size_t i = count; i-- > 0;)
		if (ctl->folder == NULL ||
		    sessions_are_here(&ctl->places, sessions[i].id))
			listing.rows[listing.count++] =
			    make_row(&ctl->places, &sessions[i]);
	if (ctl->folder == NULL && ctl->search == NULL)
		ctl_disk_usage(ctl, &usage);
	if (listing.count > 0) {
		start_audit(ctl, list_handlers, &listing);
		for (size_t i = 0; i < listing.count; i++)
			send_log(ctl, listing.rows[i].session->id,
			    IMSG(log_glance, .wanted = str_from(ctl->search)));
		confine(CONFINE_AGENTCTL);
		ctl_wait(ctl);
	}
	if (listing.shown == 0)
		ctl_warn(
		    ctl, "there are no %ssessions", count > 0 ? "such " : "");
	/* A script that reads the list gets only its rows. */
	if (usage.len > 0 && ctl->terminal)
		ctl_printf(ctl, CTL_DIM, "%s\n", usage.ptr);
	else if (usage.len > 0)
		ctl_warn(ctl, "%s", usage.ptr);
	buf_free(&usage);
	sessions_free(sessions, count);
	free(listing.rows);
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
static void
enter_logged_project(struct ctl *ctl, const char *id)
{
	start_audit(ctl, project_handlers, NULL);
	send_log(ctl, id, IMSG(log_glance, .wanted = STR("")));
	ctl_wait(ctl);
	if (ctl_finish(ctl, STATUS_OK) != STATUS_OK ||
	    !sessions_in_project(&ctl->places, id))
		fatal(
		    "cannot tell the project of session %s; run this in its folder",
		    id);
}

/* The current folder, or a repository above it. */
static bool
enter_nearby_project(struct places *places, const char *id)
{
	char *top = root_find_above(places->project);

	if (top != NULL && !sessions_in_project(places, id))
		places_set_project(places, top);
	free(top);
	return sessions_in_project(places, id);
}

void
ctl_enter_project(struct ctl *ctl, const char *id, bool needs_files)
{
	struct places *places = &ctl->places;
	char *store = sessions_store(places, id);
	char *here = xstrdup(places->project);
	char *empty = xasprintf("%s/empty", places->state);

	if (!enter_nearby_project(places, id))
		enter_logged_project(ctl, id);
	if (access(places->project, F_OK) < 0 && errno == ENOENT) {
		struct buf shown = { 0 };

		escape_line(&shown, str_from(places->project));
		if (ctl->folder == NULL && needs_files)
			fatal(
			    "the project of session %s, %s, is gone; if it has moved, name its folder with -C",
			    id, shown.ptr);
		if (ctl->folder == NULL)
			places_make_private(places, empty);
		places_set_project(places, ctl->folder != NULL ? here : empty);
		buf_free(&shown);
	}
	if (store != NULL)
		places_set_store(places, store);
	free(store);
	free(here);
	free(empty);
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
		    " of %" PRIu64
		    "; after a later turn or a resume, give the latest hash\n",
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
	char *id =
	    sessions_find(&ctl->places, ctl->arguments[0], SESSIONS_ANYWHERE);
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
