/* Holding a secret, and finding one in text without holding it. */
#include <errno.h>
#include <poll.h>
#include <sodium.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/secret.h"

#define MARKER "[redacted:secret]"

static struct str
read_secret(int fd, const char *what, bool first_line)
{
	struct str secret;
	size_t len = 0;
	char *memory, *end;
	ssize_t n;

	if (sodium_init() < 0 ||
	    (memory = sodium_malloc(SECRET_MAX + 2)) == NULL)
		fatal("%s: no guarded memory", what);
	while (len <= SECRET_MAX &&
	    (n = read(fd, memory + len, SECRET_MAX + 1 - len)) != 0) {
		if (n > 0)
			len += (size_t)n;
		else if (errno == EAGAIN && first_line)
			break;
		else if (errno == EAGAIN)
			poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1,
			    -1);
		else if (errno != EINTR)
			fatal_status(STATUS_USAGE, "cannot read %s: %m", what);
	}
	close(fd);
	if (first_line && (end = memchr(memory, '\n', len)) != NULL) {
		sodium_memzero(end, len - (size_t)(end - memory));
		len = (size_t)(end - memory);
	}
	if (len > SECRET_MAX)
		fatal_status(STATUS_USAGE, "%s is longer than %d bytes", what,
		    SECRET_MAX);

	secret = (struct str){ memory, len };
	if (str_starts(secret, "\xef\xbb\xbf"))
		secret = str_slice(secret, 3, secret.len);
	secret = str_trim(secret);
	if (secret.len == 0)
		fatal_status(STATUS_USAGE, "%s is empty", what);
	for (size_t i = 0; i < secret.len; i++)
		if ((unsigned char)secret.ptr[i] < ' ' || secret.ptr[i] == 0x7f)
			fatal_status(STATUS_USAGE,
			    "%s must be one line with no control character",
			    what);
	memory[(size_t)(secret.ptr - memory) + secret.len] = '\0';
	sodium_mprotect_readonly(memory);
	return secret;
}

struct str
secret_read(int fd, const char *what)
{
	return read_secret(fd, what, false);
}

struct str
secret_read_line(int fd, const char *what)
{
	return read_secret(fd, what, true);
}

void
secret_scrub(struct buf *out, struct str text, struct str secret)
{
	size_t at;

	while (secret.len >= SECRET_REDACT_MIN &&
	    (at = str_find(text, secret)) != STR_NONE) {
		buf_add(out, text.ptr, at);
		buf_add_text(out, MARKER);
		text = str_slice(text, at + secret.len, text.len);
	}
	buf_add_str(out, text);
}

size_t
secret_overhang(struct str text, struct str secret)
{
	size_t at;

	if (secret.len < SECRET_REDACT_MIN)
		return 0;
	/* Look for a partial copy only after the last whole one. */
	while ((at = str_find(text, secret)) != STR_NONE)
		text = str_slice(text, at + secret.len, text.len);
	for (size_t n = text.len < secret.len ? text.len : secret.len - 1;
	     n > 0; n--)
		if (memcmp(text.ptr + text.len - n, secret.ptr, n) == 0)
			return n;
	return 0;
}

/* The key's first half keys the hash, and its second the rolling sum. */
static uint64_t
keyed_hash(struct str bytes, struct str key)
{
	unsigned char hash[crypto_shorthash_BYTES];

	crypto_shorthash(hash, (const unsigned char *)bytes.ptr, bytes.len,
	    (const unsigned char *)key.ptr);
	return cursor_uint(
	    &(struct cursor){ .rest = { (char *)hash, sizeof(hash) } }, 8);
}

static uint64_t
multiplier(struct str key)
{
	struct cursor cursor = { .rest = key };

	if (key.len != SECRET_KEY_BYTES)
		fatal("the key of fingerprints has the wrong length");
	cursor_bytes(&cursor, crypto_shorthash_KEYBYTES);
	return cursor_uint(&cursor, 8) | 1;
}

struct fingerprint
secret_fingerprint(struct str secret, struct str key)
{
	uint64_t factor = multiplier(key), sum = 0;

	for (size_t i = 0; i < secret.len; i++)
		sum = (sum + (unsigned char)secret.ptr[i]) * factor;
	return (struct fingerprint){ secret.len, sum >> 48,
		keyed_hash(secret, key) };
}

size_t
secret_find(struct str text, const struct fingerprint *print, struct str key)
{
	const unsigned char *byte = (const unsigned char *)text.ptr;
	uint64_t factor = multiplier(key), oldest = 1, sum = 0;
	size_t len = (size_t)print->length;

	if (len == 0 || print->length > text.len)
		return STR_NONE;
	for (size_t i = 0; i < len; i++) {
		sum = (sum + byte[i]) * factor;
		oldest *= factor;
	}
	for (size_t at = 0;; at++) {
		if (sum >> 48 == print->rolling &&
		    keyed_hash(str_slice(text, at, at + len), key) ==
			print->hash)
			return at;
		if (at + len == text.len)
			return STR_NONE;
		sum = (sum - byte[at] * oldest + byte[at + len]) * factor;
	}
}
