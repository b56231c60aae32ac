/* One pass of the gate: list both sides, gather the facts, plan, and act. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tree-proc/gate/gate.h"

#define CHUNK (32 * KIB)
#define ENTRIES_ALONE 512 /* a smaller project is not worth a thread */

bool
pass_hides(const void *tree, struct str path, bool is_folder)
{
	return tree_hides(tree, path, is_folder);
}

static bool
skips_agent(const void *context, struct str path)
{
	const struct workspace *workspace =
	    &((const struct tree *)context)->workspace;

	return paths_has(&workspace->shown, path) ||
	    paths_has(&workspace->caches, path);
}

static bool
skips_user(const void *tree, struct str path)
{
	return skips_agent(tree, path) ||
	    paths_has(&((const struct tree *)tree)->workspace.left_out, path);
}

static void
note_places(struct pass *pass)
{
	struct tree *tree = pass->tree;
	struct ignored ignored = { .tree = tree };
	struct paths all = { 0 };

	for (size_t i = 0; i < pass->user.gits.count; i++)
		paths_add(&all, str_from(pass->user.gits.each[i]));
	for (size_t i = 0; i < pass->agent.gits.count; i++)
		paths_add(&all, str_from(pass->agent.gits.each[i]));
	while (tree->place_count > 0)
		free(tree->places[--tree->place_count].path);
	tree->places =
	    xreallocarray(tree->places, all.count + 1, sizeof(*tree->places));
	for (size_t i = 0; i < all.count; i++) {
		struct str path = str_from(all.each[i]);

		tree->places[tree->place_count++] = (struct git_place){
			.path = all.each[i],
			.user = paths_has(&pass->user.gits, path),
			.agent = paths_has(&pass->agent.gits, path),
			.removed = !tree->workspace.is_stale &&
			    PATH_FIND(&tree->agreed, path) != NULL &&
			    PATH_FIND(&pass->agent, path) == NULL,
		};
	}
	for (size_t i = 0; i < all.count; i++)
		tree->places[i].ignored = all.each[i][0] != '\0' &&
		    ignored_length(&ignored, str_from(all.each[i]), true) > 0;
	ignored_free(&ignored);
	free(all.each);
}

static void
note_ignored_folders(struct tree *tree, const struct inventory *inventory)
{
	struct ignored ignored = { .tree = tree };

	for (size_t i = 0; i < inventory->count; i++) {
		struct str path = str_from(inventory->each[i].path);

		if (S_ISDIR(inventory->each[i].mode) &&
		    ignored_length(&ignored, path, true) == path.len)
			paths_add(&tree->quiet, path);
	}
	ignored_free(&ignored);
}

static bool
scan_sides(struct pass *pass)
{
	struct tree *tree = pass->tree;
	bool skips = pass->skips_ignored && tree->quiet_is_known;
	struct scan agent = { .side = &tree->agent,
		.scope = pass->scope != NULL ? pass->scope : "",
		.skips = skips_agent,
		.context = tree,
		.unentered = skips ? &tree->quiet : NULL,
		.stop = pass->yields ? &tree->yield : &tree->cancel };
	struct scan user = agent;
	pthread_t thread;
	bool threaded;

	user.side = &tree->user;
	user.hides = pass_hides;
	user.skips = skips_user;
	/* Between two calls, a core is left for the second. */
	threaded = pass->scope == NULL && tree->agreed.count > ENTRIES_ALONE &&
	    (!pass->yields || !pass->crosses || worker_cores() > 2) &&
	    pthread_create(&thread, NULL, side_scan, &agent) == 0;
	side_scan(&user);
	if (threaded)
		pthread_join(thread, NULL);
	else if (tree->workspace.root >= 0)
		side_scan(&agent);
	pass->user = user.inventory;
	pass->agent = agent.inventory;
	if ((errno = user.error) != 0)
		return explain_failure(
		    tree, "cannot list the project", STR(""));
	if ((errno = agent.error) != 0)
		return explain_failure(
		    tree, "cannot list the workspace", STR(""));
	if (tree->workspace.root >= 0)
		room_fit(tree, &pass->user, &pass->agent);
	if (pass->scope == NULL && !skips) {
		note_places(pass);
		holds_note_links(&tree->host_run.links[0], &pass->user);
		holds_note_links(&tree->host_run.links[1], &pass->agent);
	}
	if (pass->skips_ignored && !skips) {
		paths_free(&tree->quiet);
		note_ignored_folders(tree, &pass->user);
		note_ignored_folders(tree, &pass->agent);
		tree->quiet_is_known = true;
	}
	return true;
}

static bool
have_same_bytes(int a, int b)
{
	char first[CHUNK], second[CHUNK];
	ssize_t got;

	do {
		if ((got = read(a, first, CHUNK)) < 0 ||
		    read(b, second, CHUNK) != got ||
		    memcmp(first, second, (size_t)got) != 0)
			return false;
	} while (got > 0);
	return true;
}

/*
 * If the sides are the same, the item gets the stamps that they were so with.
 */
static bool
is_same(struct difference *item, struct position *user, struct position *agent)
{
	struct entry ours, theirs;
	struct buf targets[2] = { 0 };
	int fds[2] = { -1, -1 };
	bool same = item->user.mode == item->agent.mode &&
	    item->user.size == item->agent.size;

	if (same && S_ISLNK(item->user.mode)) {
		same = side_seek(user, item->path) &&
		    side_seek(agent, item->path) &&
		    folder_read_link(
			user->folder.fd, user->name, &targets[0]) &&
		    folder_read_link(
			agent->folder.fd, agent->name, &targets[1]) &&
		    str_equal(buf_str(&targets[0]), buf_str(&targets[1]));
	} else if (same && S_ISREG(item->user.mode)) {
		same = (fds[0] = side_open(user, item->path, &ours)) >= 0 &&
		    (fds[1] = side_open(agent, item->path, &theirs)) >= 0 &&
		    ours.mode == theirs.mode && have_same_bytes(fds[0], fds[1]);
		if (same) {
			item->user = ours;
			item->agent = theirs;
		}
	}
	for (size_t i = 0; i < 2; i++) {
		folder_release(fds[i]);
		buf_free(&targets[i]);
	}
	return same;
}

/* The facts that both directions need. */
static void
examine(struct pass *pass, bool outward)
{
	struct tree *tree = pass->tree;
	struct ignored ignored = { .tree = tree };
	struct ignored by_user = { .tree = tree, .by_user = true };
	struct position user = { .side = &tree->user };
	struct position agent = { .side = &tree->agent };

	plan_compare(&pass->plan, &tree->agreed, &pass->user, &pass->agent,
	    pass->scope != NULL ? pass->scope : "");
	for (size_t i = 0; i < pass->plan.count; i++) {
		struct difference *item = &pass->plan.each[i];
		struct str path = str_from(item->path);
		bool is_folder = S_ISDIR(
		    item->agent.mode != 0 ? item->agent.mode : item->user.mode);

		if (item->agent_changed ||
		    (!outward && !tree->workspace.is_new))
			item->ignored =
			    (uint16_t)ignored_length(&ignored, path, is_folder);
		if (!item->agent_changed)
			continue;
		/*
		 * A new rule must not take what the user has out of the diff.
		 */
		if (item->ignored > 0 &&
		    PATH_FIND(&pass->user, str_slice(path, 0, item->ignored)) !=
			NULL)
			item->ignored =
			    (uint16_t)ignored_length(&by_user, path, is_folder);
		item->is_quiet = holds_is_quiet(path);
		item->is_left = tree->conf.apply == APPLY_SOURCE &&
		    item->ignored > 0 && !tree_hides(tree, path, is_folder);
		item->is_discarded = pass->resets ?
		    !item->is_left :
		    pass->discard != NULL && paths_has(pass->discard, path);
		if (item->user_changed || item->is_discarded ||
		    (outward && !item->is_left && !item->is_quiet))
			item->is_same = is_same(item, &user, &agent);
	}
	side_leave(&user);
	side_leave(&agent);
	ignored_free(&ignored);
	ignored_free(&by_user);
}

/*
 * Work that already waits remembers what it would replace, whatever the stamp.
 */
static void
compare_with_waiting(
    struct tree *tree, struct difference *item, struct position *user)
{
	size_t at = PATH_SEARCH(&tree->waiting, str_from(item->path));
	const struct change *change =
	    at < tree->waiting.count ? &tree->waiting.each[at] : NULL;
	struct store_writer none = { .store = &tree->store };
	struct node now;
	uint64_t stamp;
	bool exists;

	if (change == NULL || !path_under(change->path, str_from(item->path)))
		return;
	/*
	 * It was a folder of the user's then, and a resume has made it again.
	 */
	if (strcmp(change->path, item->path) != 0) {
		item->user_changed |= !S_ISDIR(item->user.mode);
		return;
	}
	if (change->hold == HOLD_HIDDEN || change->hold == HOLD_NOT_COPIED ||
	    change->hold == HOLD_UNSTORED)
		return;
	if (change->hold == HOLD_SWITCHED)
		item->obstacle = HOLD_SWITCHED;
	if (change->hold == HOLD_CONFLICT)
		item->user_changed = true;
	else if (change->has_old && change->user == item->user.stamp)
		item->user_changed = false;
	else
		item->user_changed = !outward_capture(&none, user, item->path,
					 false, &exists, &now, &stamp) ||
		    !node_same(change_old(change), exists ? &now : NULL);
}

static void
find_obstacles(struct pass *pass)
{
	static const enum hold of_git[] = { [GIT_FREE] = HOLD_NONE,
		[GIT_BUSY] = HOLD_GIT_BUSY,
		[GIT_STASHED] = HOLD_STASHED,
		[GIT_SWITCHED] = HOLD_SWITCHED,
		[GIT_WHOLE] = HOLD_WHOLE };
	struct tree *tree = pass->tree;
	const struct paths *left_out = &tree->workspace.left_out;
	struct position user = { .side = &tree->user };

	for (size_t i = 0; i < pass->plan.count; i++) {
		struct difference *item = &pass->plan.each[i];
		struct str path = str_from(item->path);
		size_t unit = item->ignored > 0 ? item->ignored : path.len;

		if (!item->agent_changed || item->is_same || item->is_left)
			continue;
		item->obstacle = of_git[git_holds(tree, path)];
		compare_with_waiting(tree, item, &user);
		if (paths_cover(left_out, path)) {
			item->obstacle = HOLD_NOT_COPIED;
			while (!paths_has(left_out, path))
				path = path_parent(path);
			unit = path.len;
		} else if (side_seek(&user, item->path) &&
		    folder_is_open(user.folder.fd, user.name)) {
			item->obstacle = HOLD_OPEN;
		} else {
			unit = item->obstacle == HOLD_STASHED ? path.len : 0;
		}
		if (item->objection == HOLD_NONE)
			item->unit = (uint16_t)unit;
		/*
		 * Whether its folder has a conflict takes a whole pass to tell.
		 */
		if (pass->scope != NULL && item->ignored > 0)
			item->is_left = true;
	}
	side_leave(&user);
}

void
pass_agree(struct tree *tree, struct agreed *updates)
{
	pthread_mutex_lock(&tree->mutex);
	agreed_update(&tree->agreed, updates);
	pthread_mutex_unlock(&tree->mutex);
}

static void
conclude(struct pass *pass)
{
	struct agreed updates = { 0 };

	for (size_t i = 0; i < pass->plan.count; i++) {
		const struct difference *item = &pass->plan.each[i];

		if (item->action == GATE_AGREE)
			agreed_add(&updates, item->path, item->user.stamp,
			    item->agent.stamp);
	}
	free(pass->plan.each);
	inventory_free(&pass->user);
	inventory_free(&pass->agent);
	pass_agree(pass->tree, &updates);
}

bool
pass_in(struct pass *pass)
{
	struct tree *tree = pass->tree;
	bool ok = scan_sides(pass);

	if (ok) {
		examine(pass, false);
		plan_decide(&pass->plan);
		ok = inward_folders(pass);
		/* The sandbox starts while the files are copied. */
		if (!tree->workspace.is_mounted)
			room_mount(tree);
		ok = inward_files(pass) && ok;
	}
	conclude(pass);
	return ok;
}

static void
tell_of_unknown(struct pass *pass)
{
	const struct paths *unknown = &pass->agent.unknown;
	struct mention paths = { 0 };

	for (size_t i = 0; i < unknown->count; i++)
		if (paths_add(
			&pass->tree->mentioned, str_from(unknown->each[i])))
			mention_add(&paths, str_from(unknown->each[i]), "");
	if (paths.count > 0)
		worker_notice(&pass->tree->worker, NOTICE_WARNING,
		    "nothing crosses from a folder that is nested over %d deep, has a path of about %d bytes, or cannot be read: %s",
		    FOLDER_DEPTH_MAX, FOLDER_PATH_MAX, mention_end(&paths));
	mention_free(&paths);
}

bool
pass_out(struct pass *pass)
{
	struct tree *tree = pass->tree;
	bool ok = scan_sides(pass);

	if (ok) {
		tell_of_unknown(pass);
		git_look(tree);
		holds_learn(tree);
		examine(pass, true);
		holds_object(tree, &pass->plan);
		find_obstacles(pass);
		plan_decide(&pass->plan);
		ok = !pass->crosses || outward_carry(pass);
		ok = (!pass->settles || outward_settle(pass)) && ok;
	}
	conclude(pass);
	return ok;
}

bool
pass_survey(struct tree *tree)
{
	struct pass pass = { .tree = tree };
	bool ok = scan_sides(&pass);

	conclude(&pass);
	return ok;
}

bool
pass_is_current(struct tree *tree, const char *path)
{
	struct position user = { .side = &tree->user };
	const struct agreement *agreement;
	struct entry entry;
	bool current = side_look(&user, path, &entry);

	side_leave(&user);
	pthread_mutex_lock(&tree->mutex);
	agreement = PATH_FIND(&tree->agreed, str_from(path));
	current =
	    current && entry.stamp == (agreement != NULL ? agreement->user : 0);
	pthread_mutex_unlock(&tree->mutex);
	return current;
}
