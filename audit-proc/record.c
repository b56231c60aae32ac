/* One record of the log, as fields and as a line. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "audit-proc/record.h"
#include "lib/base/fields.h"
#include "lib/text/json.h"
#include "lib/text/utf8.h"

#define HEADER_FIELD_MAX 128

static const char *const reserved[] = { "v", "seq", "ts", "session", "from",
	"event", "prev" };

struct survey {
	size_t values;
	bool large; /* too large, if U+FFFD took the place of every byte */
};

static bool
is_reserved(struct str name)
{
	for (size_t i = 0; i < NITEMS(reserved); i++) {
		if (str_is(name, reserved[i]))
			return true;
	}
	return false;
}

static int
compare_names(const void *left, const void *right)
{
	return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static bool
repeats_name(struct str list, size_t count)
{
	const char **names = xcalloc(count, sizeof(*names));
	struct field field;
	bool repeated = false;

	for (size_t i = 0; fields_next(&list, &field); i++)
		names[i] = field.name.ptr;
	qsort(names, count, sizeof(*names), compare_names);
	for (size_t i = 1; i < count && !repeated; i++)
		repeated = strcmp(names[i - 1], names[i]) == 0;
	free(names);
	return repeated;
}

static const char *
check_list(struct survey *survey, struct str list, bool named)
{
	struct str rest = list;
	struct field field;
	const char *why;
	size_t count;

	for (count = 0; fields_next(&rest, &field); count++) {
		if (++survey->values > JSON_RECORD_VALUES_MAX)
			return "too many values";
		if (!utf8_valid(field.name) || str_has_byte(field.name, '\0'))
			return "a name that is not text";
		if (survey->large && field.type == FIELD_STRING &&
		    !utf8_valid(field.bytes))
			return "too large for what is not text";
		if (field.type >= FIELD_ARRAY &&
		    (why = check_list(survey, field.bytes,
			 field.type == FIELD_OBJECT)) != NULL)
			return why;
	}
	if (named && count > 1 && repeats_name(list, count))
		return "a repeated name";
	return NULL;
}

/* Readers such as Go's match names without regard to case, so allow one. */
static bool
is_plain_name(struct str name)
{
	return name.len > 0 &&
	    strspn(name.ptr, "abcdefghijklmnopqrstuvwxyz0123456789_") ==
	    name.len;
}

const char *
record_check(struct str fields)
{
	struct survey survey = { .large = fields.len > RECORD_FIELDS_MAX / 4 };
	struct str rest = fields;
	struct field field;

	/* A short number reads back as an integer, which is a little longer. */
	if (fields.len > RECORD_FIELDS_MAX - MIB / 4)
		return "too large";
	if (!fields_valid(fields))
		return "malformed fields";
	while (fields_next(&rest, &field)) {
		if (is_reserved(field.name) || !is_plain_name(field.name))
			return "a reserved or odd name";
	}
	return check_list(&survey, fields, true);
}

void
record_format_start(struct buf *line, int64_t seq)
{
	buf_printf(
	    line, "{\"v\":%d,\"seq\":%" PRId64 ",\"ts\":", RECORD_VERSION, seq);
}

static void
add_member(struct buf *line, const char *start, struct str value)
{
	buf_add_text(line, start);
	json_add_string(line, value);
}

void
record_format(struct buf *line, const struct record *record)
{
	record_format_start(line, record->seq);
	json_add_string(line, record->ts);
	add_member(line, ",\"session\":", record->session);
	add_member(line, ",\"from\":", record->from);
	add_member(line, ",\"event\":", record->event);
	add_member(line, ",\"prev\":", record->prev);
	json_add_members(line, record->fields);
	buf_add_byte(line, '}');
}

static struct str
header_field(struct str header, const char *name)
{
	struct str value = fields_string(header, name);

	return value.len <= HEADER_FIELD_MAX ? value : STR("");
}

/* Put the record's own fields first, and return their length. */
static size_t
partition(struct buf *storage, struct str all)
{
	struct field field;
	size_t split;

	for (struct str rest = all; fields_next(&rest, &field);) {
		if (is_reserved(field.name))
			fields_add(storage, &field);
	}
	split = storage->len;
	for (struct str rest = all; fields_next(&rest, &field);) {
		if (!is_reserved(field.name))
			fields_add(storage, &field);
	}
	return split;
}

bool
record_parse(struct record *record, struct buf *storage, struct str line)
{
	struct buf all = { 0 }, error = { 0 };
	struct str header;
	size_t split = 0;

	buf_truncate(storage, 0);
	if (json_to_fields(&all, line, &error))
		split = partition(storage, buf_str(&all));
	buf_free(&all);
	buf_free(&error);
	header = str_slice(buf_str(storage), 0, split);
	*record = (struct record){
		.version = fields_integer(header, "v", 0),
		.seq = fields_integer(header, "seq", 0),
		.ts = header_field(header, "ts"),
		.session = header_field(header, "session"),
		.from = header_field(header, "from"),
		.event = header_field(header, "event"),
		.prev = header_field(header, "prev"),
		.fields = str_slice(buf_str(storage), split, storage->len),
	};
	return record->version > 0 && record->event.len > 0 &&
	    record->fields.len <= RECORD_FIELDS_MAX;
}
