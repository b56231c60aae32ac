/* Read a repository's files, and have agentd-git say what they mean. */
#include <errno.h>
#include <string.h>
#include <strings.h>

#include "tree-proc/folder.h"
#include "tree-proc/repository.h"

#define CONFIG_MAX (16 * MIB)
#define INDEX_MAX (256 * MIB)

/* These hold more configuration, or commands. */
static const char *const unplain_names[] = { "commondir", "config.worktree",
	"modules", "worktrees", "rebase-merge" };

static bool
has_only_samples(int at, const char *name)
{
	struct folder_list list = { 0 };
	struct folder hooks;
	bool ok = folder_open(&hooks, at, name) && folder_list(hooks.fd, &list);

	for (size_t i = 0; ok && i < list.count; i++)
		ok = str_ends(str_from(list.entries[i].name), ".sample");
	folder_list_free(&list);
	folder_close(&hooks);
	return ok;
}

static bool
is_plain_entry(
    struct shared_helper *git, int at, const struct folder_entry *entry)
{
	struct buf text = { 0 };
	struct git_facts facts = { 0 };
	bool ok = !S_ISLNK(entry->type);

	for (size_t i = 0; ok && i < NITEMS(unplain_names); i++)
		ok = strcasecmp(entry->name, unplain_names[i]) != 0;
	if (ok && strcasecmp(entry->name, "hooks") == 0)
		ok = has_only_samples(at, entry->name);
	if (ok && strcasecmp(entry->name, "config") == 0)
		ok = folder_read_file(at, entry->name, &text, CONFIG_MAX) &&
		    helpers_git(git, GIT_CONFIG, buf_str(&text), &facts) &&
		    facts.is_plain;
	buf_free(&facts.names);
	buf_free(&text);
	return ok;
}

bool
repository_is_plain(struct shared_helper *git, int at, const char *name)
{
	struct folder_list list = { 0 };
	struct folder folder;
	bool ok =
	    folder_open(&folder, at, name) && folder_list(folder.fd, &list);

	for (size_t i = 0; ok && i < list.count; i++)
		ok = is_plain_entry(git, folder.fd, &list.entries[i]);
	folder_list_free(&list);
	folder_close(&folder);
	return ok;
}

/* Every key that names a path has this word in it, and no key can be quoted. */
static bool
may_name_paths(struct str config)
{
	for (size_t i = 0; i < config.len; i++)
		if (str_is_nocase(str_slice(config, i, i + 4), "path"))
			return true;
	return false;
}

bool
repository_paths(
    struct shared_helper *git, struct buf *out, int at, const char *name)
{
	struct buf text = { 0 };
	struct git_facts facts = { 0 };
	struct folder folder;
	bool known;

	if (folder_open(&folder, at, name) &&
	    folder_read_file(folder.fd, "config", &text, CONFIG_MAX))
		known = !may_name_paths(buf_str(&text)) ||
		    helpers_git(git, GIT_CONFIG, buf_str(&text), &facts);
	else
		known = errno != EFBIG;
	buf_add_str(out, buf_str(&facts.names));
	folder_close(&folder);
	buf_free(&facts.names);
	buf_free(&text);
	return known;
}

bool
repository_read(struct shared_helper *git, enum git_kind kind, struct buf *out,
    int at, const char *name)
{
	struct buf bytes = { 0 };
	struct git_facts facts = { 0 };
	bool known = folder_read_file(at, name, &bytes,
			 kind == GIT_INDEX ? INDEX_MAX : FOLDER_PATH_MAX) &&
	    helpers_git(git, kind, buf_str(&bytes), &facts);

	buf_add_str(out, buf_str(&facts.names));
	buf_free(&facts.names);
	buf_free(&bytes);
	return known;
}

bool
repository_tracked(struct shared_helper *git, struct buf *out, int worktree)
{
	struct folder_list list = { 0 };
	struct folder folder;
	bool known = !folder_open(&folder, worktree, ".git") ||
	    folder_list(folder.fd, &list);

	/* Under core.splitIndex, most entries are in a second file. */
	for (size_t i = 0; known && i < list.count; i++) {
		struct str name = str_from(list.entries[i].name);

		if (str_is(name, "index") || str_starts(name, "sharedindex."))
			known = repository_read(
			    git, GIT_INDEX, out, folder.fd, name.ptr);
	}
	folder_list_free(&list);
	folder_close(&folder);
	return known;
}
