/*
 * An MCP server's sandbox, as "agentctl mcp trust" starts one.  The server is a
 * shell that runs a script, and exits; agentd-mcp reports what it said.
 */
#include <stdlib.h>

#include "agentd/ctl/selftest.h"

static void
on_listed(void *context, const struct imsg *message)
{
	struct ctl *ctl = context;

	buf_set(ctl->command, message->mcp_listed.error);
	ctl->phase = CTL_ANSWERED;
}

static const struct handler server_handlers[MSG_COUNT] = {
	[MSG_notice] = { ctl_notice, ANY_PHASE, MANY },
	[MSG_mcp_listed] = { on_listed, IN(CTL_WAITING), ONCE },
};

static void
on_server_closed(void *context, enum proc_id peer UNUSED)
{
	((struct ctl *)context)->lost = true;
}

/* The user's own servers, and their credentials, have no part in this. */
static void
configure(struct conf *conf, struct str script)
{
	struct buf line = { 0 };

	for (size_t i = 0; i < conf->statement_count; i++)
		if (conf->statements[i].keyword == CONF_MCP ||
		    conf->statements[i].keyword == CONF_CREDENTIAL ||
		    conf->statements[i].keyword == CONF_PUBLISH ||
		    conf->statements[i].keyword == CONF_PROXY) {
			conf->statements[i].needed_by = 0;
			conf->statements[i].server = "";
		}
	conf->server_count = 0;
	buf_add_text(&line, "mcp selftest command sh -c ");
	conf_quote(&line, script);
	selftest_configure(conf, line.ptr);
	buf_free(&line);
}

void
selftest_server_run(struct selftest *test, struct str script, struct buf *said)
{
	struct ctl *ctl = test->ctl;

	configure(&test->conf, script);
	/* The server's home is made there. */
	ctl->places.state = test->scratch;
	ctl->command = said;
	ctl_start(ctl, server_handlers,
	    (struct launch){ .job = JOB_MCP,
		.procs = P(POLICY) | P(DIAL),
		.conf = &test->conf,
		.listed = &test->conf.servers[0] });
	ctl->hub.server_closed = on_server_closed;
	selftest_confine();
	SEND(&ctl->hub, PROC_DIAL, secrets_end, 0);
	ctl_wait(ctl);
	selftest_inspect(test);
}
