/*
 * A value is a placeholder if it is a variable, a mask, or words for "secret".
 */
#include <ctype.h>

#include "lib/text/placeholder.h"

/* Anything longer is taken for a secret, so a scan of any text stays linear. */
#define PLACEHOLDER_MAX 256

static const char *const words[] = { "a", "access", "actual", "api", "api03",
	"app", "auth", "bot", "change", "changeme", "database", "db", "example",
	"goes", "here", "id", "insert", "key", "me", "my", "mypassword", "own",
	"pass", "passwd", "password", "personal", "placeholder", "pw", "pwd",
	"redacted", "replace", "the", "this", "token", "user", "with", "your",
	"yourpassword" };

static bool
is_made_of(struct str text, const char *bytes)
{
	for (size_t i = 0; i < text.len; i++)
		if (!str_has_byte(str_from(bytes), text.ptr[i]))
			return false;
	return true;
}

static bool
has(struct str text, const char *part)
{
	return str_find(text, str_from(part)) != STR_NONE;
}

/* The forms of shells, template languages, printf and build tools. */
static bool
is_variable(struct str value)
{
	return str_starts(value, "$") || str_starts(value, "{") ||
	    has(value, "${") || has(value, "#{") || has(value, "{{") ||
	    (str_starts(value, "%") &&
		(value.len == 2 || str_starts(value, "%{") ||
		    str_ends(value, "%") || str_ends(value, "$s"))) ||
	    (str_starts(value, "@") && str_ends(value, "@"));
}

/* The name of a variable, as in POSTGRES_PASSWORD. */
static bool
is_name(struct str value)
{
	return is_made_of(value, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_") &&
	    (has(value, "_PASS") || has(value, "_TOKEN") ||
		has(value, "_KEY") || has(value, "_SECRET"));
}

static bool
is_stock_word(struct str word)
{
	for (size_t i = 0; i < NITEMS(words); i++)
		if (str_is_nocase(word, words[i]))
			return true;
	return is_made_of(word, "xX");
}

static bool
is_stock_phrase(struct str value)
{
	/* After "your", any service's name may follow. */
	bool is_yours = str_is_nocase(str_slice(value, 0, 5), "your-") ||
	    str_is_nocase(str_slice(value, 0, 5), "your_");

	for (size_t start = 0, end = 0; start < value.len; start = ++end) {
		bool has_digit = false;

		while (end < value.len &&
		    !str_has_byte(STR("-_.*"), value.ptr[end]))
			has_digit |=
			    isdigit((unsigned char)value.ptr[end++]) != 0;
		if (!is_stock_word(str_slice(value, start, end)) &&
		    (!is_yours || has_digit))
			return false;
	}
	return true;
}

bool
placeholder_is(struct str value)
{
	return value.len <= PLACEHOLDER_MAX &&
	    (is_variable(value) || is_name(value) || is_stock_phrase(value));
}
