/* git's index, versions 2 to 4, as in gitformat-index(5). */
#include <string.h>

#include "parse-proc/git/git.h"

#define ENTRY_STATUS 40 /* bytes of times and numbers, before the hash */
#define FLAG_EXTENDED 0x4000
#define FLAG_LENGTH 0x0fff
#define SHA1_BYTES 20
#define SHA256_BYTES 32
#define NAMES_MAX (64 * MIB)

static uint64_t
take_big_endian(struct cursor *cursor, size_t width)
{
	uint64_t value = 0;

	while (width-- > 0)
		value = value << 8 | cursor_uint(cursor, 1);
	return value;
}

/* Version 4 says how much of the previous name to drop. */
static uint64_t
take_drop(struct cursor *cursor)
{
	uint64_t byte = cursor_uint(cursor, 1), value = byte & 0x7f;

	while ((byte & 0x80) != 0) {
		byte = cursor_uint(cursor, 1);
		value = (value + 1) << 7 | (byte & 0x7f);
	}
	return value;
}

/* name holds the previous entry's, and then this one's. */
static bool
take_entry(
    struct cursor *cursor, uint64_t version, size_t hash, struct buf *name)
{
	size_t before = cursor->rest.len, len;
	uint64_t drop = name->len, flags;

	cursor_bytes(cursor, ENTRY_STATUS + hash);
	flags = take_big_endian(cursor, 2);
	if ((flags & FLAG_EXTENDED) != 0)
		cursor_bytes(cursor, 2);
	if (version == 4)
		drop = take_drop(cursor);
	if (cursor->failed || cursor->rest.len == 0 || drop > name->len)
		return false;
	len = strnlen(cursor->rest.ptr, cursor->rest.len);
	buf_truncate(name, name->len - drop);
	buf_add_str(name, cursor_bytes(cursor, len));
	cursor_bytes(
	    cursor, version == 4 ? 1 : 8 - (before - cursor->rest.len) % 8);
	return !cursor->failed && name->len <= GIT_PATH_MAX &&
	    name->len == (flags & FLAG_LENGTH);
}

/* Extensions, each with a signature and a size, and then the checksum. */
static bool
take_end(struct cursor *cursor, size_t hash)
{
	while (!cursor->failed && cursor->rest.len > hash) {
		cursor_bytes(cursor, 4);
		cursor_bytes(cursor, take_big_endian(cursor, 4));
	}
	return !cursor->failed && cursor->rest.len == hash;
}

static bool
take_index(struct buf *names, struct str index, size_t hash)
{
	struct cursor cursor = { .rest = index };
	struct buf name = { 0 };
	bool ok = str_is(cursor_bytes(&cursor, 4), "DIRC");
	uint64_t version = take_big_endian(&cursor, 4);
	uint64_t count = take_big_endian(&cursor, 4);
	size_t last = 0; /* where the latest name in names begins */

	buf_truncate(names, 0);
	ok = ok && version >= 2 && version <= 4;
	while (ok && count-- > 0 &&
	    (ok = names->len < NAMES_MAX &&
		    take_entry(&cursor, version, hash, &name))) {
		const char *slash = strrchr(buf_text(&name), '/');
		struct str folder = { name.ptr,
			slash != NULL ? (size_t)(slash - name.ptr) : 0 };

		if (folder.len == 0 || str_is(folder, buf_text(names) + last))
			continue;
		last = names->len;
		buf_add_str(names, folder);
		buf_add_byte(names, '\0');
	}
	buf_free(&name);
	return ok && take_end(&cursor, hash);
}

/* The file does not say which hash it uses, but only one makes it add up. */
bool
git_index(struct buf *names, struct str index)
{
	return take_index(names, index, SHA1_BYTES) ||
	    take_index(names, index, SHA256_BYTES);
}
