/* What Tab offers: commands, their arguments, and the project's paths. */
#include "agentd/core/session.h"
#include "agentd/core/words.h"
#include "lib/base/io.h"
#include "lib/text/escape.h"

#define START_MAX (4 * KIB)
#define WAIT_MS 2000 /* agentd-tree may be busy with a copy */

void
complete_on_names(void *context, const struct imsg *message)
{
	struct session *session = context;

	if (session->names_awaited == 0)
		channel_violation(message, "not asked for");
	session->names_awaited--;
	buf_set(&session->names, message->names.paths);
}

static struct str
ask_tree(struct session *session, struct str start)
{
	uint64_t deadline = io_now_ms() + WAIT_MS, now;

	session->names_awaited++;
	SEND(&session->hub, PROC_TREE, names_get, .start = start);
	while (session->names_awaited > 0 && !session_is_over(session) &&
	    (now = io_now_ms()) < deadline)
		session_wait_ms(session, deadline - now);
	return session->names_awaited == 0 ? buf_str(&session->names) : STR("");
}

/* What goes into the line becomes the user's words, so all of it must show. */
static bool
shows_as_itself(struct str path)
{
	struct buf inert = { 0 };
	bool same;

	escape_line(&inert, path);
	same = str_equal(buf_str(&inert), path);
	buf_free(&inert);
	return same;
}

static void
add_paths(struct session *session, struct str word, struct buf *list)
{
	struct str mark = str_slice(word, 0, str_starts(word, "@"));
	struct str rest = str_slice(word, mark.len, word.len), path;
	struct buf start = { 0 };

	words_next(&rest, &start);
	rest = ask_tree(session, buf_str(&start));
	while (str_split(&rest, '\0', &path)) {
		if (!shows_as_itself(path))
			continue;
		buf_add_str(list, mark);
		words_escape(list, path);
		buf_add_text(list, str_ends(path, "/") ? "" : " ");
		buf_add_byte(list, '\0');
	}
	buf_free(&start);
}

struct str
complete_line(void *context, struct str line, struct buf *list)
{
	struct session *session = context;
	struct str word = words_last(line), rest, choice;
	struct buf choices = { 0 };

	if (!commands_choices(session, str_slice(line, 0, line.len - word.len),
		word, &choices) &&
	    word.len <= START_MAX)
		add_paths(session, word, list);
	rest = buf_str(&choices);
	while (str_split(&rest, ' ', &choice))
		if (str_equal(str_slice(choice, 0, word.len), word) &&
		    shows_as_itself(choice))
			buf_printf(list, "%.*s %c", STR_ARG(choice), '\0');
	buf_free(&choices);
	return word;
}
