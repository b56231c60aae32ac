/* Names of objects, and the table of where each lies.  No I/O happens here. */
#ifndef TREE_INDEX_H
#define TREE_INDEX_H

#include "lib/base/buf.h"

#define HASH_BYTES 32
#define SEAL_BYTES 8
#define INDEX_RECORD (HASH_BYTES + 4 + 8 + 8 + SEAL_BYTES)

/* BLAKE2b-256 of the contents. */
struct hash {
	unsigned char bytes[HASH_BYTES];
};

struct object {
	struct hash hash;
	uint64_t offset;
	uint64_t size;
	uint32_t pack;
};

/* Zero it before use. */
struct index {
	struct object *objects;
	size_t count;
	uint32_t *slots; /* 0, or an object's position plus 1 */
	unsigned bits;
	uint64_t scatter; /* random, so that no file can be made to collide */
};

struct hash hash_of(struct str);
bool hash_equal(const struct hash *, const struct hash *);
struct hash hash_take(struct cursor *);

/* Append a checksum of the bytes from start on, which tells a torn record. */
void seal_add(struct buf *, size_t start);
/* Check a record's checksum, and cut it off. */
bool seal_check(struct str *record);

/* The pointer lasts until the next addition. */
struct object *index_find(const struct index *, const struct hash *);
/* An object of the same name is replaced. */
void index_add(struct index *, const struct object *);
void index_truncate(struct index *, size_t count);
void index_free(struct index *);

void index_encode(struct buf *, const struct object *);
/* Add every sound record. */
void index_decode(struct index *, struct str records);

#endif
