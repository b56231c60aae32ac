/* A call's result, on its way to the log, the user and the model. */
#include <ctype.h>

#include "lib/base/io.h"
#include "lib/text/excerpt.h"
#include "lib/text/utf8.h"
#include "policy-proc/policy.h"

#define NOTES_MAX (4 * KIB)
#define ROOM_MIN (24 * KIB) /* for the tool's own text, whatever follows it */
#define DETAIL_MAX (128 * KIB)
#define LAST_CALL_MAX 120
#define HASH_DIGITS 64

void
result_clean(const struct policy *policy, struct buf *out, struct str text)
{
	struct buf redacted = { 0 };

	redact_text(&policy->redactor, &redacted, text);
	wrap_reveal(out, buf_str(&redacted));
	buf_free(&redacted);
}

void
result_wrap(const struct policy *policy, struct buf *out, enum wrap_kind kind,
    struct str source, struct str text)
{
	struct buf clean = { 0 };

	result_clean(policy, &clean, text);
	wrap_block(out, kind, source, buf_str(&clean));
	buf_free(&clean);
}

enum step
result_refuse(
    struct policy *policy, const char *summary, const char *format, ...)
{
	struct result *result = &policy->call.result;
	va_list arguments;

	result->failed = true;
	buf_set(&result->summary, str_from(summary));
	va_start(arguments, format);
	buf_vprintf(&result->text, format, arguments);
	va_end(arguments);
	return STEP_STOP;
}

void
result_note(struct policy *policy, const char *format, ...)
{
	struct buf *note = &policy->call.result.note;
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
add_extras(struct policy *policy, struct buf *out)
{
	const struct result *result = &policy->call.result;

	if (result->note.len > 0) {
		result_wrap(
		    policy, out, WRAP_NOTE, STR(""), buf_str(&result->note));
		wrap_cap(out, NOTES_MAX);
	}
	if (!policy->call.by_user && policy->pending.len > 0) {
		buf_printf(out, "%s%s", out->len > 0 ? "\n" : "",
		    buf_text(&policy->pending));
		buf_free(&policy->pending);
	}
	if (result->typed.len > 0) {
		struct buf typed = { 0 };

		result_wrap(policy, &typed, WRAP_USER, STR(""),
		    buf_str(&result->typed));
		wrap_cap(&typed, WRAP_RESULT_MAX);
		buf_printf(
		    out, "%s%s", out->len > 0 ? "\n" : "", buf_text(&typed));
		buf_free(&typed);
	}
}

static void
compose(struct policy *policy, struct str clean, struct buf *content)
{
	struct call *call = &policy->call;
	struct buf extras = { 0 }, source = { 0 }, url = { 0 };
	bool page = call->result.is_page;
	size_t room = WRAP_RESULT_MAX;

	add_extras(policy, &extras);
	if (extras.len > 0)
		room = extras.len < room - ROOM_MIN ? room - extras.len - 1 :
						      ROOM_MIN;
	if (page)
		url_format(&url, call->url);
	redact_text(
	    &policy->redactor, &source, buf_str(page ? &url : &call->name));
	wrap_block(content, page ? WRAP_EXTERNAL : WRAP_RESULT,
	    buf_str(&source), clean);
	if (wrap_cap(content, room) && call->result.full_hash.len == 0)
		record_size(&call->result, clean);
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
show(struct policy *policy, struct str clean)
{
	const struct call *call = &policy->call;
	const struct result *result = &call->result;
	struct buf *last = &policy->turn.last_call;

	policy->clock++;
	SEND(&policy->hub, PROC_AGENTD, show_result, .failed = result->failed,
	    .summary = buf_str(&result->summary),
	    .detail = call->by_user || result->failed ?
		utf8_tail(result->exited ? without_status(clean) : clean,
		    DETAIL_MAX) :
		STR(""));
	buf_truncate(last, 0);
	buf_printf(last, "%s %.*s (%s)", buf_text(&call->name),
	    STR_ARG(utf8_head(call_subject(call), LAST_CALL_MAX)),
	    buf_text(&result->summary));
}

void
result_deliver(struct policy *policy)
{
	struct call *call = &policy->call;
	struct result *result = &call->result;
	struct buf clean = { 0 }, content = { 0 };

	limit_count_result(policy);
	result_clean(policy, &clean, buf_str(&result->text));
	if (call->by_user) {
		struct buf said = { 0 };

		buf_printf(&said, "The user ran this command themselves:\n%.*s",
		    STR_ARG(excerpt_head(call_subject(call), NOTES_MAX)));
		result_wrap(
		    policy, &content, WRAP_NOTE, STR(""), buf_str(&said));
		buf_free(&said);
	}
	compose(policy, buf_str(&clean), &content);
	record_result(policy, buf_str(&content));
	if (!call->by_user)
		SEND(&policy->hub, PROC_LLM, call_result,
		    .is_error = result->failed, .content = buf_str(&content));
	show(policy, buf_str(&clean));
	if (call->by_user)
		turn_finish(policy, OUTCOME_DONE);
	buf_free(&clean);
	buf_free(&content);
}
