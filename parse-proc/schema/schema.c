/* The keywords of JSON Schema, a function for each kind of value. */
#define PCRE2_CODE_UNIT_WIDTH 8
#include <ctype.h>
#include <math.h>
#include <pcre2.h>
#include <stdlib.h>

#include "lib/text/utf8.h"
#include "lib/text/value.h"
#include "parse-proc/schema/schema.h"

#define ITEMS_MAX 200000
#define NESTING_MAX 64
#define MATCH_STEPS_MAX 1000000
#define MATCH_COST 100 /* in steps */

struct check {
	json_object *root;
	size_t steps;
	unsigned depth;
	bool exhausted;
	struct buf path; /* of the value in hand: a.b[2] */
	struct buf error;
};

typedef bool keywords(struct check *, json_object *schema, json_object *value);

static keywords fits;

static bool
has(json_object *object, const char *name)
{
	return json_object_is_type(object, json_type_object) &&
	    json_object_object_get_ex(object, name, NULL);
}

static bool PRINTF(2, 3) refuse(struct check *check, const char *format, ...)
{
	va_list arguments;

	buf_truncate(&check->error, 0);
	if (check->path.len > 0)
		buf_printf(&check->error, "\"%s\" ", buf_text(&check->path));
	else
		buf_add_text(&check->error, "the arguments ");
	va_start(arguments, format);
	buf_vprintf(&check->error, format, arguments);
	va_end(arguments);
	return false;
}

/* "must be at least 3": the phrase, and then a keyword's own value. */
static bool
refuse_by(struct check *check, json_object *bound, const char *phrase)
{
	refuse(check, "%s ", phrase);
	value_print(&check->error, bound);
	return false;
}

static bool
spend(struct check *check, size_t steps)
{
	check->steps += steps;
	check->exhausted |= check->steps > SCHEMA_STEPS_MAX;
	return !check->exhausted;
}

static bool
is_number(json_object *value)
{
	return json_object_is_type(value, json_type_int) ||
	    json_object_is_type(value, json_type_double);
}

/* Wide enough for every 64-bit integer. */
static long double
number(json_object *value)
{
	return json_object_is_type(value, json_type_int) ?
	    (long double)json_object_get_int64(value) :
	    (long double)json_object_get_double(value);
}

/* Unlike json_object_equal(), this takes 1 and 1.0 for the same. */
static bool
equal(struct check *check, json_object *a, json_object *b)
{
	if (!spend(check, 1))
		return false;
	if (is_number(a) && is_number(b))
		return number(a) == number(b);
	if (json_object_get_type(a) != json_object_get_type(b))
		return false;
	if (json_object_is_type(a, json_type_array)) {
		for (size_t i = 0; i < value_length(a, ""); i++)
			if (!equal(check, value_item(a, "", i),
				value_item(b, "", i)))
				return false;
		return value_length(a, "") == value_length(b, "");
	}
	if (json_object_is_type(a, json_type_object)) {
		json_object_iter at;

		json_object_object_foreachC(a, at)
		{
			if (!has(b, at.key) ||
			    !equal(check, at.val,
				json_object_object_get(b, at.key)))
				return false;
		}
		return json_object_object_length(a) ==
		    json_object_object_length(b);
	}
	return json_object_equal(a, b);
}

static bool
is_type(json_object *value, struct str name)
{
	json_type type = json_object_get_type(value);

	if (str_is(name, "integer"))
		return is_number(value) &&
		    floorl(number(value)) == number(value);
	if (str_is(name, "number"))
		return is_number(value);
	return !is_number(value) && str_is(name, json_type_to_name(type));
}

static bool
fits_type(struct check *check, json_object *schema, json_object *value)
{
	json_object *type = value_at(schema, "type");

	if (type == NULL || is_type(value, value_string(type, "")))
		return true;
	/* OpenAPI's spelling, which generated servers keep. */
	if (value == NULL &&
	    json_object_get_boolean(value_at(schema, "nullable")))
		return true;
	for (size_t i = 0; i < value_length(type, ""); i++)
		if (is_type(value, value_string(value_item(type, "", i), "")))
			return true;
	return refuse_by(check, type, "must be of type");
}

static bool
fits_choices(struct check *check, json_object *schema, json_object *value)
{
	json_object *choices = value_at(schema, "enum");

	if (has(schema, "const") &&
	    !equal(check, value_at(schema, "const"), value))
		return refuse_by(check, value_at(schema, "const"), "must be");
	if (!json_object_is_type(choices, json_type_array))
		return true;
	for (size_t i = 0; i < value_length(choices, ""); i++)
		if (equal(check, value_item(choices, "", i), value))
			return true;
	return refuse_by(check, choices, "must be one of");
}

/* Draft 4 has a flag beside the bound, and later ones a bound of its own. */
static bool
fits_bound(struct check *check, json_object *bound, json_object *exclusive,
    long double value, int sign)
{
	if (json_object_is_type(exclusive, json_type_boolean))
		exclusive = json_object_get_boolean(exclusive) ? bound : NULL;
	if (is_number(exclusive) && sign * value <= sign * number(exclusive))
		return refuse_by(check, exclusive,
		    sign > 0 ? "must be more than" : "must be less than");
	if (is_number(bound) && sign * value < sign * number(bound))
		return refuse_by(check, bound,
		    sign > 0 ? "must be at least" : "must be at most");
	return true;
}

static bool
fits_number(struct check *check, json_object *schema, json_object *value)
{
	json_object *unit = value_at(schema, "multipleOf");

	if (!is_number(value))
		return true;
	if (is_number(unit) && number(unit) > 0) {
		long double count = number(value) / number(unit);

		/* In binary, 0.3 is not quite three times 0.1. */
		if (fabsl(count - roundl(count)) > fabsl(count) * 1e-15L)
			return refuse_by(check, unit, "must be a multiple of");
	}
	return fits_bound(check, value_at(schema, "minimum"),
		   value_at(schema, "exclusiveMinimum"), number(value), 1) &&
	    fits_bound(check, value_at(schema, "maximum"),
		value_at(schema, "exclusiveMaximum"), number(value), -1);
}

static bool
fits_count(struct check *check, json_object *least, json_object *most,
    size_t count, const char *things)
{
	if (is_number(least) && count < number(least))
		return refuse(check, "must have at least %.0Lf %s",
		    number(least), things);
	if (is_number(most) && count > number(most))
		return refuse(
		    check, "must have at most %.0Lf %s", number(most), things);
	return true;
}

/* 1 if it matches, 0 if it does not, and -1 if that cannot be told. */
static int
search(struct check *check, struct str pattern, struct str text)
{
	pcre2_match_context *limits;
	pcre2_match_data *data;
	pcre2_code *code;
	PCRE2_SIZE offset;
	int result;

	if (!spend(check, MATCH_COST) ||
	    (code = pcre2_compile((PCRE2_SPTR)pattern.ptr, pattern.len,
		 PCRE2_UTF | PCRE2_ALT_BSUX | PCRE2_DOLLAR_ENDONLY |
		     PCRE2_ALLOW_EMPTY_CLASS | PCRE2_NEVER_BACKSLASH_C,
		 &result, &offset, NULL)) == NULL)
		return -1;
	if ((limits = pcre2_match_context_create(NULL)) == NULL ||
	    (data = pcre2_match_data_create(1, NULL)) == NULL)
		fatal("out of memory");
	pcre2_set_match_limit(limits, MATCH_STEPS_MAX);
	result = pcre2_match(
	    code, (PCRE2_SPTR)text.ptr, text.len, 0, 0, data, limits);
	pcre2_match_data_free(data);
	pcre2_match_context_free(limits);
	pcre2_code_free(code);
	if (result == PCRE2_ERROR_MATCHLIMIT)
		spend(check, SCHEMA_STEPS_MAX / 10);
	return result >= 0 ? 1 : result == PCRE2_ERROR_NOMATCH ? 0 : -1;
}

static bool
fits_string(struct check *check, json_object *schema, json_object *value)
{
	struct str text = value_string(value, "");
	struct str pattern = value_string(schema, "pattern");
	size_t characters = 0;

	if (!json_object_is_type(value, json_type_string))
		return true;
	for (size_t i = 0; i < text.len; i++)
		characters += (text.ptr[i] & 0xc0) != 0x80;
	spend(check, text.len / KIB);
	if (pattern.len > 0 && search(check, pattern, text) == 0)
		return refuse_by(
		    check, value_at(schema, "pattern"), "must match");
	return fits_count(check, value_at(schema, "minLength"),
	    value_at(schema, "maxLength"), characters, "characters");
}

static bool
are_unique(struct check *check, json_object *array)
{
	for (size_t i = 1; i < value_length(array, "") && spend(check, 1); i++)
		for (size_t j = 0; j < i; j++)
			if (equal(check, value_item(array, "", i),
				value_item(array, "", j)))
				return refuse(check, "must not repeat an item");
	return true;
}

static bool
fits_contains(struct check *check, json_object *schema, json_object *array)
{
	json_object *least = value_at(schema, "minContains");
	size_t count = 0;

	for (size_t i = 0; i < value_length(array, ""); i++)
		count += fits(check, value_at(schema, "contains"),
		    value_item(array, "", i));
	if (count == 0 && !is_number(least))
		return refuse_by(check, value_at(schema, "contains"),
		    "must have an item that fits");
	return fits_count(check, least, value_at(schema, "maxContains"), count,
	    "items that fit \"contains\"");
}

static bool
fits_array(struct check *check, json_object *schema, json_object *value)
{
	json_object *first = value_at(schema, "prefixItems");
	json_object *rest = value_at(schema, "items");
	size_t count = value_length(value, ""), end = check->path.len;
	bool good = true;

	if (!json_object_is_type(value, json_type_array))
		return true;
	if (json_object_is_type(rest, json_type_array)) {
		first = rest;
		rest = value_at(schema, "additionalItems");
	}
	for (size_t i = 0; good && i < count; i++) {
		buf_printf(&check->path, "[%zu]", i);
		good = fits(check,
		    i < value_length(first, "") ? value_item(first, "", i) :
						  rest,
		    value_item(value, "", i));
		buf_truncate(&check->path, end);
	}
	return good &&
	    fits_count(check, value_at(schema, "minItems"),
		value_at(schema, "maxItems"), count, "items") &&
	    (!json_object_get_boolean(value_at(schema, "uniqueItems")) ||
		are_unique(check, value)) &&
	    (!has(schema, "contains") || fits_contains(check, schema, value));
}

static bool
has_all(struct check *check, json_object *names, json_object *object)
{
	for (size_t i = 0; i < value_length(names, "") && spend(check, 1);
	     i++) {
		json_object *name = value_item(names, "", i);

		if (json_object_is_type(name, json_type_string) &&
		    !has(object, json_object_get_string(name)))
			return refuse_by(check, name, "must have");
	}
	return true;
}

static bool
fits_member(struct check *check, json_object *schema, const char *name,
    json_object *value)
{
	json_object *named = value_object(schema, "properties");
	json_object *patterns = value_object(schema, "patternProperties");
	bool known = has(named, name);
	json_object_iter at;

	if (known && !fits(check, json_object_object_get(named, name), value))
		return false;
	if (patterns != NULL)
		json_object_object_foreachC(patterns, at)
		{
			int found =
			    search(check, str_from(at.key), str_from(name));

			if (found == 1 && !fits(check, at.val, value))
				return false;
			known |= found != 0;
		}
	return known ||
	    fits(check, value_at(schema, "additionalProperties"), value);
}

static bool
fits_name(struct check *check, json_object *schema, const char *name)
{
	json_object *text = json_object_new_string(name);
	bool good = fits(check, schema, text);

	json_object_put(text);
	return good || refuse_by(check, schema, "needs a name that fits");
}

/* What the presence of one member demands of the whole object. */
static bool
fits_dependents(struct check *check, json_object *schema, const char *name,
    json_object *object)
{
	static const char *const tables[] = { "dependentRequired",
		"dependentSchemas", "dependencies" };

	for (size_t i = 0; i < NITEMS(tables); i++) {
		json_object *demand = json_object_object_get(
		    value_object(schema, tables[i]), name);

		if (demand != NULL &&
		    (!has_all(check, demand, object) ||
			!fits(check, demand, object)))
			return false;
	}
	return true;
}

static bool
fits_object(struct check *check, json_object *schema, json_object *value)
{
	json_object *names = value_at(schema, "propertyNames");
	size_t end = check->path.len;
	json_object_iter at;

	if (!json_object_is_type(value, json_type_object))
		return true;
	if (!has_all(check, value_at(schema, "required"), value))
		return false;
	json_object_object_foreachC(value, at)
	{
		bool good;

		buf_printf(
		    &check->path, "%s%.128s", end > 0 ? "." : "", at.key);
		good = fits_member(check, schema, at.key, at.val) &&
		    (names == NULL || fits_name(check, names, at.key));
		buf_truncate(&check->path, end);
		if (!good || !fits_dependents(check, schema, at.key, value))
			return false;
	}
	return fits_count(check, value_at(schema, "minProperties"),
	    value_at(schema, "maxProperties"),
	    (size_t)json_object_object_length(value), "members");
}

/* If none fits, the error gives each one's fault. */
static size_t
count_fitting(struct check *check, json_object *choices, json_object *value)
{
	struct buf faults = { 0 };
	size_t count = 0;

	for (size_t i = 0; i < value_length(choices, ""); i++)
		if (fits(check, value_item(choices, "", i), value))
			count++;
		else if (faults.len < SCHEMA_ERROR_MAX)
			buf_printf(&faults, "%s%s",
			    faults.len > 0 ? ", or " : "",
			    buf_text(&check->error));
	buf_free(&check->error);
	check->error = faults;
	return count;
}

static bool
fits_logic(struct check *check, json_object *schema, json_object *value)
{
	json_object *any = value_at(schema, "anyOf");
	json_object *one = value_at(schema, "oneOf");
	size_t count;

	for (size_t i = 0; i < value_length(schema, "allOf"); i++)
		if (!fits(check, value_item(schema, "allOf", i), value))
			return false;
	if (value_length(any, "") > 0 && count_fitting(check, any, value) == 0)
		return false;
	if (value_length(one, "") > 0 &&
	    (count = count_fitting(check, one, value)) != 1)
		return count > 1 &&
		    refuse_by(check, one, "must fit only one of");
	if (value_at(schema, "not") != NULL &&
	    fits(check, value_at(schema, "not"), value))
		return refuse_by(
		    check, value_at(schema, "not"), "must not fit");
	return !has(schema, "if") ||
	    fits(check,
		value_at(schema,
		    fits(check, value_at(schema, "if"), value) ? "then" :
								 "else"),
		value);
}

/* A JSON pointer in a URI's fragment has its own escapes, and the URI's. */
static void
unescape_step(struct buf *out, struct str step)
{
	for (size_t i = 0; i < step.len; i++) {
		struct str rest = str_slice(step, i, step.len);

		if (str_starts(rest, "~0") || str_starts(rest, "~1")) {
			buf_add_byte(out, step.ptr[++i] == '0' ? '~' : '/');
		} else if (rest.len > 2 && rest.ptr[0] == '%' &&
		    isxdigit((unsigned char)rest.ptr[1]) &&
		    isxdigit((unsigned char)rest.ptr[2])) {
			char digits[] = { rest.ptr[1], rest.ptr[2], '\0' };

			buf_add_byte(out, (int)strtol(digits, NULL, 16));
			i += 2;
		} else {
			buf_add_byte(out, step.ptr[i]);
		}
	}
}

static bool
fits_reference(struct check *check, json_object *schema, json_object *value)
{
	struct str rest = value_string(schema, "$ref"), step;
	json_object *target = check->root;
	struct buf name = { 0 };
	uint64_t index;

	if (!str_split(&rest, '/', &step) || !str_is(step, "#"))
		return true;
	while (target != NULL && str_split(&rest, '/', &step)) {
		buf_truncate(&name, 0);
		unescape_step(&name, step);
		if (has(target, buf_text(&name)))
			target =
			    json_object_object_get(target, buf_text(&name));
		else
			target = str_number(step, &index) ?
			    value_item(target, "", index) :
			    NULL;
	}
	buf_free(&name);
	return fits(check, target, value);
}

/* A schema that is absent, or is no schema, takes everything. */
static bool
fits(struct check *check, json_object *schema, json_object *value)
{
	static keywords *const groups[] = { fits_reference, fits_type,
		fits_choices, fits_number, fits_string, fits_array, fits_object,
		fits_logic };
	bool good = true;

	check->exhausted |= check->depth == SCHEMA_DEPTH_MAX;
	if (!spend(check, 1))
		return false;
	if (json_object_is_type(schema, json_type_boolean))
		return json_object_get_boolean(schema) ||
		    refuse(check, "must not be given");
	if (!json_object_is_type(schema, json_type_object))
		return true;
	check->depth++;
	for (size_t i = 0; good && i < NITEMS(groups); i++)
		good = groups[i](check, schema, value);
	check->depth--;
	return good;
}

bool
schema_validate(struct str schema, struct str instance, struct buf *error)
{
	json_object *value =
	    value_parse_within(instance, ITEMS_MAX, NESTING_MAX);
	struct check check = { .root = value_parse_within(
				   schema, ITEMS_MAX, NESTING_MAX) };
	bool parsed = value != NULL && check.root != NULL;
	bool good = parsed && fits(&check, check.root, value);

	if (!parsed || check.exhausted)
		buf_add_text(error,
		    "the arguments cannot be checked: they or the tool's schema are too large or too deeply nested");
	else if (!good)
		buf_add_str(
		    error, utf8_head(buf_str(&check.error), SCHEMA_ERROR_MAX));
	json_object_put(check.root);
	json_object_put(value);
	buf_free(&check.path);
	buf_free(&check.error);
	return good && !check.exhausted;
}
