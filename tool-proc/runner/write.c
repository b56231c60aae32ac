/*
 * write_file and edit_file.  The new bytes go to a temporary file that is then
 * renamed, so a failure leaves the old file whole.  Nothing is written in
 * place: another hard link to the file may be outside the project.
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
#include "tool-proc/runner/files.h"

#define ATTRIBUTES_MAX (4 * KIB)
#define CHANGED "changed since this write was prepared; read it again"

typedef bool editor(struct edit *, const struct str *, struct str);

struct target {
	struct str path;
	int fd; /* the old file, or -1 */
	struct stat status;
	struct buf old;
	int folder;
	char *name;
	bool lost_owner;
};

static bool
target_load(struct target *target, int project, struct reply *reply)
{
	target->fd =
	    beneath_open_file(project, target->path, &target->status, reply);
	if (target->fd == -1 && errno == ENOENT) {
		buf_free(&reply->content);
		reply->outcome = OUTCOME_DONE;
	} else if (target->fd != -1 &&
	    !io_read_all(target->fd, &target->old, EDIT_FILE_MAX)) {
		if (errno == EFBIG)
			reply_fail_at(reply, target->path,
			    "over the limit of %zu MiB; change it with run_bash",
			    EDIT_FILE_MAX / MIB);
		else
			beneath_explain(reply, target->path);
	}
	return reply->outcome == OUTCOME_DONE;
}

static bool
target_compute(const struct target *target, const struct request *request,
    editor *apply, struct edit *edit, struct reply *reply)
{
	struct str bytes = buf_str(&target->old);
	const struct str *old = target->fd != -1 ? &bytes : NULL;
	struct buf state = { 0 };

	edit_expect(&state, old);
	if (request->expect.len > 0 &&
	    !str_starts(request->expect, buf_text(&state)))
		reply_fail_at(reply, target->path, CHANGED);
	else if (!apply(edit, old, request->arguments))
		reply_fail_at(
		    reply, target->path, "%s", buf_text(&edit->error));
	buf_free(&state);
	return reply->outcome == OUTCOME_DONE;
}

static bool
target_locate(struct target *target, int project, struct reply *reply)
{
	struct str path = target->path;
	const char *slash = memrchr(path.ptr, '/', path.len);
	size_t start = slash != NULL ? (size_t)(slash - path.ptr) + 1 : 0;

	target->name = str_dup(str_slice(path, start, path.len));
	target->folder =
	    beneath_make_folder(project, str_slice(path, 0, start), reply);
	if (target->folder == -1)
		return false;
	/* Renaming would get around the file's own permissions. */
	if (target->fd != -1 &&
	    faccessat(target->folder, target->name, W_OK, 0) == -1) {
		beneath_explain(reply, path);
		return false;
	}
	return true;
}

/* Access control lists among them.  Some need a privilege, and are lost. */
static void
target_copy_attributes(const struct target *target, int fd)
{
	char names[ATTRIBUTES_MAX], value[ATTRIBUTES_MAX];
	ssize_t length = flistxattr(target->fd, names, sizeof(names));
	struct str rest = { names, length > 0 ? (size_t)length : 0 }, name;

	while (str_split(&rest, '\0', &name)) {
		length = fgetxattr(target->fd, name.ptr, value, sizeof(value));
		if (length >= 0)
			(void)fsetxattr(fd, name.ptr, value, (size_t)length, 0);
	}
}

static bool
target_fill(struct target *target, int fd, struct str content)
{
	const struct stat *old = &target->status;
	mode_t mode = old->st_mode & ALLPERMS;

	if (!io_write_all(fd, content))
		return false;
	if (target->fd == -1)
		return true;
	target_copy_attributes(target, fd);
	if (fchown(fd, (uid_t)-1, old->st_gid) == -1 ||
	    fchown(fd, old->st_uid, (gid_t)-1) == -1) {
		target->lost_owner = true;
		mode &= ACCESSPERMS;
	}
	return fchmod(fd, mode) == 0 && fdatasync(fd) == 0;
}

/* The last look before the rename: a job or the user may have been writing. */
static bool
target_is_unchanged(const struct target *target)
{
	const struct stat *old = &target->status;
	struct stat now;

	if (fstatat(target->folder, target->name, &now, AT_SYMLINK_NOFOLLOW) ==
	    -1)
		return target->fd == -1;
	return target->fd != -1 && now.st_ino == old->st_ino &&
	    now.st_size == old->st_size &&
	    now.st_ctim.tv_sec == old->st_ctim.tv_sec &&
	    now.st_ctim.tv_nsec == old->st_ctim.tv_nsec;
}

static bool
target_replace(struct target *target, struct str content, struct reply *reply)
{
	char temporary[32];
	uint64_t random;
	int fd = -1;

	if (getrandom(&random, sizeof(random), 0) == sizeof(random)) {
		snprintf(temporary, sizeof(temporary), ".agentd-tmp-%" PRIx64,
		    random);
		fd = openat(target->folder, temporary,
		    O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
		    target->fd != -1 ? 0600 : 0666);
	}
	if (fd == -1) {
		beneath_explain(reply, target->path);
		return false;
	}
	if (!target_fill(target, fd, content))
		beneath_explain(reply, target->path);
	if (close(fd) == -1 && reply->outcome == OUTCOME_DONE)
		beneath_explain(reply, target->path);
	if (reply->outcome == OUTCOME_DONE) {
		if (!target_is_unchanged(target))
			reply_fail_at(reply, target->path, CHANGED);
		else if (renameat(target->folder, temporary, target->folder,
			     target->name) == 0)
			return true;
		else
			beneath_explain(reply, target->path);
	}
	unlinkat(target->folder, temporary, 0);
	return false;
}

static void
target_report(
    const struct target *target, const struct edit *edit, struct reply *reply)
{
	if (edit->replaced == 1)
		buf_printf(&reply->content, "Edited %.*s at line %zu.",
		    STR_ARG(target->path), edit->line);
	else if (edit->replaced > 1)
		buf_printf(&reply->content,
		    "Edited %.*s in %zu places, from line %zu.",
		    STR_ARG(target->path), edit->replaced, edit->line);
	else
		buf_printf(&reply->content, "%s %.*s (%zu bytes).",
		    target->fd != -1 ? "Replaced" : "Created",
		    STR_ARG(target->path), edit->content.len);
	if (target->fd != -1 && target->status.st_nlink > 1)
		reply_remark(reply,
		    "the file had %ju hard links; its other names keep the old content",
		    (uintmax_t)target->status.st_nlink);
	if (edit->replaced == 0 && str_ends(buf_str(&target->old), "\r\n") &&
	    !str_has_byte(buf_str(&edit->content), '\r'))
		reply_remark(reply,
		    "its lines ended in CRLF and now end in LF; edit_file keeps CRLF");
	if (target->lost_owner)
		reply_remark(reply, "its owner or group could not be kept");
}

static void
files_change(struct reply *reply, const struct request *request, editor *apply)
{
	struct target target = { .path = request->path, .folder = -1 };
	struct edit edit = { 0 };

	if (target_load(&target, request->project, reply) &&
	    target_compute(&target, request, apply, &edit, reply) &&
	    target_locate(&target, request->project, reply) &&
	    target_replace(&target, buf_str(&edit.content), reply))
		target_report(&target, &edit, reply);
	if (target.fd != -1)
		close(target.fd);
	if (target.folder != -1)
		close(target.folder);
	free(target.name);
	buf_free(&target.old);
	edit_free(&edit);
}

void
files_write(struct reply *reply, const struct request *request)
{
	files_change(reply, request, edit_write);
}

void
files_edit(struct reply *reply, const struct request *request)
{
	files_change(reply, request, edit_replace);
}
