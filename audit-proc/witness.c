/* Putting the final hash where the user cannot change it: the system's log. */
#include <sys/socket.h>
#include <sys/un.h>

#include <errno.h>
#include <inttypes.h>
#include <paths.h>
#include <syslog.h>
#include <unistd.h>

#include "audit-proc/audit.h"

static int
connect_as(int type)
{
	static const struct sockaddr_un address = { AF_UNIX, _PATH_LOG };
	int fd = socket(AF_UNIX, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (fd < 0 ||
	    connect(fd, (const struct sockaddr *)&address, sizeof(address)) ==
		0)
		return fd;
	close(fd);
	return -1;
}

/* syslog(3) would connect again after a failure, which the filter forbids. */
int
audit_witness_connect(void)
{
	int fd = connect_as(SOCK_DGRAM);

	return fd < 0 && errno == EPROTOTYPE ? connect_as(SOCK_STREAM) : fd;
}

void
audit_witness(struct audit *audit)
{
	struct buf text = { 0 };

	if (audit->syslog < 0 || audit->phase < AUDIT_RUNNING)
		return;
	buf_printf(&text,
	    "<%d>agentd[%d]: session %s %s, line %" PRIu64 ", hash %s\n",
	    LOG_AUTHPRIV | LOG_INFO, (int)getpid(), audit->setup.session,
	    audit->chain.ended ? "ended" : "was cut short", audit->chain.lines,
	    audit->chain.hash);
	if (write(audit->syslog, text.ptr, text.len) < 0)
		child_notice(&audit->hub, NOTICE_WARNING,
		    "syslog did not take the log's hash: %m");
	buf_free(&text);
	close(audit->syslog);
	audit->syslog = -1;
}
