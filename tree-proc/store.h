/*
 * The content-addressed store that a project's sessions share.  agentd-log(5)
 * describes its files.  Failure is false, with errno set; besides the usual:
 *
 *	E2BIG		"limit store" would be passed
 *	EBADMSG		an object is missing or damaged
 *	EPROTO		the store has another version
 *	EBUSY		another process holds the lock for too long
 *	ECANCELED	the caller's flag was raised
 */
#ifndef TREE_STORE_H
#define TREE_STORE_H

#include <pthread.h>
#include <stdatomic.h>

#include "tree-proc/folder.h"
#include "tree-proc/index.h"

enum store_access {
	STORE_READ,   /* shared with readers and a writer */
	STORE_WRITE,  /* shared with readers */
	STORE_COLLECT /* exclusive */
};

struct pack {
	uint32_t number;
	int fd; /* opened when first needed */
	uint64_t size;
	uint64_t committed;
	bool claimed; /* by a writer */
};

struct store {
	int root;
	uint64_t limit;
	const atomic_bool *cancel;

	pthread_mutex_t mutex; /* for all that follows, while writers run */
	struct index index;
	size_t committed; /* objects that the index file has too */
	int index_fd;
	uint64_t index_read; /* bytes */
	struct file_status index_status;

	/* Only while locked. */
	int use_lock, write_lock, pack_folder;
	struct pack *packs;
	size_t pack_count;
	uint64_t used;
};

/* One for each thread that adds objects.  Zero it, but for store. */
struct store_writer {
	struct store *store;
	bool has_pack;
	uint32_t number;
	int fd;
	uint64_t written; /* where in the pack the buffer belongs */
	uint64_t synced;
	struct buf buffer;
};

typedef bool store_sink(void *context, struct str);

void store_init(struct store *, int root, uint64_t limit, const atomic_bool *);
void store_free(struct store *);
/* Everything below needs the lock.  Unlocking drops what is not committed. */
bool store_lock(struct store *, enum store_access);
void store_unlock(struct store *);

bool store_find(struct store *, const struct hash *, struct object *);
/* Give an object to sink in pieces; whether it is whole is known at the end. */
bool store_stream(struct store *, const struct hash *, store_sink *, void *);
/* Append an object of at most max bytes. */
bool store_read(struct store *, const struct hash *, struct buf *, size_t max);

/* For listings and the like.  They may pass the limit, so a turn can end. */
bool store_put(struct store_writer *, struct str, struct hash *);
/*
 * Add at most *size bytes of a file, and set *size to how many there were.
 * errno is ENODATA if it is the file that failed.
 */
bool store_put_file(
    struct store_writer *, int fd, uint64_t *size, struct hash *);
/* Write an object anew, at the end of the writer's pack. */
bool store_rewrite(struct store_writer *, struct object *);
bool store_writer_end(struct store_writer *);
/* Once the writers have ended: put what they added on disk, for good. */
bool store_commit(struct store *);
/* For a collector: commit, with these objects in place of the whole index. */
bool store_replace_index(struct store *, struct index *);
/* For a collector: wipe all other objects' records, which needs no room. */
bool store_forget(struct store *, const struct index *keep);

/* With the mutex held, or with no writer running.  NULL if there is none. */
struct pack *store_pack(struct store *, uint32_t number);
int store_pack_fd(struct store *, struct pack *);
bool store_pack_remove(struct store *, struct pack *);

/* As store_stream(), from a file.  ESTALE: it does not have that hash. */
bool store_stream_file(
    int fd, const struct hash *, uint64_t size, store_sink *, void *);
/* Hash at most size bytes of a file, and add nothing. */
bool store_hash_file(int fd, uint64_t size, const atomic_bool *, struct hash *);

#endif
