/* The few files of a git folder that agentd-tree copies, writes or watches. */
#include <errno.h>
#include <fcntl.h>
#include <sha1.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/io.h"
#include "tree-proc/git/private.h"

#define CHUNK (256 * KIB)
#define BLOB_MAX (4 * MIB)
#define FOLDER_FLAGS (O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)

void
list_add(struct buf *list, struct str item)
{
	buf_add_str(list, item);
	buf_add_byte(list, '\0');
}

bool
list_has(struct str list, struct str item)
{
	struct str each;

	while (str_split(&list, '\0', &each))
		if (str_equal(each, item))
			return true;
	return false;
}

static int
open_parts(int at, struct str path, bool make)
{
	int fd = openat(at, ".", FOLDER_FLAGS);
	struct str part;

	while (fd >= 0 && str_split(&path, '/', &part)) {
		char *name = str_dup(part);
		int outer = fd;

		if (make)
			mkdirat(outer, name, 0777);
		fd = openat(outer, name, FOLDER_FLAGS);
		folder_release(outer);
		free(name);
	}
	return fd;
}

int
files_open(int at, const char *path, bool make)
{
	return open_parts(at, str_from(path), make);
}

static int
open_parent(int at, const char *path, bool make, const char **name)
{
	const char *slash = strrchr(path, '/');

	*name = slash != NULL ? slash + 1 : path;
	return open_parts(
	    at, (struct str){ path, (size_t)(*name - path) }, make);
}

bool
files_exist(const char *folder, const char *name)
{
	char *path = xasprintf("%s/%s", folder, name);
	struct file_status status;
	bool found = folder_status(AT_FDCWD, path, &status);

	free(path);
	return found;
}

void
files_remove_empty(int at, const char *path)
{
	const char *name;
	int folder = open_parent(at, path, false, &name);

	if (folder >= 0)
		unlinkat(folder, name, AT_REMOVEDIR);
	folder_release(folder);
}

bool
files_read(int at, const char *path, struct buf *out)
{
	const char *name;
	int folder = open_parent(at, path, false, &name);
	bool ok =
	    folder >= 0 && folder_read_file(folder, name, out, GIT_TEXT_MAX);

	folder_release(folder);
	return ok;
}

/* git passes over such names, and in time removes them. */
static int
open_draft(int folder, char *draft, size_t size, mode_t mode)
{
	snprintf(draft, size, "tmp_agentd_%08x", randombytes_random());
	return openat(
	    folder, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
}

static bool
finish_draft(int folder, int fd, const char *draft, const char *name, bool ok)
{
	int error;

	ok = ok && renameat(folder, draft, folder, name) == 0;
	error = errno;
	if (!ok && fd >= 0)
		unlinkat(folder, draft, 0);
	errno = error;
	folder_release(fd);
	folder_release(folder);
	return ok;
}

bool
files_write(int at, const char *path, struct str bytes)
{
	const char *name;
	char draft[32];
	int folder = open_parent(at, path, true, &name);
	int fd =
	    folder >= 0 ? open_draft(folder, draft, sizeof(draft), 0666) : -1;

	return finish_draft(
	    folder, fd, draft, name, fd >= 0 && io_write_all(fd, bytes));
}

/* With a name, the bytes that were written must have it as their hash. */
static bool
copy_bytes(int in, int out, uint64_t left, const char *name)
{
	unsigned char *chunk = xmalloc(CHUNK), sum[crypto_hash_sha256_BYTES];
	char hex[2 * sizeof(sum) + 1];
	crypto_hash_sha256_state hash;
	ssize_t got = 0;

	crypto_hash_sha256_init(&hash);
	while (left > 0 &&
	    (got = read(in, chunk, left < CHUNK ? left : CHUNK)) > 0 &&
	    io_write_all(out, (struct str){ (char *)chunk, (size_t)got })) {
		if (name != NULL)
			crypto_hash_sha256_update(&hash, chunk, (size_t)got);
		left -= (size_t)got;
	}
	free(chunk);
	crypto_hash_sha256_final(&hash, sum);
	sodium_bin2hex(hex, sizeof(hex), sum, sizeof(sum));
	if (left > 0 && got != 0)
		return false;
	errno = EBADMSG;
	return left == 0 && (name == NULL || strcmp(hex, name) == 0);
}

bool
files_copy(int from, int to, const char *path, enum copy how)
{
	struct file_status status;
	const char *name;
	char draft[32];
	int source = open_parent(from, path, false, &name);
	int in = source >= 0 ? folder_open_file(source, name, &status) : -1;
	int folder = in >= 0 ? open_parent(to, path, true, &name) : -1;
	int out = folder < 0 ? -1 :
			       open_draft(folder, draft, sizeof(draft),
				   how == COPY_DURABLE ? 0444 : 0666);
	bool ok = out >= 0 &&
	    copy_bytes(in, out, status.size, how == COPY_LFS ? name : NULL) &&
	    (how == COPY_DATED ? folder_set_time(out, status.modified) :
				 fdatasync(out) == 0);

	folder_release(in);
	folder_release(source);
	return finish_draft(folder, out, draft, name, ok);
}

static bool
has_file(int at, const char *path)
{
	struct file_status status;

	return folder_status(at, path, &status);
}

/* Backwards, so that a pack comes before the index that announces it. */
bool
files_fill(int from, int to, const char *path, unsigned depth, enum copy how)
{
	struct folder_list list = { 0 };
	int folder = files_open(from, path, false);
	bool ok = folder >= 0 ? folder_list(folder, &list) : errno == ENOENT;

	for (size_t i = list.count; ok && i-- > 0;) {
		const struct folder_entry *entry = &list.entries[i];
		char *inner = xasprintf("%s/%s", path, entry->name);

		if (S_ISDIR(entry->type) && depth > 0 &&
		    strcmp(entry->name, "info") != 0)
			ok = files_fill(from, to, inner, depth - 1, how);
		else if (S_ISREG(entry->type) && !has_file(to, inner))
			ok =
			    files_copy(from, to, inner, how) || errno == ENOENT;
		free(inner);
	}
	folder_list_free(&list);
	folder_release(folder);
	return ok;
}

static bool
copy_file_as(int from, const char *name, int to, const char *new_name)
{
	struct file_status status;
	int in = folder_open_file(from, name, &status);
	int out = in < 0 ?
	    -1 :
	    openat(to, new_name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
		status.mode & ACCESSPERMS);
	bool ok = out >= 0 && copy_bytes(in, out, status.size, NULL) &&
	    fdatasync(out) == 0;

	folder_release(in);
	folder_release(out);
	return ok;
}

/* Sockets and the like are left out. */
bool
files_copy_all(int from, const char *name, int to, const char *new_name)
{
	struct folder_list list = { 0 };
	struct file_status status;
	struct buf target = { 0 };
	int source, copy = -1;
	bool ok = folder_status(from, name, &status);

	if (ok && S_ISREG(status.mode))
		return copy_file_as(from, name, to, new_name);
	if (ok && S_ISLNK(status.mode))
		ok = folder_read_link(from, name, &target) &&
		    symlinkat(target.ptr, to, new_name) == 0;
	buf_free(&target);
	if (!ok || !S_ISDIR(status.mode))
		return ok;
	ok = (source = openat(from, name, FOLDER_FLAGS)) >= 0 &&
	    folder_list(source, &list) &&
	    mkdirat(to, new_name, (status.mode & ACCESSPERMS) | S_IRWXU) == 0 &&
	    (copy = openat(to, new_name, FOLDER_FLAGS)) >= 0;
	for (size_t i = 0; ok && i < list.count; i++)
		ok = files_copy_all(
		    source, list.entries[i].name, copy, list.entries[i].name);
	ok = ok && fsync(copy) == 0;
	folder_list_free(&list);
	folder_release(source);
	folder_release(copy);
	return ok;
}

uint64_t
files_stamp(uint64_t stamp, int at, const char *name, unsigned depth)
{
	struct file_status status = { 0 };
	struct folder_list list = { 0 };
	int folder;

	folder_status(at, name, &status);
	stamp = str_hash(stamp,
	    (struct str){ (const char *)(uint64_t[]){ status.inode, status.size,
			      status.changed, status.modified },
		4 * sizeof(uint64_t) });
	if (!S_ISDIR(status.mode) || depth == 0 ||
	    (folder = openat(at, name, FOLDER_FLAGS)) < 0)
		return stamp;
	folder_list(folder, &list);
	for (size_t i = 0; i < list.count; i++)
		stamp =
		    files_stamp(stamp, folder, list.entries[i].name, depth - 1);
	folder_list_free(&list);
	close(folder);
	return stamp;
}

void
files_add_blob_id(struct buf *out, int root, struct str path)
{
	char *name = str_dup(path), id[SHA1_DIGEST_STRING_LENGTH], *head;
	struct buf content = { 0 };
	SHA1_CTX hash;

	if (folder_read_beneath(root, name, &content, BLOB_MAX)) {
		head = xasprintf("blob %zu", content.len);
		SHA1Init(&hash);
		SHA1Update(&hash, (const uint8_t *)head, strlen(head) + 1);
		SHA1Update(
		    &hash, (const uint8_t *)buf_text(&content), content.len);
		buf_add_text(out, SHA1End(&hash, id));
		free(head);
	} else {
		buf_add_text(out, errno == ENOENT ? BLOB_ABSENT : BLOB_UNKNOWN);
	}
	buf_free(&content);
	free(name);
}

uint64_t
files_size(int at, const char *path, unsigned depth)
{
	struct folder_list list = { 0 };
	struct file_status status;
	int folder = files_open(at, path, false);
	uint64_t size = 0;

	if (folder >= 0)
		folder_list(folder, &list);
	for (size_t i = 0; i < list.count; i++)
		if (S_ISDIR(list.entries[i].type) && depth > 0)
			size +=
			    files_size(folder, list.entries[i].name, depth - 1);
		else if (folder_status(folder, list.entries[i].name, &status))
			size += status.size;
	folder_list_free(&list);
	folder_release(folder);
	return size;
}
