/* Running without a prompt: one task (-p), or a log's tasks (--replay). */
#include "agentd/core/session.h"

enum status
batch_task(struct session *session)
{
	struct str prompt = str_from(session->options.prompt);
	bool from_input = str_is(prompt, "-");
	struct str input = front_read_all(session->front, from_input);

	if (session_is_over(session))
		return STATUS_FAILED;
	if (input.len > FRONT_INPUT_MAX) {
		notice_say(session, NOTICE_ERROR,
		    "standard input is longer than 1 MiB; put it in a file in the project");
		return STATUS_USAGE;
	}
	if (from_input) {
		prompt = str_trim(input);
		input = STR("");
	}
	if (str_trim(prompt).len == 0) {
		notice_say(session, NOTICE_ERROR, "-p: the prompt is empty");
		return STATUS_USAGE;
	}
	return message_send(session, prompt, input, false);
}

/* The status is that of the first turn that did not simply succeed. */
enum status
batch_replay(struct session *session)
{
	struct str prompts = buf_str(&session->prompts);
	struct cursor cursor = { .rest = prompts };
	enum status status = STATUS_OK;

	if (prompts.len == 0 && !session_is_over(session)) {
		notice_say(session, NOTICE_ERROR,
		    "--replay %s: it holds no prompt", session->options.replay);
		return STATUS_USAGE;
	}
	while (cursor.rest.len > 0 && !session_is_over(session)) {
		struct str text = cursor_counted(&cursor);
		struct str attachment = cursor_counted(&cursor);
		enum status turn;

		front_prompt(session->front, text);
		turn = message_send(session, text, attachment, false);
		if (status == STATUS_OK)
			status = turn;
	}
	return status;
}
