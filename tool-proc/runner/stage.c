/*
 * New bytes go to a temporary file that is then renamed, so a failure leaves
 * the old file whole.  Nothing is written in place: another hard link to the
 * file may be outside the project.
 */
#include <sys/random.h>
#include <sys/xattr.h>

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/io.h"
#include "lib/tools/edit.h"
#include "tool-proc/runner/beneath.h"
#include "tool-proc/runner/stage.h"

#define ATTRIBUTES_MAX (4 * KIB)

/* Fail with errno. */
static bool
stage_fail(const struct stage *stage, struct reply *reply)
{
	beneath_explain(reply, stage->path);
	return false;
}

bool
stage_load(
    struct stage *stage, int project, struct str path, struct reply *reply)
{
	*stage = (struct stage){ .project = project,
		.path = path,
		.folder = -1,
		.folders_kept = path.len };
	stage->fd = beneath_open_file(project, path, &stage->status, reply);
	stage->exists = stage->fd != -1;
	if (!stage->exists && errno == ENOENT) {
		reply_clear(reply);
	} else if (stage->exists &&
	    !io_read_all(stage->fd, &stage->old, EDIT_FILE_MAX)) {
		if (errno != EFBIG)
			return stage_fail(stage, reply);
		reply_fail_at(reply, path,
		    "over the limit of %zu MiB; change it with run_bash",
		    EDIT_FILE_MAX / MIB);
	}
	return reply->outcome == OUTCOME_DONE;
}

/* The folder that a path is in, and the name that it has there. */
static struct str
parent_of(struct str path, struct str *name)
{
	const char *slash = memrchr(path.ptr, '/', path.len);
	size_t start = slash != NULL ? (size_t)(slash - path.ptr) + 1 : 0;

	*name = str_slice(path, start, path.len);
	return str_slice(path, 0, start > 1 ? start - 1 : start);
}

/* A folder's descriptor, or -1; the cause is not wanted. */
static int
open_folder(int project, struct str path)
{
	struct reply unwanted = { 0 };
	int fd = beneath_open(project, path, O_PATH | O_DIRECTORY, &unwanted);

	reply_clear(&unwanted);
	return fd;
}

static bool
stage_locate(struct stage *stage, struct reply *reply)
{
	struct str name, parent = parent_of(stage->path, &name), kept = parent;
	int fd;

	stage->name = str_dup(name);
	while ((fd = open_folder(stage->project, kept)) == -1 &&
	    !str_is(kept, "") && !str_is(kept, "/"))
		kept = parent_of(kept, &name);
	stage->folders_kept = kept.len;
	if (fd != -1)
		close(fd);
	stage->folder = beneath_make_folder(stage->project, parent, reply);
	if (stage->folder == -1)
		return false;
	/* Renaming would get around the file's own permissions. */
	if (stage->exists &&
	    faccessat(stage->folder, stage->name, W_OK, 0) == -1)
		return stage_fail(stage, reply);
	return true;
}

/* Access control lists among them.  Some need a privilege, and are lost. */
static void
copy_attributes(int from, int to)
{
	char names[ATTRIBUTES_MAX], value[ATTRIBUTES_MAX];
	ssize_t length = flistxattr(from, names, sizeof(names));
	struct str rest = { names, length > 0 ? (size_t)length : 0 }, name;

	while (str_split(&rest, '\0', &name)) {
		length = fgetxattr(from, name.ptr, value, sizeof(value));
		if (length >= 0)
			(void)fsetxattr(to, name.ptr, value, (size_t)length, 0);
	}
}

static bool
stage_fill(
    struct stage *stage, const struct stage *source, int fd, struct str content)
{
	mode_t mode = source->status.st_mode & ALLPERMS;

	if (!io_write_all(fd, content))
		return false;
	if (!source->exists)
		return true;
	copy_attributes(source->fd, fd);
	if (fchown(fd, (uid_t)-1, source->status.st_gid) == -1 ||
	    fchown(fd, source->status.st_uid, (gid_t)-1) == -1) {
		stage->lost_owner = true;
		mode &= ACCESSPERMS;
	}
	return fchmod(fd, mode) == 0 && fdatasync(fd) == 0;
}

bool
stage_prepare(struct stage *stage, const struct stage *source,
    struct str content, struct reply *reply)
{
	uint64_t random;
	int fd;

	if (!stage_locate(stage, reply))
		return false;
	if (getrandom(&random, sizeof(random), 0) != sizeof(random))
		return stage_fail(stage, reply);
	snprintf(stage->temporary, sizeof(stage->temporary),
	    ".agentd-tmp-%" PRIx64, random);
	fd = openat(stage->folder, stage->temporary,
	    O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
	    source->exists ? 0600 : 0666);
	if (fd == -1) {
		stage->temporary[0] = '\0';
		return stage_fail(stage, reply);
	}
	if (!stage_fill(stage, source, fd, content)) {
		stage_fail(stage, reply);
		close(fd);
		return false;
	}
	return close(fd) == 0 || stage_fail(stage, reply);
}

bool
stage_prepare_deletion(struct stage *stage, struct reply *reply)
{
	return stage_locate(stage, reply) &&
	    (faccessat(stage->folder, ".", W_OK, 0) == 0 ||
		stage_fail(stage, reply));
}

/* A job or the user may have been writing since the file was loaded. */
bool
stage_verify(const struct stage *stage, struct reply *reply)
{
	const struct stat *old = &stage->status;
	struct stat now;
	bool exists =
	    fstatat(stage->folder, stage->name, &now, AT_SYMLINK_NOFOLLOW) == 0;

	if (exists && S_ISDIR(now.st_mode))
		reply_fail_at(reply, stage->path, "a folder, not a file");
	else if (exists != stage->exists ||
	    (exists &&
		(now.st_ino != old->st_ino || now.st_size != old->st_size ||
		    now.st_ctim.tv_sec != old->st_ctim.tv_sec ||
		    now.st_ctim.tv_nsec != old->st_ctim.tv_nsec)))
		reply_fail_at(reply, stage->path, STAGE_CHANGED);
	return reply->outcome == OUTCOME_DONE;
}

bool
stage_commit(struct stage *stage, struct reply *reply)
{
	if ((stage->temporary[0] != '\0' ?
		    renameat(stage->folder, stage->temporary, stage->folder,
			stage->name) :
		    unlinkat(stage->folder, stage->name, 0)) == -1)
		return stage_fail(stage, reply);
	stage->temporary[0] = '\0';
	stage->folders_kept = stage->path.len;
	return true;
}

void
stage_unload(struct stage *stage)
{
	if (stage->fd != -1)
		close(stage->fd);
	stage->fd = -1;
	buf_free(&stage->old);
}

/* Only an empty folder can be removed, so nothing is lost. */
static void
stage_remove_folders(const struct stage *stage)
{
	struct str name, folder = parent_of(stage->path, &name);

	while (folder.len > stage->folders_kept) {
		int fd;

		folder = parent_of(folder, &name);
		if ((fd = open_folder(stage->project, folder)) != -1) {
			char *made = str_dup(name);

			unlinkat(fd, made, AT_REMOVEDIR);
			free(made);
			close(fd);
		}
	}
}

void
stage_free(struct stage *stage)
{
	stage_unload(stage);
	if (stage->temporary[0] != '\0')
		unlinkat(stage->folder, stage->temporary, 0);
	stage_remove_folders(stage);
	if (stage->folder != -1)
		close(stage->folder);
	free(stage->name);
}
