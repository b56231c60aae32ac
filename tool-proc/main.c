/*
 * agentd-tool: start the sandbox, give up the means to start another, and then
 * relay permitted calls and proxy bytes.
 */
#include <sodium.h>

#include "sandbox/confine.h"
#include "tool-proc/relay/notes.h"
#include "tool-proc/relay/relay.h"
#include "tool-proc/relay/streams.h"

struct tool {
	struct hub hub;
	struct setup setup;
	struct conf conf;
	struct layout layout;
	struct started started;
	struct relay relay;
	struct notes notes;
	struct streams *streams;
	bool ready;
};

static struct tool *
when_ready(void *context, const struct imsg *message)
{
	struct tool *tool = context;

	if (!tool->ready)
		channel_violation(message, "the sandbox has not started");
	return tool;
}

static void
on_limit(void *context, const struct imsg *message)
{
	struct tool *tool = context;

	if (tool->ready)
		channel_violation(message, "the sandbox has already started");
	child_limit(&tool->conf, message);
}

static void
on_protect(void *context, const struct imsg *message)
{
	struct tool *tool = context;

	if (tool->ready)
		channel_violation(message, "the sandbox has already started");
	layout_protect(&tool->layout, message);
}

static void
on_run(void *context, const struct imsg *message)
{
	struct tool *tool = when_ready(context, message);

	if (tool->relay.running)
		channel_violation(message, "another call is running");
	if (!notes_run(&tool->notes, message, tool->relay.lingering))
		relay_run(&tool->relay, message);
}

static void
on_cancel(void *context, UNUSED const struct imsg *message)
{
	struct tool *tool = context;

	relay_cancel(&tool->relay);
}

static void
on_result(void *context, const struct imsg *message)
{
	relay_result(&when_ready(context, message)->relay, message);
}

static void
on_tail(void *context, const struct imsg *message)
{
	relay_tail(&when_ready(context, message)->relay, message);
}

static void
on_plan_get(void *context, const struct imsg *message)
{
	notes_send_plan(&when_ready(context, message)->notes);
}

static void
on_stream(void *context, const struct imsg *message)
{
	streams_message(when_ready(context, message)->streams, message);
}

static void
on_record(void *context, const struct imsg *message)
{
	struct tool *tool = context;

	notes_restore(&tool->notes, message);
}

static void
on_closed(void *context, enum proc_id peer)
{
	struct tool *tool = context;

	if (peer == PROC_RUNNER)
		relay_lost(&tool->relay);
}

static const struct handler handlers[MSG_COUNT] = {
	[MSG_limit] = { on_limit, ANY_PHASE, MANY },
	[MSG_protect] = { on_protect, ANY_PHASE, MANY },
	[MSG_run] = { on_run, ANY_PHASE, MANY },
	[MSG_cancel] = { on_cancel, ANY_PHASE, MANY },
	[MSG_run_result] = { on_result, ANY_PHASE, MANY },
	[MSG_show_tail] = { on_tail, ANY_PHASE, MANY },
	[MSG_plan_get] = { on_plan_get, ANY_PHASE, MANY },
	STREAMS_HANDLERS(on_stream),
};

static void
announce(struct tool *tool)
{
	struct str engine = str_from(tool->started.engine);

	start_report(&tool->started, &tool->layout);
	if (tool->setup.flags & FLAG_RESUME)
		child_records(&tool->hub, on_record);
	tool->ready = true;
	SEND(&tool->hub, PROC_AGENTD, sandbox_ready, .engine = engine);
	SEND(&tool->hub, PROC_POLICY, sandbox_ready, .engine = engine);
}

int
main(void)
{
	static struct tool tool;
	struct buf greeting = { 0 };
	struct imsg end;
	int status;

	child_init(
	    &tool.hub, &tool.setup, &tool.conf, PROC_TOOL, handlers, &tool);
	if (sodium_init() == -1)
		fatal("cannot initialise libsodium");
	tool.hub.closed = on_closed;
	tool.notes.hub = &tool.hub;
	layout_init(&tool.layout, &tool.hub, &tool.conf, &tool.setup);
	/* If policy is gone, the front end is about to end the session. */
	if (!channel_await(&tool.hub, PROC_POLICY, MSG_protect_end, &end))
		return hub_loop(&tool.hub);
	layout_finish(&tool.layout);
	tool.streams = streams_new(&tool.hub, &tool.conf, &tool.setup);
	layout_runner_setup(&tool.layout, tool.streams, &greeting);
	start_sandbox(&tool.started, &tool.layout, buf_str(&greeting));
	buf_free(&greeting);
	channel_open(&tool.hub, PROC_RUNNER, tool.started.launch.stream);
	relay_init(&tool.relay, &tool.hub, &tool.started);
	confine(CONFINE_TOOL);

	announce(&tool);
	status = hub_loop(&tool.hub);
	streams_free(tool.streams);
	return status;
}
