/*
 * agentd -n: check the configuration, the project's included, and run nothing.
 */
#include <unistd.h>

#include "agentd/core/session.h"
#include "agentd/exposure.h"
#include "lib/base/io.h"
#include "lib/text/escape.h"
#include "sandbox/confine.h"

static void
print(const struct session *session, struct str project_rules)
{
	struct buf text = { 0 }, inert = { 0 };

	if (session->options.verbose) {
		conf_print(&session->conf, &text);
		if (project_rules.len > 0)
			buf_printf(&text,
			    "\n# The project's .agentd.conf\n%.*s",
			    STR_ARG(project_rules));
	}
	escape_text(&inert, buf_str(&text));
	if (!io_write_all(STDOUT_FILENO, buf_str(&inert)))
		fatal("standard output: %m");
	if (!session->options.verbose)
		io_write_all(STDERR_FILENO, STR("configuration OK\n"));
	buf_free(&text);
	buf_free(&inert);
}

int
session_check(struct session *session)
{
	struct hub *hub = &session->hub;
	enum status status;

	exposure_check_mounts(
	    &session->places, &session->options.settings, &session->conf);
	session_listen(session);
	session->procs = P(POLICY) | P(TREE);
	children_start(&session->children, hub,
	    &(struct launch){ .job = JOB_CHECK,
		.procs = session->procs,
		.places = &session->places,
		.conf = &session->conf });
	SEND(hub, PROC_POLICY, document, .kind = DOCUMENT_USER_INSTRUCTIONS);
	confine(CONFINE_AGENTD);
	while (session->phase == PHASE_STARTING && !session_is_over(session))
		session_wait(session);
	children_stop(&session->children, session->procs);
	status = children_verdict(&session->children, session->procs);
	front_close(session->front);
	if (session->signal != 0)
		return 128 + session->signal;
	if (status == STATUS_OK && session->phase == PHASE_STARTING)
		status = STATUS_FAILED;
	if (status == STATUS_OK)
		print(session, buf_str(&session->project_rules));
	return status;
}
