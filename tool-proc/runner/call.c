/* Giving a call to its tool, and sending back the result. */
#include "lib/base/fields.h"
#include "lib/tools/tools.h"
#include "tool-proc/runner/runner.h"

static const struct {
	file_tool *run;
	bool slow; /* it needs a process of its own, to be cancelled by */
} file_tools[TOOL_COUNT] = {
	[TOOL_READ_FILE] = { files_read, false },
	[TOOL_WRITE_FILE] = { files_write, false },
	[TOOL_EDIT_FILE] = { files_edit, false },
	[TOOL_APPLY_PATCH] = { files_edit, false },
	[TOOL_GLOB_FILES] = { files_glob, true },
	[TOOL_GREP] = { files_grep, true },
};

void
call_answer(void *context, struct reply *reply)
{
	struct runner *runner = context;

	loop_send(runner->loop,
	    IMSG(run_result, .id = runner->call_id, .outcome = reply->outcome,
		.exit_status = (uint64_t)reply->exit_status,
		.content = buf_str(&reply->content),
		.summary = str_from(reply->summary), .target = reply->target,
		.link = buf_str(&reply->link),
		.lingering = runner->jobs.lingering,
		.full_size = reply->full_size,
		.full_hash = str_from(reply->full_hash)));
	reply_free(reply);
	runner->busy = false;
}

static void
call_file_tool(struct runner *runner, const struct imsg *message)
{
	uint64_t tool = message->run.tool;
	struct request request = {
		.project = runner->project,
		.tool = tool,
		.targets = message->run.targets,
		.path = fields_string(message->run.arguments, "path"),
		.arguments = message->run.arguments,
		.read_filter = message->run.read_filter,
		.expect = message->run.expect,
	};
	struct reply reply = { 0 };

	if (str_is(request.path, "."))
		request.path = STR("");
	if (file_tools[tool].slow ||
	    (tool == TOOL_READ_FILE && files_read_is_slow(&request))) {
		worker_start(&runner->worker, file_tools[tool].run, &request);
		return;
	}
	file_tools[tool].run(&reply, &request);
	call_answer(runner, &reply);
}

void
call_start(struct runner *runner, const struct imsg *message)
{
	struct str arguments = message->run.arguments;
	uint64_t tool = message->run.tool;
	struct reply reply = { 0 };

	if (runner->busy)
		fatal("a call came before the last one was answered");
	runner->busy = true;
	runner->call_id = message->run.id;
	if (tool >= TOOL_COUNT ||
	    (tool != TOOL_RUN_BASH && file_tools[tool].run == NULL))
		fatal(
		    "a call came for a tool that does not run in the sandbox");
	if ((tool == TOOL_RUN_BASH || file_tools[tool].slow) &&
	    jobs_relieve(&runner->jobs, &reply))
		call_answer(runner, &reply);
	else if (tool == TOOL_RUN_BASH)
		jobs_start(&runner->jobs, fields_string(arguments, "command"),
		    fields_bool(arguments, "background"));
	else
		call_file_tool(runner, message);
}

void
call_cancel(struct runner *runner)
{
	jobs_cancel(&runner->jobs);
	worker_cancel(&runner->worker);
}
