/* Checking a call's arguments against its tool's descriptor. */
#include <inttypes.h>

#include "lib/text/escape.h"
#include "lib/text/utf8.h"
#include "lib/tools/tools_normal.h"

#define SHOWN_MAX 64

static const char *const type_names[] = {
	[FIELD_NULL] = "null",
	[FIELD_BOOL] = "a boolean",
	[FIELD_INTEGER] = "an integer",
	[FIELD_NUMBER] = "a fraction or a huge number",
	[FIELD_STRING] = "a string",
	[FIELD_ARRAY] = "an array",
	[FIELD_OBJECT] = "an object",
};

static bool refuse(
    struct buf *, const struct tool_argument *, const char *, ...) PRINTF(3, 4);

static bool
refuse(struct buf *error, const struct tool_argument *argument,
    const char *format, ...)
{
	va_list values;

	buf_printf(error, "argument \"%s\" ", argument->name);
	va_start(values, format);
	buf_vprintf(error, format, values);
	va_end(values);
	return false;
}

static void
add_unknown(struct buf *error, const char *what, struct str name)
{
	buf_printf(error, "unknown %s \"", what);
	escape_line(error, utf8_head(name, SHOWN_MAX));
	buf_add_text(error, "\"; ");
}

static bool
check_choice(
    const struct tool_argument *argument, struct str value, struct buf *error)
{
	for (size_t i = 0; argument->values[i] != NULL; i++) {
		if (str_is(value, argument->values[i]))
			return true;
	}
	refuse(error, argument, "must be one of ");
	for (size_t i = 0; argument->values[i] != NULL; i++)
		buf_printf(
		    error, "%s%s", i > 0 ? ", " : "", argument->values[i]);
	return false;
}

static bool
check_string(
    const struct tool_argument *argument, struct str value, struct buf *error)
{
	if (value.len < (size_t)argument->min)
		return refuse(error, argument, "must not be empty");
	if (value.len > (size_t)argument->max)
		return refuse(error, argument,
		    "has %zu bytes; the most is %" PRId64, value.len,
		    argument->max);
	if (!utf8_valid(value))
		return refuse(error, argument, "is not valid UTF-8");
	if (argument->type != TOOL_TYPE_BYTES && str_has_byte(value, '\0'))
		return refuse(error, argument, "must not contain NUL");
	if (argument->type == TOOL_TYPE_GLOB && str_starts(value, "/"))
		return refuse(error, argument,
		    "must be relative; give the folder as \"path\"");
	if (argument->type == TOOL_TYPE_URL &&
	    !str_is_nocase(str_slice(value, 0, 7), "http://") &&
	    !str_is_nocase(str_slice(value, 0, 8), "https://"))
		return refuse(
		    error, argument, "must start with http:// or https://");
	return true;
}

static bool
check_words(
    const struct tool_argument *argument, struct str list, struct buf *error)
{
	const struct tool_argument each = { .name = argument->name,
		.type = TOOL_TYPE_TEXT,
		.min = 1,
		.max = TOOL_WORD_MAX };
	struct field word;

	for (int64_t number = 1; fields_next(&list, &word); number++) {
		if (number > argument->max)
			return refuse(error, argument,
			    "has more than %" PRId64 " items", argument->max);
		if (word.type != FIELD_STRING)
			return refuse(error, argument,
			    "must hold strings, not %s", type_names[word.type]);
		if (!check_string(&each, word.bytes, error))
			return false;
	}
	return true;
}

static bool
check_value(const struct tool_argument *argument, const struct field *field,
    struct buf *error)
{
	enum field_type wanted = tools_field_type(argument);

	if (field->type != wanted)
		return refuse(error, argument, "must be %s, not %s%s",
		    type_names[wanted], type_names[field->type],
		    argument->required ? "" : "; or leave it out");
	if (wanted == FIELD_INTEGER &&
	    (field->integer < argument->min || field->integer > argument->max))
		return refuse(error, argument,
		    "must be from %" PRId64 " to %" PRId64 ", not %" PRId64,
		    argument->min, argument->max, field->integer);
	if (argument->type == TOOL_TYPE_CHOICE)
		return check_choice(argument, field->bytes, error);
	if (argument->type == TOOL_TYPE_WORDS)
		return check_words(argument, field->bytes, error);
	return wanted != FIELD_STRING ||
	    check_string(argument, field->bytes, error);
}

/* End an error by naming the arguments that there are.  Returns false. */
static bool
list_arguments(struct buf *error, const struct tool_spec *tool, bool is_item)
{
	const char *separator = " ";

	buf_printf(error, "%s takes%s", is_item ? "an item" : tool->name,
	    tool->arguments[0].name == NULL ? " none" : "");
	for (size_t i = 0; tool->arguments[i].name != NULL; i++) {
		if (is_item && !tool->arguments[i].per_item)
			continue;
		buf_printf(error, "%s%s", separator, tool->arguments[i].name);
		separator = ", ";
	}
	return false;
}

/* The call's own arguments, or an item of its list. */
static bool
check_object(const struct tool_spec *tool, struct str fields, bool is_item,
    struct buf *error)
{
	const struct tool_argument *argument, *list = tools_list(tool);
	bool seen[TOOL_ARGUMENTS_MAX] = { false }, has_list;
	struct field field;

	while (fields_next(&fields, &field)) {
		argument = tools_argument(tool, field.name, is_item);
		if (argument == NULL) {
			add_unknown(error, "argument", field.name);
			return list_arguments(error, tool, is_item);
		}
		if (seen[argument - tool->arguments])
			return refuse(error, argument, "is given twice");
		seen[argument - tool->arguments] = true;
		if (!check_value(argument, &field, error))
			return false;
	}
	has_list = list != NULL && seen[list - tool->arguments];
	for (size_t i = 0; tool->arguments[i].name != NULL; i++) {
		argument = &tool->arguments[i];
		if (has_list && argument->per_item && seen[i])
			return refuse(error, argument,
			    "cannot go with \"%s\"; put it in an item",
			    list->name);
		if (argument->required && !seen[i] &&
		    (argument->per_item ? !has_list : !is_item)) {
			refuse(error, argument, "is required; ");
			return list_arguments(error, tool, is_item);
		}
	}
	return true;
}

static bool
check_items(const struct tool_spec *tool, const struct tool_argument *list,
    struct str items, struct buf *error)
{
	struct field item;

	for (int64_t number = 1; fields_next(&items, &item); number++) {
		if (number > list->max)
			return refuse(error, list,
			    "has more than %" PRId64 " items", list->max);
		if (item.type != FIELD_OBJECT)
			return refuse(error, list, "must hold objects, not %s",
			    type_names[item.type]);
		if (!check_object(tool, item.bytes, true, error)) {
			buf_printf(error, " (item %" PRId64 " of \"%s\")",
			    number, list->name);
			return false;
		}
	}
	return true;
}

bool
tools_check(const struct tool_spec *tool, struct str arguments,
    struct buf *normal, struct buf *error)
{
	const struct tool_argument *list = tools_list(tool);
	size_t start = normal->len;

	if (!fields_valid(arguments)) {
		buf_add_text(error, "the arguments are malformed");
		return false;
	}
	tools_normalise(normal, tool, arguments);
	arguments = str_slice(buf_str(normal), start, normal->len);
	return check_object(tool, arguments, false, error) &&
	    (list == NULL ||
		check_items(
		    tool, list, fields_list(arguments, list->name), error));
}

void
tools_unknown(struct buf *error, struct str name, unsigned offered)
{
	const char *separator = "the tools are ";

	add_unknown(error, "tool", name);
	if (offered == 0)
		buf_add_text(error, "no tool is offered");
	for (unsigned id = 0; tools_name(id) != NULL; id++) {
		if (offered & TOOL_BIT(id)) {
			buf_printf(error, "%s%s", separator, tools_name(id));
			separator = ", ";
		}
	}
}
