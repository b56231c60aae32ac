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
	if (!call->by_user && call->session->pending.len > 0) {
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
	struct buf extras = { 0 }, source = { 0 }, url = { 0 };
	bool page = call->result.is_page;
	size_t room = WRAP_RESULT_MAX;

	add_extras(call, &extras);
	if (extras.len > 0)
		room = extras.len < room - ROOM_MIN ? room - extras.len - 1 :
						      ROOM_MIN;
	if (page)
		url_format(&url, call->url);
	redact_text(&call->session->redactor, &source,
	    buf_str(page ? &url : &call->name));
	wrap_block(content, page ? WRAP_EXTERNAL : WRAP_RESULT,
	    buf_str(&source), clean);
	if (wrap_cap(content, room) && call->result.full_hash.len == 0)
		hash_whole(&call->result, clean);
	if (extras.len > 0)
		buf_printf(content, "\n%s", buf_text(&extras));
	buf_free(&extras);
	buf_free(&source);
	buf_free(&url);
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
show(struct call *call, struct str clean)
{
	const struct result *result = &call->result;
	struct buf *last = &call->turn->last_call;

	call->session->clock++;
	SEND(&call->session->hub, PROC_AGENTD, show_result,
	    .failed = result->failed, .summary = buf_str(&result->summary),
	    .detail = call->by_user || result->failed ?
		utf8_tail(result->exited ? without_status(clean) : clean,
		    DETAIL_MAX) :
		STR(""));
	buf_truncate(last, 0);
	buf_printf(last, "%s %.*s (%s)", buf_text(&call->name),
	    STR_ARG(utf8_head(buf_str(&call->subject), LAST_CALL_MAX)),
	    buf_text(&result->summary));
}

struct buf
result_begin_record(const struct call *call)
{
	struct buf fields = record_begin(call->session);

	fields_add_string(&fields, "call", buf_str(&call->id));
	record_add_redacted(
	    call->session, &fields, "tool", buf_str(&call->name));
	if (call->by_user)
		fields_add_bool(&fields, "by_user", true);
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
	/* An answer counts as typed words; the comment on a refusal does not.
	 */
	if (!result->failed && result->typed.len > 0)
		record_add_redacted(
		    call->session, &fields, "typed", buf_str(&result->typed));
	session_learn_result(call->session, buf_str(&fields));
	child_log(&call->session->hub, "tool_result", &fields);
}

void
result_deliver(struct call *call, uint64_t conversation)
{
	struct result *result = &call->result;
	struct buf clean = { 0 }, content = { 0 };

	session_clean(call->session, &clean, buf_str(&result->text));
	if (call->by_user) {
		struct buf said = { 0 };

		buf_printf(&said, "The user ran this command themselves:\n%.*s",
		    STR_ARG(excerpt_head(call_argument(call), NOTES_MAX)));
		session_wrap(
		    call->session, &content, WRAP_NOTE, buf_str(&said));
		buf_free(&said);
	}
	compose(call, buf_str(&clean), &content);
	record_result(call, buf_str(&content));
	if (!call->by_user)
		SEND(&call->session->hub, PROC_LLM, call_result,
		    .conversation = conversation, .is_error = result->failed,
		    .content = buf_str(&content));
	show(call, buf_str(&clean));
	buf_free(&clean);
	buf_free(&content);
}
