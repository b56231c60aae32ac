/*
 * The model is shown a hidden character as an escape, and may copy that into a
 * write.  But source code has the same spellings, so an escape is taken for its
 * character only if the model quoted it for one, or if the file would lose such
 * characters and gain such escapes.
 */
#include <stdlib.h>

#include "lib/text/escape.h"
#include "lib/text/utf8.h"
#include "lib/tools/edit_private.h"

/* Hidden characters lie below U+20000, or in the 4096 from U+E0000. */
#define SLOTS 0x21000
#define SLOT(code) ((code) < 0x20000 ? (code) : (code)-0xc0000)

enum text {
	TEXT_OLD,
	TEXT_NEW,
	TEXT_QUOTED,
	TEXT_WRITTEN,
	TEXT_COUNT
};

/* For one escape, how often each text has it. */
struct tally {
	uint32_t literal[TEXT_COUNT];
	uint32_t shown[TEXT_COUNT]; /* literal, or standing for a character */
};

/* The next escape in text, and its code.  Empty if there is none. */
static struct str
next_escape(struct str *rest, uint32_t *code)
{
	size_t at;

	while ((at = str_find(*rest, STR("\\"))) != STR_NONE) {
		struct str escape = str_slice(*rest, at, rest->len);

		escape.len = escape_parse(escape, code);
		*rest = str_slice(
		    *rest, at + (escape.len > 0 ? escape.len : 1), rest->len);
		if (escape.len > 0)
			return escape;
	}
	return STR("");
}

/* The "<" of one of agentd's own tags is shown as \x3c (wrap.c). */
static uint32_t
count_tags(struct str text)
{
	uint32_t count = 0;
	struct str piece;

	str_split(&text, '<', &piece);
	while (str_split(&text, '<', &piece))
		count +=
		    str_starts(piece, "agentd") || str_starts(piece, "/agentd");
	return count;
}

static void
count(struct tally *tallies, enum text which, struct str text)
{
	struct buf shown = { 0 };
	uint32_t code;

	escape_reveal(&shown, text);
	tallies['<'].shown[which] += count_tags(text);
	while (next_escape(&text, &code).len > 0)
		tallies[SLOT(code)].literal[which]++;
	for (text = buf_str(&shown); next_escape(&text, &code).len > 0;)
		tallies[SLOT(code)].shown[which]++;
	buf_free(&shown);
}

static uint32_t
characters(const struct tally *tally, enum text which)
{
	return tally->shown[which] - tally->literal[which];
}

/* A model that sent the character too knows the two apart. */
static bool
stands_for_character(const struct tally *tally)
{
	bool was_quoted = tally->literal[TEXT_QUOTED] > 0 &&
	    tally->literal[TEXT_OLD] == 0 && characters(tally, TEXT_OLD) > 0;
	bool is_lost =
	    characters(tally, TEXT_NEW) < characters(tally, TEXT_OLD);

	return (was_quoted || is_lost) &&
	    tally->literal[TEXT_NEW] > tally->literal[TEXT_OLD] &&
	    characters(tally, TEXT_QUOTED) + characters(tally, TEXT_WRITTEN) ==
	    0;
}

static void
restore(struct edit *edit, const struct tally *tallies)
{
	struct str rest = buf_str(&edit->content), escape, first = { 0 };
	const char *copied = rest.ptr;
	struct buf out = { 0 };
	uint32_t code;

	while ((escape = next_escape(&rest, &code)).len > 0) {
		if (!stands_for_character(&tallies[SLOT(code)]))
			continue;
		if (tallies[SLOT(code)].literal[TEXT_OLD] > 0) {
			buf_printf(&edit->error,
			    "the file has both the text %.*s and a character that is shown that way, "
			    "and it is unclear which you mean; use edit_file on the parts around them",
			    STR_ARG(escape));
			break;
		}
		buf_add(&out, copied, (size_t)(escape.ptr - copied));
		if (str_starts(escape, "\\x"))
			buf_add_byte(&out, (int)(code & 0xff));
		else
			utf8_encode(&out, code);
		copied = rest.ptr;
		first = first.len > 0 ? first : escape;
	}
	if (first.len > 0) {
		buf_printf(&edit->remarks,
		    "escapes such as %.*s were written as the characters that they stood for\n",
		    STR_ARG(first));
		buf_add(&out, copied, (size_t)(rest.ptr + rest.len - copied));
		buf_set(&edit->content, buf_str(&out));
	}
	buf_free(&out);
}

/* The escape may have come from another file, which cannot be known here. */
static void
remark_on_literal(
    struct edit *edit, const struct tally *tallies, struct str written)
{
	struct str escape;
	uint32_t code;

	while ((escape = next_escape(&written, &code)).len > 0) {
		const struct tally *tally = &tallies[SLOT(code)];

		if (str_starts(escape, "\\u") &&
		    tally->literal[TEXT_OLD] == 0 &&
		    tally->literal[TEXT_NEW] > 0 &&
		    !stands_for_character(tally)) {
			buf_printf(&edit->remarks,
			    "%.*s was written as plain text, not as the character U+%04X\n",
			    STR_ARG(escape), code);
			return;
		}
	}
}

void
edit_unescape(
    struct edit *edit, struct str old, struct str quoted, struct str written)
{
	struct str rest = written;
	struct tally *tallies;
	uint32_t code;

	if (!edit_fits(edit) || next_escape(&rest, &code).len == 0)
		return;
	tallies = xcalloc(SLOTS, sizeof(*tallies));
	count(tallies, TEXT_OLD, old);
	count(tallies, TEXT_NEW, buf_str(&edit->content));
	count(tallies, TEXT_QUOTED, quoted);
	count(tallies, TEXT_WRITTEN, written);
	restore(edit, tallies);
	remark_on_literal(edit, tallies, written);
	free(tallies);
}
