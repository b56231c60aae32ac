/* Bytes: borrowed (str), owned (buf), and read with bounds checks (cursor). */
#ifndef LIB_BASE_BUF_H
#define LIB_BASE_BUF_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "lib/base/diag.h"

/* Any bytes, NUL included.  A zeroed str is empty. */
struct str {
	const char *ptr;
	size_t len;
};

#define STR(literal) ((struct str){ "" literal, sizeof(literal) - 1 })
/* printf("%.*s", STR_ARG(s)) */
#define STR_ARG(s) (int)(s).len, ((s).ptr != NULL ? (s).ptr : "")
#define STR_NONE SIZE_MAX

struct str str_from(const char *); /* NULL gives the empty string */
/* Bytes [from, to), clamped to the string. */
struct str str_slice(struct str, size_t from, size_t to);
struct str str_trim(struct str);
bool str_equal(struct str, struct str);
bool str_is(struct str, const char *);
bool str_is_nocase(struct str, const char *);
bool str_starts(struct str, const char *);
bool str_ends(struct str, const char *);
bool str_has_byte(struct str, int);
/* The offset of the first match, or STR_NONE. */
size_t str_find(struct str, struct str needle);
/* Take the piece before the next separator; false once *rest is empty. */
bool str_split(struct str *rest, int separator, struct str *piece);
/* From a list of NAME=VALUE, each ending in NUL.  NULL if absent or empty. */
const char *str_variable(struct str environment, const char *name);
size_t str_count_lines(struct str);
/* Decimal digits only; false on anything else or on overflow. */
bool str_number(struct str, uint64_t *);
char *str_dup(struct str);
/* Go on from an earlier hash, or from 0.  It is quick, and not secure. */
uint64_t str_hash(uint64_t, struct str);

/* A zeroed buf is empty.  Once it holds anything, ptr[len] is NUL. */
struct buf {
	char *ptr;
	size_t len;
	size_t cap;
};

void buf_add(struct buf *, const void *, size_t);
void buf_add_str(struct buf *, struct str);
void buf_add_text(struct buf *, const char *);
void buf_add_byte(struct buf *, int);
void buf_add_hex(struct buf *, const void *, size_t);
/* An unsigned integer of 1 to 8 bytes, little-endian. */
void buf_add_uint(struct buf *, uint64_t, size_t width);
/* A 4-byte length, the bytes and a NUL. */
void buf_add_counted(struct buf *, struct str);
void buf_printf(struct buf *, const char *, ...) PRINTF(2, 3);
void buf_vprintf(struct buf *, const char *, va_list) PRINTF(2, 0);
/* Room for n more bytes at the returned address; buf_commit() claims them. */
char *buf_reserve(struct buf *, size_t n);
void buf_commit(struct buf *, size_t n);
void buf_set(struct buf *, struct str);
void buf_truncate(struct buf *, size_t len);
void buf_consume(struct buf *, size_t n); /* drop the first n bytes */
void buf_free(struct buf *);              /* leaves it empty and usable */
struct str buf_str(const struct buf *);
const char *buf_text(const struct buf *); /* never NULL */

/* A read past the end sets failed and gives zero or the empty string. */
struct cursor {
	struct str rest;
	bool failed;
};

uint64_t cursor_uint(struct cursor *, size_t width);
struct str cursor_bytes(struct cursor *, size_t);
struct str cursor_counted(struct cursor *); /* ptr[len] is NUL */

#endif
