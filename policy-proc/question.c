/* Questions to the user, one at a time, and asks that need none. */
#include "policy-proc/grants.h"
#include "policy-proc/policy.h"

bool
question_possible(const struct policy *policy)
{
	return (policy->setup.flags & FLAG_INTERACTIVE) != 0;
}

bool
question_is_free(const struct policy *policy)
{
	return policy->question.asker == ASKER_NONE;
}

void
question_ask(struct policy *policy, enum asker asker, struct imsg *message)
{
	struct question *question = &policy->question;

	question->asker = asker;
	question->approval = APPROVAL_NONE;
	question->grant_offered = message->ask.grant.len > 0;
	message->ask.id = ++question->id;
	channel_send(&policy->hub, PROC_AGENTD, message);
}

void
question_on_answer(struct policy *policy, const struct imsg *message)
{
	struct question *question = &policy->question;
	uint64_t answer = message->answer.answer;

	if (message->answer.id > question->id || answer > ANSWER_SESSION)
		channel_violation(message, "to no such question");
	if (message->answer.id != question->id || question_is_free(policy))
		return;
	if (answer == ANSWER_NO)
		question->approval = APPROVAL_NO;
	else if (answer == ANSWER_SESSION && question->grant_offered)
		question->approval = APPROVAL_SESSION;
	else
		question->approval = APPROVAL_ONCE;
	buf_set(&question->comment, str_trim(message->answer.comment));
}

enum approval
question_take(struct policy *policy, enum asker asker)
{
	struct question *question = &policy->question;

	if (question->asker != asker || question->approval == APPROVAL_NONE)
		return APPROVAL_NONE;
	question->asker = ASKER_NONE;
	return question->approval;
}

void
question_withdraw(struct policy *policy, enum asker asker)
{
	if (policy->question.asker != asker)
		return;
	policy->question.asker = ASKER_NONE;
	SEND(
	    &policy->hub, PROC_AGENTD, ask_withdraw, .id = policy->question.id);
}

enum approval
question_settle(const struct policy *policy, const struct decision *decision)
{
	if (decision->by_mode &&
	    grants_cover(&policy->grants, &decision->wanted))
		return APPROVAL_GRANT;
	if (!question_possible(policy) ||
	    policy->conf.mode == MODE_SKIP_PERMISSIONS)
		return APPROVAL_UNAVAILABLE;
	return APPROVAL_NONE;
}

void
question_ask_decision(struct policy *policy, enum asker asker,
    const struct decision *decision, struct imsg *message)
{
	struct buf grant = { 0 };

	if (decision->by_mode)
		grants_offer(&policy->grants, &decision->wanted, &grant);
	message->ask.reason = buf_str(&decision->reason);
	message->ask.grant = buf_str(&grant);
	question_ask(policy, asker, message);
	buf_free(&grant);
}

void
question_explain(const struct policy *policy, const struct decision *decision,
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
		    question_possible(policy) ? "this mode never asks" :
						"nobody can be asked");
	decide_explain(decision, out);
}
