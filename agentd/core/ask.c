/* Have the user answer a question, log the answer, and pass it on. */
#include <stdlib.h>

#include "agentd/always.h"
#include "agentd/core/session.h"
#include "lib/base/fields.h"
#include "lib/text/utf8.h"

#define COMMENT_MAX (64 * KIB)

static const char *const kind_names[] = { [ASK_CALL] = "call",
	[ASK_DIFF] = "diff",
	[ASK_PLAN] = "plan",
	[ASK_LIMIT] = "limit",
	[ASK_QUESTION] = "question" };

static const struct {
	const char *name;
	enum answer answer;
} answers[] = {
	[FRONT_NO] = { "no", ANSWER_NO },
	[FRONT_YES] = { "once", ANSWER_ONCE },
	[FRONT_SESSION] = { "session", ANSWER_SESSION },
	[FRONT_ALWAYS] = { "always", ANSWER_ALWAYS },
	[FRONT_SOME] = { "some", ANSWER_NO },
};

void
ask_free(struct question *question)
{
	buf_free(&question->text.title);
	buf_free(&question->text.body);
	buf_free(&question->text.reason);
	buf_free(&question->text.grant);
	buf_free(&question->text.rules);
	question->open = false;
}

/* Without comment, none is offered.  Anything but a clear yes is a no. */
enum front_answer
ask_user(
    struct session *session, struct question *question, struct buf *comment)
{
	enum front_answer answer;
	enum front_input input;

	session->asking = question;
	session->asking_id = question->id;
	order_update(session);
	input = front_ask(session->front, &question->text, &answer, comment);
	if (input == FRONT_LINE)
		session->interrupts = 0;
	if (input == FRONT_ESCAPE)
		session->interrupted = true;
	session->asking = NULL;
	order_update(session);
	return answer;
}

void
ask_log(struct session *session, const struct question *question,
    const char *kind, enum front_answer answer)
{
	struct buf fields = { 0 };

	fields_add_integer(&fields, "id", (int64_t)question->id);
	fields_add_text(&fields, "kind", kind);
	fields_add_text(&fields, "answer", answers[answer].name);
	session_log(session, "approval", &fields);
}

/* The layer takes nothing but permits, and only where no lock forbids them. */
static bool
store_rules(struct session *session, struct str rules)
{
	struct conf *conf = &session->conf;
	size_t first = conf->statement_count;
	struct buf error = { 0 };
	struct str rule;
	bool stored;

	while (error.len == 0 && str_split(&rules, '\n', &rule))
		if (conf_apply(conf, LAYER_ALWAYS, "always", 0, rule, &error) &&
		    !always_add(session->rules_fd, rule))
			buf_printf(&error, "%s: %m", session->places.rules);
	if (!(stored = error.len == 0))
		notice_say(session, NOTICE_ERROR,
		    "%s; the answer counts only once", error.ptr);
	session_log_config(session, first);
	buf_free(&error);
	return stored;
}

bool
ask_is_due(const struct session *session)
{
	return session->question.open && !front_is_typing(session->front);
}

void
ask_for_policy(struct session *session)
{
	struct question *question = &session->question;
	struct buf comment = { 0 };
	uint64_t id = question->id;
	enum front_answer answer = ask_user(session, question, &comment);

	/* Unless it was withdrawn, or an interrupt is about to end the turn. */
	if (question->open && question->id == id && !session_is_over(session) &&
	    !(session->interrupted && session_in_turn(session))) {
		if (answer == FRONT_ALWAYS &&
		    !store_rules(session, buf_str(&question->text.rules)))
			answer = FRONT_YES;
		session->declined = answer == FRONT_NO;
		ask_log(
		    session, question, kind_names[question->text.kind], answer);
		SEND(&session->hub, PROC_POLICY, answer, .id = id,
		    .answer = answers[answer].answer,
		    .comment = utf8_head(buf_str(&comment), COMMENT_MAX));
		ask_free(question);
	}
	buf_free(&comment);
}

/* An answer may bring offers of its own, and those are asked next. */
void
ask_offers(struct session *session)
{
	struct question *offers = session->offers;
	size_t count = session->offer_count;

	session->offers = NULL;
	session->offer_count = 0;
	for (struct question *offer = offers; count > 0; offer++, count--) {
		if (!session_is_over(session) && !session->interrupted) {
			enum front_answer answer =
			    ask_user(session, offer, NULL);

			ask_log(session, offer, "apply", answer);
			if (answer != FRONT_NO)
				session_job(session,
				    answer == FRONT_SOME ? TREE_SPLIT :
							   TREE_ACCEPT,
				    offer->id, STR(""));
			ask_offers(session);
		}
		ask_free(offer);
	}
	free(offers);
}
