/* Keep the servers' tools, and find the one that a provider complains of. */
#include <ctype.h>
#include <stdlib.h>

#include "lib/base/fields.h"
#include "lib/text/utf8.h"
#include "llm-proc/extra_tools.h"

#define DESCRIBED_MAX (8 * KIB) /* of a schema, within a description */

void
extra_tools_set(struct extra_tools *tools, struct str list)
{
	struct field item;

	for (size_t i = 0; i < tools->count; i++) {
		buf_free(&tools->each[i].name);
		buf_free(&tools->each[i].description);
		buf_free(&tools->each[i].schema);
	}
	free(tools->each);
	*tools = (struct extra_tools){ 0 };
	while (fields_next(&list, &item)) {
		struct extra_tool tool = { 0 };

		buf_set(&tool.name, fields_string(item.bytes, "name"));
		buf_set(&tool.description,
		    fields_string(item.bytes, "description"));
		buf_set(&tool.schema, fields_string(item.bytes, "schema"));
		tools->each =
		    xreallocarray(tools->each, tools->count + 1, sizeof(tool));
		tools->each[tools->count++] = tool;
	}
}

void
extra_tools_reset(struct extra_tools *tools)
{
	for (size_t i = 0; i < tools->count; i++)
		tools->each[i].form = FORM_ADAPTED;
	tools->proven = false;
}

void
extra_tools_describe(struct buf *description, struct buf *schema,
    const struct extra_tool *tool, enum dialect dialect)
{
	/* Some providers refuse an empty description. */
	buf_set(description,
	    buf_str(
		tool->description.len > 0 ? &tool->description : &tool->name));
	if (tool->form == FORM_ADAPTED &&
	    schema_adapt(schema, buf_str(&tool->schema), dialect))
		return;
	buf_printf(description, "\nIts arguments follow this JSON Schema: %.*s",
	    STR_ARG(utf8_head(buf_str(&tool->schema), DESCRIBED_MAX)));
	if (dialect == DIALECT_GEMINI)
		buf_add_text(schema, "{\"type\":\"object\",\"properties\":{}}");
	else
		buf_add_text(schema, SCHEMA_OPEN);
}

/* Whether the text has the word, and not just a longer one that starts so. */
static bool
has_word(struct str text, struct str word)
{
	size_t at;

	while (word.len > 0 && (at = str_find(text, word)) != STR_NONE) {
		text = str_slice(text, at + word.len, text.len);
		if (text.len == 0 ||
		    (!isalnum((unsigned char)text.ptr[0]) &&
			!str_has_byte(STR("_-"), text.ptr[0])))
			return true;
	}
	return false;
}

/* By its name, or by its place in the request as each provider writes that. */
static bool
is_named(const struct extra_tool *tool, size_t place, struct str complaint)
{
	static const char *const leads[] = { "tools.", "tools[",
		"function_declarations[" };
	bool found = has_word(complaint, buf_str(&tool->name));

	for (size_t i = 0; i < NITEMS(leads) && !found; i++) {
		char *word = xasprintf("%s%zu", leads[i], place);

		found = has_word(complaint, str_from(word));
		free(word);
	}
	return found;
}

bool
extra_tools_step_down(
    struct extra_tools *tools, struct str complaint, size_t first)
{
	bool any = false;

	for (size_t i = 0, place = first; i < tools->count; i++) {
		struct extra_tool *tool = &tools->each[i];

		if (tool->form != FORM_LEFT_OUT &&
		    is_named(tool, place++, complaint)) {
			tool->form++;
			return true;
		}
	}
	for (size_t i = 0; i < tools->count; i++) {
		if (tools->each[i].form != FORM_LEFT_OUT) {
			tools->each[i].form++;
			any = true;
		}
	}
	return any;
}
