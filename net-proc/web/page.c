/* Decide what kind of page a body is, make it text, and cut that into parts. */
#include <ctype.h>

#include "lib/text/utf8.h"
#include "net-proc/web/charset.h"
#include "net-proc/web/page.h"

#define LINE_SEARCH (2 * KIB) /* how far back a part looks for a line's end */

enum kind {
	KIND_HTML,
	KIND_TEXT,
	KIND_UNKNOWN, /* the bytes decide */
	KIND_BINARY
};

/* The first match counts. */
static const struct {
	const char *start;
	const char *end;
	enum kind kind;
} kinds[] = {
	{ "text/html", "", KIND_HTML },
	{ "application/xhtml+xml", "", KIND_HTML },
	{ "text/", "", KIND_TEXT },
	{ "", "json", KIND_TEXT },
	{ "", "xml", KIND_TEXT },
	{ "image/", "", KIND_BINARY },
	{ "audio/", "", KIND_BINARY },
	{ "video/", "", KIND_BINARY },
	{ "font/", "", KIND_BINARY },
	{ "application/", "pdf", KIND_BINARY },
	{ "application/", "zip", KIND_BINARY },
	{ "", "", KIND_UNKNOWN },
};

static enum kind
kind_of(struct str type)
{
	struct buf name = { 0 };
	size_t i = 0;

	type = str_trim(str_slice(type, 0, str_find(type, STR(";"))));
	for (size_t at = 0; at < type.len; at++)
		buf_add_byte(&name, tolower((unsigned char)type.ptr[at]));
	while (!str_starts(buf_str(&name), kinds[i].start) ||
	    !str_ends(buf_str(&name), kinds[i].end))
		i++;
	buf_free(&name);
	return kinds[i].kind;
}

bool
page_type_is_readable(struct str type)
{
	return kind_of(type) != KIND_BINARY;
}

static bool
looks_like_html(struct str body)
{
	body = str_trim(body);
	return str_is_nocase(str_slice(body, 0, 14), "<!doctype html") ||
	    str_is_nocase(str_slice(body, 0, 5), "<html");
}

const char *
page_text(struct buf *out, struct str body, struct str type,
    page_converter *convert_html, void *context)
{
	enum kind kind = kind_of(type);
	struct str label = charset_parameter(type);
	struct buf decoded = { 0 };
	const char *error = NULL;

	if (kind == KIND_UNKNOWN && looks_like_html(body))
		kind = KIND_HTML;
	if (kind == KIND_HTML && label.len == 0)
		label = charset_of_html(body);
	if (!charset_decode(&decoded, body, label))
		buf_add_text(out,
		    "[The page's charset is not supported; some characters may be wrong.]\n");
	if (kind == KIND_HTML)
		error = convert_html(context, out, buf_str(&decoded));
	else if (kind == KIND_BINARY || str_has_byte(buf_str(&decoded), 0))
		error = "it is not text";
	else
		buf_add_str(out, buf_str(&decoded));
	buf_free(&decoded);
	return error;
}

size_t
page_part(struct buf *out, struct str text, size_t offset)
{
	struct str rest = utf8_tail(text, text.len - offset);
	struct str part = utf8_head(rest, PAGE_PART_MAX);
	size_t start = text.len - rest.len, end;

	for (size_t back = 0; part.len < rest.len && back < LINE_SEARCH; back++)
		if (part.ptr[part.len - back - 1] == '\n') {
			part.len -= back;
			break;
		}
	end = start + part.len;
	buf_add_str(out, part);
	if (end < text.len)
		buf_printf(out,
		    "\n[Bytes %zu to %zu of %zu. For the rest, call webfetch again with offset %zu.]\n",
		    start, end, text.len, end);
	return end;
}
