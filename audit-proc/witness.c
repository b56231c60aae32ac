/* Putting the log's hash where the user cannot change it: the system's log. */
#include <inttypes.h>
#include <unistd.h>

#include "audit-proc/audit.h"
#include "lib/base/system_log.h"

static void
send_hash(struct audit *audit, const char *state)
{
	if (system_log(audit->syslog, "agentd",
		"session %s %s, line %" PRIu64 ", hash %s",
		audit->setup.session, state, audit->chain.lines,
		audit->chain.hash) ||
	    audit->syslog_failed)
		return;
	audit->syslog_failed = true;
	child_notice(&audit->hub, NOTICE_WARNING,
	    "syslog did not take the log's hash: %m");
}

void
audit_witness_turn(struct audit *audit)
{
	if (audit->syslog >= 0)
		send_hash(audit, "finished a turn");
}

void
audit_witness(struct audit *audit)
{
	if (audit->syslog < 0 || audit->phase < AUDIT_RUNNING)
		return;
	send_hash(audit, audit->chain.ended ? "ended" : "was cut short");
	close(audit->syslog);
	audit->syslog = -1;
}
