/* The user's messages: what goes with one, and how to take one back. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "agentd/core/session.h"
#include "agentd/core/words.h"
#include "lib/base/io.h"
#include "lib/image/image.h"
#include "lib/text/utf8.h"

#define LISTED_MAX 20
#define KEPT_MAX (4 * KIB) /* of each message, for /rewind */

void
message_read_images(struct session *session)
{
	const struct options *options = &session->options;

	for (size_t i = 0; i < options->image_count; i++) {
		const char *path = options->images[i];
		int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
		struct buf data = { 0 }, error = { 0 };
		struct image_header header;

		if (fd < 0 || !io_read_all(fd, &data, IMAGE_MAX))
			fatal_status(STATUS_USAGE, "-i %s: %s", path,
			    errno == EFBIG ?
				"larger than 7 MiB; scale it down" :
				strerror(errno));
		if (!image_check(&header, buf_str(&data), &error))
			fatal_status(
			    STATUS_USAGE, "-i %s: %s", path, error.ptr);
		close(fd);
		buf_add_counted(&session->images, str_from(path));
		buf_add_counted(&session->images, buf_str(&data));
		if (session->images.len > IMAGE_TOTAL_MAX)
			fatal_status(STATUS_USAGE,
			    "-i: the images take more than %zu MiB together; scale them down",
			    IMAGE_TOTAL_MAX / MIB);
		buf_free(&data);
	}
}

static void
send_images(struct session *session)
{
	struct cursor cursor = { .rest = buf_str(&session->images) };

	while (cursor.rest.len > 0) {
		struct str source = cursor_counted(&cursor);

		SEND(&session->hub, PROC_POLICY, image, .source = source,
		    .data = cursor_counted(&cursor));
		channel_flush(&session->hub, PROC_POLICY);
	}
	buf_free(&session->images);
}

void
message_note(struct session *session, uint64_t turn, struct str text)
{
	buf_add_uint(&session->messages, turn, 8);
	buf_add_uint(&session->messages, text.len <= KEPT_MAX, 1);
	buf_add_counted(&session->messages, utf8_head(text, KEPT_MAX));
}

/* Someone else's log names no file of ours. */
static void
find_mentions(struct session *session, struct str text, struct buf *paths)
{
	if ((session->flags & FLAG_REPLAY) == 0 && !words_mentions(text, paths))
		notice_say(session, NOTICE_WARNING,
		    "only the first 32 paths with @ are attached");
}

void
message_steer(struct session *session, struct str text)
{
	struct buf mentions = { 0 };

	find_mentions(session, text, &mentions);
	SEND(&session->hub, PROC_POLICY, steer, .text = text,
	    .mentions = buf_str(&mentions));
	buf_free(&mentions);
}

enum status
message_send(struct session *session, struct str text, struct str attachment,
    bool plan_approved)
{
	struct buf mentions = { 0 };
	enum status status;

	if (text.len > FRONT_INPUT_MAX ||
	    text.len + attachment.len > FRONT_INPUT_MAX + 512 * KIB) {
		notice_say(session, NOTICE_ERROR,
		    "the message is longer than 1 MiB; put it in a file in the project");
		return STATUS_USAGE;
	}
	if (!session_await_ready(session))
		return STATUS_FAILED;
	find_mentions(session, text, &mentions);
	history_set_title(session, text);
	send_images(session);
	status = session_turn(session,
	    IMSG(turn_start, .kind = TURN_MESSAGE, .text = text,
		.attachment = attachment, .mentions = buf_str(&mentions),
		.plan_approved = plan_approved));
	message_note(session, session->turn_end.turn_end.turn, text);
	buf_free(&mentions);
	return status;
}

struct message {
	size_t offset; /* in session.messages */
	uint64_t turn;
	bool is_whole;
	struct str text;
};

static bool
next_message(
    const struct session *session, struct cursor *cursor, struct message *next)
{
	if (cursor->rest.len == 0)
		return false;
	next->offset = session->messages.len - cursor->rest.len;
	next->turn = cursor_uint(cursor, 8);
	next->is_whole = cursor_uint(cursor, 1) != 0;
	next->text = cursor_counted(cursor);
	return true;
}

static bool
find_message(
    const struct session *session, uint64_t turn, struct message *found)
{
	struct cursor cursor = { .rest = buf_str(&session->messages) };

	while (next_message(session, &cursor, found))
		if (found->turn == turn)
			return true;
	return false;
}

void
message_forget(struct session *session, uint64_t first_turn)
{
	struct message message;

	if (find_message(session, first_turn, &message))
		buf_truncate(&session->messages, message.offset);
}

static void
list_messages(struct session *session)
{
	struct cursor cursor = { .rest = buf_str(&session->messages) };
	struct buf key = { 0 };
	struct message message;
	size_t left = 0;

	while (next_message(session, &cursor, &message))
		left++;
	cursor.rest = buf_str(&session->messages);
	while (next_message(session, &cursor, &message)) {
		buf_printf(&key, "%3" PRIu64, message.turn);
		if (left-- <= LISTED_MAX)
			front_list_row(
			    session->front, buf_str(&key), message.text);
		buf_free(&key);
	}
	notice_say(session, NOTICE_INFO, "%s",
	    session->messages.len == 0 ?
		"there is no turn to go back to" :
		"/rewind TURN takes the conversation and the files back to before it");
}

/* The conversation goes first, since agentd-llm may no longer have it. */
void
message_rewind(struct session *session, struct str argument)
{
	struct message message;
	uint64_t turn;

	if (argument.len == 0) {
		list_messages(session);
	} else if (!str_number(argument, &turn) ||
	    !find_message(session, turn, &message)) {
		notice_say(session, NOTICE_ERROR,
		    "no message began turn \"%.*s\"; /rewind lists them",
		    STR_ARG(argument));
	} else if (session_turn(session,
		       IMSG(turn_start, .kind = TURN_REWIND, .turn = turn)) ==
	    STATUS_OK) {
		bool restored = session_job(session, TREE_REWIND, turn,
				    STR("")) == STATUS_OK;

		notice_say(session, restored ? NOTICE_INFO : NOTICE_WARNING,
		    "back to before turn %" PRIu64 "%s", turn,
		    restored ? "" : ", except for those files");
		if (message.is_whole)
			front_set_draft(session->front, message.text);
		message_forget(session, turn);
	}
}
