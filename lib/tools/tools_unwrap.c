/* Taking a list out of the JSON string that some models put it in. */
#include "lib/tools/tools_unwrap.h"
#include "lib/base/fields.h"
#include "lib/text/json.h"

/* Append the field as its text spells it; false unless that is one array. */
static bool
add_parsed(struct buf *out, const struct field *field)
{
	struct buf text = { 0 }, parsed = { 0 }, error = { 0 };
	struct field value;
	struct str rest;
	bool is_array;

	buf_add_text(&text, "{\"value\":");
	buf_add_str(&text, field->bytes);
	buf_add_byte(&text, '}');
	(void)json_to_fields(&parsed, buf_str(&text), &error);
	rest = buf_str(&parsed);
	is_array = fields_next(&rest, &value) && value.type == FIELD_ARRAY &&
	    rest.len == 0;
	if (is_array)
		fields_add_array(out, field->name.ptr, value.bytes);
	buf_free(&text);
	buf_free(&parsed);
	buf_free(&error);
	return is_array;
}

void
tools_unwrap(const struct tool_spec *tool, struct buf *arguments)
{
	const struct tool_argument *list = tools_list(tool);
	struct str rest = buf_str(arguments);
	struct buf out = { 0 };
	struct field field;

	if (list == NULL || fields_string(rest, list->name).len == 0)
		return;
	while (fields_next(&rest, &field))
		if (field.type != FIELD_STRING ||
		    !str_is(field.name, list->name) ||
		    !add_parsed(&out, &field))
			fields_add(&out, &field);
	buf_free(arguments);
	*arguments = out;
}
