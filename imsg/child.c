/* What every child of the supervisor does alike: start, log and notify. */
#include <sys/prctl.h>

#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "imsg/child.h"
#include "lib/conf/conf.h"
#include "lib/text/utf8.h"

#define NOTICE_MAX (32 * KIB)
#define LATE_MS 100  /* the longest that one is held back */
#define SENDING_MS 3 /* for a request to leave, once it has begun */

static struct str
copy(struct str bytes)
{
	return (struct str){ str_dup(bytes), bytes.len };
}

static void
open_peer(struct hub *hub, enum proc_id peer)
{
	int fd = CHILD_FD_BASE + (int)peer;

	if (fcntl(fd, F_SETFD, FD_CLOEXEC) < 0)
		fatal_status(STATUS_USAGE, "only agentd starts this program");
	channel_open(hub, peer, fd);
}

static void
receive(struct hub *hub, enum proc_id peer, struct imsg *message)
{
	if (!channel_receive(hub, peer, message))
		exit(STATUS_PEER);
}

void
child_init(struct hub *hub, struct setup *setup, struct conf *conf,
    enum proc_id self, const struct handler *handlers, void *context)
{
	struct imsg message;

	/* Secrets arrive before confine(), which does this again. */
	prctl(PR_SET_DUMPABLE, 0);
	if (fcntl(CHILD_FD_BASE, F_GETFD) < 0)
		fatal_status(STATUS_USAGE, "only agentd starts this program");
	hub_init(hub, self, handlers, context);
	open_peer(hub, PROC_AGENTD);
	receive(hub, PROC_AGENTD, &message);
	if (message.type != MSG_setup)
		channel_violation(&message, "before setup");
	*setup = (struct setup){
		.job = (enum job)message.setup.job,
		.flags = (unsigned)message.setup.flags,
		.peers = message.setup.peers,
		.session = str_dup(message.setup.session),
		.project = str_dup(message.setup.project),
		.home = str_dup(message.setup.home),
		.folder = str_dup(message.setup.folder),
		.store = str_dup(message.setup.store),
		.workspaces = str_dup(message.setup.workspaces),
		.libexec = str_dup(message.setup.libexec),
		.token = str_dup(message.setup.token),
		.state = str_dup(message.setup.state),
		.private_home = str_dup(message.setup.private_home),
		.toolchains = copy(message.setup.toolchains),
		.environment = copy(message.setup.environment),
		.hash_key = copy(message.setup.hash_key),
	};
	for (enum proc_id peer = PROC_AGENTD + 1; peer < PEER_COUNT; peer++)
		if ((setup->peers & ~(uint64_t)P_HELPERS & PEER_BIT(peer)) != 0)
			open_peer(hub, peer);

	if (conf != NULL) {
		conf_init(conf, setup->home);
		conf->interactive = (setup->flags & FLAG_INTERACTIVE) != 0;
	}
	for (;;) {
		receive(hub, PROC_AGENTD, &message);
		if (message.type == MSG_start)
			return;
		if (message.type != MSG_statement)
			channel_violation(&message, "before start");
		if (conf != NULL)
			child_statement(conf, &message);
	}
}

void
child_statement(struct conf *conf, const struct imsg *message)
{
	struct buf error = { 0 };

	if (!conf_apply(conf, (enum conf_layer)message->statement.layer,
		message->statement.file.ptr, (unsigned)message->statement.line,
		message->statement.text, &error))
		channel_violation(message, buf_text(&error));
	buf_free(&error);
}

void
child_limit(struct conf *conf, const struct imsg *message)
{
	if (!conf_lower_limit(conf, message->limit.limit, message->limit.value))
		channel_violation(message, "no such limit or value");
}

void
child_hold_back(void)
{
	poll(&(struct pollfd){ .fd = CHILD_HOLD_FD }, 1, LATE_MS);
	close(CHILD_HOLD_FD);
	poll(NULL, 0, SENDING_MS);
}

void
child_helper(struct helper *helper, const struct setup *setup, enum proc_id id)
{
	helper_open(helper, id,
	    (setup->peers & PROC_BIT(id)) != 0 ? CHILD_FD_BASE + (int)id : -1);
}

void
child_notice(struct hub *hub, enum notice_level level, const char *format, ...)
{
	struct buf text = { 0 };
	va_list arguments;

	va_start(arguments, format);
	buf_vprintf(&text, format, arguments);
	va_end(arguments);
	SEND(hub, PROC_AGENTD, notice, .level = level,
	    .text = utf8_head(buf_str(&text), NOTICE_MAX));
	buf_free(&text);
}

static void
write_record(
    struct hub *hub, const char *event, struct buf *fields, enum log_mode mode)
{
	struct imsg message;

	SEND(hub, PROC_AUDIT, log, .mode = mode, .event = str_from(event),
	    .fields = buf_str(fields));
	buf_free(fields);
	if (hub->channels[PROC_AUDIT] == NULL || mode == LOG_UNANSWERED)
		return;
	receive(hub, PROC_AUDIT, &message);
	if (message.type != MSG_log_ack)
		channel_violation(&message, "in place of log_ack");
}

void
child_log_ahead(struct hub *hub, const char *event, struct buf *fields)
{
	write_record(hub, event, fields, LOG_UNANSWERED);
}

void
child_log(struct hub *hub, const char *event, struct buf *fields)
{
	write_record(hub, event, fields, LOG_ACKNOWLEDGED);
}

void
child_log_durable(struct hub *hub, const char *event, struct buf *fields)
{
	write_record(hub, event, fields, LOG_DURABLE);
}

void
child_records(struct hub *hub, imsg_handler *handler)
{
	struct imsg message;

	SEND(hub, PROC_AUDIT, records_get, 0);
	for (;;) {
		receive(hub, PROC_AUDIT, &message);
		if (message.type == MSG_records_end)
			return;
		if (message.type != MSG_record)
			channel_violation(&message, "in place of a record");
		handler(hub->context, &message);
	}
}
