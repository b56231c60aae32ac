/*
 * Models often send "50" for 50, or null for an argument that they mean to
 * leave out.  What has only one meaning is rewritten here.  Anything else is
 * passed on unchanged, for validation to refuse.  Paths, commands, patterns
 * and file contents are never altered.
 */
#include <inttypes.h>

#include "lib/tools/tools_normal.h"

/* Arguments in which a model explains its call.  They are dropped. */
static const char *const remarks[] = { "comment", "description", "explanation",
	"justification", "purpose", "reason", "reasoning", "thought" };

struct synonym {
	const char *theirs;
	const char *ours;
};

/* What other agents call the same things. */
static const struct synonym argument_names[] = {
	{ "file_path", "path" },
	{ "new_str", "new_string" },
	{ "old_str", "old_string" },
	{ "patch", "input" },
	{ "run_in_background", "background" },
};
static const struct synonym status_names[] = {
	{ "canceled", "cancelled" },
	{ "completed", "done" },
	{ "in progress", "in_progress" },
	{ "in-progress", "in_progress" },
};

static void normalise_object(
    struct buf *, const struct tool_spec *, struct str, bool is_item);

const struct tool_argument *
tools_argument(const struct tool_spec *tool, struct str name, bool is_item)
{
	const struct tool_argument *argument;

	for (argument = tool->arguments; argument->name != NULL; argument++)
		if (str_is(name, argument->name) &&
		    (argument->per_item || !is_item))
			return argument;
	return NULL;
}

enum field_type
tools_field_type(const struct tool_argument *argument)
{
	switch (argument->type) {
	case TOOL_TYPE_BOOL:
		return FIELD_BOOL;
	case TOOL_TYPE_POSITION:
	case TOOL_TYPE_AMOUNT:
	case TOOL_TYPE_SECONDS:
		return FIELD_INTEGER;
	case TOOL_TYPE_WORDS:
	case TOOL_TYPE_LIST:
		return FIELD_ARRAY;
	default:
		return FIELD_STRING;
	}
}

static const struct tool_argument *
find_argument(const struct tool_spec *tool, struct str name, bool is_item)
{
	const struct tool_argument *found = tools_argument(tool, name, is_item);

	for (size_t i = 0; found == NULL && i < NITEMS(argument_names); i++)
		if (str_is(name, argument_names[i].theirs))
			found = tools_argument(
			    tool, str_from(argument_names[i].ours), is_item);
	return found;
}

static bool
is_remark(const struct field *field)
{
	for (size_t i = 0; i < NITEMS(remarks); i++)
		if (str_is(field->name, remarks[i]))
			return true;
	return false;
}

static bool
is_empty(const struct field *field)
{
	return (field->type == FIELD_STRING || field->type == FIELD_ARRAY) &&
	    field->bytes.len == 0;
}

static void
set_scalar(struct field *field, enum field_type type, int64_t value)
{
	*field = (struct field){ field->name, type, .integer = value };
}

static void
normalise_bool(struct field *field)
{
	if (field->type == FIELD_INTEGER &&
	    (field->integer == 0 || field->integer == 1))
		set_scalar(field, FIELD_BOOL, field->integer);
	else if (field->type == FIELD_STRING &&
	    str_is_nocase(field->bytes, "true"))
		set_scalar(field, FIELD_BOOL, true);
	else if (field->type == FIELD_STRING &&
	    str_is_nocase(field->bytes, "false"))
		set_scalar(field, FIELD_BOOL, false);
}

/* False if the value asks for the default: a limit or a timeout of 0. */
static bool
normalise_integer(const struct tool_argument *argument, struct field *field)
{
	struct str digits = str_trim(field->bytes);
	uint64_t value;

	if (str_ends(digits, ".0"))
		digits.len -= 2;
	if ((field->type == FIELD_STRING || field->type == FIELD_NUMBER) &&
	    str_number(digits, &value) && value <= INT64_MAX)
		set_scalar(field, FIELD_INTEGER, (int64_t)value);
	if (field->type != FIELD_INTEGER)
		return true;
	if (argument->type == TOOL_TYPE_POSITION) {
		if (field->integer == 0)
			field->integer = argument->min;
		return true;
	}
	if (argument->type == TOOL_TYPE_SECONDS &&
	    field->integer > argument->max)
		field->integer = argument->max;
	return field->integer != 0 || argument->min == 0;
}

static void
normalise_choice(const struct tool_argument *argument, struct field *field)
{
	for (size_t i = 0; argument->values[i] != NULL; i++)
		if (str_is_nocase(field->bytes, argument->values[i]))
			field->bytes = str_from(argument->values[i]);
	for (size_t i = 0; i < NITEMS(status_names); i++)
		if (str_is_nocase(field->bytes, status_names[i].theirs))
			field->bytes = str_from(status_names[i].ours);
}

static void
add_item(struct buf *out, const struct tool_spec *tool, struct field item)
{
	struct buf members = { 0 };

	if (item.type == FIELD_OBJECT) {
		normalise_object(&members, tool, item.bytes, true);
		item.bytes = buf_str(&members);
	}
	item.name = STR("");
	fields_add(out, &item);
	buf_free(&members);
}

/* An object by itself is a list of one.  store holds the new bytes. */
static void
normalise_list(
    const struct tool_spec *tool, struct field *field, struct buf *store)
{
	struct field item;

	if (field->type == FIELD_OBJECT)
		add_item(store, tool, *field);
	else
		while (fields_next(&field->bytes, &item))
			add_item(store, tool, item);
	field->type = FIELD_ARRAY;
	field->bytes = buf_str(store);
}

static void
add_value(struct buf *out, const struct tool_spec *tool,
    const struct tool_argument *argument, struct field field)
{
	struct buf store = { 0 };

	field.name = str_from(argument->name);
	if (tools_field_type(argument) == FIELD_INTEGER &&
	    !normalise_integer(argument, &field))
		return;
	if (argument->type == TOOL_TYPE_BOOL)
		normalise_bool(&field);
	if (argument->type == TOOL_TYPE_CHOICE && field.type == FIELD_STRING)
		normalise_choice(argument, &field);
	if (argument->type == TOOL_TYPE_ID && field.type == FIELD_INTEGER) {
		buf_printf(&store, "%" PRId64, field.integer);
		field = (struct field){ field.name, FIELD_STRING,
			.bytes = buf_str(&store) };
	}
	if (argument->type == TOOL_TYPE_LIST &&
	    (field.type == FIELD_ARRAY || field.type == FIELD_OBJECT))
		normalise_list(tool, &field, &store);
	fields_add(out, &field);
	buf_free(&store);
}

/*
 * Some models fill in every argument, with null, "", [] or false for those
 * that they do not want.
 */
static bool
is_unwanted(const struct tool_argument *argument, const struct field *field,
    bool has_list)
{
	if (field->type == FIELD_NULL)
		return true;
	if (argument == NULL)
		return is_remark(field);
	if (has_list && argument->per_item)
		return is_empty(field) ||
		    (field->type == FIELD_BOOL && !field->integer);
	return !argument->required && is_empty(field);
}

static void
normalise_object(struct buf *out, const struct tool_spec *tool,
    struct str fields, bool is_item)
{
	const struct tool_argument *argument, *list = tools_list(tool);
	bool has_list =
	    !is_item && list != NULL && fields_list(fields, list->name).len > 0;
	struct field field;

	while (fields_next(&fields, &field)) {
		argument = find_argument(tool, field.name, is_item);
		if (is_unwanted(argument, &field, has_list))
			continue;
		if (argument != NULL)
			add_value(out, tool, argument, field);
		else
			fields_add(out, &field);
	}
}

void
tools_normalise(struct buf *out, const struct tool_spec *tool, struct str list)
{
	normalise_object(out, tool, list, false);
}
