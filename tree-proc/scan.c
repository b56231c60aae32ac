/* Find what the sandbox must mount read-only, and what it must mask. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "lib/path/pathclass.h"
#include "tree-proc/links.h"
#include "tree-proc/repository.h"
#include "tree-proc/tree.h"

/* agentd-tool accepts no more, counting each path from the root. */
#define PROTECT_MAX 2000
#define PROTECT_BYTES (512 * KIB)
/* bubblewrap slows down with the square of the mounts. */
#define READ_ONLY_MAX 500

enum protect_kind {
	PROTECT_READ_ONLY,
	PROTECT_MASK
};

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
	size_t followed;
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

/* Where text leads from beside a path, read without links; false if outside. */
static bool
resolve(const struct scan *scan, struct str beside, struct str text,
    struct buf *path)
{
	struct buf target = { 0 };
	bool inside;

	if (!str_starts(text, "/"))
		buf_printf(&target, "%s/../", beside.ptr);
	buf_add_str(&target, text);
	inside = path_normalise(path, str_from(scan->tree->setup.project),
		     buf_str(&target)) &&
	    !str_is(buf_str(path), ".");
	buf_free(&target);
	return inside;
}

static bool
is_followed(const struct scan *scan, struct str path)
{
	struct str rest = buf_str(&scan->tree->guard.targets), target;

	while (str_split(&rest, '\0', &target))
		if (str_equal(target, path))
			return true;
	return false;
}

/*
 * What a link or git's configuration points at, the host would run too.  A
 * mount is not enough: it may be missing, or a folder above it may be renamed.
 */
static void
follow(struct scan *scan, struct str beside, struct str text)
{
	struct survey_item item = { 0 };
	struct buf path = { 0 }, next = { 0 };
	struct folder folder = { .fd = -1 };
	bool wanted = resolve(scan, beside, text, &path) &&
	    !pathclass_host_run(buf_str(&path)) &&
	    !is_followed(scan, buf_str(&path));

	item.path = buf_str(&path);
	if (wanted &&
	    (scan->followed == READ_ONLY_MAX || path.len > FOLDER_PATH_MAX)) {
		mention_add(&scan->missed, item.path, "");
	} else if (wanted) {
		scan->followed++;
		buf_add(&scan->tree->guard.targets, path.ptr, path.len + 1);
		if (folder_open_parent(
			&folder, scan->tree->project, path.ptr, &item.name)) {
			item.at = folder.fd;
			add(scan, RANK_READ_ONLY, PROTECT_READ_ONLY, &item);
			folder_read_link(item.at, item.name, &next);
		}
	}
	folder_close(&folder);
	if (next.len > 0)
		follow(scan, item.path, buf_str(&next));
	buf_free(&path);
	buf_free(&next);
}

static void
follow_item(struct scan *scan, const struct survey_item *item)
{
	struct shared_helper *git = &scan->tree->git;
	struct buf texts = { 0 };
	struct str rest, text;

	if (S_ISLNK(item->type))
		folder_read_link(item->at, item->name, &texts);
	else if (!repository_paths(git, &texts, item->at, item->name))
		fatal(
		    "cannot protect the hooks that %.200s/config may name: agentd-git %s",
		    item->path.ptr,
		    git->helper.fault != NULL ?
			git->helper.fault :
			"does not understand it; check it with \"git config --list\"");
	for (rest = buf_str(&texts); str_split(&rest, '\0', &text);)
		follow(scan, item->path, text);
	buf_free(&texts);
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

	if (S_ISLNK(item->type) ? item->host_run : item->is_git)
		follow_item(scan, item);
	if (S_ISLNK(item->type))
		return false;
	if (denies(scan->tree->read_filter, item)) {
		add(scan, item->host_run && !covered ? rank : RANK_MASK,
		    PROTECT_MASK, item);
		return false;
	}
	if (covered)
		return true;
	/* A mount there would make "npm ci" fail; the guard has these. */
	if (item->host_run && !item->is_git && survey_is_installed(item->path))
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
	return true;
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
	if (rank != RANK_MASK)
		identities_add(&tree->mounted, &target->status);
	if (target->kind == PROTECT_MASK)
		identities_add(&tree->masked, &target->status);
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
		    .git_writable = tree->conf.git == GIT_WRITABLE,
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
		worker_send(&tree->worker, PROC_TOOL, IMSG(workspace_ready, 0));
	}
}

/* A mask moves with its file when a command renames a folder above it. */
static bool
is_masked(const struct tree *tree, struct str path)
{
	bool found = false;

	for (size_t end = 1; tree->scanned && end <= path.len && !found;
	     end++) {
		struct file_status status;
		char *part;

		if (end < path.len && path.ptr[end] != '/')
			continue;
		part = str_dup(str_slice(path, 0, end));
		found = folder_status(tree->project, part, &status) &&
		    identities_have(&tree->masked, &status);
		free(part);
	}
	return found;
}

enum verdict
scan_may_read(const struct tree *tree, struct str path)
{
	if (tree->setup.job != JOB_SESSION)
		return VERDICT_PERMIT;
	if (tree->read_filter == NULL || is_masked(tree, path))
		return VERDICT_DENY;
	return pathfilter_by_rule(tree->read_filter, path, false);
}
