/* The table of objects, and its records. */
#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#include "tree-proc/index.h"

#define BITS_MIN 6
#define EXTENT_MAX (1ULL << 60)

struct hash
hash_of(struct str bytes)
{
	struct hash hash;

	crypto_generichash(hash.bytes, HASH_BYTES,
	    (const unsigned char *)bytes.ptr, bytes.len, NULL, 0);
	return hash;
}

bool
hash_equal(const struct hash *a, const struct hash *b)
{
	return memcmp(a->bytes, b->bytes, HASH_BYTES) == 0;
}

struct hash
hash_take(struct cursor *cursor)
{
	struct str bytes = cursor_bytes(cursor, HASH_BYTES);
	struct hash hash = { 0 };

	if (bytes.len == HASH_BYTES)
		memcpy(hash.bytes, bytes.ptr, HASH_BYTES);
	return hash;
}

static void
seal(unsigned char sum[SEAL_BYTES], struct str bytes)
{
	static const unsigned char key[crypto_shorthash_KEYBYTES];

	crypto_shorthash(sum, (const unsigned char *)bytes.ptr, bytes.len, key);
}

void
seal_add(struct buf *out, size_t start)
{
	unsigned char sum[SEAL_BYTES];

	seal(sum, str_slice(buf_str(out), start, out->len));
	buf_add(out, sum, SEAL_BYTES);
}

bool
seal_check(struct str *record)
{
	unsigned char sum[SEAL_BYTES];

	if (record->len < SEAL_BYTES)
		return false;
	record->len -= SEAL_BYTES;
	seal(sum, *record);
	return memcmp(sum, record->ptr + record->len, SEAL_BYTES) == 0;
}

/* The slot that holds the name, or the free one where it belongs. */
static uint32_t *
find_slot(const struct index *index, const struct hash *hash)
{
	size_t mask = ((size_t)1 << index->bits) - 1;
	uint64_t at;

	memcpy(&at, hash->bytes, sizeof(at));
	at = at * index->scatter >> (64 - index->bits);
	while (index->slots[at] != 0 &&
	    !hash_equal(&index->objects[index->slots[at] - 1].hash, hash))
		at = (at + 1) & mask;
	return &index->slots[at];
}

/* Half of the slots stay free. */
static void
resize(struct index *index, unsigned bits)
{
	size_t size = (size_t)1 << bits;

	if (bits > 31)
		fatal("the store has too many objects; run agentctl prune");
	randombytes_buf(&index->scatter, sizeof(index->scatter));
	index->scatter |= 1;
	index->bits = bits;
	index->objects =
	    xreallocarray(index->objects, size / 2, sizeof(*index->objects));
	free(index->slots);
	index->slots = xcalloc(size, sizeof(*index->slots));
	for (uint32_t i = 0; i < index->count; i++)
		*find_slot(index, &index->objects[i].hash) = i + 1;
}

static void
reserve(struct index *index, size_t more)
{
	unsigned bits = index->bits > 0 ? index->bits : BITS_MIN;

	while (index->count + more > (size_t)1 << (bits - 1))
		bits++;
	if (bits != index->bits)
		resize(index, bits);
}

struct object *
index_find(const struct index *index, const struct hash *hash)
{
	uint32_t slot = index->count > 0 ? *find_slot(index, hash) : 0;

	return slot != 0 ? &index->objects[slot - 1] : NULL;
}

void
index_add(struct index *index, const struct object *object)
{
	uint32_t *slot;

	reserve(index, 1);
	slot = find_slot(index, &object->hash);
	if (*slot == 0)
		*slot = (uint32_t)++index->count;
	index->objects[*slot - 1] = *object;
}

void
index_truncate(struct index *index, size_t count)
{
	if (count < index->count) {
		index->count = count;
		resize(index, index->bits);
	}
}

void
index_free(struct index *index)
{
	free(index->objects);
	free(index->slots);
	*index = (struct index){ 0 };
}

void
index_encode(struct buf *out, const struct object *object)
{
	size_t start = out->len;

	buf_add(out, object->hash.bytes, HASH_BYTES);
	buf_add_uint(out, object->pack, 4);
	buf_add_uint(out, object->offset, 8);
	buf_add_uint(out, object->size, 8);
	seal_add(out, start);
}

void
index_decode(struct index *index, struct str records)
{
	reserve(index, records.len / INDEX_RECORD);
	for (size_t at = 0; at + INDEX_RECORD <= records.len;
	     at += INDEX_RECORD) {
		struct cursor cursor = { .rest = str_slice(
					     records, at, at + INDEX_RECORD) };
		struct object object;

		if (!seal_check(&cursor.rest))
			continue;
		object.hash = hash_take(&cursor);
		object.pack = (uint32_t)cursor_uint(&cursor, 4);
		object.offset = cursor_uint(&cursor, 8);
		object.size = cursor_uint(&cursor, 8);
		if (object.offset < EXTENT_MAX && object.size < EXTENT_MAX)
			index_add(index, &object);
	}
}
