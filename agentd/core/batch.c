/* Running without a prompt: one task (-p), or a log's tasks (--replay). */
#include "agentd/core/session.h"
#include "lib/base/io.h"

#define SILENT_INPUT_MS 3000

/* Read standard input to its end, into keyboard.typed. */
static bool
read_input(struct session *session)
{
	struct keyboard *keyboard = &session->keyboard;
	uint64_t patience = io_now_ms() + SILENT_INPUT_MS;
	bool told = keyboard->tty;

	while (!keyboard->ended && !session_is_over(session)) {
		if (keyboard->typed.len > KEYBOARD_MAX) {
			notice_say(session, NOTICE_ERROR,
			    "standard input is longer than 1 MiB; put it in a file in the project");
			return false;
		}
		if (!told && keyboard->typed.len == 0 &&
		    io_now_ms() >= patience) {
			notice_say(session, NOTICE_INFO,
			    "waiting for standard input; if there is none, add </dev/null");
			told = true;
		}
		if (!keyboard_request(keyboard))
			session_wait_ms(session, SILENT_INPUT_MS + 10);
	}
	return true;
}

enum status
batch_task(struct session *session)
{
	struct str prompt = str_from(session->options.prompt), input;
	bool from_input = str_is(prompt, "-");

	if ((from_input || !session->keyboard.tty) && !read_input(session))
		return STATUS_USAGE;
	if (session_is_over(session))
		return STATUS_FAILED;
	input = buf_str(&session->keyboard.typed);
	if (from_input) {
		prompt = str_trim(input);
		input = STR("");
	}
	if (str_trim(prompt).len == 0) {
		notice_say(session, NOTICE_ERROR, "-p: the prompt is empty");
		return STATUS_USAGE;
	}
	return session_turn(session, TURN_MESSAGE, prompt, input);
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

		margin_paragraph(&session->screen, STYLE_BOLD, "> ", text);
		turn = session_turn(session, TURN_MESSAGE, text, attachment);
		if (status == STATUS_OK)
			status = turn;
	}
	return status;
}
