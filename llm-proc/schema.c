/*
 * Write a schema anew from the keywords that are known to be safe, so that
 * nothing else in it can reach the provider.
 */
#include <stdlib.h>
#include <string.h>

#include "lib/text/json.h"
#include "lib/text/value.h"
#include "llm-proc/schema.h"

#define MERGES_MAX 8    /* references and allOf, one within another */
#define STEPS_MAX 20000 /* references can multiply the work */
#define NAME_MAX_LENGTH 64
#define NAME_BYTES \
	"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"

struct adapter {
	json_object *root;
	enum dialect dialect;
	struct buf out;
	size_t steps;
	bool failed;
};

static const char *const types[] = { "string", "integer", "number", "boolean",
	"array", "object" };
static const char *const bounds[] = { "minimum", "maximum", "minLength",
	"maxLength", "minItems", "maxItems" };
/* Providers refuse some of their values, so the description has them. */
static const char *const described[] = { "default", "format", "pattern" };

static void write_schema(struct adapter *, json_object *, unsigned depth);

static bool
may_go_on(struct adapter *adapter)
{
	adapter->failed |=
	    ++adapter->steps > STEPS_MAX || adapter->out.len > SCHEMA_MAX;
	return !adapter->failed;
}

static json_object *
new_object(void)
{
	json_object *object = json_object_new_object();

	if (object == NULL)
		fatal("out of memory");
	return object;
}

static void
set_if_absent(json_object *object, const char *name, json_object *value)
{
	if (!json_object_object_get_ex(object, name, NULL) &&
	    json_object_object_add(object, name, json_object_get(value)) != 0)
		fatal("out of memory");
}

/* Only a reference within the schema is followed. */
static json_object *
resolve(const struct adapter *adapter, struct str reference)
{
	json_object *found = NULL;

	if (str_starts(reference, "#"))
		json_pointer_get(adapter->root, reference.ptr + 1, &found);
	return found;
}

static bool
is_null_type(json_object *schema)
{
	return str_is(value_string(schema, "type"), "null");
}

/* The schema's anyOf or oneOf, and how many of its branches are not null. */
static json_object *
branches_of(json_object *schema, size_t *count)
{
	json_object *branches = value_at(
	    schema, value_length(schema, "anyOf") > 0 ? "anyOf" : "oneOf");

	*count = 0;
	for (size_t i = 0; i < value_length(branches, ""); i++)
		*count += !is_null_type(value_item(branches, "", i));
	return branches;
}

/*
 * A schema with its references and allOf taken in.  An optional value, which is
 * one of something and null, becomes that something.
 */
struct flat {
	json_object *keywords;
	json_object *properties;
	json_object *required; /* a set of names */
	json_object *branches; /* borrowed; NULL unless there are several */
};

static void
add_properties(struct adapter *adapter, struct flat *flat, json_object *schema,
    bool is_certain)
{
	json_object *properties = value_object(schema, "properties");

	for (size_t i = 0; is_certain && i < value_length(schema, "required") &&
	     may_go_on(adapter);
	     i++)
		set_if_absent(flat->required,
		    value_string(value_item(schema, "required", i), "").ptr,
		    NULL);
	if (properties == NULL)
		return;
	json_object_object_foreach (properties, name, value) {
		if (may_go_on(adapter))
			set_if_absent(flat->properties, name, value);
	}
}

/* No provider takes a choice at the top, so there every branch is taken in. */
static void
merge(struct adapter *adapter, struct flat *flat, json_object *schema,
    unsigned level, bool is_top, bool is_certain)
{
	json_object *branches;
	size_t count;

	if (value_object(schema, "") == NULL || level > MERGES_MAX)
		return;
	json_object_object_foreach (schema, name, value) {
		if (!may_go_on(adapter))
			return;
		if (is_certain)
			set_if_absent(flat->keywords, name, value);
	}
	add_properties(adapter, flat, schema, is_certain);
	merge(adapter, flat, resolve(adapter, value_string(schema, "$ref")),
	    level + 1, is_top, is_certain);
	for (size_t i = 0;
	     i < value_length(schema, "allOf") && may_go_on(adapter); i++)
		merge(adapter, flat, value_item(schema, "allOf", i), level + 1,
		    is_top, is_certain);
	branches = branches_of(schema, &count);
	if (count > 1 && !is_top) {
		flat->branches = branches;
		return;
	}
	for (size_t i = 0; i < value_length(branches, "") && may_go_on(adapter);
	     i++)
		if (!is_null_type(value_item(branches, "", i)))
			merge(adapter, flat, value_item(branches, "", i),
			    level + 1, is_top, is_certain && count == 1);
}

static void
begin_item(struct buf *out)
{
	if (!str_ends(buf_str(out), "{") && !str_ends(buf_str(out), "["))
		buf_add_byte(out, ',');
}

static void
begin_member(struct buf *out, const char *name)
{
	begin_item(out);
	json_add_string(out, str_from(name));
	buf_add_byte(out, ':');
}

static bool
has_type(json_object *keywords, const char *type)
{
	for (size_t i = 0; i < value_length(keywords, "type"); i++)
		if (str_is(value_string(value_item(keywords, "type", i), ""),
			type))
			return true;
	return str_is(value_string(keywords, "type"), type);
}

/* The one type that it has besides null, or NULL. */
static const char *
type_of(const struct flat *flat)
{
	const char *found = NULL;

	for (size_t i = 0; i < NITEMS(types); i++) {
		if (!has_type(flat->keywords, types[i]))
			continue;
		if (found != NULL)
			return NULL;
		found = types[i];
	}
	if (found == NULL && json_object_object_length(flat->properties) > 0)
		return "object";
	return found;
}

/* json-c would also print NaN, which is not JSON. */
static bool
add_scalar(struct buf *out, json_object *value, bool only_strings)
{
	struct buf text = { 0 };
	bool is_good;

	if (json_object_is_type(value, json_type_string)) {
		json_add_string(out, value_string(value, ""));
		return true;
	}
	value_print(&text, value);
	is_good = !only_strings && json_is_number(buf_str(&text));
	if (is_good)
		buf_add_str(out, buf_str(&text));
	buf_free(&text);
	return is_good;
}

/* False if there are choices that the provider would not take. */
static bool
write_choices(struct adapter *adapter, json_object *keywords)
{
	json_object *only = value_at(keywords, "const");
	size_t count = only != NULL ? 1 : value_length(keywords, "enum");
	size_t start = adapter->out.len;
	bool is_good = count > 0;

	begin_member(&adapter->out, "enum");
	buf_add_byte(&adapter->out, '[');
	for (size_t i = 0; i < count && is_good; i++) {
		begin_item(&adapter->out);
		is_good = add_scalar(&adapter->out,
		    only != NULL ? only : value_item(keywords, "enum", i),
		    adapter->dialect == DIALECT_GEMINI);
	}
	buf_add_byte(&adapter->out, ']');
	if (!is_good)
		buf_truncate(&adapter->out, start);
	return is_good;
}

static void
mention(struct buf *text, json_object *keywords, const char *name)
{
	if (value_at(keywords, name) == NULL)
		return;
	buf_printf(text, "%s(%s: ", text->len > 0 ? " " : "", name);
	value_print(text, value_at(keywords, name));
	buf_add_byte(text, ')');
}

static void
write_values(struct adapter *adapter, json_object *keywords, bool is_typed)
{
	struct buf *out = &adapter->out, text = { 0 };

	buf_set(&text, value_string(keywords, "description"));
	if (!is_typed)
		mention(&text, keywords, "type");
	if (!write_choices(adapter, keywords)) {
		mention(&text, keywords, "const");
		mention(&text, keywords, "enum");
	}
	for (size_t i = 0; i < NITEMS(described); i++)
		mention(&text, keywords, described[i]);
	if (text.len > 0) {
		begin_member(out, "description");
		json_add_string(out, buf_str(&text));
	}
	for (size_t i = 0; i < NITEMS(bounds); i++) {
		json_object *bound = value_at(keywords, bounds[i]);

		/* Only a value's bounds may be negative. */
		if (!json_object_is_type(bound, json_type_int) ||
		    (json_object_get_int64(bound) < 0 &&
			!str_ends(str_from(bounds[i]), "mum")))
			continue;
		begin_member(out, bounds[i]);
		value_print(out, bound);
	}
	buf_free(&text);
}

static bool
is_plain_name(const char *name)
{
	size_t length = strspn(name, NAME_BYTES);

	return length > 0 && length <= NAME_MAX_LENGTH && name[length] == '\0';
}

static void
write_object(struct adapter *adapter, const struct flat *flat, unsigned depth)
{
	json_object *others = value_at(flat->keywords, "additionalProperties");
	struct buf *out = &adapter->out, required = { 0 };

	begin_member(out, "properties");
	buf_add_byte(out, '{');
	json_object_object_foreach (flat->properties, name, value) {
		adapter->failed |= depth == 0 &&
		    adapter->dialect == DIALECT_ANTHROPIC &&
		    !is_plain_name(name);
		begin_member(out, name);
		write_schema(adapter, value, depth + 1);
		if (json_object_object_get_ex(flat->required, name, NULL)) {
			buf_add_text(&required, required.len > 0 ? "," : "");
			json_add_string(&required, str_from(name));
		}
	}
	buf_add_byte(out, '}');
	if (required.len > 0)
		buf_printf(out, ",\"required\":[%s]", buf_text(&required));
	buf_free(&required);

	/* A server that builds a grammar allows only what is written here. */
	if (adapter->dialect == DIALECT_GEMINI ||
	    (others == NULL &&
		(depth == 0 ||
		    json_object_object_length(flat->properties) > 0)))
		return;
	begin_member(out, "additionalProperties");
	if (value_object(others, "") != NULL)
		write_schema(adapter, others, depth + 1);
	else if (json_object_is_type(others, json_type_boolean))
		value_print(out, others);
	else
		buf_add_text(out, "true");
}

static void
write_branches(struct adapter *adapter, json_object *branches, unsigned depth)
{
	begin_member(&adapter->out, "anyOf");
	buf_add_byte(&adapter->out, '[');
	for (size_t i = 0; i < value_length(branches, ""); i++) {
		if (is_null_type(value_item(branches, "", i)))
			continue;
		begin_item(&adapter->out);
		write_schema(adapter, value_item(branches, "", i), depth + 1);
	}
	buf_add_byte(&adapter->out, ']');
}

static void
write_flat(struct adapter *adapter, const struct flat *flat, unsigned depth)
{
	const char *type = depth == 0 ? "object" : type_of(flat);
	struct buf *out = &adapter->out;

	if (type != NULL)
		buf_printf(out, "\"type\":\"%s\"", type);
	if (depth > 0)
		write_values(adapter, flat->keywords, type != NULL);
	if (str_is(str_from(type), "object")) {
		write_object(adapter, flat, depth);
	} else if (str_is(str_from(type), "array")) {
		begin_member(out, "items");
		write_schema(
		    adapter, value_at(flat->keywords, "items"), depth + 1);
	}
	/* Gemini takes nothing beside anyOf. */
	if (flat->branches != NULL && adapter->dialect == DIALECT_GEMINI)
		adapter->failed = true;
	else if (flat->branches != NULL)
		write_branches(adapter, flat->branches, depth);
}

static void
write_schema(struct adapter *adapter, json_object *schema, unsigned depth)
{
	buf_add_byte(&adapter->out, '{');
	if (depth <= SCHEMA_DEPTH_MAX && may_go_on(adapter)) {
		struct flat flat = { new_object(), new_object(), new_object(),
			NULL };

		merge(adapter, &flat, schema, 0, depth == 0, true);
		write_flat(adapter, &flat, depth);
		json_object_put(flat.keywords);
		json_object_put(flat.properties);
		json_object_put(flat.required);
	}
	buf_add_byte(&adapter->out, '}');
}

bool
schema_adapt(struct buf *out, struct str schema, enum dialect dialect)
{
	struct adapter adapter = { .root = value_parse(schema),
		.dialect = dialect };
	bool is_good = value_object(adapter.root, "") != NULL;

	if (is_good)
		write_schema(&adapter, adapter.root, 0);
	if ((is_good = is_good && may_go_on(&adapter)))
		buf_add_str(out, buf_str(&adapter.out));
	json_object_put(adapter.root);
	buf_free(&adapter.out);
	return is_good;
}
