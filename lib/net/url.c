/* Parse, resolve and rebuild URLs, and normalise their paths. */
#include <stdlib.h>
#include <string.h>

#include "lib/net/url.h"

static const char too_long[] = "it is longer than 4096 bytes";

/* The length of the start of text that has no byte of the set. */
static size_t
span_until(struct str text, const char *set)
{
	size_t i = 0;

	while (i < text.len &&
	    (text.ptr[i] == '\0' || strchr(set, text.ptr[i]) == NULL))
		i++;
	return i;
}

static struct str
take_until(struct str *rest, const char *set)
{
	struct str head = str_slice(*rest, 0, span_until(*rest, set));

	*rest = str_slice(*rest, head.len, rest->len);
	return head;
}

static bool
is_control(int c)
{
	return c < ' ' || c == 0x7f;
}

static bool
is_unreserved(int c)
{
	return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') ||
	    (c >= '0' && c <= '9') || (c != 0 && strchr("-._~", c) != NULL);
}

/* The byte that a %XX at this offset stands for, or -1. */
static int
escape_at(struct str text, size_t at)
{
	char digits[3] = { 0 };

	if (text.len - at < 3 || text.ptr[at] != '%')
		return -1;
	memcpy(digits, text.ptr + at + 1, 2);
	if (strspn(digits, "0123456789abcdefABCDEF") != 2)
		return -1;
	return (int)strtol(digits, NULL, 16);
}

/* Append a path or query with the escapes that it needs, and no others. */
static void
add_escaped(struct buf *out, struct str text)
{
	for (size_t i = 0; i < text.len; i++) {
		int c = (unsigned char)text.ptr[i];
		int escaped = escape_at(text, i);
		bool plain;

		if (escaped >= 0) {
			c = escaped;
			i += 2;
			plain = is_unreserved(c);
		} else {
			plain = c > ' ' && c < 0x7f &&
			    strchr("\"#%<>\\^`{|}", c) == NULL;
		}
		if (plain)
			buf_add_byte(out, c);
		else
			buf_printf(out, "%%%02X", (unsigned)c);
	}
}

/*
 * Append a path that starts with /, less its dot segments, and less its empty
 * ones if squeeze is set.  False if it tried to climb above the root.
 */
static bool
add_without_dots(struct buf *out, struct str path, bool squeeze)
{
	size_t root = out->len;
	bool inside = true;

	while (path.len > 0) {
		struct str segment;

		path = str_slice(path, 1, path.len);
		segment = take_until(&path, "/");
		if (str_is(segment, "..")) {
			size_t end = out->len;

			inside = inside && end > root;
			while (end > root && out->ptr[--end] != '/')
				continue;
			buf_truncate(out, end);
		} else if (!str_is(segment, ".") &&
		    (segment.len > 0 || !squeeze)) {
			buf_add_byte(out, '/');
			buf_add_str(out, segment);
			continue;
		}
		if (path.len == 0)
			buf_add_byte(out, '/');
	}
	if (out->len == root)
		buf_add_byte(out, '/');
	return inside;
}

/* Set the path and query from text, which follows folder. */
static const char *
set_target(struct url *url, struct str folder, struct str text)
{
	struct buf joined = { 0 }, path = { 0 }, query = { 0 }, origin = { 0 };
	const char *error = NULL;

	buf_add_str(&joined, folder);
	add_escaped(&joined, take_until(&text, "?#"));
	add_without_dots(&path, buf_str(&joined), false);
	add_escaped(&query, take_until(&text, "#"));
	url_format_origin(&origin, url);
	if (origin.len + path.len + query.len > URL_MAX) {
		error = too_long;
	} else {
		memcpy(url->path, buf_text(&path), path.len + 1);
		memcpy(url->query, buf_text(&query), query.len + 1);
	}
	buf_free(&joined);
	buf_free(&path);
	buf_free(&query);
	buf_free(&origin);
	return error;
}

/* What follows the scheme's two slashes. */
static const char *
set_location(struct url *url, struct str text)
{
	const char *error = authority_parse(
	    &url->at, take_until(&text, "/?#"), url->tls ? 443 : 80);

	return error != NULL ? error : set_target(url, STR(""), text);
}

static const char *
check_text(struct str text)
{
	if (text.len > URL_MAX)
		return too_long;
	for (size_t i = 0; i < text.len; i++)
		if (is_control((unsigned char)text.ptr[i]))
			return "it has a control character";
	return NULL;
}

const char *
url_parse(struct url *url, struct str text)
{
	const char *error = check_text(text);
	struct str scheme = take_until(&text, ":");

	memset(url, 0, sizeof(*url));
	if (error != NULL)
		return error;
	url->tls = str_is_nocase(scheme, "https");
	if ((!url->tls && !str_is_nocase(scheme, "http")) ||
	    !str_starts(text, "://"))
		return "it must start with http:// or https://";
	return set_location(url, str_slice(text, 3, text.len));
}

const char *
url_resolve(struct url *url, const struct url *base, struct str text)
{
	struct str folder = str_from(base->path);
	const char *error;
	size_t first;

	text = str_trim(text);
	first = span_until(text, ":/?#");
	if (first < text.len && text.ptr[first] == ':')
		return url_parse(url, text);
	*url = *base;
	if ((error = check_text(text)) != NULL)
		return error;
	if (text.len == 0 || text.ptr[0] == '#')
		return NULL;
	if (str_starts(text, "//"))
		return set_location(url, str_slice(text, 2, text.len));
	if (text.ptr[0] == '/')
		folder.len = 0;
	else if (text.ptr[0] != '?')
		while (folder.len > 0 && !str_ends(folder, "/"))
			folder.len--;
	return set_target(url, folder, text);
}

void
url_format_origin(struct buf *out, const struct url *url)
{
	buf_add_text(out, url->tls ? "https://" : "http://");
	authority_format(out, &url->at);
	if (url->at.port == (url->tls ? 443 : 80))
		buf_truncate(out, out->len - strlen(url->tls ? ":443" : ":80"));
}

void
url_format(struct buf *out, const struct url *url)
{
	url_format_origin(out, url);
	buf_add_text(out, url->path);
	buf_add_text(out, url->query);
}

bool
url_same_origin(const struct url *a, const struct url *b)
{
	return a->tls == b->tls && authority_equal(&a->at, &b->at);
}

/* Decode in place, as an eager server might, until nothing is left to. */
static void
decode_fully(struct buf *text)
{
	size_t end = 0;

	for (size_t i = 0; i < text->len; i++) {
		int c;

		text->ptr[end++] = text->ptr[i];
		while (end >= 3 &&
		    (c = escape_at((struct str){ text->ptr, end }, end - 3)) >=
			0) {
			end -= 2;
			text->ptr[end - 1] = (char)c;
		}
	}
	buf_truncate(text, end);
}

/* Why a path with no dot segment left might still lead somewhere else. */
static const char *
check_disguise(struct str path)
{
	struct buf decoded = { 0 };
	struct str rest, segment;
	const char *error;

	buf_add_str(&decoded, path);
	decode_fully(&decoded);
	rest = buf_str(&decoded);
	error = check_text(rest);
	if (str_has_byte(rest, '\\'))
		error = "it has a backslash";
	while (str_split(&rest, '/', &segment)) {
		struct str name = str_trim(take_until(&segment, ";?#"));

		if (str_is(name, ".") || str_is(name, ".."))
			error = "it has a disguised dot segment";
	}
	buf_free(&decoded);
	return error;
}

const char *
url_normal_path(struct buf *out, struct str path)
{
	struct buf escaped = { 0 }, normal = { 0 };
	const char *error = check_text(path);

	if (error != NULL)
		return error;
	if (!str_starts(path, "/") || span_until(path, "?#") < path.len)
		return "it must start with / and have no query";
	add_escaped(&escaped, path);
	if (!add_without_dots(&normal, buf_str(&escaped), true))
		error = "it climbs above /";
	else if (normal.len > URL_MAX)
		error = too_long;
	else if ((error = check_disguise(buf_str(&normal))) == NULL)
		buf_add_str(out, buf_str(&normal));
	buf_free(&escaped);
	buf_free(&normal);
	return error;
}
