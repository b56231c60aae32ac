/* Make the workspace's own git folders, which borrow the user's objects. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "lib/path/normal.h"
#include "tree-proc/git/private.h"

#define MOUNTS_MAX 96
#define COPY_MAX (2048ULL * MIB)
#define HIDDEN_NAMED 5

/*
 * The copies keep their size and time, so with these the user's index is good
 * for them too.  Upkeep would only copy borrowed objects.
 */
static const char workspace_settings[] =
    "[core]\n\tcheckStat = minimal\n\ttrustctime = false\n"
    "[gc]\n\tauto = 0\n[maintenance]\n\tauto = false\n";

/* Not "required", so that git works in an image that lacks it. */
static const char lfs_settings[] =
    "[filter \"lfs\"]\n\tclean = git-lfs clean -- %f\n"
    "\tsmudge = git-lfs smudge -- %f\n\tprocess = git-lfs filter-process\n";

static const char *const copied_files[] = { "shallow", "info/attributes" };

static uint64_t
inode_of(const char *path)
{
	struct file_status status;

	return folder_status(AT_FDCWD, path, &status) && S_ISDIR(status.mode) ?
	    status.inode :
	    0;
}

static bool
mount_once(struct tree *tree, struct buf *mounted, size_t *count, char *path)
{
	bool ok = list_has(buf_str(mounted), str_from(path));

	if (!ok && *count < MOUNTS_MAX && inode_of(path) != 0) {
		list_add(mounted, str_from(path));
		++*count;
		ok = worker_send(&tree->worker, PROC_TOOL,
		    IMSG(workspace_mount, .kind = WORKSPACE_OBJECTS,
			.path = str_from(path)));
	}
	free(path);
	return ok;
}

void
git_start(struct tree *tree)
{
	struct git *git = tree->git;
	struct buf mounted = { 0 };
	size_t count = 0;

	repos_update(git);
	folder_release(files_open(tree->workspace.folder, "settings", true));
	for (size_t i = 0; git->program != NULL && i < git->count; i++) {
		struct repo *repo = git->repos[i];

		if (repo->common == NULL || repo_is_hidden(repo) ||
		    !mount_once(
			tree, &mounted, &count, xstrdup(repo->objects.ptr)))
			continue;
		repo->mounted = inode_of(repo->objects.ptr);
		/* git-lfs looks beside each folder that git borrows from. */
		repo->lfs_is_mounted = mount_once(tree, &mounted, &count,
		    xasprintf("%s/lfs/objects", repo->common));
	}
	buf_free(&mounted);
}

static bool
is_mounted(const struct conf *conf, const char *path)
{
	for (size_t i = 0; i < conf->mount_count; i++)
		if (path_within(path, conf->mounts[i].path))
			return true;
	return false;
}

/* Quoted only if need be, since other programs read the line as it is. */
static void
add_alternate(struct buf *out, struct str path)
{
	if (!str_has_byte(path, '\n')) {
		buf_printf(out, GIT_MOUNT_PREFIX "%s\n", path.ptr);
		return;
	}
	buf_add_text(out, "\"" GIT_MOUNT_PREFIX);
	settings_add_quoted(out, path);
	buf_add_text(out, "\"\n");
}

/* What came after the sandbox started cannot be mounted, and is copied. */
static bool
copy_objects(struct repo *repo, int from, int to, const char *path)
{
	if (files_size(from, path, 2) <= COPY_MAX)
		return files_fill(from, to, path, 2, COPY_DATED);
	git_fail(repo->git,
	    "they came after the session began, and are over %llu MiB; start another",
	    COPY_MAX / MIB);
	git_warn(repo, "git will lack objects in the sandbox");
	return true;
}

bool
inward_add_objects(struct repo *repo, int to)
{
	struct buf lines = { 0 };
	struct str others = buf_str(&repo->objects), own, other;
	int from;
	bool ok = true;

	if (!str_split(&others, '\0', &own))
		return true;
	from = repo_open_user(repo, true);
	if (repo->mounted == inode_of(own.ptr))
		add_alternate(&lines, own);
	else
		ok = copy_objects(repo, from, to, "objects");
	if (lines.len == 0 || !repo->lfs_is_mounted)
		ok = ok && copy_objects(repo, from, to, "lfs/objects");
	ok = ok &&
	    (lines.len == 0 ||
		files_write(to, "objects/info/alternates", buf_str(&lines)));
	if (!ok)
		git_fail(repo->git, "cannot copy its objects: %m");
	while (ok && str_split(&others, '\0', &other)) {
		if (is_mounted(&repo->git->tree->conf, other.ptr))
			continue;
		git_fail(repo->git,
		    "it borrows them from %s; add \"mount %s\" to agentd.conf",
		    other.ptr, other.ptr);
		git_warn(repo, "git will lack objects in the sandbox");
	}
	folder_release(from);
	buf_free(&lines);
	return ok;
}

static bool
copy_if_there(int from, int to, const char *path)
{
	return from < 0 || files_copy(from, to, path, COPY_DATED) ||
	    errno == ENOENT;
}

/* Replace the configuration, unless the agent has changed it. */
bool
inward_configure(struct repo *repo, int to)
{
	struct buf text = { 0 };
	int common = repo_open_user(repo, true);
	int folder = repo_open_user(repo, false);
	bool ok = true;

	repo->configured = repo->config.stamp;
	if (!files_read(to, "config", &text) ||
	    (repo->config.known &&
		str_hash(1, buf_str(&text)) == repo->config_hash)) {
		buf_truncate(&text, 0);
		settings_add_format(&text,
		    repo->has_user ? repo->config.is_sha256 :
				     strlen(state_commit(&repo->kept)) > 40,
		    false);
		buf_add_str(&text, buf_str(&repo->config.harmless));
		buf_add_text(&text, workspace_settings);
		buf_add_text(&text, repo->config.has_lfs ? lfs_settings : "");
		repo->config_hash = str_hash(1, buf_str(&text));
		ok = files_write(to, "config", buf_str(&text));
	}
	for (size_t i = 0; ok && i < NITEMS(copied_files); i++)
		ok = copy_if_there(common, to, copied_files[i]);
	ok = ok && copy_if_there(folder, to, "info/sparse-checkout");
	folder_release(common);
	folder_release(folder);
	buf_free(&text);
	return ok || git_fail(repo->git, "%m");
}

/*
 * The sandbox has this as the system's file, for the repositories made there.
 */
void
inward_configure_all(struct git *git)
{
	struct repo *repo = repos_get(git, STR(""));
	struct buf text = { 0 };

	config_update(repo);
	buf_printf(&text, "[include]\n\tpath = /etc/gitconfig\n%s%s",
	    buf_text(&repo->config.personal),
	    repo->config.has_lfs ? lfs_settings : "");
	if (repo->config.known &&
	    str_hash(1, buf_str(&text)) != git->settings_hash &&
	    files_write(
		git->tree->workspace.folder, "settings/config", buf_str(&text)))
		git->settings_hash = str_hash(1, buf_str(&text));
	buf_free(&text);
}

static bool
write_refs(const struct state *state, int to)
{
	struct buf packed = { 0 }, text = { 0 };
	bool ok = true;

	for (size_t i = 0; ok && i < state->count; i++) {
		const struct pair *pair = &state->pairs[i];
		bool direct = is_id(str_from(pair->value));

		buf_truncate(&text, 0);
		buf_printf(&text, "%s%s\n", direct ? "" : "ref: ", pair->value);
		if (direct && strcmp(pair->name, "HEAD") != 0)
			buf_printf(&packed, "%s %s\n", pair->value, pair->name);
		else
			ok = files_write(to, pair->name, buf_str(&text));
	}
	ok = ok && files_write(to, "packed-refs", buf_str(&packed));
	buf_free(&packed);
	buf_free(&text);
	return ok;
}

static bool
fill_folder(struct repo *repo, int to)
{
	static const char *const folders[] = { "objects/info", "objects/pack",
		"refs/heads", "refs/tags", "hooks" };
	struct buf excludes = { 0 };
	bool ok;

	for (size_t i = 0; i < NITEMS(folders); i++)
		folder_release(files_open(to, folders[i], true));
	git_excludes(repo->git->tree, str_from(repo->path), &excludes);
	ok = (files_write(to, "HEAD", STR("ref: refs/heads/main\n")) &&
		 write_refs(&repo->user, to) &&
		 files_write(to, "info/exclude", buf_str(&excludes))) ||
	    git_fail(repo->git, "%m");
	buf_free(&excludes);
	return ok && inward_configure(repo, to) && inward_add_objects(repo, to);
}

static void
mention_hidden(struct repo *repo, struct str paths, size_t count)
{
	struct buf names = { 0 };
	struct str path;

	repo->git->tree->tracks_hidden = true;
	if (str_hash(1, paths) == repo->hidden_told)
		return;
	repo->hidden_told = str_hash(1, paths);
	for (size_t i = 0; i < HIDDEN_NAMED && str_split(&paths, '\0', &path);
	     i++)
		buf_printf(&names, "%s%.200s", i > 0 ? ", " : "", path.ptr);
	if (count > HIDDEN_NAMED)
		buf_printf(&names, " and %zu more", count - HIDDEN_NAMED);
	worker_notice(&repo->git->tree->worker, NOTICE_WARNING,
	    "%s %s hidden from the model but tracked by git, so history still reveals %s",
	    names.ptr, count > 1 ? "are" : "is", count > 1 ? "them" : "it");
	buf_free(&names);
}

/* Otherwise git would take what was not copied for deleted. */
static bool
skip_absent(struct repo *repo)
{
	const struct tree *tree = repo->git->tree;
	struct buf skipped = { 0 }, hidden = { 0 }, path = { 0 };
	size_t count = 0;
	bool ok = index_read_tracked(repo);

	for (size_t i = 0; i < repo->tracked_count; i++) {
		struct str name = str_from(repo->tracked_paths[i]),
			   whole = name;

		if (repo->path[0] != '\0') {
			buf_truncate(&path, 0);
			repo_add_path(&path, repo, name);
			whole = buf_str(&path);
		}
		if (!workspace_is_absent(tree, whole))
			continue;
		list_add(&skipped, name);
		if (tree_may_read(tree, whole) != VERDICT_PERMIT) {
			list_add(&hidden, whole);
			count++;
		}
	}
	if (count > 0)
		mention_hidden(repo, buf_str(&hidden), count);
	ok = ok &&
	    (skipped.len == 0 ||
		RUN(repo, ON(ON_AGENT_WRITE, .input = buf_str(&skipped)),
		    "update-index", "--skip-worktree", "-z", "--stdin"));
	buf_free(&skipped);
	buf_free(&hidden);
	buf_free(&path);
	return ok;
}

/* Under core.splitIndex, most entries are in a second file. */
static bool
copy_shared_indexes(int from, int to)
{
	struct folder_list list = { 0 };
	bool ok = from < 0 || folder_list(from, &list);

	for (size_t i = 0; ok && i < list.count; i++)
		if (str_starts(str_from(list.entries[i].name), "sharedindex."))
			ok = copy_if_there(from, to, list.entries[i].name);
	folder_list_free(&list);
	return ok;
}

/* Its time is kept, since git trusts no entry that is as new as the index. */
bool
inward_take_index(struct repo *repo)
{
	int user = repo_open_user(repo, false), agent = repo_open_agent(repo);
	int base = repo_open_base(repo, true);
	bool ok;

	repo->base_index_stamp = repo_index_stamp(repo, ON_USER);
	ok = (base >= 0 && agent >= 0 && folder_remove(base, "index") &&
		 copy_if_there(user, base, "index") &&
		 copy_shared_indexes(user, agent) &&
		 folder_remove(agent, "index") &&
		 copy_if_there(base, agent, "index")) ||
	    git_fail(repo->git, "cannot copy its index: %m");
	if (ok && repo->has_user && !skip_absent(repo))
		git_warn(repo, "git may show hidden files as deleted");
	buf_truncate(&repo->staged, 0);
	repo->agent_index_stamp = ok ? repo_index_stamp(repo, ON_AGENT) : 0;
	folder_release(user);
	folder_release(agent);
	folder_release(base);
	return ok;
}

bool
inward_take_base_index(struct repo *repo)
{
	int user = repo_open_user(repo, false);
	int base = repo_open_base(repo, false);
	bool ok = files_copy(user, base, "index", COPY_DATED) ||
	    git_fail(repo->git, "cannot copy its index: %m");

	repo->agent_index_stamp = 0;
	folder_release(user);
	folder_release(base);
	return ok;
}

void
inward_remove(struct repo *repo)
{
	const struct workspace *workspace = &repo->git->tree->workspace;
	int place = files_open(workspace->root, repo->path, false);
	int bases = files_open(workspace->folder, "git", false);

	folder_remove(place, ".git");
	folder_remove(bases, repo->key);
	folder_release(place);
	folder_release(bases);
	state_free(&repo->base);
	state_free(&repo->whole);
	state_free(&repo->stashed);
	state_free(&repo->parked);
	buf_truncate(&repo->staged, 0);
	repo->has_base = repo->agent_is_read = repo->agent_busy = false;
	repo->agent_stamp = repo->agent_index_stamp = 0;
	repo_locate(repo);
}

/* It is filled where no command can reach it, and then moved in. */
bool
inward_make(struct repo *repo)
{
	int base, made, place;
	bool ok;

	inward_remove(repo);
	if (repo->has_user && repo_is_hidden(repo))
		return git_fail(repo->git, "a read rule hides its .git");
	config_update(repo);
	base = repo_open_base(repo, true);
	made = base >= 0 ? files_open(base, "new", true) : -1;
	place = files_open(repo->git->tree->workspace.root, repo->path, true);
	ok = ((made >= 0 && place >= 0) || git_fail(repo->git, "%m")) &&
	    repo_read_user(repo) && fill_folder(repo, made) &&
	    (folder_move(base, "new", place, ".git") ||
		git_fail(repo->git, "%m"));
	folder_release(base);
	folder_release(made);
	folder_release(place);
	repo_locate(repo);
	if (!ok || !inward_take_index(repo))
		return false;
	state_copy(&repo->base, &repo->user);
	if (!repo->has_user)
		state_set(&repo->base, STR(STATE_NEW), STR("1"));
	repo->base_stamp = repo->user_stamp;
	repo_assume_agent(repo);
	return repo_save_base(repo);
}

/* Deletions go first, since "a" may be in the way of "a/b". */
bool
inward_set(struct repo *repo, struct str changes)
{
	struct buf steps[2] = { { 0 } };
	struct str head = { 0 };
	struct update change;
	bool ok = true;

	while (update_next(&changes, &change))
		if (str_is(change.name, "HEAD"))
			head = change.new;
		else if (change.new.len == 0)
			buf_printf(&steps[0], "delete %s\n", change.name.ptr);
		else if (is_id(change.new))
			buf_printf(&steps[1], "update %s %s\n", change.name.ptr,
			    change.new.ptr);
	for (size_t i = 0; i < NITEMS(steps); i++) {
		ok = ok &&
		    (steps[i].len == 0 ||
			RUN(repo,
			    ON(ON_AGENT_WRITE, .input = buf_str(&steps[i])),
			    "update-ref", "-m", "agentd", "--no-deref",
			    "--stdin"));
		buf_free(&steps[i]);
	}
	return ok &&
	    (head.len == 0 || state_set_head(repo, ON_AGENT_WRITE, head));
}
