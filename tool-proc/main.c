/*
 * agentd-tool: start the sandbox, give up the means to start another, and then
 * relay permitted calls and proxy bytes.
 */
#include <poll.h>
#include <sodium.h>

#include "sandbox/confine.h"
#include "tool-proc/launch/missing.h"
#include "tool-proc/relay/notes.h"
#include "tool-proc/relay/ports.h"
#include "tool-proc/relay/relay.h"

enum phase {
	PHASE_PREPARING, /* agentd-tree is saying what it must hold */
	PHASE_IDLE,      /* the sandbox is up, and no run is in flight */
	PHASE_READING,   /* runs of the class read are; more may join them */
	PHASE_RUNNING    /* one run of another class is */
};

struct tool {
	struct hub hub;
	struct setup setup;
	struct conf conf;
	struct layout layout;
	struct started started;
	struct missing missing;
	struct relay relay;
	struct notes notes;
	struct streams *streams;
	struct ports *ports;
	uint64_t workspace; /* its number, once agentd-tree has said it */
	bool ready;
};

static unsigned
phase_of(void *context, UNUSED const struct imsg *message)
{
	const struct tool *tool = context;
	const struct tool_spec *running = relay_running(&tool->relay);

	if (!tool->ready)
		return PHASE_PREPARING;
	if (running == NULL)
		return PHASE_IDLE;
	return running->class == CLASS_READ ? PHASE_READING : PHASE_RUNNING;
}

static void
on_limit(void *context, const struct imsg *message)
{
	child_limit(&((struct tool *)context)->conf, message);
}

static void
on_workspace_mount(void *context, const struct imsg *message)
{
	struct tool *tool = context;

	layout_add_mount(&tool->layout, message);
	channel_broadcast(&tool->hub, PROC_MCP_TOOL, message);
}

static void
on_workspace_ready(void *context, const struct imsg *message)
{
	struct tool *tool = context;

	tool->workspace = message->workspace_ready.number;
	if (tool->workspace == 0)
		channel_violation(message, "no such workspace");
	channel_broadcast(&tool->hub, PROC_MCP_TOOL, message);
}

static void
on_run(void *context, const struct imsg *message)
{
	struct tool *tool = context;
	const struct tool_spec *spec = tools_row(message->run.tool);

	if (spec == NULL)
		channel_violation(message, "no such tool");
	if (spec->class != CLASS_READ && relay_running(&tool->relay) != NULL)
		channel_violation(message, "another call is running");
	if (spec->executor == EXECUTOR_NOTES)
		notes_run(&tool->notes, spec, message, tool->relay.lingering);
	else if (spec->executor == EXECUTOR_FILES ||
	    spec->executor == EXECUTOR_SHELL)
		relay_run(&tool->relay, spec, message);
	else
		channel_violation(message, "not a tool of the sandbox");
}

static void
on_cancel(void *context, const struct imsg *message)
{
	relay_cancel(&((struct tool *)context)->relay, message->cancel.id);
}

static void
on_result(void *context, const struct imsg *message)
{
	struct tool *tool = context;
	const struct tool_spec *running = relay_running(&tool->relay);
	struct imsg result = *message;
	struct buf content = { 0 };

	if (running->executor == EXECUTOR_SHELL)
		ports_explain(tool->ports, message->run_result.content);
	if (running->executor == EXECUTOR_SHELL &&
	    missing_explain(&tool->missing, &tool->hub,
		message->run_result.content, &content))
		result.run_result.content = buf_str(&content);
	relay_result(&tool->relay, &result);
	buf_free(&content);
}

static void
on_tail(void *context, const struct imsg *message)
{
	relay_tail(&((struct tool *)context)->relay, message);
}

static void
on_plan_get(void *context, UNUSED const struct imsg *message)
{
	notes_send_plan(&((struct tool *)context)->notes);
}

static void
on_stream(void *context, const struct imsg *message)
{
	streams_message(((struct tool *)context)->streams, message);
}

static void
on_port(void *context, const struct imsg *message)
{
	ports_message(((struct tool *)context)->ports, message);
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

/* clang-format off */
static const struct handler handlers[MSG_COUNT] = {
	[MSG_limit] = { on_limit, IN(PHASE_PREPARING), MANY },
	[MSG_workspace_mount] = { on_workspace_mount, IN(PHASE_PREPARING), MANY },
	[MSG_workspace_ready] = { on_workspace_ready, IN(PHASE_PREPARING), ONCE },
	[MSG_run] = { on_run, IN(PHASE_IDLE) | IN(PHASE_READING), MANY },
	[MSG_cancel] = { on_cancel, ANY_PHASE, MANY },
	[MSG_run_result] = { on_result, IN(PHASE_READING) | IN(PHASE_RUNNING), MANY },
	[MSG_show_tail] = { on_tail, IN(PHASE_RUNNING), MANY },
	[MSG_plan_get] = { on_plan_get, IN(PHASE_IDLE) | IN(PHASE_READING) | IN(PHASE_RUNNING), MANY },
	[MSG_socket] = { on_stream, IN(PHASE_IDLE) | IN(PHASE_READING) | IN(PHASE_RUNNING), MANY },
	[MSG_refusal] = { on_stream, IN(PHASE_IDLE) | IN(PHASE_READING) | IN(PHASE_RUNNING), MANY },
	[MSG_stream_open] = { on_stream, IN(PHASE_IDLE) | IN(PHASE_READING) | IN(PHASE_RUNNING), MANY },
	[MSG_stream_data] = { on_stream, IN(PHASE_IDLE) | IN(PHASE_READING) | IN(PHASE_RUNNING), MANY },
	[MSG_stream_credit] = { on_stream, IN(PHASE_IDLE) | IN(PHASE_READING) | IN(PHASE_RUNNING), MANY },
	[MSG_stream_close] = { on_stream, IN(PHASE_IDLE) | IN(PHASE_READING) | IN(PHASE_RUNNING), MANY },
	[MSG_statement] = { on_port, IN(PHASE_IDLE) | IN(PHASE_READING) | IN(PHASE_RUNNING), MANY },
	[MSG_listener] = { on_port, IN(PHASE_IDLE) | IN(PHASE_READING) | IN(PHASE_RUNNING), MANY },
	[MSG_port_listening] = { on_port, IN(PHASE_IDLE) | IN(PHASE_READING) | IN(PHASE_RUNNING), MANY },
	[MSG_port_failed] = { on_port, IN(PHASE_IDLE) | IN(PHASE_READING) | IN(PHASE_RUNNING), MANY },
};
/* clang-format on */

/* Hear only agentd-tree.  False if it or the supervisor closes first. */
static bool
await_workspace(struct tool *tool)
{
	struct pollfd fds[] = {
		{ .fd = CHILD_FD_BASE + PROC_AGENTD, .events = POLLRDHUP },
		{ .fd = CHILD_FD_BASE + PROC_TREE, .events = POLLIN },
	};

	while (tool->workspace == 0 && channel_is_open(&tool->hub, PROC_TREE)) {
		if (poll(fds, NITEMS(fds), -1) > 0 && fds[0].revents != 0)
			return false;
		channel_drain(&tool->hub, PROC_TREE);
	}
	return tool->workspace != 0;
}

/* The gate lets a link cross if it leads into one of these. */
static void
send_toolchains(struct tool *tool)
{
	const struct mounts *mounts = &tool->layout.mounts;

	for (size_t i = 0; i < mounts->count; i++) {
		const struct mount *mount = &mounts->list[i];

		if (mount->kind == MOUNT_READ_ONLY &&
		    (mount->origin == ORIGIN_TOOLCHAIN ||
			mount->origin == ORIGIN_DECLARED))
			SEND(&tool->hub, PROC_TREE, toolchain,
			    .path = str_from(mount->target));
	}
}

static void
announce(struct tool *tool)
{
	struct str engine = str_from(tool->started.engine);

	start_report(&tool->started, &tool->layout);
	if (tool->setup.flags & FLAG_RESUME) {
		child_records(&tool->hub, on_record);
		notes_send_todo(&tool->notes);
	}
	tool->ports =
	    ports_start(&tool->hub, &tool->conf, &tool->setup, tool->streams);
	tool->ready = true;
	SEND(&tool->hub, PROC_AGENTD, sandbox_ready, .engine = engine);
	SEND(&tool->hub, PROC_POLICY, sandbox_ready, .engine = engine,
	    .can_read_only = tool->started.can_read_only);
}

int
main(void)
{
	static struct tool tool;
	struct buf greeting = { 0 };
	int status;

	child_init(
	    &tool.hub, &tool.setup, &tool.conf, PROC_TOOL, handlers, &tool);
	if (sodium_init() == -1)
		fatal("cannot initialise libsodium");
	tool.hub.phase = phase_of;
	tool.hub.closed = on_closed;
	tool.notes.hub = &tool.hub;
	layout_init(&tool.layout, &tool.hub, &tool.conf, &tool.setup);
	/* If it never comes, the supervisor is ending the session. */
	if (!await_workspace(&tool))
		return hub_loop(&tool.hub);
	/* Policy sent the project's limits before tree could go on. */
	channel_drain(&tool.hub, PROC_POLICY);
	layout_finish(&tool.layout, tool.workspace);
	send_toolchains(&tool);
	missing_init(&tool.missing, &tool.layout);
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
