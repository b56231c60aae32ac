/* agentctl diff, apply, discard, undo and redo.  agentd-tree does the work. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

#include "agentd/ctl/ctl.h"
#include "agentd/sessions.h"
#include "lib/base/fields.h"
#include "lib/base/system_log.h"
#include "lib/text/escape.h"
#include "sandbox/confine.h"

#define LINE_HELD_MAX MIB
#define OFFERS_MAX (64 * MIB)
#define PATHS_MAX (512 * KIB)

struct store_job {
	enum tree_job kind;
	struct buf pending; /* an unfinished line */
	struct buf offers;  /* each an id, then title, body and reason */
	int status;
};

static enum ctl_style
diff_style(struct str line)
{
	if (str_starts(line, "diff "))
		return CTL_BOLD;
	if (str_starts(line, "@@"))
		return CTL_CYAN;
	if (str_starts(line, "+"))
		return CTL_GREEN;
	return str_starts(line, "-") ? CTL_RED : CTL_PLAIN;
}

/* Whole lines at a time, so that no character is split. */
static void
show_lines(struct ctl *ctl, struct store_job *job, bool all)
{
	struct str rest = buf_str(&job->pending), line;

	while ((all || str_has_byte(rest, '\n')) &&
	    str_split(&rest, '\n', &line)) {
		ctl_put(ctl,
		    job->kind == TREE_DIFF ? diff_style(line) : CTL_PLAIN,
		    line);
		ctl_put(ctl, CTL_PLAIN, STR("\n"));
	}
	buf_consume(&job->pending, job->pending.len - rest.len);
}

static void
on_output(void *context, const struct imsg *message)
{
	struct ctl *ctl = context;
	struct store_job *job = ctl->command;

	if (job->kind == TREE_DIFF && !ctl->terminal) {
		/* A patch must keep every byte. */
		buf_add_str(&ctl->out, message->output.bytes);
	} else {
		buf_add_str(&job->pending, message->output.bytes);
		show_lines(ctl, job, job->pending.len > LINE_HELD_MAX);
	}
	ctl_flush(ctl);
}

static void
put_line(
    struct ctl *ctl, enum ctl_style style, const char *before, struct str text)
{
	struct buf line = { 0 };

	escape_line(&line, text);
	ctl_printf(ctl, style, "%s%s", before, buf_text(&line));
	ctl_put(ctl, CTL_PLAIN, STR("\n"));
	buf_free(&line);
}

static void
on_changes(void *context, const struct imsg *message)
{
	struct str files = message->show_changes.files;
	struct str lines = message->show_changes.lines;
	struct ctl *ctl = context;
	struct field item;
	uint64_t shown = 0;

	if (!fields_valid(files) || !fields_valid(lines))
		channel_violation(message, "malformed fields");
	for (; fields_next(&files, &item) && item.type == FIELD_OBJECT;
	     shown++) {
		struct str change = fields_string(item.bytes, "change");

		put_line(ctl, CTL_PLAIN,
		    str_is(change, "added")       ? "added " :
			str_is(change, "deleted") ? "deleted " :
						    "modified ",
		    fields_string(item.bytes, "path"));
	}
	if (message->show_changes.total > shown)
		ctl_printf(ctl, CTL_PLAIN, "and %" PRIu64 " more\n",
		    message->show_changes.total - shown);
	while (fields_next(&lines, &item) && item.type == FIELD_OBJECT) {
		struct str command = fields_string(item.bytes, "command");

		put_line(ctl,
		    fields_bool(item.bytes, "waits") ? CTL_YELLOW : CTL_PLAIN,
		    "", fields_string(item.bytes, "text"));
		if (command.len > 0)
			put_line(ctl, CTL_PLAIN, "  ", command);
	}
}

static void
on_ignored(void *context UNUSED, const struct imsg *message UNUSED)
{
}

static void
on_offer(void *context, const struct imsg *message)
{
	struct store_job *job = ((struct ctl *)context)->command;

	buf_add_uint(&job->offers, message->offer.id, 8);
	buf_add_counted(&job->offers, message->offer.title);
	buf_add_counted(&job->offers, message->offer.body);
	buf_add_counted(&job->offers, message->offer.reason);
	if (job->offers.len > OFFERS_MAX)
		channel_violation(message, "too many");
}

static void
on_done(void *context, const struct imsg *message)
{
	struct ctl *ctl = context;
	struct store_job *job = ctl->command;

	show_lines(ctl, job, true);
	if (message->job_done.error.len > 0)
		ctl_warn(ctl, "%.*s", STR_ARG(message->job_done.error));
	job->status = message->job_done.status == STATUS_USAGE ? STATUS_USAGE :
	    message->job_done.status == STATUS_OK              ? STATUS_OK :
								 STATUS_FAILED;
	ctl->phase = CTL_ANSWERED;
}

static const struct handler store_handlers[MSG_COUNT] = {
	[MSG_notice] = { ctl_notice, ANY_PHASE, MANY },
	[MSG_output] = { on_output, IN(CTL_WAITING), MANY },
	[MSG_show_changes] = { on_changes, IN(CTL_WAITING), MANY },
	[MSG_show_after] = { on_ignored, ANY_PHASE, MANY },
	[MSG_show_copying] = { on_ignored, ANY_PHASE, MANY },
	[MSG_offer] = { on_offer, IN(CTL_WAITING), MANY },
	[MSG_job_done] = { on_done, IN(CTL_WAITING), MANY },
};

static void
await_job(struct ctl *ctl, const struct ctl_job *job)
{
	ctl->phase = CTL_WAITING;
	SEND(&ctl->hub, PROC_TREE, tree_job, .kind = job->kind,
	    .argument = job->argument, .paths = job->paths);
	ctl_wait(ctl);
}

/* The body is behind a gutter, so that it cannot pass for the question. */
static bool
approves(struct ctl *ctl, struct cursor *offers)
{
	struct str title = cursor_counted(offers),
		   body = cursor_counted(offers);
	struct str reason = cursor_counted(offers), line;
	struct buf answer = { 0 };
	bool yes;

	put_line(ctl, CTL_BOLD, "\n", title);
	while (str_split(&body, '\n', &line)) {
		ctl_put(ctl, CTL_DIM, STR("| "));
		ctl_put(ctl, diff_style(line), line);
		ctl_put(ctl, CTL_PLAIN, STR("\n"));
	}
	if (reason.len > 0)
		put_line(ctl, CTL_YELLOW, "", reason);
	tcflush(STDIN_FILENO, TCIFLUSH);
	ctl_put(ctl, CTL_BOLD, STR("Apply this? [y/N] "));
	yes = ctl_read_line(ctl, &answer) &&
	    (str_is_nocase(buf_str(&answer), "y") ||
		str_is_nocase(buf_str(&answer), "yes"));
	buf_free(&answer);
	return yes;
}

static void
put_offers(struct ctl *ctl, struct store_job *state)
{
	struct buf offers = state->offers;
	struct cursor rest = { .rest = buf_str(&offers) };

	state->offers = (struct buf){ 0 };
	while (rest.rest.len > 0 && state->status == STATUS_OK) {
		uint64_t id = cursor_uint(&rest, 8);

		if (approves(ctl, &rest))
			await_job(ctl,
			    &(struct ctl_job){
				.kind = TREE_ACCEPT, .argument = id });
	}
	buf_free(&offers);
}

int
ctl_tree_job(struct ctl *ctl, const struct ctl_job *job)
{
	struct store_job state = { .kind = job->kind };
	bool asks =
	    job->kind == TREE_APPLY && ctl->terminal && isatty(STDIN_FILENO);

	ctl->command = &state;
	if (access(ctl->places.store, F_OK) == 0)
		places_make_private(&ctl->places, ctl->places.workspaces);
	ctl_start(ctl, store_handlers,
	    (struct launch){ .job = JOB_STORE,
		.procs = P(TREE),
		.conf = job->conf,
		.session = job->session });
	confine(asks ? CONFINE_AGENTD : CONFINE_AGENTCTL);
	await_job(ctl, job);
	if (asks)
		put_offers(ctl, &state);
	buf_free(&state.pending);
	buf_free(&state.offers);
	return ctl_finish(ctl, state.status);
}

static uint64_t
parse_turn(const char *word)
{
	uint64_t turn;

	if (word == NULL || strcmp(word, "last") == 0)
		return TURN_LAST;
	if (strcmp(word, "all") == 0)
		return TURN_ALL;
	if (!str_number(str_from(word), &turn) || turn == 0 || turn > INT32_MAX)
		fatal_status(STATUS_USAGE,
		    "bad turn \"%s\"; give a number from 1, or all", word);
	return turn;
}

/* Relative to the current folder if that is in the project, else to its top. */
static void
parse_paths(const struct ctl *ctl, const char *here, struct buf *paths)
{
	const char *project = ctl->places.project;
	struct buf normal = { 0 };

	for (char **word = ctl->arguments + 1; *word != NULL; word++) {
		char *path = **word == '/' || !path_within(here, project) ?
		    xstrdup(*word) :
		    xasprintf("%s/%s", here, *word);

		if (**word == '\0' ||
		    !path_normalise(&normal, str_from(project), str_from(path)))
			fatal_status(STATUS_USAGE,
			    "\"%s\" is not in the session's project", *word);
		buf_add(paths, normal.ptr, normal.len + 1);
		free(path);
	}
	if (paths->len > PATHS_MAX)
		fatal_status(STATUS_USAGE,
		    "the paths take more than %zu KiB; name their folders",
		    PATHS_MAX / KIB);
	buf_free(&normal);
}

/* The session's log is sealed by its last hash, so this goes to syslog. */
static void
record(struct ctl *ctl, int syslog, const char *id, const char *what,
    unsigned user)
{
	if (syslog >= 0 &&
	    !system_log(
		syslog, "agentctl", "session %s %s, uid %u", id, what, user))
		ctl_warn(ctl, "syslog did not take the record: %m");
}

static char *
describe(const struct ctl *ctl, const char *verb, const struct ctl_job *job)
{
	size_t count = 0;

	if (job->kind == TREE_UNDO)
		return xasprintf("undo %s",
		    ctl->arguments[1] != NULL ? ctl->arguments[1] : "last");
	while (ctl->arguments[count + 1] != NULL)
		count++;
	return count == 0 ?
	    xstrdup(verb) :
	    xasprintf("%s %zu path%s", verb, count, count == 1 ? "" : "s");
}

/* "last" changes no project but the one that the user is in. */
static int
change(struct ctl *ctl, const char *verb, enum tree_job kind, uint64_t turn)
{
	char *id =
	    sessions_find(&ctl->places, ctl->arguments[0], SESSIONS_HERE);
	struct ctl_job job = { .session = id, .kind = kind, .argument = turn };
	char *here = xstrdup(ctl->places.project), *what;
	int syslog = system_log_connect(), status;
	unsigned user = getuid();
	struct buf paths = { 0 };
	static struct conf conf;

	sessions_lock(&ctl->places, id);
	ctl_enter_project(ctl, id, kind != TREE_DISCARD);
	if (kind == TREE_APPLY || kind == TREE_DISCARD)
		parse_paths(ctl, here, &paths);
	job.paths = buf_str(&paths);
	if (kind == TREE_APPLY) {
		ctl->settings.keep_project = true;
		settings_load(&ctl->settings, &ctl->places, &conf);
		job.conf = &conf;
	}
	what = describe(ctl, verb, &job);
	record(ctl, syslog, id, what, user);
	if ((status = ctl_tree_job(ctl, &job)) != STATUS_OK) {
		free(what);
		what = xasprintf("%s failed", verb);
		record(ctl, syslog, id, what, user);
	}
	buf_free(&paths);
	free(what);
	free(here);
	free(id);
	return status;
}

int
ctl_diff(struct ctl *ctl)
{
	uint64_t turn = parse_turn(ctl->arguments[1]);
	char *id =
	    sessions_find(&ctl->places, ctl->arguments[0], SESSIONS_ANYWHERE);
	int status;

	ctl_enter_project(ctl, id, false);
	status = ctl_tree_job(ctl,
	    &(struct ctl_job){
		.session = id, .kind = TREE_DIFF, .argument = turn });
	free(id);
	return status;
}

int
ctl_undo(struct ctl *ctl)
{
	return change(ctl, "undo", TREE_UNDO, parse_turn(ctl->arguments[1]));
}

int
ctl_redo(struct ctl *ctl)
{
	return change(ctl, "redo", TREE_REDO, TURN_LAST);
}

int
ctl_apply(struct ctl *ctl)
{
	return change(ctl, "apply", TREE_APPLY, 0);
}

int
ctl_discard(struct ctl *ctl)
{
	return change(ctl, "discard", TREE_DISCARD, 0);
}
