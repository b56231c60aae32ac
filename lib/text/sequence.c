/*
 * Emoji and several scripts are spelt with invisible characters.  One such
 * character is accepted, and only beside a visible one that can use it, so a
 * run of them is never accepted and ASCII text cannot carry any.
 */
#include "lib/text/sequence.h"
#include "lib/text/utf8.h"

#define ZERO_WIDTH_SPACE 0x200b
#define NON_JOINER 0x200c
#define JOINER 0x200d
#define TEXT_STYLE 0xfe0e
#define EMOJI_STYLE 0xfe0f
#define KEYCAP 0x20e3
#define BLACK_FLAG 0x1f3f4

enum use {
	USE_EMOJI = 1 << 0,
	USE_JOINERS = 1 << 1,    /* they choose a letter's shape */
	USE_WORD_BREAK = 1 << 2, /* words have no spaces between them */
	USE_MARKS = 1 << 3,      /* written from right to left */
	USE_MONGOLIAN = 1 << 4,
	USE_IDEOGRAPH = 1 << 5
};

static const struct {
	uint32_t first, last;
	unsigned uses;
} blocks[] = {
	{ 0x00a9, 0x00a9, USE_EMOJI },
	{ 0x00ae, 0x00ae, USE_EMOJI },
	{ 0x0590, 0x08ff, USE_JOINERS | USE_MARKS }, /* Hebrew to Arabic */
	{ 0x0900, 0x0dff, USE_JOINERS },             /* Devanagari to Sinhala */
	{ 0x0e00, 0x0fff, USE_WORD_BREAK },          /* Thai, Lao, Tibetan */
	{ 0x1000, 0x109f, USE_JOINERS | USE_WORD_BREAK }, /* Myanmar */
	{ 0x1780, 0x17ff, USE_JOINERS | USE_WORD_BREAK }, /* Khmer */
	{ 0x1800, 0x18af, USE_JOINERS | USE_MONGOLIAN },
	{ 0x203c, 0x203c, USE_EMOJI },
	{ 0x2049, 0x2049, USE_EMOJI },
	{ 0x2100, 0x2bff, USE_EMOJI },
	{ 0x3030, 0x3030, USE_EMOJI },
	{ 0x303d, 0x303d, USE_EMOJI },
	{ 0x3297, 0x3299, USE_EMOJI },
	{ 0x3400, 0x9fff, USE_IDEOGRAPH },
	{ 0xfb1d, 0xfdff, USE_JOINERS | USE_MARKS }, /* presentation forms */
	{ 0xfe70, 0xfefc, USE_JOINERS | USE_MARKS },
	{ 0x1f000, 0x1faff, USE_EMOJI },
	{ 0x20000, 0x323af, USE_IDEOGRAPH },
};

/* Tags can spell any text, so only the three flags that use them pass. */
static const char *const flag_tags[] = {
	"\U000e0067\U000e0062\U000e0065\U000e006e\U000e0067\U000e007f",
	"\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f",
	"\U000e0067\U000e0062\U000e0077\U000e006c\U000e0073\U000e007f",
};

static bool
uses(uint32_t code, enum use use)
{
	for (size_t i = 0; i < NITEMS(blocks) && code >= blocks[i].first; i++)
		if (code <= blocks[i].last)
			return (blocks[i].uses & use) && !utf8_is_hidden(code);
	return false;
}

/* The character at an offset, or 0. */
static uint32_t
code_at(struct str text, size_t at)
{
	uint32_t code = 0;

	utf8_decode(str_slice(text, at, text.len), &code);
	return code;
}

static bool
belongs(uint32_t base, uint32_t code, uint32_t next)
{
	switch (code) {
	case EMOJI_STYLE:
		if (base == '#' || base == '*' || (base >= '0' && base <= '9'))
			return next == KEYCAP;
		return uses(base, USE_EMOJI);
	case TEXT_STYLE:
		return uses(base, USE_EMOJI);
	case JOINER:
		return uses(base, USE_JOINERS) ||
		    (uses(base, USE_EMOJI) && uses(next, USE_EMOJI));
	case NON_JOINER:
		/* Persian also puts one between a Latin word and its suffix. */
		return uses(base, USE_JOINERS) ||
		    (base > ' ' && uses(next, USE_JOINERS));
	case ZERO_WIDTH_SPACE:
		return uses(base, USE_WORD_BREAK) && uses(next, USE_WORD_BREAK);
	}
	if (code >= 0x180b && code <= 0x180f)
		return uses(base, USE_MONGOLIAN);
	/* The first few selectors pick the forms that Japanese names use. */
	return ((code >= 0xfe00 && code <= 0xfe02) ||
		   (code >= 0xe0100 && code <= 0xe010f)) &&
	    uses(base, USE_IDEOGRAPH);
}

size_t
sequence_length(uint32_t base, struct str text)
{
	uint32_t code = 0;
	size_t len = utf8_decode(text, &code);

	for (size_t i = 0; base == BLACK_FLAG && i < NITEMS(flag_tags); i++)
		if (str_starts(text, flag_tags[i]))
			return str_from(flag_tags[i]).len;
	if (!belongs(base, code, code_at(text, len)))
		return 0;
	/* An emoji may have a style and then be joined.  Each takes 3 bytes. */
	if (code == EMOJI_STYLE && code_at(text, 3) == JOINER &&
	    belongs(base, JOINER, code_at(text, 6)))
		return 6;
	return len;
}

size_t
sequence_mark_length(uint32_t base, struct str text)
{
	uint32_t code = 0;
	size_t len = utf8_decode(text, &code);

	if (code != 0x061c && code != 0x200e && code != 0x200f)
		return 0;
	return uses(base, USE_MARKS) || uses(code_at(text, len), USE_MARKS) ?
	    len :
	    0;
}
