/* Questions to the user, one at a time. */
#include "policy-proc/grants.h"
#include "policy-proc/session.h"

bool
question_possible(const struct session *session)
{
	return (session->setup.flags & FLAG_INTERACTIVE) != 0;
}

enum approval
question_ask(struct session *session, const void *asker, struct imsg *message)
{
	struct question *question = &session->question;

	if (!question_possible(session))
		return APPROVAL_UNAVAILABLE;
	if (question->asker == NULL) {
		question->asker = asker;
		question->approval = APPROVAL_NONE;
		question->grant_offered = message->ask.grant.len > 0;
		question->always_offered = message->ask.rules.len > 0;
		message->ask.id = ++question->id;
		channel_send(&session->hub, PROC_AGENTD, message);
	}
	if (question->asker != asker || question->approval == APPROVAL_NONE)
		return APPROVAL_NONE;
	question->asker = NULL;
	return question->approval;
}

/* The supervisor has stored them for later sessions. */
static void
keep_always(struct session *session, struct str rules)
{
	struct buf error = { 0 };
	struct str rule;

	while (error.len == 0 && str_split(&rules, '\n', &rule))
		conf_apply(
		    &session->conf, LAYER_ALWAYS, "always", 0, rule, &error);
	if (error.len > 0)
		child_notice(
		    &session->hub, NOTICE_WARNING, "%s", buf_text(&error));
	buf_free(&error);
}

enum approval
question_ask_permission(struct session *session, const void *asker,
    const struct decision *decision, struct imsg *message)
{
	struct buf grant = { 0 };
	enum approval approval;

	if (decision->by_mode)
		grants_offer(&session->grants, &decision->wanted, &grant);
	message->ask.reason = buf_str(&decision->reason);
	message->ask.grant = buf_str(&grant);
	if (grant.len > 0 && !decision->not_always &&
	    !conf_is_locked(&session->conf, CONF_PERMIT))
		message->ask.rules = buf_str(&decision->always);
	approval = question_ask(session, asker, message);
	if (approval == APPROVAL_ALWAYS)
		keep_always(session, buf_str(&decision->always));
	if (approval == APPROVAL_SESSION)
		grants_add(&session->grants, &decision->wanted);
	buf_free(&grant);
	return approval;
}

enum approval
question_settle(const struct session *session, const struct decision *decision)
{
	if (decision->by_mode &&
	    grants_cover(&session->grants, &decision->wanted))
		return APPROVAL_GRANT;
	if (!question_possible(session) ||
	    session->conf.mode == MODE_SKIP_PERMISSIONS)
		return APPROVAL_UNAVAILABLE;
	return APPROVAL_NONE;
}

void
question_answer(struct session *session, const struct imsg *message)
{
	struct question *question = &session->question;
	uint64_t answer = message->answer.answer;

	if (message->answer.id > question->id || answer > ANSWER_ALWAYS)
		channel_violation(message, "to no such question");
	if (message->answer.id != question->id || question->asker == NULL)
		return;
	if (answer == ANSWER_NO)
		question->approval = APPROVAL_NO;
	else if (answer == ANSWER_SESSION && question->grant_offered)
		question->approval = APPROVAL_SESSION;
	else if (answer == ANSWER_ALWAYS && question->always_offered)
		question->approval = APPROVAL_ALWAYS;
	else
		question->approval = APPROVAL_ONCE;
	buf_set(&question->comment, str_trim(message->answer.comment));
}

void
question_withdraw(struct session *session, const void *asker)
{
	if (asker == NULL || session->question.asker != asker)
		return;
	session->question.asker = NULL;
	SEND(&session->hub, PROC_AGENTD, ask_withdraw,
	    .id = session->question.id);
}

void
question_explain(const struct session *session, const struct decision *decision,
    enum approval approval, struct buf *out)
{
	if (decision->verdict == VERDICT_DENY)
		buf_add_text(out, "Denied: ");
	else if (approval == APPROVAL_NO)
		buf_add_text(out, "Refused: the user said no when asked; ");
	else if (approval == APPROVAL_WITHDRAWN)
		buf_add_text(out, "Refused: the user had not yet answered; ");
	else
		buf_printf(out, "Refused: it needs approval, and %s; ",
		    question_possible(session) ? "this mode never asks" :
						 "nobody can be asked");
	buf_printf(out, "%s.", buf_text(&decision->reason));
	if (decision->remedy.len > 0)
		buf_printf(out, " The user can allow it with: %s",
		    buf_text(&decision->remedy));
}
