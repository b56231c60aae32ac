/* The spellings of a secret, and scrubbing them from a stream. */
#include <ctype.h>
#include <sodium.h>
#include <string.h>

#include "lib/base/secret.h"
#include "net-proc/broker/credential.h"

bool
credential_decode_base64(struct buf *out, struct str text)
{
	size_t len;

	if (text.len == 0 ||
	    sodium_base642bin((unsigned char *)buf_reserve(out, text.len),
		text.len, text.ptr, text.len, "=", &len, NULL,
		sodium_base64_VARIANT_ORIGINAL_NO_PADDING) != 0)
		return false;
	buf_commit(out, len);
	return true;
}

static void
add_base64(struct buf *out, struct str bytes)
{
	const int variant = sodium_base64_VARIANT_ORIGINAL_NO_PADDING;
	size_t size = sodium_base64_encoded_len(bytes.len, variant);

	sodium_bin2base64(buf_reserve(out, size), size,
	    (const unsigned char *)bytes.ptr, bytes.len, variant);
	buf_commit(out, size - 1);
}

static void
add_percent_escaped(struct buf *out, struct str text)
{
	for (size_t i = 0; i < text.len; i++) {
		unsigned char c = (unsigned char)text.ptr[i];

		if (isalnum(c) || strchr("-._~", c) != NULL)
			buf_add_byte(out, c);
		else
			buf_printf(out, "%%%02X", c);
	}
}

static void
add_backslashed(struct buf *out, struct str text, const char *special)
{
	for (size_t i = 0; i < text.len; i++) {
		if (strchr(special, text.ptr[i]) != NULL)
			buf_add_byte(out, '\\');
		buf_add_byte(out, text.ptr[i]);
	}
}

/* Basic authentication holds user:password, and a token may be either. */
static void
add_basic_password(struct buf *out, struct str secret)
{
	struct buf pair = { 0 };
	struct str password, user = { 0 };

	if (credential_decode_base64(&pair, secret)) {
		password = buf_str(&pair);
		str_split(&password, ':', &user);
		buf_add_str(
		    out, password.len < SECRET_REDACT_MIN ? user : password);
	}
	buf_free(&pair);
}

bool
credential_init(struct credential *credential,
    const struct conf_credential *conf, struct str secret)
{
	struct buf *forms = credential->forms;

	*credential = (struct credential){ .conf = conf, .secret = secret };
	buf_add_str(&forms[0], secret);
	add_base64(&forms[1], secret);
	add_percent_escaped(&forms[2], secret);
	add_backslashed(&forms[3], secret, "\"\\");
	add_backslashed(&forms[4], secret, "\"\\/");
	if (str_is_nocase(str_trim(str_from(conf->prefix)), "Basic"))
		add_basic_password(&forms[CREDENTIAL_PASSWORD], secret);
	for (size_t i = 1; i < CREDENTIAL_FORMS; i++)
		if (forms[i].len < SECRET_REDACT_MIN ||
		    str_equal(buf_str(&forms[i]), secret))
			buf_free(&forms[i]);
	return url_parse(&credential->url, str_from(conf->url)) == NULL &&
	    credential->url.tls;
}

void
credential_free(struct credential *credential)
{
	for (size_t i = 0; i < CREDENTIAL_FORMS; i++)
		buf_free(&credential->forms[i]);
}

static bool
ends_line(char byte, struct str form)
{
	return (byte == '\n' || byte == '\r') && !str_has_byte(form, byte);
}

/*
 * How many bytes at the end of the text to hold back, since they could begin a
 * copy of the form.  They are not compared with it: the client sees what is
 * held back, and could guess the secret byte by byte.  A complete line is never
 * held, so that streamed events are not delayed.
 */
static size_t
held_back(struct str text, struct str form)
{
	size_t at, n = 0;

	while (form.len > 0 && (at = str_find(text, form)) != STR_NONE)
		text = str_slice(text, at + form.len, text.len);
	while (n < text.len && n + 1 < form.len &&
	    !ends_line(text.ptr[text.len - n - 1], form))
		n++;
	return n;
}

/* One stage for each form; what a stage lets go is the next one's input. */
void
credential_scrub_part(struct buf *out, const struct credential *credential,
    struct scrubber *scrubber, struct str bytes, bool last)
{
	buf_add_str(&scrubber->held[0], bytes);
	for (size_t i = 0; i < CREDENTIAL_FORMS; i++) {
		struct buf *held = &scrubber->held[i];
		struct str form = buf_str(&credential->forms[i]);
		size_t clear =
		    held->len - (last ? 0 : held_back(buf_str(held), form));

		secret_scrub(i + 1 < CREDENTIAL_FORMS ? held + 1 : out,
		    str_slice(buf_str(held), 0, clear), form);
		buf_consume(held, clear);
	}
}

void
credential_scrub(
    struct buf *out, const struct credential *credential, struct str text)
{
	struct scrubber scrubber = { 0 };

	credential_scrub_part(out, credential, &scrubber, text, true);
	credential_scrubber_free(&scrubber);
}

void
credential_scrubber_free(struct scrubber *scrubber)
{
	for (size_t i = 0; i < CREDENTIAL_FORMS; i++)
		buf_free(&scrubber->held[i]);
}
