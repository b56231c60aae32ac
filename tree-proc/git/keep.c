/*
 * The quarantine.  What the agent did with git goes into the session's store as
 * a bare repository of checked objects, and a file "work" that names the refs
 * and staged entries.  It crosses only from there, where no command can change
 * it, so what was checked and shown is what is written.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tree-proc/git/private.h"

#define WORK_VERSION "agentd git work 1"
#define DRAFT "new"
/* Early versions of git made these mistakes, so real histories have them. */
#define STRICT_FOR_CLONES                                           \
	"--strict=zeroPaddedFilemode=ignore,zeroPaddedDate=ignore," \
	"badTimezone=ignore,missingSpaceBeforeDate=ignore,"         \
	"missingTaggerEntry=ignore"

char *
keep_path(const struct git *git, const char *name)
{
	return xasprintf("%s/sessions/%s/git/%s", git->tree->setup.store,
	    git->tree->session, name);
}

int
keep_open(const struct git *git, const char *name, bool make)
{
	char *path = xasprintf("sessions/%s/git/%s", git->tree->session, name);
	int store =
	    open(git->tree->setup.store, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	int folder = store >= 0 ? files_open(store, path, make) : -1;

	folder_release(store);
	free(path);
	return folder;
}

static void
add_state(struct buf *out, const struct state *state)
{
	struct buf text = { 0 };

	state_encode(&text, state);
	buf_add_counted(out, buf_str(&text));
	buf_free(&text);
}

static void
encode_work(struct buf *out, const struct repo *repo, const struct state *base,
    const struct state *agent, struct str staged)
{
	buf_add_counted(out, STR(WORK_VERSION));
	buf_add_counted(out, str_from(repo->path));
	add_state(out, base);
	add_state(out, agent);
	buf_add_counted(out, staged);
	buf_add_uint(
	    out, repo->is_kept ? repo->kept_turn : repo->git->tree->turn, 8);
}

static void
decode_work(struct git *git, const char *key, struct str work)
{
	struct cursor cursor = { .rest = work };
	struct str version = cursor_counted(&cursor);
	struct str path = cursor_counted(&cursor);
	struct str base = cursor_counted(&cursor);
	struct str agent = cursor_counted(&cursor);
	struct str staged = cursor_counted(&cursor);
	uint64_t turn = cursor_uint(&cursor, 8);
	struct repo *repo;

	if (cursor.failed || !str_is(version, WORK_VERSION) ||
	    (path.len > 0 && !is_tree_path(path))) {
		git_fail(git, "its record is damaged, or from a later agentd");
		git_warn(repos_get(git, STR("")),
		    "git's waiting work cannot be read");
		return;
	}
	repo = repos_get(git, path);
	if (strcmp(repo->key, key) != 0)
		return;
	state_decode(&repo->kept_base, base);
	state_decode(&repo->kept, agent);
	buf_set(&repo->kept_staged, staged);
	repo->kept_hash = str_hash(1, work);
	repo->kept_turn = turn;
	repo->is_kept = true;
}

void
keep_load(struct git *git)
{
	struct folder_list list = { 0 };
	struct buf work = { 0 };
	int folder;

	if (git->kept_is_loaded)
		return;
	git->kept_is_loaded = true;
	if ((folder = keep_open(git, "", false)) >= 0)
		folder_list(folder, &list);
	for (size_t i = 0; i < list.count; i++) {
		char *path = xasprintf("%s/work", list.entries[i].name);

		buf_truncate(&work, 0);
		if (list.entries[i].len == GIT_KEY_SIZE - 1 &&
		    files_read(folder, path, &work))
			decode_work(git, list.entries[i].name, buf_str(&work));
		free(path);
	}
	folder_list_free(&list);
	folder_release(folder);
	buf_free(&work);
}

uint64_t
git_kept_turn(struct tree *tree)
{
	uint64_t turn = 0;

	keep_load(tree->git);
	for (size_t i = 0; i < tree->git->count; i++)
		if (tree->git->repos[i]->kept_turn > turn)
			turn = tree->git->repos[i]->kept_turn;
	return turn;
}

void
keep_drop(struct repo *repo)
{
	int folder = repo->is_kept ? keep_open(repo->git, "", false) : -1;

	if (folder >= 0)
		folder_remove(folder, repo->key);
	folder_release(folder);
	plan_free(repo);
	state_free(&repo->kept_base);
	state_free(&repo->kept);
	buf_free(&repo->kept_staged);
	repo->is_kept = false;
	repo->kept_hash = repo->kept_turn = 0;
}

static bool
has_work(const struct state *base, const struct state *agent, struct str staged)
{
	struct buf changes = { 0 };
	bool found;

	state_compare(&changes, base, agent);
	found = changes.len + staged.len > 0 ||
	    STATE(agent, STATE_STASH)[0] != '\0' ||
	    strcmp(STATE(base, "HEAD"), STATE(agent, "HEAD")) != 0;
	buf_free(&changes);
	return found;
}

/* After a part of it has crossed. */
bool
keep_save(struct repo *repo)
{
	struct buf work = { 0 };
	int folder;
	bool ok;

	if (!has_work(
		&repo->kept_base, &repo->kept, buf_str(&repo->kept_staged))) {
		keep_drop(repo);
		return true;
	}
	encode_work(&work, repo, &repo->kept_base, &repo->kept,
	    buf_str(&repo->kept_staged));
	repo->kept_hash = str_hash(1, buf_str(&work));
	folder = keep_open(repo->git, repo->key, false);
	ok = (folder >= 0 &&
		 folder_replace(folder, "work", buf_str(&work), true)) ||
	    git_fail(repo->git, "%m");
	folder_release(folder);
	buf_free(&work);
	return ok;
}

/* Where a new repository's history is cut off. */
static bool
copy_shallow(struct repo *repo, int to)
{
	int from =
	    repo->has_user ? repo_open_user(repo, true) : repo_open_agent(repo);
	struct buf text = { 0 };
	struct str rest, id;
	bool ok = true;

	files_read(from, "shallow", &text);
	for (rest = buf_str(&text); ok && str_split(&rest, '\n', &id);)
		ok = is_id(id);
	errno = EBADMSG;
	ok =
	    ok && (text.len == 0 || files_write(to, "shallow", buf_str(&text)));
	folder_release(from);
	buf_free(&text);
	return ok;
}

static bool
lay_out(struct repo *repo, int folder, bool is_sha256)
{
	struct buf config = { 0 };
	bool ok;

	settings_add_format(&config, is_sha256, true);
	folder_release(files_open(folder, "objects/pack", true));
	folder_release(files_open(folder, "refs", true));
	ok = files_write(folder, "config", buf_str(&config)) &&
	    files_write(folder, "HEAD", STR("ref: refs/heads/none\n")) &&
	    copy_shallow(repo, folder);
	buf_free(&config);
	return ok || git_fail(repo->git, "%m");
}

void
keep_add_wanted(struct buf *out, struct str refs, struct str staged)
{
	struct update change;

	while (update_next(&refs, &change))
		if (is_id(change.new))
			buf_printf(out, "%s\n", change.new.ptr);
	while (update_next(&staged, &change))
		if (change.new.len > 0 && !str_starts(change.new, "160000 "))
			buf_printf(
			    out, "%s\n", change.new.ptr + strlen("100644 "));
}

static void
add_wanted(struct buf *out, const struct repo *repo, const struct state *agent,
    struct str staged)
{
	struct str stashes = str_from(STATE(agent, STATE_STASH)), id;
	struct buf refs = { 0 };

	state_compare(&refs, &repo->base, agent);
	update_add(&refs, STR("HEAD"), STR(""), str_from(STATE(agent, "HEAD")));
	while (str_split(&stashes, ',', &id))
		update_add(&refs, STR(STATE_STASH), STR(""), id);
	keep_add_wanted(out, buf_str(&refs), staged);
	buf_free(&refs);
}

/*
 * As a fetch does: one side packs, and the other checks each object and link.
 */
static bool
fetch(struct repo *repo, int folder, struct buf *wanted)
{
	char *pack = keep_path(repo->git, DRAFT "/incoming");
	bool ok;

	state_add_ids(wanted, &repo->user, "^");
	ok = RUN(repo,
		 ON(ON_AGENT, .input = buf_str(wanted), .output_file = pack,
		     .slow = true),
		 "-c", "pack.useBitmaps=false", "pack-objects", "-q", "--revs",
		 "--local", "--delta-base-offset", "--stdout") &&
	    RUN(repo,
		ON(ON_KEPT, .folder = DRAFT, .input_file = pack, .slow = true),
		"index-pack", repo->has_user ? "--strict" : STRICT_FOR_CLONES,
		"--stdin") &&
	    RUN(repo,
		ON(ON_KEPT, .folder = DRAFT, .input = buf_str(wanted),
		    .slow = true),
		"rev-list", "--quiet", "--objects", "--stdin");
	unlinkat(folder, "incoming", 0);
	free(pack);
	return ok && lfs_keep(repo, DRAFT, folder);
}

static bool
are_blobs(struct repo *repo, struct str staged)
{
	struct buf ids = { 0 };
	struct str rest, type;
	bool ok;

	keep_add_wanted(&ids, STR(""), staged);
	ok = ids.len == 0 ||
	    RUN(repo, ON(ON_KEPT, .folder = DRAFT, .input = buf_str(&ids)),
		"cat-file", "--buffer", "--batch-check=%(objecttype)");
	for (rest = repo->git->output;
	     ok && ids.len > 0 && str_split(&rest, '\n', &type);)
		ok = str_is(type, "blob") ||
		    git_fail(
			repo->git, "a staged entry names no file's content");
	buf_free(&ids);
	return ok;
}

static bool
replace(int all, const char *key)
{
	return (renameat2(all, DRAFT, all, key, RENAME_EXCHANGE) == 0 ||
		   (folder_remove(all, key) &&
		       renameat(all, DRAFT, all, key) == 0)) &&
	    fsync(all) == 0;
}

static bool
store(struct repo *repo, const struct state *agent, struct str staged,
    struct str work)
{
	struct buf wanted = { 0 };
	int all = keep_open(repo->git, "", true), draft = -1;
	bool ok;

	add_wanted(&wanted, repo, agent, staged);
	if (all >= 0 && folder_remove(all, DRAFT))
		draft = files_open(all, DRAFT, true);
	ok = (draft >= 0 || git_fail(repo->git, "%m")) &&
	    lay_out(repo, draft,
		repo->has_user ? repo->config.is_sha256 :
				 strcspn(buf_text(&wanted), "\n") > 40) &&
	    (wanted.len == 0 || fetch(repo, draft, &wanted)) &&
	    are_blobs(repo, staged) &&
	    ((folder_replace(draft, "work", work, true) &&
		 replace(all, repo->key)) ||
		git_fail(repo->git, "%m"));
	if (all >= 0)
		folder_remove(all, DRAFT);
	if (ok)
		decode_work(repo->git, repo->key, work);
	folder_release(all);
	folder_release(draft);
	buf_free(&wanted);
	return ok;
}

/* Of an unfinished operation nothing is kept: only its branch, as it was. */
static bool
leave_operation(struct repo *repo, struct state *agent, struct buf *staged)
{
	const char *from = state_commit(&repo->base), *to;

	if (STATE(&repo->base, "HEAD")[0] != '\0')
		state_set(
		    agent, STR("HEAD"), str_from(STATE(&repo->base, "HEAD")));
	to = state_commit(agent);
	return from[0] == '\0' || to[0] == '\0' || strcmp(from, to) == 0 ||
	    (RUN(repo, ON(ON_AGENT), "diff-tree", "-r", "-z", "--no-renames",
		 from, to) &&
		(update_parse(staged, repo->git->output) ||
		    git_fail(
			repo->git, "a commit has a path that git forbids")));
}

static bool
gather(struct repo *repo, struct state *agent, struct buf *staged)
{
	bool ok = true;

	if (repo->removed && repo->has_user) {
		state_set(agent, STR(STATE_REMOVED), STR("1"));
	} else if (!repo_read_agent(repo)) {
		return false;
	} else if (repo->agent_busy) {
		state_copy(agent, &repo->agent);
		ok = leave_operation(repo, agent, staged);
	} else {
		state_copy(agent, &repo->agent);
		ok = index_read_staged(repo);
		buf_set(staged, buf_str(&repo->staged));
	}
	if (repo->ignored)
		state_set(agent, STR(STATE_IGNORED), STR("1"));
	return ok;
}

bool
keep_store(struct repo *repo)
{
	struct buf staged = { 0 }, work = { 0 };
	struct state agent = { 0 };
	bool ok = repo_read_user(repo) && gather(repo, &agent, &staged);

	if (ok && !has_work(&repo->base, &agent, buf_str(&staged))) {
		keep_drop(repo);
	} else if (ok) {
		encode_work(&work, repo, &repo->base, &agent, buf_str(&staged));
		ok = str_hash(1, buf_str(&work)) == repo->kept_hash ||
		    store(repo, &agent, buf_str(&staged), buf_str(&work));
	}
	state_free(&agent);
	buf_free(&staged);
	buf_free(&work);
	return ok;
}
