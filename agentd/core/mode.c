/*
 * The permission mode: /mode, Shift-Tab, and the way into and out of planning.
 */
#include "agentd/core/session.h"

static const char *
name_of(enum conf_mode mode)
{
	return conf_choice_name(CONF_MODE, mode);
}

/* With "-m plan", the mode to work in is the one that the flag replaced. */
void
mode_init(struct session *session)
{
	const struct conf *conf = &session->conf;
	struct buf error = { 0 };
	struct conf replay;

	session->mode.chosen = conf->mode;
	session->mode.working = conf->mode;
	if (conf->mode != MODE_PLAN)
		return;
	session->mode.working = MODE_DEFAULT;
	conf_init(&replay, NULL);
	for (size_t i = 0; i < conf->statement_count; i++)
		if (conf->statements[i].keyword == CONF_MODE &&
		    conf_apply(&replay, LAYER_USER, "", 0,
			str_from(conf->statements[i].text), &error) &&
		    replay.mode != MODE_PLAN)
			session->mode.working = replay.mode;
	conf_free(&replay);
	buf_free(&error);
}

static bool
change(struct session *session, struct str name)
{
	const struct conf *conf = &session->conf;
	bool changed = name.len == 0 || commands_set(session, "/mode", name);

	session->mode.chosen = conf->mode;
	if (conf->mode != MODE_PLAN)
		session->mode.working = conf->mode;
	if (changed)
		notice_say(
		    session, NOTICE_INFO, "mode %s", name_of(conf->mode));
	if (changed && name.len > 0 && conf->mode == MODE_SKIP_PERMISSIONS)
		report_weakened(session);
	return changed;
}

void
mode_set(struct session *session, struct str name)
{
	change(session, name);
}

/* With a task it always plans; without, it goes in or out. */
void
mode_plan(struct session *session, struct str task)
{
	bool planning = session->conf.mode == MODE_PLAN;

	if (planning && task.len == 0)
		change(session, str_from(name_of(session->mode.working)));
	else if ((planning || change(session, STR("plan"))) && task.len > 0)
		mode_converse(session, task);
}

/* No key leads to dangerouslySkipPermissions. */
void
mode_choose_next(struct session *session)
{
	static const enum conf_mode next[] = { [MODE_DEFAULT] =
						   MODE_ACCEPT_EDITS,
		[MODE_ACCEPT_EDITS] = MODE_CONTAINED,
		[MODE_CONTAINED] = MODE_PLAN,
		[MODE_SKIP_PERMISSIONS] = MODE_PLAN,
		[MODE_PLAN] = MODE_DEFAULT };

	if (conf_is_locked(&session->conf, CONF_MODE))
		notice_say(session, NOTICE_ERROR,
		    "the system's configuration has locked the mode");
	else
		session->mode.chosen = next[session->mode.chosen];
}

bool
mode_commit(struct session *session)
{
	return session->mode.chosen == session->conf.mode ||
	    change(session, str_from(name_of(session->mode.chosen)));
}

struct str
mode_hint(const struct session *session)
{
	static const char *const hints[] = {
		[MODE_DEFAULT] = "default mode: asks before edits and commands",
		[MODE_ACCEPT_EDITS] = "acceptEdits mode: asks before commands",
		[MODE_CONTAINED] =
		    "contained mode: asks only about the network",
		[MODE_PLAN] =
		    "plan mode: nothing changes until you approve a plan"
	};
	enum conf_mode mode = session->mode.chosen;

	return str_from(
	    mode == MODE_PLAN || mode != session->conf.mode ? hints[mode] : "");
}

/*
 * The plan is the reply that has just been shown.  True once the mode is set.
 */
static bool
approve_plan(struct session *session)
{
	struct question question = { .open = true, .text.kind = ASK_PLAN };
	const char *working = name_of(session->mode.working);
	struct buf comment = { 0 };
	enum front_answer answer;

	buf_add_text(&question.text.title, "Carry out the plan above?");
	buf_printf(&question.text.reason,
	    "planning is over if you agree, and the work is done in %s mode",
	    working);
	answer = ask_user(session, &question, &comment);
	ask_log(session, &question, "plan", answer);
	if (comment.len > 0)
		queue_append(session, buf_str(&comment));
	ask_free(&question);
	buf_free(&comment);
	return answer == FRONT_YES && change(session, str_from(working));
}

enum status
mode_converse(struct session *session, struct str text)
{
	enum status status = message_send(session, text, STR(""), false);

	if (session->conf.mode == MODE_PLAN && status == STATUS_OK &&
	    session->answered && session->queue.lines.len == 0 &&
	    (session->flags & FLAG_INTERACTIVE) != 0 && approve_plan(session))
		status = message_send(
		    session, STR("Carry out the plan."), STR(""), true);
	return status;
}
