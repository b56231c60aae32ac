/*
 * agentd-mcp-tool: start one stdio server's own sandbox, give up the means to
 * start another, and then relay its bytes and its connections unread.
 *
 * When this process ends, for whatever reason, agentd-reaper removes the
 * sandbox.  The session goes on.
 */
#include <errno.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/events.h"
#include "sandbox/confine.h"
#include "tool-proc/launch/start.h"
#include "tool-proc/relay/streams.h"

enum phase {
	PHASE_PREPARING, /* agentd-tool is saying where the workspace is */
	PHASE_IDLE,      /* the sandbox is up, and the server is not */
	PHASE_RUNNING
};

struct tool {
	struct hub hub;
	struct setup setup;
	struct conf conf;
	enum phase phase;
	struct layout layout;
	struct started started;
	struct streams *streams;
};

static void
on_workspace_mount(void *context, const struct imsg *message)
{
	layout_add_mount(&((struct tool *)context)->layout, message);
}

/*
 * The command is the user's own: agentd-mcp has no say in it.  In its words,
 * "." is the project.
 */
static void
on_start(void *context, const struct imsg *message UNUSED)
{
	struct tool *tool = context;
	const struct conf_server *server = &tool->conf.servers[0];
	struct buf words = { 0 };

	for (size_t i = 0; server->command[i] != NULL; i++) {
		const char *word = server->command[i];

		if (server->project != ACCESS_NONE && word[0] == '.' &&
		    (word[1] == '\0' || word[1] == '/')) {
			buf_add_text(&words, tool->setup.project);
			word++;
		}
		buf_add(&words, word, strlen(word) + 1);
	}
	tool->phase = PHASE_RUNNING;
	SEND(&tool->hub, PROC_RUNNER, server_start, .words = buf_str(&words));
	buf_free(&words);
}

static void
on_data(void *context, const struct imsg *message)
{
	struct tool *tool = context;

	if (message->from == PROC_RUNNER)
		channel_send(&tool->hub, PROC_MCP, message);
	else if (tool->phase == PHASE_RUNNING)
		channel_send(&tool->hub, PROC_RUNNER, message);
}

static void
on_ended(void *context, const struct imsg *message)
{
	struct tool *tool = context;

	tool->phase = PHASE_IDLE;
	channel_send(&tool->hub, PROC_MCP, message);
}

static void
on_stream(void *context, const struct imsg *message)
{
	streams_message(((struct tool *)context)->streams, message);
}

/* clang-format off */
static const struct handler handlers[MSG_COUNT] = {
	[MSG_workspace_mount] = { on_workspace_mount, IN(PHASE_PREPARING), MANY },
	[MSG_server_start] = { on_start, IN(PHASE_IDLE), MANY },
	[MSG_server_data] = { on_data, IN(PHASE_IDLE) | IN(PHASE_RUNNING), MANY },
	[MSG_server_ended] = { on_ended, IN(PHASE_RUNNING), MANY },
	[MSG_socket] = { on_stream, IN(PHASE_IDLE) | IN(PHASE_RUNNING), MANY },
	[MSG_refusal] = { on_stream, IN(PHASE_IDLE) | IN(PHASE_RUNNING), MANY },
	[MSG_stream_open] = { on_stream, IN(PHASE_IDLE) | IN(PHASE_RUNNING), MANY },
	[MSG_stream_data] = { on_stream, IN(PHASE_IDLE) | IN(PHASE_RUNNING), MANY },
	[MSG_stream_credit] = { on_stream, IN(PHASE_IDLE) | IN(PHASE_RUNNING), MANY },
	[MSG_stream_close] = { on_stream, IN(PHASE_IDLE) | IN(PHASE_RUNNING), MANY },
};
/* clang-format on */

static unsigned
current_phase(void *context, const struct imsg *message UNUSED)
{
	return ((const struct tool *)context)->phase;
}

static void
on_closed(void *context UNUSED, enum proc_id peer)
{
	if (peer == PROC_MCP || peer == PROC_RUNNER)
		exit(STATUS_OK);
}

/* Unread, the engine's standard error would fill, and stop it. */
static void
on_complaint(evutil_socket_t fd, short what UNUSED, void *context UNUSED)
{
	char bytes[4 * KIB];
	ssize_t count = read(fd, bytes, sizeof(bytes));

	if (count == 0 || (count < 0 && errno != EAGAIN) ||
	    (count > 0 && write(STDERR_FILENO, bytes, (size_t)count) < 0))
		exit(STATUS_OK);
}

/* Put the server's grants where the code that lays out a sandbox looks. */
static void
adopt_grants(struct conf *conf)
{
	const struct conf_server *server = &conf->servers[0];
	struct conf_credential granted[NITEMS(server->credentials)];

	conf->mount_count = server->mount_count;
	memcpy(conf->mounts, server->mounts, sizeof(server->mounts));
	conf->env_count = server->env_count;
	memcpy(conf->env, server->env, sizeof(server->env));
	for (size_t i = 0; i < server->credential_count; i++)
		granted[i] =
		    *conf_credential(conf, str_from(server->credentials[i]));
	conf->credential_count = server->credential_count;
	memcpy(conf->credentials, granted,
	    server->credential_count * sizeof(granted[0]));
	/* A bridge would pass by its rules. */
	if (conf->network != NETWORK_NONE)
		conf->network = NETWORK_PROXY;
}

/* False if the session has ended meanwhile. */
static bool
lay_out(struct tool *tool)
{
	struct layout *layout = &tool->layout;
	struct imsg ready = { 0 };

	layout_init(layout, &tool->hub, &tool->conf, &tool->setup);
	layout->access = tool->conf.servers[0].project;
	if (tool->setup.job == JOB_MCP)
		layout->workspace = tool->setup.workspaces;
	else if (layout->access != ACCESS_NONE &&
	    !channel_await(&tool->hub, PROC_TOOL, MSG_workspace_ready, &ready))
		return false;
	layout_finish(layout, ready.workspace_ready.number);
	return true;
}

/*
 * Launchers take code from the folder that they start in, and from an active
 * virtual environment.  So even a server that sees the project starts as if it
 * did not: in its home, and with nothing of the project on its PATH.
 */
static void
greet(const struct tool *tool, struct buf *greeting)
{
	struct layout apart = tool->layout;

	apart.access = ACCESS_NONE;
	layout_runner_setup(&apart, tool->streams, greeting);
}

int
main(void)
{
	static struct tool tool;
	struct buf greeting = { 0 };
	struct imsg start;

	child_init(
	    &tool.hub, &tool.setup, &tool.conf, PROC_MCP_TOOL, handlers, &tool);
	if (sodium_init() == -1)
		fatal("cannot initialise libsodium");
	if (tool.conf.server_count != 1)
		fatal("no server is configured");
	adopt_grants(&tool.conf);
	tool.hub.phase = current_phase;
	tool.hub.closed = on_closed;
	if (!lay_out(&tool) ||
	    !channel_await(&tool.hub, PROC_MCP, MSG_server_start, &start))
		return STATUS_OK;
	tool.streams = streams_new(&tool.hub, &tool.conf, &tool.setup);
	greet(&tool, &greeting);
	start_sandbox(&tool.started, &tool.layout, buf_str(&greeting));
	buf_free(&greeting);
	channel_open(&tool.hub, PROC_RUNNER, tool.started.launch.stream);
	events_socket(tool.hub.base, tool.started.launch.errors, EV_READ,
	    on_complaint, NULL);
	confine(CONFINE_MCP_TOOL);

	SEND(&tool.hub, PROC_POLICY, mcp_sandbox,
	    .engine = str_from(tool.started.engine));
	on_start(&tool, &start);
	return hub_loop(&tool.hub);
}
