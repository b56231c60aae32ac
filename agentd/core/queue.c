/*
 * Lines that are entered during a turn.  A message goes to agentd-policy at
 * once, to join the next request.  It stays here until that has happened, and
 * whatever is left when the turn ends is taken as if typed at the prompt.
 */
#include "agentd/core/session.h"

/* A command waits for the turn's end, and so does all that follows it. */
void
queue_steer(struct session *session)
{
	struct queue *queue = &session->queue;
	struct cursor cursor = { .rest = buf_str(&queue->lines) };

	if (!session_in_turn(session) || session->turn_kind != TURN_MESSAGE)
		return;
	for (size_t i = 0; cursor.rest.len > 0; i++) {
		struct str line = cursor_counted(&cursor);

		if (!commands_is_message(session, line))
			return;
		if (i == queue->steered) {
			message_steer(session, line);
			queue->steered++;
		}
	}
}

void
queue_append(struct session *session, struct str line)
{
	struct buf *lines = &session->queue.lines;

	if (lines->len + line.len > FRONT_INPUT_MAX) {
		notice_say(session, NOTICE_ERROR,
		    "more than 1 MiB would be queued; put it in a file in the project");
		return;
	}
	buf_add_counted(lines, line);
	front_queued(session->front, buf_str(lines));
	queue_steer(session);
}

bool
queue_take(struct session *session, struct buf *line)
{
	struct buf *lines = &session->queue.lines;
	struct cursor cursor = { .rest = buf_str(lines) };

	if (lines->len == 0)
		return false;
	buf_set(line, cursor_counted(&cursor));
	buf_consume(lines, lines->len - cursor.rest.len);
	front_queued(session->front, buf_str(lines));
	front_prompt(session->front, buf_str(line));
	return true;
}

void
queue_clear(struct session *session)
{
	buf_free(&session->queue.lines);
	session->queue.dropped += session->queue.steered;
	session->queue.steered = 0;
	front_queued(session->front, STR(""));
}

void
queue_on_taken(void *context, const struct imsg *message)
{
	struct session *session = context;
	struct queue *queue = &session->queue;
	struct buf line = { 0 };

	if (message->steer_taken.count > queue->dropped + queue->steered)
		channel_violation(message, "more than were sent");
	order_catch_up(session);
	for (uint64_t i = 0; i < message->steer_taken.count; i++) {
		if (queue->dropped > 0) {
			queue->dropped--;
		} else {
			queue->steered--;
			queue_take(session, &line);
		}
	}
	buf_free(&line);
}
