/* What must not cross until the user has seen it, and why. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "lib/path/normal.h"
#include "lib/path/pathclass.h"
#include "tree-proc/gate/gate.h"
#include "tree-proc/links.h"

#define LINKS_MAX 40 /* as the kernel follows */

static const char *const reasons[HOLDS] = {
	[HOLD_HOST_RUN] = "the host would run it",
	[HOLD_REPOSITORY] = "git would take it for a repository, and obey it",
	[HOLD_HIDDEN] = "its name is hidden from the model",
	[HOLD_SETUID] = "it is setuid or setgid",
	[HOLD_LINK] = "it is a link out of the project, or to a guarded file",
	[HOLD_GIT_UNKNOWN] = "git's configuration cannot be read",
	[HOLD_RULE] = "a rule denies writing it",
	[HOLD_CONFLICT] = "you have changed it too",
	[HOLD_OPEN] = "a program of yours has it open for writing",
	[HOLD_NOT_COPIED] = "yours was too large to copy",
	[HOLD_SWITCHED] = "you switched branch during the turn",
	[HOLD_STASHED] =
	    "a stash or branch in the workspace has your changes to it",
	[HOLD_GIT_BUSY] = "git is in the middle of an operation",
	[HOLD_WHOLE] = "it goes with the commits that wait",
	[HOLD_CHANGING] = "it was still changing",
	[HOLD_FAILED] = "it could not be written",
	[HOLD_UNSTORED] = "it cannot be stored for undo",
	[HOLD_CONTENTS] = "something in it waits",
};

/* A link may lead into these: a virtual environment's interpreter does. */
static const char *const system_software[] = { "/usr", "/bin", "/sbin", "/lib",
	"/lib32", "/lib64", "/opt", "/nix/store", "/etc/alternatives" };

static const char *const own_executables[] = { ".", "../../bin/agentd",
	"../../bin/agentctl" };

/* What git reads in a folder that it takes for a repository. */
static const char *const repository_names[] = { "HEAD", "objects", "refs",
	"commondir", "config", "config.worktree", "hooks", "modules",
	"worktrees" };

const char *
holds_reason(enum hold hold)
{
	return reasons[hold];
}

static void
note(const struct tree *tree, struct paths *paths, const struct buf *absolute)
{
	struct buf path = { 0 };

	if (path_normalise(&path, str_from(tree->setup.project),
		absolute->len > 0 ? buf_str(absolute) : STR("/")))
		paths_add_list(paths, buf_str(&path));
	buf_free(&path);
}

/*
 * Resolve an absolute path as the host would, noting each step in the project.
 */
static void
trace(struct tree *tree, struct str path)
{
	struct buf done = { 0 }, todo = { 0 }, target = { 0 };
	struct str rest = path, part;
	unsigned links = 0;

	while (str_split(&rest, '/', &part) && links <= LINKS_MAX) {
		size_t len = done.len;

		if (str_is(part, ".."))
			buf_truncate(&done, path_parent(buf_str(&done)).len);
		if (part.len == 0 || str_is(part, ".") || str_is(part, ".."))
			continue;
		buf_printf(&done, "/%.*s", STR_ARG(part));
		note(tree, &tree->host_run.ways, &done);
		if (!folder_read_link(AT_FDCWD, done.ptr, &target))
			continue;
		links++;
		buf_truncate(&done, target.ptr[0] == '/' ? 0 : len);
		buf_printf(&target, "/%.*s", STR_ARG(rest));
		buf_free(&todo);
		todo = target;
		target = (struct buf){ 0 };
		rest = buf_str(&todo);
	}
	note(tree, &tree->host_run.targets, &done);
	buf_free(&done);
	buf_free(&todo);
}

static bool
is_host_run(const struct tree *tree, struct str path)
{
	return pathclass_host_run(path) ||
	    paths_cover(&tree->host_run.targets, path);
}

static void
trace_link(struct tree *tree, struct position *position, const char *path)
{
	struct buf target = { 0 }, whole = { 0 };

	if (side_seek(position, path) &&
	    folder_read_link(position->folder.fd, position->name, &target)) {
		if (target.ptr[0] != '/')
			buf_printf(&whole, "%s/%.*s/", tree->setup.project,
			    STR_ARG(path_parent(str_from(path))));
		buf_add_str(&whole, buf_str(&target));
		trace(tree, buf_str(&whole));
	}
	buf_free(&target);
	buf_free(&whole);
}

void
holds_note_links(struct paths *links, const struct inventory *inventory)
{
	paths_free(links);
	for (size_t i = 0; i < inventory->count; i++)
		if (S_ISLNK(inventory->each[i].mode))
			paths_add(links, str_from(inventory->each[i].path));
	/* The host follows a link whether or not the model may see it. */
	for (size_t i = 0; i < inventory->omitted.count; i++)
		paths_add(links, str_from(inventory->omitted.each[i]));
}

static void
trace_links(
    struct tree *tree, const struct side *side, const struct paths *links)
{
	struct position position = { .side = side };

	for (size_t i = 0; i < links->count; i++) {
		struct str path = str_from(links->each[i]);

		if ((is_host_run(tree, path) ||
			pathclass_host_run_folder(path)) &&
		    !holds_is_quiet(path))
			trace_link(tree, &position, path.ptr);
	}
	side_leave(&position);
}

void
holds_learn(struct tree *tree)
{
	struct host_run *host_run = &tree->host_run;
	struct buf paths = { 0 };
	struct str rest, path;
	size_t known;

	paths_free(&host_run->targets);
	paths_free(&host_run->ways);
	host_run->is_known = git_run_paths(tree, &paths);
	/* agentd's own executables may have been built in the project. */
	for (size_t i = 0; i < NITEMS(own_executables); i++)
		buf_printf(&paths, "%s/%s%c", tree->setup.libexec,
		    own_executables[i], '\0');
	for (rest = buf_str(&paths); str_split(&rest, '\0', &path);)
		trace(tree, path);
	buf_free(&paths);
	/* A folder that is a target may hold further links. */
	for (unsigned round = 0;; round++) {
		known = host_run->targets.count;
		trace_links(tree, &tree->user, &host_run->links[0]);
		trace_links(tree, &tree->agent, &host_run->links[1]);
		if (host_run->targets.count == known)
			break;
		if (round == LINKS_MAX) {
			host_run->is_known = false;
			break;
		}
	}
}

bool
holds_is_quiet(struct str path)
{
	struct str rest = path, part;
	bool in_package = false;

	while (str_split(&rest, '/', &part)) {
		struct str so_far = { path.ptr,
			(size_t)(part.ptr - path.ptr) + part.len };

		if (str_is(part, "__pycache__"))
			return true;
		if (pathclass_host_run_entry(so_far))
			return in_package;
		in_package = in_package || str_is(part, "node_modules") ||
		    str_is(part, "site-packages");
	}
	return false;
}

/* Only a rule of the user's or the system's that names it lifts such a hold. */
static bool
is_lifted(const struct tree *tree, struct str path, bool is_folder)
{
	return pathfilter_permits_by_rule(tree->writing.user, path, is_folder);
}

static bool
is_denied(const struct tree *tree, struct str path, bool is_folder)
{
	const struct pathfilter *project = tree->writing.project;

	return pathfilter_by_rule(tree->writing.user, path, is_folder) ==
	    VERDICT_DENY ||
	    (project != NULL &&
		pathfilter_by_rule(project, path, is_folder) == VERDICT_DENY);
}

enum hold
holds_of_path(struct tree *tree, struct str path, bool is_folder, size_t *unit)
{
	struct str top = path;

	*unit = path.len;
	if (tree_hides(tree, path, is_folder))
		return HOLD_HIDDEN;
	if (is_host_run(tree, path) && !is_lifted(tree, path, is_folder)) {
		while (path_parent(top).len > 0 &&
		    is_host_run(tree, path_parent(top)))
			top = path_parent(top);
		*unit = top.len;
		return HOLD_HOST_RUN;
	}
	if (is_denied(tree, path, is_folder))
		return HOLD_RULE;
	return tree->host_run.is_known ? HOLD_NONE : HOLD_GIT_UNKNOWN;
}

bool
holds_has_hidden(struct tree *tree, struct position *user, const char *path)
{
	struct entry entry;

	return tree_hides(tree, str_from(path), false) &&
	    !(side_look(user, path, &entry) &&
		(entry.mode == 0 || S_ISDIR(entry.mode)));
}

static bool
is_software(struct tree *tree, const char *path)
{
	bool found = false;

	for (size_t i = 0; i < NITEMS(system_software); i++)
		found = found || path_within(path, system_software[i]);
	/* The project, or the home folder, may itself lie in one of those. */
	found = found && !path_within(tree->setup.project, path) &&
	    !path_within(path, tree->setup.home);
	pthread_mutex_lock(&tree->mutex);
	for (size_t i = 0; i < tree->toolchains.count; i++)
		found = found || path_within(path, tree->toolchains.each[i]);
	pthread_mutex_unlock(&tree->mutex);
	return found;
}

/* After a name, which may be a link, there is no telling where ".." leads. */
static bool
turns_back(struct str target)
{
	struct str part;
	bool named = false;

	while (str_split(&target, '/', &part)) {
		if (str_is(part, "..") && named)
			return true;
		named = named ||
		    !(part.len == 0 || str_is(part, ".") || str_is(part, ".."));
	}
	return false;
}

/* The workspace has the user's links too, and the way may lead through any. */
static bool
is_harmless_link(struct tree *tree, struct str path, struct str target)
{
	int root =
	    tree->workspace.root >= 0 ? tree->workspace.root : tree->project;
	struct buf whole = { 0 }, normal = { 0 };
	bool ok = target.len > 0 && !turns_back(target);

	if (!str_starts(target, "/"))
		buf_printf(&whole, "./%.*s/", STR_ARG(path_parent(path)));
	buf_add_str(&whole, target);
	for (unsigned links = 0; ok && links < LINKS_MAX; links++) {
		if (!path_normalise(&normal, str_from(tree->setup.project),
			buf_str(&whole))) {
			ok = is_software(tree, normal.ptr);
			break;
		}
		ok = !tree_hides(tree, buf_str(&normal), false) &&
		    (!is_host_run(tree, buf_str(&normal)) ||
			is_lifted(tree, buf_str(&normal), false));
		if (!links_through(&whole, root, normal.ptr))
			break;
	}
	buf_free(&whole);
	buf_free(&normal);
	return ok;
}

/* Whether a link here would change what the host runs. */
static bool
is_on_the_way(const struct tree *tree, struct str path)
{
	return (paths_has(&tree->host_run.ways, path) ||
		   pathclass_host_run_folder(path)) &&
	    !is_lifted(tree, path, true);
}

enum hold
holds_of_entry(
    struct tree *tree, struct str path, unsigned mode, struct str target)
{
	if (S_ISREG(mode) && (mode & (S_ISUID | S_ISGID)) != 0)
		return HOLD_SETUID;
	if (S_ISLNK(mode) && is_on_the_way(tree, path))
		return HOLD_HOST_RUN;
	if (S_ISLNK(mode) && !is_harmless_link(tree, path, target))
		return HOLD_LINK;
	return HOLD_NONE;
}

static enum hold
object_to_entry(
    struct tree *tree, struct position *agent, const char *path, unsigned mode)
{
	struct buf target = { 0 };
	enum hold hold;

	if (S_ISLNK(mode) && side_seek(agent, path))
		folder_read_link(agent->folder.fd, agent->name, &target);
	hold = holds_of_entry(tree, str_from(path), mode, buf_str(&target));
	buf_free(&target);
	return hold;
}

static bool
is_repository_name(struct str name)
{
	for (size_t i = 0; i < NITEMS(repository_names); i++)
		if (str_is_nocase(name, repository_names[i]))
			return true;
	return false;
}

/* Some file systems ignore case. */
static struct str
fold(struct buf *path)
{
	for (size_t i = 0; i < path->len; i++)
		path->ptr[i] = (char)tolower((unsigned char)path->ptr[i]);
	return buf_str(path);
}

/* Whether the user's folder has this name, or is about to get it. */
static bool
would_have(struct position *user, const struct paths *coming, struct str folder,
    const char *name)
{
	struct buf path = { 0 };
	struct entry entry;
	bool found;

	buf_set(&path, folder);
	folder_join(&path, name);
	found = !side_look(user, path.ptr, &entry) || entry.mode != 0 ||
	    paths_has(coming, fold(&path));
	buf_free(&path);
	return found;
}

/* The length of the part of a path that git would obey, or 0. */
static size_t
repository_part(
    struct position *user, const struct paths *coming, struct str path)
{
	struct str rest = path, part;

	while (str_split(&rest, '/', &part)) {
		size_t len = (size_t)(part.ptr - path.ptr) + part.len;
		struct str folder = path_parent(str_slice(path, 0, len));

		if (is_repository_name(part) &&
		    would_have(user, coming, folder, "HEAD") &&
		    (would_have(user, coming, folder, "commondir") ||
			(would_have(user, coming, folder, "objects") &&
			    would_have(user, coming, folder, "refs"))))
			return folder.len > 0 ? folder.len : len;
	}
	return 0;
}

/* Against a change that its path alone does not hold.  It may set *unit. */
static enum hold
object_to_change(struct tree *tree, struct position *user,
    struct position *agent, const struct paths *coming,
    const struct difference *item, bool is_folder, size_t *unit)
{
	struct str path = str_from(item->path);
	enum hold hold =
	    object_to_entry(tree, agent, item->path, item->agent.mode);
	size_t part;

	if (hold != HOLD_NONE)
		return hold;
	if (S_ISLNK(item->user.mode) && is_on_the_way(tree, path))
		return HOLD_HOST_RUN;
	if ((part = repository_part(user, coming, path)) == 0 ||
	    is_lifted(tree, path, is_folder))
		return HOLD_NONE;
	*unit = part;
	return HOLD_REPOSITORY;
}

void
holds_object(struct tree *tree, struct plan *plan)
{
	struct position user = { .side = &tree->user };
	struct position agent = { .side = &tree->agent };
	struct paths coming = { 0 };
	struct buf folded = { 0 };

	for (size_t i = 0; i < plan->count; i++) {
		buf_set(&folded, str_from(plan->each[i].path));
		if (plan->each[i].agent.mode != 0 &&
		    is_repository_name(path_name(buf_str(&folded))))
			paths_add(&coming, fold(&folded));
	}
	for (size_t i = 0; i < plan->count; i++) {
		struct difference *item = &plan->each[i];
		struct str path = str_from(item->path);
		bool is_folder = S_ISDIR(
		    item->agent.mode != 0 ? item->agent.mode : item->user.mode);
		size_t unit;
		enum hold hold;

		if (!item->agent_changed || item->is_same || item->is_left)
			continue;
		hold = holds_of_path(tree, path, is_folder, &unit);
		if (is_folder && holds_has_hidden(tree, &user, item->path))
			hold = HOLD_HIDDEN;
		if (hold == HOLD_NONE)
			hold = object_to_change(tree, &user, &agent, &coming,
			    item, is_folder, &unit);
		/* The rest of a repository could come with any branch. */
		if (hold == HOLD_NONE && !is_folder && item->user.mode == 0 &&
		    str_is(path_name(path), "HEAD") &&
		    !is_lifted(tree, path, false))
			hold = HOLD_REPOSITORY;
		item->objection = hold;
		item->unit = (uint16_t)unit;
	}
	side_leave(&user);
	side_leave(&agent);
	paths_free(&coming);
	buf_free(&folded);
}

const char *
gate_objection(struct tree *tree, struct str path)
{
	struct position user = { .side = &tree->user };
	struct position agent = { .side = &tree->agent };
	char *copy = str_dup(path);
	struct difference item = { .path = copy };
	size_t unit;
	enum hold hold = holds_of_path(tree, path, false, &unit);

	if (hold == HOLD_NONE) {
		if (tree->workspace.root >= 0)
			side_look(&agent, copy, &item.agent);
		side_look(&user, copy, &item.user);
		hold = object_to_change(tree, &user, &agent,
		    &(struct paths){ 0 }, &item, false, &unit);
	}
	side_leave(&user);
	side_leave(&agent);
	free(copy);
	return reasons[hold];
}

const char *
gate_link_objection(struct tree *tree, struct str path, struct str target)
{
	return reasons[holds_of_entry(tree, path, S_IFLNK, target)];
}
