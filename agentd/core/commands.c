/* The prompt's slash commands. */
#include <stdlib.h>

#include "agentd/core/session.h"

static void run_help(struct session *, struct str);

static void
run_status(struct session *session, struct str argument UNUSED)
{
	report_status(session);
}

/* As if it were one more line of configuration, so that locks hold. */
static bool
change_setting(struct session *session, const char *command, struct str value)
{
	struct conf *conf = &session->conf;
	struct buf text = { 0 }, error = { 0 };
	size_t index = conf->statement_count;
	bool changed;

	buf_printf(&text, "%s ", command + 1);
	conf_quote(&text, value);
	changed =
	    conf_apply(conf, LAYER_PROMPT, command, 0, buf_str(&text), &error);
	if (!changed)
		front_notice(session->front, NOTICE_ERROR, buf_str(&error));
	for (enum proc_id id = 0; changed && id < PROC_COUNT; id++)
		if ((conf->statements[index].needed_by & PROC_BIT(id)) != 0)
			SEND(&session->hub, id, statement,
			    .layer = LAYER_PROMPT, .file = str_from(command),
			    .text = buf_str(&text));
	if (changed)
		session_log_config(session, index);
	buf_free(&text);
	buf_free(&error);
	return changed;
}

static void
run_mode(struct session *session, struct str mode)
{
	if (mode.len > 0 && !change_setting(session, "/mode", mode))
		return;
	notice_say(session, NOTICE_INFO, "mode %s",
	    conf_choice_name(CONF_MODE, session->conf.mode));
	if (mode.len > 0 && session->conf.mode == MODE_SKIP_PERMISSIONS)
		report_weakened(session);
}

static void
run_model(struct session *session, struct str model)
{
	if (model.len == 0 || change_setting(session, "/model", model))
		notice_say(
		    session, NOTICE_INFO, "model %s", session->conf.model);
}

static void
run_compact(struct session *session, struct str argument UNUSED)
{
	session_turn(session, TURN_COMPACT, STR(""), STR(""));
}

static void
run_clear(struct session *session, struct str argument UNUSED)
{
	if (session_turn(session, TURN_CLEAR, STR(""), STR("")) == STATUS_OK)
		notice_say(session, NOTICE_INFO,
		    "the model starts afresh; the log keeps everything");
}

static void
run_on_turn(struct session *session, enum tree_job job, struct str which)
{
	uint64_t turn = TURN_LAST;

	if (str_is(which, "all")) {
		turn = TURN_ALL;
	} else if (which.len > 0 &&
	    (!str_number(which, &turn) || turn == TURN_LAST ||
		turn == TURN_ALL)) {
		notice_say(session, NOTICE_ERROR,
		    "\"%.*s\" is neither a turn's number nor \"all\"",
		    STR_ARG(which));
		return;
	}
	session_job(session, job, turn);
}

static void
run_diff(struct session *session, struct str which)
{
	run_on_turn(session, TREE_DIFF, which);
}

static void
run_undo(struct session *session, struct str which)
{
	run_on_turn(session, TREE_UNDO, which);
}

static void
run_redo(struct session *session, struct str argument UNUSED)
{
	session_job(session, TREE_REDO, 0);
}

static void
run_job_command(struct session *session, const char *verb, struct str number)
{
	uint64_t job;
	char *command;

	if (!str_number(number, &job)) {
		notice_say(session, NOTICE_ERROR,
		    "give a job's number; /jobs lists them");
		return;
	}
	command = xasprintf("agentd-job %s %.*s", verb, STR_ARG(number));
	session_turn(session, TURN_COMMAND, str_from(command), STR(""));
	free(command);
}

static void
run_jobs(struct session *session, struct str number)
{
	if (number.len > 0)
		run_job_command(session, "output", number);
	else
		session_turn(
		    session, TURN_COMMAND, STR("agentd-job list"), STR(""));
}

static void
run_stop(struct session *session, struct str number)
{
	run_job_command(session, "stop", number);
}

static const struct command {
	const char *name;
	const char *arguments;
	const char *purpose;
	void (*run)(struct session *, struct str); /* NULL: leave */
} commands[] = {
	{ "/diff", "[turn|all]", "show what a turn changed", run_diff },
	{ "/undo", "[turn|all]", "take a turn's changes back", run_undo },
	{ "/redo", "", "take the last undo back", run_redo },
	{ "/mode", "[mode]", "show or set the permission mode", run_mode },
	{ "/model", "[name]", "show or set the model", run_model },
	{ "/status", "", "show settings and spending", run_status },
	{ "/compact", "", "summarise the conversation", run_compact },
	{ "/clear", "", "start the conversation afresh", run_clear },
	{ "/jobs", "[job]", "list background jobs, or show one's output",
	    run_jobs },
	{ "/stop", "job", "stop a background job", run_stop },
	{ "/help", "", "show this list", run_help },
	{ "/exit", "", NULL, NULL },
};

static const char *const other_completions[] = { "/mode default",
	"/mode acceptEdits", "/mode contained", "/diff all", "/undo all" };

static void
run_help(struct session *session, struct str argument UNUSED)
{
	struct front *front = session->front;
	char *leave = xasprintf("leave, as %s does", front_how_to_leave(front));

	for (size_t i = 0; i < NITEMS(commands); i++)
		front_help_row(front, commands[i].name, commands[i].arguments,
		    commands[i].run != NULL ? commands[i].purpose : leave);
	front_help_row(front, "!command", "", "run it in the sandbox yourself");
	front_help_input(front);
	free(leave);
}

const char *
commands_completion(size_t index)
{
	if (index < NITEMS(commands))
		return commands[index].name;
	index -= NITEMS(commands);
	return index < NITEMS(other_completions) ? other_completions[index] :
						   NULL;
}

bool
commands_run(struct session *session, struct str line, bool *quit)
{
	struct str name, argument = line;

	/* "/etc/hosts is wrong" is a message. */
	if (!str_starts(line, "/") || !str_split(&argument, ' ', &name) ||
	    str_has_byte(str_slice(name, 1, name.len), '/'))
		return false;
	argument = str_trim(argument);
	if (str_is(name, "/quit"))
		name = STR("/exit");
	for (const struct command *command = commands;
	     command < commands + NITEMS(commands); command++) {
		if (!str_is(name, command->name))
			continue;
		if (argument.len > 0 && command->arguments[0] == '\0')
			notice_say(session, NOTICE_ERROR,
			    "%s takes no argument", command->name);
		else if (command->run != NULL)
			command->run(session, argument);
		else
			*quit = true;
		return true;
	}
	notice_say(session, NOTICE_ERROR,
	    "unknown command %.*s; /help lists them", STR_ARG(name));
	return true;
}
