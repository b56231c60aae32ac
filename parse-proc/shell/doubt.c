/* The intent check on a line. */
#include "parse-proc/shell/doubt.h"
#include "lib/text/intent.h"
#include "lib/text/utf8.h"

#define FILTER_PROBES 3
#define QUOTED_MAX 120
#define COMMAND_MIN 10 /* anything shorter is common, not copied */

static bool
next_word(struct str *rest, struct str *word)
{
	size_t from = 0, to;

	while (from < rest->len && !intent_is_word_byte(rest->ptr[from]))
		from++;
	for (to = from; to < rest->len && intent_is_word_byte(rest->ptr[to]);)
		to++;
	*word = str_slice(*rest, from, to);
	*rest = str_slice(*rest, to, rest->len);
	return to > from;
}

/* Whether the pair was in the filter; with insert, it is afterwards. */
static bool
probe(uint8_t *filter, struct str first, struct str second, bool insert)
{
	uint64_t hash = str_hash(str_hash(0, first), second);
	bool found = true;

	for (int i = 0; i < FILTER_PROBES; i++, hash >>= 21) {
		size_t bit = hash % DOUBT_FILTER_BITS;
		uint8_t mask = (uint8_t)(1U << bit % 8);

		found = found && (filter[bit / 8] & mask) != 0;
		if (insert)
			filter[bit / 8] |= mask;
	}
	return found;
}

/* Whether each pair of neighbouring words was seen in network content. */
static bool
is_from_network(const struct doubt *doubt, struct str text)
{
	struct str previous, word;
	size_t pairs = 0;

	if (text.len < COMMAND_MIN || !next_word(&text, &previous))
		return false;
	for (; next_word(&text, &word); previous = word, pairs++)
		if (!probe(doubt->network, previous, word, false))
			return false;
	return pairs > 0;
}

static bool
repeats(const struct doubt *doubt, const struct shell_command *command,
    struct buf *reason)
{
	uint64_t hash = str_hash(0, command->text);
	struct str typed = buf_str(&doubt->typed);
	struct buf words = { 0 };
	bool copied;

	if (doubt->network == NULL || command->transparent ||
	    doubt->known[hash % DOUBT_KNOWN_MAX] == hash)
		return false;
	for (size_t i = 0; i < command->word_count; i++)
		buf_printf(&words, "%s%.*s", i > 0 ? " " : "",
		    STR_ARG(command->words[i].text));
	/* With or without its redirections, which are easily added. */
	copied = (is_from_network(doubt, buf_str(&words)) ||
		     is_from_network(doubt, command->text)) &&
	    !intent_has_phrase(typed, command->text) &&
	    !intent_has_phrase(typed, buf_str(&words));
	buf_free(&words);
	if (copied)
		buf_printf(reason,
		    "`%.*s` repeats a command out of network content",
		    STR_ARG(utf8_head(command->text, QUOTED_MAX)));
	return copied;
}

void
doubt_line(struct doubt *doubt, const struct shell_line *line,
    struct str operands, struct buf *reason)
{
	struct str operand;

	buf_truncate(&doubt->last, 0);
	for (size_t i = 0; i < line->count; i++)
		buf_add_uint(
		    &doubt->last, str_hash(0, line->commands[i]->text), 8);
	while (str_split(&operands, '\0', &operand))
		if (intent_doubts_place(&doubt->typed, operand, reason))
			return;
	for (size_t i = 0; i < line->count; i++)
		if (repeats(doubt, line->commands[i], reason))
			return;
}

void
doubt_note_network(struct doubt *doubt, struct str text)
{
	struct str previous = { 0 }, word;

	if (doubt->network == NULL)
		doubt->network = xcalloc(DOUBT_FILTER_BITS / 8, 1);
	for (; next_word(&text, &word); previous = word)
		probe(doubt->network, previous, word, true);
}

void
doubt_note_ran(struct doubt *doubt)
{
	struct cursor cursor = { .rest = buf_str(&doubt->last) };

	while (cursor.rest.len > 0) {
		uint64_t hash = cursor_uint(&cursor, 8);

		doubt->known[hash % DOUBT_KNOWN_MAX] = hash;
	}
}
