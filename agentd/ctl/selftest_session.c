/*
 * A session for selftest, with the real agentd-tree, agentd-tool and runner.
 * agentctl takes the places of agentd-policy and agentd-audit, so that no rule
 * stops a probe before the sandbox or the gate has to, and nothing is recorded.
 */
#include <event2/event.h>
#include <stdlib.h>

#include "agentd/ctl/selftest.h"
#include "agentd/sessions.h"
#include "lib/base/fields.h"
#include "lib/path/pathfilter.h"
#include "lib/tools/tools.h"
#include "sandbox/confine.h"

#define PROBE_SECONDS 30

static struct selftest_session *current;

static void
on_message(void *context UNUSED, const struct imsg *message)
{
	current->heard[message->type] = true;
	if (message->type == MSG_run_result)
		buf_set(&current->output, message->run_result.content);
	if (message->type == MSG_checkpoint_ready &&
	    message->checkpoint_ready.error.len > 0)
		ctl_warn(current->ctl, "%.*s",
		    STR_ARG(message->checkpoint_ready.error));
	if (message->type != MSG_log)
		return;
	if (str_is(message->log.event, "sandbox"))
		buf_set(&current->record, message->log.fields);
	if (message->log.mode != LOG_UNANSWERED)
		SEND(&current->audit, message->from, log_ack, 0);
}

/* A child that has gone has said why; stopping them all shows it. */
static void
await(struct selftest_session *session, enum imsg_type type)
{
	struct ctl *ctl = session->ctl;

	while (!session->heard[type]) {
		if (ctl->lost)
			exit(ctl_finish(ctl, STATUS_FAILED));
		if (event_base_loop(ctl->hub.base, EVLOOP_ONCE) != 0)
			fatal("the event loop failed");
	}
	session->heard[type] = false;
}

static void
stand_in(struct hub *hub, enum proc_id self, const struct ctl *ctl)
{
	*hub = (struct hub){ .self = self,
		.base = ctl->hub.base,
		.handlers = ctl->hub.handlers };
	channel_open(hub, PROC_TOOL, ctl->children.fds[self][PROC_TOOL]);
	channel_open(hub, PROC_TREE, ctl->children.fds[self][PROC_TREE]);
}

static void
send_rules(struct selftest_session *session, const struct conf *conf)
{
	struct buf read = { 0 }, write = { 0 };

	pathfilter_from_conf(&read, conf, CLASS_READ);
	pathfilter_from_conf(&write, conf, CLASS_WRITE);
	SEND(&session->policy, PROC_TREE, project_rules,
	    .read_filter = buf_str(&read), .write_filter = buf_str(&write));
	buf_free(&read);
	buf_free(&write);
}

void
selftest_session_start(struct selftest_session *session, struct selftest *test)
{
	static struct handler handlers[MSG_COUNT];
	struct ctl *ctl = test->ctl;
	char *id = random_hex(8);
	struct toolset tools;

	for (size_t i = 0; i < NITEMS(handlers); i++)
		handlers[i] = (struct handler){ on_message, ANY_PHASE, MANY };
	toolset_init(&tools, &test->conf);
	*session = (struct selftest_session){ .ctl = ctl,
		.shell = toolset_executed_by(&tools, EXECUTOR_SHELL)->id };
	current = session;
	ctl_start(ctl, handlers,
	    (struct launch){ .job = JOB_SESSION,
		.procs = P(TOOL) | P(TREE),
		.absent = P(POLICY) | P(AUDIT),
		.conf = &test->conf,
		.session = id });
	free(id);
	stand_in(&session->policy, PROC_POLICY, ctl);
	stand_in(&session->audit, PROC_AUDIT, ctl);
	selftest_confine();
	send_rules(session, &test->conf);
	await(session, MSG_sandbox_ready);
}

struct str
selftest_session_run(struct selftest_session *session, struct str command)
{
	uint64_t turn = ++session->turns;
	struct buf arguments = { 0 };

	SEND(&session->policy, PROC_TREE, checkpoint_begin, .turn = turn);
	await(session, MSG_checkpoint_ready);
	fields_add_string(&arguments, "command", command);
	fields_add_integer(&arguments, "timeout", PROBE_SECONDS);
	SEND(&session->policy, PROC_TOOL, run, .id = turn,
	    .tool = session->shell, .arguments = buf_str(&arguments));
	buf_free(&arguments);
	await(session, MSG_run_result);
	SEND(&session->policy, PROC_TREE, sweep, .path = STR(""));
	SEND(&session->policy, PROC_TREE, checkpoint_end, .turn = turn,
	    .changed = 1);
	await(session, MSG_checkpoint_ended);
	return buf_str(&session->output);
}

/* As a session ends: the sandbox goes, and then the gate finishes. */
void
selftest_session_end(struct selftest_session *session)
{
	children_stop(&session->ctl->children, P(TOOL));
	SEND(&session->ctl->hub, PROC_TREE, tree_job, .kind = TREE_FINISH);
	await(session, MSG_job_done);
	buf_free(&session->record);
	buf_free(&session->output);
}
