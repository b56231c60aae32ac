/*
 * Replacing secrets in text.  Configured secrets are found exactly, by their
 * fingerprints.  Other secrets are found by their format, as a best effort.
 */
#include <ctype.h>
#include <sodium.h>
#include <stdio.h>
#include <string.h>

#include "lib/text/placeholder.h"
#include "lib/text/redact.h"

#define KEY_LINE_MIN 40 /* base64 characters that make a line of a key */
#define KEY_GAP_MAX 200 /* between two lines: numbers, file names, headers */
#define KEY_LABEL_MAX 48
#define USERINFO_MAX 1024

struct span {
	size_t from, to;
};

struct format;
/* Given where the prefix lies, narrow or widen *span to the secret. */
typedef bool format_finder(
    const struct format *, struct str text, struct span *);

struct format {
	const char *prefix;
	const char *kind;
	format_finder *find;
	const char *punctuation; /* allowed besides letters and digits */
	size_t min;              /* characters after the prefix */
};

static format_finder find_token, find_value, find_password, find_key_body,
    find_key_tail;

static const struct format formats[] = {
	{ "AKIA", "aws-key", find_token, "", 16 },
	{ "ASIA", "aws-key", find_token, "", 16 },
	{ "aws_secret_access_key", "aws-key", find_value, "/+", 40 },
	{ "AWS_SECRET_ACCESS_KEY", "aws-key", find_value, "/+", 40 },
	{ "ghp_", "github-token", find_token, "", 30 },
	{ "gho_", "github-token", find_token, "", 30 },
	{ "ghr_", "github-token", find_token, "", 30 },
	{ "ghs_", "github-token", find_token, "", 30 },
	{ "ghu_", "github-token", find_token, "", 30 },
	{ "github_pat_", "github-token", find_token, "_", 40 },
	{ "glpat-", "gitlab-token", find_token, "_-", 20 },
	{ "sk-ant-", "api-key", find_token, "_-", 20 },
	{ "sk-proj-", "api-key", find_token, "_-", 20 },
	{ "sk-svcacct-", "api-key", find_token, "_-", 20 },
	{ "sk-or-v1-", "api-key", find_token, "", 20 },
	{ "sk-", "api-key", find_token, "", 32 },
	{ "gsk_", "api-key", find_token, "", 40 },
	{ "xai-", "api-key", find_token, "", 40 },
	{ "hf_", "huggingface-token", find_token, "", 30 },
	{ "sk_live_", "stripe-key", find_token, "", 16 },
	{ "rk_live_", "stripe-key", find_token, "", 16 },
	{ "xoxa-", "slack-token", find_token, "-", 20 },
	{ "xoxb-", "slack-token", find_token, "-", 20 },
	{ "xoxp-", "slack-token", find_token, "-", 20 },
	{ "xapp-", "slack-token", find_token, "-", 30 },
	{ "AIza", "google-key", find_token, "_-", 35 },
	{ "ya29.", "google-token", find_token, "_-.", 30 },
	{ "npm_", "npm-token", find_token, "", 36 },
	{ "pypi-Ag", "pypi-token", find_token, "_-", 40 },
	{ "dckr_pat_", "docker-token", find_token, "_-", 20 },
	{ "dop_v1_", "digitalocean-token", find_token, "", 60 },
	{ "hvs.", "vault-token", find_token, "_-", 24 },
	{ "SG.", "sendgrid-key", find_token, "_-.", 60 },
	{ "eyJhbGci", "jwt", find_token, "_-.", 40 },
	{ "eyJ0eXAi", "jwt", find_token, "_-.", 40 },
	{ "eyJraWQi", "jwt", find_token, "_-.", 40 },
	{ "AGE-SECRET-KEY-1", "private-key", find_token, "", 50 },
	{ "Authorization: Bearer", "token", find_value, "_-.+/=", 24 },
	{ "Authorization: Basic", "password", find_value, "+/=", 16 },
	{ "://", "password", find_password, "", 0 },
	{ "BEGIN ", "private-key", find_key_body, "", 0 },
	{ "END ", "private-key", find_key_tail, "", 0 },
};

_Static_assert(NITEMS(formats) <= 64, "a format is one bit of redactor.lead");

static bool
is_member(char c, const char *punctuation)
{
	return isalnum((unsigned char)c) ||
	    (c != '\0' && strchr(punctuation, c) != NULL);
}

static size_t
run_end(struct str text, size_t at, const char *punctuation)
{
	while (at < text.len && is_member(text.ptr[at], punctuation))
		at++;
	return at;
}

/* Whether a word starts here.  The n of a written \n or \t is no letter. */
static bool
starts_word(struct str text, size_t at)
{
	return at == 0 || !isalnum((unsigned char)text.ptr[at - 1]) ||
	    (at >= 2 && text.ptr[at - 2] == '\\');
}

static bool
find_token(const struct format *format, struct str text, struct span *span)
{
	size_t body = span->to;

	if (!starts_word(text, span->from))
		return false;
	span->to = run_end(text, body, format->punctuation);
	return span->to - body >= format->min &&
	    !placeholder_is(str_slice(text, body, span->to));
}

/* The value that follows a name, as in NAME = "VALUE". */
static bool
find_value(const struct format *format, struct str text, struct span *span)
{
	size_t at = span->to;

	while (at < text.len && str_has_byte(STR(" \t=:\"'"), text.ptr[at]))
		at++;
	span->from = at;
	span->to = run_end(text, at, format->punctuation);
	return span->to - at >= format->min &&
	    !placeholder_is(str_slice(text, at, span->to));
}

/* scheme://user:PASSWORD@host.  A colon within braces is a template's. */
static bool
find_password(
    const struct format *format UNUSED, struct str text, struct span *span)
{
	size_t colon = STR_NONE, at_sign = STR_NONE, start = span->to;
	int depth = 0;

	for (size_t at = start; at < text.len && at - start < USERINFO_MAX &&
	     is_member(text.ptr[at], "-._~%!$&*+=:@^#{}");
	     at++) {
		depth += (text.ptr[at] == '{') - (text.ptr[at] == '}');
		if (text.ptr[at] == ':' && colon == STR_NONE && depth <= 0)
			colon = at;
		else if (text.ptr[at] == '@')
			at_sign = at;
	}
	if (colon == STR_NONE || at_sign == STR_NONE || colon + 1 >= at_sign)
		return false;
	*span = (struct span){ colon + 1, at_sign };
	return !placeholder_is(str_slice(text, span->from, span->to));
}

/* Where the armour line ends if it labels a private key, or else STR_NONE. */
static size_t
key_label_end(struct str text, const struct span *word)
{
	struct str rest = str_slice(text, word->to, word->to + KEY_LABEL_MAX);
	size_t dashes = str_find(rest, STR("-----"));

	if (!str_ends(str_slice(text, 0, word->from), "-----") ||
	    dashes == STR_NONE ||
	    str_find(str_slice(rest, 0, dashes), STR("PRIVATE KEY")) ==
		STR_NONE)
		return STR_NONE;
	return word->to + dashes + strlen("-----");
}

/*
 * The lines after a key's BEGIN line.  They may be numbered, quoted or cut
 * short.  Code that merely names the armour has none.
 */
static bool
find_key_body(
    const struct format *format UNUSED, struct str text, struct span *span)
{
	size_t at = key_label_end(text, span), last = at;
	bool found = false;

	while (at < text.len && at - last <= KEY_GAP_MAX) {
		size_t end = run_end(text, at, "+/=");

		if (str_starts(str_slice(text, at, text.len), "-----END")) {
			last = at;
			break;
		}
		if (end - at >= KEY_LINE_MIN) {
			span->from = found ? span->from : at;
			found = true;
			last = end;
		}
		at = end > at ? end : at + 1;
	}
	span->to = last;
	return found;
}

/* The lines before an END line whose BEGIN line is not in the text. */
static bool
find_key_tail(
    const struct format *format UNUSED, struct str text, struct span *span)
{
	if (key_label_end(text, span) == STR_NONE)
		return false;

	size_t end = span->from - strlen("-----"), first = end, run = 0;
	for (size_t at = end; at > 0 && first - at <= KEY_GAP_MAX; at--) {
		if (str_ends(str_slice(text, 0, at), "-----"))
			break;
		run = is_member(text.ptr[at - 1], "+/=") ? run + 1 : 0;
		if (run >= KEY_LINE_MIN)
			first = at - 1;
	}
	*span = (struct span){ first, end };
	return first < end;
}

static void
add_marker(const struct redactor *redactor, struct buf *out, const char *kind)
{
	buf_printf(out, "%s %s]", redactor->marker, kind);
}

/* The first of the candidate formats that finds a secret at this place. */
static const struct format *
match_format(struct str text, size_t at, uint64_t candidates, struct span *span)
{
	for (; candidates != 0; candidates &= candidates - 1) {
		const struct format *format =
		    &formats[__builtin_ctzll(candidates)];

		*span = (struct span){ at, at + strlen(format->prefix) };
		if (str_starts(str_slice(text, at, text.len), format->prefix) &&
		    format->find(format, text, span))
			return format;
	}
	return NULL;
}

/* Move *at to the next place where a prefix may start; 0 if there is none. */
static uint64_t
next_candidates(const struct redactor *redactor, struct str text, size_t *at)
{
	const unsigned char *byte = (const unsigned char *)text.ptr;

	for (size_t i = *at; i + REDACT_LEAD <= text.len; i++) {
		uint64_t candidates = redactor->lead[0][byte[i]] &
		    redactor->lead[1][byte[i + 1]] &
		    redactor->lead[2][byte[i + 2]];

		if (candidates != 0) {
			*at = i;
			return candidates;
		}
	}
	return 0;
}

static void
redact_formats(
    const struct redactor *redactor, struct buf *out, struct str text)
{
	uint64_t candidates;
	size_t at = 0;

	while ((candidates = next_candidates(redactor, text, &at)) != 0) {
		struct span span;
		const struct format *format =
		    match_format(text, at, candidates, &span);

		if (format == NULL) {
			at++;
			continue;
		}
		buf_add_str(out, str_slice(text, 0, span.from));
		add_marker(redactor, out, format->kind);
		text = str_slice(text, span.to, text.len);
		at = 0;
	}
	buf_add_str(out, text);
}

/* Replace one configured secret in *text, using *store if it is there. */
static void
redact_fingerprint(const struct redactor *redactor,
    const struct fingerprint *print, struct str *text, struct buf *store)
{
	struct str rest = *text;
	struct buf out = { 0 };
	size_t at;

	while ((at = secret_find(rest, print, redactor->key)) != STR_NONE) {
		buf_add_str(&out, str_slice(rest, 0, at));
		add_marker(redactor, &out, "configured-secret");
		rest = str_slice(rest, at + print->length, rest.len);
	}
	if (out.len == 0)
		return;
	buf_add_str(&out, rest);
	buf_free(store);
	*store = out;
	*text = buf_str(store);
}

void
redact_text(const struct redactor *redactor, struct buf *out, struct str text)
{
	struct buf store = { 0 };

	for (size_t i = 0; i < redactor->count; i++)
		redact_fingerprint(
		    redactor, &redactor->fingerprints[i], &text, &store);
	redact_formats(redactor, out, text);
	buf_free(&store);
}

bool
redact_has_secret(const struct redactor *redactor, struct str text)
{
	for (size_t i = 0; i < redactor->count; i++)
		if (secret_find(text, &redactor->fingerprints[i],
			redactor->key) != STR_NONE)
			return true;
	return false;
}

bool
redact_has_marker(const struct redactor *redactor, struct str text)
{
	return str_find(text, str_from(redactor->marker)) != STR_NONE;
}

/* Longest first, so that a secret within another leaves none of it behind. */
bool
redact_learn(struct redactor *redactor, const struct fingerprint *print)
{
	struct fingerprint *prints = redactor->fingerprints;
	size_t at = redactor->count;

	if (at == REDACT_FINGERPRINTS_MAX ||
	    print->length < SECRET_REDACT_MIN || print->length > 2 * SECRET_MAX)
		return false;
	for (; at > 0 && prints[at - 1].length < print->length; at--)
		prints[at] = prints[at - 1];
	prints[at] = *print;
	redactor->count++;
	return true;
}

void
redact_init(struct redactor *redactor, struct str session, struct str key)
{
	unsigned char hash[crypto_hash_sha256_BYTES];

	memset(redactor, 0, sizeof(*redactor));
	redactor->key = key;
	/* From the id, so that a resumed session knows its earlier markers. */
	crypto_hash_sha256(
	    hash, (const unsigned char *)session.ptr, session.len);
	snprintf(redactor->marker, sizeof(redactor->marker),
	    "[REDACTED:%02x%02x%02x", hash[0], hash[1], hash[2]);
	for (size_t i = 0; i < NITEMS(formats); i++)
		for (size_t j = 0; j < REDACT_LEAD; j++)
			redactor
			    ->lead[j][(unsigned char)formats[i].prefix[j]] |=
			    UINT64_C(1) << i;
}

void
redact_well_known(struct buf *out, struct str text)
{
	struct redactor redactor;

	redact_init(&redactor, STR(""), STR(""));
	redact_text(&redactor, out, text);
}
