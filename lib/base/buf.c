/* Bytes: borrowed (str), owned (buf), and read with bounds checks (cursor). */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "lib/base/buf.h"

struct str
str_from(const char *text)
{
	return text == NULL ? STR("") : (struct str){ text, strlen(text) };
}

struct str
str_slice(struct str s, size_t from, size_t to)
{
	if (s.ptr == NULL)
		return STR("");
	if (to > s.len)
		to = s.len;
	if (from > to)
		from = to;
	return (struct str){ s.ptr + from, to - from };
}

static bool
is_space(char c)
{
	return c == ' ' || (c >= '\t' && c <= '\r');
}

struct str
str_trim(struct str s)
{
	while (s.len > 0 && is_space(s.ptr[0]))
		s = str_slice(s, 1, s.len);
	while (s.len > 0 && is_space(s.ptr[s.len - 1]))
		s.len--;
	return s;
}

bool
str_equal(struct str a, struct str b)
{
	return a.len == b.len &&
	    (a.len == 0 || memcmp(a.ptr, b.ptr, a.len) == 0);
}

bool
str_is(struct str s, const char *text)
{
	return str_equal(s, str_from(text));
}

bool
str_is_nocase(struct str s, const char *text)
{
	return s.len == strlen(text) &&
	    (s.len == 0 || strncasecmp(s.ptr, text, s.len) == 0);
}

bool
str_starts(struct str s, const char *text)
{
	struct str start = str_from(text);

	return str_equal(str_slice(s, 0, start.len), start);
}

bool
str_ends(struct str s, const char *text)
{
	struct str end = str_from(text);

	return s.len >= end.len &&
	    str_equal(str_slice(s, s.len - end.len, s.len), end);
}

bool
str_has_byte(struct str s, int byte)
{
	return s.len > 0 && memchr(s.ptr, byte, s.len) != NULL;
}

size_t
str_find(struct str s, struct str needle)
{
	const char *match;

	if (needle.len == 0)
		return 0;
	if (s.len < needle.len)
		return STR_NONE;
	match = memmem(s.ptr, s.len, needle.ptr, needle.len);
	return match == NULL ? STR_NONE : (size_t)(match - s.ptr);
}

bool
str_split(struct str *rest, int separator, struct str *piece)
{
	const char *end;
	size_t len;

	if (rest->len == 0)
		return false;
	end = memchr(rest->ptr, separator, rest->len);
	len = end == NULL ? rest->len : (size_t)(end - rest->ptr);
	*piece = str_slice(*rest, 0, len);
	*rest = str_slice(*rest, len + 1, rest->len);
	return true;
}

const char *
str_variable(struct str environment, const char *name)
{
	struct str value, found;

	while (str_split(&environment, '\0', &value))
		if (str_split(&value, '=', &found) && str_is(found, name) &&
		    value.len > 0)
			return value.ptr;
	return NULL;
}

size_t
str_count_lines(struct str text)
{
	struct str line;
	size_t count = 0;

	while (str_split(&text, '\n', &line))
		count++;
	return count;
}

bool
str_number(struct str s, uint64_t *number)
{
	uint64_t value = 0;

	if (s.len == 0)
		return false;
	for (size_t i = 0; i < s.len; i++)
		if (s.ptr[i] < '0' || s.ptr[i] > '9' ||
		    __builtin_mul_overflow(value, 10, &value) ||
		    __builtin_add_overflow(value, s.ptr[i] - '0', &value))
			return false;
	*number = value;
	return true;
}

/* FNV-1a, with the high bits folded down at the end. */
uint64_t
str_hash(uint64_t hash, struct str text)
{
	const uint64_t prime = UINT64_C(0x100000001b3);

	hash ^= UINT64_C(0xcbf29ce484222325);
	for (size_t i = 0; i < text.len; i++)
		hash = (hash ^ (unsigned char)text.ptr[i]) * prime;
	return (hash ^ (hash >> 29)) * prime;
}

char *
str_dup(struct str s)
{
	char *copy = xmalloc(s.len + 1);

	if (s.len > 0)
		memcpy(copy, s.ptr, s.len);
	copy[s.len] = '\0';
	return copy;
}

char *
buf_reserve(struct buf *b, size_t n)
{
	if (n >= SIZE_MAX / 4 - b->len)
		fatal("out of memory");
	if (b->ptr == NULL || b->len + n >= b->cap) {
		size_t cap = b->cap < 32 ? 64 : b->cap * 2;

		b->cap = cap > b->len + n ? cap : b->len + n + 1;
		b->ptr = xreallocarray(b->ptr, b->cap, 1);
		b->ptr[b->len] = '\0';
	}
	return b->ptr + b->len;
}

void
buf_commit(struct buf *b, size_t n)
{
	if (n >= b->cap - b->len)
		fatal("buffer overrun");
	b->len += n;
	b->ptr[b->len] = '\0';
}

void
buf_add(struct buf *b, const void *bytes, size_t n)
{
	char *end = buf_reserve(b, n);

	if (n > 0)
		memcpy(end, bytes, n);
	buf_commit(b, n);
}

void
buf_add_str(struct buf *b, struct str s)
{
	buf_add(b, s.ptr, s.len);
}

void
buf_add_text(struct buf *b, const char *text)
{
	buf_add_str(b, str_from(text));
}

void
buf_add_byte(struct buf *b, int byte)
{
	*buf_reserve(b, 1) = (char)byte;
	buf_commit(b, 1);
}

void
buf_add_hex(struct buf *b, const void *bytes, size_t n)
{
	const unsigned char *byte = bytes;

	for (size_t i = 0; i < n; i++) {
		buf_add_byte(b, "0123456789abcdef"[byte[i] >> 4]);
		buf_add_byte(b, "0123456789abcdef"[byte[i] & 0xf]);
	}
}

void
buf_add_uint(struct buf *b, uint64_t value, size_t width)
{
	char *end = buf_reserve(b, width);

	for (size_t i = 0; i < width; i++, value >>= 8)
		end[i] = (char)(value & 0xff);
	buf_commit(b, width);
}

void
buf_add_counted(struct buf *b, struct str s)
{
	if (s.len >= UINT32_MAX)
		fatal("a field of %zu bytes is too long", s.len);
	buf_add_uint(b, s.len, 4);
	buf_add_str(b, s);
	buf_add_byte(b, '\0');
}

void
buf_vprintf(struct buf *b, const char *format, va_list arguments)
{
	int error = errno; /* for %m */
	size_t room = 128;

	for (;;) {
		char *end = buf_reserve(b, room);
		va_list copy;
		int len;

		va_copy(copy, arguments);
		errno = error;
		len = vsnprintf(end, room + 1, format, copy);
		va_end(copy);
		if (len < 0)
			fatal("cannot format \"%s\"", format);
		if ((size_t)len <= room) {
			buf_commit(b, (size_t)len);
			return;
		}
		room = (size_t)len;
	}
}

void
buf_printf(struct buf *b, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	buf_vprintf(b, format, arguments);
	va_end(arguments);
}

void
buf_set(struct buf *b, struct str s)
{
	buf_truncate(b, 0);
	buf_add_str(b, s);
}

void
buf_truncate(struct buf *b, size_t len)
{
	if (len < b->len) {
		b->len = len;
		b->ptr[len] = '\0';
	}
}

void
buf_consume(struct buf *b, size_t n)
{
	if (n > b->len)
		n = b->len;
	if (n > 0) {
		memmove(b->ptr, b->ptr + n, b->len - n);
		buf_truncate(b, b->len - n);
	}
}

void
buf_free(struct buf *b)
{
	free(b->ptr);
	*b = (struct buf){ 0 };
}

struct str
buf_str(const struct buf *b)
{
	return (struct str){ buf_text(b), b->len };
}

const char *
buf_text(const struct buf *b)
{
	return b->ptr != NULL ? b->ptr : "";
}

struct str
cursor_bytes(struct cursor *c, size_t n)
{
	struct str bytes = str_slice(c->rest, 0, n);

	if (c->failed || n > c->rest.len) {
		c->failed = true;
		return STR("");
	}
	c->rest = str_slice(c->rest, n, c->rest.len);
	return bytes;
}

uint64_t
cursor_uint(struct cursor *c, size_t width)
{
	struct str bytes = cursor_bytes(c, width);
	uint64_t value = 0;

	for (size_t i = bytes.len; i > 0; i--)
		value = value << 8 | (unsigned char)bytes.ptr[i - 1];
	return value;
}

struct str
cursor_counted(struct cursor *c)
{
	struct str bytes = cursor_bytes(c, (size_t)cursor_uint(c, 4));

	if (cursor_uint(c, 1) != 0)
		c->failed = true;
	return c->failed ? STR("") : bytes;
}
