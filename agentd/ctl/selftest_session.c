/*
 * A sandbox for selftest, made by the real agentd-tree, agentd-tool and runner.
 * agentctl takes the places of agentd-policy and agentd-audit, so that no rule
 * stops a probe before the sandbox has to, and no session is recorded.
 */
#include <stdlib.h>

#include "agentd/ctl/selftest.h"
#include "agentd/sessions.h"
#include "lib/base/fields.h"
#include "lib/path/pathfilter.h"
#include "lib/tools/tools.h"
#include "sandbox/confine.h"

#define PROBE_SECONDS 30

static const struct handler no_handlers[MSG_COUNT];

static void
stand_in(struct hub *hub, enum proc_id self, const struct children *children)
{
	hub_init(hub, self, no_handlers, NULL);
	channel_open(hub, PROC_TOOL, children->fds[self][PROC_TOOL]);
	channel_open(hub, PROC_TREE, children->fds[self][PROC_TREE]);
}

/* A child that has gone has said why; stopping them all shows it. */
static struct imsg
receive(struct selftest_session *session, struct hub *hub, enum proc_id peer)
{
	struct imsg message;

	if (!channel_receive(hub, peer, &message))
		exit(ctl_finish(session->ctl, STATUS_FAILED));
	return message;
}

static struct imsg
receive_only(
    struct selftest_session *session, struct hub *hub, enum imsg_type type)
{
	struct imsg message = receive(session, hub, PROC_TOOL);

	if (message.type != type)
		channel_violation(&message, "selftest did not ask for it");
	return message;
}

static void
send_rules(struct selftest_session *session)
{
	SEND(&session->policy, PROC_TREE, project_rules,
	    .read_filter = buf_str(&session->read_filter),
	    .write_filter = buf_str(&session->write_filter));
	channel_flush(&session->policy, PROC_TREE);
}

void
selftest_session_start(struct selftest_session *session, struct selftest *test)
{
	struct ctl *ctl = test->ctl;
	char *id = random_hex(8);
	struct toolset tools;
	struct imsg log;

	toolset_init(&tools, &test->conf);
	*session = (struct selftest_session){ .ctl = ctl,
		.shell = toolset_executed_by(&tools, EXECUTOR_SHELL)->id };
	pathfilter_from_conf(&session->read_filter, &test->conf, CLASS_READ);
	pathfilter_from_conf(&session->write_filter, &test->conf, CLASS_WRITE);
	ctl_start(ctl, no_handlers,
	    (struct launch){ .job = JOB_SESSION,
		.procs = P(TOOL) | P(TREE),
		.absent = P(POLICY) | P(AUDIT),
		.conf = &test->conf,
		.session = id });
	free(id);
	stand_in(&session->policy, PROC_POLICY, &ctl->children);
	stand_in(&session->audit, PROC_AUDIT, &ctl->children);
	confine(CONFINE_AGENTCTL);

	channel_flush(&ctl->hub, PROC_TREE);
	channel_flush(&ctl->hub, PROC_TOOL);
	send_rules(session);
	log = receive_only(session, &session->audit, MSG_log);
	buf_set(&session->record, log.log.fields);
	SEND(&session->audit, PROC_TOOL, log_ack, 0);
	channel_flush(&session->audit, PROC_TOOL);
	receive_only(session, &session->policy, MSG_sandbox_ready);
}

struct str
selftest_session_run(struct selftest_session *session, struct str command)
{
	struct buf arguments = { 0 };

	fields_add_string(&arguments, "command", command);
	fields_add_integer(&arguments, "timeout", PROBE_SECONDS);
	SEND(&session->policy, PROC_TOOL, run, .id = ++session->calls,
	    .tool = session->shell, .arguments = buf_str(&arguments));
	buf_free(&arguments);
	channel_flush(&session->policy, PROC_TOOL);
	return receive_only(session, &session->policy, MSG_run_result)
	    .run_result.content;
}

void
selftest_session_end(struct selftest_session *session)
{
	buf_free(&session->read_filter);
	buf_free(&session->write_filter);
	buf_free(&session->record);
}
