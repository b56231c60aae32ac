/* Holding a secret, and finding one in text without holding it. */
#ifndef LIB_BASE_SECRET_H
#define LIB_BASE_SECRET_H

#include "lib/base/buf.h"

#define SECRET_MAX 8192
/* Anything shorter is a stand-in such as "none", and would match prose. */
#define SECRET_REDACT_MIN 8
#define SECRET_KEY_BYTES 32

/* Read fd into guarded memory and close it.  ptr[len] is NUL.  Or fatal. */
struct str secret_read(int fd, const char *what);
/* Likewise for the first line of a pipe whose writer has finished. */
struct str secret_read_line(int fd, const char *what);
/* Append text with each copy of the secret replaced by a marker. */
void secret_scrub(struct buf *, struct str text, struct str secret);
/* How many bytes at the end of text might be the start of the secret. */
size_t secret_overhang(struct str text, struct str secret);

struct fingerprint {
	uint64_t length;
	uint64_t rolling; /* 16 bits, to skip most positions cheaply */
	uint64_t hash;
};

/* key is SECRET_KEY_BYTES long, and fresh for each session. */
struct fingerprint secret_fingerprint(struct str secret, struct str key);
/* The offset of the first match, or STR_NONE. */
size_t secret_find(struct str text, const struct fingerprint *, struct str key);

#endif
