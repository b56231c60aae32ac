/* The prompt's commands. */
#include <stdlib.h>

#include "agentd/core/session.h"
#include "agentd/core/words.h"
#include "lib/base/fields.h"

#define PATHS_MAX (512 * KIB)

static void run_help(struct session *, struct str);

static void
run_status(struct session *session, struct str argument UNUSED)
{
	report_status(session);
}

/* As if it were one more line of configuration, so that locks hold. */
bool
commands_set(struct session *session, const char *command, struct str value)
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
run_model(struct session *session, struct str model)
{
	if (model.len == 0 || commands_set(session, "/model", model))
		notice_say(
		    session, NOTICE_INFO, "model %s", session->conf.model);
}

/* The processes that open the port say how it went. */
static void
run_publish(struct session *session, struct str port)
{
	commands_set(session, "/publish", port);
}

static void
run_forward(struct session *session, struct str port)
{
	commands_set(session, "/forward", port);
}

static void
run_rules(struct session *session, struct str argument UNUSED)
{
	const struct conf *conf = &session->conf;
	size_t count = 0;

	for (size_t i = 0; i < conf->statement_count; i++)
		if (conf->statements[i].layer == LAYER_ALWAYS) {
			front_output(
			    session->front, str_from(conf->statements[i].text));
			count++;
		}
	notice_say(session, NOTICE_INFO, "%s",
	    count == 0 ?
		"no question in this project has been answered with \"always\"" :
		"agentctl rules numbers these, and agentctl rules remove N removes one from later sessions");
}

static void
run_show(struct session *session, struct str which)
{
	uint64_t number = 0;

	if (str_is(which, "list"))
		front_list_results(session->front);
	else if ((which.len > 0 && !str_number(which, &number)) ||
	    !front_show_result(session->front, number))
		notice_say(session, NOTICE_ERROR,
		    "there is no such result; /show list lists the latest");
}

static void
run_compact(struct session *session, struct str argument UNUSED)
{
	session_turn(session, IMSG(turn_start, .kind = TURN_COMPACT));
}

static void
run_clear(struct session *session, struct str argument UNUSED)
{
	if (session_turn(session, IMSG(turn_start, .kind = TURN_CLEAR)) ==
	    STATUS_OK)
		notice_say(session, NOTICE_INFO,
		    "the model starts afresh; the log keeps everything");
}

static void
run_shell(struct session *session, struct str line)
{
	if (line.len > FRONT_INPUT_MAX)
		notice_say(
		    session, NOTICE_ERROR, "the command is longer than 1 MiB");
	else
		session_turn(session,
		    IMSG(turn_start, .kind = TURN_COMMAND, .text = line));
}

static void
run_on_paths(struct session *session, enum tree_job job, struct str rest)
{
	struct buf word = { 0 }, path = { 0 }, paths = { 0 };
	bool good = true;

	while (good && words_next(&rest, &word)) {
		good = word.len > 0 && !str_has_byte(buf_str(&word), '\0') &&
		    path_normalise(&path, str_from(session->places.project),
			buf_str(&word));
		buf_add_str(&paths, buf_str(&path));
		buf_add_byte(&paths, '\0');
	}
	if (!good)
		notice_say(session, NOTICE_ERROR,
		    "\"%s\" is not in the project", buf_text(&word));
	else if (paths.len > PATHS_MAX)
		notice_say(
		    session, NOTICE_ERROR, "too many paths; name their folder");
	else
		session_job(session, job, 0, buf_str(&paths));
	buf_free(&word);
	buf_free(&path);
	buf_free(&paths);
}

static void
run_apply(struct session *session, struct str paths)
{
	run_on_paths(session, TREE_APPLY, paths);
}

static void
run_discard(struct session *session, struct str paths)
{
	run_on_paths(session, TREE_DISCARD, paths);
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
	session_job(session, job, turn, STR(""));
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
	session_job(session, TREE_REDO, 0, STR(""));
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
	run_shell(session, str_from(command));
	free(command);
}

static void
run_jobs(struct session *session, struct str number)
{
	if (number.len > 0)
		run_job_command(session, "output", number);
	else
		run_shell(session, STR("agentd-job list"));
}

static void
run_stop(struct session *session, struct str number)
{
	run_job_command(session, "stop", number);
}

static void
run_exit(struct session *session, struct str argument UNUSED)
{
	session->leaving = true;
}

static const struct command {
	const char *name;
	const char *arguments;
	const char *purpose;
	void (*run)(struct session *, struct str);
	const char *choices; /* for Tab; NULL: paths */
	bool only_shows;
} commands[] = {
	{ "/diff", "[turn|all]", "show what a turn changed", run_diff, "all",
	    false },
	{ "/undo", "[turn|all]", "take a turn's changes back", run_undo, "all",
	    false },
	{ "/redo", "", "take the last undo back", run_redo, "", false },
	{ "/apply", "[path...]", "bring work that waits into the project",
	    run_apply, NULL, false },
	{ "/discard", "[path...]", "throw work that waits away", run_discard,
	    NULL, false },
	{ "/rewind", "[turn]", "take the conversation and the files back",
	    message_rewind, "", false },
	{ "/show", "[n|list]", "show a call's result whole", run_show, "list",
	    true },
	{ "/plan", "[task]", "plan first, changing nothing; or stop planning",
	    mode_plan, NULL, false },
	{ "/mode", "[mode]", "show or set the permission mode", mode_set,
	    "default acceptEdits contained plan", false },
	{ "/model", "[name]", "show or set the model", run_model, "", false },
	{ "/status", "", "show settings and spending", run_status, "", true },
	{ "/rules", "", "list what you have permitted for good", run_rules, "",
	    true },
	{ "/compact", "", "summarise the conversation", run_compact, "",
	    false },
	{ "/clear", "", "start the conversation afresh", run_clear, "", false },
	{ "/resume", "", "list this project's other sessions",
	    history_list_sessions, "", true },
	{ "/jobs", "[job]", "list background jobs, or show one's output",
	    run_jobs, "", false },
	{ "/stop", "job", "stop a background job", run_stop, "", false },
	{ "/publish", "port", "open the sandbox's port on the host's loopback",
	    run_publish, "", false },
	{ "/forward", "port", "open the host's port in the sandbox",
	    run_forward, "", false },
	{ "/help", "", "show this list", run_help, "", true },
	{ "/exit", "", "leave", run_exit, "", false },
};

static struct str
first_word(struct str line)
{
	size_t len = 0;

	while (len < line.len && line.ptr[len] != ' ' && line.ptr[len] != '\n')
		len++;
	return str_slice(line, 0, len);
}

static const struct command *
find_command(struct str line)
{
	struct str name = first_word(line);

	for (size_t i = 0; i < NITEMS(commands); i++)
		if (str_is(str_is(name, "/quit") ? STR("/exit") : name,
			commands[i].name))
			return &commands[i];
	return NULL;
}

/* Set *name to the next skill's command.  Ours come first. */
static bool
next_skill(struct str *rest, struct buf *name, struct str *description)
{
	struct field skill;

	while (fields_next(rest, &skill)) {
		buf_set(name, STR("/"));
		buf_add_str(name, fields_string(skill.bytes, "name"));
		*description = fields_string(skill.bytes, "description");
		if (find_command(buf_str(name)) == NULL)
			return true;
	}
	return false;
}

static void
run_help(struct session *session, struct str argument UNUSED)
{
	struct front *front = session->front;
	struct str rest = buf_str(&session->skills), description;
	struct buf name = { 0 };

	for (size_t i = 0; i < NITEMS(commands); i++)
		front_help_row(front, commands[i].name, commands[i].arguments,
		    commands[i].purpose);
	while (next_skill(&rest, &name, &description))
		front_help_skill(front, buf_str(&name), description);
	front_help_row(front, "!command", "", "run it in the sandbox yourself");
	front_help_row(front, "@path", "", "attach a file or an image");
	front_help_input(front);
	buf_free(&name);
}

static bool
is_skill(const struct session *session, struct str word)
{
	struct str rest = buf_str(&session->skills), description;
	struct buf name = { 0 };
	bool found = false;

	while (!found && next_skill(&rest, &name, &description))
		found = str_equal(buf_str(&name), word);
	buf_free(&name);
	return found;
}

/* "/etc/hosts is wrong" is a message. */
bool
commands_is_message(const struct session *session, struct str line)
{
	struct str name = first_word(line);

	if (str_starts(line, "!"))
		return line.len == 1;
	return !str_starts(name, "/") ||
	    str_has_byte(str_slice(name, 1, name.len), '/') ||
	    is_skill(session, name);
}

bool
commands_only_shows(struct str line)
{
	const struct command *command = find_command(line);

	return command != NULL && command->only_shows;
}

bool
commands_choices(const struct session *session, struct str before,
    struct str word, struct buf *choices)
{
	const struct command *command = find_command(before);
	struct str rest = buf_str(&session->skills), description;
	struct buf name = { 0 };

	if (command != NULL && command->choices != NULL) {
		buf_add_text(choices, command->choices);
		return true;
	}
	if (before.len > 0 || !str_starts(word, "/"))
		return false;
	for (size_t i = 0; i < NITEMS(commands); i++)
		buf_printf(choices, "%s ", commands[i].name);
	while (next_skill(&rest, &name, &description))
		buf_printf(choices, "%s ", name.ptr);
	buf_free(&name);
	return true;
}

void
commands_run(struct session *session, struct str line)
{
	const struct command *command = find_command(line);
	struct str name = first_word(line);
	struct str argument = str_trim(str_slice(line, name.len, line.len));

	if (str_starts(line, "!"))
		run_shell(session, str_trim(str_slice(line, 1, line.len)));
	else if (command == NULL)
		notice_say(session, NOTICE_ERROR,
		    "unknown command %.*s; /help lists them", STR_ARG(name));
	else if (argument.len > 0 && command->arguments[0] == '\0')
		notice_say(session, NOTICE_ERROR, "%s takes no argument",
		    command->name);
	else if (argument.len == 0 && command->arguments[0] != '\0' &&
	    command->arguments[0] != '[')
		notice_say(session, NOTICE_ERROR, "%s takes the number of a %s",
		    command->name, command->arguments);
	else
		command->run(session, argument);
}
