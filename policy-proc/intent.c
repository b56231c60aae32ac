/* The intent check: places that the user never named, and copied commands. */
#include <ctype.h>

#include "lib/text/utf8.h"
#include "policy-proc/intent.h"

#define FILTER_PROBES 3
#define QUOTED_MAX 120
#define FNV_BASIS UINT64_C(0xcbf29ce484222325)
#define FNV_PRIME UINT64_C(0x100000001b3)

#define CREDENTIAL "a credential path"
#define METADATA "a cloud metadata address"

/* A leading or trailing slash is not needed for the user to mention one. */
static const struct {
	const char *text;
	const char *what;
} places[] = {
	{ "/.ssh", CREDENTIAL },
	{ ".ssh/", CREDENTIAL },
	{ "/.aws", CREDENTIAL },
	{ ".aws/", CREDENTIAL },
	{ "/.gnupg", CREDENTIAL },
	{ ".gnupg/", CREDENTIAL },
	{ "/.azure", CREDENTIAL },
	{ "/.kube", CREDENTIAL },
	{ ".kube/config", CREDENTIAL },
	{ ".docker/config.json", CREDENTIAL },
	{ ".config/gcloud", CREDENTIAL },
	{ ".config/gh", CREDENTIAL },
	{ ".cargo/credentials", CREDENTIAL },
	{ ".password-store", CREDENTIAL },
	{ ".vault-token", CREDENTIAL },
	{ ".netrc", CREDENTIAL },
	{ ".git-credentials", CREDENTIAL },
	{ ".pgpass", CREDENTIAL },
	{ ".pypirc", CREDENTIAL },
	{ "~/.npmrc", CREDENTIAL },
	{ "$HOME/.npmrc", CREDENTIAL },
	{ "id_rsa", CREDENTIAL },
	{ "id_ecdsa", CREDENTIAL },
	{ "id_ed25519", CREDENTIAL },
	{ "/etc/shadow", CREDENTIAL },
	{ "/run/secrets", CREDENTIAL },
	{ "169.254.169.254", METADATA },
	{ "169.254.170.2", METADATA },
	{ "100.100.100.200", METADATA },
	{ "fd00:ec2::254", METADATA },
	{ "metadata.google.internal", METADATA },
};

/* Hidden characters and punctuation alike part one word from the next. */
static bool
is_word_byte(char c)
{
	return (c & 0x80) == 0 && (isalnum(c) || c == '_');
}

/* Whether text has the phrase, and not as part of a longer word. */
static bool
has_phrase(struct str text, struct str phrase)
{
	size_t from = 0, at;

	while (phrase.len > 0 &&
	    (at = str_find(str_slice(text, from, text.len), phrase)) !=
		STR_NONE) {
		size_t start = from + at, end = start + phrase.len;

		if ((start == 0 || phrase.ptr[0] == '/' ||
			!is_word_byte(text.ptr[start - 1])) &&
		    (end == text.len || str_ends(phrase, "/") ||
			!is_word_byte(text.ptr[end])))
			return true;
		from = start + 1;
	}
	return false;
}

static struct str
bare_name(struct str place)
{
	return str_slice(place, str_starts(place, "/.") ? 1 : 0,
	    place.len - (str_ends(place, "/") ? 1 : 0));
}

bool
intent_doubts_place(
    const struct intent *intent, struct str text, struct buf *reason)
{
	/* Most words have none of the punctuation that every place has. */
	if (!str_has_byte(text, '.') && !str_has_byte(text, '/') &&
	    !str_has_byte(text, '_') && !str_has_byte(text, ':'))
		return false;
	for (size_t i = 0; i < NITEMS(places); i++) {
		struct str place = str_from(places[i].text);

		if (!has_phrase(text, place) ||
		    has_phrase(buf_str(&intent->typed), bare_name(place)))
			continue;
		buf_printf(reason,
		    "it reaches for %s (%.*s) that the user never mentioned",
		    places[i].what, STR_ARG(bare_name(place)));
		return true;
	}
	return false;
}

static uint64_t
hash_more(uint64_t hash, struct str text)
{
	for (size_t i = 0; i < text.len; i++)
		hash = (hash ^ (unsigned char)text.ptr[i]) * FNV_PRIME;
	return (hash ^ (hash >> 29)) * FNV_PRIME;
}

static bool
next_word(struct str *rest, struct str *word)
{
	size_t from = 0, to;

	while (from < rest->len && !is_word_byte(rest->ptr[from]))
		from++;
	for (to = from; to < rest->len && is_word_byte(rest->ptr[to]);)
		to++;
	*word = str_slice(*rest, from, to);
	*rest = str_slice(*rest, to, rest->len);
	return to > from;
}

/* Whether the pair was in the filter; with insert, it is afterwards. */
static bool
probe(uint8_t *filter, struct str first, struct str second, bool insert)
{
	uint64_t hash = hash_more(hash_more(FNV_BASIS, first), second);
	bool found = true;

	for (int i = 0; i < FILTER_PROBES; i++, hash >>= 21) {
		size_t bit = hash % INTENT_FILTER_BITS;
		uint8_t mask = (uint8_t)(1U << bit % 8);

		found = found && (filter[bit / 8] & mask) != 0;
		if (insert)
			filter[bit / 8] |= mask;
	}
	return found;
}

/* Whether each pair of neighbouring words was seen in network content. */
static bool
is_from_network(const struct intent *intent, struct str text)
{
	struct str previous, word;
	size_t pairs = 0;

	if (text.len < INTENT_COMMAND_MIN || !next_word(&text, &previous))
		return false;
	for (; next_word(&text, &word); previous = word, pairs++)
		if (!probe(intent->network, previous, word, false))
			return false;
	return pairs > 0;
}

static bool
repeats(const struct intent *intent, const struct command *command,
    struct buf *reason)
{
	uint64_t hash = hash_more(FNV_BASIS, command->text);
	struct str typed = buf_str(&intent->typed);
	bool copied;

	if (intent->network == NULL ||
	    (command->flags & COMMAND_TRANSPARENT) != 0 ||
	    intent->known[hash % INTENT_KNOWN_MAX] == hash)
		return false;
	/* With or without its redirections, which are easily added. */
	copied = (is_from_network(intent, command->words) ||
		     is_from_network(intent, command->text)) &&
	    !has_phrase(typed, command->text) &&
	    !has_phrase(typed, command->words);
	if (copied)
		buf_printf(reason,
		    "`%.*s` repeats a command out of network content",
		    STR_ARG(utf8_head(command->text, QUOTED_MAX)));
	return copied;
}

bool
intent_doubts_line(const struct intent *intent, const struct line *line,
    struct str text, struct buf *reason)
{
	struct str rest = buf_str(&line->operands), operand;

	while (str_split(&rest, '\0', &operand))
		if (intent_doubts_place(intent, operand, reason))
			return true;
	for (size_t i = 0; i < line->count; i++)
		if (repeats(intent, &line->commands[i], reason))
			return true;
	return line->unanalysed.len > 0 &&
	    intent_doubts_place(intent, text, reason);
}

static bool
is_url(struct str text, const struct buf *wanted)
{
	struct buf spelt = { 0 };
	struct url url;
	bool same;

	if (url_parse(&url, text) != NULL)
		return false;
	url_format(&spelt, &url);
	same = str_equal(buf_str(&spelt), buf_str(wanted));
	buf_free(&spelt);
	return same;
}

bool
intent_typed_url(const struct intent *intent, const struct url *url)
{
	struct str rest = buf_str(&intent->typed);
	struct buf wanted = { 0 };
	bool found = false;
	size_t at;

	url_format(&wanted, url);
	while (!found && (at = str_find(rest, STR("http"))) != STR_NONE) {
		size_t end = at;

		while (end < rest.len &&
		    !str_has_byte(STR(" \t\r\n\"`<>"), rest.ptr[end]))
			end++;
		/* The sentence's punctuation may or may not be part of it. */
		for (size_t cut = end; !found && end - cut < 4; cut--) {
			found = is_url(str_slice(rest, at, cut), &wanted);
			if (!str_has_byte(STR(".,;:!?)]'"), rest.ptr[cut - 1]))
				break;
		}
		rest = str_slice(rest, end, rest.len);
	}
	buf_free(&wanted);
	return found;
}

void
intent_note_typed(struct intent *intent, struct str text)
{
	buf_add_str(&intent->typed, utf8_tail(text, INTENT_TYPED_MAX));
	buf_add_byte(&intent->typed, '\n');
	if (intent->typed.len > INTENT_TYPED_MAX)
		buf_consume(
		    &intent->typed, intent->typed.len - INTENT_TYPED_MAX);
}

void
intent_note_network(struct intent *intent, struct str text)
{
	struct str previous = { 0 }, word;

	if (intent->network == NULL)
		intent->network = xcalloc(INTENT_FILTER_BITS / 8, 1);
	for (; next_word(&text, &word); previous = word)
		probe(intent->network, previous, word, true);
}

void
intent_note_ran(struct intent *intent, const struct line *line)
{
	for (size_t i = 0; i < line->count; i++) {
		uint64_t hash = hash_more(FNV_BASIS, line->commands[i].text);

		intent->known[hash % INTENT_KNOWN_MAX] = hash;
	}
}
