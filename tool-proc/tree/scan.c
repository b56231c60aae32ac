/* Find what the sandbox must mount read-only, and what it must mask. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "lib/pathclass.h"
#include "tool-proc/tree/tree.h"

/* agentd-tool accepts no more, counting each path from the root. */
#define PROTECT_MAX 2000
#define PROTECT_BYTES (512 * KIB)
/* bubblewrap slows down with the square of the mounts. */
#define READ_ONLY_MAX 500

/* When not all fit, the earlier ranks go first. */
enum rank {
	RANK_HOST_RUN,
	RANK_MASK,
	RANK_READ_ONLY,
	RANKS
};

struct target {
	char *path;
	enum protect_kind kind;
	struct file_status status;
};

struct scan {
	struct tree *tree;
	struct target *targets[RANKS];
	size_t counts[RANKS];
	struct buf within[RANKS]; /* the latest folder of each rank */
	size_t sent, sent_bytes;
	struct mention missed;
};

static bool
is_within(const struct scan *scan, enum rank rank, struct str path)
{
	const struct buf *folder = &scan->within[rank];

	return folder->len > 0 && path.len > folder->len &&
	    path.ptr[folder->len] == '/' && str_starts(path, folder->ptr);
}

/* A link is never a mount's source. */
static void
add(struct scan *scan, enum rank rank, enum protect_kind kind,
    const struct survey_item *item)
{
	struct target target = { .kind = kind };

	if (!folder_status(item->at, item->name, &target.status) ||
	    !(S_ISREG(target.status.mode) || S_ISDIR(target.status.mode)))
		return;
	/* One too many is kept, for send_target() to refuse. */
	if (scan->counts[rank] ==
		(rank == RANK_READ_ONLY ? READ_ONLY_MAX : PROTECT_MAX + 1) ||
	    strlen(scan->tree->setup.project) + item->path.len >=
		FOLDER_PATH_MAX) {
		mention_add(&scan->missed, item->path, "");
		return;
	}
	target.path = str_dup(item->path);
	scan->targets[rank] = xreallocarray(
	    scan->targets[rank], scan->counts[rank] + 1, sizeof(target));
	scan->targets[rank][scan->counts[rank]++] = target;
}

/* Where a link leads within the project, by its text alone; else false. */
static bool
resolve(
    const struct scan *scan, const struct survey_item *link, struct buf *path)
{
	const char *project = scan->tree->setup.project;
	struct buf target = { 0 };
	struct str rest, part;
	bool ok = folder_read_link(link->at, link->name, &target);

	if (ok && target.ptr[0] != '/')
		buf_printf(path, "%s/%s/../", project, link->path.ptr);
	buf_add_str(path, buf_str(&target));
	buf_set(&target, buf_str(path));
	buf_truncate(path, 0);
	for (rest = buf_str(&target); str_split(&rest, '/', &part);) {
		const char *slash = strrchr(buf_text(path), '/');

		if (str_is(part, "..") && slash != NULL)
			buf_truncate(path, (size_t)(slash - path->ptr));
		else if (part.len > 0 && !str_is(part, ".") &&
		    !str_is(part, ".."))
			buf_printf(path, "/%.*s", STR_ARG(part));
	}
	buf_free(&target);
	if (!ok || !str_starts(buf_str(path), project) ||
	    path->ptr[strlen(project)] != '/')
		return false;
	buf_consume(path, strlen(project) + 1);
	return true;
}

/* Through a link, the host would run its target. */
static void
add_target(struct scan *scan, const struct survey_item *link)
{
	struct survey_item item = { 0 };
	struct buf path = { 0 };
	struct folder folder;

	if (resolve(scan, link, &path) && !pathclass_host_run(buf_str(&path)) &&
	    folder_open_parent(
		&folder, scan->tree->project, path.ptr, &item.name)) {
		item.at = folder.fd;
		item.path = buf_str(&path);
		add(scan, RANK_READ_ONLY, PROTECT_READ_ONLY, &item);
		folder_close(&folder);
	}
	buf_free(&path);
}

static bool
denies(const struct pathfilter *filter, const struct survey_item *item)
{
	return pathfilter_by_rule(filter, item->path, S_ISDIR(item->type)) ==
	    VERDICT_DENY;
}

static bool
visit(void *context, const struct survey_item *item)
{
	struct scan *scan = context;
	bool covered = is_within(scan, RANK_HOST_RUN, item->path);
	enum rank rank = RANK_HOST_RUN;

	if (S_ISLNK(item->type)) {
		if (item->host_run)
			add_target(scan, item);
		return false;
	}
	if (denies(scan->tree->read_filter, item)) {
		add(scan, item->host_run && !covered ? rank : RANK_MASK,
		    PROTECT_MASK, item);
		return false;
	}
	if (covered)
		return true;
	if (!item->host_run) {
		rank = RANK_READ_ONLY;
		if (is_within(scan, rank, item->path) ||
		    !denies(scan->tree->guard.filter, item) ||
		    pathclass_host_run(item->path))
			return true;
	}
	add(scan, rank, PROTECT_READ_ONLY, item);
	if (S_ISDIR(item->type))
		buf_set(&scan->within[rank], item->path);
	return !item->is_git;
}

static void
send_target(struct scan *scan, enum rank rank, const struct target *target)
{
	struct tree *tree = scan->tree;
	size_t bytes = strlen(tree->setup.project) + 1 + strlen(target->path);

	if (scan->sent == PROTECT_MAX ||
	    scan->sent_bytes + bytes > PROTECT_BYTES) {
		if (rank == RANK_HOST_RUN)
			fatal(
			    "the project holds too many files that the host would run, such as %.200s, to protect them all (at most %d, and %zu KiB of paths); start in a subfolder, or move some away",
			    target->path, PROTECT_MAX, PROTECT_BYTES / KIB);
		mention_add(&scan->missed, str_from(target->path), "");
		return;
	}
	scan->sent++;
	scan->sent_bytes += bytes;
	if (rank == RANK_HOST_RUN)
		identities_add(&tree->mounted, &target->status);
	if (target->kind == PROTECT_MASK)
		identities_add(&tree->masked, &target->status);
	worker_send(&tree->worker, PROC_POLICY,
	    IMSG(protect, .kind = target->kind,
		.is_folder = S_ISDIR(target->status.mode),
		.path = str_from(target->path)));
}

/* In a worktree or a submodule, .git is a file that names the real folder. */
static void
send_git_folder(struct tree *tree)
{
	static const char key[] = "gitdir: ";
	struct buf text = { 0 };

	if (folder_read_file(tree->project, ".git", &text, FOLDER_PATH_MAX) &&
	    str_starts(buf_str(&text), key) &&
	    !str_has_byte(buf_str(&text), '\0')) {
		while (strchr("\r\n", text.ptr[text.len - 1]) != NULL)
			buf_truncate(&text, text.len - 1);
		worker_send(&tree->worker, PROC_POLICY,
		    IMSG(protect, .kind = PROTECT_GIT_DIR, .is_folder = true,
			.path =
			    str_slice(buf_str(&text), strlen(key), text.len)));
	}
	buf_free(&text);
}

void
scan_task(void *context)
{
	struct tree *tree = context;
	struct scan scan = { .tree = tree };

	/* What a crashed session planted must not be taken for the user's. */
	if (tree->setup.job == JOB_SESSION)
		recover_sessions(tree);
	if (!survey_project(
		&(struct survey){ .write_filter = tree->guard.filter,
		    .git_writable = tree->conf.git_writable,
		    .memory = &tree->guard.memory,
		    .thorough = true,
		    .everything = true,
		    .cancel = &tree->cancel,
		    .visit = visit,
		    .context = &scan },
		tree->project) &&
	    !tree->cancel)
		fatal("cannot look through the project: %m");
	for (enum rank rank = 0; rank < RANKS; rank++) {
		for (size_t i = 0; i < scan.counts[rank]; i++) {
			if (!tree->cancel)
				send_target(
				    &scan, rank, &scan.targets[rank][i]);
			free(scan.targets[rank][i].path);
		}
		free(scan.targets[rank]);
		buf_free(&scan.within[rank]);
	}
	if (scan.missed.count > 0)
		worker_notice(&tree->worker, NOTICE_WARNING,
		    "there are too many paths to protect or mask them all, so commands can reach %s; write rules that name whole folders",
		    mention_end(&scan.missed));
	mention_free(&scan.missed);
	if (!tree->cancel) {
		send_git_folder(tree);
		worker_send(&tree->worker, PROC_POLICY, IMSG(protect_end, 0));
	}
}
