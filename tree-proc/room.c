/* Keep the workspace within "limit workspace", by not copying the largest. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/text/escape.h"
#include "tree-proc/gate/gate.h"

#define SHOWN_MAX 64
/* A folder is taken whole if nothing in it is more than this part of it. */
#define EVEN_SHARE 16
#define CACHE_TAG "Signature: 8a477f597d28d172789f06886806bc55"

struct weight {
	const struct entry *entry;
	uint64_t kib;     /* with all that is in it */
	uint64_t largest; /* of what is directly in it */
};

bool
workspace_is_absent(const struct tree *tree, struct str path)
{
	const struct workspace *workspace = &tree->workspace;

	return paths_cover(&workspace->shown, path) ||
	    paths_cover(&workspace->caches, path) ||
	    paths_cover(&workspace->left_out, path) ||
	    tree_hides(tree, path, false);
}

static uint64_t
total_kib(const struct inventory *inventory)
{
	uint64_t total = 0;

	for (size_t i = 0; i < inventory->count; i++)
		total += inventory->each[i].kib;
	return total;
}

static int
compare_weights(const void *left, const void *right)
{
	const struct weight *a = left, *b = right;

	if (a->kib != b->kib)
		return a->kib > b->kib ? -1 : 1;
	return a->entry < b->entry ? -1 : 1;
}

/* Heaviest first, and a folder before what is in it. */
static struct weight *
weigh(const struct inventory *user)
{
	struct weight *weights = xcalloc(user->count + 1, sizeof(*weights));

	for (size_t i = user->count; i-- > 0;) {
		const struct entry *parent =
		    PATH_FIND(user, path_parent(str_from(user->each[i].path)));
		struct weight *above =
		    &weights[parent != NULL ? (size_t)(parent - user->each) :
					      user->count];

		weights[i].entry = &user->each[i];
		weights[i].kib += user->each[i].kib;
		above->kib += weights[i].kib;
		if (weights[i].kib > above->largest)
			above->largest = weights[i].kib;
	}
	qsort(weights, user->count, sizeof(*weights), compare_weights);
	return weights;
}

static bool
is_tagged(const struct tree *tree, const char *folder)
{
	char *path = xasprintf("%s/CACHEDIR.TAG", folder);
	struct buf text = { 0 };
	bool tagged;

	folder_read_beneath(tree->project, path, &text, KIB);
	tagged = str_starts(buf_str(&text), CACHE_TAG);
	buf_free(&text);
	free(path);
	return tagged;
}

static bool
can_show(const struct inventory *user, struct str path)
{
	return !paths_under(&user->omitted, path) &&
	    !paths_under(&user->gits, path) &&
	    !paths_under(&user->unknown, path);
}

static void
announce(struct tree *tree, const struct mention *paths, const char *fate)
{
	struct buf text = { 0 };

	if (paths->count == 0)
		return;
	buf_printf(
	    &text, "%s, as the project is larger than limit workspace ", fate);
	conf_limit_format(
	    &text, LIMIT_WORKSPACE, conf_limit(&tree->conf, LIMIT_WORKSPACE));
	buf_printf(&text, ": %s", buf_text(&paths->text));
	worker_notice(&tree->worker, NOTICE_INFO,
	    "%s; raise the limit to have a copy", text.ptr);
	explain_to_model(tree, buf_str(&text));
	buf_free(&text);
}

/* Once the sandbox runs nothing can be mounted, and what it has it keeps. */
static void
choose(struct tree *tree, const struct inventory *user, uint64_t excess)
{
	static const char *const fates[] = {
		"a cache that starts empty, and never crosses",
		"read-only in the sandbox", "not in the sandbox"
	};
	struct workspace *workspace = &tree->workspace;
	struct paths *sets[] = { &workspace->caches, &workspace->shown,
		&workspace->left_out };
	struct mention mentions[NITEMS(sets)] = { 0 };
	struct weight *weights = weigh(user);

	for (size_t i = 0; i < user->count && excess > 0 && weights[i].kib > 0;
	     i++) {
		const struct weight *weight = &weights[i];
		struct str path = str_from(weight->entry->path);
		bool is_cache;
		size_t set;

		if (workspace_is_absent(tree, path) ||
		    (workspace->is_mounted &&
			PATH_FIND(&tree->agreed, path) != NULL))
			continue;
		is_cache =
		    S_ISDIR(weight->entry->mode) && is_tagged(tree, path.ptr);
		if (!is_cache && weight->largest > weight->kib / EVEN_SHARE)
			continue;
		if (is_cache)
			set = 0;
		else
			set = !workspace->is_mounted && can_show(user, path) &&
				workspace->shown.count < SHOWN_MAX &&
				!S_ISLNK(weight->entry->mode) ?
			    1 :
			    2;
		paths_add(sets[set], path);
		mention_add(&mentions[set], path, "");
		excess -= weight->kib < excess ? weight->kib : excess;
	}
	for (size_t i = 0; i < NITEMS(sets); i++) {
		mention_end(&mentions[i]);
		if (tree->session == tree->setup.session &&
		    tree->setup.job == JOB_SESSION)
			announce(tree, &mentions[i], fates[i]);
		mention_free(&mentions[i]);
	}
	free(weights);
}

void
room_fit(struct tree *tree, struct inventory *user, struct inventory *agent)
{
	struct workspace *workspace = &tree->workspace;
	uint64_t limit = conf_limit(&tree->conf, LIMIT_WORKSPACE) / KIB;
	uint64_t total = total_kib(user), used;

	if (total > limit) {
		choose(tree, user, total - limit);
		inventory_drop(user, &workspace->caches);
		inventory_drop(user, &workspace->shown);
		inventory_drop(user, &workspace->left_out);
		inventory_drop(agent, &workspace->caches);
		inventory_drop(agent, &workspace->shown);
		total = total_kib(user);
	}
	used = total_kib(agent);
	if ((used > total ? used : total) * KIB > workspace->bytes)
		workspace->bytes = (used > total ? used : total) * KIB;
}

/* An earlier session's copy goes.  An earlier session's cache stays. */
static void
make_place(struct tree *tree, const char *path, bool is_cache)
{
	struct position user = { .side = &tree->user };
	struct position agent = { .side = &tree->agent };
	struct entry entry;

	if (side_look(&user, path, &entry) && side_seek(&agent, path)) {
		int at = agent.folder.fd;

		folder_make_writable(&agent.folder);
		if (!is_cache ||
		    PATH_FIND(&tree->agreed, str_from(path)) != NULL)
			folder_remove(at, agent.name);
		if (S_ISDIR(entry.mode))
			mkdirat(at, agent.name, 0755);
		else
			folder_release(openat(at, agent.name,
			    O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644));
	}
	side_leave(&user);
	side_leave(&agent);
}

void
room_mount(struct tree *tree)
{
	struct workspace *workspace = &tree->workspace;

	for (size_t i = 0; i < workspace->caches.count; i++)
		make_place(tree, workspace->caches.each[i], true);
	for (size_t i = 0; i < workspace->shown.count; i++) {
		make_place(tree, workspace->shown.each[i], false);
		worker_send(&tree->worker, PROC_TOOL,
		    IMSG(workspace_mount, .kind = WORKSPACE_SHOWN,
			.path = str_from(workspace->shown.each[i])));
	}
	git_start(tree);
	worker_send(&tree->worker, PROC_TOOL,
	    IMSG(workspace_ready, .number = workspace->number));
	workspace->is_mounted = true;
}

bool
room_check(struct tree *tree)
{
	const struct paths *shown = &tree->workspace.shown;
	bool ok = true;

	for (size_t i = 0; ok && i < shown->count; i++) {
		struct scan scan = { .side = &tree->user,
			.scope = shown->each[i],
			.hides = pass_hides,
			.context = tree,
			.stop = &tree->cancel };

		side_scan(&scan);
		if (!(ok = can_show(&scan.inventory, str_from(scan.scope)))) {
			escape_line(&tree->error, str_from(scan.scope));
			buf_add_text(&tree->error,
			    " is shown to the sandbox, and now holds a hidden name, a socket or a repository; move that out, or restart agentd");
			tree->status = STATUS_FAILED;
		}
		inventory_free(&scan.inventory);
	}
	return ok;
}
