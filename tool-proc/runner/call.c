/* Giving each call to its tool, and sending back the result. */
#include <string.h>

#include "lib/base/fields.h"
#include "tool-proc/runner/runner.h"

static bool
always(UNUSED const struct request *request)
{
	return true;
}

static const struct file_executor {
	const char *name;
	file_tool *run;
	/* A slow call gets a process of its own, which a cancel kills. */
	bool (*is_slow)(const struct request *);
} file_executors[] = {
	{ "read_file", files_read_lines, files_read_is_slow },
	{ "glob_files", files_glob, always },
	{ "grep", files_grep, always },
	{ "write_file", files_change, NULL },
	{ "edit_file", files_change, NULL },
	{ "apply_patch", files_change, NULL },
};

static void
call_answer(void *context, struct reply *reply)
{
	struct call *call = context;

	if (call->tool->executor == EXECUTOR_SHELL)
		listening_end_call(
		    &call->runner->listening, call->runner->jobs.lingering);
	loop_send(call->runner->loop,
	    IMSG(run_result, .id = call->id, .outcome = reply->outcome,
		.exit_status = (uint64_t)reply->exit_status,
		.content = buf_str(&reply->content),
		.summary = str_from(reply->summary), .target = reply->target,
		.link = buf_str(&reply->link),
		.lingering = call->runner->jobs.lingering,
		.image = buf_str(&reply->image), .full_size = reply->full_size,
		.full_hash = str_from(reply->full_hash)));
	reply_clear(reply);
	call->tool = NULL;
}

static const struct file_executor *
find_executor(const struct tool_spec *tool)
{
	for (size_t i = 0; i < NITEMS(file_executors); i++)
		if (strcmp(file_executors[i].name, tool->name) == 0)
			return &file_executors[i];
	fatal("%s does not run in the sandbox", tool->name);
}

static void
call_file_tool(struct call *call, const struct imsg *message)
{
	const struct file_executor *executor = find_executor(call->tool);
	struct request request = {
		.project = call->runner->project,
		.project_path = buf_str(&call->runner->project_path),
		.tool = message->run.tool,
		.path = fields_string(message->run.arguments, "path"),
		.arguments = message->run.arguments,
		.read_filter = message->run.read_filter,
		.targets = message->run.targets,
		.has_given = message->run.has_given != 0,
		.given = message->run.given,
	};
	struct reply reply = { 0 };

	if (str_is(request.path, "."))
		request.path = STR("");
	if (executor->is_slow == NULL || !executor->is_slow(&request)) {
		executor->run(&reply, &request);
		call_answer(call, &reply);
	} else if (jobs_fail_if_crowded(&call->runner->jobs, &reply)) {
		call_answer(call, &reply);
	} else {
		worker_start(&call->worker, executor->run, &request);
	}
}

static enum job_kind
command_kind(const struct imsg *message)
{
	if (message->run.read_only != 0)
		return JOB_READ_ONLY;
	if (message->run.brief != 0)
		return JOB_BRIEF;
	return fields_bool(message->run.arguments, "background") ?
	    JOB_BACKGROUND :
	    JOB_FOREGROUND;
}

static void
call_command(struct call *call, const struct imsg *message)
{
	struct jobs *jobs = &call->runner->jobs;
	struct reply reply = { 0 };

	listening_begin_call(&call->runner->listening);
	if (jobs_fail_if_crowded(jobs, &reply))
		call_answer(call, &reply);
	else
		jobs_start(jobs,
		    fields_string(message->run.arguments, call->tool->subject),
		    command_kind(message));
}

void
calls_init(struct runner *runner)
{
	for (size_t i = 0; i < NITEMS(runner->calls); i++) {
		struct call *call = &runner->calls[i];

		call->runner = runner;
		call->worker = (struct worker){ .loop = runner->loop,
			.answer = call_answer,
			.context = call };
	}
	runner->jobs = (struct jobs){ .loop = runner->loop,
		.answer = call_answer,
		.context = &runner->calls[0] };
	jobs_init(&runner->jobs);
}

const struct tool_spec *
calls_running(const struct runner *runner)
{
	for (size_t i = 0; i < NITEMS(runner->calls); i++)
		if (runner->calls[i].tool != NULL)
			return runner->calls[i].tool;
	return NULL;
}

void
calls_start(struct runner *runner, const struct imsg *message)
{
	const struct tool_spec *tool = tools_row(message->run.tool);
	struct call *call = runner->calls;

	if (tool == NULL)
		fatal("agentd-tool sent run: no such tool");
	if (tool->class != CLASS_READ && calls_running(runner) != NULL)
		fatal("agentd-tool sent run: another call is running");
	while (call->tool != NULL)
		if (++call == runner->calls + NITEMS(runner->calls))
			fatal(
			    "agentd-tool sent run: too many calls are running");
	call->tool = tool;
	call->id = message->run.id;
	if (tool->executor == EXECUTOR_SHELL)
		call_command(call, message);
	else
		call_file_tool(call, message);
}

void
calls_cancel(struct runner *runner, uint64_t id)
{
	for (size_t i = 0; i < NITEMS(runner->calls); i++) {
		struct call *call = &runner->calls[i];

		if (call->tool == NULL || (id != 0 && id != call->id))
			continue;
		if (call->tool->executor == EXECUTOR_SHELL)
			jobs_cancel(&runner->jobs);
		else
			worker_cancel(&call->worker);
	}
}
