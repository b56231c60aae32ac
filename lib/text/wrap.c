/*
 * Preparing text for the model.  A block is
 *
 *	<agentd:KIND source="SOURCE">
 *	text
 *	</agentd:KIND>
 *
 * and within text, a "<" that would begin such a tag is written \x3c.
 */
#include <ctype.h>
#include <string.h>

#include "lib/text/utf8.h"
#include "lib/text/wrap.h"

#define CAP_NOTICE_ROOM 256

static const char *const tags[] = {
	[WRAP_USER] = "user_input",
	[WRAP_RESULT] = "tool_result",
	[WRAP_EXTERNAL] = "external_document",
	[WRAP_INSTRUCTIONS] = "instructions",
	[WRAP_NOTE] = "note",
};

/* The length of a sequence that sets colours or clears the line, or 0. */
static size_t
colour_length(struct str text)
{
	size_t at = 2;

	if (!str_starts(text, "\033["))
		return 0;
	while (at < text.len && str_has_byte(STR("0123456789;:"), text.ptr[at]))
		at++;
	return at < text.len && str_has_byte(STR("mK"), text.ptr[at]) ? at + 1 :
									0;
}

void
wrap_uncolour(struct buf *out, struct str text)
{
	if (!str_has_byte(text, '\033') && !str_has_byte(text, '\r')) {
		buf_add_str(out, text);
		return;
	}
	while (text.len > 0) {
		size_t length = colour_length(text);

		if (length == 0) {
			bool lone =
			    text.ptr[0] == '\r' && !str_starts(text, "\r\n");

			for (length = 1; length < text.len &&
			     text.ptr[length] != '\033' &&
			     text.ptr[length] != '\r';)
				length++;
			buf_add_byte(out, lone ? '\n' : text.ptr[0]);
			buf_add_str(out, str_slice(text, 1, length));
		}
		text = str_slice(text, length, text.len);
	}
}

bool
wrap_cap(struct buf *text, size_t max)
{
	if (text->len <= max)
		return false;

	size_t half = (max - CAP_NOTICE_ROOM) / 2;
	struct str head = utf8_head(buf_str(text), half);
	struct str tail = utf8_tail(buf_str(text), half);
	struct buf out = { 0 };

	/* Half of a CRLF would be a lone CR. */
	buf_add_str(&out,
	    str_slice(head, 0, head.len - (str_ends(head, "\r") ? 1 : 0)));
	buf_printf(&out,
	    "\n[... the middle is cut. To see it, ask for a smaller part, or "
	    "send the output to a file and read that in parts ...]\n");
	buf_add_str(&out, tail);
	buf_free(text);
	*text = out;
	return true;
}

/* Whether what follows a "<" could be read as one of our tags. */
static bool
names_tag(struct str text)
{
	size_t at = 0;

	while (at < text.len &&
	    (text.ptr[at] == '/' || isspace((unsigned char)text.ptr[at])))
		at++;
	return str_is_nocase(
	    str_slice(text, at, at + strlen("agentd")), "agentd");
}

static void
add_defused(struct buf *out, struct str text)
{
	const char *end = text.ptr + text.len, *copied = text.ptr, *p = copied;

	while ((p = memchr(p, '<', (size_t)(end - p))) != NULL) {
		p++;
		if (!names_tag((struct str){ p, (size_t)(end - p) }))
			continue;
		buf_add(out, copied, (size_t)(p - 1 - copied));
		buf_add_text(out, "\\x3c");
		copied = p;
	}
	buf_add(out, copied, (size_t)(end - copied));
}

static void
add_source(struct buf *out, struct str source)
{
	buf_add_text(out, " source=\"");
	for (size_t i = 0; i < source.len && i < WRAP_SOURCE_MAX; i++) {
		unsigned char c = (unsigned char)source.ptr[i];

		if (c < ' ' || c > '~' || c == '"' || c == '<' || c == '>')
			buf_printf(out, "%%%02X", c);
		else
			buf_add_byte(out, c);
	}
	buf_add_byte(out, '"');
}

void
wrap_block(
    struct buf *out, enum wrap_kind kind, struct str source, struct str text)
{
	buf_printf(out, "%s<agentd:%s", out->len > 0 ? "\n" : "", tags[kind]);
	if (source.len > 0)
		add_source(out, source);
	buf_add_text(out, ">\n");
	if (text.len > 0)
		add_defused(out, text);
	buf_printf(out, "%s</agentd:%s>",
	    text.len == 0 || str_ends(text, "\n") ? "" : "\n", tags[kind]);
}
