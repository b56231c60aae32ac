/* The user's words, attachments and images, on their way to the model. */
#include <sodium.h>

#include "lib/image/image.h"
#include "lib/text/escape.h"
#include "lib/text/utf8.h"
#include "policy-proc/session.h"

/* Of typed text or an attachment, once revealed. */
#define INPUT_MAX (2 * MIB)

/* Log the text, redacted, under name; and add it to content as a block. */
static void
add_input(struct session *session, struct buf *content, struct buf *fields,
    enum wrap_kind kind, struct str text)
{
	struct buf redacted = { 0 }, visible = { 0 };
	bool typed = kind == WRAP_USER;

	redact_text(&session->redactor, &redacted, text);
	if (!str_equal(buf_str(&redacted), text))
		child_notice(&session->hub, NOTICE_WARNING,
		    "a secret in your %s is withheld from the model and the log",
		    typed ? "message" : "attachment");
	escape_reveal(&visible, buf_str(&redacted));
	if (wrap_cap(&visible, INPUT_MAX))
		buf_set(&redacted, buf_str(&visible));
	fields_add_string(
	    fields, typed ? "text" : "attachment", buf_str(&redacted));
	wrap_block(content, kind, typed ? STR("") : STR("standard input"),
	    buf_str(&visible));
	/* Whoever wrote a log that is being replayed is not our user. */
	if (typed && (session->setup.flags & FLAG_REPLAY) != 0)
		fields_add_bool(fields, "replayed", true);
	else if (typed)
		session_learn_typed(session, buf_str(&redacted));
	buf_free(&redacted);
	buf_free(&visible);
}

/* What has been waiting for the model comes first. */
static struct buf
begin(struct session *session, struct buf *content, struct buf *mentioned,
    const char *kind)
{
	struct buf fields = record_begin(session);

	buf_set(content, buf_str(&session->pending));
	buf_free(&session->pending);
	if (content->len > 0 && mentioned->len > 0)
		buf_add_byte(content, '\n');
	buf_add_str(content, buf_str(mentioned));
	buf_free(mentioned);
	fields_add_text(&fields, "kind", kind);
	return fields;
}

static void
end(struct session *session, const struct buf *content, struct buf *fields)
{
	fields_add_string(fields, "content", buf_str(content));
	child_log(&session->hub, "user_message", fields);
}

void
input_message(struct session *session, struct buf *content, struct str text,
    struct str attachment, struct buf *mentioned)
{
	struct buf fields = begin(session, content, mentioned, "message");

	if (attachment.len > 0) {
		record_taint(session, STR("standard input"));
		add_input(session, content, &fields, WRAP_EXTERNAL, attachment);
	}
	add_input(session, content, &fields, WRAP_USER, text);
	end(session, content, &fields);
}

void
input_interject(
    struct session *session, struct buf *content, struct buf *mentioned)
{
	uint64_t count = session->steering_count;
	struct buf fields;

	if (count == 0 && session->pending.len == 0)
		return;
	fields =
	    begin(session, content, mentioned, count > 0 ? "steer" : "note");
	if (count > 0) {
		add_input(session, content, &fields, WRAP_USER,
		    buf_str(&session->steering));
		SEND(&session->hub, PROC_AGENTD, steer_taken, .count = count);
	}
	buf_free(&session->steering);
	session->steering_count = 0;
	end(session, content, &fields);
}

const char *
input_image(struct session *session, uint64_t conversation, struct str source,
    struct str file)
{
	size_t size =
	    sodium_base64_ENCODED_LEN(file.len, sodium_base64_VARIANT_ORIGINAL);
	struct buf fields, name = { 0 }, data = { 0 };

	if (file.len == 0 || file.len > IMAGE_MAX)
		return "it is empty or too large";
	if (redact_has_secret(&session->redactor, file))
		return "it holds a configured secret";
	sodium_bin2base64(buf_reserve(&data, size), size,
	    (const unsigned char *)file.ptr, file.len,
	    sodium_base64_VARIANT_ORIGINAL);
	buf_commit(&data, size - 1);
	session_clean(session, &name, utf8_head(source, TOOL_PATH_MAX));
	fields = record_begin_for(session, conversation);
	fields_add_string(&fields, "source", buf_str(&name));
	fields_add_string(&fields, "data", buf_str(&data));
	child_log(&session->hub, "image", &fields);
	SEND(&session->hub, PROC_LLM, image, .conversation = conversation,
	    .source = buf_str(&name), .data = buf_str(&data));
	/* Several may be ready at once, and are more than a queue holds. */
	channel_flush(&session->hub, PROC_LLM);
	buf_free(&name);
	buf_free(&data);
	return NULL;
}
