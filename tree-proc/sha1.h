/*
 * SHA-1 (FIPS 180-4), which libsodium lacks.  It protects nothing here: git
 * applies a binary patch only if it names both files by this hash.
 */
#ifndef TREE_SHA1_H
#define TREE_SHA1_H

#include "lib/base/buf.h"

struct sha1 {
	uint32_t state[5];
	uint64_t length;
	unsigned char block[64];
};

void sha1_begin(struct sha1 *);
void sha1_add(struct sha1 *, struct str);
void sha1_end(struct sha1 *, struct buf *hex);

#endif
