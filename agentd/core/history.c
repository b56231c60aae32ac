/*
 * The user's words that are kept outside the log: the earlier prompts, and each
 * session's title for /resume.  Only what agentd-policy has redacted is
 * written.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "agentd/core/session.h"
#include "agentd/sessions.h"
#include "lib/base/io.h"
#include "lib/text/utf8.h"

#define REDACTED_MAX (4 * KIB)
#define TITLE_MAX 200
#define LISTED_MAX 10
#define SEARCHED_MAX \
	200 /* of all projects' sessions, to keep the start quick */

enum destination {
	TO_PROMPTS,
	TO_TITLE
};

static int
open_title(const struct session *session, const char *id, int flags)
{
	char *path = sessions_path(&session->places, id, "title");
	int fd = open(path, flags | O_CLOEXEC | O_NOFOLLOW, 0600);

	free(path);
	return fd;
}

/* A session whose title is empty had no message; an older one has no title. */
static bool
add_recent(struct session *session, const struct session_entry *entry)
{
	int fd = open_title(session, entry->id, O_RDONLY);
	struct buf title = { 0 };
	char when[32] = "";
	struct tm local;

	if (fd >= 0) {
		io_read_all(fd, &title, TITLE_MAX);
		close(fd);
		if (title.len == 0) {
			buf_free(&title);
			return false;
		}
	}
	if (localtime_r(&entry->written.tv_sec, &local) != NULL)
		strftime(when, sizeof(when), "%b %e %H:%M", &local);
	buf_add_counted(&session->history.recent, str_from(entry->id));
	buf_add_counted(&session->history.recent, str_from(when));
	buf_add_counted(&session->history.recent, buf_str(&title));
	buf_free(&title);
	return true;
}

void
history_open(struct session *session)
{
	struct session_entry *list;
	size_t count, listed = 0;

	session->history.title_fd = (session->flags & FLAG_RESUME) != 0 ?
	    -1 :
	    open_title(session, session->id, O_WRONLY | O_CREAT);
	if (session->options.prompt != NULL)
		return;
	count = sessions_list(&session->places, &list);
	for (size_t i = 0; i < count && i < SEARCHED_MAX && listed < LISTED_MAX;
	     i++)
		if (!str_is(str_from(list[i].id), session->id) &&
		    sessions_in_project(&session->places, list[i].id))
			listed += add_recent(session, &list[i]);
	sessions_free(list, count);
}

static void
redact(struct session *session, enum destination destination, struct str text)
{
	buf_add_uint(&session->history.awaited, destination, 1);
	SEND(&session->hub, PROC_POLICY, history_redact,
	    .text = utf8_head(text, REDACTED_MAX));
}

void
history_add(struct session *session, struct str line)
{
	if (front_remember(session->front, line))
		redact(session, TO_PROMPTS, line);
}

void
history_set_title(struct session *session, struct str message)
{
	if (session->history.title_fd >= 0 && !session->history.has_title)
		redact(session, TO_TITLE, message);
	session->history.has_title = true;
}

void
history_on_entry(void *context, const struct imsg *message)
{
	struct session *session = context;
	struct history *history = &session->history;
	struct str text = message->history_entry.text;

	if (history->awaited.len == 0)
		channel_violation(message, "not asked for");
	if (history->awaited.ptr[0] == TO_PROMPTS)
		front_save(session->front, text);
	else
		io_write_all(history->title_fd, utf8_head(text, TITLE_MAX));
	buf_consume(&history->awaited, 1);
}

void
history_wait(struct session *session)
{
	while (session->history.awaited.len > 0 && !session_is_over(session))
		session_wait(session);
}

/* A confined process can start no other, so the user runs the command. */
void
history_list_sessions(struct session *session, struct str argument UNUSED)
{
	struct cursor cursor = { .rest = buf_str(&session->history.recent) };
	struct buf key = { 0 };

	if (cursor.rest.len == 0) {
		notice_say(session, NOTICE_INFO,
		    "this project has no other recent session; agentctl list shows all");
		return;
	}
	while (cursor.rest.len > 0) {
		struct str id = cursor_counted(&cursor);
		struct str when = cursor_counted(&cursor);

		buf_printf(&key, "%.*s  %.*s", STR_ARG(id), STR_ARG(when));
		front_list_row(
		    session->front, buf_str(&key), cursor_counted(&cursor));
		buf_free(&key);
	}
	notice_say(session, NOTICE_INFO,
	    "to resume one, leave and run agentd -r with the start of its id");
}
