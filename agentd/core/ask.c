/* Have the user answer a question, log the answer, and pass it on. */
#include "agentd/core/session.h"
#include "lib/base/fields.h"
#include "lib/text/utf8.h"

#define COMMENT_MAX (64 * KIB)

static const char *const kind_names[] = { [ASK_CALL] = "call",
	[ASK_DIFF] = "diff",
	[ASK_PLAN] = "plan",
	[ASK_LIMIT] = "limit",
	[ASK_QUESTION] = "question" };

static const char *const answer_names[] = {
	[ANSWER_NO] = "no", [ANSWER_ONCE] = "once", [ANSWER_SESSION] = "session"
};

void
ask_free(struct question *question)
{
	buf_free(&question->text.title);
	buf_free(&question->text.body);
	buf_free(&question->text.reason);
	buf_free(&question->text.grant);
	question->open = false;
}

/* Without comment, none is offered.  Anything but a clear yes is a no. */
enum answer
ask_user(
    struct session *session, struct question *question, struct buf *comment)
{
	enum answer answer;

	session->asking = question;
	session->asking_id = question->id;
	order_update(session);
	if (front_ask(session->front, &question->text, &answer, comment) ==
	    FRONT_LINE)
		session->interrupts = 0;
	session->asking = NULL;
	order_update(session);
	return answer;
}

static void
log_answer(struct session *session, const struct question *question,
    const char *kind, enum answer answer)
{
	struct buf fields = { 0 };

	fields_add_integer(&fields, "id", (int64_t)question->id);
	fields_add_text(&fields, "kind", kind);
	fields_add_text(&fields, "answer", answer_names[answer]);
	session_log(session, "approval", &fields);
}

void
ask_for_policy(struct session *session)
{
	struct question *question = &session->question;
	struct buf comment = { 0 };
	uint64_t id = question->id;
	enum answer answer = ask_user(session, question, &comment);

	/* Unless it was withdrawn, or an interrupt is about to end the turn. */
	if (question->open && question->id == id && !session_is_over(session) &&
	    !(session->interrupted && session_in_turn(session))) {
		log_answer(
		    session, question, kind_names[question->text.kind], answer);
		SEND(&session->hub, PROC_POLICY, answer, .id = id,
		    .answer = answer,
		    .comment = utf8_head(buf_str(&comment), COMMENT_MAX));
		ask_free(question);
	}
	buf_free(&comment);
}

void
ask_offers(struct session *session)
{
	for (size_t i = 0; i < session->offer_count; i++) {
		struct question *question = &session->offers[i];

		if (!session_is_over(session) && !session->interrupted) {
			enum answer answer = ask_user(session, question, NULL);

			log_answer(session, question, "apply", answer);
			if (answer == ANSWER_ONCE)
				session_job(session, TREE_ACCEPT, question->id);
		}
		ask_free(question);
	}
	session->offer_count = 0;
}
