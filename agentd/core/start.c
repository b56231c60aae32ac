/* Everything that needs the user's authority, done before confinement. */
#include <sys/prctl.h>
#include <sys/stat.h>

#include <errno.h>
#include <event2/event.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "agentd/always.h"
#include "agentd/core/session.h"
#include "agentd/exposure.h"
#include "agentd/home.h"
#include "agentd/root.h"
#include "agentd/secrets.h"
#include "agentd/sessions.h"
#include "agentd/waiting.h"
#include "lib/base/io.h"
#include "lib/tools/tools.h"

#define INSTRUCTIONS_MAX (32 * KIB)

static void
read_instructions(const struct session *session, struct buf *text)
{
	char *path = xasprintf("%s/AGENTS.md", session->places.config);
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);

	if (fd >= 0 ? !io_read_all(fd, text, INSTRUCTIONS_MAX) :
		      errno != ENOENT) {
		if (errno == EFBIG)
			fatal_status(STATUS_USAGE,
			    "%s: larger than %zu KiB; shorten it", path,
			    INSTRUCTIONS_MAX / KIB);
		fatal_status(STATUS_USAGE, "%s: %m", path);
	}
	if (fd >= 0)
		close(fd);
	free(path);
}

static void
start_front(struct session *session)
{
	const struct children *children = &session->children;
	char *folder = xasprintf("%s/history", session->places.state);
	char *history = xasprintf("%s/%s", folder, session->places.project_id);

	if ((session->flags & FLAG_INTERACTIVE) != 0)
		places_make_private(&session->places, folder);
	front_start(session->front,
	    children->each[PROC_MARKDOWN].pid != 0 ?
		children->fds[PROC_AGENTD][PROC_MARKDOWN] :
		-1,
	    history);
	free(folder);
	free(history);
}

/* Returns the log, open for appending. */
static int
open_session(struct session *session)
{
	struct places *places = &session->places;

	if (session->options.resume != NULL) {
		session->id = sessions_find(
		    places, session->options.resume, SESSIONS_RESUMABLE);
		if (!sessions_adopt(places, session->id))
			fatal_status(STATUS_USAGE,
			    "session %s belongs to another project; agentctl list shows which",
			    session->id);
		session->flags |= FLAG_RESUME;
	} else {
		session->id = sessions_create(places);
	}
	places_make_private(places, places->store);
	places_make_private(places, places->workspaces);
	sessions_lock(places, session->id);
	session->order_fd = sessions_begin(places, session->id);
	return sessions_open_log(places, session->id, true);
}

static int
open_replay(struct session *session)
{
	const char *path = session->options.replay;
	struct stat status;
	int fd;

	if (path == NULL)
		return -1;
	if ((fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)) < 0 ||
	    fstat(fd, &status) < 0)
		fatal_status(STATUS_USAGE, "--replay %s: %m", path);
	if (!S_ISREG(status.st_mode))
		fatal_status(
		    STATUS_USAGE, "--replay %s: not a regular file", path);
	session->flags |= FLAG_REPLAY;
	return fd;
}

static bool
offers_web_tool(const struct conf *conf)
{
	struct toolset set;

	toolset_init(&set, conf);
	for (size_t i = 0; i < set.count; i++)
		if (set.tools[i].executor == EXECUTOR_WEB &&
		    (set.offered & TOOL_BIT(set.tools[i].id)) != 0)
			return true;
	return false;
}

static unsigned
choose_procs(const struct conf *conf)
{
	unsigned procs =
	    P(AUDIT) | P(POLICY) | P(LLM) | P(TOOL) | P(TREE) | P(DIAL);

	if (offers_web_tool(conf) && conf->network != NETWORK_NONE)
		procs |= P(WEB);
	if (conf->credential_count > 0)
		procs |= P(BROKER);
	return procs;
}

/* The reaper keeps tool's standard error open until the sandbox is gone. */
static void
watch_sandbox(struct session *session)
{
	int fd = fcntl(event_get_fd(session->children.each[PROC_TOOL].said),
	    F_DUPFD_CLOEXEC, 0);

	if (fd < 0)
		fatal("cannot copy a descriptor: %m");
	channel_send_fd(&session->hub, PROC_TREE, IMSG(sandbox_watch, 0), fd);
}

/* The answer changes the project, so it comes before all else. */
static void
ask_root(struct session *session)
{
	struct places *places = &session->places;
	struct question question = { .open = true, .text.kind = ASK_PLAN };
	enum front_input input;
	enum front_answer answer;

	session_listen(session);
	if (!front_is_interactive(session->front) ||
	    session->options.replay != NULL) {
		notice_say(session, NOTICE_INFO,
		    "only this folder is the project, so git does not work; -o \"root repository\" takes all of %s, and -o \"root here\" ends this notice",
		    places->repository);
		return;
	}
	buf_add_text(&question.text.title, "Work in the whole repository?");
	buf_add_text(&question.text.body, places->repository);
	buf_add_text(&question.text.reason,
	    "this folder is only a part of it. With y, git works, and the model can read and change all of it; with n, only this folder. The answer is kept");
	session->asking = &question;
	input = front_ask(session->front, &question.text, &answer, NULL);
	session->asking = NULL;
	ask_free(&question);
	if (input != FRONT_LINE) {
		front_close(session->front);
		exit(128 + (session->signal != 0 ? session->signal : SIGINT));
	}
	root_remember(
	    places, answer == FRONT_YES ? ROOT_REPOSITORY : ROOT_HERE);
	conf_free(&session->conf);
	places_init(places, session->options.project);
	settings_load(&session->options.settings, places, &session->conf);
}

void
session_start(struct session *session)
{
	struct buf instructions = { 0 };
	struct hub *hub = &session->hub;
	struct secrets secrets;
	int log, replay;

	prctl(PR_SET_DUMPABLE, 0);
	if (session->places.repository != NULL)
		ask_root(session);
	exposure_check(
	    &session->places, &session->options.settings, &session->conf);
	secrets_open(&secrets, &session->conf, session->options.replay == NULL);
	read_instructions(session, &instructions);
	message_read_images(session);
	replay = open_replay(session);
	log = open_session(session);
	home_prepare(&session->places, &session->conf);
	if (session->front == NULL)
		session_listen(session);
	session->conf.interactive = front_is_interactive(session->front);
	if (session->conf.interactive)
		session->flags |= FLAG_INTERACTIVE;
	if (session->options.prompt == NULL && session->options.replay == NULL)
		session->flags |= FLAG_PROMPT;
	if (session->options.stream)
		session->flags |= FLAG_STREAM;

	session->procs = choose_procs(&session->conf);
	if (front_needs_markdown(session->front))
		session->procs |= P(MARKDOWN);
	children_start(&session->children, hub,
	    &(struct launch){ .job = JOB_SESSION,
		.flags = session->flags,
		.procs = session->procs,
		.places = &session->places,
		.conf = &session->conf,
		.session = session->id });
	channel_send_fd(hub, PROC_AUDIT, IMSG(log_open, 0), log);
	if (replay >= 0)
		channel_send_fd(hub, PROC_AUDIT, IMSG(log_replay, 0), replay);
	watch_sandbox(session);
	secrets_send(&secrets, &session->conf, hub);
	SEND(hub, PROC_POLICY, document, .kind = DOCUMENT_USER_INSTRUCTIONS,
	    .content = buf_str(&instructions));
	buf_free(&instructions);
	/* Once confined, we can pass on no descriptor that is still queued. */
	channel_flush(hub, PROC_AUDIT);
	channel_flush(hub, PROC_LLM);
	channel_flush(hub, PROC_TREE);
	channel_flush(hub, PROC_BROKER);
	start_front(session);
	history_open(session);
	waiting_mention(&session->places, session->id, &session->left_waiting);
	session->rules_fd = session->conf.interactive &&
		!conf_is_locked(&session->conf, CONF_PERMIT) ?
	    always_open(&session->places) :
	    -1;
}
