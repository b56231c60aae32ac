/* Text on its way to the model, and what the intent check learns. */
#include "policy-proc/session.h"
#include "lib/text/escape.h"
#include "lib/text/utf8.h"

#define PENDING_MAX (128 * KIB)
#define LEARN_MAX (512 * KIB)
#define NOTE_MAX (4 * KIB)

void
session_clean(const struct session *session, struct buf *out, struct str text)
{
	struct buf redacted = { 0 };

	redact_text(&session->redactor, &redacted, text);
	escape_reveal(out, buf_str(&redacted));
	buf_free(&redacted);
}

void
session_wrap(const struct session *session, struct buf *out,
    enum wrap_kind kind, struct str text)
{
	struct buf clean = { 0 };

	session_clean(session, &clean, text);
	wrap_block(out, kind, STR(""), buf_str(&clean));
	buf_free(&clean);
}

static void
add_pending(struct buf *pending, struct str blocks)
{
	if (pending->len + blocks.len > PENDING_MAX) {
		buf_truncate(pending, 0);
		wrap_block(pending, WRAP_NOTE, STR(""),
		    STR("Earlier notes and command output are left out."));
	}
	buf_add_text(pending, pending->len > 0 ? "\n" : "");
	buf_add_str(pending, blocks);
}

void
session_note(struct session *session, struct str text)
{
	struct buf block = { 0 };

	session_wrap(session, &block, WRAP_NOTE, text);
	wrap_cap(&block, NOTE_MAX);
	add_pending(&session->pending, buf_str(&block));
	buf_free(&block);
}

void
session_locate(const struct session *session, struct buf *out, struct str path)
{
	const char *folder = session->setup.folder;

	if (!str_starts(path, "/"))
		buf_printf(out, "%s%s%s%s", session->setup.project,
		    folder[0] != '\0' ? "/" : "", folder,
		    path.len > 0 ? "/" : "");
	buf_add_str(out, path);
}

static void
teach_shell(struct session *session, bool is_typed, struct str text)
{
	struct imsg answer;

	helper_ask(&session->shell,
	    IMSG(shell_learn, .is_typed = is_typed,
		.text = utf8_tail(text, LEARN_MAX)),
	    MSG_shell_learned, &answer);
}

void
session_learn_typed(struct session *session, struct str text)
{
	intent_note_typed(&session->typed, text);
	teach_shell(session, true, text);
}

void
session_learn_result(struct session *session, struct str fields)
{
	struct str content = fields_string(fields, "content");
	struct str typed = fields_string(fields, "typed");

	if (fields_bool(fields, "network"))
		teach_shell(session, false, content);
	if (typed.len > 0)
		session_learn_typed(session, typed);
	/* A mention is in its message, and a hook that passes is no news. */
	if (fields_bool(fields, "by_user") && !fields_bool(fields, "mention") &&
	    (fields_string(fields, "hook").len == 0 ||
		fields_bool(fields, "is_error")))
		add_pending(&session->pending, content);
}
