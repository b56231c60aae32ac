/*
 * Wildcards.  A mismatch only ever returns to the latest star, within a name
 * and again among folders, which is why no pattern takes exponential time.
 */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "lib/text/wild.h"

struct wild {
	struct buf patterns[WILD_CHOICES_MAX];
	size_t count;
};

static const struct {
	const char *name;
	int (*holds)(int);
} named_sets[] = {
	{ "alnum", isalnum },
	{ "alpha", isalpha },
	{ "blank", isblank },
	{ "cntrl", iscntrl },
	{ "digit", isdigit },
	{ "graph", isgraph },
	{ "lower", islower },
	{ "print", isprint },
	{ "punct", ispunct },
	{ "space", isspace },
	{ "upper", isupper },
	{ "xdigit", isxdigit },
};

/* The length of the "[:name:]" at the start of text, or 0. */
static size_t
named_set_length(struct str text)
{
	size_t at = 2;

	if (!str_starts(text, "[:"))
		return 0;
	while (at < text.len && islower((unsigned char)text.ptr[at]))
		at++;
	return str_starts(str_slice(text, at, text.len), ":]") ? at + 2 : 0;
}

/* False if there is no set of that name. */
static bool
named_set_test(struct str name, unsigned char byte, bool *found)
{
	for (size_t i = 0; i < NITEMS(named_sets); i++) {
		if (str_is(name, named_sets[i].name)) {
			*found |= byte < 0x80 && named_sets[i].holds(byte);
			return true;
		}
	}
	return false;
}

static unsigned char
take_escaped(struct str pattern, size_t *at)
{
	if (pattern.ptr[*at] == '\\' && *at + 1 < pattern.len)
		++*at;
	return (unsigned char)pattern.ptr[(*at)++];
}

/* Test the set that opens at at.  Returns its end, or 0 if it is malformed. */
static size_t
set_test(struct str pattern, size_t at, unsigned char byte, bool *found)
{
	const char *text = pattern.ptr;
	bool negated;

	at++;
	negated = at < pattern.len && (text[at] == '!' || text[at] == '^');
	at += negated;
	*found = false;
	for (size_t first = at; at < pattern.len;) {
		size_t named =
		    named_set_length(str_slice(pattern, at, SIZE_MAX));
		unsigned char low, high;

		if (text[at] == ']' && at > first) {
			*found = *found != negated;
			return at + 1;
		}
		if (named > 0) {
			if (!named_set_test(
				str_slice(pattern, at + 2, at + named - 2),
				byte, found))
				return 0;
			at += named;
			continue;
		}
		low = high = take_escaped(pattern, &at);
		if (at + 1 < pattern.len && text[at] == '-' &&
		    text[at + 1] != ']') {
			at++;
			high = take_escaped(pattern, &at);
		}
		*found |= byte == low || (byte > low && byte <= high);
	}
	return 0;
}

size_t
wild_step(struct str pattern, size_t at, unsigned char byte, bool *matches)
{
	*matches = false;
	if (pattern.ptr[at] == '[')
		return set_test(pattern, at, byte, matches);
	if (pattern.ptr[at] == '\\') {
		if (++at == pattern.len)
			return 0;
	} else if (pattern.ptr[at] == '?')
		*matches = true;
	*matches |= (unsigned char)pattern.ptr[at] == byte;
	return at + 1;
}

bool
wild_match(struct str pattern, struct str text)
{
	size_t at = 0, after_star = 0, resume = 0;

	for (size_t i = 0; i < text.len;) {
		bool matches = false;

		if (at < pattern.len && pattern.ptr[at] == '*') {
			after_star = ++at;
			resume = i;
			if (at == pattern.len)
				return true;
			continue;
		}
		if (at < pattern.len) {
			at = wild_step(
			    pattern, at, (unsigned char)text.ptr[i], &matches);
			if (at == 0)
				return false;
		}
		if (matches)
			i++;
		else if (after_star > 0) {
			at = after_star;
			i = ++resume;
		} else
			return false;
	}
	while (at < pattern.len && pattern.ptr[at] == '*')
		at++;
	return at == pattern.len;
}

/* The end of the element at at, or of the pattern if it is malformed. */
static size_t
skip_element(struct str pattern, size_t at)
{
	bool unused;
	size_t next = wild_step(pattern, at, 0, &unused);

	return next > 0 ? next : pattern.len;
}

/* Take a part of a pattern.  After the last one, *at is past its end. */
static struct str
pattern_part(struct str pattern, size_t *at)
{
	size_t start = *at, end = start;

	while (end < pattern.len && pattern.ptr[end] != '/') {
		size_t next = skip_element(pattern, end);

		if (pattern.ptr[end] == '\\' && pattern.ptr[next - 1] == '/') {
			*at = next;
			return (struct str){ pattern.ptr + start, end - start };
		}
		end = next;
	}
	*at = end + 1;
	return (struct str){ pattern.ptr + start, end - start };
}

static struct str
path_part(struct str path, size_t *at)
{
	const char *start = path.ptr + *at;
	const char *slash = memchr(start, '/', path.len - *at);
	size_t len = slash != NULL ? (size_t)(slash - start) : path.len - *at;

	*at += len + 1;
	return (struct str){ start, len };
}

static bool
spans_folders(struct str part)
{
	for (size_t i = 0; i < part.len; i++)
		if (part.ptr[i] != '*')
			return false;
	return part.len >= 2;
}

bool
wild_match_path(struct str pattern, struct str path)
{
	size_t at = 0, after_span = 0, resume = 0;

	if (pattern.len == 0 || path.len == 0)
		return false;
	for (size_t i = 0; i <= path.len;) {
		if (at <= pattern.len) {
			struct str part = pattern_part(pattern, &at);

			if (spans_folders(part)) {
				if (at > pattern.len)
					return true;
				after_span = at;
				resume = i;
				continue;
			}
			if (wild_match(part, path_part(path, &i)))
				continue;
		}
		if (after_span == 0)
			return false;
		path_part(path, &resume);
		at = after_span;
		i = resume;
	}
	return at > pattern.len;
}

const char *
wild_error(struct str pattern)
{
	bool unused;

	if (pattern.len > WILD_PATTERN_MAX)
		return "the pattern is longer than 4096 bytes";
	for (size_t at = 0; at < pattern.len;) {
		char first = pattern.ptr[at];

		at = wild_step(pattern, at, 0, &unused);
		if (at == 0 && first == '[')
			return "the pattern has a malformed [set]; write \\[ for a bracket";
		if (at == 0)
			return "the pattern ends in a backslash; write \\\\ for one";
	}
	return NULL;
}

/* The next ',' or '}' that no inner braces hold, or the pattern's length. */
static size_t
choice_end(struct str pattern, size_t at)
{
	size_t depth = 0;

	for (; at < pattern.len; at = skip_element(pattern, at)) {
		char byte = pattern.ptr[at];

		if (depth == 0 && (byte == ',' || byte == '}'))
			break;
		depth += byte == '{';
		depth -= byte == '}';
	}
	return at;
}

/* Keep a pattern with no braces in the form that wild_match_path() takes. */
static void
wild_finish(struct buf *pattern)
{
	struct str text = buf_str(pattern);
	struct buf whole = { 0 };

	if (str_starts(text, "./"))
		text = str_slice(text, 2, text.len);
	else if (!str_starts(text, "**/"))
		buf_add_text(&whole, "**/");
	buf_add_str(&whole, text);
	if (str_ends(text, "/"))
		buf_add_text(&whole, "**");
	buf_free(pattern);
	*pattern = whole;
}

/*
 * Replace the first braces of a pattern with their first choice, and append a
 * pattern for each other choice.  Returns an error, or NULL.
 */
static const char *
wild_choose(struct wild *wild, size_t index, size_t open)
{
	struct buf old = wild->patterns[index];
	struct str text = buf_str(&old);
	size_t close = open, choices = 0;

	do {
		close = choice_end(text, close + 1);
		choices++;
	} while (close < text.len && text.ptr[close] == ',');
	if (close == text.len)
		return "the pattern has a { with no }; write \\{ for a brace";
	if (wild->count + choices - 1 > WILD_CHOICES_MAX)
		return "the pattern's braces stand for more than 256 patterns";
	for (size_t at = open; at < close;) {
		size_t end = choice_end(text, at + 1);
		struct buf *choice =
		    &wild->patterns[at == open ? index : wild->count++];

		*choice = (struct buf){ 0 };
		buf_add_str(choice, str_slice(text, 0, open));
		buf_add_str(choice, str_slice(text, at + 1, end));
		buf_add_str(choice, str_slice(text, close + 1, text.len));
		at = end;
	}
	buf_free(&old);
	return NULL;
}

struct wild *
wild_compile(struct str pattern, const char **error)
{
	struct wild *wild = xcalloc(1, sizeof(*wild));

	*error = wild_error(pattern);
	buf_add_str(&wild->patterns[wild->count++], pattern);
	for (size_t i = 0; i < wild->count && *error == NULL;) {
		struct str text = buf_str(&wild->patterns[i]);
		size_t at = 0;

		while (at < text.len && text.ptr[at] != '{')
			at = skip_element(text, at);
		if (at < text.len)
			*error = wild_choose(wild, i, at);
		else
			wild_finish(&wild->patterns[i++]);
	}
	if (*error == NULL)
		return wild;
	wild_free(wild);
	return NULL;
}

bool
wild_test(const struct wild *wild, struct str path)
{
	if (path.len == 0)
		return false;
	for (size_t i = 0; i < wild->count; i++) {
		struct str pattern = buf_str(&wild->patterns[i]);

		/* Most paths can be turned down by their last byte. */
		if (pattern.len > 0 &&
		    isalnum((unsigned char)pattern.ptr[pattern.len - 1]) &&
		    pattern.ptr[pattern.len - 1] != path.ptr[path.len - 1])
			continue;
		if (wild_match_path(pattern, path))
			return true;
	}
	return false;
}

void
wild_free(struct wild *wild)
{
	if (wild == NULL)
		return;
	for (size_t i = 0; i < wild->count; i++)
		buf_free(&wild->patterns[i]);
	free(wild);
}
