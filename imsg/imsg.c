/* Encode and decode frames, by the table in messages.def. */
#include <stdalign.h>
#include <string.h>

#include "imsg/imsg.h"

#define NO_FD false
#define WITH_FD true

static const struct row {
	const char *name;
	const char *fields; /* a letter each: n for NUM, b for BYTES */
	size_t bound;
	unsigned senders;
	unsigned receivers;
	bool has_fd;
} table[MSG_COUNT] = {
#define NUM(name) "n"
#define BYTES(name) "b"
#define NONE ""
#define MSG(name, from, to, bound, fd, fields) \
	{ #name, fields, bound, from, to, fd },
#include "imsg/messages.def"
};

/* So a message's fields lie end to end, and can be walked by their letters. */
_Static_assert(sizeof(struct str) % alignof(uint64_t) == 0 &&
	sizeof(uint64_t) % alignof(struct str) == 0,
    "fields would be padded");

const char *
imsg_name(enum imsg_type type)
{
	return table[type].name;
}

bool
imsg_has_fd(enum imsg_type type)
{
	return table[type].has_fd;
}

static bool
allowed(const struct row *row, enum proc_id from, enum proc_id to)
{
	return (row->senders & PROC_BIT(proc_kind(from))) != 0 &&
	    (row->receivers & PROC_BIT(proc_kind(to))) != 0;
}

void
imsg_encode(struct buf *out, enum proc_id from, enum proc_id to,
    const struct imsg *message)
{
	const struct row *row = &table[message->type];
	const char *slot = (const char *)message + offsetof(struct imsg, first);
	size_t start = out->len, len;

	buf_add_uint(out, 0, 4);
	buf_add_uint(out, message->type, 4);
	for (const char *field = row->fields; *field != '\0'; field++) {
		if (*field == 'n') {
			uint64_t number;

			memcpy(&number, slot, sizeof(number));
			slot += sizeof(number);
			buf_add_uint(out, number, 8);
		} else {
			struct str bytes;

			memcpy(&bytes, slot, sizeof(bytes));
			slot += sizeof(bytes);
			buf_add_counted(out, bytes);
		}
	}
	len = out->len - start - IMSG_HEADER;
	if (!allowed(row, from, to) || len > row->bound)
		fatal("may not send %s of %zu bytes to %s", row->name, len,
		    proc_name(to));
	for (size_t i = 0; i < 4; i++)
		out->ptr[start + i] = (char)(len >> 8 * i & 0xff);
}

static bool
decode_fields(const struct row *row, struct str payload, struct imsg *message)
{
	char *slot = (char *)message + offsetof(struct imsg, first);
	struct cursor cursor = { .rest = payload };

	for (const char *field = row->fields; *field != '\0'; field++) {
		if (*field == 'n') {
			uint64_t number = cursor_uint(&cursor, 8);

			memcpy(slot, &number, sizeof(number));
			slot += sizeof(number);
		} else {
			struct str bytes = cursor_counted(&cursor);

			memcpy(slot, &bytes, sizeof(bytes));
			slot += sizeof(bytes);
		}
	}
	return !cursor.failed && cursor.rest.len == 0;
}

static enum imsg_result
bad(const char **error, const char *why)
{
	*error = why;
	return IMSG_BAD;
}

enum imsg_result
imsg_decode(struct str *input, enum proc_id from, enum proc_id to,
    struct imsg *message, const char **error)
{
	struct cursor cursor = { .rest = *input };
	uint64_t len = cursor_uint(&cursor, 4);
	uint64_t type = cursor_uint(&cursor, 4);
	struct str payload;

	if (cursor.failed)
		return IMSG_PARTIAL;
	if (type >= MSG_COUNT)
		return bad(error, "a message of unknown type");
	if (!allowed(&table[type], from, to))
		return bad(error, "a message that is not its own");
	if (len > table[type].bound)
		return bad(error, "a message that is too long");
	payload = cursor_bytes(&cursor, (size_t)len);
	if (cursor.failed)
		return IMSG_PARTIAL;

	*message = (struct imsg){ .type = (enum imsg_type)type,
		.from = proc_kind(from),
		.peer = from,
		.fd = -1 };
	if (!decode_fields(&table[type], payload, message))
		return bad(error, "a malformed message");
	*input = cursor.rest;
	return IMSG_COMPLETE;
}
