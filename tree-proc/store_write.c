/* Append objects to packs.  Each writer has a pack to itself. */
#include <errno.h>
#include <fcntl.h>
#include <sodium.h>
#include <unistd.h>

#include "tree-proc/folder.h"
#include "tree-proc/store.h"

#define PACK_FULL (64 * MIB)
#define BUFFER_FULL (256 * KIB)
#define WRITE_BEHIND (4 * MIB)

static uint64_t
position(const struct store_writer *writer)
{
	return writer->written + writer->buffer.len;
}

static bool
flush(struct store_writer *writer)
{
	if (!folder_write_at(
		writer->fd, buf_str(&writer->buffer), writer->written))
		return false;
	writer->written = position(writer);
	buf_truncate(&writer->buffer, 0);
	/* Start writing to disk now, so that the commit's sync is short. */
	if (writer->written >= writer->synced + WRITE_BEHIND) {
		uint64_t end = writer->written - writer->written % MIB;

		sync_file_range(writer->fd, (off_t)writer->synced,
		    (off_t)(end - writer->synced), SYNC_FILE_RANGE_WRITE);
		writer->synced = end;
	}
	return true;
}

static struct pack *
choose_pack(struct store *store)
{
	uint32_t number = 1;

	for (size_t i = 0; i < store->pack_count; i++) {
		struct pack *pack = &store->packs[i];

		if (!pack->claimed && pack->size < PACK_FULL)
			return pack;
		if (pack->number >= number)
			number = pack->number + 1;
	}
	store->packs = xreallocarray(
	    store->packs, store->pack_count + 1, sizeof(*store->packs));
	store->packs[store->pack_count] =
	    (struct pack){ .number = number, .fd = -1 };
	return &store->packs[store->pack_count++];
}

static bool
release_pack(struct store_writer *writer)
{
	struct store *store = writer->store;
	struct pack *pack;
	bool ok;

	if (!writer->has_pack)
		return true;
	ok = flush(writer);
	pthread_mutex_lock(&store->mutex);
	pack = store_pack(store, writer->number);
	pack->size = position(writer);
	pack->claimed = false;
	pthread_mutex_unlock(&store->mutex);
	buf_truncate(&writer->buffer, 0);
	writer->has_pack = false;
	return ok;
}

/* Say where the next object will lie. */
static bool
begin(struct store_writer *writer, struct object *object)
{
	struct store *store = writer->store;

	if (position(writer) >= PACK_FULL && !release_pack(writer))
		return false;
	if (!writer->has_pack) {
		struct pack *pack;

		pthread_mutex_lock(&store->mutex);
		pack = choose_pack(store);
		writer->fd = store_pack_fd(store, pack);
		writer->has_pack = pack->claimed = writer->fd >= 0;
		writer->number = pack->number;
		writer->written = writer->synced = pack->size;
		pthread_mutex_unlock(&store->mutex);
	}
	object->pack = writer->number;
	object->offset = position(writer);
	return writer->has_pack;
}

/* Take back everything from an offset on. */
static bool
rewind_to(struct store_writer *writer, uint64_t offset)
{
	if (offset >= writer->written) {
		buf_truncate(&writer->buffer, offset - writer->written);
		return true;
	}
	buf_truncate(&writer->buffer, 0);
	writer->written = writer->synced = offset;
	return ftruncate(writer->fd, (off_t)offset) == 0;
}

/* Add what was just appended to the index, unless the store has it already. */
static bool
finish(struct store_writer *writer, const struct object *object)
{
	struct store *store = writer->store;
	bool known;

	pthread_mutex_lock(&store->mutex);
	known = index_find(&store->index, &object->hash) != NULL;
	if (!known) {
		index_add(&store->index, object);
		store->used += object->size;
	}
	pthread_mutex_unlock(&store->mutex);
	return !known || rewind_to(writer, object->offset);
}

static bool
add(void *context, struct str bytes)
{
	struct store_writer *writer = context;

	if (writer->buffer.len >= BUFFER_FULL && !flush(writer))
		return false;
	buf_add_str(&writer->buffer, bytes);
	return true;
}

bool
store_put(struct store_writer *writer, struct str bytes, struct hash *hash)
{
	struct object object = { .hash = hash_of(bytes), .size = bytes.len };

	*hash = object.hash;
	return store_find(writer->store, hash, NULL) ||
	    (begin(writer, &object) && add(writer, bytes) &&
		finish(writer, &object));
}

static bool
fits(struct store *store, uint64_t size)
{
	bool ok;

	pthread_mutex_lock(&store->mutex);
	ok = size == 0 ||
	    (store->used <= store->limit && size <= store->limit - store->used);
	pthread_mutex_unlock(&store->mutex);
	return ok;
}

/* Copy and hash in one pass, so that the two agree even if the file changes. */
static bool
copy_in(
    struct store_writer *writer, int fd, uint64_t size, struct object *object)
{
	crypto_generichash_state state;

	crypto_generichash_init(&state, NULL, 0, HASH_BYTES);
	while (object->size < size) {
		uint64_t left = size - object->size;
		size_t want = left < BUFFER_FULL ? left : BUFFER_FULL;
		char *bytes;
		ssize_t got;

		if (writer->buffer.len >= BUFFER_FULL && !flush(writer))
			return false;
		bytes = buf_reserve(&writer->buffer, want);
		if ((got = read(fd, bytes, want)) == 0)
			break;
		if (got < 0 || *writer->store->cancel) {
			errno = got < 0 ? ENODATA : ECANCELED;
			return false;
		}
		crypto_generichash_update(
		    &state, (unsigned char *)bytes, (size_t)got);
		buf_commit(&writer->buffer, (size_t)got);
		object->size += (uint64_t)got;
	}
	crypto_generichash_final(&state, object->hash.bytes, HASH_BYTES);
	return true;
}

bool
store_put_file(
    struct store_writer *writer, int fd, uint64_t *size, struct hash *hash)
{
	struct store *store = writer->store;
	struct object object = { 0 };

	if (!fits(store, *size)) {
		if (*size <= store->used &&
		    store_hash_file(fd, *size, store->cancel, hash) &&
		    store_find(store, hash, NULL))
			return true;
		errno = *store->cancel ? ECANCELED : E2BIG;
		return false;
	}
	if (!begin(writer, &object))
		return false;
	if (!copy_in(writer, fd, *size, &object)) {
		int error = errno;

		if (rewind_to(writer, object.offset))
			errno = error;
		return false;
	}
	*size = object.size;
	*hash = object.hash;
	return finish(writer, &object);
}

bool
store_rewrite(struct store_writer *writer, struct object *object)
{
	struct object moved = *object;

	if (!begin(writer, &moved) ||
	    !store_stream(writer->store, &object->hash, add, writer))
		return false;
	writer->store->used += object->size;
	*object = moved;
	return true;
}

bool
store_writer_end(struct store_writer *writer)
{
	bool ok = release_pack(writer);

	buf_free(&writer->buffer);
	return ok;
}
