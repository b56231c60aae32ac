/* Checking a call's arguments against the tool table. */
#include <inttypes.h>

#include "lib/base/fields.h"
#include "lib/text/escape.h"
#include "lib/text/utf8.h"
#include "lib/tools/tools.h"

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
check_status(
    const struct tool_argument *argument, struct str value, struct buf *error)
{
	for (size_t i = 0; tools_statuses[i] != NULL; i++) {
		if (str_is(value, tools_statuses[i]))
			return true;
	}
	refuse(error, argument, "must be one of ");
	for (size_t i = 0; tools_statuses[i] != NULL; i++)
		buf_printf(error, "%s%s", i > 0 ? ", " : "", tools_statuses[i]);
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
check_value(const struct tool_argument *argument, const struct field *field,
    struct buf *error)
{
	enum field_type wanted = FIELD_STRING;

	if (argument->type == TOOL_TYPE_BOOL)
		wanted = FIELD_BOOL;
	if (argument->type == TOOL_TYPE_INTEGER)
		wanted = FIELD_INTEGER;
	if (field->type != wanted)
		return refuse(error, argument, "must be %s, not %s%s",
		    type_names[wanted], type_names[field->type],
		    argument->required ? "" : "; or leave it out");
	if (wanted == FIELD_INTEGER &&
	    (field->integer < argument->min || field->integer > argument->max))
		return refuse(error, argument,
		    "must be from %" PRId64 " to %" PRId64 ", not %" PRId64,
		    argument->min, argument->max, field->integer);
	if (argument->type == TOOL_TYPE_STATUS)
		return check_status(argument, field->bytes, error);
	return wanted != FIELD_STRING ||
	    check_string(argument, field->bytes, error);
}

static bool
refuse_unknown(const struct tool_spec *tool, struct str name, struct buf *error)
{
	add_unknown(error, "argument", name);
	buf_printf(error, "%s takes %s", tool->name,
	    tool->arguments[0].name == NULL ? "none" : "");
	for (size_t i = 0; tool->arguments[i].name != NULL; i++)
		buf_printf(
		    error, "%s%s", i > 0 ? ", " : "", tool->arguments[i].name);
	return false;
}

bool
tools_validate(enum tool_id id, struct str list, struct buf *error)
{
	const struct tool_argument *arguments = tools_table[id].arguments;
	bool seen[TOOL_ARGUMENTS_MAX] = { false };
	struct field field;
	size_t i;

	if (!fields_valid(list)) {
		buf_add_text(error, "the arguments are malformed");
		return false;
	}
	while (fields_next(&list, &field)) {
		for (i = 0; arguments[i].name != NULL; i++) {
			if (str_is(field.name, arguments[i].name))
				break;
		}
		if (arguments[i].name == NULL)
			return refuse_unknown(
			    &tools_table[id], field.name, error);
		if (seen[i])
			return refuse(error, &arguments[i], "is given twice");
		seen[i] = true;
		if (!check_value(&arguments[i], &field, error))
			return false;
	}
	for (i = 0; arguments[i].name != NULL; i++) {
		if (arguments[i].required && !seen[i])
			return refuse(error, &arguments[i], "is required");
	}
	return true;
}

void
tools_unknown(struct buf *error, struct str name, unsigned offered)
{
	const char *separator = "the tools are ";

	add_unknown(error, "tool", name);
	if ((offered & TOOLS_ALL) == 0)
		buf_add_text(error, "no tool is offered");
	for (unsigned i = 0; i < TOOL_COUNT; i++) {
		if (offered & TOOL_BIT(i)) {
			buf_printf(error, "%s%s", separator, tools_name(i));
			separator = ", ";
		}
	}
}
