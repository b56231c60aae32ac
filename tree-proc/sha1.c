/* SHA-1, written for brevity. */
#include <string.h>

#include "tree-proc/sha1.h"

static uint32_t
rotate(uint32_t word, unsigned by)
{
	return word << by | word >> (32 - by);
}

static uint32_t
mix(size_t round, uint32_t b, uint32_t c, uint32_t d)
{
	if (round < 20)
		return ((b & c) | (~b & d)) + 0x5a827999;
	if (round < 40)
		return (b ^ c ^ d) + 0x6ed9eba1;
	if (round < 60)
		return ((b & c) | (b & d) | (c & d)) + 0x8f1bbcdc;
	return (b ^ c ^ d) + 0xca62c1d6;
}

static void
compress(struct sha1 *sha1)
{
	uint32_t w[80] = { 0 }, v[5];

	for (size_t i = 0; i < sizeof(sha1->block); i++)
		w[i / 4] = w[i / 4] << 8 | sha1->block[i];
	for (size_t i = 16; i < NITEMS(w); i++)
		w[i] = rotate(w[i - 3] ^ w[i - 8] ^ w[i - 14] ^ w[i - 16], 1);
	memcpy(v, sha1->state, sizeof(v));
	for (size_t i = 0; i < NITEMS(w); i++) {
		uint32_t next =
		    rotate(v[0], 5) + mix(i, v[1], v[2], v[3]) + v[4] + w[i];

		v[4] = v[3];
		v[3] = v[2];
		v[2] = rotate(v[1], 30);
		v[1] = v[0];
		v[0] = next;
	}
	for (size_t i = 0; i < NITEMS(v); i++)
		sha1->state[i] += v[i];
}

void
sha1_begin(struct sha1 *sha1)
{
	*sha1 = (struct sha1){ .state = { 0x67452301, 0xefcdab89, 0x98badcfe,
				   0x10325476, 0xc3d2e1f0 } };
}

void
sha1_add(struct sha1 *sha1, struct str bytes)
{
	for (size_t i = 0; i < bytes.len; i++) {
		sha1->block[sha1->length++ % 64] = (unsigned char)bytes.ptr[i];
		if (sha1->length % 64 == 0)
			compress(sha1);
	}
}

void
sha1_end(struct sha1 *sha1, struct buf *hex)
{
	uint64_t bits = sha1->length * 8;

	sha1_add(sha1, STR("\x80"));
	while (sha1->length % 64 != 56)
		sha1_add(sha1, STR("\0"));
	for (int shift = 56; shift >= 0; shift -= 8)
		sha1_add(
		    sha1, (struct str){ &(char){ (char)(bits >> shift) }, 1 });
	for (size_t i = 0; i < NITEMS(sha1->state); i++)
		buf_printf(hex, "%08x", sha1->state[i]);
}
