/* A call's result, on its way to the log, the user and the model. */
#include <ctype.h>
#include <sodium.h>

#include "lib/base/io.h"
#include "lib/text/excerpt.h"
#include "lib/text/utf8.h"
#include "policy-proc/call.h"

#define NOTES_MAX (4 * KIB)
#define ROOM_MIN (24 * KIB) /* for the tool's own text, whatever follows it */
#define DETAIL_MAX (128 * KIB)
#define SUBJECT_MAX (4 * KIB)
#define LAST_CALL_MAX 120
#define HASH_DIGITS 64

enum step
result_refuse(struct call *call, const char *summary, const char *format, ...)
{
	struct result *result = &call->result;
	va_list arguments;

	result->failed = true;
	buf_set(&result->summary, str_from(summary));
	va_start(arguments, format);
	buf_vprintf(&result->text, format, arguments);
	va_end(arguments);
	return STEP_STOP;
}

void
result_note(struct call *call, const char *format, ...)
{
	struct buf *note = &call->result.note;
	va_list arguments;

	va_start(arguments, format);
	buf_vprintf(note, format, arguments);
	va_end(arguments);
	buf_add_byte(note, '\n');
}

void
result_keep_size(struct result *result, uint64_t size, struct str hash)
{
	if (hash.len != HASH_DIGITS || size > INT64_MAX)
		return;
	for (size_t i = 0; i < hash.len; i++)
		if (!isxdigit((unsigned char)hash.ptr[i]))
			return;
	result->full_size = size;
	buf_set(&result->full_hash, hash);
}

void
result_add_image(struct call *call, struct str source, struct str file)
{
	buf_add_counted(&call->result.images, source);
	buf_add_counted(&call->result.images, file);
}

/* What a delegate has read reaches the session only through its answer. */
void
result_taint(struct call *call, struct str source)
{
	call->result.network = true;
	if (call->delegate != NULL)
		call->delegate->tainted = true;
	else
		record_taint(call->session, source);
}

static void
send_images(struct call *call)
{
	struct cursor cursor = { .rest = buf_str(&call->result.images) };

	while (cursor.rest.len > 0) {
		struct str source = cursor_counted(&cursor);
		const char *error = input_image(call->session,
		    call_conversation(call), source, cursor_counted(&cursor));

		if (error != NULL)
			result_note(call, "An image is left out: %s.", error);
	}
}

/* What follows the tool's own block: notes, and the user's words. */
static void
add_extras(struct call *call, struct buf *out)
{
	const struct result *result = &call->result;

	if (result->note.len > 0) {
		session_wrap(
		    call->session, out, WRAP_NOTE, buf_str(&result->note));
		wrap_cap(out, NOTES_MAX);
	}
	if (call->origin == ORIGIN_MODEL && call->delegate == NULL &&
	    call->session->pending.len > 0) {
		buf_printf(out, "%s%s", out->len > 0 ? "\n" : "",
		    buf_text(&call->session->pending));
		buf_free(&call->session->pending);
	}
	if (result->typed.len > 0) {
		struct buf typed = { 0 };

		session_wrap(
		    call->session, &typed, WRAP_USER, buf_str(&result->typed));
		wrap_cap(&typed, WRAP_RESULT_MAX);
		buf_printf(
		    out, "%s%s", out->len > 0 ? "\n" : "", buf_text(&typed));
		buf_free(&typed);
	}
}

static void
hash_whole(struct result *result, struct str whole)
{
	unsigned char hash[crypto_hash_sha256_BYTES];

	crypto_hash_sha256(hash, (const unsigned char *)whole.ptr, whole.len);
	result->full_size = whole.len;
	buf_add_hex(&result->full_hash, hash, sizeof(hash));
}

static void
compose(struct call *call, struct str clean, struct buf *content)
{
	struct buf extras = { 0 }, source = { 0 }, name = { 0 };
	bool is_document = call->result.is_page ||
	    (call->origin == ORIGIN_MENTION && !call->result.failed);
	size_t room = WRAP_RESULT_MAX;

	add_extras(call, &extras);
	if (extras.len > 0)
		room = extras.len < room - ROOM_MIN ? room - extras.len - 1 :
						      ROOM_MIN;
	if (is_document && call->url != NULL)
		url_format(&name, call->url);
	else if (call->origin == ORIGIN_MENTION && call->valid)
		buf_set(&name, buf_str(&call->targets[0].path));
	else
		buf_set(&name, buf_str(&call->name));
	redact_text(&call->session->redactor, &source, buf_str(&name));
	wrap_block(content, is_document ? WRAP_EXTERNAL : WRAP_RESULT,
	    buf_str(&source), clean);
	if (wrap_cap(content, room) && call->result.full_hash.len == 0)
		hash_whole(&call->result, clean);
	if (extras.len > 0)
		buf_printf(content, "\n%s", buf_text(&extras));
	buf_free(&extras);
	buf_free(&source);
	buf_free(&name);
}

/* The summary already gives what the runner puts on the last line. */
static struct str
without_status(struct str output)
{
	size_t line = output.len - (str_ends(output, "\n") ? 1 : 0);

	while (line > 0 && output.ptr[line - 1] != '\n')
		line--;
	return str_starts(
		   str_slice(output, line, output.len), "[exit status ") ?
	    str_slice(output, 0, line) :
	    output;
}

static void
show_call(struct call *call)
{
	call->session->clock++;
	SEND(&call->session->hub, PROC_AGENTD, show_call,
	    .tool = call->hook != NULL ? str_from(call->hook) :
					 buf_str(&call->name),
	    .subject = utf8_head(buf_str(&call->subject), SUBJECT_MAX));
}

/* A mention waits until it is known to be one. */
void
result_announce(struct call *call)
{
	if (call->delegate == NULL && call->origin != ORIGIN_MENTION)
		show_call(call);
}

static void
show_result(struct call *call, struct str clean)
{
	const struct result *result = &call->result;
	struct buf diff = { 0 };

	if (call->origin == ORIGIN_MENTION)
		show_call(call);
	if (!result->failed)
		redact_text(&call->session->redactor, &diff,
		    buf_str(&call->preview.diff));
	call->session->clock++;
	SEND(&call->session->hub, PROC_AGENTD, show_result,
	    .failed = result->failed, .summary = buf_str(&result->summary),
	    .detail = utf8_tail(
		result->exited ? without_status(clean) : clean, DETAIL_MAX),
	    .diff = utf8_head(buf_str(&diff), DETAIL_MAX));
	buf_free(&diff);
}

static void
show(struct call *call, struct str clean)
{
	const struct result *result = &call->result;
	struct buf *last = &call->turn->last_call;

	if (call->delegate == NULL)
		show_result(call, clean);
	else
		SEND(&call->session->hub, PROC_AGENTD, show_delegate,
		    .conversation = call->delegate->id,
		    .failed = result->failed,
		    .kind = str_from(call->delegate->kind),
		    .tool = buf_str(&call->name),
		    .subject = utf8_head(buf_str(&call->subject), SUBJECT_MAX),
		    .summary = buf_str(&result->summary));
	buf_truncate(last, 0);
	buf_printf(last, "%s %.*s (%s)", buf_text(&call->name),
	    STR_ARG(utf8_head(buf_str(&call->subject), LAST_CALL_MAX)),
	    buf_text(&result->summary));
}

struct buf
result_begin_record(const struct call *call)
{
	struct buf fields =
	    record_begin_for(call->session, call_conversation(call));

	fields_add_string(&fields, "call", buf_str(&call->id));
	record_add_redacted(
	    call->session, &fields, "tool", buf_str(&call->name));
	if (call->origin != ORIGIN_MODEL)
		fields_add_bool(&fields, "by_user", true);
	if (call->origin == ORIGIN_MENTION)
		fields_add_bool(&fields, "mention", true);
	if (call->hook != NULL)
		fields_add_text(&fields, "hook", call->hook);
	return fields;
}

static void
record_result(struct call *call, struct str content)
{
	const struct result *result = &call->result;
	struct buf fields = result_begin_record(call);

	fields_add_bool(&fields, "is_error", result->failed);
	fields_add_string(&fields, "content", content);
	fields_add_string(&fields, "summary", buf_str(&result->summary));
	fields_add_integer(
	    &fields, "ms", (int64_t)(io_now_ms() - call->started_ms));
	if (result->exited)
		fields_add_integer(
		    &fields, "exit_status", (int64_t)result->exit_status);
	if (result->full_hash.len > 0) {
		fields_add_integer(
		    &fields, "full_size", (int64_t)result->full_size);
		fields_add_string(
		    &fields, "full_hash", buf_str(&result->full_hash));
	}
	if (result->network)
		fields_add_bool(&fields, "network", true);
	/* An answer counts as typed words; a refusal's comment does not. */
	if (!result->failed && result->typed.len > 0)
		record_add_redacted(
		    call->session, &fields, "typed", buf_str(&result->typed));
	session_learn_result(call->session, buf_str(&fields));
	child_log(&call->session->hub, "tool_result", &fields);
}

/* Tell the model whose command it is about to read the output of. */
static void
introduce(const struct call *call, struct buf *content)
{
	struct buf said = { 0 };

	if (call->origin == ORIGIN_HOOK)
		buf_printf(&said, "The user's %s hook %s:\n", call->hook,
		    call->result.failed ?
			"failed. Mend the cause, or say why you cannot" :
			"passed");
	else
		buf_add_text(&said, "The user ran this command themselves:\n");
	buf_add_str(&said, excerpt_head(buf_str(&call->subject), NOTES_MAX));
	session_wrap(call->session, content, WRAP_NOTE, buf_str(&said));
	buf_free(&said);
}

/* "@Override" is only a word, unless there is such a file. */
static bool
is_no_mention(const struct call *call)
{
	struct str word = buf_str(&call->subject);

	return call->origin == ORIGIN_MENTION && call->result.ran &&
	    call->result.failed && !str_has_byte(word, '.') &&
	    !str_has_byte(word, '/');
}

void
result_deliver(struct call *call)
{
	struct result *result = &call->result;
	struct turn *turn = call->turn;
	struct buf clean = { 0 }, content = { 0 };

	session_clean(call->session, &clean, buf_str(&result->text));
	if (call->origin == ORIGIN_COMMAND || call->origin == ORIGIN_HOOK)
		introduce(call, &content);
	send_images(call);
	compose(call, buf_str(&clean), &content);
	record_result(call, buf_str(&content));
	if (call->origin == ORIGIN_MODEL)
		SEND(&call->session->hub, PROC_LLM, call_result,
		    .conversation = call_conversation(call),
		    .is_error = result->failed, .content = buf_str(&content));
	else if (call->origin == ORIGIN_HOOK)
		turn->hook_failed |= result->ran && result->failed;
	else if (call->origin == ORIGIN_MENTION && !is_no_mention(call))
		buf_printf(&turn->mentioned, "%s%s",
		    turn->mentioned.len > 0 ? "\n" : "", buf_text(&content));
	if (!is_no_mention(call))
		show(call, buf_str(&clean));
	buf_free(&clean);
	buf_free(&content);
}
