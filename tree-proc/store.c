/*
 * Lock the store, read its objects, and commit new ones.  Packs reach the disk
 * before the index names them, so a crash leaves at worst some unnamed bytes.
 */
#include <sys/file.h>

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sodium.h>
#include <stdlib.h>
#include <unistd.h>

#include "lib/base/io.h"
#include "tree-proc/folder.h"
#include "tree-proc/store.h"

#define FORMAT "agentd store 2\n"
#define FORMAT_1 "agentd store 1\n" /* version 2 only adds to it */
#define LOCK_WAIT_MS 300000
#define COLLECT_WAIT_MS 5000
#define LOCK_RETRY_MS 5
#define CHUNK (128 * KIB)
#define INDEX_CHUNK ((size_t)4096 * INDEX_RECORD)
#define OWN_FILE (O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC)

static bool
fail(int error)
{
	errno = error;
	return false;
}

void
store_init(
    struct store *store, int root, uint64_t limit, const atomic_bool *cancel)
{
	*store = (struct store){ .root = root,
		.limit = limit,
		.cancel = cancel,
		.mutex = PTHREAD_MUTEX_INITIALIZER,
		.index_fd = -1,
		.use_lock = -1,
		.write_lock = -1,
		.pack_folder = -1 };
}

/* Forget the index, so that it is read afresh. */
void
store_free(struct store *store)
{
	index_free(&store->index);
	folder_release(store->index_fd);
	store->index_fd = -1;
	store->index_read = store->committed = 0;
}

/* Lock a folder rather than a lock file, which a full disk could not create. */
static bool
take_lock(struct store *store, int *fd, const char *name, int how, int wait_ms)
{
	uint64_t deadline = io_now_ms() + (uint64_t)wait_ms;

	if ((*fd = folder_ensure(store->root, name)) < 0)
		return false;
	while (flock(*fd, how | LOCK_NB) < 0) {
		if (errno != EWOULDBLOCK)
			return false;
		if (*store->cancel || io_now_ms() > deadline)
			return fail(*store->cancel ? ECANCELED : EBUSY);
		poll(NULL, 0, LOCK_RETRY_MS);
	}
	return true;
}

static bool
check_format(const struct store *store, enum store_access access)
{
	struct buf text = { 0 };
	bool found = folder_read_file(store->root, "format", &text, KIB);
	bool is_current = str_is(buf_str(&text), FORMAT);
	bool is_known = found ? is_current || str_is(buf_str(&text), FORMAT_1) :
				errno == ENOENT;

	buf_free(&text);
	if (!is_known)
		return fail(EPROTO);
	return is_current || access != STORE_WRITE ||
	    folder_replace(store->root, "format", STR(FORMAT), true);
}

/* Read the index afresh if anyone else has written to it. */
static bool
load_index(struct store *store)
{
	struct file_status status;
	char *chunk;
	ssize_t got;

	if (store->index_fd >= 0 &&
	    folder_status(store->root, "index", &status) &&
	    status.inode == store->index_status.inode &&
	    status.size == store->index_status.size &&
	    status.changed == store->index_status.changed)
		return true;
	store_free(store);
	store->index_fd = openat(store->root, "index", OWN_FILE, 0600);
	if (store->index_fd < 0 ||
	    !folder_status(store->index_fd, "", &store->index_status))
		return false;
	chunk = xmalloc(INDEX_CHUNK);
	while ((got = pread(store->index_fd, chunk, INDEX_CHUNK,
		    (off_t)store->index_read)) >= INDEX_RECORD) {
		size_t whole = (size_t)got - (size_t)got % INDEX_RECORD;

		index_decode(&store->index, (struct str){ chunk, whole });
		store->index_read += whole;
	}
	free(chunk);
	store->committed = store->index.count;
	if (got < 0)
		store_free(store);
	return got >= 0;
}

static bool
list_packs(struct store *store)
{
	struct folder_list list = { 0 };
	bool ok =
	    (store->pack_folder = folder_ensure(store->root, "packs")) >= 0 &&
	    folder_list(store->pack_folder, &list);

	store->packs = xcalloc(list.count + 1, sizeof(*store->packs));
	for (size_t i = 0; i < list.count; i++) {
		const char *name = list.entries[i].name;
		struct file_status status;
		uint64_t number;

		if (!str_number(str_from(name), &number) ||
		    number > INT32_MAX ||
		    !folder_status(store->pack_folder, name, &status))
			continue;
		store->packs[store->pack_count++] =
		    (struct pack){ (uint32_t)number, -1, status.size,
			    status.size, false };
		store->used += status.size;
	}
	folder_list_free(&list);
	return ok;
}

bool
store_lock(struct store *store, enum store_access access)
{
	bool alone = access == STORE_COLLECT;

	if (take_lock(store, &store->use_lock, ".", alone ? LOCK_EX : LOCK_SH,
		alone ? COLLECT_WAIT_MS : LOCK_WAIT_MS) &&
	    (access != STORE_WRITE ||
		take_lock(store, &store->write_lock, "packs", LOCK_EX,
		    LOCK_WAIT_MS)) &&
	    check_format(store, access) && load_index(store) &&
	    list_packs(store))
		return true;
	store_unlock(store);
	return false;
}

void
store_unlock(struct store *store)
{
	int error = errno;

	index_truncate(&store->index, store->committed);
	for (size_t i = 0; i < store->pack_count; i++) {
		struct pack *pack = &store->packs[i];

		/* If this fails, the next collection frees the space. */
		if (pack->size != pack->committed && pack->committed == 0)
			store_pack_remove(store, pack);
		else if (pack->size != pack->committed &&
		    ftruncate(pack->fd, (off_t)pack->committed) == 0)
			pack->size = pack->committed;
		folder_release(pack->fd);
	}
	free(store->packs);
	folder_release(store->pack_folder);
	folder_release(store->write_lock);
	folder_release(store->use_lock);
	store->packs = NULL;
	store->used = store->pack_count = 0;
	store->use_lock = store->write_lock = store->pack_folder = -1;
	errno = error;
}

struct pack *
store_pack(struct store *store, uint32_t number)
{
	for (size_t i = 0; i < store->pack_count; i++)
		if (store->packs[i].number == number)
			return &store->packs[i];
	return NULL;
}

int
store_pack_fd(struct store *store, struct pack *pack)
{
	if (pack->fd < 0) {
		char *name = xasprintf("%u", pack->number);

		pack->fd = openat(store->pack_folder, name, OWN_FILE, 0600);
		free(name);
	}
	return pack->fd;
}

bool
store_pack_remove(struct store *store, struct pack *pack)
{
	char *name = xasprintf("%u", pack->number);
	bool ok = unlinkat(store->pack_folder, name, 0) == 0;

	free(name);
	folder_release(pack->fd);
	store->used -= pack->size;
	*pack =
	    (struct pack){ .number = pack->number, .fd = -1, .claimed = true };
	return ok;
}

bool
store_find(struct store *store, const struct hash *hash, struct object *out)
{
	const struct object *object;

	pthread_mutex_lock(&store->mutex);
	if ((object = index_find(&store->index, hash)) != NULL && out != NULL)
		*out = *object;
	pthread_mutex_unlock(&store->mutex);
	return object != NULL || fail(EBADMSG);
}

/* Hash size bytes from an offset, or up to the end, and give them to sink. */
static bool
pour(int fd, struct object *extent, store_sink *sink, void *context)
{
	size_t room = extent->size < CHUNK ? extent->size : CHUNK;
	char *chunk = xmalloc(room + 1);
	crypto_generichash_state state;
	bool ok = true;

	crypto_generichash_init(&state, NULL, 0, HASH_BYTES);
	for (uint64_t done = 0; ok && done < extent->size;) {
		uint64_t left = extent->size - done;
		ssize_t got = pread(fd, chunk, left < room ? left : room,
		    (off_t)(extent->offset + done));

		if (got <= 0) {
			ok = got == 0;
			break;
		}
		crypto_generichash_update(
		    &state, (unsigned char *)chunk, (size_t)got);
		ok = sink == NULL ||
		    sink(context, (struct str){ chunk, (size_t)got });
		done += (uint64_t)got;
	}
	crypto_generichash_final(&state, extent->hash.bytes, HASH_BYTES);
	free(chunk);
	return ok;
}

static bool
carry_on(void *context, struct str bytes UNUSED)
{
	const atomic_bool *const *cancel = context;

	return *cancel == NULL || !**cancel || fail(ECANCELED);
}

bool
store_hash_file(
    int fd, uint64_t size, const atomic_bool *cancel, struct hash *hash)
{
	struct object extent = { .size = size };
	bool ok = pour(fd, &extent, carry_on, &cancel);

	*hash = extent.hash;
	return ok;
}

bool
store_stream_file(int fd, const struct hash *hash, uint64_t size,
    store_sink *sink, void *context)
{
	struct object extent = { .size = size };

	return pour(fd, &extent, sink, context) &&
	    (hash_equal(&extent.hash, hash) || fail(ESTALE));
}

bool
store_stream(struct store *store, const struct hash *hash, store_sink *sink,
    void *context)
{
	struct object object;
	struct pack *pack;
	int fd = -1;

	if (!store_find(store, hash, &object))
		return false;
	pthread_mutex_lock(&store->mutex);
	if ((pack = store_pack(store, object.pack)) != NULL)
		fd = store_pack_fd(store, pack);
	pthread_mutex_unlock(&store->mutex);
	if (pack == NULL && object.size > 0)
		return fail(EBADMSG);
	return pour(fd, &object, sink, context) &&
	    (hash_equal(&object.hash, hash) || fail(EBADMSG));
}

static bool
append(void *out, struct str bytes)
{
	buf_add_str(out, bytes);
	return true;
}

bool
store_read(
    struct store *store, const struct hash *hash, struct buf *out, size_t max)
{
	struct object object;

	return store_find(store, hash, &object) &&
	    (object.size <= max || fail(EFBIG)) &&
	    store_stream(store, hash, append, out);
}

static bool
sync_packs(struct store *store)
{
	bool created = false;

	for (size_t i = 0; i < store->pack_count; i++) {
		const struct pack *pack = &store->packs[i];

		if (pack->size == pack->committed)
			continue;
		if (fdatasync(pack->fd) < 0)
			return false;
		created = created || pack->committed == 0;
	}
	return !created ||
	    (fsync(store->pack_folder) == 0 && fsync(store->root) == 0);
}

/* Keep the packs' new bytes: even a failed write of the index may list them. */
static void
keep_packs(struct store *store)
{
	for (size_t i = 0; i < store->pack_count; i++)
		store->packs[i].committed = store->packs[i].size;
}

bool
store_commit(struct store *store)
{
	struct buf records = { 0 };
	bool ok;

	if (store->index.count == store->committed)
		return true;
	if (!sync_packs(store))
		return false;
	keep_packs(store);
	for (size_t i = store->committed; i < store->index.count; i++)
		index_encode(&records, &store->index.objects[i]);
	ok = folder_write_at(
		 store->index_fd, buf_str(&records), store->index_read) &&
	    fdatasync(store->index_fd) == 0;
	if (ok) {
		store->index_read += records.len;
		store->committed = store->index.count;
		folder_status(store->index_fd, "", &store->index_status);
	}
	buf_free(&records);
	return ok;
}

bool
store_replace_index(struct store *store, struct index *index)
{
	struct buf records = { 0 };
	bool ok;

	if (!sync_packs(store))
		return false;
	keep_packs(store);
	for (size_t i = 0; i < index->count; i++)
		index_encode(&records, &index->objects[i]);
	ok = folder_replace(store->root, "index", buf_str(&records), true) &&
	    load_index(store);
	buf_free(&records);
	return ok;
}

bool
store_forget(struct store *store, const struct index *keep)
{
	char record[INDEX_RECORD];
	static const char wiped[INDEX_RECORD];

	if (store->index.count == keep->count)
		return true;
	for (uint64_t at = 0; at < store->index_read; at += INDEX_RECORD) {
		struct cursor cursor = { .rest = { record, sizeof(record) } };
		struct hash hash;

		if (pread(store->index_fd, record, sizeof(record), (off_t)at) <
		    0)
			return false;
		hash = hash_take(&cursor);
		if (index_find(keep, &hash) == NULL &&
		    !folder_write_at(store->index_fd,
			(struct str){ wiped, sizeof(wiped) }, at))
			return false;
	}
	if (fdatasync(store->index_fd) < 0)
		return false;
	store_free(store);
	return load_index(store);
}
