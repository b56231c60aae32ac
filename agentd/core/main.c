/* agentd: the supervisor.  It starts the other processes and sees the user. */
#include <fcntl.h>
#include <unistd.h>

#include "agentd/core/session.h"
#include "sandbox/confine.h"

/* Or a channel could be opened as standard output. */
static void
fill_standard_descriptors(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) != fd)
			_exit(STATUS_FAILED);
}

static enum status
run(struct session *session)
{
	if (session->options.replay != NULL ||
	    (session->options.resume != NULL &&
		(session->flags & FLAG_INTERACTIVE) != 0))
		session_read_log(session);
	session_log_start(session);
	report_weakened(session);
	report_left_waiting(session);
	if (session->options.replay != NULL)
		return batch_replay(session);
	if (session->options.prompt != NULL)
		return batch_task(session);
	return prompt_loop(session);
}

int
main(int argc, char **argv)
{
	static struct session session;

	fill_standard_descriptors();
	options_parse(&session.options, argc, argv);
	places_init(&session.places, session.options.project);
	settings_load(
	    &session.options.settings, &session.places, &session.conf);
	if (session.options.check)
		return session_check(&session);
	session_start(&session);
	confine(CONFINE_AGENTD);
	return session_finish(&session, run(&session));
}
