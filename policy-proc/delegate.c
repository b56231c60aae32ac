/* Opening a delegate's conversation, and checking what comes back from it. */
#include "policy-proc/delegate.h"
#include "lib/text/utf8.h"

#define TASK_SHOWN_MAX (4 * KIB)

struct delegation *
delegate_find(struct delegation slots[DELEGATES_MAX], uint64_t conversation)
{
	for (size_t i = 0; i < DELEGATES_MAX; i++)
		if (slots[i].call != NULL &&
		    slots[i].delegate.id == conversation)
			return &slots[i];
	return NULL;
}

static struct str
choices_of(const struct call *call)
{
	return fields_list(buf_str(&call->arguments), "choices");
}

static void
add_task(struct buf *content, const struct call *call)
{
	struct str choices = choices_of(call);
	struct buf note = { 0 };
	struct field choice;

	session_wrap(call->session, content, WRAP_USER, call_argument(call));
	if (choices.len == 0)
		return;
	buf_add_text(&note,
	    "Your final reply must be exactly one of these lines, with no other word:");
	while (fields_next(&choices, &choice))
		buf_printf(&note, "\n%s", choice.bytes.ptr);
	session_wrap(call->session, content, WRAP_NOTE, buf_str(&note));
	buf_free(&note);
}

static struct buf
begin_record(const struct delegation *slot)
{
	struct buf fields =
	    record_begin_for(slot->call->session, slot->delegate.id);

	fields_add_string(&fields, "call", buf_str(&slot->call->id));
	fields_add_text(&fields, "kind", slot->delegate.kind);
	return fields;
}

static void
open_slot(struct delegation *slot, struct call *call)
{
	struct session *session = call->session;
	struct buf fields, content = { 0 };

	*slot = (struct delegation){
		.call = call,
		.delegate = { .id = ++session->last_delegate,
		    .kind = call_starts_web_delegate(call) ? "web" : "explore",
		    .tools = call->delegated_tools },
		.conversation = { .session = session,
		    .turn = call->turn,
		    .delegate = &slot->delegate,
		    .phase = PHASE_WORKING },
	};
	call->result.ran = true;
	add_task(&content, call);
	fields = begin_record(slot);
	fields_add_string(&fields, "content", buf_str(&content));
	child_log(&session->hub, "delegate_start", &fields);
	SEND(&session->hub, PROC_AGENTD, show_delegate,
	    .conversation = slot->delegate.id,
	    .kind = str_from(slot->delegate.kind),
	    .subject = utf8_head(call_argument(call), TASK_SHOWN_MAX));
	SEND(&session->hub, PROC_LLM, prompt, .conversation = slot->delegate.id,
	    .kind = TURN_MESSAGE, .turn = session->turn,
	    .tools = slot->delegate.tools, .content = buf_str(&content));
	buf_free(&content);
}

void
delegate_open_waiting(
    struct delegation slots[DELEGATES_MAX], const struct conversation *user)
{
	size_t slot = 0;

	for (size_t i = 0; i < user->call_count; i++) {
		struct call *call = user->calls[i];

		if (call->awaited != AWAIT_DELEGATE || call->result.ran)
			continue;
		while (slot < DELEGATES_MAX && slots[slot].call != NULL)
			slot++;
		if (call->turn->halted)
			call->awaited = AWAIT_NOTHING;
		else if (slot < DELEGATES_MAX)
			open_slot(&slots[slot], call);
	}
}

/* What goes back is the caller's own text, and no byte of the delegate's. */
static void
take_choice(struct call *call, struct str answer)
{
	struct str bare =
	    str_slice(answer, 0, answer.len - str_ends(answer, "."));
	struct str choices = choices_of(call);
	struct buf *text = &call->result.text;
	struct field choice;

	while (fields_next(&choices, &choice))
		if (str_equal(answer, choice.bytes) ||
		    (text->len == 0 && str_is_nocase(bare, choice.bytes.ptr)))
			buf_set(text, choice.bytes);
	if (text->len > 0)
		buf_add_text(&call->result.summary, "chose");
	else
		result_refuse(call, "no choice",
		    "The delegate's answer was not one of the choices, and is withheld.");
}

static void
take_text(struct call *call, struct str answer)
{
	struct result *result = &call->result;

	if (call_starts_web_delegate(call)) {
		result_taint(call, STR("a web delegate"));
		result->is_page = true;
	}
	buf_set(&result->text, answer);
	buf_printf(&result->summary, "%zu bytes", answer.len);
}

void
delegate_take_answer(struct delegation *slot, const struct imsg *message)
{
	static const char *const outcomes[] = { [OUTCOME_DONE] = "done",
		[OUTCOME_FAILED] = "failed",
		[OUTCOME_CANCELLED] = "cancelled",
		[OUTCOME_LIMIT] = "limit" };
	struct call *call = slot->call;
	struct str answer = str_trim(message->prompt_done.answer);
	uint64_t outcome = message->prompt_done.outcome;
	struct buf fields = begin_record(slot), text = { 0 };

	if (outcome != OUTCOME_DONE && call->turn->halted)
		outcome = call->turn->outcome;
	if (outcome != OUTCOME_DONE)
		result_refuse(call, outcomes[outcome],
		    "The delegate stopped without an answer (%s).",
		    outcomes[outcome]);
	else if (choices_of(call).len > 0)
		take_choice(call, answer);
	else
		take_text(call, answer);
	session_clean(call->session, &text, buf_str(&call->result.text));
	wrap_cap(&text, WRAP_RESULT_MAX);
	fields_add_text(&fields, "outcome", outcomes[outcome]);
	fields_add_string(&fields, "answer", buf_str(&text));
	child_log(&call->session->hub, "delegate_end", &fields);
	buf_free(&text);
	call->awaited = AWAIT_NOTHING;
	slot->call = NULL;
}
