/* Decide what comes in, what goes out, and what is held. */
#include <string.h>

#include "tree-proc/gate/plan.h"

static const char *
earlier(const char *a, const char *b)
{
	return a == NULL || (b != NULL && path_order(b, str_from(a)) < 0) ? b :
									    a;
}

static struct entry
take(const struct inventory *inventory, size_t *at, const char *path)
{
	if (*at < inventory->count &&
	    strcmp(inventory->each[*at].path, path) == 0)
		return inventory->each[(*at)++];
	return (struct entry){ 0 };
}

/* Whether a scan failed to see what is at a path.  An entry was seen. */
static bool
is_unknown(const struct inventory *inventory, const struct entry *entry,
    struct str path)
{
	return entry->mode == 0 && paths_cover(&inventory->unknown, path);
}

static void
add(struct plan *plan, struct difference found, const struct inventory *user,
    const struct inventory *agent)
{
	struct str path = str_from(found.path);

	if (is_unknown(agent, &found.agent, path))
		return;
	if (is_unknown(user, &found.user, path)) {
		if (!found.agent_changed)
			return;
		found.user_changed = true;
	}
	found.has_omitted = paths_under(&user->omitted, path) ||
	    paths_under(&user->unknown, path);
	found.has_git = paths_under(&user->gits, path);
	PATH_APPEND(plan, found);
}

void
plan_compare(struct plan *plan, const struct agreed *agreed,
    const struct inventory *user, const struct inventory *agent,
    const char *scope)
{
	struct difference *above = NULL;
	size_t a = 0, u = 0, w = 0;

	for (;;) {
		const char *path =
		    earlier(u < user->count ? user->each[u].path : NULL,
			w < agent->count ? agent->each[w].path : NULL);
		struct agreement was = { 0 };
		struct difference now = { 0 };

		while (a < agreed->count && scope[0] != '\0' &&
		    !path_under(agreed->each[a].path, str_from(scope)) &&
		    !path_under(scope, str_from(agreed->each[a].path)))
			a++;
		if (a < agreed->count)
			path = earlier(path, agreed->each[a].path);
		if (path == NULL)
			break;
		if (a < agreed->count &&
		    strcmp(agreed->each[a].path, path) == 0)
			was = agreed->each[a++];
		now.path = path;
		now.user = take(user, &u, path);
		now.agent = take(agent, &w, path);
		now.user_changed = now.user.stamp != was.user;
		now.agent_changed = now.agent.stamp != was.agent;
		if (now.user_changed || now.agent_changed)
			add(plan, now, user, agent);
	}
	for (size_t i = 0; i < plan->count; i++) {
		struct difference *item = &plan->each[i];

		while (above != NULL &&
		    !path_under(item->path, str_from(above->path)))
			above = above->parent;
		item->parent = above;
		above = item;
	}
}

static bool
is_folder(const struct entry *entry)
{
	return S_ISDIR(entry->mode);
}

/* Whether its folder is one that the user's side has lost. */
static bool
is_stranded(const struct difference *item)
{
	return item->parent != NULL && !is_folder(&item->parent->user) &&
	    item->parent->user_changed;
}

/* Whether it goes with a folder that the agent has taken away. */
static bool
is_swept_along(const struct difference *item)
{
	return item->parent != NULL && !is_folder(&item->parent->agent) &&
	    item->parent->action == GATE_OUT;
}

static enum gate_action
choose(const struct difference *item)
{
	if (item->is_same)
		return GATE_AGREE;
	if (!item->agent_changed || item->is_discarded)
		return GATE_IN;
	/* Only their modes differ. */
	if (item->user_changed && is_folder(&item->user) &&
	    is_folder(&item->agent))
		return GATE_IN;
	if (item->is_quiet && (item->user_changed || is_stranded(item)) &&
	    !is_swept_along(item))
		return GATE_IN;
	if (item->is_left || (item->is_quiet && !is_swept_along(item)))
		return GATE_STAY;
	return GATE_OUT;
}

static void
hold_for_conflict(struct difference *item)
{
	item->hold = HOLD_CONFLICT;
	if (item->objection == HOLD_NONE)
		item->unit = item->ignored > 0 ? item->ignored :
						 (uint16_t)strlen(item->path);
}

/* The user's changes to a database and the agent's must not be mixed. */
static void
keep_together(struct plan *plan, struct difference *item)
{
	static const char *const endings[] = { "", "-wal", "-shm", "-journal" };
	struct difference *members[NITEMS(endings)];
	size_t len = folder_database(str_from(item->path));
	struct buf path = { 0 };
	bool user = false, agent = false;

	if (item->path[len] == '\0')
		return;
	for (size_t i = 0; i < NITEMS(endings); i++) {
		buf_set(&path, (struct str){ item->path, len });
		buf_add_text(&path, endings[i]);
		members[i] = PATH_FIND(plan, buf_str(&path));
		if (members[i] != NULL && members[i]->action != GATE_AGREE) {
			user |= members[i]->user_changed;
			agent |= members[i]->action == GATE_OUT;
		}
	}
	for (size_t i = 0; user && agent && i < NITEMS(endings); i++) {
		if (members[i] != NULL && members[i]->action == GATE_IN)
			members[i]->action = GATE_STAY;
		if (members[i] != NULL && members[i]->action == GATE_OUT &&
		    members[i]->hold != HOLD_HIDDEN)
			hold_for_conflict(members[i]);
	}
	buf_free(&path);
}

/* A folder stays if the user has something in it that the agent never had. */
static void
spare_folders(struct plan *plan)
{
	for (size_t i = plan->count; i-- > 0;) {
		struct difference *item = &plan->each[i];
		bool keeps = item->action != GATE_OUT && item->user.mode != 0;

		if (item->action == GATE_OUT && is_folder(&item->user) &&
		    !is_folder(&item->agent) &&
		    (item->has_omitted || item->has_git)) {
			keeps = true;
			if (item->agent.mode != 0) {
				hold_for_conflict(item);
			} else if (item->has_git) {
				item->action = GATE_STAY;
			} else {
				/* Forgotten, it comes in again. */
				item->action = GATE_AGREE;
				item->user = item->agent;
			}
		}
		if (keeps && item->parent != NULL)
			item->parent->has_omitted = true;
	}
}

void
plan_decide(struct plan *plan)
{
	for (size_t i = 0; i < plan->count; i++) {
		struct difference *item = &plan->each[i];

		if ((item->action = choose(item)) != GATE_OUT)
			continue;
		if (item->is_quiet)
			item->objection = HOLD_NONE;
		item->hold = item->objection != HOLD_NONE ? item->objection :
							    item->obstacle;
		if (item->hold != HOLD_HIDDEN && !item->is_quiet &&
		    (item->user_changed || is_stranded(item)))
			hold_for_conflict(item);
	}
	for (size_t i = 0; i < plan->count; i++)
		keep_together(plan, &plan->each[i]);
	spare_folders(plan);
	plan_spread(plan);
}

/* Half of one build and half of another would be of no use. */
static void
hold_ignored_folders(struct plan *plan)
{
	for (size_t i = 0; i < plan->count; i++) {
		const struct difference *item = &plan->each[i];
		struct str folder = { item->path, item->ignored };
		enum hold hold = item->hold;

		if (item->action != GATE_OUT || folder.len == 0 ||
		    (hold != HOLD_CONFLICT && hold != HOLD_OPEN))
			continue;
		for (i = PATH_SEARCH(plan, folder);
		     i < plan->count && path_under(plan->each[i].path, folder);
		     i++) {
			if (plan->each[i].hold == HOLD_NONE) {
				plan->each[i].hold = hold;
				plan->each[i].unit = (uint16_t)folder.len;
			}
		}
		i--;
	}
}

void
plan_spread(struct plan *plan)
{
	hold_ignored_folders(plan);
	/* What is in a folder comes and goes with it. */
	for (size_t i = 0; i < plan->count; i++) {
		struct difference *item = &plan->each[i], *above = item->parent;

		if (item->hold == HOLD_NONE && above != NULL &&
		    above->action == GATE_OUT && above->hold != HOLD_NONE &&
		    above->hold != HOLD_CONTENTS &&
		    is_folder(&above->user) != is_folder(&above->agent)) {
			item->hold = above->hold;
			item->unit = above->unit;
		}
	}
	for (size_t i = plan->count; i-- > 0;) {
		struct difference *item = &plan->each[i], *above = item->parent;

		if (item->action == GATE_OUT && item->hold != HOLD_NONE &&
		    above != NULL && above->hold == HOLD_NONE &&
		    !is_folder(&above->agent))
			above->hold = HOLD_CONTENTS;
	}
}
