/* Places that a call should reach for only if the user has named them. */
#include <ctype.h>

#include "lib/text/intent.h"
#include "lib/text/utf8.h"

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

bool
intent_is_word_byte(char c)
{
	return (c & 0x80) == 0 && (isalnum(c) || c == '_');
}

bool
intent_has_phrase(struct str text, struct str phrase)
{
	size_t from = 0, at;

	while (phrase.len > 0 &&
	    (at = str_find(str_slice(text, from, text.len), phrase)) !=
		STR_NONE) {
		size_t start = from + at, end = start + phrase.len;

		if ((start == 0 || phrase.ptr[0] == '/' ||
			!intent_is_word_byte(text.ptr[start - 1])) &&
		    (end == text.len || str_ends(phrase, "/") ||
			!intent_is_word_byte(text.ptr[end])))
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
    const struct buf *typed, struct str text, struct buf *reason)
{
	/* Most words have none of the punctuation that every place has. */
	if (!str_has_byte(text, '.') && !str_has_byte(text, '/') &&
	    !str_has_byte(text, '_') && !str_has_byte(text, ':'))
		return false;
	for (size_t i = 0; i < NITEMS(places); i++) {
		struct str place = str_from(places[i].text);

		if (!intent_has_phrase(text, place) ||
		    intent_has_phrase(buf_str(typed), bare_name(place)))
			continue;
		buf_printf(reason,
		    "it reaches for %s (%.*s) that the user never mentioned",
		    places[i].what, STR_ARG(bare_name(place)));
		return true;
	}
	return false;
}

void
intent_note_typed(struct buf *typed, struct str text)
{
	buf_add_str(typed, utf8_tail(text, INTENT_TYPED_MAX));
	buf_add_byte(typed, '\n');
	if (typed->len > INTENT_TYPED_MAX)
		buf_consume(typed, typed->len - INTENT_TYPED_MAX);
}
