/* Collect a reply within bounds, and make its calls fit to be proposed. */
#include <stdlib.h>

#include <sodium.h>

#include "lib/base/fields.h"
#include "lib/base/secret.h"
#include "lib/text/json.h"
#include "lib/text/utf8.h"
#include "llm-proc/reply.h"

/* Fields can be larger than their JSON, and must fit in a call message. */
#define CALL_FIELDS_MAX (3 * MIB)
#define CALL_ERROR_MAX KIB

static const char *const stop_names[STOP_COUNT] = { "end", "end", "length",
	"filtered", "paused", "cancelled" };

bool
reply_has_room(struct reply *reply, size_t more)
{
	if (reply->size + more > REPLY_MAX) {
		failure_set(&reply->failure, FAILURE_MAX_OUTPUT,
		    "the model's reply is larger than %zu MiB",
		    REPLY_MAX / MIB);
		return false;
	}
	reply->size += more;
	return true;
}

void
reply_append(struct reply *reply, struct buf *to, struct str more)
{
	if (more.len > 0 && reply_has_room(reply, more.len))
		buf_add_str(to, more);
}

struct reply_call *
reply_add_call(struct reply *reply, int64_t index)
{
	if (reply->call_count == REPLY_CALLS_MAX) {
		failure_set(&reply->failure, FAILURE_OTHER,
		    "the model's reply has more than %d calls",
		    REPLY_CALLS_MAX);
		return NULL;
	}
	reply->calls = xreallocarray(
	    reply->calls, reply->call_count + 1, sizeof(*reply->calls));
	reply->calls[reply->call_count] = (struct reply_call){ .index = index };
	return &reply->calls[reply->call_count++];
}

struct reply_part *
reply_add_part(struct reply *reply, int64_t index, json_object *value)
{
	struct reply_part *part;

	if (reply->part_count == REPLY_PARTS_MAX) {
		failure_set(&reply->failure, FAILURE_OTHER,
		    "the model's reply has more than %d parts",
		    REPLY_PARTS_MAX);
		return NULL;
	}
	reply->parts =
	    xreallocarray(reply->parts, reply->part_count + 1, sizeof(*part));
	part = &reply->parts[reply->part_count];
	*part = (struct reply_part){ .index = index };
	value_print(&part->head, value);
	if (!reply_has_room(reply, part->head.len)) {
		buf_free(&part->head);
		return NULL;
	}
	reply->part_count++;
	return part;
}

void
reply_add_arguments(
    struct reply *reply, struct reply_call *call, json_object *arguments)
{
	struct buf text = { 0 };

	if (arguments == NULL ||
	    json_object_is_type(arguments, json_type_string)) {
		reply_append(
		    reply, &call->arguments, value_string(arguments, ""));
		return;
	}
	value_print(&text, arguments);
	reply_append(reply, &call->arguments, buf_str(&text));
	buf_free(&text);
}

void
reply_add_native(struct reply *reply, json_object *value)
{
	if (reply->native.len > 0)
		buf_add_byte(&reply->native, ',');
	value_print(&reply->native, value);
}

void
reply_break_reasoning(struct reply *reply)
{
	if (reply->reasoning.len > 0 &&
	    !str_ends(buf_str(&reply->reasoning), "\n\n"))
		reply_append(reply, &reply->reasoning, STR("\n\n"));
}

void
reply_drop_calls(struct reply *reply)
{
	for (size_t i = 0; i < reply->call_count; i++) {
		struct reply_call *call = &reply->calls[i];

		buf_free(&call->id);
		buf_free(&call->tool);
		buf_free(&call->arguments);
		buf_free(&call->extra);
		buf_free(&call->fields);
		buf_free(&call->error);
	}
	for (size_t i = 0; i < reply->part_count; i++) {
		buf_free(&reply->parts[i].head);
		buf_free(&reply->parts[i].text);
		buf_free(&reply->parts[i].signature);
	}
	reply->call_count = reply->part_count = 0;
}

static bool
holds(const struct buf *text, struct str key)
{
	return key.len >= SECRET_REDACT_MIN &&
	    str_find(buf_str(text), key) != STR_NONE;
}

static void
scrub(struct buf *text, struct str key)
{
	struct buf clean = { 0 };

	if (!holds(text, key))
		return;
	secret_scrub(&clean, buf_str(text), key);
	buf_free(text);
	*text = clean;
}

void
reply_make_id(struct buf *out, uint64_t number)
{
	static const char digits[] =
	    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";

	for (int i = 0; i < REPLY_ID_LENGTH; i++) {
		buf_add_byte(out, digits[number % (sizeof(digits) - 1)]);
		number /= sizeof(digits) - 1;
	}
}

/* An id must pair one result with one call, and survive the log unchanged. */
static bool
has_usable_id(const struct reply *reply, const struct reply_call *call)
{
	if (call->id.len == 0 || call->id.len > REPLY_NAME_MAX)
		return false;
	for (size_t i = 0; i < call->id.len; i++)
		if ((unsigned char)call->id.ptr[i] <= ' ' ||
		    (unsigned char)call->id.ptr[i] > '~')
			return false;
	for (const struct reply_call *other = reply->calls; other < call;
	     other++)
		if (str_equal(buf_str(&other->id), buf_str(&call->id)))
			return false;
	return true;
}

static void
refuse_call(struct reply_call *call, const char *why)
{
	buf_free(&call->fields);
	buf_set(&call->error, str_from(why));
}

static void
decode_arguments(struct reply_call *call, enum stop stop, struct str key)
{
	if (str_trim(buf_str(&call->arguments)).len == 0 && stop != STOP_LENGTH)
		buf_set(&call->arguments, STR("{}"));
	json_to_fields(&call->fields, buf_str(&call->arguments), &call->error);

	/* Decoding undoes any escapes that hid the key. */
	if (holds(&call->arguments, key) || holds(&call->fields, key) ||
	    holds(&call->error, key)) {
		buf_set(&call->arguments, STR("{}"));
		refuse_call(call, "the arguments held the API key");
	} else if (stop == STOP_LENGTH) {
		refuse_call(call,
		    "the reply was cut off at the output limit, so none of its calls ran; do less in one reply");
	} else if (call->fields.len > CALL_FIELDS_MAX) {
		refuse_call(call, "the arguments are too large");
	}
	buf_truncate(
	    &call->error, utf8_head(buf_str(&call->error), CALL_ERROR_MAX).len);
}

void
reply_settle(struct reply *reply, struct str key)
{
	scrub(&reply->text, key);
	scrub(&reply->reasoning, key);
	/* The calls of a reply that was filtered or cancelled never run. */
	if (reply->stop == STOP_FILTERED || reply->stop == STOP_CANCELLED)
		reply_drop_calls(reply);

	for (size_t i = 0; i < reply->call_count; i++) {
		struct reply_call *call = &reply->calls[i];
		uint64_t number;

		if (!has_usable_id(reply, call) || holds(&call->id, key)) {
			randombytes_buf(&number, sizeof(number));
			buf_truncate(&call->id, 0);
			reply_make_id(&call->id, number);
		}
		if (holds(&call->extra, key))
			buf_free(&call->extra);
		scrub(&call->tool, key);
		buf_truncate(&call->tool,
		    utf8_head(buf_str(&call->tool), REPLY_NAME_MAX).len);
		decode_arguments(call, reply->stop, key);
	}
}

bool
reply_is_whole(const struct reply *reply)
{
	return reply->failure.kind == FAILURE_NONE &&
	    (reply->ended || reply->stop != STOP_NONE);
}

bool
reply_is_empty(const struct reply *reply)
{
	return reply->call_count == 0 &&
	    str_trim(buf_str(&reply->text)).len == 0;
}

static void
add_if_any(struct buf *fields, const char *name, const struct buf *value)
{
	if (value->len > 0)
		fields_add_string(fields, name, buf_str(value));
}

void
reply_to_record(struct buf *record, const struct reply *reply, struct str key)
{
	struct buf calls = { 0 }, item = { 0 };

	for (size_t i = 0; i < reply->call_count; i++) {
		const struct reply_call *call = &reply->calls[i];

		buf_truncate(&item, 0);
		fields_add_string(&item, "id", buf_str(&call->id));
		fields_add_string(&item, "tool", buf_str(&call->tool));
		fields_add_string(
		    &item, "arguments", buf_str(&call->arguments));
		add_if_any(&item, "error", &call->error);
		add_if_any(&item, "extra", &call->extra);
		if (call->is_freeform)
			fields_add_bool(&item, "freeform", true);
		fields_add_object(&calls, "", buf_str(&item));
	}
	fields_add_string(record, "text", buf_str(&reply->text));
	fields_add_string(record, "reasoning", buf_str(&reply->reasoning));
	fields_add_array(record, "calls", buf_str(&calls));
	fields_add_text(record, "stop", stop_names[reply->stop]);
	fields_add_integer(record, "input_tokens", (int64_t)reply->usage.input);
	fields_add_integer(
	    record, "output_tokens", (int64_t)reply->usage.output);
	fields_add_integer(
	    record, "cached_tokens", (int64_t)reply->usage.cached);
	if (reply->usage.cache_written > 0)
		fields_add_integer(record, "cache_write_tokens",
		    (int64_t)reply->usage.cache_written);
	if (reply->echo != NULL)
		fields_add_text(record, "echo", reply->echo);
	/* A signed block cannot be scrubbed; the reply can do without it. */
	if (!holds(&reply->native, key) &&
	    reply->native.len <= REPLY_NATIVE_MAX)
		add_if_any(record, "native", &reply->native);
	buf_free(&calls);
	buf_free(&item);
}

void
reply_from_record(struct reply *reply, struct str record)
{
	struct str calls = fields_list(record, "calls");
	struct reply_call *call;
	struct field item;

	reply_append(reply, &reply->text, fields_string(record, "text"));
	reply_append(
	    reply, &reply->reasoning, fields_string(record, "reasoning"));
	reply->stop = STOP_END;
	for (enum stop stop = STOP_END; stop < STOP_COUNT; stop++)
		if (str_is(fields_string(record, "stop"), stop_names[stop]))
			reply->stop = stop;
	while (fields_next(&calls, &item) && item.type == FIELD_OBJECT &&
	    (call = reply_add_call(reply, -1)) != NULL) {
		reply_append(reply, &call->id, fields_string(item.bytes, "id"));
		reply_append(
		    reply, &call->tool, fields_string(item.bytes, "tool"));
		reply_append(reply, &call->arguments,
		    fields_string(item.bytes, "arguments"));
	}
}

void
reply_free(struct reply *reply)
{
	reply_drop_calls(reply);
	free(reply->calls);
	free(reply->parts);
	buf_free(&reply->text);
	buf_free(&reply->reasoning);
	buf_free(&reply->native);
	failure_free(&reply->failure);
	*reply = (struct reply){ 0 };
}
