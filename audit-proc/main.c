/* agentd-audit: the only writer of the log, and its only parser. */
#include <signal.h>

#include "audit-proc/audit.h"
#include "lib/base/system_log.h"
#include "sandbox/confine.h"

static const struct handler session_handlers[MSG_COUNT] = {
	[MSG_log_open] = { audit_on_open, IN(AUDIT_UNOPENED), ONCE },
	[MSG_log_replay] = { audit_on_replay, IN(AUDIT_OPEN), ONCE },
	[MSG_log] = { audit_on_log, IN(AUDIT_OPEN) | IN(AUDIT_RUNNING), MANY },
	[MSG_log_close] = { audit_on_close,
	    IN(AUDIT_OPEN) | IN(AUDIT_RUNNING) | IN(AUDIT_ENDED), ONCE },
	[MSG_records_get] = { audit_on_records_get,
	    IN(AUDIT_OPEN) | IN(AUDIT_RUNNING), ONCE },
};

/* JOB_READ writes no log, so it has no phases. */
static const struct handler reading_handlers[MSG_COUNT] = {
	[MSG_log_read] = { audit_on_read, ANY_PHASE, MANY },
	[MSG_log_glance] = { audit_on_glance, ANY_PHASE, MANY },
};

static unsigned
current_phase(void *context, const struct imsg *message UNUSED)
{
	return ((struct audit *)context)->phase;
}

int
main(void)
{
	static struct audit audit = { .log = -1, .earlier = -1, .syslog = -1 };
	int status;

	/* No signal may cut a line short.  End of file stops this process. */
	signal(SIGTERM, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	child_init(&audit.hub, &audit.setup, NULL, PROC_AUDIT, session_handlers,
	    &audit);
	audit.hub.phase = current_phase;
	if (audit.setup.job == JOB_SESSION)
		audit.syslog = system_log_connect();
	else
		audit.hub.handlers = reading_handlers;
	audit_hear_children(&audit, false);
	confine(CONFINE_AUDIT);
	status = hub_loop(&audit.hub);
	audit_witness(&audit);
	return status;
}
